"""report, over readings that were saved as JSON or CSV."""

import json
import os
import random

import pytest

from support.native import DRAMSTAT, dramstat, program, run
from support.needs import needs_counting

START = 1798876800
TRIAL = {"source": "bench", "threads": 2, "size": 2**20}


def line(start, end, value, **keys):
    status = {"status": "ok"} if value is not None else {"status": "invalid", "reason": "reset"}
    reading = {"v": 1, "host": "a", "time": START + end, "seconds": end - start, "metric": "read"}
    reading |= {"socket": 0, "value": value, "unit": "bytes", **status, "source": "perf", **keys}
    return json.dumps({key: v for key, v in reading.items() if v is not None or key == "value"})


@pytest.fixture
def report(tmp_path):
    def run_it(*files, format="json", **expected):
        for n, content in enumerate(files):
            text = content if isinstance(content, str) else "\n".join(content) + "\n"
            (tmp_path / str(n)).write_bytes(text.encode())
        return dramstat("report", "-f", format, *range(len(files)), cwd=tmp_path, **expected)

    return run_it


def only(result, *keys, **scope):
    (row,) = result.rows(**scope)
    return tuple(row.get(key) for key in keys)


def test_four_ranks_on_one_socket_count_it_once(report):
    ranks = [[line(n / 1000, 10 + n / 1000, 5000 + n)] for n in range(4)]
    assert only(report(*ranks), "value", "seconds", "status") == (5003, 10, "ok")
    assert only(report(sum(ranks, [])), "value") == (5003,)


def test_hosts_sockets_and_later_runs_add_up(report):
    files = [line(0, 1, 10**9), line(0, 1, 2 * 10**9, socket=1)], [line(5, 6, 4 * 10**9)]
    files += ([line(0, 2, 8 * 10**9, host="b")],)
    rows = [(r["host"], r["socket"], r["value"], r["seconds"]) for r in report(*files).readings]
    assert rows == [("a", 0, 5e9, 2), ("a", 1, 2e9, 1), ("b", 0, 8e9, 2)]
    assert "15.000 GB read" in report(*files, format="table").out.split("all hosts")[1]


def test_what_is_left_out_makes_an_estimate(report):
    keys = "value", "status", "coverage"
    assert only(report([line(0, 6, 60)], [line(4, 8, 40)]), *keys) == (60, "estimated", 0.75)
    holed = [line(0, 1, 10), line(1, 2, None)]
    assert only(report(holed), *keys) == (10, "estimated", 0.5)
    assert only(report(holed, [line(1, 2, 7)]), *keys) == (17, "ok", None)
    assert only(report(holed[1:]), "value", "reason") == (None, "reset")


def test_no_moment_is_counted_twice(report):
    """At a byte a second, the sum cannot pass the time that any file covers."""
    chance = random.Random(8)
    for _ in range(20):
        ticks = [sorted(chance.sample(range(60), chance.randint(2, 9))) for _ in range(4)]
        files = [[line(a, b, b - a) for a, b in zip(t, t[1:], strict=False)] for t in ticks]
        covered = len({second for t in ticks for second in range(t[0], t[-1])})
        value, status = only(report(*files), "value", "status")
        assert max(t[-1] - t[0] for t in ticks) <= value <= covered
        assert (status == "ok") == (value == covered)


def test_a_file_gives_the_same_as_a_pipe_whose_intervals_are_not_joined(report):
    chance = random.Random(5)
    kinds = [{}, {}, {"status": "scaled", "coverage": 0.5}, {"status": "scaled", "coverage": 0.25}]
    for _ in range(40):
        keys = chance.choice([{}, {"metric": "latency", "unit": "ns"}])
        lines = [
            line(t, t + 1, value, **keys, **(chance.choice(kinds) if value else {}))
            for start in chance.sample(range(0, 60, 5), chance.randint(1, 3))
            for t in range(start, start + 12)
            for value in [chance.choice([None, 7, 100, 3000, 40000])]
        ]
        text = "\n".join([*lines, ""]).encode()
        (piped,) = dramstat("report", "-f", "json", "-", "/dev/null", input=text).readings
        assert report(lines).readings == [pytest.approx(piped, rel=1e-9)]


def test_levels_are_means_and_counts_stay_exact(report):
    latency = {"metric": "latency", "unit": "ns"}
    result = report([line(0, 1, 100, **latency), line(1, 4, 200, **latency)])
    assert only(result, "value", "status") == (175, "estimated")
    assert only(report([line(0, 1, 2**60 + 1), line(1, 2, 2)]), "value") == (2**60 + 3,)


@needs_counting
def test_a_run_sums_to_its_intervals_in_both_formats(tmp_path):
    count = ("count", "-e", "cpu-clock", "-I", "2", "-n", "40", "--by", "cpu")
    saved = dramstat(*count, "-f", "json")
    summed = dramstat("report", "-f", "json", "-", input=saved.out.encode())
    assert summed.total() == saved.total() and {r["status"] for r in summed.readings} == {"ok"}
    dramstat("report", "-f", "csv", "-o", tmp_path / "csv", "-", input=saved.out.encode())
    assert dramstat("report", "-f", "json", *[tmp_path / "csv"] * 2).readings == summed.readings


@needs_counting
def test_the_ranks_of_a_real_mpirun(tmp_path):
    mpirun = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca plm isolated -n 4"
    rank = f"{DRAMSTAT} count -e page-faults,cpu-clock:cpu=0 -f csv -o %h-%r.csv --"
    work = f"{program('regions')} repeat:3 +w touch:1000 -w done sleep:200"
    run(*f"{mpirun} {rank} {work}".split(), cwd=tmp_path)
    files = sorted(tmp_path.iterdir())
    assert [path.name for path in files] == [f"{os.uname().nodename}-{n}.csv" for n in range(4)]
    ranks = [dramstat("report", "-f", "json", path) for path in files]
    job = dramstat("report", "-f", "json", *files)
    for keys in {"metric": "calls"}, {"metric": "page-faults", "region": "w"}:
        assert job.total(**keys) == sum(rank.total(**keys) for rank in ranks)
    assert job.total(metric="calls") == 12
    clock = {"metric": "cpu-clock:cpu=0", "region": None}
    rows = [rank.rows(**clock)[0] for rank in ranks]
    span = max(r["time"] for r in rows) - min(r["time"] - r["seconds"] for r in rows)
    assert max(r["value"] for r in rows) <= job.total(**clock) < 1.5e9 * span


HEADER = "v,host,time,seconds,metric,socket,name,value,unit,status,source"
ROW = f'1,a,{START},1.5,read,0,"\'=x, ""y""",64,bytes,ok,perf'


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\r\n{ROW}\r\n",
        f"\ufeff{HEADER.upper()}\n\n{ROW}\n,,,\n",
        f"{HEADER}\n{ROW}\n{HEADER}\n{ROW}",
        f"{HEADER}\n{ROW}\n".replace(",", ";").replace("x;", "x,"),
        f"note,{HEADER}\n-, {ROW.replace('bytes', ' Bytes ')}\n",
        "\ufeff\r\n" + line(0, 1.5, 64, name='=x, "y"', later_key=[1]) + "\r\n",
    ],
)
def test_files_as_people_save_them(report, text):
    assert only(report(text), "value", "seconds", "name") == (64, 1.5, '=x, "y"')


def compact(text):
    """As dramstat writes it, which has a parser of its own."""
    return text.replace('": ', '":').replace(', "', ',"')


@pytest.mark.parametrize(
    "old, new, status",
    [
        ("", "", 0),
        (": 64", ": 9007199254740993", 0),
        (": 64", ": 64.0", 0),
        (": 64", ": 6.4e1", 0),
        ("1.5", "1.50000000000000000000000", 0),
        ('"x"', "null", 0),
        ('"x"', '""', 0),
        ('"x"', '"é"', 0),
        ('"x"', r'"\u00e9\"\\"', 0),
        ('"name"', '"later_key"', 0),
        ("}", "} \r", 0),
        (": 64", ": 18446744073709551680", 1),
        (": 64", ": 64.", 1),
        (": 64", ": ", 1),
        ("1.5", "1.5.5", 1),
        ('"name"', '"metric"', 1),
        ('"x"', '"\t"', 1),
        ('"x"}', '"x', 1),
        ("}", ",}", 1),
        ("}", "}{}", 1),
        ("}", "", 1),
    ],
)
def test_spaces_in_json_change_nothing(report, old, new, status):
    text = line(1, 2.5, 64, name="x", time=START + 0.123456).replace(old, new)
    assert report([compact(text)], status=status).out == report([text], status=status).out


def test_a_line_cut_short_by_a_kill_is_left_out(report):
    result = report(line(0, 1, 5) + "\n" + line(1, 2, 7)[:70], "")
    assert result.total() == 5 and "middle of line 2" in result.err and "1 is empty" in result.err


@pytest.mark.parametrize(
    "files, named",
    [
        ([[line(0, 1, 1), "{oops", line(1, 2, 1)]], "0, line 2"),
        ([[line(0, 1, 1, v=2)]], "version 2"),
        ([[line(0, 1, -1)]], "`value` cannot be -1"),
        ([[line(0, 1, 1, unit="MiB")]], "`unit` cannot be 'MiB'"),
        ([[line(0, 1, 1, host=None)]], "no `host`"),
        ([[line(0, 1, 1, name="x" * 70000)]], "longer than"),
        ([[line(0, 1, 1, source="bench")]], "lacks its"),
        ([[line(0, 1, 1, **TRIAL)]] * 2, "a file of its own"),
        ([[line(0, 1, 1, **TRIAL), line(0, 1, 1)]], "a file of its own"),
        ([[line(0, 1, 1), line(0, 1, 1, **TRIAL)]], "a file of its own"),
        ([[line(0, 1, 1, **TRIAL), line(0, 1, 1, host="b", **TRIAL)]], "a file of its own"),
        ([[HEADER, ROW.replace(",64,", ",1.07E+09,")]], "rounded to 1.07E+09"),
        ([[HEADER, ROW.replace(",64,", ',"1,024",')]], "'1,024', not a plain number"),
        ([[HEADER, ROW + ",more"]], "12 columns"),
        ([f"{HEADER}\r{ROW}\r"], "CR alone"),
        ([[HEADER]], "no readings"),
        ([[line(0, 1, 1)], [line(0, 1, 1, channel=0)]], "same --by"),
        ([[line(0, 1, 1)], "PERFILE2\0\0"], "one by one"),
    ],
)
def test_a_refusal_names_its_cause(report, files, named):
    assert named in report(*files, status=1).err


def test_processes_add_up_over_the_time_that_any_ran(report):
    files = [[line(*span, 10, pid=pid)] for pid, span in enumerate([(0, 2), (1, 3), (7, 8)])]
    assert only(report(*files), "value", "seconds", "status") == (30, 4, "ok")


def test_a_hosts_name_has_no_case(report):
    assert only(report([line(0, 1, 5)], [line(0, 1, 5, host="A")]), "value") == (5,)


def test_the_readings_are_never_overwritten(tmp_path):
    saved = line(0, 1, 5) + "\n"
    for name in "ab":
        (tmp_path / name).write_text(saved)
    assert "over the readings, b" in dramstat("report", *"ab", "-o./b", cwd=tmp_path, status=2).err
    assert (tmp_path / "b").read_text() == saved


@pytest.mark.parametrize("key", ["name", "cgroup", "region"])
def test_names_survive_csv(report, key):
    names = [" a", "a ", " ", "a", "'a", "'", "=a", "'=a", "''=a", "' =a", " -a", "'?@a", " 'a,' "]
    csv = report([line(0, 1, 1, **{key: name}) for name in names], format="csv").out
    assert [row[key] for row in report(csv).readings] == names


@pytest.mark.parametrize(
    "cell, name",
    [(" a ", " a "), ("'a", "'a"), ("''=a", "''=a"), ('"\' =a"', " =a"), ("'=a", "=a")],
)
def test_names_in_csv_of_older_versions_and_spreadsheets(report, cell, name):
    row = f"1,a,{START},1,read,0,{cell},64,bytes,ok,perf"
    assert only(report([HEADER, row]), "name") == (name,)


def test_padded_csv_has_no_spaces_in_its_names(report):
    row = f"1, a, {START}, 1, read, 0, a b , 64, bytes, ok, perf"
    assert only(report([HEADER, row]), "name") == ("a b",)


def test_a_benchmarks_trials_give_their_figures(report):
    trials = [line(n, n + 2, gb * 10**9, **TRIAL) for n, gb in enumerate([2, 18, 4])]
    trials += [line(3, 4, 80, metric="latency", unit="ns", **TRIAL)]
    figures = [json.loads(text) for text in report(trials).out.splitlines()]
    keys = "metric", "median", "lowest", "highest", "unit"
    assert [tuple(figure[key] for key in keys) for figure in figures] == [
        ("read", 2, 1, 9, "GB/s"),
        ("latency", 80, 80, 80, "ns"),
    ]
    assert "2 1 MiB 2.00 GB/s 100.0 ok" in " ".join(report(trials, format="table").out.split())


def test_a_process_counts_in_the_total_for_as_long_as_it_was_there(report):
    who = {"metric": "total", "source": "resctrl", "socket": None}
    rows = [
        line(0, 1, 10**10, pid=7, name="brief", **who),
        line(0, 10, 10**10, name="other", **who),
    ]
    words = " ".join(report(rows, format="table").out.split())
    assert "brief 10.00 other 1.00 total 2.00 20.000 GB moved in 10.000 s" in words


def test_levels_among_events_have_no_total(report):
    rows = [line(0, 1, 5, metric="cycles", unit="events")]
    for socket in 0, 1:
        rows += [line(0, 1, 0.6, metric="row_hit", unit="ratio", socket=socket)]
        rows += [line(0, 1, 30, metric="queue_latency", unit="ns", socket=socket)]
    table = report(rows, format="table").out
    assert table.count("60.0%") == table.count("30 ns") == 2 and "total" not in table
