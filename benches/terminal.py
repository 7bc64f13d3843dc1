"""A program in a pseudo-terminal, with what it has cost so far."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType

PATIENCE = 120
ROWS, COLUMNS = 45, 160


@dataclass(frozen=True)
class Cost:
    cpu: float
    drawn: int
    copied: int

    def since(self, earlier: "Cost") -> "Cost":
        return Cost(self.cpu - earlier.cpu, self.drawn - earlier.drawn, self.copied - earlier.copied)


class Terminal:
    def __init__(self, command: list[str], env: dict[str, str]) -> None:
        self.screen, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
        self.output = b""
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command, env=env, stdin=child, stdout=child, stderr=child, start_new_session=True
        )
        os.close(child)
        self.proc = Path(f"/proc/{self.process.pid}")

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        os.killpg(self.process.pid, signal.SIGTERM)
        try:
            while self.read(2):
                pass
        except OSError:
            pass
        self.process.kill()
        self.process.wait()
        os.close(self.screen)

    def read(self, timeout: float) -> bool:
        if not select.select([self.screen], [], [], max(timeout, 0))[0]:
            return False
        self.output += os.read(self.screen, 1 << 16)
        return True

    def until(self, text: str, start: int = 0) -> float:
        """The clock's reading when the text appears in the output after `start`."""
        deadline = time.perf_counter() + PATIENCE
        while text.encode() not in self.output[start:]:
            if not self.read(deadline - time.perf_counter()):
                raise SystemExit(f"{text!r} never appeared in: {self.output[-2000:]!r}")
        return time.perf_counter()

    def drain(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while self.read(deadline - time.perf_counter()) and time.perf_counter() < deadline:
            pass

    def threads(self, file: str) -> list[str]:
        found = []
        for task in (self.proc / "task").iterdir():
            try:
                found.append((task / file).read_text())
            except OSError:
                continue
        return found

    def settle(self, unless: Callable[[], bool] = lambda: False) -> float:
        """Waits until nothing is drawn and no thread works; the clock's reading at the last byte."""
        last, quiet = time.perf_counter(), 0
        while quiet < 2 and not unless():
            if self.read(0.02):
                last, quiet = time.perf_counter(), 0
            else:
                busy = any(stat.rpartition(")")[2].split()[0] in "RD" for stat in self.threads("stat"))
                quiet = 0 if busy else quiet + 1
        return last

    def press(self, key: str) -> float:
        """Seconds from the key to the end of the last frame that it causes, data included."""
        pressed = time.perf_counter()
        os.write(self.screen, key.encode())
        return self.settle() - pressed

    def answer(self, key: str) -> float:
        """Seconds from the key to its answer: its last frame, or the first rows of a list that is still at work."""
        start, pressed = len(self.output), time.perf_counter()
        os.write(self.screen, key.encode())
        answered = self.settle(unless=lambda: b"working," in self.output[start:])
        self.settle()
        return answered - pressed

    def cost(self) -> Cost:
        # The process's own counts include threads and children that have ended.
        ticks = sum(int(field) for field in (self.proc / "stat").read_text().rpartition(")")[2].split()[11:15])
        counters = dict(line.split(": ") for line in (self.proc / "io").read_text().splitlines())
        drawn = len(self.output)
        return Cost(ticks / os.sysconf("SC_CLK_TCK"), drawn, int(counters["wchar"]) - drawn)

    def peak_mib(self) -> float:
        status = dict(line.split(":", 1) for line in (self.proc / "status").read_text().splitlines())
        return int(status["VmHWM"].split()[0]) / 1024
