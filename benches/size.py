"""How much of `huge`'s tenfold size shows in the interface."""

from functools import partial
from pathlib import Path

from harness import recorded
from screens import first_screen, in_turn, opened, opening, tour
from table import mib, within


def peak_after_tour(command: list[str]) -> float:
    with opened(command) as terminal:
        tour(terminal)
        return terminal.peak_mib()


def huge_against_large(large: Path, huge: Path) -> None:
    commands = [recorded(huge), recorded(large)]
    on_huge, on_large = in_turn(first_screen, commands, 7)
    within("first screen on `huge`", on_huge, "`large`", on_large, 2)
    for screen, key in (("Fires", "2"), ("Bindings", "4")):
        on_huge, on_large = in_turn(partial(opening, key=key), commands, 5)
        within(f"opening {screen} on `huge`", on_huge, "`large`", on_large, 2)
    on_huge, on_large = map(peak_after_tour, commands)
    within("peak memory on `huge`, after the tour", on_huge, "`large`", on_large, 2, mib)
