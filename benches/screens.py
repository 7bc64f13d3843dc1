"""The ways through the interface that several measurements share."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness import ENV
from terminal import Terminal

# The first row is a failing job, whose state is known only once the findings are.
READY = "FAILING"


@contextmanager
def opened(command: list[str]) -> Iterator[Terminal]:
    """Steward at rest on its first screen."""
    with Terminal(command, ENV) as terminal:
        terminal.until(READY)
        terminal.settle()
        yield terminal


def first_screen(command: list[str], ready: str = READY) -> float:
    with Terminal(command, ENV) as terminal:
        return terminal.until(ready) - terminal.started


def opening(command: list[str], key: str) -> float:
    """Seconds to open a screen in a new process, so that no other screen has read anything for it."""
    with opened(command) as terminal:
        return terminal.press(key)


def finishing(command: list[str], screen: str, keys: str) -> float:
    """Seconds until a screen has done all that some keys ask, such as filtering or sorting its whole list."""
    with opened(command) as terminal:
        terminal.press(screen)
        return terminal.press(keys)


def in_turn(measure: Callable[[list[str]], float], commands: list[list[str]], rounds: int) -> list[float]:
    """Each command's median, after a round that fills the page cache."""
    _, *measured = [[measure(command) for command in commands] for _ in range(rounds + 1)]
    return [statistics.median(times) for times in zip(*measured, strict=True)]


def tour(terminal: Terminal) -> list[float]:
    """The times of keys that scroll, filter and drill in."""
    scroll, page_down = "j" * 40 + "k" * 5, "\x1b[6~"
    keys = []
    # Obligations opens on what is owed, and `!` gives the tour its whole list.
    for screen, text in (("1", "digest"), ("2", "digest"), ("4", "tel"), ("5!", "failed")):
        terminal.press(screen)
        for key in [*scroll, *[page_down] * 5, "G", "g", "/", *text, "\r", *["\r", "\x1b", "j"] * 3, "\x1b"]:
            keys.append(terminal.answer(key))
    return keys
