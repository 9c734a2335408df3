"""Host names and messages come from the hosts, and must not be able to steer a terminal or reorder a page."""

import re
import time

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_UNSAFE = (
    *range(0x09),
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
)
_ESCAPES = {code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" for code in _UNSAFE}


def as_text(text: str) -> str:
    return _COLOUR.sub("", text).replace("\r\n", "\n").translate(_ESCAPES)


def on_one_line(text: str) -> str:
    return " ".join(as_text(text).split())


def indented(text: str, by: int = 2) -> str:
    """Its later lines, so that none can pass for a line of ours."""
    return text.replace("\n", "\n" + " " * by)


def date_text(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def clock_text(moment: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(moment))
