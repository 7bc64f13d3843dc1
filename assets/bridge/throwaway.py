"""The home that a trial runs under: a private folder with copies of what a run reads, and links to the logins.

It is locked for as long as its trial lives, so one that nobody holds was left by a kill.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from .hermes import Refused

# Some refresh tokens work once, so a refresh in a copy would log the gateway out. `home` has those of other programs.
LOGINS = ("auth.json", ".anthropic_oauth.json", "google_token.json", "auth", "mcp-tokens", "shared", "home")
SETTINGS = ("config.yaml", ".env", ".op.env")
READ_BY_A_RUN = (
    "SOUL.md",
    "memories",
    "skill-bundles",
    "plugins",
    "prefill*.json",
    "shell-hooks-allowlist.json",
    "*_cache.json",
    "*_cache.yaml",
    "cache/*model*.json",
)
READ_BY_COMMANDS = ("scripts", "bin")
# No run reads these parts of `skills`, and they can be large.
SKILL_HISTORY = (".git", ".archive", ".curator_backups")
# Hermes lets `.env` replace any variable, and this one would lead the run back to the real home.
NAMES_THE_HOME = re.compile(rb"^[ \t]*(export[ \t]+)?HERMES_HOME[ \t]*=.*$", re.MULTILINE)
REFRESH_PATIENCE = 15


def shelf(root: Path) -> Path:
    """The folder that holds this user's throwaways. `door/trial.rs` looks in the same place."""
    # Under ~/.hermes, Hermes would take that folder for the root.
    homes = (root.resolve(), Path("~/.hermes").expanduser().resolve())
    for place in (os.environ.get("TMPDIR"), "/tmp", "/var/tmp"):
        if place and os.path.isdir(place) and not any(Path(place).resolve().is_relative_to(it) for it in homes):
            return Path(place).resolve() / f"steward-trials-{os.geteuid()}"
    raise Refused("there is no temporary folder outside the home; name one in TMPDIR")


@contextlib.contextmanager
def locked(folder: Path, how: int = fcntl.LOCK_EX) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield descriptor
    finally:
        os.close(descriptor)


def remove(folder: Path) -> None:
    """Follows no link. A tool may have left folders that cannot be written."""
    for parent, folders, _ in os.walk(folder):
        for path in (Path(parent, name) for name in folders):
            if not path.is_symlink():
                with contextlib.suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def claim(parent: Path, holding: contextlib.ExitStack) -> Path:
    """Makes a folder and locks it, after removing those that nobody holds."""
    parent.mkdir(mode=0o700, exist_ok=True)
    with locked(parent) as descriptor:
        found = os.fstat(descriptor)
        if found.st_uid != os.geteuid() or stat.S_IMODE(found.st_mode) & 0o077:
            raise Refused(f"{parent} is not private to this user; remove it, or name another folder in TMPDIR")
        for earlier in parent.iterdir():
            with contextlib.suppress(OSError), locked(earlier, fcntl.LOCK_EX | fcntl.LOCK_NB):
                remove(earlier)
        folder = Path(tempfile.mkdtemp(dir=parent))
        holding.enter_context(locked(folder))
        return folder


@contextlib.contextmanager
def private_folder(root: Path) -> Iterator[Path]:
    parent = shelf(root)
    with contextlib.ExitStack() as holding:
        try:
            folder = claim(parent, holding)
        except FileNotFoundError:
            # Another trial ended just then, and took the empty shelf away.
            folder = claim(parent, holding)
        try:
            yield folder
        finally:
            remove(folder)
            with contextlib.suppress(OSError):
                parent.rmdir()


def copy(source: Path, target: Path, within: tuple[Path, ...] = ()) -> None:
    """Copies what links lead to, so that nothing in the copy writes through. `within` are the folders above."""
    if within and source.is_symlink():
        link = os.readlink(source)
        stays_inside = Path(os.path.normpath(within[-1] / link)).is_relative_to(within[0])
        if stays_inside and not os.path.isabs(link):
            target.symlink_to(link)
            return
    # The gateway may remove a file at any moment.
    with contextlib.suppress(FileNotFoundError):
        if source.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target)
        elif source.is_dir() and (real := source.resolve()) not in within:
            target.mkdir(parents=True, exist_ok=True)
            for entry in source.iterdir():
                copy(entry, target / entry.name, (*within, real))


class Throwaway:
    """A profile is laid out under a root, as in the real home, because it borrows the root's logins."""

    def __init__(self, folder: Path, real_root: Path, real_home: Path) -> None:
        self.folder = folder
        self.root = folder / "hermes"
        self.home = self.root / real_home.relative_to(real_root)
        self.real_root = real_root
        self.real_home = real_home
        self.postponed: list[tuple[Path, Path]] = []
        self.completing = threading.Lock()

    def furnish(self, jobs_read: list[str]) -> None:
        """Puts in all that Hermes reads before the model has answered."""
        self.home.mkdir(parents=True)
        for real, own in {self.real_root: self.root, self.real_home: self.home}.items():
            for name in SETTINGS:
                copy(real / name, own / name)
            if (own / ".env").exists():
                variables = NAMES_THE_HOME.sub(b"", (own / ".env").read_bytes())
                (own / ".env").unlink()
                (own / ".env").write_bytes(variables)
            for name in LOGINS:
                if (real / name).exists():
                    (own / name).symlink_to(real / name)
            if (real / "auth.json").exists():
                (own / "auth.lock").symlink_to(real / "auth.lock")
        outputs = [f"cron/output/{job_id}" for job_id in jobs_read if job_id.isalnum()]
        for pattern in (*READ_BY_A_RUN, *outputs):
            for source in self.real_home.glob(pattern):
                copy(source, self.home / source.relative_to(self.real_home))
        self.postponed += [(self.real_home / name, self.home / name) for name in READ_BY_COMMANDS]
        self.outline_skills(self.real_home / "skills", self.home / "skills")

    def outline_skills(self, source: Path, target: Path, within: tuple[Path, ...] = ()) -> None:
        """Copies each skill's own text. Its other files can be hundreds of megabytes, and are links for now."""
        if not source.is_dir() or (real := source.resolve()) in within:
            return
        target.mkdir()
        is_skill = (source / "SKILL.md").is_file()
        for entry in source.iterdir():
            own = target / entry.name
            if entry.name in SKILL_HISTORY:
                continue
            if is_skill and within and entry.name != "SKILL.md":
                own.symlink_to(entry)
                self.postponed.append((entry, own))
            elif entry.is_dir():
                self.outline_skills(entry, own, (*within, real))
            else:
                copy(entry, own)

    def complete(self) -> None:
        """Copies the rest. Call this before anything runs that could write through a skill's links."""
        with self.completing:
            while self.postponed:
                source, target = self.postponed[-1]
                if target.is_symlink():
                    target.unlink()
                copy(source, target)
                self.postponed.pop()

    @contextlib.contextmanager
    def logins_at_rest(self) -> Iterator[None]:
        """Holds the lock that a refresh is made under. A run that is killed during one would lose the new token."""
        deadline = time.monotonic() + REFRESH_PATIENCE
        with contextlib.ExitStack() as holding:
            for path in {self.root / "auth.lock", self.home / "auth.lock"}:
                if path.is_symlink() and path.exists():
                    lock = holding.enter_context(path.open("rb"))
                    while not take_lock(lock.fileno()) and time.monotonic() < deadline:
                        time.sleep(0.05)
            yield


def take_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
