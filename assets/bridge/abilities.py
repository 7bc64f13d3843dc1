"""Finds out what a Hermes can do by trying it in a throwaway home. Its version number proves nothing."""

from __future__ import annotations

import importlib
import inspect
import threading
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from . import jobs, outputs
from .hermes import Json, find, lookup, store

JOB_ID = "aaaaaaaaaaaa"
LONG_AGO = "2020-01-01T00:00:00+00:00"
SAFEGUARDS = {
    "jobs-lock": ("cron.jobs", "_jobs_lock"),
    "prompt-scan": ("tools.cronjob_tools", "_scan_cron_prompt"),
    "script-path-check": ("tools.cronjob_tools", "_validate_cron_script_path"),
    "lifecycle-guard": ("cron.lifecycle_guard", "check_gateway_lifecycle"),
}


def name() -> str:
    version = getattr(importlib.import_module("hermes_cli"), "__version__", "0.0.0")
    return "Hermes (unversioned)" if version == "0.0.0" else f"Hermes {version}"


def witnesses() -> list[str]:
    """The files that the answers rest on. When one changes, Steward asks again."""
    source = Path(store().__file__).parent.parent
    patterns = ("cron/*.py", "tools/cronjob*.py", "hermes_cli/__init__.py", "agent/estop.py", "utils.py", "toolsets.py")
    return sorted(str(path) for pattern in patterns for path in source.glob(pattern))


def save_sample(**changes: object) -> Json:
    job = {
        "id": JOB_ID,
        "name": "probe",
        "prompt": "Probe.",
        "schedule": {"kind": "interval", "minutes": 60},
        "enabled": False,
        "state": "paused",
        "next_run_at": LONG_AGO,
        **changes,
    }
    store().save_jobs([job])
    return job


def save_sample_output() -> Path:
    path = outputs.folder_of(JOB_ID) / "2020-01-01_00-00-00.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("# Cron Job: probe\n\n## Response\n\nan earlier answer\n")
    return path


def resume_keeps_missed_run() -> bool:
    save_sample()
    store().resume_job(JOB_ID)
    return bool((lookup(JOB_ID) or {})["next_run_at"] == LONG_AGO)


def completed_is_final() -> bool:
    save_sample(state="completed", next_run_at=None)
    try:
        store().resume_job(JOB_ID)
    except ValueError:
        return True
    return False


def empty_toolsets() -> bool:
    return bool(find("cron.scheduler", "_resolve_cron_enabled_toolsets")({"enabled_toolsets": []}, {}) == [])


def own_context() -> bool:
    save_sample_output()
    build = find("cron.scheduler_prompt", "_build_job_prompt") or find("cron.scheduler", "_build_job_prompt")
    return "an earlier answer" in build(save_sample(context_from=["self"]))


def stops_runs() -> bool:
    watch = find("cron.scheduler", "_run_with_fire_claim_heartbeat")
    if watch is None:
        return False
    save_sample(enabled=True, state="scheduled")
    store().claim_job_for_fire(JOB_ID)
    job = lookup(JOB_ID) or {}
    noticed = []

    def run(lost: threading.Event) -> bool:
        jobs.stop({"id": JOB_ID, "claim": job["fire_claim"]["by"]})
        noticed.append(lost.wait(10))
        return True

    waits: Json = {"_RUN_CLAIM_HEARTBEAT_SECONDS": 0.02, "_FIRE_CLAIM_MISS_CONFIRM_SECONDS": 0.02}
    with mock.patch.multiple("cron.scheduler", create=True, **waits):
        watch(job, run)
    return noticed == [True]


def removal_can_keep_outputs() -> bool:
    save_sample()
    output = save_sample_output()
    jobs.remove_record_only(JOB_ID)
    return output.exists()


def saves_logins_through_links() -> bool:
    link = Path(store().JOBS_FILE).parent.parent / "auth.json"
    real = link.with_name("real-auth.json")
    real.write_text("{}")
    link.unlink(missing_ok=True)
    link.symlink_to(real)
    find("hermes_cli.auth", "_save_auth_store")({"providers": {"probe": {}}})
    return link.is_symlink() and "probe" in real.read_text()


def toolbox() -> Json | None:
    """The tools of each toolset, if this Hermes can try a job."""
    try:
        if find("cron.scheduler", "run_job") is None or not saves_logins_through_links():
            return None
        default = find("cron.scheduler", "_resolve_cron_enabled_toolsets")({}, {})
        tools_of = find("toolsets", "resolve_toolset")
        names = [*find("toolsets", "get_toolset_names")(), *default, "all", "*"]
        return {"toolsets": {name: sorted(tools_of(name)) for name in names}}
    except Exception:  # noqa: BLE001 (a release that fails here lacks the ability)
        return None


def holds(trial: Callable[[], bool]) -> bool:
    try:
        return trial()
    except Exception:  # noqa: BLE001 (a release that fails the trial lacks the ability)
        return False


def probe(_request: Json) -> Json:
    missing = [safeguard for safeguard, place in SAFEGUARDS.items() if find(*place) is None]
    if not holds(removal_can_keep_outputs):
        missing.append("selective-removal")
    scheduler_source = Path(store().__file__).parent.glob("*.py")
    return {
        "name": name(),
        "fields": list(inspect.signature(store().create_job).parameters),
        "missing_safeguards": missing,
        "scans_prompts": "prompt-scan" not in missing,
        "notepad": find("cron.notepad", "set_note") is not None,
        "emergency_stop": find("agent.estop", "engage") is not None,
        "delivery_queue": find("cron.delivery_queue", "enqueue") is not None,
        "settings": True,
        "toolbox": toolbox(),
        "keeps_comments": find("utils", "atomic_roundtrip_yaml_update") is not None,
        # Only a run would show this, so the scheduler's source is searched for the setting instead.
        "cron_model": any(b"model_provider" in path.read_bytes() for path in scheduler_source),
        **{
            trial.__name__: holds(trial)
            for trial in (own_context, empty_toolsets, resume_keeps_missed_run, completed_is_final, stops_runs)
        },
    }
