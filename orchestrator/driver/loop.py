"""Starts jobs and waits for them, serving their requests meanwhile."""

import itertools
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.driver.inbox import Inbox, Stop
from orchestrator.driver.observer import Observer
from orchestrator.driver.prompts import Answered, OnPrompt, Prompts
from orchestrator.driver.requests import Requests
from orchestrator.errors import RollError
from orchestrator.jobs.local import Finished, LocalJobs, Request, Withdrawn
from orchestrator.jobs.warm_process import WarmProcess, WarmProcessDied
from orchestrator.messages import Job, JobResult, Prompt, Refusal, Sources, Step

WARM_DIED = "The process that had loaded Ansible died, so no further job could start."
FORCED = "The run was ended without waiting for hosts in progress."

_NATIVE_OUTPUT_EVERY = 0.25


@dataclass(frozen=True)
class _WarmProcessEnded:
    pass


class Loop:
    def __init__(
        self, folder: Path, sources: Sources, inbox: Inbox, observer: Observer, on_prompt: OnPrompt | None
    ) -> None:
        self.inbox = inbox
        self.observer = observer
        self.verbose = False
        self.cut_off: str | None = None
        """Why no job may run any more."""
        self._prompts = Prompts(on_prompt, inbox)
        self.requests = Requests(self._prompts, inbox)
        self.warm = WarmProcess(folder, sources, self._ask_and_wait)
        self._jobs = LocalJobs(folder, inbox.post)
        self._running: dict[int, Job] = {}
        self._ids = itertools.count(1)
        threading.Thread(target=self._watch_warm_process, daemon=True).start()

    def start(self, job: Job) -> None:
        job = replace(job, id=next(self._ids))
        if self.cut_off:
            self.inbox.post(Finished(job, JobResult(error=self.cut_off, died=True)))
        else:
            self._running[job.id] = job
            self._jobs.start(job)

    def wait(self) -> Finished:
        """The next job to finish. Its changes to Ansible's state have been applied."""
        while not (finished := self._serve_one()):
            pass
        return finished

    def relay_warm_output(self) -> None:
        self.observer.output(None, self.warm.stdout)
        self.observer.warnings(self.warm.stderr)

    def close(self) -> None:
        self._jobs.close()
        self.warm.close()

    def _serve_one(self) -> Finished | None:
        followed = self._followed_job()
        match self.inbox.take(_NATIVE_OUTPUT_EVERY if followed else None):
            case Finished() as finished:
                return self._finish(finished)
            case Request() as request if request.job.id in self._running:
                self.requests.handle(request)
            case Withdrawn(request):
                self.requests.withdrawn(request)
            case Answered() as answered:
                self._prompts.answered(answered)
            case Stop():
                self._stop()
            case _WarmProcessEnded():
                self._cut_off(FORCED if self.inbox.stop_forced else WARM_DIED)
        if followed:
            self.observer.output(None, self._jobs.printed(followed)[0])
        return None

    def _followed_job(self) -> Job | None:
        """A native job runs alone, so its output can be shown as it comes."""
        job = next(iter(self._running.values()), None)
        return job if job and job.host is None and self.verbose else None

    def _finish(self, finished: Finished) -> Finished:
        job, result = finished.job, finished.result
        if self._running.pop(job.id, None):
            self.requests.job_ended(job)
            stdout, stderr = self._jobs.printed(job)
            if self.verbose:
                self.observer.output(job.host, stdout)
            self.observer.warnings(stderr)
            self._jobs.forget(job)
        if result.died:
            return Finished(job, replace(result, error=self.cut_off or result.error))
        try:
            self.warm.apply(result.delta, job.host if job.step is Step.PLAYS else None)
        except WarmProcessDied:
            self._cut_off(WARM_DIED)
        except RollError as error:
            # Later jobs would run on wrong variables, but hosts in progress can still be restored.
            return Finished(job, replace(result, error=f"What the job changed could not be carried over: {error}"))
        return finished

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

    def _ask_and_wait(self, prompt: Prompt) -> str | Refusal:
        answers: list[str | Refusal] = []
        self._prompts.ask(prompt, answers.append)
        while not answers:
            self._serve_one()
        return answers[0]

    def _watch_warm_process(self) -> None:
        with suppress(OSError):
            self.warm.wait()
        self.inbox.post(_WarmProcessEnded())
