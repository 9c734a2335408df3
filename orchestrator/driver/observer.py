"""Tells the caller what happens, without letting the caller's faults reach the run."""

import logging
import re
from collections.abc import Callable

from orchestrator.events import Event, Notice, Output
from orchestrator.jobs.output import Printed

OnEvent = Callable[[Event], object]

_log = logging.getLogger("orchestrator")
_log.addHandler(logging.NullHandler())


class Observer:
    def __init__(self, on_event: OnEvent | None) -> None:
        self._on_event = on_event
        self._noticed: set[str] = set()

    def tell(self, event: Event) -> None:
        if self._on_event:
            try:
                self._on_event(event)
            except Exception:
                _log.exception("on_event failed; the run goes on")

    def notice(self, text: str) -> None:
        """Every job repeats Ansible's warnings, and once is enough."""
        if text not in self._noticed:
            self._noticed.add(text)
            self.tell(Notice(text))

    def warnings(self, stderr: Printed) -> None:
        for warning in re.split(r"^(?=\[[A-Z ]+\]: )", stderr.text(), flags=re.MULTILINE):
            if warning.strip():
                self.notice(warning.strip())

    def output(self, host: str | None, stdout: Printed) -> None:
        for chunk in stdout.chunks():
            self.tell(Output(host, chunk.removesuffix("\n")))
