"""What a command prints at once."""

import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO

from orchestrator.views.text import as_text


def say(lines: Iterable[str], stream: TextIO | None = None) -> None:
    # A reader that has gone changes no exit code.
    with suppress(OSError):
        print(as_text("\n".join(lines)), file=stream or sys.stdout, flush=True)


def say_json(value: object) -> None:
    say([json.dumps(value)])


def complain(text: str) -> None:
    say([text], sys.stderr)
