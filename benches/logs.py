"""One fire's lines from the middle of a 500 MB log, against the same lines from a 5 MB one."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from harness import ENV, NOW, WORK, answer, check, steward, timed
from table import mib, within
from terminal import Terminal

LINES_A_SECOND = 10
CHATTER = "INFO [20260101_000000_abcdef] agent.tools: a chat's tool call, which is no part of any fire"
MARKER = "needle"


def second_of_chatter(at: datetime) -> str:
    stamp = f"{at:%Y-%m-%d %H:%M:%S}"
    return "".join(f"{stamp},{line:03} {CHATTER}\n" for line in range(LINES_A_SECOND))


def home_with_log(megabytes: int, fire: dict[str, Any]) -> Path:
    """The small demo, so that little but the log is timed. Both logs are equally dense; the larger lasts longer."""
    home = WORK / f"tmp/log-{megabytes}"
    shutil.copytree(WORK / "small", home, ignore=shutil.ignore_patterns("logs"))
    (home / "logs").mkdir()
    began = datetime.fromisoformat(fire["claimed_at"])
    half = megabytes * 1_000_000 // len(second_of_chatter(began)) // 2
    with (home / "logs/agent.log").open("w") as log:
        for second in range(-half, half):
            log.write(second_of_chatter(began + timedelta(seconds=second)))
            if second == 0:
                log.write(f"{began:%Y-%m-%d %H:%M:%S},999 ERROR cron.scheduler: Job '{fire['job_id']}': {MARKER}\n")
    return home


def peak_mib(command: list[str]) -> float:
    # A child's rusage starts from Python's own peak, so --follow keeps the process there to be looked at.
    with Terminal([*command, "--follow"], ENV) as terminal:
        terminal.until(MARKER)
        terminal.settle()
        return terminal.peak_mib()


def logs() -> None:
    # Old enough that the larger log ends before the present.
    latest = datetime.fromisoformat(NOW) - timedelta(days=3)
    fires = answer(steward(WORK / "small", "-p", "default", "fires", "--all"))["fires"]
    fire = next(fire for fire in fires if fire["id"] and datetime.fromisoformat(fire["claimed_at"]) < latest)
    homes = [home_with_log(megabytes, fire) for megabytes in (500, 5)]
    commands = [steward(home, "logs", "--fire", fire["id"], "--all") for home in homes]
    in_long, in_short = (answer(command)["lines"] for command in commands)
    is_found = any(MARKER in line["message"] and line["link"] == "exact" for line in in_long)
    check(is_found and in_long == in_short, "a fire's log lines")
    long, short = timed(commands, 21)
    within("one fire's lines in a 500 MB log, on the small demo", long, "5 MB log", short, 2)
    long, short = map(peak_mib, commands)
    within("the same: peak memory", long, "5 MB log", short, 2, mib)
    for home in homes:
        shutil.rmtree(home)
