"""24 software events on each CPU, every 10 ms, as CSV, beside perf stat"""

from support.native import DRAMSTAT, program

from .costs import alternate, compare

# Named apart, since dramstat counts only once what is named twice.
EVENTS = ",".join(f"software/config={2 + n % 7},name=e{n}/" for n in range(24))
SAMPLES = 500


def main() -> None:
    ours, perf, bare = alternate(
        3,
        [DRAMSTAT, "count", "-e", EVENTS, "--by", "cpu", "-I", 10, "-n", SAMPLES, "-f", "csv"],
        ["perf", "stat", "-a", "-A", "-x,", "-e", EVENTS, "-I", 10, "--interval-count", SAMPLES],
        [program("bare_reads"), 10, SAMPLES, EVENTS],
    )
    compare("CPU time", "ms", 1e3 * ours.cpu_seconds, "perf stat", 1e3 * perf.cpu_seconds, 1 / 8)
    print(f"  (the bare reads take {1e3 * bare.cpu_seconds:.1f} ms)")
    ours, plain = alternate(
        201, [DRAMSTAT, "count", "-e", "page-faults", "--", "true"], [DRAMSTAT, "--", "true"]
    )
    compare("start to exit", "ms", 1e3 * ours.seconds, "without events", 1e3 * plain.seconds, 1.05)
