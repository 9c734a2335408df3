"""Standard output, written by a thread of its own so that a run never waits for its reader."""

import os
import select
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from orchestrator.views.backlog import Backlog

Footer = Callable[[], list[str]]

_TICK = 0.25
_PATIENCE_BEFORE_A_PROMPT = 2


class Outlet:
    """Text scrolls; the footer, if there is one, is drawn again below it.

    The cursor rests above the footer and is never hidden, so a killed run leaves the terminal in order.
    """

    def __init__(self, stream: TextIO, footer: Footer | None = None, *, withheld: bool = False) -> None:
        """While `withheld`, nothing is shown until `close`."""
        self._descriptor = stream.fileno()
        self._encoding = stream.encoding
        self._footer = footer
        self._withheld = withheld
        self._backlog = Backlog()
        self._changed = threading.Condition()
        self._drawn: list[str] = []
        self._is_clear = self._prompt_waits = self._prompt_shows = self._prompt_dropped = False
        self._closing = self._broken = False
        self._thread = threading.Thread(target=self._pour, daemon=True)
        self._thread.start()

    @property
    def bytes_behind(self) -> int:
        return len(self._backlog)

    def write(self, text: str) -> None:
        if text and not self._broken:
            data = text.encode(self._encoding, "backslashreplace")
            with self._changed:
                self._backlog.add(data)
                # With a footer, lines wait for the next tick: each would cost a redraw.
                if not self._footer or len(data) > select.PIPE_BUF:
                    self._changed.notify_all()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """Shows what came before, takes the footer away, and keeps later lines back while the operator types."""
        with self._changed:
            self._prompt_waits, self._is_clear = True, False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._is_clear or self._broken, _PATIENCE_BEFORE_A_PROMPT)
            self._prompt_shows = True
        try:
            yield
        finally:
            with self._changed:
                self._prompt_waits = self._prompt_shows = False
                self._changed.notify_all()

    def drop_prompt(self) -> None:
        """A prompt that shows will not be answered. Safe in a signal handler."""
        self._prompt_dropped = self._prompt_shows

    def close(self, gives_up: Callable[[], bool], *, discard: bool = False) -> bool:
        """Waits for the reader to take the rest, unless `gives_up`. Returns whether the wait is over."""
        self.drop_prompt()
        with self._changed:
            if discard:
                self._backlog.clear()
            self._closing, self._withheld = True, False
            self._changed.notify_all()
        while True:
            self._thread.join(_TICK)
            if not self._thread.is_alive():
                self._backlog.close()
                return True
            if gives_up():
                return False

    def _pour(self) -> None:
        # Under `stty tostop`, a write from the background would stop the whole run.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})
        try:
            while self._pour_some():
                pass
        except OSError:
            # A closed pipe or a lost terminal must not end a run that has hosts drained.
            self._broken = True

    def _pour_some(self) -> bool:
        with self._changed:
            data = b""
            if self._prompt_dropped:
                self._prompt_dropped = self._prompt_waits = self._prompt_shows = False
                data = b"\n" if os.isatty(self._descriptor) else b""
            if not (self._withheld or self._prompt_shows):
                data += self._backlog.take()
            footer = None if self._prompt_waits or self._closing or self._backlog else self._footer
            if not (data or self._drawn or footer):
                if self._closing:
                    return False
                self._is_clear = True
                self._changed.notify_all()
                self._changed.wait(_TICK)
                return True
            self._is_clear = False
        lines = self._lines_of(footer) if footer else []
        if data or lines != self._drawn:
            self._draw(data, lines)
        if footer:
            with self._changed:
                if not (self._prompt_waits or self._closing or len(self._backlog) > select.PIPE_BUF):
                    self._changed.wait(_TICK)
        return True

    def _lines_of(self, footer: Footer) -> list[str]:
        with suppress(OSError):
            if os.tcgetpgrp(self._descriptor) != os.getpgrp():
                # In the background, the screen is the shell's.
                self._drawn = []
                return []
        try:
            return footer()
        except Exception as error:
            self._footer = None
            self.write(f"The live view failed ({type(error).__name__}). The run goes on.\n")
            return []

    def _draw(self, data: bytes, lines: list[str]) -> None:
        erase = b"\r\x1b[J" if self._drawn and (data or not lines) else b""
        # Written over line by line, which does not flicker.
        below = "\r\x1b[K" + "".join(f"\n{line}\x1b[K" for line in lines) + f"\x1b[J\x1b[{len(lines)}A\r"
        rest = memoryview(erase + data + (below.encode(self._encoding, "replace") if lines else b""))
        self._drawn = lines
        while rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                select.select([], [self._descriptor], [])
