"""Writes a job's notepad."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

from .hermes import Conflict, Json, find, jobs_lock, require, unchanged


def notes_of(job_id: str) -> dict[str, str]:
    list_notes = find("cron.notepad", "list_notes")
    return {note["key"]: note["value"] for note in list_notes(job_id)} if list_notes else {}


def replace(job_id: str, key: str, expected: str | None, value: str | None) -> None:
    """Sets or deletes an entry if it holds `expected`. The comparison is part of Hermes's own transaction."""
    notepad = importlib.import_module("cron.notepad")
    begin = require("cron.notepad", "_transaction")

    @contextlib.contextmanager
    def begin_and_compare() -> Iterator[Any]:
        with begin() as db:
            if not db.in_transaction:
                db.execute("BEGIN IMMEDIATE")
            row = db.execute("SELECT value FROM cron_notepad WHERE job_id = ? AND key = ?", (job_id, key)).fetchone()
            if (row[0] if row else None) != expected:
                raise Conflict("the note changed")
            yield db

    with mock.patch.object(notepad, "_transaction", begin_and_compare):
        if value is None:
            notepad.delete_note(job_id, key)
        else:
            notepad.set_note(job_id, key, value)


def note(request: Json) -> None:
    with jobs_lock():
        if not request["restoring"]:
            unchanged(request["id"], {})
        replace(request["id"], request["key"], request["expected"], request["value"])
