"""The live view: what stays at the foot of a terminal while a stage runs."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from orchestrator import events as e
from orchestrator.errors import count_of, duration_text
from orchestrator.folding import folded
from orchestrator.messages import Step
from orchestrator.views.course import PAUSE, Course, Gauge, StageCourse, Visit
from orchestrator.views.text import on_one_line
from orchestrator.views.time_left import seconds_left

_IN_THE_ROWS = (e.HostStarted, e.StepDone, e.HostPausing, e.HostPutBack)
_STYLES = {
    Step.PROBE: "dim",
    Step.DRAIN: "yellow",
    Step.PLAYS: "cyan",
    Step.VERIFY: "magenta",
    Step.RESTORE: "green",
    Step.ROLLBACK: "red",
    PAUSE: "dim",
}
_LINES_LEFT_TO_THE_LOG = 4
_MOST_QUOTA_LINES = _MOST_REASONS = _MOST_FAILURES = 3


class Live:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._console = Console(
            file=stream, force_terminal=True, color_system=None if os.environ.get("NO_COLOR") else "standard"
        )
        self._is_ascii = self._console.options.ascii_only
        self._course = Course()
        self._lock = threading.Lock()
        self._stop_asked = False

    def has_row_for(self, event: e.Event) -> bool:
        """Whether the footer says it, so that it needs no line."""
        return isinstance(event, _IN_THE_ROWS)

    def take(self, event: e.Event) -> None:
        with self._lock:
            self._stop_asked |= isinstance(event, e.Notice) and event.text.startswith("Stopping:")
            self._course.take(event)

    def footer(self) -> list[str]:
        width, height = 0, 0
        with suppress(OSError):
            width, height = os.get_terminal_size(self._stream.fileno())
        return self.drawn(width or 80, height or 24, time.time())

    def drawn(self, width: int, height: int, now: float) -> list[str]:
        # The last column stays empty: terminals differ in what they do after it.
        width = max(1, width - 1)
        room = min(height - 1, max(height - _LINES_LEFT_TO_THE_LOG, 6))
        with self._lock:
            stage = self._course.current
            lines = self._lines(stage, width, room, max(now, stage.end))[:room] if stage else []
        return [self._with_codes(self._cut(line, width)) for line in lines]

    def _lines(self, stage: StageCourse, width: int, room: int, now: float) -> list[Text]:
        started = stage.started
        spent = _whole(now - started.time)
        title = _text(started.title, "bold")
        if not started.rolled:
            hosts = count_of(len(started.hosts), "host")
            return [Text.assemble(title, f" on {hosts}, {spent}"), _text(stage.native_task)]
        left = None if self._stop_asked or stage.stopping else seconds_left(stage, now)
        times = f"  {spent}" + ("" if left is None else f", about {_whole(max(left, 1))} left")
        title = self._cut(title, max(8, width - len(times) - 28))
        bar = self._bar(len(stage.done), len(stage.failed), len(started.hosts), width - title.cell_len - len(times) - 2)
        head = [Text.assemble(title, "  ", bar, times), _counts(stage)]
        notes = [*self._quotas(stage, width), *self._waiting(stage), *_failures(stage)]
        notes = notes[: max(0, room - len(head) - min(2, len(stage.in_slots)))]
        return [*head, *self._rows(stage, width, room - len(head) - len(notes), now), *notes]

    def _rows(self, stage: StageCourse, width: int, room: int, now: float) -> Iterator[Text]:
        """Those that have run longest, since they are the ones to look at."""
        visits = sorted(stage.in_slots.values(), key=lambda visit: visit.pause_ends is not None)
        shown = visits if len(visits) <= room else visits[: max(0, room - 1)]
        names = [_text(visit.host) for visit in shown]
        phases = [_phase(visit) for visit in shown]
        name_width = min(max((name.cell_len for name in names), default=0), width * 2 // 5)
        phase_width = max([8, *(phase.cell_len for phase in phases)])
        for visit, name, phase in zip(shown, names, phases, strict=True):
            doing = f"{_whole(visit.pause_ends - now)} to go" if visit.pause_ends else visit.task
            name, phase = self._cut(name, name_width, pad=True), self._cut(phase, phase_width, pad=True)
            yield Text.assemble("  ", name, "  ", phase, f" {_whole(now - visit.start):>7}  ", _text(doing))
        if rest := visits[len(shown) :]:
            yield Text.assemble("  ", _text(f"and {len(rest)} more: {folded((each.host for each in rest), 6)}", "dim"))

    def _quotas(self, stage: StageCourse, width: int) -> Iterator[Text]:
        if not stage.quotas:
            return
        widest = max(cell_len(gauge.name[:200]) + 2 * len(str(gauge.size)) for gauge in stage.quotas)
        cell = min(widest + 13, max(1, width - 9))
        across = max(1, (width - 9) // cell)
        gauges, most = stage.quotas, across * _MOST_QUOTA_LINES
        if len(gauges) > most:
            gauges = sorted(gauges, key=lambda gauge: -gauge.out / (gauge.size or 1))[: most - 1]
        cells = [self._gauge(gauge, cell) for gauge in gauges]
        if rest := len(stage.quotas) - len(gauges):
            cells.append(Text(f"and {rest} more", "dim"))
        for start in range(0, len(cells), across):
            yield Text.assemble(_heading("" if start else "Quotas"), *cells[start : start + across])

    def _gauge(self, gauge: Gauge, width: int) -> Text:
        size = gauge.size or 1
        count = f" {gauge.out:>{len(str(size))}}/{size} out "
        name = self._cut(_text(gauge.name), max(1, width - len(count) - 6))
        bar = self._bar(gauge.out, 0, size, min(size, 4), "yellow" if gauge.out >= size else "green")
        return self._cut(Text.assemble(name, count, bar), width, pad=True)

    def _waiting(self, stage: StageCourse) -> Iterator[Text]:
        if self._stop_asked or stage.stopping:
            yield Text.assemble(_heading("Stopping", "bold yellow"), "No more hosts start. Those in progress finish.")
            return
        reasons = ((why, [host for host in hosts if host in stage.waiting]) for why, hosts in stage.reasons.items())
        # The driver names only the next hosts.
        more = ", ..." if sum(map(len, stage.reasons.values())) < len(stage.waiting) else ""
        for index, (why, hosts) in enumerate([each for each in reasons if each[1]][:_MOST_REASONS]):
            why = next((f"quota {gauge.name}" for gauge in stage.quotas if gauge.label == why), why)
            yield Text.assemble(_heading("" if index else "Waiting"), _text(f"for {why}: {folded(hosts, 4)}{more}"))

    def _bar(self, good: int, bad: int, total: int, width: int, style: str = "green") -> Text:
        full, failed, empty = "#x." if self._is_ascii else "█x░"
        width, total = max(0, width), max(1, total)
        bad_cells = min(width, -(-bad * width // total))
        good_cells = min(width - bad_cells, max(bool(good), good * width // total))
        rest = width - good_cells - bad_cells
        return Text.assemble((full * good_cells, style), (failed * bad_cells, "bold red"), (empty * rest, "dim"))

    def _cut(self, text: Text, width: int, *, pad: bool = False) -> Text:
        text.truncate(max(1, width), overflow="crop" if self._is_ascii else "ellipsis", pad=pad)
        return text

    def _with_codes(self, line: Text) -> str:
        with self._console.capture() as captured:
            self._console.print(line, end="", soft_wrap=True)
        return captured.get()


def _counts(stage: StageCourse) -> Text:
    busy = sum(host not in stage.done and host not in stage.failed for host in stage.in_slots)
    failed = Text.assemble(", ", (f"{len(stage.failed)} failed", "bold red")) if stage.failed else ""
    done = f"{len(stage.done)} of {len(stage.started.hosts)} done"
    slots = (f"; {len(stage.in_slots)}/{stage.started.slots} slots", "dim")
    return Text.assemble(done, failed, f", {busy} in progress, {len(stage.waiting)} waiting", slots)


def _failures(stage: StageCourse) -> Iterator[Text]:
    failed = list(stage.failed.values())
    latest = failed if len(failed) <= _MOST_FAILURES else failed[1 - _MOST_FAILURES :]
    lines = [folded(stage.failed, 6)] if len(latest) < len(failed) else []
    for event in latest:
        said = (f"{each.task or event.step}: {each.message}" for each in event.failures[-1:])
        lines.append(f"{event.host} at {next(said, event.step)}")
    for index, line in enumerate(lines):
        yield Text.assemble(_heading("" if index else "Failed", "bold red"), _text(line))


def _phase(visit: Visit) -> Text:
    if not visit.phases:
        return Text()
    phase = visit.phases[-1]
    return Text(f"{phase.name}{f', try {phase.attempt}' if phase.attempt > 1 else ''}", _STYLES[phase.name])


def _heading(word: str, style: str = "bold") -> Text:
    return Text(f"{word:<9}", style)


def _text(text: str, style: str = "") -> Text:
    return Text(on_one_line(text[:500]), style)


def _whole(seconds: float) -> str:
    return duration_text(max(0, int(seconds)))
