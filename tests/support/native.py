"""Runs the built command on this machine."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DRAMSTAT_BUILD", TOP / "build"))
DRAMSTAT = BUILD / "dramstat"
# Optional captures and recordings from elsewhere. Tests that need them are skipped without.
OUTSIDE_DATA = Path(os.environ.get("DRAMSTAT_TEST_DATA", TOP.parent / "shared" / "data"))
SANITIZED = "DRAMSTAT_SANITIZED" in os.environ
LONG = "DRAMSTAT_LONG" in os.environ
# So that no test sees a peak that the developer has saved.
os.environ["XDG_STATE_HOME"] = str(BUILD / "no-state")

Reading = dict[str, Any]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def readings(self) -> list[Reading]:
        """The JSON lines of stdout."""
        return [json.loads(line) for line in self.out.splitlines() if line.startswith("{")]

    def rows(self, **keys: Any) -> list[Reading]:
        return [r for r in self.readings if all(r.get(k) == v for k, v in keys.items())]

    def total(self, **keys: Any) -> Any:
        rows = self.rows(**keys)
        assert rows, f"no row with {keys} in {self}"
        assert all(row["value"] is not None for row in rows), rows
        return sum(row["value"] for row in rows)

    def expect(self, status: int | None) -> "Result":
        assert status in (None, self.status), f"status {self.status}\n{self.out}\n{self.err}"
        return self


def run(*command: Any, status: int | None = 0, **options: Any) -> Result:
    """`status=None` accepts any."""
    options.setdefault("timeout", 60)
    done = subprocess.run([str(word) for word in command], capture_output=True, **options)
    text = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    return Result(done.returncode, *text).expect(status)


def dramstat(*arguments: Any, **options: Any) -> Result:
    return run(DRAMSTAT, *arguments, **options)


def program(name: str) -> Path:
    """One of tests/programs/ or benchmarks/, built."""
    return BUILD / "tests" / name
