"""reads, regions and start-up beside PAPI"""

from collections.abc import Callable
from statistics import median

from support.guest import Guest
from support.native import BUILD, DRAMSTAT, TOP, program, run

from .costs import compare, parse_cost

FOLDER = BUILD / "papi"
CALLS = FOLDER / "calls"
# Our spelling and PAPI's.
SOFTWARE = "page-faults,context-switches", "perf::PAGE-FAULTS,perf::CONTEXT-SWITCHES"
CORE = "cycles,instructions", "perf::CYCLES,perf::INSTRUCTIONS"
UNCORE = ("skx_unc_imc0::UNC_M_CAS_COUNT:RD:cpu=0,skx_unc_imc0::UNC_M_CAS_COUNT:WR:cpu=0",) * 2

Shell = Callable[[str], str]


def build() -> None:
    ours = [f"-I{TOP}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ldramstat"]
    sources = TOP / "benchmarks/papi"
    FOLDER.mkdir(exist_ok=True)
    run("cc", "-O2", "-o", CALLS, sources / "calls.c", *ours, "-lpapi")
    run("cc", "-O2", "-o", FOLDER / "ours", sources / "first_count.c", *ours)
    run("cc", "-O2", "-o", FOLDER / "theirs", sources / "first_count.c", "-DWITH_PAPI", "-lpapi")


def figures(text: str) -> dict[str, float]:
    return {name: float(ns) for name, ns in map(str.split, text.splitlines())}


def compare_reads(shell: Shell, where: str, mode: str, events: tuple[str, ...], calls: int) -> None:
    ns = figures(shell(f"{CALLS} {mode} {calls} {' '.join(events)}"))
    for way, call in ("meter", "dramstat_meter_read"), ("monitor", "dramstat_read"):
        if way in ns:
            compare(f"{where}, {call}", "ns", ns[way], "bare read", ns["bare"], 1.1)
    if "papi" in ns:
        print(f"  (PAPI_read: {ns['papi']:.4g} ns, ratio {ns['papi'] / ns['bare']:.3f})")


def our_region(events: str, calls: int) -> str:
    return f"{DRAMSTAT} count -o /dev/null -e {events} -- {CALLS} region {calls}"


def compare_regions(shell: Shell, where: str, events: tuple[str, ...], calls: int) -> None:
    ours = our_region(events[0], calls)
    theirs = (
        f"out=$(mktemp -d); PAPI_OUTPUT_DIRECTORY=$out PAPI_EVENTS={events[1]} "
        f"{CALLS} papi-region {calls} | grep ^region; rm -r $out"
    )
    runs = [[figures(shell(command))["region"] for command in (ours, theirs)] for _ in range(3)]
    our_ns, their_ns = map(median, zip(*runs, strict=True))
    compare(f"{where}, a region", "ns", our_ns, "PAPI_hl", their_ns, 1 / 2)


def compare_starts(shell: Shell, where: str, events: tuple[str, ...], runs: int) -> None:
    ours, theirs = (names.split(",")[0] for names in events)
    pair = f"{program('cost')} {FOLDER}/ours {ours}; {program('cost')} {FOLDER}/theirs {theirs}"
    lines = shell(f"set -e; for _ in $(seq {runs}); do {pair}; done").splitlines()
    ms = [1e3 * median(parse_cost(line).seconds for line in lines[n::2]) for n in (0, 1)]
    compare(f"{where}, start to the first count", "ms", ms[0], "PAPI", ms[1], 1 / 3)


def shell_here(script: str) -> str:
    return run("bash", "-c", script).out


def here() -> None:
    """PAPI is left to the lab: without a core PMU that it knows, it refuses software events too."""
    alone = figures(shell_here(f"{CALLS} region 1000000"))["region"]
    compare("an inactive region, begin and end", "ns", alone, "limit", 5, 1)
    compare_reads(shell_here, "software events", "read", (SOFTWARE[0], "-"), 20000)
    for whose, option in ("a thread's", ""), ("the machine's", "-a"):
        ns = figures(shell_here(our_region(f"{SOFTWARE[0]} {option}", 2000)))["region"]
        print(f"  a region, with {whose} software events: {ns:.0f} ns")


def in_lab() -> None:
    with Guest("clx") as lab:

        def shell(script: str) -> str:
            return lab.run(script, timeout=600).out

        shell("sysctl kernel.perf_event_paranoid=0")  # at 3, PAPI gives up even for root
        compare_reads(shell, "clx, software events", "read", SOFTWARE, 200)
        compare_regions(shell, "clx, software events", SOFTWARE, 50)
        compare_reads(shell, "clx, core events", "read", CORE, 200)
        compare_regions(shell, "clx, core events", CORE, 50)
        compare_starts(shell, "clx, core events", CORE, 7)
        compare_reads(shell, "clx, controller events", "machine", UNCORE, 200)
        compare_regions(shell, "clx, controller events", UNCORE, 50)


def main() -> None:
    build()
    here()
    in_lab()
