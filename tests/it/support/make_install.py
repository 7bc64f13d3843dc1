"""Lays out a pip-installed Hermes 0.22 as its installer does, under USER/.hermes.

Run it with that Hermes's interpreter: PYTHON make_install.py USER
The installer itself needs the network and is not run, but the launchers are written by Hermes's own code.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

LAUNCHERS = """
import sys, pathlib
checkout, bin = map(pathlib.Path, sys.argv[1:])
sys.path.insert(0, str(checkout))
from hermes_cli import _launchers
(checkout / ".hermes/bin").mkdir(parents=True)
assert _launchers.stage_launcher("hermes", checkout, checkout / ".hermes/bin")
_launchers._publish_conveniences(checkout, bin, ["hermes"])
"""


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def main(user: Path) -> None:
    root = user / ".hermes"
    checkout, packages = root / "hermes-agent", Path(sysconfig.get_path("purelib"))
    hermes = metadata.distribution(metadata.packages_distributions()["hermes_cli"][0])
    own = {file.parts[0] for file in hermes.files or []} - {"..", "__pycache__"}
    checkout.mkdir(parents=True)
    for name in own:
        if name.endswith(".dist-info"):
            continue
        copy = shutil.copytree if (packages / name).is_dir() else shutil.copy2
        copy(packages / name, checkout / name)

    bare_python = Path(sys.executable).resolve()
    (root / "tools/python/bin").mkdir(parents=True)
    (root / "tools/python/bin/python3").symlink_to(bare_python)
    write_json(root / "tools/facts.json", {"packages": {"python": {"entry": "python"}}})

    install = root / "installs" / hashlib.sha256(bytes(checkout)).hexdigest()[:16]
    environment = install / "environments/first/venv"
    subprocess.run([bare_python, "-m", "venv", "--without-pip", environment], check=True)
    site = next(environment.glob("lib/*/site-packages"))
    for package in packages.iterdir():
        if package.name not in own | {"__pycache__"}:
            (site / package.name).symlink_to(package)
    write_json(install / "facts.json", {"packages": {"venv": {"environment": str(environment)}}})

    variables = os.environ | {"HOME": str(user), "HERMES_HOME": str(root)}
    subprocess.run([bare_python, "-B", "-c", LAUNCHERS, checkout, user / ".local/bin"], env=variables, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
