#!/usr/bin/env python3
"""Measures Steward against its peers and prints the table in docs/performance.md. Linux only.

It builds Steward, installs the peers and writes its homes under target/bench (about 9 GB), then measures in a
network namespace of its own. Every answer is checked before it is timed.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from archive import archive
from commands import lists, writes
from harness import NOW, PEERS, STEWARD, TOP, WORK
from interface import interface
from logs import logs
from recorder import recorder
from size import huge_against_large
from table import HEADER
from trial import trial

PARTS = ["interface", "size", "history", "commands", "trial"]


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
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="these parts alone")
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
    print(HEADER)
    if "interface" in options.only:
        interface(large, huge, copy)
    if "size" in options.only:
        huge_against_large(large, huge)
    if "history" in options.only:
        logs()
        archive(large)
        recorder(copy)
    if "commands" in options.only:
        lists(large, huge, copy)
        writes(copy)
    if "trial" in options.only:
        trial()


main()
