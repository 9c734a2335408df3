"""`status` and `history` as text."""

import time
from collections.abc import Iterator, Sequence

from orchestrator.errors import duration_text, some_of
from orchestrator.status import Status
from orchestrator.store.records import State, StoredRun


def status_lines(status: Status) -> Iterator[str]:
    run = status.run
    yield f"Run {run.id} is {_state(run)}. It began {_when(run.started)}: {run.command}"
    if status.stage:
        yield f"Last stage: {status.stage}"
    yield f"{len(status.done)} done, {len(status.failed)} failed, {len(status.waiting)} waiting"
    if status.reason:
        yield status.reason
    for host, step in status.in_progress.items():
        yield f"{'In progress' if run.state is State.RUNNING else 'Interrupted'}: {host}, in its {step}"
    for host, failures in status.failed.items():
        yield "\n  ".join([f"Failed: {host}", *(each.told_of(host).replace("\n", "\n  ") for each in failures)])
    if status.waiting:
        yield f"Waiting: {some_of(status.waiting, 50)}"
    for host, balancers in status.found_out.items():
        yield f"Found out of service, and left so: {host}{_on(balancers)}"
    for out in status.out_of_service:
        what = "Standby in service" if out.is_standby else "Out of service"
        yield f"{what}: {out.host}{_on(out.balancers)} (run {out.run}, since {_when(out.since)}: {out.why})"
    if not status.out_of_service:
        yield "No host is left out of service."
    if run.can_resume:
        yield f"To continue: ansible-roll resume {run.id}"


def history_lines(runs: Sequence[StoredRun]) -> Iterator[str]:
    rows = [("RUN", "BEGAN", "TOOK", "STATE", "COMMAND")]
    for run in runs:
        took = duration_text(run.ended - run.started) if run.ended else ""
        rows.append((str(run.id), _when(run.started), took, _state(run), run.command))
    widths = [max(len(row[column]) for row in rows) for column in range(4)]
    for row in rows if runs else ():
        yield "  ".join(text.ljust(width) for text, width in zip(row, [*widths, 0], strict=True))
    if not runs:
        yield "No run is stored."


def _state(run: StoredRun) -> str:
    has_ended = run.exit_code is not None and run.state not in (State.RUNNING, State.INTERRUPTED)
    return f"{run.state}{f' (exit {run.exit_code})' if has_ended and run.exit_code else ''}"


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def _on(balancers: Sequence[str]) -> str:
    return f" on {', '.join(balancers)}" if balancers else ""
