"""Tries one job: one request on stdin, and one marked JSON event a line on stdout, of which `end` is the last.

This is the only process of Steward's that may use the network. It runs Hermes in a child and never loads it itself,
so whatever the run does, this one can end it and remove its home. It does so as soon as stdin closes.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

from . import processes, trial_run
from .hermes import MARK, Json, Refused
from .throwaway import Throwaway, private_folder
from .trial_record import Record

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
LOOK_EVERY = 0.1


class Trial:
    def __init__(self, request: Json, time_limit: int) -> None:
        self.request = request
        self.time_limit = time_limit
        self.events = os.fdopen(os.dup(1), "wb")
        self.is_signalled = threading.Event()

    def tell(self, event: Json) -> None:
        # Half of a surrogate pair is not JSON that Steward can read.
        line = f"\n{MARK}{json.dumps(event, ensure_ascii=False)}\n".encode(errors="replace")
        # With Steward gone, there is still the clearing up to do.
        with contextlib.suppress(OSError):
            self.events.write(line)
            self.events.flush()

    def be_the_run(self, throwaway: Throwaway, lifeline: int) -> NoReturn:
        def end_with_parent() -> None:
            os.read(lifeline, 1)
            processes.end_descendants()
            os._exit(1)

        try:
            os.setsid()
            # If the parent is killed, this process must still find all that the run has started.
            processes.adopt_orphans()
            for number in ENDING_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            printed = os.open(throwaway.folder / "printed", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            os.dup2(printed, 1)
            os.dup2(printed, 2)
            with contextlib.suppress(OSError):
                os.chdir(Path.home())
            threading.Thread(target=end_with_parent, daemon=True).start()
            try:
                ending = trial_run.run(self.request, throwaway, self.tell)
            except (Exception, SystemExit) as error:  # noqa: BLE001 (whatever Hermes raises is the result)
                ending = failure(error)
            (throwaway.folder / "ending").write_text(json.dumps(ending))
        finally:
            os._exit(0)

    def follow(self, child: int, throwaway: Throwaway, record: Record) -> Json:
        deadline = time.monotonic() + self.time_limit
        while (code := processes.reap().get(child)) is None:
            if select.select([0], [], [], LOOK_EVERY)[0] or self.is_signalled.is_set():
                return {"cut": "stopped"}
            if time.monotonic() > deadline:
                return {"cut": "time_limit"}
            for event in record.news():
                self.tell(event)
        with contextlib.suppress(OSError, ValueError):
            return dict(json.loads((throwaway.folder / "ending").read_text()))
        printed = (throwaway.folder / "printed").read_text(errors="replace").strip().splitlines()
        return {"error": ": ".join([f"Hermes ended without an answer (status {code})", *printed[-1:]])}

    def run(self, folder: Path) -> Json:
        request = self.request
        throwaway = Throwaway(folder, Path(request["root"]), Path(request["home"]))
        throwaway.furnish(request["jobs_read"])
        os.environ["HERMES_HOME"] = str(throwaway.home)
        record = Record(throwaway.home)
        processes.adopt_orphans()
        lifeline, held = os.pipe()
        child = os.fork()
        if child == 0:
            os.close(held)
            self.be_the_run(throwaway, lifeline)
        try:
            ending = self.follow(child, throwaway, record)
        finally:
            with throwaway.logins_at_rest():
                processes.end_descendants()
        for event in record.news(mode="rw"):
            self.tell(event)
        # Until the run has started, its notepad is not yet filled.
        has_started = (folder / "started").exists()
        return {**ending, "notes": record.notes(request["job"]["id"]) if has_started else None}


def failure(error: BaseException) -> Json:
    return {"error": str(error) if isinstance(error, Refused) else f"{type(error).__name__}: {error}"}


def serve(timeout: int) -> None:
    trial = Trial(json.loads(sys.stdin.buffer.readline()), timeout)
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda *_: trial.is_signalled.set())
    try:
        with private_folder(Path(trial.request["root"])) as folder:
            ending = trial.run(folder)
    except Exception as error:  # noqa: BLE001 (Steward shows it)
        ending = failure(error)
    trial.tell({"event": "end", **ending})
    os._exit(0)
