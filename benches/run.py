#!/usr/bin/env python3
"""Measures Steward against its peers and prints the table in docs/performance.md. Linux only.

It builds Steward, installs the peers and writes its homes under target/bench (about 8 GB), then measures in a
network namespace of its own. Every answer is checked before it is timed.
"""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from terminal import Cost, Terminal

TOP = Path(__file__).resolve().parent.parent
WORK = TOP / "target/bench"
STEWARD = str(TOP / "target/release/steward")
PEERS = WORK / "peers/bin"
NOW = "2026-01-15T12:00:00Z"
WATCHED_SECONDS = 20
# hermesd draws nothing, this title included, until its first reading is done.
HERMESD_READY = "Sessions"
ENV = {
    "PATH": os.environ["PATH"],
    "HOME": str(WORK / "user"),
    "HERMES_HOME": str(WORK / "copy"),
    "TMPDIR": str(WORK / "tmp"),
    "TERM": "xterm-256color",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "HERMES_DISABLE_LAZY_INSTALLS": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "STEWARD_STATE_DIR": str(WORK / "state"),
    "STEWARD_HERMES": str(PEERS / "python"),
}
# Each fire's last session: a primary-key range for the first, and the parent index for the rest.
FLOOR = """
WITH RECURSIVE chain(fire, session, reason, depth) AS (
  SELECT e.id, s.id, s.end_reason, 0 FROM ledger.executions e LEFT JOIN sessions s
    ON s.id >= 'cron_' || e.job_id || strftime('_%Y%m%d_%H%M%S', e.claimed_at)
   AND s.id <= 'cron_' || e.job_id || coalesce(strftime('_%Y%m%d_%H%M%S', e.finished_at), '_9')
  UNION ALL SELECT fire, s.id, s.end_reason, depth + 1
    FROM chain JOIN sessions s ON s.parent_session_id = chain.session WHERE reason = 'compression')
SELECT fire, session, max(depth) FROM chain GROUP BY fire;
"""


def row(work: str, ours: str, other: str, ratio: str, target: str, met: bool) -> None:
    print(f"| {work} | {ours} | {other} | {ratio} | {target} | {'yes' if met else '**no**'} |", flush=True)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def faster(work: str, ours: float, peer: str, theirs: float, target: int) -> None:
    ratio = theirs / ours
    row(work, ms(ours), f"{peer} {ms(theirs)}", f"{ratio:.1f}x faster", f"{target}x", ratio >= target)


def within(work: str, ours: float, peer: str, theirs: float, target: int) -> None:
    ratio = ours / theirs
    row(work, ms(ours), f"{peer} {ms(theirs)}", f"{ratio:.2f}x", f"within {target}x", ratio <= target)


def fraction(work: str, ours: float, theirs: float, unit: str, target: int) -> None:
    ratio = f"1/{theirs / ours:.1f}" if ours else "none counted"
    row(work, f"{ours:.3g} {unit}", f"hermesd {theirs:.4g} {unit}", ratio, f"1/{target}", ours * target <= theirs)


def check(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"wrong answer: {what}")


def steward(home: Path, *arguments: str) -> list[str]:
    return [STEWARD, "--home", str(home), "--now", NOW, *arguments]


def output(command: list[str]) -> str:
    done = subprocess.run(command, env=ENV, capture_output=True, text=True, check=False)
    check(done.returncode == 0, f"{command} exited {done.returncode}: {done.stderr[-500:]}")
    return done.stdout


def timed(commands: list[list[str]], rounds: int, before: Callable[[], object] = lambda: None) -> list[float]:
    """Each command's median. They take turns, so that a busy spell slows them all."""

    def once(command: list[str]) -> float:
        before()
        started = time.perf_counter()
        subprocess.run(command, env=ENV, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    return [statistics.median(times) for times in zip(*([*map(once, commands)] for _ in range(rounds)), strict=True)]


def profiles(home: Path) -> list[Path]:
    return [home, *sorted(home.glob("profiles/*"))]


def records(profile: Path) -> list[dict[str, Any]]:
    jobs: list[dict[str, Any]] = json.loads((profile / "cron/jobs.json").read_text())["jobs"]
    return jobs


def lists(large: Path, huge: Path, copy: Path) -> None:
    jobs, listing = steward(large, "jobs", "--json"), [str(PEERS / "hermes"), "cron", "list", "--all"]
    stored = {job["id"] for profile in profiles(large) for job in records(profile)}
    check({job["id"] for job in json.loads(output(jobs))["jobs"]} == stored, "jobs")
    listed = output(listing)
    check(all(job["id"] in listed for job in records(copy)), "hermes cron list")
    ours, theirs = timed([jobs, listing], 21)
    faster("`jobs --json`", ours, "`hermes cron list --all`", theirs, 20)

    def floor(home: Path) -> list[str]:
        opening = ".open 'file:{0}/state.db?immutable=1'\nATTACH 'file:{0}/cron/executions.db?immutable=1' AS ledger;"
        (WORK / "floor.sql").write_text("".join(opening.format(profile) + FLOOR for profile in profiles(home)))
        return ["sqlite3", ":memory:", f".read '{WORK}/floor.sql'"]

    def fires(home: Path) -> list[str]:
        return steward(home, "fires", "--all", "--json")

    for home in (huge, large):
        links = {fire["id"]: fire["session_id"] or "" for fire in json.loads(output(fires(home)))["fires"]}
        check(links == dict(line.split("|")[:2] for line in output(floor(home)).splitlines()), f"links in {home}")
    ours, least, on_huge = timed([fires(large), floor(large), fires(huge)], 7)
    within("`fires --all --json`", ours, "`sqlite3` floor", least, 2)
    within("the same on `huge`", on_huge, "`large`", ours, 12)


def writes(copy: Path) -> None:
    setup, original = WORK / "setup.json", (copy / "cron/jobs.json").read_bytes()
    declared = json.loads(output(steward(copy, "init")))
    for package in declared["profiles"].values():
        package.pop("inference", None)
    setup.write_text(json.dumps(declared))
    output(steward(copy, "adopt", "--all", "--setup", str(setup), "--yes"))
    counting, starts = WORK / "python-counting", WORK / "starts"
    counting.write_text(f'#!/bin/sh\necho >> "{starts}"\nexec "{PEERS}/python" "$@"\n')
    counting.chmod(0o755)
    plan = steward(copy, "--hermes", str(counting), "plan", str(setup), "--json")
    check([planned["action"] for planned in json.loads(output(plan))["rows"]] == ["stamp"] * 300, "plan")
    starts.write_text("")
    planning, listing = timed([plan, steward(copy, "jobs", "--json")], 21)
    within("`plan` of 300 declared jobs", planning, "`jobs --json`", listing, 3)
    started = len(starts.read_text())
    row("Pythons started by those plans", str(started), "", "", "none", started == 0)

    def reset() -> None:
        (copy / "cron/jobs.json").write_bytes(original)
        shutil.rmtree(WORK / "state/homes", ignore_errors=True)
        output(steward(copy, "provision", "--yes"))

    new = {f"new-{n}": {"schedule": {"kind": "interval", "minutes": 60}, "prompt": f"Task {n}."} for n in range(20)}
    setup.write_text(json.dumps({"schema_version": 1, "jobs": new}))
    script = "from cron.jobs import create_job\nfor n in range(20): create_job(f'Task {n}.', 'every 60m', f'new-{n}')"
    commands = [steward(copy, "apply", str(setup), "--yes"), [str(PEERS / "python"), "-c", script]]
    for command in commands:
        reset()
        output(command)
        check(set(new) <= {job["name"] for job in records(copy)}, "created jobs")
    ours, theirs = timed(commands, 5, reset)
    (copy / "cron/jobs.json").write_bytes(original)
    within("apply 20 new jobs through Hermes", ours, "one Python process", theirs, 2)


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


def tour(terminal: Terminal) -> tuple[list[float], list[float]]:
    """The times of keys that scroll, filter and drill in; and of those that first open a screen."""
    scroll, page_down = "j" * 40 + "k" * 5, "\x1b[6~"
    keys, opens = [], []
    for screen, text in (("1", "digest"), ("2", "digest"), ("4", "telegram"), ("5", "failed")):
        opens.append(terminal.press(screen))
        for key in [*scroll, *[page_down] * 5, "G", "g", "/", *text, "\r", *["\r", "\x1b", "j"] * 3, "\x1b"]:
            keys.append(terminal.press(key))
    return keys, opens


def interface(large: Path, huge: Path, copy: Path) -> None:
    def p99(times: list[float]) -> float:
        return statistics.quantiles(times, n=100, method="inclusive")[98]

    def first_screen(command: list[str], ready: str) -> float:
        with Terminal(command, ENV) as terminal:
            return terminal.until(ready) - terminal.started

    # The first row is a failing job, whose state is known only once the findings are.
    hermesd, ready = [str(PEERS / "hermesd"), "--hermes-home", str(copy)], "FAILING"
    ours = statistics.median(first_screen(steward(large), ready) for _ in range(11))
    theirs = statistics.median(first_screen(hermesd, HERMESD_READY) for _ in range(3))
    faster("start to the first screen with rows and findings", ours, "hermesd", theirs, 40)

    def toured(home: Path) -> tuple[list[float], list[float], float]:
        with Terminal(steward(home), ENV) as terminal:
            terminal.until(ready)
            terminal.settle()
            return *tour(terminal), terminal.peak_mib()

    # The first round fills the page cache. The homes take turns, so that a busy spell slows both.
    _, *rounds = [(toured(WORK / "small"), toured(huge)) for _ in range(4)]
    small_keys = [key for (times, _, _), _ in rounds for key in times]
    keys = [key for _, (times, _, _) in rounds for key in times]
    opens = [opening for _, (_, times, _) in rounds for opening in times]
    memory, huge_memory = toured(large)[2], max(peak for _, (_, _, peak) in rounds)
    within("key to finished frame on `huge`, 99th percentile", p99(keys), "small demo", p99(small_keys), 2)
    row("the same, against a 60 Hz frame", ms(p99(keys)), "", "", "16.7 ms", p99(keys) <= 1 / 60)
    medians = [ms(statistics.median(times)) for times in (keys, small_keys)]
    print(f"| the same, median | {medians[0]} | small demo {medians[1]} | | | |")
    print(f"| first opening of a screen on `huge`, slowest | {ms(max(opens))} | | | | |")

    with Terminal(hermesd, ENV) as terminal:
        terminal.until(HERMESD_READY)
        # Beside a writer its memory more than doubles, so the lower figure is taken.
        peer_idle, peer_memory = idle(terminal), terminal.peak_mib()
        peer_busy, _ = beside_a_writer(terminal, copy, shows_changes=False)
    with Terminal([STEWARD, "--home", str(copy)], ENV) as terminal:
        terminal.until(ready)
        own_idle = idle(terminal)
        terminal.press("5")
        own_busy, wait = beside_a_writer(terminal, copy, shows_changes=True)
        terminal.press("1")
        on_jobs, _ = beside_a_writer(terminal, copy, shows_changes=False)
    fraction("peak memory, after that tour", memory, peer_memory, "MiB", 6)
    fraction("the same on `huge`", huge_memory, peer_memory, "MiB", 3)
    fraction("20 s idle: drawn", own_idle.drawn / 1000, peer_idle.drawn / 1000, "KB", 100)
    fraction("20 s idle: CPU", own_idle.cpu, peer_idle.cpu, "s", 30)
    fraction("20 s beside a writer: CPU", max(own_busy.cpu, on_jobs.cpu), peer_busy.cpu, "s", 30)
    copied = max(own_busy.copied, on_jobs.copied)
    row("the same: copied", f"{copied} B", f"hermesd {peer_busy.copied / 1e6:.0f} MB", "", "nothing", copied == 0)
    row("the same: longest wait for a change", ms(wait), "", "", "1 s", wait <= 1)


def prepare() -> None:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=TOP, check=True)
    if not (PEERS.parent / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS.parent], check=True)
        subprocess.run([PEERS / "pip", "install", "-q", "hermesd==2026.9.26", "hermes-agent==0.19.0"], check=True)
        (PEERS.parent / "ready").touch()
    for size in ("small", "large", "huge"):
        if not (WORK / size).exists():
            shutil.rmtree(WORK / "draft", ignore_errors=True)
            subprocess.run([STEWARD, "--now", NOW, "demo", "--size", size, "--dir", WORK / "draft"], check=True)
            (WORK / "draft").rename(WORK / size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=Path, default=WORK / "large", help=f"another such home, as of {NOW}")
    parser.add_argument("--huge", type=Path, default=WORK / "huge", help=f"another such home, as of {NOW}")
    parser.add_argument("--only", choices=["commands", "interface"])
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        prepare()
        unshare = ["unshare", "--net"] + ["--map-root-user"] * (os.geteuid() != 0)
        os.execvp("unshare", [*unshare, sys.executable, "-B", *sys.argv, "--isolated"])
    large, huge, copy = options.large.resolve(), options.huge.resolve(), WORK / "copy"
    for scratch in (copy, WORK / "state", WORK / "user", WORK / "tmp"):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
    shutil.copytree(large, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".steward-demo"))
    os.sync()
    print("| Work, on `large` unless said | Steward | Peer or floor | Ratio | Target | Met |\n" + "|---" * 6 + "|")
    if options.only != "commands":
        interface(large, huge, copy)
    if options.only != "interface":
        lists(large, huge, copy)
        writes(copy)


main()
