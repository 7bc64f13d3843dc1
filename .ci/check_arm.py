#!/usr/bin/env python3
"""Runs the aarch64 release binary under qemu-user on each recorded home, and compares it with a native build.

Needs `qemu-aarch64` and `.ci/release aarch64-unknown-linux-gnu`. The native build is the first argument,
or else target/debug/steward.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
ARM = ["qemu-aarch64", str(TOP / "target/aarch64-unknown-linux-gnu/release/steward")]
COMMANDS = [
    ["profiles"],
    ["jobs"],
    ["check"],
    ["costs"],
    ["fires", "--all"],
    ["slots", "--all"],
    ["sessions", "--all"],
    ["bindings"],
    ["obligations"],
]


def answer(program: list[str], arguments: list[str], user: Path) -> tuple[int, bytes]:
    environment = {"HOME": str(user), "PATH": "/usr/bin:/bin", "TZ": "UTC"}
    ran = subprocess.run(program + arguments, env=environment, stdout=subprocess.PIPE, check=False)
    return ran.returncode, ran.stdout


def main() -> None:
    native = [sys.argv[1] if len(sys.argv) > 1 else str(TOP / "target/debug/steward")]
    truths = sorted((TOP / "fixtures/homes").glob("*.truth.json"))
    for truth in truths:
        name = truth.name.removesuffix(".truth.json")
        now = datetime.fromtimestamp(int(json.loads(truth.read_text())["recorded_until"]), UTC)
        with tempfile.TemporaryDirectory() as scratch:
            user = Path(scratch)
            shutil.copytree(truth.with_name(name), user / ".hermes")
            for command in COMMANDS:
                arguments = ["--json", "--now", now.isoformat(), *command]
                expected = answer(native, arguments, user)
                if expected[0] not in (0, 3):
                    sys.exit(f"{name}: `{command[0]}` fails on this machine too")
                if answer(ARM, arguments, user) != expected:
                    sys.exit(f"{name}: `{command[0]}` answers differently on aarch64")
    print(f"aarch64 gives the same answers to {len(COMMANDS)} commands on {len(truths)} recorded homes")


if __name__ == "__main__":
    main()
