"""Ends everything that this process has started. A process group is not enough: Hermes gives each command its own."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
PATIENCE = 5


def adopt_orphans() -> None:
    """On Linux, a command that outlives its parent then stays among our descendants."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes  # noqa: PLC0415 (some builds of Python lack it)

            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def parents() -> dict[int, int]:
    """The parent of each process that still runs."""
    found = {}
    if Path("/proc/self/stat").exists():
        for path in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError, ValueError):
                state, parent = (path / "stat").read_bytes().rpartition(b")")[2].split()[:2]
                if state != b"Z":
                    found[int(path.name)] = int(parent)
        return found
    with subprocess.Popen(["/bin/ps", "-axo", "pid=,ppid=,stat="], stdout=subprocess.PIPE) as listing:
        for line in listing.communicate()[0].splitlines():
            pid, parent, state = line.split()
            if int(pid) != listing.pid and not state.startswith(b"Z"):
                found[int(pid)] = int(parent)
    return found


def descendants() -> list[int]:
    table = parents()
    family = [os.getpid()]
    for member in family:
        family.extend(pid for pid, parent in table.items() if parent == member)
    return family[1:]


def reap() -> dict[int, int]:
    """The exit code of each child that has ended since the last call."""
    ended = {}
    with contextlib.suppress(ChildProcessError):
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            ended[found[0]] = os.waitstatus_to_exitcode(found[1])
    return ended


def end_descendants() -> None:
    deadline = time.monotonic() + PATIENCE
    while (living := descendants()) and time.monotonic() < deadline:
        for pid in living:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)
    reap()
