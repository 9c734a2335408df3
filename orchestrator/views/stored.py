"""`status` and `history` as text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.errors import duration_text
from orchestrator.folding import folded
from orchestrator.status import Status
from orchestrator.store.records import State, StoredRun
from orchestrator.views.ending import failure_lines, next_steps, place_lines
from orchestrator.views.text import date_text


def status_lines(status: Status, folder: Path) -> Iterator[str]:
    run = status.run
    is_live = run.state is State.RUNNING
    yield f"Run {run.id} is {state_text(run)}. It began {date_text(run.started)}: {run.command}"
    if status.stage:
        yield f"Last stage: {status.stage}"
    yield f"{len(status.done)} done, {len(status.failed)} failed, {len(status.waiting)} waiting"
    if status.reason:
        yield status.reason
    at_step = defaultdict(list)
    for host, step in status.in_progress.items():
        at_step[step].append(host)
    for step, hosts in at_step.items():
        yield f"{'In progress' if is_live else 'Interrupted'}: {folded(hosts, len(hosts))} ({step})"
    yield from failure_lines(status.failed)
    if status.waiting:
        yield f"Waiting: {folded(status.waiting)}"
    yield from out_of_service_lines(status)
    yield from status_next_steps(status, folder)


def out_of_service_lines(status: Status) -> Iterator[str]:
    yield from place_lines("Found out of service, and left so", status.found_out)
    alike = defaultdict(list)
    for out in status.out_of_service:
        alike[out.is_standby, out.run, out.why].append(out)
    for (is_standby, run, why), hosts in alike.items():
        what = "Standby in service" if is_standby else "Out of service"
        since = date_text(min(each.since for each in hosts))
        yield from place_lines(
            what, {each.host: each.balancers for each in hosts}, f" (run {run}, since {since}: {why})"
        )
    if not status.out_of_service:
        yield "No host is left out of service."


def status_next_steps(status: Status, folder: Path) -> Iterator[str]:
    out = [each for each in status.out_of_service if not each.run_is_live]
    return next_steps(status.run.id, status.failed, out, folder, can_resume=status.run.can_resume)


def history_lines(runs: Sequence[StoredRun]) -> Iterator[str]:
    rows = [("RUN", "BEGAN", "TOOK", "STATE", "COMMAND")]
    for run in runs:
        took = duration_text(run.ended - run.started) if run.ended else ""
        rows.append((str(run.id), date_text(run.started), took, state_text(run), run.command))
    widths = [max(len(row[column]) for row in rows) for column in range(4)]
    for row in rows if runs else ():
        yield "  ".join(text.ljust(width) for text, width in zip(row, [*widths, 0], strict=True))
    if not runs:
        yield "No run is stored."


def state_text(run: StoredRun) -> str:
    has_ended = run.exit_code is not None and run.state not in (State.RUNNING, State.INTERRUPTED)
    return f"{run.state}{f' (exit {run.exit_code})' if has_ended and run.exit_code else ''}"
