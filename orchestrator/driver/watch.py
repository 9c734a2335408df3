"""Passes on what running jobs print and do: to their logs, and to the observer."""

import time
from dataclasses import dataclass

from orchestrator.driver.observer import Observer
from orchestrator.events import Output, TaskRunning
from orchestrator.jobs.output import Printed
from orchestrator.messages import TASK_FILE, Job, Step
from orchestrator.store.journal import Journal
from orchestrator.store.logs import append_to_log, log_path


@dataclass
class _Watched:
    job: Job
    stdout: Printed
    stderr: Printed
    shown: Printed | None
    heading: str
    task: str = ""


class Watch:
    def __init__(self, observer: Observer, journal: Journal, *, verbose: bool) -> None:
        self._observer = observer
        self._journal = journal
        self._verbose = verbose
        self._jobs: dict[int, _Watched] = {}

    def begin(self, job: Job, stdout: Printed, stderr: Printed) -> None:
        place = f" on {job.balancer}" if job.balancer else ""
        heading = f"=== {time.strftime('%Y-%m-%d %H:%M:%S')} {job.host or f'play {job.plays[0]}'}: {job.step}{place}\n"
        self._jobs[job.id] = _Watched(job, stdout, stderr, Printed(stdout.path) if self._verbose else None, heading)

    def sample(self) -> None:
        for watched in self._jobs.values():
            job = watched.job
            # Hooks on several balancers run side by side, so each is logged whole when it ends.
            if job.balancer is None:
                self._log(watched, watched.stdout)
            # A native job runs alone, so its output can be shown as it comes.
            if job.host is None:
                self._show(watched)
            if self._observer.is_watching and (task := _task_of(watched)) != watched.task:
                watched.task = task
                self._observer.tell(TaskRunning(job.host, task))

    def end(self, job: Job, note: str | None) -> None:
        watched = self._jobs.pop(job.id)
        self._log(watched, watched.stdout)
        self._show(watched)
        warnings = self._observer.warnings(watched.stderr)
        if rest := warnings + (f"{note}\n" if note else ""):
            self._write(watched, rest)

    def _show(self, watched: _Watched) -> None:
        is_probe = watched.job.step is Step.PROBE
        for chunk in watched.shown.chunks() if watched.shown and not is_probe else ():
            self._observer.tell(Output(watched.job.host, chunk.removesuffix("\n")))

    def _log(self, watched: _Watched, printed: Printed) -> None:
        for chunk in printed.chunks():
            self._write(watched, chunk)

    def _write(self, watched: _Watched, text: str) -> None:
        append_to_log(log_path(self._journal.folder, watched.job.plays[0], watched.job.host), watched.heading + text)
        watched.heading = ""


def _task_of(watched: _Watched) -> str:
    try:
        return watched.stdout.path.with_name(TASK_FILE).read_text(errors="ignore").rstrip()
    except OSError:
        return ""
