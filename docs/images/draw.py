"""Draws live.svg from a real run of the demo. In the checkout, run: python -m docs.images.draw"""

import os
import tempfile
from html import escape
from itertools import groupby
from pathlib import Path

from tests.screen import Screen
from tests.site import BIN

CELL, LINE, MARGIN = 8.4, 19, 16
COLOURS = {"red": "#ff8b7e", "green": "#63d29a", "brown": "#f0c05a", "cyan": "#6cc7f0", "magenta": "#d9a0e8"}
SHADES = {"█": 1, "░": 0.2}


def svg(screen):
    """Each run of characters is held to its cells, whatever the reader's font."""
    rows = max(number for number, line in enumerate(screen.display, 1) if line.strip())
    width, height = screen.columns * CELL + 2 * MARGIN, rows * LINE + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height}" viewBox="0 0 {width:g} {height}" '
        'font-family="ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace" font-size="14">',
        '<rect width="100%" height="100%" rx="8" fill="#171b21"/>',
    ]
    for row in range(rows):
        cells = [(column, screen.buffer[row][column]) for column in range(screen.columns)]
        top = MARGIN + row * LINE
        for (colour, bold, shade, blank), run in groupby(cells, lambda each: _look(each[1])):
            columns, characters = zip(*run, strict=True)
            x, length = f"{MARGIN + columns[0] * CELL:g}", f"{len(columns) * CELL:g}"
            if shade:
                parts.append(
                    f'<rect x="{x}" y="{top + 4}" width="{length}" height="12" fill="{colour}" opacity="{shade}"/>'
                )
            elif not blank:
                weight = ' font-weight="bold"' if bold else ""
                text = escape("".join(each.data for each in characters))
                parts.append(
                    f'<text x="{x}" y="{top + 15}" textLength="{length}" fill="{colour}"{weight}>{text}</text>'
                )
    return "\n".join([*parts, "</svg>\n"])


def _look(character):
    return COLOURS.get(character.fg, "#dde2e8"), character.bold, SHADES.get(character.data), character.data == " "


def main():
    with tempfile.TemporaryDirectory() as folder:
        private = {"ANSIBLE_ROLL_STATE_DIR": f"{folder}/state", "ANSIBLE_ROLL_KEY_FILE": f"{folder}/key"}
        env = {**os.environ, **private, "TERM": "xterm", "NO_COLOR": "", "PYTHONWARNINGS": "ignore"}
        terminal = Screen([BIN / "ansible-roll", "demo", "demo"], folder, env, columns=88)
        terminal.until("web3 done in ", "left", "Waiting", "  plays ", "Mark the host")
        picture = svg(terminal.emulated)
        assert terminal.exit_code() == 0
    Path(__file__).with_name("live.svg").write_text(picture)


if __name__ == "__main__":
    main()
