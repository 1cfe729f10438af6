"""`--source direct` beside pcm-memory, both by PCI, in one boot of the lab's Cascade Lake."""

from statistics import median

from benchmarks.costs import compare, cost_in
from support.direct import without_driver
from support.guest import Guest

OURS = "dramstat --source direct --by channel -f csv -I {seconds}s -n {samples}"
# It takes an interval below a second only for CSV.
PCM = "env PCM_NO_PERF=1 PCM_NO_RDT=1 pcm-memory {seconds} -i={samples} -csv"


def run_of(lab: Guest, command: str, seconds: float, samples: int) -> tuple[float, float]:
    """Its register accesses, and its CPU time in ms."""
    before = lab.truth()["register_accesses"]
    cost = cost_in(lab, command.format(seconds=seconds, samples=samples))
    return lab.truth()["register_accesses"] - before, 1000 * cost.cpu_seconds


def costs_of(lab: Guest, command: str) -> list[float]:
    """In the order of TARGETS. A sample costs what a long run does more than a run of one."""
    singles = [run_of(lab, command, 0.1, 1) for _ in range(3)]
    accesses, cpu_ms = (median(column) for column in zip(*singles, strict=True))
    slow, fast = run_of(lab, command, 1, 1 + 12), run_of(lab, command, 0.02, 1 + 1000)
    return [
        (run_of(lab, command, 5, 1 + 2)[0] - accesses) / 2,
        (slow[0] - accesses) / 12,
        (fast[0] - accesses) / 1000,
        (fast[1] - cpu_ms) / 1000,
        cpu_ms,
    ]


TARGETS = [
    ("a sample, every 5 s", "register accesses", 1 / 2),
    ("a sample, every second", "register accesses", 1 / 2),
    ("a sample, every 20 ms", "register accesses", 1 / 2),
    ("CPU time of a sample, every 20 ms", "ms", 1 / 3),
    ("CPU time of a run of one sample", "ms", 1 / 3),
]


def main() -> None:
    with Guest("clx") as lab, without_driver(lab):
        lab.run("labload background 0 6e10 3e10; labload background 1 6e10 3e10")
        results = zip(TARGETS, costs_of(lab, OURS), costs_of(lab, PCM), strict=True)
        for (what, unit, at_most), ours, theirs in results:
            compare(what, unit, ours, "pcm-memory", theirs, at_most)
