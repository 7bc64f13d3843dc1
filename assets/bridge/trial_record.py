"""Follows a trial in the throwaway's databases, where Hermes stores each tool call before it makes it.

They hold this one run, so every session in them is the run's or a delegate's.
"""

from __future__ import annotations

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .hermes import Json

# The rows of `session_model_usage` with these tasks repeat what `sessions` holds.
COUNTED_IN_SESSIONS = ("", "voice_chat")


def rows(path: Path, query: str, *values: object, mode: str = "ro") -> list[Json]:
    """No rows while Hermes has not yet made the file or the table, or is writing it."""
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, timeout=0.2)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda stored: stored.decode(errors="replace")
            return [dict(row) for row in db.execute(query, values)]
    except sqlite3.Error:
        return []


def parsed(text: Any) -> Any:
    """The JSON value that a text starts with, since advice may follow a result; or else the text."""
    try:
        return json.JSONDecoder(parse_constant=str).raw_decode(text.lstrip())[0]
    except (ValueError, AttributeError):
        return text


def is_blocked(result: str) -> bool:
    value = parsed(result)
    if not isinstance(value, dict):
        return False
    return value.get("status") == "blocked" or str(value.get("error")).startswith("BLOCKED")


def price(row: Json) -> tuple[float | None, bool]:
    """The cost, and whether it is an estimate. Hermes stores zero for a model that it has no price for."""
    if row.get("actual_cost_usd"):
        return row["actual_cost_usd"], False
    if row.get("estimated_cost_usd") or row.get("cost_status") not in (None, "", "unknown"):
        return row.get("estimated_cost_usd") or 0.0, True
    return None, False


def usage(spent: list[Json]) -> Json:
    def total(*columns: str) -> int:
        return sum(row.get(column) or 0 for row in spent for column in columns)

    prices = [price(row) for row in spent if row.get("input_tokens") or row.get("output_tokens")]
    costs = [cost for cost, _ in prices if cost is not None]
    return {
        "messages": total("message_count"),
        "tokens": total("input_tokens", "output_tokens"),
        "cached_tokens": total("cache_read_tokens", "cache_write_tokens"),
        "cost_usd": sum(costs) if costs else None,
        "estimated": any(is_estimate for _, is_estimate in prices),
        "unpriced": len(prices) - len(costs),
    }


class Record:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.last_message = 0
        self.usage = usage([])
        # Compression stores earlier messages again.
        self.told: set[tuple[str, str]] = set()

    def news(self, mode: str = "ro") -> Iterator[Json]:
        """What has happened since the last call. After a kill, only the mode `rw` can open the database."""
        state = self.home / "state.db"
        messages = rows(state, "SELECT * FROM messages WHERE id > ? ORDER BY id", self.last_message, mode=mode)
        sessions = {row["id"]: row for row in rows(state, "SELECT * FROM sessions")}
        for message in messages:
            if message["session_id"] not in sessions:
                return
            self.last_message = message["id"]
            for event in self.events_of(message, sessions[message["session_id"]]):
                key = (event["event"], event.get("id", ""))
                if key not in self.told:
                    self.told.add(key)
                    yield event
        by_task = rows(state, "SELECT * FROM session_model_usage")
        auxiliary = [row for row in by_task if (row.get("task") or "") not in COUNTED_IN_SESSIONS]
        now = usage([*sessions.values(), *auxiliary])
        if now["tokens"] > self.usage["tokens"] or (now["tokens"] == self.usage["tokens"] and now != self.usage):
            self.usage = now
            yield {"event": "used", "usage": now}

    def events_of(self, message: Json, session: Json) -> Iterator[Json]:
        text = str(message["content"] or "")
        by_delegate = session["source"] == "subagent"
        # Some providers number the calls of each conversation from one.
        caller = session["id"] if by_delegate else ""
        if message["role"] == "user" and not by_delegate:
            yield {"event": "prompt", "prompt": text, "system": self.system_prompt(session)}
        elif message["role"] == "tool":
            call_id = f"{caller}/{message['tool_call_id']}"
            yield {"event": "result", "id": call_id, "result": text, "blocked": is_blocked(text)}
        calls = parsed(message["tool_calls"])
        for call in calls if isinstance(calls, list) else []:
            function = call.get("function") or call
            yield {
                "event": "call",
                "id": f"{caller}/{call.get('id')}",
                "name": str(function.get("name")),
                "arguments": parsed(function.get("arguments")),
                "by_delegate": by_delegate,
            }

    def system_prompt(self, session: Json) -> str | None:
        query = "SELECT prompt FROM system_prompts WHERE hash = ?"
        shared = rows(self.home / "state.db", query, session.get("system_prompt_hash"))
        text: str | None = shared[0]["prompt"] if shared else session.get("system_prompt")
        return text

    def notes(self, job_id: str) -> dict[str, str]:
        query = "SELECT key, value FROM cron_notepad WHERE job_id = ?"
        return {row["key"]: row["value"] for row in rows(self.home / "cron/notepad.db", query, job_id, mode="rw")}
