"""record and report beside perf, on page faults (SAMPLES=2e6 picks one size)"""

import os
import re
import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from support.native import DRAMSTAT, dramstat, program

from .costs import alternate, compare

RECORDERS: dict[str, list[Any]] = {
    "dramstat": [DRAMSTAT, "record", "-e", "page-faults"],
    # The same fields; and no copies of binaries into the user's home.
    "perf record": "perf record -e page-faults -c 1 -d --sample-cpu --no-buildid-cache".split(),
}
PERF_REPORT = "perf report --stdio --mem-mode --sort mem,sym,dso,symbol_daddr".split()


def own_cpu_seconds(*command: Any) -> float:
    """Of all its threads, and none of its children."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.clock_gettime(~process.pid << 3 | 2)  # as clock_getcpuclockid()
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return seconds


def lost_in(path: Path) -> int:
    said = dramstat("report", "--by", "cpu", path).err
    found = re.search(r"dropped ([\d,]+)", said)
    return int(found[1].replace(",", "")) if found else 0


def time_recording(path: Path, samples: int, runs: int) -> None:
    """Leaves perf's recording at `path`."""
    seconds: dict[str, list[float]] = {name: [] for name in RECORDERS}
    lost = dict.fromkeys(RECORDERS, 0)
    for _ in range(runs):
        for name, recorder in RECORDERS.items():
            path.unlink(missing_ok=True)
            workload = [program("faults"), str(samples)]
            seconds[name].append(own_cpu_seconds(*recorder, "-o", path, "--", *workload))
            lost[name] += lost_in(path)
    ours, theirs = (median(times) for times in seconds.values())
    compare("record, own CPU time", "s", ours, "perf record", theirs, 0.5)
    verdict = "met" if lost["dramstat"] <= lost["perf record"] else "MISSED"
    print(f"  samples lost in {runs} runs: {lost}: {verdict}")


def time_reports(path: Path, runs: int) -> None:
    report = [DRAMSTAT, "report", path]
    ours, theirs = alternate(
        runs, [*report, "--by", "function,level,data"], [*PERF_REPORT, "-i", path]
    )
    compare("report, time", "s", ours.seconds, "perf report", theirs.seconds, 0.1)
    compare("report, memory", "MiB", ours.peak_kib / 1024, "perf", theirs.peak_kib / 1024, 0.25)
    for view in ("", "--by line", "--by cacheline -f csv", "-f folded"):
        (cost,) = alternate(runs, [*report, *view.split()])
        print(
            f"  report {view or '(summary)'}: {cost.seconds:.3f} s, {cost.peak_kib / 1024:.0f} MiB"
        )


def main() -> None:
    for size in os.environ.get("SAMPLES", "2e6 2e7").split():
        samples = int(float(size))
        runs = 5 if samples < 1e7 else 1
        print(f" {samples:,} samples", flush=True)
        with TemporaryDirectory(prefix="dramstat-") as folder:
            time_recording(Path(folder) / "data", samples, runs)
            time_reports(Path(folder) / "data", runs)
