"""Opening the timeline of every job, against opening Fires."""

import statistics
from pathlib import Path

from harness import check, recorded
from screens import opened, opening
from table import within


def open_and_zoom(command: list[str]) -> tuple[float, float]:
    """Seconds to open the timeline, and for the zoom that builds it again over 30 days."""
    with opened(command) as terminal:
        at_three_days = terminal.press("3")
        terminal.press("-")
        zoom = terminal.press("-")
        check("30 days" in terminal.redrawn(), "the timeline's zoom")
        return at_three_days, zoom


def timeline(large: Path) -> None:
    command = recorded(large)
    _, *rounds = [(opening(command, "2"), *open_and_zoom(command)) for _ in range(8)]
    fires, at_three_days, zoom = (statistics.median(times) for times in zip(*rounds, strict=True))
    within("opening the timeline", at_three_days, "opening Fires", fires, 2)
    # No key opens it at 30 days. The sum has both the first reading and that view, so it is an upper bound.
    within("the same, plus its zoom to 30 days", at_three_days + zoom, "opening Fires", fires, 2)
