"""Regions, on the software events that every kernel has."""

import csv
import os
import socket
import subprocess

import pytest

from support.native import DRAMSTAT, SANITIZED, dramstat, program, run
from support.needs import needs_counting

pytestmark = needs_counting
REGIONS = program("regions")
COUNT = ("count", "-f", "json", "-o", "-", "-e", "page-faults")


def count(script, *options, **expected):
    words = script.split() if isinstance(script, str) else script
    return dramstat(*COUNT, *options, "--", REGIONS, *words, **expected)


def assert_faults(result, region, pages):
    """A sanitizer touches pages of its own."""
    faults = result.total(region=region, metric="page-faults")
    assert pages <= faults < (4 if SANITIZED else 1.05) * pages + 100


def test_alone_they_do_nothing():
    assert run(REGIONS, "+a", "status", "-b", "status").out == "status 0\n" * 2
    stale = {**os.environ, "DRAMSTAT_REGIONS": "dramstat-test-nobody-listens:0"}
    assert run(REGIONS, "+a", "status", env=stale).out == "status 0\n"


def test_nested_overlapping_and_recurring():
    result = count("touch:9000 +a touch:1000 +b +a touch:2000 -a -a touch:4000 sleep:20 -b")
    assert_faults(result, "a", 3000)
    assert_faults(result, "b", 6000)
    assert [row["value"] for row in result.rows(metric="calls")] == [2, 1]
    assert result.total(region="b", metric="time") >= 20e6
    assert {row["status"] for row in result.readings} == {"ok"}


@pytest.mark.parametrize("workers", ["threads:4", "processes:4"])
def test_events_add_up_and_time_does_not(workers):
    result = count(f"+all {workers} touch:3000 +w touch:1000 meet sleep:50 -w done -all")
    assert_faults(result, "w", 4000)
    assert result.total(region="w", metric="calls") == 4
    assert 50e6 <= result.total(region="w", metric="time") <= result.total(metric="time") / 2


@pytest.mark.parametrize("options", [["-I", "5"], ["-a", "-I", "5"]])
def test_many_threads_come_and_go(options):
    result = count("repeat:20 threads:8 repeat:25 +a +b -b -a done done done", *options)
    assert result.total(region="a", metric="calls") == 4000
    assert result.total(region="b", metric="calls") == 4000


@pytest.mark.parametrize("options", [[], ["-I", "5"]])
def test_processes_that_fill_their_logbooks_count_the_machine_once(options):
    """Other work on this machine adds to both."""
    result = count("processes:3 repeat:3000 +w touch:2 -w done done", "-a", *options)
    inside = result.total(region="w", metric="page-faults")
    assert 18000 <= inside <= result.total(region=None, metric="page-faults")


def test_a_thread_that_ends_leaves_its_regions():
    result = count("threads:2 +w touch:1000 done +after sleep:100 -after")
    assert_faults(result, "w", 2000)
    whole = result.rows(region=None)[0]["seconds"] * 1e9
    assert result.total(metric="time") <= whole


def test_a_thread_is_not_cancelled_half_way_through_a_marker():
    result = count("threads:1 +w touch:1000 cancel -w done")
    assert {row["status"] for row in result.readings} == {"ok"}
    assert_faults(result, "w", 1000)


def test_regions_that_lack_a_process_are_not_exact():
    """dramstat has no descriptors for so many."""
    script = "processes:40 +w meet -w done".split()
    result = run("prlimit", "--nofile=32", DRAMSTAT, *COUNT, "--", REGIONS, *script)
    assert result.total(metric="calls") < 40 and "left out" in result.err
    assert {row["status"] for row in result.rows(region="w")} == {"estimated"}


def test_a_killed_process_leaves_its_regions_and_its_calls_stay():
    script = "processes:1 +w touch:1000 -w +w +never kill done sleep:100"
    result = count(script)
    assert result.total(region="w", metric="calls") == 2
    assert_faults(result, "w", 1000)
    statuses = [(r["region"], r["status"]) for r in result.rows(metric="page-faults")[1:]]
    assert statuses == [("w", "estimated"), ("never", "not_counted")]


def test_an_interval_in_which_no_call_ends_has_no_false_zero():
    rows = count("+w touch:1000 sleep:200 -w", "-I", "10").rows(region="w", metric="page-faults")
    (counted,) = (row for row in rows if row["status"] == "ok")
    assert len(rows) > 1 and counted["value"] >= 1000 and counted["seconds"] >= 0.2


def test_the_program_outlives_the_measurement():
    result = count("+w sleep:300 -w +x -x +w -w status", "-a", "-d", "50ms")
    assert "status 0" in result.out


@pytest.mark.parametrize(
    "script, status, named",
    [
        (["-w\x1b[2J"], -22, "'w?[2J' without having begun"),
        (["+"], -22, "1 to 255 bytes"),
        (["+" + "x" * 256], -22, "1 to 255 bytes"),
        ([f"+{n}" for n in range(1025)], -28, "more than 1024 regions"),
    ],
)
def test_a_wrong_call_is_named_once(script, status, named):
    result = count([*script, script[-1], "status"])
    assert f"status {status}" in result.out and result.err.count(named) == 1


def test_a_name_stays_text():
    name = '=1,"é' + "x" * 249
    assert count([f"+{name}", f"-{name}"]).rows(region=name)
    text = count([f"+{name}", f"-{name}"], "-f", "csv").out
    assert list(csv.DictReader(text.splitlines()))[-1]["region"] == "'" + name


def test_traffic_has_them_too():
    table = dramstat("--", REGIONS, "repeat:7", "+solve", "-solve", "done").err
    assert ["solve", "7"] in [line.split()[:2] for line in table.splitlines()]


def test_a_command_inherits_no_descriptor():
    assert dramstat("--", "ls", "/proc/self/fd").out == run("ls", "/proc/self/fd").out


def test_without_the_secret_nothing_gets_in():
    script = 'echo "$DRAMSTAT_REGIONS"; read -r _; exec "$0" +ours -ours'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([DRAMSTAT, *COUNT, "--", "sh", "-c", script, REGIONS], **pipes) as host:
        name = host.stdout.readline().split(":")[0]
        run(REGIONS, "+theirs", "-theirs", env={**os.environ, "DRAMSTAT_REGIONS": f"{name}:0"})
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as silent:
            silent.connect("\0" + name)
            out = host.communicate("\n", timeout=60)[0]
    assert '"ours"' in out and "theirs" not in out
