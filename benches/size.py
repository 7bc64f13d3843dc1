"""How much of `huge`'s tenfold size shows in the interface."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import recorded
from screens import finishing, first_screen, in_turn, opened, opening, tour
from table import mib, within


def peak_after_tour(command: list[str]) -> float:
    with opened(command) as terminal:
        tour(terminal)
        return terminal.peak_mib()


def huge_against_large(large: Path, huge: Path) -> None:
    commands = [recorded(huge), recorded(large)]
    measures: list[tuple[str, Callable[[list[str]], float]]] = [
        ("Jobs on `huge`, with every finding", first_screen),
        ("Fires on `huge`", partial(opening, key="2")),
        ("Timeline on `huge`", partial(opening, key="3")),
        ("Bindings on `huge`", partial(opening, key="4")),
        ("Obligations on `huge`", partial(opening, key="5")),
        ("History on `huge`", partial(opening, key="8")),
        ("Costs on `huge`", partial(opening, key="$")),
        ("every fire filtered, on `huge`", partial(finishing, screen="2", keys="/telegram")),
        ("every binding sorted, on `huge`", partial(finishing, screen="4", keys=">")),
    ]
    for what, measure in measures:
        on_huge, on_large = in_turn(measure, commands, 3)
        within(what, on_huge, "`large`", on_large, 12)
    on_huge, on_large = map(peak_after_tour, commands)
    within("peak memory on `huge`, after the tour", on_huge, "`large`", on_large, 5, mib)
