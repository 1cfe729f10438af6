"""--detail, sweep, list, doctor and verify beside their peers, on 6 channels and on 32"""

import re
from statistics import median

from support.guest import Guest

from .costs import compare, cost_in

MACHINES = {"6 channels": ("clx", "--sockets", "1"), "32 channels": ("spr", "--sockets", "4")}
SECONDS = 5


def opened_events(lab: Guest, command: str) -> str:
    """What dramstat counts, for perf."""
    trace = lab.run(f"{command} -v >/dev/null").err
    configs = sorted(set(re.findall(r"uncore_imc.*?config=(0x\w+)", trace)))
    return ",".join(f"uncore_imc/config={config}/" for config in configs)


def costs_of(lab: Guest, command: str) -> list[float]:
    """Its own CPU time, the time that the machine's CPUs were not idle, and register accesses."""
    accesses = lab.truth()["register_accesses"]
    script = f"nproc; cat /proc/uptime; cost prlimit --nofile=65536 {command}; cat /proc/uptime"
    cpus, up, idle, _, own, _, up_after, idle_after = map(
        float, lab.run(script, timeout=600).out.split()
    )
    busy = cpus * (up_after - up) - (idle_after - idle)
    return [own, busy, lab.truth()["register_accesses"] - accesses]


def compare_counting(lab: Guest, what: str, ours: str, theirs: str) -> None:
    """The kernel rotates perf's events in interrupts, which its own CPU time leaves out."""
    runs = [[costs_of(lab, command) for command in (ours, theirs)] for _ in range(3)]
    kinds = ("own CPU time", "s"), ("the machine's CPU time", "s"), ("register accesses", "")
    for at, (kind, unit) in enumerate(kinds):
        our_cost, their_cost = (median(run[n][at] for run in runs) for n in (0, 1))
        compare(f"{what}, {kind}", unit, our_cost, "perf stat", their_cost, 1 / 2)


def compare_rotations(lab: Guest, size: str) -> None:
    perf = "perf stat -a --per-socket -e"
    events = opened_events(lab, "dramstat --detail -d 500ms")
    theirs = f"{perf} {events} -I 1000 --interval-count {SECONDS}"
    compare_counting(lab, f"{size}, --detail", f"dramstat --detail 1 {SECONDS}", theirs)

    events = opened_events(lab, "dramstat sweep --dwell 1ms")
    theirs = f"{perf} {events} sleep {cost_in(lab, 'dramstat sweep').seconds:.1f}"
    compare_counting(lab, f"{size}, sweep of {events.count(',') + 1}", "dramstat sweep", theirs)


def compare_checks(lab: Guest, size: str) -> None:
    tools = "dramstat list", "dramstat doctor", "perf list"
    runs = [[1e3 * cost_in(lab, tool).seconds for tool in tools] for _ in range(5)]
    ms = [median(run[n] for run in runs) for n in range(len(tools))]
    for n in 0, 1:
        compare(f"{size}, {tools[n]}", "ms", ms[n], tools[2], ms[2], 1 / 2)

    # By hand: known reads and then writes on each socket, while perf counts.
    sockets = range(int(lab.run("ls -d /sys/devices/system/node/node? | wc -l").out))
    perf = "perf stat -a --per-socket -e uncore_imc/cas_count_read/,uncore_imc/cas_count_write/"
    loads = [f"likwid-bench -t {t} -w S{n}:200MB" for n in sockets for t in ("load", "store_mem")]
    lab.run("labload touches 1")
    ours = cost_in(lab, "dramstat verify").seconds
    theirs = sum(cost_in(lab, f"{perf} {load}").seconds for load in loads)
    compare(f"{size}, verify", "s", ours, "perf stat likwid-bench", theirs, 1 / 2)


def main() -> None:
    for size, machine in MACHINES.items():
        with Guest(*machine) as lab:
            compare_rotations(lab, size)
            compare_checks(lab, size)
