"""Another writer of a home, which uses Hermes's own functions: one JSON move a line in, one answer a line out."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

THEIRS = "Theirs."
jobs = importlib.import_module("cron.jobs")
held = contextlib.ExitStack()


def exists(job_id: str) -> bool:
    return any(job["id"] == job_id for job in jobs.load_jobs())


def if_it_exists(change: Callable[[str], object]) -> Callable[[str], bool]:
    def move(job_id: str) -> bool:
        with jobs._jobs_lock():
            found = exists(job_id)
            if found:
                change(job_id)
            return found

    return move


def take_id(job_id: str) -> bool:
    with jobs._jobs_lock():
        if exists(job_id):
            return False
        schedule = jobs.parse_schedule("every 60m")
        jobs.save_jobs([*jobs.load_jobs(), {"id": job_id, "name": job_id, "prompt": THEIRS, "schedule": schedule}])
        return True


def save_output(job_id: str) -> bool:
    try:
        jobs.save_job_output(job_id, THEIRS)
    except FileNotFoundError:
        # A delete took the empty folder away first. Hermes is told, so nothing is lost in silence.
        return False
    return True


def set_setting(job_id: str) -> None:
    path = Path(os.environ["HERMES_HOME"]) / "config.yaml"
    importlib.import_module("utils").atomic_roundtrip_yaml_update(path, f"trial.{job_id}", THEIRS)


def is_lock_wanted(_: str) -> bool:
    """Whether another process of this test has opened the jobs lock, which Hermes does just before it waits."""
    psutil = importlib.import_module("psutil")
    lock = str(jobs._jobs_lock_file())
    for process in psutil.Process().parent().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.pid != os.getpid() and any(file.path == lock for file in process.open_files()):
                return True
    return False


def enqueue(job_id: str) -> None:
    importlib.import_module("cron.delivery_queue").enqueue(f"theirs-{job_id}", {"id": job_id}, THEIRS)


def send(job: dict[str, Any], text: str, _for_failure: bool) -> None:
    """Stands in for a chat, with one line for each message."""
    with open(f"sent-{job['id']}", "a") as chat:
        print(text, file=chat)


MOVES: dict[str, Callable[[str], Any]] = {
    "Has": lambda module: importlib.util.find_spec(module) is not None,
    "Lock": lambda _: held.enter_context(jobs._jobs_lock()),
    "Unlock": lambda _: held.close(),
    "IsLockWanted": is_lock_wanted,
    "Drain": lambda _: importlib.import_module("cron.delivery_queue").drain(send),
    "Prompt": if_it_exists(lambda job_id: jobs.update_job(job_id, {"prompt": THEIRS})),
    "Pause": if_it_exists(lambda job_id: jobs.pause_job(job_id, THEIRS)),
    "Run": if_it_exists(lambda job_id: jobs.mark_job_run(job_id, True)),
    "Remove": if_it_exists(jobs.remove_job),
    "Output": save_output,
    "Note": lambda job_id: importlib.import_module("cron.notepad").set_note(job_id, "cursor", THEIRS),
    "TakeName": lambda name: jobs.create_job(THEIRS, "every 60m", name=name),
    "TakeId": take_id,
    "Setting": set_setting,
    "Stop": lambda _: importlib.import_module("agent.estop").engage(THEIRS),
    "Enqueue": enqueue,
}

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
for line in sys.stdin:
    name, subject = json.loads(line)
    print(json.dumps(MOVES[name](subject) is not False), file=answers, flush=True)
