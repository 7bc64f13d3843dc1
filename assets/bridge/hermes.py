"""How the bridge reaches Hermes's functions and its lock, and how it declines a write."""

from __future__ import annotations

import contextlib
import fcntl
import importlib
import os
import site
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Starts each line that is meant for Steward.
MARK = "@@steward@@"


class Refused(Exception):
    """Hermes, or a check of ours, will not make this write."""


class Conflict(Exception):
    """What the write would replace is no longer what the operator reviewed."""


def load(request: Json) -> None:
    """Makes Hermes importable, with the profile's variables set."""
    os.environ.update(request["env"])
    if request["packages"]:
        # The installer's Python has no packages of its own, and its environment can hold an old copy of Hermes.
        site.addsitedir(request["packages"])
        sys.path.insert(0, request["source"])
    elif request["source"]:
        sys.path.append(request["source"])


def find(module: str, name: str) -> Any:
    """A function of Hermes's, or None in a release that lacks it."""
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def require(module: str, name: str) -> Any:
    """A function without which the write would not be safe, or not possible."""
    found = find(module, name)
    if found is None:
        raise Refused(f"this Hermes has no {module}.{name}, which Steward relies on; upgrade Steward or Hermes")
    return found


def store() -> Any:
    return importlib.import_module("cron.jobs")


def is_locked(path: Path) -> bool:
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextlib.contextmanager
def jobs_lock() -> Iterator[None]:
    """Holds Hermes's own lock. Hermes goes on without it when it cannot have it, and the bridge does not."""
    patience = find("cron.jobs", "_JOBS_LOCK_TIMEOUT_SECONDS") or 30
    name_file = find("cron.jobs", "_jobs_lock_file")
    path = Path(name_file()) if name_file else Path(store().JOBS_FILE).with_name(".jobs.lock")
    started = time.monotonic()
    with require("cron.jobs", "_jobs_lock")():
        if time.monotonic() - started >= patience:
            raise Refused("another process keeps cron/.jobs.lock; try again")
        if not is_locked(path):
            raise Refused("Hermes's _jobs_lock did not lock cron/.jobs.lock, so a write could lose another's")
        yield


def lookup(job_id: str) -> Json | None:
    """By id alone. Hermes's own lookup falls back to names, which could hit another job."""
    return next((job for job in store().load_jobs() if job.get("id") == job_id), None)


def unchanged(job_id: str, expected: Json) -> Json:
    """The job, if it still has the expected value at each dotted path. Call this under the lock."""
    job = lookup(job_id)
    if job is None:
        raise Conflict("the job was removed")
    for path, wanted in expected.items():
        value: Any = job
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value != wanted:
            raise Conflict(f"its {path} changed")
    return job
