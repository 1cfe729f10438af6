"""explain and list, on this machine"""

import tempfile

from support.native import DRAMSTAT, dramstat

from .costs import alternate


def main() -> None:
    names = [e["name"] for e in dramstat("list", "--cpu", "clx", "-f", "json").readings]
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(names))
        file.flush()
        cases = {
            "--version": ["--version"],
            "explain, a software event": ["explain", "cs"],
            "explain, from our tables": ["explain", "--cpu", "gnr", "CAS_COUNT_SCH0.RD"],
            "explain, from libpfm": ["explain", "snb::MEM_TRANS_RETIRED:LATENCY_ABOVE_THRESHOLD"],
            "explain, a controller event": ["explain", "--cpu", "clx", "UNC_M_CAS_COUNT.RD"],
            "list, Cascade Lake": ["list", "--cpu", "clx"],
            f"explain, all {len(names)} names": ["explain", "--cpu", "clx", f"@{file.name}"],
        }
        costs = alternate(21, *([DRAMSTAT, *arguments] for arguments in cases.values()))
    for what, cost in zip(cases, costs, strict=True):
        print(f"  {what}: {1e3 * cost.seconds:.3g} ms, {cost.peak_kib:.0f} KiB")
