"""Passes on what running jobs print and do: to their logs, and to the observer."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from orchestrator.driver.observer import Observer
from orchestrator.events import Output, TaskRunning
from orchestrator.jobs.output import Printed, task_running
from orchestrator.messages import Job, Step
from orchestrator.store.journal import Journal
from orchestrator.store.logs import append_to_log, log_path


@dataclass
class _Watched:
    job: Job
    stdout: Printed
    stderr: Printed
    shown: Printed | None
    log: Path
    heading: str
    is_logged: bool = False
    task: str = ""


class Watch:
    def __init__(self, observer: Observer, journal: Journal, *, verbose: bool) -> None:
        self._observer = observer
        self._journal = journal
        self._verbose = verbose
        self._jobs: dict[int, _Watched] = {}
        self._tries: Counter[tuple[int, str | None]] = Counter()

    def begin(self, job: Job, stdout: Printed, stderr: Printed) -> None:
        stage = self._journal.stage
        self._tries[stage, job.host] += job.step is Step.PLAYS
        tries = self._tries[stage, job.host]
        place = f" on {job.balancer}" if job.balancer else f", try {tries}" if tries > 1 else ""
        heading = f"=== {time.strftime('%Y-%m-%d %H:%M:%S')} {job.host or f'play {job.plays[0]}'}: {job.step}{place}"
        shown = Printed(stdout.path) if self._verbose and job.step is not Step.PROBE else None
        log = log_path(self._journal.folder, stage, job.host)
        self._jobs[job.id] = _Watched(job, stdout, stderr, shown, log, heading)

    def sample(self) -> None:
        for watched in self._jobs.values():
            job = watched.job
            # Hooks on several balancers run side by side, so each is logged whole when it ends.
            if job.balancer is None:
                self._log(watched, watched.stdout)
            # A native job runs alone, so its output can be shown as it comes.
            if job.host is None:
                self._show(watched)
            if self._observer.is_watching and (task := task_running(watched.stdout)) != watched.task:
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
        host = watched.job.host
        for index, chunk in enumerate(watched.shown.chunks() if watched.shown else ()):
            # A hook's output may name only its balancer.
            heading = f"{watched.heading}\n" if host and not index else ""
            self._observer.tell(Output(host, heading + chunk.removesuffix("\n")))

    def _log(self, watched: _Watched, printed: Printed) -> None:
        for chunk in printed.chunks():
            self._write(watched, chunk)

    def _write(self, watched: _Watched, text: str) -> None:
        append_to_log(watched.log, text if watched.is_logged else f"{watched.heading}\n{text}")
        watched.is_logged = True
