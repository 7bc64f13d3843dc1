"""From the consent to a trial to the model's first request, against a bare Python that calls Hermes's `run_job`."""

import fcntl
import json
import os
import queue
import shutil
import socket
import statistics
import struct
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import ENV, WORK, check, steward
from table import within
from terminal import PATIENCE, Terminal

ROUNDS = 5
PROMPT = "Say the password."
ANSWER = "swordfish"
BARE = f"""
from cron.scheduler import run_job
print(run_job({{"id": "aaaaaaaaaaaa", "name": "bare", "prompt": "{PROMPT}", "deliver": "local"}})[2])
"""
# 200 MB in 10,000 files.
SKILLS, FILES_EACH, FILE_BYTES = 100, 100, 20_000
ARRIVALS: queue.Queue[float] = queue.Queue()


class Model(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.reply(json.dumps({"data": [{"id": "house", "context_length": 128_000}]}), "application/json")

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"]))
        if PROMPT.encode() in request:
            ARRIVALS.put(time.perf_counter())
        message = {"role": "assistant", "content": ANSWER}
        choice = {"index": 0, "delta": message, "message": message, "finish_reason": "stop"}
        body = json.dumps({"id": "1", "created": 0, "model": "house", "choices": [choice]})
        if json.loads(request).get("stream"):
            self.reply(f"data: {body}\n\ndata: [DONE]\n\n", "text/event-stream")
        else:
            self.reply(body, "application/json")

    def reply(self, body: str, kind: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


def bring_up_loopback() -> None:
    """It is down in a new network namespace."""
    set_flags, up_and_running = 0x8914, 0x49
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up_and_running))


def make_home(port: int, skills: int) -> Path:
    home = WORK / "trial"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    config = {
        "model": {"default": "house", "provider": "custom", "base_url": f"http://127.0.0.1:{port}/v1"},
        "model_catalog": {"enabled": False},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "updates": {"check": False},
    }
    (home / "config.yaml").write_text(json.dumps(config))
    for number in range(skills):
        skill = home / f"skills/group-{number % 10}/skill-{number}"
        (skill / "references").mkdir(parents=True)
        (skill / "SKILL.md").write_text(f"---\nname: skill-{number}\ndescription: A skill.\n---\nDo it well.\n")
        for file in range(FILES_EACH):
            (skill / f"references/{file}.md").write_text(os.urandom(FILE_BYTES // 2).hex())
    return home


def first_request() -> float:
    """When the run that has just ended first asked the model."""
    arrived = ARRIVALS.get(timeout=PATIENCE)
    while not ARRIVALS.empty():
        ARRIVALS.get()
    return arrived


def by_steward(home: Path) -> float:
    with Terminal(steward(home, "job", "try", "--prompt", PROMPT, now=None), ENV) as terminal:
        terminal.until("Try it?")
        consented = time.perf_counter()
        os.write(terminal.screen, b"y\r")
        terminal.until(ANSWER)
    return first_request() - consented


def by_bare_python(home: Path) -> float:
    started = time.perf_counter()
    env = ENV | {"HERMES_HOME": str(home)}
    done = subprocess.run([ENV["STEWARD_HERMES"], "-c", BARE], env=env, capture_output=True, text=True, check=False)
    check(ANSWER in done.stdout, f"the bare run: {done.stderr[-500:]}")
    return first_request() - started


def trial() -> None:
    bring_up_loopback()
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for work, skills in (("a trial, from consent to the first request", 0), ("the same, 200 MB of skills", SKILLS)):
            home = make_home(server.server_port, skills)
            # The first run leaves Hermes's databases and caches in the home, as a home in use has them.
            by_bare_python(home)
            rounds = [(by_steward(home), by_bare_python(home)) for _ in range(ROUNDS)]
            ours, bare = (statistics.median(times) for times in zip(*rounds, strict=True))
            within(work, ours, "bare `run_job`", bare, 1.5)
            shutil.rmtree(home)
        server.shutdown()
