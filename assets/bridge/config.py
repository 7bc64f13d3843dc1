"""Writes keys of `config.yaml`, all of a unit or none, and keeps the file's comments."""

from __future__ import annotations

import hashlib
import importlib
import itertools
import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from .hermes import Conflict, Json, Refused, find, require


def yaml_library() -> Any:
    """The one that this Hermes reads its config with. From 0.22 that is its own wrapper, and PyYAML is gone."""
    return importlib.import_module("hermes_yaml" if find("hermes_yaml", "safe_load") else "yaml")


def load(text: bytes) -> Any:
    """A config's values as JSON has them, so that dates compare as the text that they were."""
    return json.loads(json.dumps(yaml_library().safe_load(text.decode("utf-8-sig")), default=str))


def keys_of(path: str) -> list[Any]:
    """A path is dotted, or a JSON list in which `{"bare": "12"}` is the key that YAML reads from that text."""
    if not path.startswith("["):
        return path.split(".")
    return [key if isinstance(key, str) else yaml_library().safe_load(key["bare"]) for key in json.loads(path)]


def name_of(key: Any) -> str:
    """A key as `load` gives it."""
    return str(key) if isinstance(key, str) else json.dumps(key)


def put(config: Json, path: str, value: Any) -> None:
    *parents, leaf = map(name_of, keys_of(path))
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
        return require("ruamel.yaml.scalarstring", "DoubleQuotedScalarString")(value)
    if isinstance(value, float):
        # Read from YAML 1.1's spelling, a number keeps it; `1e-07` would be a string to PyYAML.
        return require("ruamel.yaml", "YAML")().load(re.sub(r"^(-?\d+)e", r"\1.0e", repr(value)))
    if isinstance(value, list):
        return [quoted(item) for item in value]
    if isinstance(value, dict):
        return {quoted_key(key): quoted(child) for key, child in value.items()}
    return value


def is_plain_word(text: str) -> bool:
    return text.isidentifier() and isinstance(yaml_library().safe_load(text), str)


def set_key(draft: Path, keys: list[Any], value: Any) -> None:
    """Hermes's writer takes a dotted path. So from the first key that it would misread, it is given the section."""
    write_key = require("utils", "atomic_roundtrip_yaml_update")
    yaml = require("ruamel.yaml", "YAML")()
    yaml.preserve_quotes = True
    sections = [yaml.load(draft.read_text(encoding="utf-8-sig")) or {}]
    own_keys = []
    for key in keys:
        own = next((other for other in sections[-1] if name_of(other) == name_of(key)), key)
        own_keys.append(own)
        inner = sections[-1].get(own)
        sections.append(inner if isinstance(inner, dict) else {})
    plain = list(itertools.takewhile(lambda key: isinstance(key, str) and "." not in key, own_keys))
    if not plain:
        raise Refused(f"Hermes's writer cannot name the key {keys[0]}; edit it by hand")
    for depth in reversed(range(len(plain), len(keys))):
        key = own_keys[depth]
        sections[depth][key if key in sections[depth] else quoted_key(key)] = value
        value = sections[depth]
    write_key(draft, ".".join(plain), value)


def quoted_key(key: Any) -> Any:
    return quoted(key) if isinstance(key, str) and not is_plain_word(key) else key


def remove_key(draft: Path, keys: list[Any]) -> None:
    """Hermes has no remover that keeps comments, so the key's own lines are cut out."""
    text = draft.read_text(encoding="utf-8-sig")
    node = require("ruamel.yaml", "YAML")(typ="safe", pure=True).compose(text)
    for key in map(name_of, keys):
        parent = node
        members = node.value if getattr(node, "id", None) == "mapping" else []
        found = [pair for pair in members if pair[0].value == key]
        if not found:
            return
        name, node = found[0]
    if len(members) == 1 and len(keys) > 1:
        # Left behind as null, the section would hide Hermes's defaults for it.
        remove_key(draft, keys[:-1])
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


def read_unchanged(path: Path, expected_digest: str) -> bytes:
    content = path.read_bytes() if path.exists() else b""
    if hashlib.sha256(content).hexdigest() != expected_digest:
        raise Conflict("config.yaml changed")
    return content


def write_draft(draft: Path, original: bytes, values: Json) -> None:
    draft.write_bytes(original)
    for key, value in values.items():
        if value is not None:
            set_key(draft, keys_of(key), quoted(value))
    for key, value in values.items():
        if value is None:
            remove_key(draft, keys_of(key))
    if load(original) is None and original.strip() not in draft.read_bytes():
        # A file of nothing but comments is lost on a round trip.
        draft.write_bytes(original.rstrip() + b"\n" + draft.read_bytes())


def config(request: Json) -> None:
    values: Json = request["values"]
    if require("hermes_cli.config", "is_managed")():
        raise Refused("this Hermes is managed; change the setting where it is declared")
    names = [".".join(map(name_of, keys_of(path))) for path in values]
    is_key_managed = find("hermes_cli.managed_scope", "is_key_managed")
    if is_key_managed and (pinned := [name for name in names if is_key_managed(name)]):
        raise Refused(f"{', '.join(pinned)} is managed by the administrator")

    path = Path(require("hermes_cli.config", "get_config_path")()).resolve()
    original = read_unchanged(path, request["expected_digest"])
    wanted = load(original) or {}
    for key, value in values.items():
        put(wanted, key, value)
    if find("utils", "atomic_roundtrip_yaml_update") is None:
        require("hermes_cli.config", "save_config")(wanted)
        return

    # Hermes's writer takes one key at a time, so it works on a draft, which then replaces the file.
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".steward-", suffix=".tmp")
    os.close(handle)
    draft = Path(name)
    try:
        write_draft(draft, original, values)
        if meaning(load(draft.read_bytes())) != meaning(wanted):
            raise Refused("Hermes's writer would change other settings too (anchors can cause this); edit it by hand")
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.chmod(path.stat().st_mode & 0o7777 if path.exists() else 0o600)
        # Hermes takes no lock on its config, so the last look comes right before the rename.
        read_unchanged(path, request["expected_digest"])
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
