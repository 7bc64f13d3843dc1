"""Steward's door into Hermes: runs under Hermes's interpreter and calls Hermes's own functions.

One JSON request a line on stdin, one marked JSON reply a line on stdout. The first request is
always `hello`. Steward reads every store back itself, so a reply is only ever a claim.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import json
import os
import re
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

MARK = "@@steward@@"
Json = dict[str, Any]


class Refused(Exception):
    """Hermes, or a check of ours, will not make this write."""


def find(module: str, name: str) -> Any:
    """A function of Hermes's, or None in a release that lacks it."""
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def jobs() -> Any:
    return importlib.import_module("cron.jobs")


def forbid_network(event: str, _arguments: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise OSError("Steward makes no network request")


def hello(request: Json) -> Json:
    os.environ.update(request["env"])
    if request["source"]:
        sys.path.append(request["source"])
    store = jobs()
    package = importlib.import_module("hermes_cli")
    version = str(getattr(package, "__version__", "unknown"))
    release = tuple(int(part) for part in re.findall(r"\d+", version)[:3])
    return {
        "home": str(Path(store.JOBS_FILE).parent.parent),
        "witnesses": [store.__file__, str(Path(store.__file__).parent), package.__file__],
        "abilities": {
            "name": f"Hermes {version}",
            "fields": list(inspect.signature(store.create_job).parameters),
            "prompt_scan": find("tools.cronjob_tools", "_scan_cron_prompt") is not None,
            "notepad": find("cron.notepad", "set_note") is not None,
            "own_context": release >= (0, 20, 3),
            "settings": True,
            "keeps_comments": find("utils", "atomic_roundtrip_yaml_update") is not None,
            "cron_model": release >= (0, 19, 1),
        },
    }


@contextlib.contextmanager
def changing_jobs() -> Iterator[None]:
    """Holds Hermes's own lock over a check and its write, then tells the scheduler."""
    with (find("cron.jobs", "_jobs_lock") or contextlib.nullcontext)():
        yield
    if notify := find("cron.scheduler", "_notify_provider_jobs_changed"):
        notify()


def lookup(job_id: str) -> Json | None:
    return next((job for job in jobs().load_jobs() if job.get("id") == job_id), None)


def exact(job_id: str) -> Json:
    """Hermes falls back to names, which could hit another job."""
    job = lookup(job_id)
    if job is None:
        raise Refused(f"Hermes has no job with the id {job_id}")
    return job


def screen(sent: Json, current: Json) -> None:
    """The checks that Hermes's callers make before they write."""
    if sent.get("prompt"):
        scan = find("tools.cronjob_tools", "_scan_cron_prompt")
        if scan is None:
            raise Refused("this Hermes has no prompt scan")
        if reason := scan(sent["prompt"]):
            raise Refused(reason)
    check_path = find("tools.cronjob_tools", "_validate_cron_script_path")
    for key in ("script", "monitor_script"):
        if check_path and sent.get(key) and (reason := check_path(sent[key])):
            raise Refused(reason)
    # Hermes's update skips the restart guard that its create applies.
    guard = find("cron.lifecycle_guard", "check_gateway_lifecycle")
    if guard and current and ("prompt" in sent or "script" in sent):
        after = {**current, **sent}
        guard(after.get("prompt"), after.get("script"))


def create(request: Json) -> Json:
    arguments = request["arguments"]
    screen(arguments, {})
    registering = find("cron.scheduler", "create_job_with_scheduler_registration")
    note = None
    # Under the lock, no tick can fire a job that is meant to start paused.
    with changing_jobs() if request["paused"] or not registering else contextlib.nullcontext():
        if request["paused"] and "paused" in inspect.signature(jobs().create_job).parameters:
            arguments["paused"] = True
        try:
            job = (registering or jobs().create_job)(**arguments)
        except Exception as error:
            # A failed registration still saves the job, and must not be tried again.
            job = getattr(error, "job", None)
            if not isinstance(job, dict):
                raise
            note = f"saved, but the scheduler was not told: {error}"
        if request["paused"] and job.get("enabled", True):
            jobs().pause_job(job["id"])
    return {"id": job["id"], "note": note}


def update(request: Json) -> None:
    job_id, updates = request["id"], request["updates"]
    screen(updates, exact(job_id))
    with changing_jobs():
        repeat = exact(job_id).get("repeat")
        if "repeat" in updates:
            completed = repeat.get("completed") if isinstance(repeat, dict) else 0
            updates["repeat"] = {"times": updates["repeat"], "completed": completed or 0}
        if updates:
            jobs().update_job(job_id, updates)
        if request["enable"] is not None:
            (jobs().resume_job if request["enable"] else jobs().pause_job)(job_id)


def trigger(request: Json) -> None:
    with changing_jobs():
        jobs().trigger_job(exact(request["id"])["id"])


def delete(request: Json) -> None:
    with changing_jobs():
        jobs().remove_job(exact(request["id"])["id"])


def append(request: Json) -> None:
    """Hermes's create always makes a new id, so a restored record is appended as it is."""
    with changing_jobs():
        if lookup(request["record"]["id"]) is not None:
            raise Refused("a job with this id exists")
        jobs().save_jobs([*jobs().load_jobs(), request["record"]])


def note(request: Json) -> None:
    if not request["restoring"]:
        exact(request["id"])
    notepad = importlib.import_module("cron.notepad")
    if request["value"] is None:
        notepad.delete_note(request["id"], request["key"])
    else:
        notepad.set_note(request["id"], request["key"], request["value"])


@contextlib.contextmanager
def replacing(path: Path, mode: int) -> Iterator[Path]:
    """Gives a draft beside `path`, which takes its place only if the block succeeds."""
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".steward-", suffix=".tmp")
    os.close(handle)
    draft = Path(name)
    try:
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def output(request: Json) -> None:
    path = Path(jobs().OUTPUT_DIR) / request["id"] / request["path"]
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path, request["mode"]) as draft:
        draft.write_bytes(bytes.fromhex(request["hex"]))
        os.utime(draft, (request["modified"], request["modified"]))


def put(config: Json, dotted: str, value: Any) -> None:
    *parents, leaf = dotted.split(".")
    for key in parents:
        if not isinstance(config.get(key), dict):
            if value is None:
                return
            config[key] = {}
        config = config[key]
    if value is None:
        config.pop(leaf, None)
    else:
        config[leaf] = value


def meaning(value: Any) -> Any:
    """A section that has lost its last key may be absent, null or an empty map, and means the same."""
    if isinstance(value, dict):
        return {key: kept for key, child in value.items() if (kept := meaning(child)) is not None} or None
    return value


def quoted(value: Any) -> Any:
    """Left bare, `off` or `22:30` would not be a string to Hermes."""
    if isinstance(value, str):
        return find("ruamel.yaml.scalarstring", "DoubleQuotedScalarString")(value)
    if isinstance(value, float):
        # Read from YAML 1.1's spelling, a number keeps it; `1e-07` would be a string to Hermes.
        return find("ruamel.yaml", "YAML")().load(importlib.import_module("yaml").safe_dump(value))
    if isinstance(value, list):
        return [quoted(item) for item in value]
    if isinstance(value, dict):
        return {(key if is_plain_word(key) else quoted(key)): quoted(child) for key, child in value.items()}
    return value


def is_plain_word(text: str) -> bool:
    return text.isidentifier() and isinstance(importlib.import_module("yaml").safe_load(text), str)


def remove_key(draft: Path, dotted: str) -> None:
    """Hermes has no remover that keeps comments, so the key's own lines are cut out."""
    text = draft.read_text(encoding="utf-8-sig")
    node = importlib.import_module("yaml").compose(text)
    for key in dotted.split("."):
        parent = node
        members = node.value if getattr(node, "id", None) == "mapping" else []
        found = [pair for pair in members if pair[0].value == key]
        if not found:
            return
        name, node = found[0]
    if len(members) == 1 and "." in dotted:
        # Left behind as null, the section would hide Hermes's defaults for it.
        remove_key(draft, dotted.rpartition(".")[0])
        return
    if parent.flow_style:
        at = members.index(found[0])
        start, end = name.start_mark.index, node.end_mark.index
        if at + 1 < len(members):
            end = members[at + 1][0].start_mark.index
        elif at > 0:
            start = members[at - 1][1].end_mark.index
        draft.write_text(text[:start] + text[end:], encoding="utf-8")
        return
    lines = text.splitlines(keepends=True)
    first = name.start_mark.line
    last = max(first, node.end_mark.line - (not lines_before(lines, node.end_mark).strip()))
    kept = [line for line in lines[first + 1 : last + 1] if line.lstrip().startswith("#") or not line.strip()]
    if remark := re.fullmatch(r"\s*:\s+(#.*)", lines[first][name.end_mark.column :], re.DOTALL):
        kept.insert(0, " " * name.start_mark.column + remark[1])
    draft.write_text("".join(lines[:first] + kept + lines[last + 1 :]), encoding="utf-8")


def lines_before(lines: list[str], mark: Any) -> str:
    """The text on a mark's own line before it. A block's end mark lies on the line after the block."""
    return lines[mark.line][: mark.column] if mark.line < len(lines) else ""


def config(request: Json) -> None:
    values: Json = request["values"]
    settings = importlib.import_module("hermes_cli.config")
    load = importlib.import_module("yaml").safe_load
    if settings.is_managed():
        raise Refused("this Hermes is managed; change the setting where it is declared")
    if pinned := list(filter(find("hermes_cli.managed_scope", "is_key_managed") or (lambda _key: False), values)):
        raise Refused(f"{', '.join(pinned)} is managed by the administrator")
    path = Path(settings.get_config_path()).resolve()
    original = path.read_bytes() if path.exists() else b""
    expected = json.loads(json.dumps(load(original) or {}, default=str))
    for key, value in values.items():
        put(expected, key, value)
    write_key = find("utils", "atomic_roundtrip_yaml_update")
    if write_key is None:
        settings.save_config(expected)
        return
    # The writer takes one key at a time, and a unit is written whole or not at all.
    with replacing(path, path.stat().st_mode & 0o7777 if path.exists() else 0o600) as draft:
        draft.write_bytes(original)
        for key, value in values.items():
            if value is not None:
                write_key(draft, key, quoted(value))
        for key in (key for key, value in values.items() if value is None):
            remove_key(draft, key)
        if load(original) is None:
            # A file of nothing but comments is lost on a round trip.
            draft.write_bytes(original.rstrip() + b"\n" * bool(original) + draft.read_bytes())
        if meaning(json.loads(json.dumps(load(draft.read_bytes()), default=str))) != meaning(expected):
            raise Refused("Hermes's writer would change other settings too (anchors can cause this); edit it by hand")
        if path.exists() and path.read_bytes() != original:
            raise Refused("config.yaml changed while it was being written")


OPERATIONS: dict[str, Callable[[Json], Json | None]] = {
    operation.__name__: operation
    for operation in (hello, create, update, trigger, delete, append, note, output, config)
}


def answer(request: Json) -> Json:
    try:
        return {"done": OPERATIONS[request["op"]](request) or {}}
    except (Refused, ValueError) as error:
        return {"refused": str(error)}
    except (Exception, SystemExit) as error:  # noqa: BLE001 (whatever Hermes raises is the reply)
        return {"failed": f"{type(error).__name__}: {error}"}


def main() -> None:
    # The working directory must not shadow Hermes's packages.
    sys.path[:] = [entry for entry in sys.path if entry]
    sys.addaudithook(forbid_network)
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin.buffer:
        # If Steward is killed, a hung request must not hold its lock for ever.
        signal.alarm(int(sys.argv[1]) + 5)
        replies.write(f"\n{MARK}{json.dumps(answer(json.loads(line)))}\n")
        replies.flush()
        signal.alarm(0)
    # Every write is already on disk, and tearing Hermes's modules down is slow.
    os._exit(0)


main()
