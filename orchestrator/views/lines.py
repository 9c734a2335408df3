"""An event as a line of a log."""

import json

from orchestrator.events import Event, Output
from orchestrator.views.text import as_text, clock_text, indented


def log_line(event: Event) -> str:
    """Empty for an event that is too fine a detail."""
    if isinstance(event, Output):
        return as_text(event.text) + "\n"
    return "" if event.routine else as_text(f"{clock_text(event.time)} {indented(str(event), 11)}\n")


def json_line(event: Event) -> str:
    return json.dumps(event.as_json()) + "\n"
