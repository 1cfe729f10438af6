"""set-up and a sample, on a made-up tree of 8 sockets, 1,536 CPUs and 96 channels; and a tenth"""

import os
import tempfile
from pathlib import Path

from support.native import DRAMSTAT
from support.trees import PMUS, add_cpus, add_pmu

from .costs import Cost, alternate, compare

SAMPLES = 1000


def make_tree(root: Path, sockets: int, cpus: int, channels: int) -> None:
    """Its channels are software counters of CPU 0, so that they can really be opened and read."""
    add_cpus(root, "vendor_id : unknown", sockets, cpus // sockets)
    files: dict[str, object] = {"type": 1, "cpumask": 0}
    for alias in "events/cas_count_read", "events/cas_count_write":
        files |= {alias: "config=2", f"{alias}.scale": 64, f"{alias}.unit": "B"}
    for channel in range(channels):
        add_pmu(root, f"uncore_imc_{channel}", files)


def measure(sockets: int, cpus: int, channels: int) -> list[Cost]:
    with tempfile.TemporaryDirectory() as root:
        make_tree(Path(root), sockets, cpus, channels)
        mounts = "".join(
            f"mount --bind {root}/{folder} /{folder}; " for folder in ("sys/devices/system", PMUS)
        )

        def inside(command: str) -> list[str]:
            return ["taskset", "-c", "0", "unshare", "-m", "sh", "-c", f"{mounts}exec {command}"]

        run = f"{DRAMSTAT} --source perf --by channel -f csv -I 1 -n"
        return alternate(15, inside(f"{DRAMSTAT} -V"), inside(f"{run} 1")) + alternate(
            3, inside(f"{run} {SAMPLES + 1}")
        )


def main() -> None:
    if os.geteuid() != 0:
        print("  skipped: it mounts the made-up tree, which needs root")
        return
    figures = [
        (
            1e3 * (one.cpu_seconds - none.cpu_seconds),
            1e6 * (many.cpu_seconds - one.cpu_seconds) / SAMPLES,
        )
        for none, one, many in (measure(8, 1536, 96), measure(1, 154, 10))
    ]
    compare("set-up", "ms", figures[0][0], "at a tenth", figures[1][0], 10)
    compare("a sample", "us", figures[0][1], "at a tenth", figures[1][1], 10)
