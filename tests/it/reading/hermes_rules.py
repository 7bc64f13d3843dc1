"""Asks Hermes's own functions about the jobs of each home in homes/: where they deliver, and whether they may run.

Hermes is slow to import and reads its home into module state, so each home is asked in a fork, at one and the same path.
"""

import contextlib
import json
import os
import shutil
import sys
from pathlib import Path

HOME = Path(os.environ["HERMES_HOME"])


def no_network(event, _arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("these rules need no network")


def rule(name):
    """Later releases moved the scheduler's parts into modules of their own."""
    modules = [sys.modules.get(f"cron.{it}") for it in ("scheduler_delivery", "scheduler_preflight", "scheduler")]
    return next((getattr(module, name) for module in modules if hasattr(module, name)), None)


def can_be_sent_to(target):
    from gateway.config import Platform

    try:
        Platform(target["platform"].lower())
    except ValueError:
        return target["platform"] == "bot-chat" and bool(rule("_resolve_bot_chat_target"))
    return bool(target["chat_id"]) and target["platform"] != "api_server"


def about(job, profile):
    from hermes_cli.config import load_config
    from tools.skills_tool import skill_view

    targets = [
        {
            "platform": target["platform"].lower(),
            "chat_id": target["chat_id"] or profile,
            "thread_id": target["thread_id"],
        }
        for target in rule("_resolve_delivery_targets")(job)
        if can_be_sent_to(target)
    ]
    config, preflight = load_config(), rule("_preflight_job_config")
    is_checked = preflight and rule("_cron_preflight_enabled")(config)
    return {
        # A profile's own bot chat has two names.
        "targets": [it for at, it in enumerate(targets) if it not in targets[:at]],
        "blocked": preflight(job, config) if is_checked else None,
        "skips_a_skill": any(not json.loads(skill_view(name))["success"] for name in job["skills"]),
    }


def about_home():
    from agent import secret_scope
    from gateway import run
    from hermes_cli.env_loader import load_hermes_dotenv

    load_hermes_dotenv(hermes_home=HOME)
    answers = {}
    for profile, folder in [("default", HOME), *((it.name, it) for it in HOME.glob("profiles/*"))]:
        # A gateway that serves several profiles gives each only its own variables.
        is_shared = (HOME / "profiles").exists()
        secret_scope.set_multiplex_active(is_shared)
        with run._profile_runtime_scope(folder) if is_shared else contextlib.nullcontext():
            for job in json.loads((folder / "cron/jobs.json").read_text())["jobs"]:
                answers[job["id"]] = about(job, profile)
    return answers


def main():
    sys.addaudithook(no_network)
    import cron.scheduler  # noqa: F401
    import gateway.run  # noqa: F401
    import tools.send_message_tool
    import tools.skills_tool  # noqa: F401
    from gateway.config import load_gateway_config

    load_gateway_config()
    for home in sorted(Path("homes").iterdir()):
        shutil.rmtree(HOME)
        shutil.copytree(home, HOME, copy_function=shutil.copy)
        if os.fork() == 0:
            Path(f"{home.name}.json").write_text(json.dumps(about_home()))
            os._exit(0)
        assert os.wait()[1] == 0


main()
