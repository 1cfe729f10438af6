"""set-up and a sample, on a made-up tree of 8 sockets, 1,536 CPUs and 96 channels; and a tenth"""

from support.native import DRAMSTAT

from .costs import Cost, alternate, compare
from .made_up import LARGE, SMALL, can_make_up, made_up_machine

SAMPLES = 1000


def measure(*size: int) -> list[Cost]:
    with made_up_machine(*size) as there:
        run = [*there, DRAMSTAT, *"--source perf --by channel -f csv -I 1 -n".split()]
        starts = alternate(15, [*there, DRAMSTAT, "-V"], [*run, 1])
        return starts + alternate(3, [*run, SAMPLES + 1])


def main() -> None:
    if not can_make_up():
        return
    figures = [
        (
            1e3 * (one.cpu_seconds - none.cpu_seconds),
            1e6 * (many.cpu_seconds - one.cpu_seconds) / SAMPLES,
        )
        for none, one, many in (measure(*LARGE), measure(*SMALL))
    ]
    compare("set-up", "ms", figures[0][0], "at a tenth", figures[1][0], 10)
    compare("a sample", "us", figures[0][1], "at a tenth", figures[1][1], 10)
