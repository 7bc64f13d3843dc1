"""Puts a job's output files back, and removes those that Trash holds."""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path

from .hermes import Conflict, Json, store


def folder_of(job_id: str) -> Path:
    return Path(store().OUTPUT_DIR) / job_id


def sizes(job_id: str) -> dict[str, int]:
    folder = folder_of(job_id)
    return {str(path.relative_to(folder)): path.lstat().st_size for path in folder.rglob("*") if not path.is_dir()}


def remove_captured(job_id: str, captured: list[Json]) -> None:
    """Hermes writes outputs under no lock, so a file goes only if it is still the one that was copied."""
    folder = folder_of(job_id)
    for file in captured:
        path = folder / file["path"]
        with contextlib.suppress(FileNotFoundError), path.open("rb") as content:
            if hashlib.file_digest(content, "sha256").hexdigest() == file["sha256"]:
                path.unlink()
    for inner, _, _ in os.walk(folder, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(inner)


def output(request: Json) -> None:
    """Adds one piece to a draft. After the last piece, the draft gets the output's name."""
    path = folder_of(request["id"]) / request["path"]
    draft = path.with_name(".steward-restore.part")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if request["is_first"] else os.O_APPEND)
    with open(os.open(draft, flags, 0o600), "wb") as file:
        file.write(bytes.fromhex(request["hex"]))
        if not request["is_last"]:
            return
        file.flush()
        os.fsync(file.fileno())
    if os.path.lexists(path):
        draft.unlink()
        raise Conflict(f"{request['path']} was written")
    draft.chmod(request["mode"])
    os.utime(draft, (request["modified"], request["modified"]))
    draft.replace(path)
