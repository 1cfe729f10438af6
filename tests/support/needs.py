"""Marks for tests that not every machine can run."""

import os
from pathlib import Path

import pytest

EMULATED = "DRAMSTAT_EMULATED" in os.environ
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def perf_events(paranoid):
    if EMULATED:
        return pytest.mark.skip(reason="qemu-user has no perf events")
    return pytest.mark.skipif(
        os.geteuid() != 0 and PARANOID > paranoid, reason="perf_event_paranoid does not allow it"
    )


needs_counting = perf_events(paranoid=0)
needs_sampling = perf_events(paranoid=2)
