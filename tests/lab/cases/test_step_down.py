"""Where the controllers are not to be had: the cause, the remedy, and the next best figure."""

import pytest

from support.servers import GIB, on

NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
WITH_PERFMON = f"{NOBODY} --inh-caps +perfmon --ambient-caps +perfmon"


def verdict(result, source="perf"):
    (row,) = result.rows(kind="source", source=source)
    return row["works"], f"{row['detail']}; {row['remedy']}"


@on("cloud")
def test_a_guest_gets_the_core_estimate(lab):
    result = lab.run(f"dramstat -f json -o - -- labload move 0 {GIB} {GIB}")
    read, write = result.readings
    assert (read["value"], read["status"], read["source"]) == (GIB, "estimated", "core")
    assert (write["value"], write["status"]) == (None, "unavailable")
    assert "hypervisor" in write["reason"] and result.err.count("hypervisor") == 1
    assert "hypervisor" in lab.run("dramstat --source perf", status=1).err


@on("cloud")
def test_counters_that_never_move_are_not_shown_as_zero(lab):
    read, _, latency = lab.run("dramstat -f json -d 0.1").readings
    assert read["value"] is None and "hold that counter at 0" in read["reason"]
    assert latency["source"] == "probe" and latency["value"] > 0


@on("cloud")
def test_the_estimate_goes_on_without_an_offline_cpu(lab):
    result = lab.run(f"""
        dramstat -f json -o f 0.3 & settle f
        echo 0 >/sys/devices/system/cpu/cpu1/online; sleep 1; labload move 0 {GIB} 0; sleep 0.7
        echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 1; taskset -c 1 labload move 0 {GIB} 0
        kill $!; wait; cat f; rm f""")
    assert sum(row["value"] or 0 for row in result.rows(metric="read")) == 2 * GIB


@on("clx")
def test_any_user_gets_a_measurement_and_a_remedy(lab):
    result = lab.run(f"cp $(which dramstat) /tmp/; {NOBODY} /tmp/dramstat -f json -d 0.1")
    assert "perf_event_paranoid is 3" in result.err and "sysctl" in result.err
    assert [row["status"] for row in result.rows(socket=1)] == ["unavailable"] * 2 + ["ok"]


@pytest.mark.parametrize(
    "paranoid, user, works, words",
    [
        (3, "", True, "12 channels"),
        (3, NOBODY, False, "perf_event_paranoid=0"),
        (3, WITH_PERFMON, False, "CAP_PERFMON does not lift"),
        (2, WITH_PERFMON, True, "12 channels"),
        (2, NOBODY, False, "with CAP_PERFMON"),
        (0, NOBODY, True, "12 channels"),
        (2, "unshare -Ur", False, "user namespace"),
        (3, "without_perf", False, "seccomp"),
    ],
)
@on("clx")
def test_doctor_names_the_missing_right(lab, paranoid, user, works, words):
    result = lab.run(f"""
        cp $(which dramstat) /tmp/; echo {paranoid} >/proc/sys/kernel/perf_event_paranoid
        {user} /tmp/dramstat doctor -f json; echo 3 >/proc/sys/kernel/perf_event_paranoid""")
    assert verdict(result)[0] == works and words in verdict(result)[1]


@on("spr --sockets 1")
def test_without_the_driver(lab):
    lab.is_spoilt = True
    result = lab.run("rmmod intel_uncore; dramstat doctor -f json")
    assert "modprobe intel_uncore" in verdict(result)[1] and verdict(result, "core")[0]
    result = lab.run(f"dramstat -f json -o - -- labload move 0 {GIB} 0")
    assert result.total(metric="read", status="estimated") == GIB
    result = lab.run("""
        mount -t securityfs none /sys/kernel/security
        echo integrity >/sys/kernel/security/lockdown; dramstat doctor -f json""")
    assert "lockdown integrity" in result.rows(kind="machine")[0]["rights"]
