"""A run as one HTML page."""

import base64
import hashlib
import time
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from orchestrator.errors import count_of, duration_text
from orchestrator.events import Event
from orchestrator.folding import folded
from orchestrator.status import Status
from orchestrator.store.records import State
from orchestrator.views import figures
from orchestrator.views.course import Course, Fate
from orchestrator.views.stored import out_of_service_lines, state_text, status_next_steps
from orchestrator.views.text import as_text, clock_text, date_text


def report_page(status: Status, events: Iterable[Event], folder: Path) -> str:
    course = Course()
    for event in events:
        course.take(event)
    if status.run.state is State.RUNNING:
        course.close(Fate.IN_PROGRESS, time.time())
    course.close(Fate.INTERRUPTED)
    environment = Environment(
        autoescape=True, finalize=_finalize, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        duration=duration_text, folded=folded, clock=clock_text, date=date_text, count_of=count_of
    )
    script = _source("report.js")
    return environment.from_string(_source("report.html")).render(
        status=status,
        state=state_text(status.run),
        course=course,
        figures=figures,
        out_of_service=list(out_of_service_lines(status)),
        next_steps=list(status_next_steps(status, folder)),
        zone=time.strftime("%Z", time.localtime(status.run.started)),
        now=time.time(),
        style=Markup(_source("report.css")),
        script=Markup(script),
        script_digest=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )


def _finalize(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.4f}".rstrip("0").rstrip(".")
    return as_text(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _source(name: str) -> str:
    return files("orchestrator.views").joinpath(name).read_text(encoding="utf-8")
