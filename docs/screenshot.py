#!/usr/bin/env python3
"""Makes docs/screenshot.svg from the demo, through tmux: `docs/screenshot.py [path to steward]`."""

import re
import subprocess
import sys
import tempfile
import time
import unicodedata
from pathlib import Path
from xml.sax.saxutils import escape

COLUMNS, ROWS = 100, 24
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 12
FOREGROUND, BACKGROUND = "#d8dee9", "#1b1f27"
PALETTE = ["#3b4252", "#f07178", "#a3d977", "#ebcb8b", "#81a1c1", "#d79be8", "#6fd3e7", "#e5e9f0"]


def capture(steward: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        tmux = ["tmux", "-u", "-S", f"{scratch}/socket"]
        demo = ["env", "-u", "NO_COLOR", "TZ=UTC", "LC_ALL=C.UTF-8", steward, "demo", "--now", "2026-06-15T07:12:00Z"]
        subprocess.run([*tmux, "new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), *demo], check=True)
        try:
            for _ in range(300):
                screen = subprocess.check_output([*tmux, "capture-pane", "-p", "-e", "-N"], text=True)
                if "UNDELIVERED" in screen:
                    return screen
                time.sleep(0.1)
            raise SystemExit(f"the demo did not open:\n{screen}")
        finally:
            subprocess.run([*tmux, "send-keys", "q"], check=False)


class Pen:
    """The part of a terminal's state that SGR sequences change."""

    def __init__(self) -> None:
        self.colour = FOREGROUND
        self.modes: set[int] = set()

    def apply(self, parameters: str) -> None:
        codes = iter(int(code or 0) for code in parameters.split(";"))
        for code in codes:
            if code == 38:
                self.colour = PALETTE[[next(codes), next(codes)][1] % 8]
            elif 30 <= code <= 37:
                self.colour = PALETTE[code - 30]
            elif code in (0, 39):
                self.colour = FOREGROUND
            self.modes -= {0: self.modes, 22: {1, 2}, 27: {7}}.get(code, set())
            self.modes |= {code} & {1, 2, 7}

    def draw(self, text: str, column: int, row: int) -> tuple[str, int]:
        """The text as SVG, with each character on its own cell, and the column after it."""
        starts = [column]
        for letter in text:
            starts.append(starts[-1] + (2 if unicodedata.east_asian_width(letter) in "WF" else 1))
        xs = [f"{MARGIN + start * CELL_WIDTH:.1f}" for start in starts]
        top, svg = MARGIN + row * CELL_HEIGHT, ""
        if 7 in self.modes:
            size = f'width="{(starts[-1] - column) * CELL_WIDTH:.1f}" height="{CELL_HEIGHT}"'
            svg += f'<rect x="{xs[0]}" y="{top}" {size} fill="{self.colour}"/>'
        style = ' font-weight="bold"' * (1 in self.modes) + ' opacity=".6"' * (2 in self.modes)
        fill = BACKGROUND if 7 in self.modes else self.colour
        # Each word is placed by itself, because some viewers heed only the first of a list of positions.
        for word in re.finditer(r"\S+", text):
            place = f'x="{" ".join(xs[word.start() : word.end()])}" y="{top + 13}"'
            svg += f'<text {place} fill="{fill}"{style}>{escape(word[0])}</text>'
        return svg, starts[-1]


def main() -> None:
    docs = Path(__file__).resolve().parent
    pen, lines = Pen(), []
    steward = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else docs.parent / "target/release/steward"
    for row, line in enumerate(capture(str(steward)).splitlines()):
        column, drawn = 0, ""
        for index, part in enumerate(re.split(r"\x1b\[([0-9;]*)m", line)):
            if index % 2:
                pen.apply(part)
            elif part:
                svg, column = pen.draw(part, column, row)
                drawn += svg
        lines.append(drawn)
    size = f'width="{COLUMNS * CELL_WIDTH + 2 * MARGIN:.0f}" height="{ROWS * CELL_HEIGHT + 2 * MARGIN}"'
    font = 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>\n<rect {size} rx="8" fill="{BACKGROUND}"/>'
    (docs / "screenshot.svg").write_text("\n".join([head, *lines, "</svg>\n"]), encoding="utf-8")


main()
