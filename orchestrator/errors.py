"""The one exception that callers handle, and the wording that errors share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.result import Result

EMPTY_LIMIT = "--limit is empty, which would select every host. Name some hosts, or leave it out."


class RollError(Exception):
    """Input that cannot be run. The message names the cause and the way out."""

    result: "Result | None" = None
    """What had already run, when the cause only showed after earlier plays."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing."""
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[nearest[0]]}?" if nearest else ""


def some_of(names: Iterable[str], most: int = 8) -> str:
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], most: int | None = None) -> str:
    lines = list(items)
    if most is not None and len(lines) > most:
        lines[most:] = [f"and {len(lines) - most} more"]
    return "\n".join(f"  {line}" for line in lines)


def duration_text(seconds: float) -> str:
    """As in 2.5s, 1m30s or 2h5m."""
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    parts = {"h": minutes // 60, "m": minutes % 60, "s": rest}
    return "".join(f"{amount}{unit}" for unit, amount in parts.items() if amount)
