"""Tells the caller what happens, without letting the caller's faults reach the run."""

import logging
import re
from collections.abc import Callable

from orchestrator.events import Event, Notice, Output
from orchestrator.jobs.output import Printed
from orchestrator.store.journal import Journal
from orchestrator.store.records import Kind

OnEvent = Callable[[Event], object]

_log = logging.getLogger("orchestrator")
_log.addHandler(logging.NullHandler())

_MOST_WARNINGS = 1 << 18


class Observer:
    def __init__(self, on_event: OnEvent | None) -> None:
        self.journal: Journal | None = None
        self._on_event = on_event
        self._noticed: set[str] = set()

    @property
    def is_watching(self) -> bool:
        return self._on_event is not None

    def store(self, event: Event) -> None:
        if self.journal and event.stored:
            self.journal.add(Kind.EVENT, event.as_json())

    def tell(self, event: Event) -> None:
        self.store(event)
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

    def warnings(self, stderr: Printed) -> str:
        text = ""
        for chunk in stderr.chunks():
            text += chunk if len(text) < _MOST_WARNINGS else ""
        for warning in re.split(r"^(?=\[[A-Z ]+\]: )", text, flags=re.MULTILINE):
            if warning.strip():
                self.notice(warning.strip())
        return text

    def output(self, stdout: Printed) -> None:
        for chunk in stdout.chunks():
            self.tell(Output(None, chunk.removesuffix("\n")))
