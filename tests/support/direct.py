"""A lab machine without the kernel's uncore driver, as direct access wants it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .guest import Guest

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
LAB_CACHE = Path(os.environ.get("LAB_CACHE", USER_CACHE / "dramstat-lab"))
# The guest sees the host's files, and has no modules of its own.
LOAD_DRIVER = f'insmod "{LAB_CACHE}/kernel-$(uname -r | cut -d. -f1,2)/modules/intel-uncore.ko"'


@contextmanager
def without_driver(lab: Guest) -> Iterator[Guest]:
    """At the end no counter may be enabled."""
    lab.run("rmmod intel_uncore")
    yield lab
    if not lab.is_spoilt:
        assert "enabled_counters=0" in lab.run(f"labload truth 0; {LOAD_DRIVER}").out
