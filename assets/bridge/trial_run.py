"""The part of a trial that loads Hermes: it stores the draft in the throwaway and calls `run_job`."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import jobs
from .hermes import Json, Refused, find, load, require, store
from .throwaway import Throwaway


def keep_to_review(job: Json, request: Json, config: Json) -> list[str]:
    """Takes away each toolset that Hermes would offer although the review did not name it, and returns their names."""
    tools_of = require("toolsets", "resolve_toolset")
    enabled = require("cron.scheduler", "_resolve_cron_enabled_toolsets")(job, config)
    if enabled is None:
        raise Refused("Hermes cannot work out the job's toolsets, and would offer every tool; name them")
    disabled = require("cron.scheduler", "_resolve_cron_disabled_toolsets")(config)
    harmless = {*request["tools"], *(tool for name in disabled for tool in tools_of(name))}

    def was_named(name: str) -> bool:
        if name in request["toolsets"] or name in disabled:
            return True
        # An MCP server has no tools until the run connects to it.
        is_known = name in request["known_toolsets"] or bool(tools_of(name))
        return is_known and harmless.issuperset(tools_of(name))

    unnamed = [name for name in enabled if not was_named(name)]
    if unnamed:
        job["enabled_toolsets"] = [*(name for name in enabled if name not in unnamed), "no_mcp"]
    return unnamed


def complete_before_first_tool(throwaway: Throwaway) -> None:
    agent = require("run_agent", "AIAgent")
    execute = getattr(agent, "_execute_tool_calls", None)
    if execute is None:
        throwaway.complete()
        return

    def complete_and_execute(*arguments: Any, **options: Any) -> Any:
        throwaway.complete()
        return execute(*arguments, **options)

    agent._execute_tool_calls = complete_and_execute


def run(request: Json, throwaway: Throwaway, tell: Callable[[Json], None]) -> Json:
    load(request)
    os.environ["HERMES_HOME"] = str(throwaway.home)
    if Path(store().JOBS_FILE).resolve().parent.parent != throwaway.home:
        raise Refused(f"Hermes opened {store().JOBS_FILE} instead of the throwaway home")
    job = request["job"]
    config = require("hermes_cli.config", "load_config")()
    # As the gateway does at its start, so that commands run where the profile says.
    if configure_terminal := find("hermes_cli.config", "apply_terminal_config_to_env"):
        configure_terminal()
    if job.get("script") or job.get("monitor_script") or (config.get("skills") or {}).get("inline_shell"):
        throwaway.complete()
    jobs.screen(request["changed"], job)
    if not job.get("no_agent"):
        complete_before_first_tool(throwaway)
        if unnamed := keep_to_review(job, request, config):
            names = ", ".join(unnamed)
            tell({"event": "remark", "text": f"a real run also has {names}, which the review did not name"})
    store().save_jobs([job])
    for key, value in request["notes"].items():
        require("cron.notepad", "set_note")(job["id"], key, value)
    (throwaway.folder / "started").touch()
    is_ok, document, answer, error = importlib.import_module("cron.scheduler").run_job(job)
    return {"ok": bool(is_ok), "document": document or "", "answer": answer or "", "error": error}
