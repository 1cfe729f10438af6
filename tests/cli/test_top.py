import os
import re
import signal
import time
from pathlib import Path

import pytest

from support.native import DRAMSTAT, dramstat
from support.views import Terminal

TOP = f"{DRAMSTAT} top --source probe 0.1"


def test_keys_and_resizing():
    with Terminal(f"LC_ALL=C.UTF-8 {TOP}; echo ended $?; cat") as terminal:
        assert "DRAM latency of socket" in terminal.wait_for("█")
        terminal.tmux("send", "Space")
        held = terminal.wait_for("PAUSED")
        time.sleep(0.3)
        assert terminal.wait_for("PAUSED") == held
        terminal.tmux("send", "Space", "+")
        terminal.wait_for(r"every 0\.2 s +\d")
        terminal.tmux("send", "?")
        terminal.wait_for("any key closes it")
        terminal.tmux("send", "x")
        for width, height in (1, 1), (20, 5), (45, 12), (200, 60):
            terminal.tmux("resize-window", "-x", str(width), "-y", str(height))
            time.sleep(0.1)
        terminal.wait_for(r"\Adramstat.{160,}every(.*\n){59}.*q quit")
        terminal.tmux("send", "q")
        terminal.wait_for("ended 0")


def test_an_ascii_terminal():
    with Terminal(f"LC_ALL=C TERM=vt100 {TOP}") as terminal:
        assert terminal.wait_for("##").isascii()


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGQUIT", "SIGSEGV"])
def test_the_terminal_is_restored(ending):
    script = f"ulimit -c 0; was=$(stty -g); {TOP}; [ $was = $(stty -g) ] && echo as it was; cat"
    with Terminal(script) as terminal:
        terminal.wait_for("q quit")
        shell = terminal.pid()
        os.kill(
            int(Path(f"/proc/{shell}/task/{shell}/children").read_text()), signal.Signals[ending]
        )
        terminal.wait_for("as it was")
        assert terminal.tmux("display", "-p", "#{alternate_on}#{cursor_flag}") == "01\n"


def test_without_a_fit_terminal():
    assert "needs a terminal" in dramstat("top", status=1).err
    with Terminal(f"TERM=dumb {TOP}; echo ended $?; cat") as terminal:
        assert re.search("cannot draw.*dumb", terminal.wait_for("ended 1"))
