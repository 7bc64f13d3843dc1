"""One JSON request a line on stdin, one marked JSON reply a line on stdout.

The first request is always `hello`. Steward reads every store back itself, so a reply is only ever a claim.
"""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import abilities, config, deliveries, jobs, notes, outputs
from .hermes import MARK, Conflict, Json, Refused, load, store


def forbid_network(event: str, _arguments: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise OSError("Steward makes no network request")


def hello(request: Json) -> Json:
    load(request)
    return {
        "home": str(Path(store().JOBS_FILE).parent.parent),
        "name": abilities.name(),
        "pid": os.getpid(),
        "witnesses": abilities.witnesses(),
    }


OPERATIONS: dict[str, Callable[[Json], Json | None]] = {
    "hello": hello,
    "probe": abilities.probe,
    "create": jobs.create,
    "update": jobs.update,
    "trigger": jobs.trigger,
    "stop": jobs.stop,
    "delete": jobs.delete,
    "append": jobs.append,
    "emergency_stop": jobs.emergency_stop,
    "note": notes.note,
    "output": outputs.output,
    "config": config.config,
    "resend": deliveries.resend,
}


def answer(request: Json) -> Json:
    try:
        return {"done": OPERATIONS[request["op"]](request) or {}}
    except Conflict as error:
        return {"conflict": str(error)}
    except (Refused, ValueError) as error:
        return {"refused": str(error)}
    except (Exception, SystemExit) as error:  # noqa: BLE001 (whatever Hermes raises is the reply)
        return {"failed": f"{type(error).__name__}: {error}"}


def serve(timeout: int) -> None:
    sys.addaudithook(forbid_network)
    # Whatever Hermes prints goes to stderr, so that it cannot be taken for a reply.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin.buffer:
        # If Steward is killed, a hung request must not hold its lock for ever.
        signal.alarm(timeout + 5)
        replies.write(f"\n{MARK}{json.dumps(answer(json.loads(line)))}\n")
        replies.flush()
        signal.alarm(0)
    # Every write is already on disk, and tearing Hermes's modules down is slow.
    os._exit(0)
