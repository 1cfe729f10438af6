"""What the lab's machines are known to have, and the mark that puts a test on them."""

import pytest

# The channels that have counters, and those of them that have a DIMM.
CHANNELS = {
    "jkt": (range(4), range(4)),
    "ivt": (range(8), (0, 1, 4, 5)),
    "bdx": (range(8), (0, 1, 4, 5)),
    "skx": (range(6), range(6)),
    "clx": (range(6), range(6)),
    "icx": (range(12), (0, 1, 3, 4, 6, 7, 9, 10)),
    "spr": (range(8), range(8)),
    "gnr": (range(12), range(12)),
    "genoa": (range(12), range(12)),
}
SERVERS = list(CHANNELS)
GIB = 1 << 30


def on(*machines, long=()):
    """Runs a test on each machine, given as `lab` takes it: "clx", "genoa --kernel 6.1". Tests on
    one machine share a boot. Those in `long` are used by `./dev test-lab --long` alone."""
    cases = [pytest.param(m, id=m.replace(" ", ""), marks=group_of(m)) for m in machines]
    cases += [
        pytest.param(m, id=m.replace(" ", ""), marks=[group_of(m), pytest.mark.long]) for m in long
    ]
    return pytest.mark.parametrize("lab", cases, indirect=True)


def group_of(machine):
    return pytest.mark.xdist_group(machine.replace(" ", ""))
