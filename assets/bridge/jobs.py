"""Writes jobs. Each write compares what it replaces under the lock that it writes under."""

from __future__ import annotations

import contextlib
import inspect
import shutil
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from . import notes, outputs
from .hermes import Conflict, Json, Refused, find, jobs_lock, lookup, require, store, unchanged


@contextlib.contextmanager
def changing_jobs() -> Iterator[None]:
    """Holds the lock over a comparison and its write, then tells the scheduler."""
    with jobs_lock():
        yield
    if notify := find("cron.scheduler", "_notify_provider_jobs_changed"):
        notify()


def screen(sent: Json, current: Json) -> None:
    """The checks that Hermes's own callers make before they write."""
    if sent.get("prompt") and (reason := require("tools.cronjob_tools", "_scan_cron_prompt")(sent["prompt"])):
        raise Refused(reason)
    for key in ("script", "monitor_script"):
        if sent.get(key) and (reason := require("tools.cronjob_tools", "_validate_cron_script_path")(sent[key])):
            raise Refused(reason)
    # Hermes applies this guard when it creates a job, but not when it updates one.
    if sent.get("prompt") or sent.get("script"):
        after = {**current, **sent}
        require("cron.lifecycle_guard", "check_gateway_lifecycle")(after.get("prompt"), after.get("script"))


def create(request: Json) -> Json:
    arguments = request["arguments"]
    other_fields = request["other_fields"]
    screen(arguments, {})
    check_endpoint = find("tools.cronjob_tools", "_validate_cron_base_url")
    if check_endpoint and (reason := check_endpoint(arguments.get("provider"), other_fields.get("base_url"))):
        raise Refused(reason)
    # What Hermes takes at creation goes in then, so that the job is whole from its first write.
    for key in ("base_url", "origin"):
        if key in other_fields:
            arguments[key] = other_fields.pop(key)
    create_job = find("cron.scheduler", "create_job_with_scheduler_registration") or store().create_job
    if request["paused"] and "paused" in inspect.signature(store().create_job).parameters:
        arguments["paused"] = True
    note = None
    with changing_jobs():
        namesakes = [job.get("id") for job in store().load_jobs() if job.get("name") == arguments.get("name")]
        if any(job_id not in request["known_namesakes"] for job_id in namesakes):
            raise Conflict("another job of this name was created")
        try:
            job = create_job(**arguments)
        except Exception as error:
            # A failed registration still saves the job, and must not be tried again.
            job = getattr(error, "job", None)
            if not isinstance(job, dict):
                raise
            note = f"saved, but the scheduler was not told: {error}"
        if other_fields:
            store().update_job(job["id"], other_fields)
        if request["paused"] and job.get("enabled", True):
            store().pause_job(job["id"])
    return {"id": job["id"], "note": note}


def update(request: Json) -> None:
    job_id, updates = request["id"], request["updates"]
    screen(updates, lookup(job_id) or {})
    with changing_jobs():
        job = unchanged(job_id, request["expected"])
        repeat = job["repeat"] if isinstance(job.get("repeat"), dict) else {}
        completed = 0 if request["rearm"] else repeat.get("completed") or 0
        rearm = find("cron.jobs", "rearm_oneshot") if request["rearm"] else None
        if rearm:
            rearm(job_id, updates.pop("schedule"))
        elif request["rearm"]:
            updates.setdefault("repeat", repeat.get("times"))
        if "repeat" in updates:
            updates["repeat"] = {"times": updates["repeat"], "completed": completed}
        if updates:
            store().update_job(job_id, updates)
        if request["enable"] is False:
            store().pause_job(job_id, request["reason"])
        elif request["enable"] and not rearm:
            store().resume_job(job_id)


def trigger(request: Json) -> None:
    with changing_jobs():
        unchanged(request["id"], request["expected"])
        store().trigger_job(request["id"])


def stop(request: Json) -> None:
    """Withdraws one run's claim. The run ends itself when it next looks at that."""
    with jobs_lock():
        claim = unchanged(request["id"], {}).get("fire_claim")
        if not isinstance(claim, dict) or claim.get("by") != request["claim"]:
            raise Conflict("that run no longer holds the claim")
        store().update_job(request["id"], {"fire_claim": None})


def remove_record_only(job_id: str) -> None:
    """Hermes's removal also erases every output and note, even those that were written a moment ago."""
    with contextlib.ExitStack() as held_back:
        held_back.enter_context(mock.patch.object(shutil, "rmtree"))
        if find("cron.notepad", "clear_notepad"):
            held_back.enter_context(mock.patch("cron.notepad.clear_notepad"))
        store().remove_job(job_id)


def delete(request: Json) -> None:
    """Removes what Trash holds, and nothing else."""
    job_id = request["id"]
    with changing_jobs():
        if unchanged(job_id, {}) != request["record"]:
            raise Conflict("the job changed")
        if find("cron.notepad", "list_notes") and notes.notes_of(job_id) != request["notes"]:
            raise Conflict("its notes changed")
        if outputs.sizes(job_id) != {file["path"]: file["bytes"] for file in request["outputs"]}:
            raise Conflict("its outputs changed")
        remove_record_only(job_id)
        if lookup(job_id) is not None:
            return
    if find("cron.notepad", "delete_note"):
        for key, value in request["notes"].items():
            with contextlib.suppress(Conflict):
                notes.replace(job_id, key, value, None)
    outputs.remove_captured(job_id, request["outputs"])


def append(request: Json) -> None:
    """Hermes's create always makes a new id, so a restored record is appended as it is."""
    with changing_jobs():
        if lookup(request["record"]["id"]) is not None:
            raise Conflict("a job with this id was created")
        store().save_jobs([*store().load_jobs(), request["record"]])


def emergency_stop(request: Json) -> None:
    path = Path(require("agent.estop", "sentinel_path")())
    if path.exists() == request["engaged"]:
        raise Conflict("the emergency stop changed")
    if request["engaged"]:
        require("agent.estop", "engage")(request["reason"])
    else:
        # Hermes's own function would also lift the root's stop, which the plan did not show.
        path.unlink()
