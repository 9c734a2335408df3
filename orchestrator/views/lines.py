"""A line for each event, and a recap."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from orchestrator.errors import some_of
from orchestrator.events import Event, Output
from orchestrator.result import Result

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COUNTS = ("ok", "changed", "unreachable", "failed", "skipped", "rescued", "ignored")


def as_text(text: str) -> str:
    """Host names and messages come from the hosts, and must not be able to steer the terminal."""
    plain = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", plain)


class Lines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._lock = threading.Lock()
        self._held: list[str] | None = None

    def show(self, event: Event) -> None:
        if isinstance(event, Output):
            self.write(event.text)
        elif not event.routine:
            stamp = time.strftime("%H:%M:%S ", time.localtime(event.time))
            self.write(stamp + str(event).replace("\n", "\n" + " " * (len(stamp) + 2)))

    def recap(self, result: Result) -> None:
        self.release()
        if lines := list(_recap(result)):
            self.write("\n".join(["", *lines]))

    def write(self, text: str) -> None:
        with self._lock:
            if self._held is not None:
                self._held.append(text)
                return
            # A closed pipe or a lost terminal must not end a run that has hosts drained.
            with suppress(OSError):
                self._stream.write(as_text(text) + "\n")
                self._stream.flush()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps lines back while the operator types."""
        with self._lock:
            self._held = []
        try:
            yield
        finally:
            self.release()

    def release(self) -> None:
        with self._lock:
            held, self._held = self._held, None
        if held:
            self.write("\n".join(held))


def _recap(result: Result) -> Iterator[str]:
    width = max(map(len, result.recap), default=0)
    for host, counts in result.recap.items():
        yield f"{host:<{width}} : " + " ".join(f"{name}={counts.get(name, 0):<3}" for name in _COUNTS).rstrip()
    if result.recap or result.failed or result.untouched:
        yield f"{len(result.done)} done, {len(result.failed)} failed, {len(result.untouched)} untouched"
    if result.failed:
        yield f"Failed: {some_of(result.failed, 50)}"
    if result.untouched:
        yield f"Untouched: {some_of(result.untouched, 50)}"
    for host in result.out_of_service:
        balancers = result.drained_on.get(host)
        yield f"Out of service: {host}" + (f" on {', '.join(balancers)}" if balancers else "")
    for host, balancers in result.found_out.items():
        yield f"Found out of service, and left so: {host}" + (f" on {', '.join(balancers)}" if balancers else "")
    if result.standby_in_service:
        yield f"Standby still in service: {some_of(result.standby_in_service, 50)}"
    if result.can_resume:
        yield f"To continue: ansible-roll resume {result.run}"
