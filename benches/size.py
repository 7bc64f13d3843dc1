"""How much of `huge`'s tenfold size shows in the interface."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import recorded
from screens import first_rows, first_screen, in_turn, opened, opening, tour
from table import mib, within


def peak_after_tour(command: list[str]) -> float:
    with opened(command) as terminal:
        tour(terminal)
        return terminal.peak_mib()


def huge_against_large(large: Path, huge: Path) -> None:
    commands = [recorded(huge), recorded(large)]
    measures: list[tuple[str, Callable[[list[str]], float]]] = [
        ("first rows of Jobs on `huge`", partial(first_screen, ready="SCHEDULE")),
        ("the same, with every finding", first_screen),
        ("first rows of Fires on `huge`", partial(first_rows, key="2", heading="VERDICT")),
        ("the same, with the whole list", partial(opening, key="2")),
        ("first rows of Bindings on `huge`", partial(first_rows, key="4", heading="TRIGGER")),
        ("the same, with the whole list", partial(opening, key="4")),
    ]
    for what, measure in measures:
        on_huge, on_large = in_turn(measure, commands, 5)
        within(what, on_huge, "`large`", on_large, 2)
    on_huge, on_large = in_turn(peak_after_tour, commands, 3)
    within("peak memory on `huge`, after the tour", on_huge, "`large`", on_large, 2, mib)
