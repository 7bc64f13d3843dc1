"""The interface against hermesd: its start, its keys, its memory, and what it costs when left open."""

import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path

from harness import ENV, PEERS, WORK, recorded
from screens import first_screen, opened, tour
from table import aside, faster, fraction, ms, row, within
from terminal import Cost, Terminal

WATCHED_SECONDS = 20
# hermesd draws nothing, this title included, until its first reading is done.
HERMESD_READY = "Sessions"


def beside_a_writer(terminal: Terminal, home: Path, shows_changes: bool) -> tuple[Cost, float]:
    """Commits a failed reply every 2 s. Returns the cost, and the longest wait for one to be on screen."""
    insert = """INSERT INTO delivery_obligations (obligation_id, session_key, platform, chat_id, content, state,
        created_at, updated_at) VALUES (?, 'agent:main:bench:dm:1', 'bench', ?, 'x', 'failed', 1768478400, 0)"""
    waits = [0.0]
    with closing(sqlite3.connect(home / "state.db", isolation_level=None)) as db:
        before = terminal.cost()
        for letter in "GHJKQUVWXZ"[: WATCHED_SECONDS // 2]:
            start, committed = len(terminal.output), time.perf_counter()
            db.execute("DELETE FROM delivery_obligations WHERE platform = 'bench'")
            db.execute(insert, (letter, letter * 6))
            if shows_changes:
                waits.append(terminal.until(letter * 6, start) - committed)
            terminal.drain(committed + 2 - time.perf_counter())
        cost = terminal.cost().since(before)
        db.execute("DELETE FROM delivery_obligations WHERE platform = 'bench'")
    return cost, max(waits)


def idle(terminal: Terminal) -> Cost:
    terminal.drain(3)
    before = terminal.cost()
    terminal.drain(WATCHED_SECONDS)
    return terminal.cost().since(before)


def p99(times: list[float]) -> float:
    return statistics.quantiles(times, n=100, method="inclusive")[98]


def toured(home: Path) -> tuple[list[float], float]:
    with opened(recorded(home)) as terminal:
        return tour(terminal), terminal.peak_mib()


def interface(large: Path, huge: Path, copy: Path) -> None:
    hermesd = [str(PEERS / "hermesd"), "--hermes-home", str(copy)]
    ours = statistics.median(first_screen(recorded(large)) for _ in range(11))
    theirs = statistics.median(first_screen(hermesd, HERMESD_READY) for _ in range(3))
    faster("start to the first screen with rows and findings", ours, "hermesd", theirs, 40)

    # The first round fills the page cache. The homes take turns, so that a busy spell slows both.
    _, *rounds = [(toured(WORK / "small"), toured(huge)) for _ in range(3)]
    small_keys = [key for (times, _), _ in rounds for key in times]
    keys = [key for _, (times, _) in rounds for key in times]
    memory = toured(large)[1]
    within("a key to its answer on `huge`, 99th percentile", p99(keys), "small demo", p99(small_keys), 2)
    aside("the same, median", ms(statistics.median(keys)), f"small demo {ms(statistics.median(small_keys))}")

    with Terminal(hermesd, ENV) as terminal:
        terminal.until(HERMESD_READY)
        # Beside a writer its memory more than doubles, so the lower figure is taken.
        peer_idle, peer_memory = idle(terminal), terminal.peak_mib()
        peer_busy, _ = beside_a_writer(terminal, copy, shows_changes=False)
    fraction("peak memory, after that tour", memory, peer_memory, "MiB", 4)
    left_open(copy, peer_idle, peer_busy)


def left_open(copy: Path, peer_idle: Cost, peer_busy: Cost) -> None:
    command = recorded(copy, now=None)
    with opened(command) as terminal:
        own_idle = idle(terminal)
        terminal.press("5")
        own_busy, wait = beside_a_writer(terminal, copy, shows_changes=True)
        terminal.press("1")
        on_jobs, _ = beside_a_writer(terminal, copy, shows_changes=False)
    # The kernel counts what is recorded among the bytes written, so a copy of the home would show only without it.
    with opened([*command, "--read-only"]) as terminal:
        unrecorded, _ = beside_a_writer(terminal, copy, shows_changes=False)
    fraction("20 s idle: drawn", own_idle.drawn / 1000, peer_idle.drawn / 1000, "KB", 100)
    fraction("20 s idle: CPU", own_idle.cpu, peer_idle.cpu, "s", 30)
    fraction("20 s beside a writer: CPU", max(own_busy.cpu, on_jobs.cpu), peer_busy.cpu, "s", 20)
    row("the same: longest wait for a change", ms(wait), "", "", "1 s", wait <= 1)
    aside("the same: written while recording", f"{max(own_busy.copied, on_jobs.copied) / 1000:.0f} KB")
    fraction("the same with `--read-only`: CPU", unrecorded.cpu, peer_busy.cpu, "s", 20)
    copied, theirs = unrecorded.copied, f"hermesd {peer_busy.copied / 1e6:.0f} MB"
    row("the same with `--read-only`: copied", f"{copied} B", theirs, "", "nothing", copied == 0)
