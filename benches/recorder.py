"""`steward record` left running: what it costs when idle, and how soon it tells of a failure."""

import json
import time
from pathlib import Path

from harness import ENV, NOW, WORK, answer, check, output, steward
from screens import opened
from table import mib, ms, row, within
from terminal import Terminal

# In a still home the recorder makes a pass every 30 s, and the interface one a minute.
WATCHED_SECONDS = 60
FAILURES = 5


def idle(copy: Path) -> None:
    """Both are watched over the same minute, each with an archive of its own that is up to date."""
    states = [WORK / "state" / name for name in ("idle-recorder", "idle-interface")]
    headless, interface = (steward(copy, state=state, now=None) for state in states)
    for command in (headless, interface):
        output([*command, "record", "--once"])
    with Terminal([*headless, "record"], ENV) as recording, opened(interface) as browsing:
        recording.until("until stopped")
        # Each makes a first pass, which is no part of idling.
        browsing.drain(3)
        recording.settle()
        browsing.settle()
        recording_before, browsing_before = recording.cost(), browsing.cost()
        browsing.drain(WATCHED_SECONDS)
        ours, theirs = recording.cost().since(recording_before), browsing.cost().since(browsing_before)
        within(f"`record`, {WATCHED_SECONDS} s idle: CPU", ours.cpu, "the interface", theirs.cpu, 1)
        within("the same: peak memory", recording.peak_mib(), "the interface", browsing.peak_mib(), 1, mib)


def fail(jobs_file: Path, job_id: str, error: str) -> None:
    """Marks a job's last run as failed, and replaces the file whole, as Hermes does."""
    stored = json.loads(jobs_file.read_text())
    job = next(job for job in stored["jobs"] if job["id"] == job_id)
    job.update(last_status="error", last_error=error, last_run_at=NOW)
    draft = jobs_file.with_suffix(".draft")
    draft.write_text(json.dumps(stored))
    draft.replace(jobs_file)


def alerts(copy: Path) -> None:
    jobs = answer(steward(copy, "-p", "default", "jobs"))["jobs"]
    sound = [job["id"] for job in jobs if job["enabled"] and not job["findings"]][:FAILURES]
    check(len(sound) == FAILURES, "jobs with no finding")
    jobs_file, waits = copy / "cron/jobs.json", []
    original = jobs_file.read_bytes()
    # What the notify command prints comes out on Steward's stderr.
    with Terminal(steward(copy, "record", "--notify", "cat", state=WORK / "state/alerts"), ENV) as terminal:
        terminal.until("ERROR")
        # The troubles that the home starts with fill several messages, and news would wait behind those.
        told = 0
        while told < len(terminal.output):
            told = len(terminal.output)
            terminal.drain(5)
        # Each later failure comes just after a pass, which is when it waits longest.
        for job_id in sound:
            error, failed = f"failure-of-{job_id}", time.perf_counter()
            fail(jobs_file, job_id, error)
            waits.append(terminal.until(error) - failed)
    jobs_file.write_bytes(original)
    row(f"a failure to the notify command, longest of {FAILURES}", ms(max(waits)), "", "", "5 s", max(waits) <= 5)


def recorder(copy: Path) -> None:
    idle(copy)
    alerts(copy)
