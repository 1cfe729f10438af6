"""top's share of a CPU, at one second"""

import shlex
import time
from pathlib import Path

from support.native import DRAMSTAT
from support.views import Terminal

from .costs import compare
from .made_up import LARGE, can_make_up, made_up_machine

SECONDS = 15


def cpu_ns(terminal: Terminal) -> int:
    return int(Path(f"/proc/{terminal.pid()}/schedstat").read_text().split()[0])


def measure(where: str, prefix: list[str]) -> None:
    with (
        Terminal(f"LC_ALL=C.UTF-8 exec {shlex.join([*prefix, str(DRAMSTAT)])} top") as ours,
        Terminal("exec top -d 1") as peer,
    ):
        # Until the chart is as wide as the screen, and so costs the most.
        time.sleep(75)
        before = cpu_ns(ours), cpu_ns(peer)
        time.sleep(SECONDS)
        share = (cpu_ns(ours) - before[0]) / SECONDS / 1e7
        peer_share = (cpu_ns(peer) - before[1]) / SECONDS / 1e7
    compare(f"{where}, share of a CPU", "%", share, "the budget", 0.2, 1)
    print(f"  (procps top takes {peer_share:.2f}%)")


def main() -> None:
    measure("here", [])
    if can_make_up():
        with made_up_machine(*LARGE) as there:
            measure("96 channels", there)
