"""Shows a run on standard output: as the live view, as lines, or as JSON."""

import os
from collections.abc import Callable, Iterable
from typing import TextIO

from orchestrator.events import Event, Notice, Output
from orchestrator.views.lines import json_line, log_line
from orchestrator.views.outlet import Outlet
from orchestrator.views.text import as_text

_MOST_BEHIND = 1 << 28
_LEFT_OUT = "Ansible's output is left out here until the reader catches up. ansible-roll logs has all of it."


class Display:
    def __init__(self, stream: TextIO, *, as_json: bool, quiet: bool) -> None:
        self._as_json = as_json
        self._quiet = quiet
        self._line = json_line if as_json else log_line
        self._has_urgent = self._is_behind = False
        self._live = None
        if stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown") and not (as_json or quiet):
            from orchestrator.views.live import Live

            self._live = Live(stream)
        self.outlet = Outlet(stream, self._live.footer if self._live else None, withheld=quiet)

    @property
    def is_live(self) -> bool:
        return self._live is not None

    def show(self, event: Event) -> None:
        self._has_urgent |= isinstance(event, Notice) and event.urgent
        if isinstance(event, Output):
            self._show_output(event)
            return
        if not (self._live and self._live.has_row_for(event)):
            self.outlet.write(self._line(event))
        if self._live:
            self._live.take(event)

    def end(self, ending: Iterable[str], gives_up: Callable[[], bool], *, went_well: bool) -> bool:
        """Returns whether the reader has taken everything, or has gone."""
        try:
            if not self._as_json and (lines := list(ending)):
                self.outlet.write(as_text("\n".join(["", *lines, ""])))
        except Exception as error:
            self.outlet.write(f"The ending could not be shown ({type(error).__name__}). See ansible-roll status.\n")
        return self.outlet.close(gives_up, discard=self._quiet and went_well and not self._has_urgent)

    def _show_output(self, event: Output) -> None:
        # The backlog shares a disk with the jobs.
        was_behind, self._is_behind = self._is_behind, self.outlet.bytes_behind > _MOST_BEHIND
        if not self._is_behind:
            self.outlet.write(self._line(event))
        elif not was_behind:
            self.outlet.write(self._line(Notice(_LEFT_OUT)))
