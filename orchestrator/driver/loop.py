"""Starts jobs and waits for them, serving their requests meanwhile."""

import itertools
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestrator.driver.closing import Closing
from orchestrator.driver.inbox import Stop
from orchestrator.driver.loaded import LoadedProject, WarmProcessEnded
from orchestrator.driver.prompts import Answered
from orchestrator.driver.requests import Requests
from orchestrator.driver.timeouts import Timeouts
from orchestrator.driver.watch import Watch
from orchestrator.errors import RollError, duration_text
from orchestrator.jobs.interface import Jobs
from orchestrator.jobs.local import Finished, Request, Withdrawn
from orchestrator.jobs.warm_process import Carried, WarmProcessDied
from orchestrator.messages import Job, JobResult, NextBatch
from orchestrator.store.journal import Journal
from orchestrator.store.records import Kind

if TYPE_CHECKING:
    from orchestrator.cluster.cluster import Cluster

WARM_DIED = "The process that had loaded Ansible died, so no further job could start."
FORCED = "The run was ended without waiting for hosts in progress."

_SAMPLE_EVERY = 0.5


class Loop:
    def __init__(
        self,
        project: LoadedProject,
        jobs: Jobs,
        cluster: "Cluster | None",
        journal: Journal,
        closing: Closing,
        verbose: bool,
    ) -> None:
        self.inbox = project.inbox
        self.observer = project.observer
        self.warm = project.warm
        self.journal = journal
        self.cluster = cluster
        self.cut_off: str | None = None
        """Why no job may run any more."""
        self._prompts = project.prompts
        self._jobs = jobs
        self._closing = closing
        self._timeouts = Timeouts()
        self.requests = Requests(self._prompts, self._timeouts, journal)
        self._watch = Watch(self.observer, journal, verbose=verbose)
        self._running: dict[int, Job] = {}
        self._timed_out: set[int] = set()
        self._ids = itertools.count(1)
        self._sample_at = time.monotonic() + _SAMPLE_EVERY

    @property
    def stop_reason(self) -> str | None:
        """Why nothing new may begin, if that is so."""
        if self.journal.fault:
            return f"the journal could not be written. {self.journal.fault}".removesuffix(".")
        if self.cluster and self.cluster.jobs.fault:
            return self.cluster.jobs.fault
        return "a stop was asked for" if self.inbox.stop_asked or self.cut_off else self._closing.reason

    def start(self, job: Job) -> None:
        job = replace(job, id=next(self._ids))
        problem = self.cut_off
        if not problem:
            try:
                self._jobs.start(job)
            except (OSError, RuntimeError) as error:
                problem = f"The job could not start: {error}."
        if problem:
            self.inbox.post(Finished(job, JobResult(error=problem, died=True)))
        else:
            self._running[job.id] = job
            self._timeouts.start(job)
            self._watch.begin(job, *self._jobs.printed(job))

    def wait(self, until: float | None = None) -> Finished | Request | None:
        """A finished job, or a native play's request to go on. None at `until`, at a stop, and at each sample."""
        while True:
            self.journal.commit()
            now = time.monotonic()
            for expired in self._timeouts.take_expired():
                self._timed_out.add(expired)
                self._jobs.cancel(self._running[expired])
            if now >= self._sample_at:
                self._watch.sample()
                self._sample_at = time.monotonic() + _SAMPLE_EVERY
                return None
            if until is not None and now >= until:
                return None
            wake_at = min(filter(None, (self._sample_at, until, self._timeouts.next_end())))
            match self.inbox.take(max(0, wake_at - now)):
                case Finished() as finished:
                    return self._finish(finished)
                case Request() as request if request.job.id in self._running:
                    if isinstance(request.message, NextBatch):
                        return request
                    self.requests.handle(request)
                case Withdrawn(request):
                    self.requests.withdrawn(request)
                case Answered() as answered:
                    self._prompts.answered(answered)
                case Stop():
                    self._stop()
                    return None
                case WarmProcessEnded():
                    self._cut_off(FORCED if self.inbox.stop_forced else WARM_DIED)
                    return None

    def carry(self, change: Carried) -> str | None:
        """Let later jobs see a change, also after a resume. Returns why it could not be done."""
        try:
            self.warm.carry(change)
        except WarmProcessDied:
            self._cut_off(WARM_DIED)
        except RollError as error:
            return f"What the job changed could not be carried over: {error}"
        self.journal.add_sealed(Kind.CARRY, change)
        return None

    def _finish(self, finished: Finished) -> Finished:
        job, result = finished.job, finished.result
        if result.died and job.id in self._timed_out:
            option = "--hook-timeout" if job.hook else "--host-timeout"
            result = replace(result, error=f"Timed out after {duration_text(job.timeout or 0)} ({option}).")
        elif result.died and self.cut_off:
            result = replace(result, error=self.cut_off, interrupted=True)
        if self._running.pop(job.id, None):
            self._timeouts.end(job)
            self.requests.job_ended(job)
            self._watch.end(job, result.error)
            self._jobs.forget(job)
        return Finished(job, result)

    def _stop(self) -> None:
        self._prompts.abandon()
        if self.inbox.stop_forced:
            self._cut_off(FORCED)
        else:
            self.observer.notice("Stopping: no more hosts will start, and those in progress will finish.")

    def _cut_off(self, reason: str) -> None:
        self.cut_off = self.cut_off or reason
        self._prompts.abandon()
        for job in self._running.values():
            self._jobs.cancel(job)
