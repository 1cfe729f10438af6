"""traffic beside perf stat and pcm-memory"""

from statistics import median

from support.guest import Guest
from support.native import DRAMSTAT

from .costs import alternate, compare, cost_in

PERF_EVENTS = "uncore_imc/config=0x304/,uncore_imc/config=0xc04/"
# Each takes a number of samples.
TOOLS = {
    "dramstat": "dramstat -I 50 -n {}",
    "perf stat": f"perf stat -a --per-socket -e {PERF_EVENTS} -I 50 --interval-count {{}}",
    "pcm-memory": "env PCM_NO_RDT=1 pcm-memory 0.05 -i={}",
}
FEW, MANY = 10, 110


def cpu_ms_a_sample(lab: Guest, tool: str) -> float:
    few, many = (cost_in(lab, TOOLS[tool].format(n)).cpu_seconds for n in (FEW, MANY))
    return 1e3 * (many - few) / (MANY - FEW)


def calls_a_sample(lab: Guest, tool: str) -> float:
    script = "strace -f -o trace {} >/dev/null 2>&1; wc -l <trace"
    few, many = (int(lab.run(script.format(TOOLS[tool].format(n))).out) for n in (5, 25))
    return (many - few) / 20


def main() -> None:
    ours, perf = alternate(101, [DRAMSTAT, "--", "true"], ["perf", "stat", "true"])
    compare("start to exit", "ms", 1e3 * ours.seconds, "perf stat", 1e3 * perf.seconds, 1 / 5)
    compare("peak memory", "KiB", ours.peak_kib, "perf stat", perf.peak_kib, 1 / 4)

    with Guest("clx") as lab:
        lab.run("labload background 0 5e9 2e9; labload background 1 3e9 1e9")
        calls = {tool: calls_a_sample(lab, tool) for tool in TOOLS}
        runs = [{tool: cpu_ms_a_sample(lab, tool) for tool in TOOLS} for _ in range(3)]
    cpu = {tool: median(run[tool] for run in runs) for tool in TOOLS}
    for peer in "perf stat", "pcm-memory":
        compare("clx, CPU time a sample", "ms", cpu["dramstat"], peer, cpu[peer], 1 / 3)
    compare("clx, system calls a sample", "", calls["dramstat"], "groups + 3", 12 + 3, 1)
    print(f"  (perf stat makes {calls['perf stat']:.0f}, pcm-memory {calls['pcm-memory']:.0f})")
