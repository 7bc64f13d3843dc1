"""Where the benchmark's files are, and how it runs a command, checks its answer and times it."""

import functools
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parent.parent
WORK = TOP / "target/bench"
STEWARD = str(TOP / "target/release/steward")
PEERS = WORK / "peers/bin"
NOW = "2026-01-15T12:00:00Z"
# The interface records, so it gets a state folder apart from that of the commands, which are timed with no archive.
RECORDED = WORK / "state/recorded"
ENV = {
    "PATH": os.environ["PATH"],
    "HOME": str(WORK / "user"),
    "HERMES_HOME": str(WORK / "copy"),
    "TMPDIR": str(WORK / "tmp"),
    "TERM": "xterm-256color",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "HERMES_DISABLE_LAZY_INSTALLS": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "STEWARD_STATE_DIR": str(WORK / "state"),
    "STEWARD_HERMES": str(PEERS / "python"),
}


def check(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"wrong answer: {what}")


def steward(home: Path, *arguments: str, state: Path | None = None, now: str | None = NOW) -> list[str]:
    """With no `now`, Steward goes by the real clock, and so does the work that each new minute brings."""
    options = {"--home": home, "--state-dir": state, "--now": now}
    return [STEWARD, *(f"{name}={value}" for name, value in options.items() if value), *arguments]


def run(command: list[str], stdout: int) -> str:
    done = subprocess.run(command, env=ENV, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)
    # Every home here has findings, which `check` reports by its exit code.
    expected = 3 if "check" in command else 0
    check(done.returncode == expected, f"{command} exited {done.returncode}: {done.stderr[-500:]}")
    return done.stdout


def output(command: list[str]) -> str:
    return run(command, subprocess.PIPE)


def answer(command: list[str]) -> Any:
    return json.loads(output([*command, "--json"]))


@functools.cache
def recorded(home: Path, now: str | None = NOW) -> list[str]:
    """Steward on a home that is recorded already, so that no backlog is worked off during a measurement."""
    command = steward(home, state=RECORDED, now=now)
    output([*command, "record", "--once"])
    return command


def timed(commands: list[list[str]], rounds: int, before: Callable[[], object] = lambda: None) -> list[float]:
    """Each command's median. They take turns, so that a busy spell slows them all."""

    def once(command: list[str]) -> float:
        before()
        started = time.perf_counter()
        run(command, subprocess.DEVNULL)
        return time.perf_counter() - started

    return [statistics.median(times) for times in zip(*([*map(once, commands)] for _ in range(rounds)), strict=True)]


def profiles(home: Path) -> list[Path]:
    return [home, *sorted(home.glob("profiles/*"))]


def records(profile: Path) -> list[dict[str, Any]]:
    jobs: list[dict[str, Any]] = json.loads((profile / "cron/jobs.json").read_text())["jobs"]
    return jobs
