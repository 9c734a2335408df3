"""Runs jobs on the workers, or here where they must. To the driver it is like any other `Jobs`."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from shutil import rmtree

from orchestrator.cluster import orders
from orchestrator.cluster.line import Line
from orchestrator.cluster.placement import Placement
from orchestrator.cluster.services import Services
from orchestrator.gate_messages import AtGate
from orchestrator.jobs.local import Finished, LocalJobs, Request, Withdrawn
from orchestrator.jobs.output import Printed
from orchestrator.messages import TASK_FILE, Job, JobResult, Prompt, Step, WrongMachine


@dataclass(frozen=True)
class _Queued:
    """Posted as a request that nobody answers, so that the job's clock stands."""


@dataclass
class _Remote:
    job: Job
    workers: frozenset[str]
    stdout: Printed
    stderr: Printed
    line: Line | None = None
    queued: Request | None = None
    idle: set[int] = field(default_factory=set)
    """Its requests that wait for another host or the operator."""
    gave_up: str | None = None


class ClusterJobs:
    def __init__(self, folder: Path, local: LocalJobs, post: Callable[[object], None]) -> None:
        self.placement: Placement | None = None
        self.fault: str | None = None
        self._folder = folder
        self._local = local
        self._post = post
        self._services = Services(folder)
        self._servers = ThreadPoolExecutor(4)
        self._lock = threading.RLock()
        self._threads = 0
        self._busy: dict[Line, int] = {}
        self._known: dict[int, _Remote] = {}
        self._unfinished: dict[int, _Remote] = {}
        self._queue: list[_Remote] = []
        self._requests: dict[tuple[Line, int], Request] = {}

    @property
    def most_hosts(self) -> float:
        return self._threads if self.placement and self.placement.is_on_workers else math.inf

    def use(self, lines: Sequence[Line]) -> None:
        self._busy = dict.fromkeys(lines, 0)
        self._threads = sum(line.threads for line in lines)

    def mirror(self, call: tuple[object, ...]) -> None:
        with self._lock:
            for line in self._busy:
                line.send(orders.Mirror(call))

    def start(self, job: Job) -> None:
        workers = self.placement.workers_for(job) if self.placement else None
        if workers is None or not self.placement:
            self._local.start(job)
            return
        folder = self._folder / str(job.id)
        folder.mkdir()
        job = replace(job, may_use_worker=self.placement.may_use_the_worker(job))
        remote = _Remote(job, workers, Printed(folder / "stdout"), Printed(folder / "stderr"))
        with self._lock:
            self._known[job.id] = self._unfinished[job.id] = remote
            # A restore puts capacity back, so it goes first.
            self._queue.insert(0 if job.step is Step.RESTORE else len(self._queue), remote)
            self._dispatch()
            if remote in self._queue:
                remote.queued = Request(job, _Queued(), lambda _reply: None)
                self._post(remote.queued)

    def printed(self, job: Job) -> tuple[Printed, Printed]:
        remote = self._known.get(job.id)
        return (remote.stdout, remote.stderr) if remote else self._local.printed(job)

    def forget(self, job: Job) -> None:
        if remote := self._known.pop(job.id, None):
            rmtree(remote.stdout.path.parent, ignore_errors=True)
        else:
            self._local.forget(job)

    def cancel(self, job: Job) -> None:
        with self._lock:
            if job.id not in self._known:
                self._local.cancel(job)
            elif (remote := self._unfinished.get(job.id)) and remote.line:
                remote.line.send(orders.Cancel(job.id))
            elif remote:
                self._queue.remove(remote)
                self._finish(remote, JobResult(error="The job was ended before it had a worker.", died=True))

    def close(self) -> None:
        self._servers.shutdown(wait=False, cancel_futures=True)
        self._services.close()

    def lost(self, line: Line, reason: str) -> None:
        with self._lock:
            if self._busy.pop(line, None) is not None:
                self.fault = self.fault or f"worker {line.name} was lost: {reason}"
                self._dispatch()

    def report(self, line: Line, report: orders.Report) -> None:
        """Called in the line's thread."""
        with self._lock:
            match report:
                case orders.Wrote(job, file, text) if job in self._unfinished:
                    path = self._unfinished[job].stdout.path.with_name(file)
                    with suppress(OSError), path.open("wb" if file == TASK_FILE else "ab") as written:
                        written.write(text.encode(errors="replace"))
                case orders.Asked(job, message=WrongMachine(reason)) if job in self._unfinished:
                    self._unfinished[job].gave_up = reason
                    line.send(orders.Cancel(job))
                case orders.Asked(job) if job in self._unfinished:
                    self._asked(line, self._unfinished[job], report)
                case orders.Unasked(number) if (line, number) in self._requests:
                    self._post(Withdrawn(self._requests.pop((line, number))))
                case orders.Ended(job, result) if job in self._unfinished:
                    remote = self._unfinished[job]
                    self._finish(remote, JobResult(error=remote.gave_up, died=True) if remote.gave_up else result)
                case orders.Fault(reason):
                    self.lost(line, reason)
                    for remote in [each for each in self._unfinished.values() if each.line is line]:
                        self._finish(remote, _interrupted(f"Worker {line.name} was lost: {reason}."))
            self._dispatch()

    def _asked(self, line: Line, remote: _Remote, asked: orders.Asked) -> None:
        def answer(reply: object) -> None:
            with self._lock:
                self._set_idle(remote, remote.idle - {asked.request})
                line.send(orders.Answer(asked.request, reply))

        if self._services.serves(asked.message):
            self._servers.submit(lambda: answer(self._services.serve(asked.message)))
            return
        # The host that it waits for may need this very thread.
        if isinstance(asked.message, AtGate | Prompt):
            self._set_idle(remote, remote.idle | {asked.request})
        request = self._requests[line, asked.request] = Request(remote.job, asked.message, answer)
        self._post(request)

    def _set_idle(self, remote: _Remote, idle: set[int]) -> None:
        if remote.line in self._busy and remote.job.id in self._unfinished:
            self._busy[remote.line] += bool(remote.idle) - bool(idle)
        remote.idle = idle

    def _finish(self, remote: _Remote, result: JobResult) -> None:
        if remote.line in self._busy and not remote.idle:
            self._busy[remote.line] -= 1
        del self._unfinished[remote.job.id]
        self._post(Finished(remote.job, result))

    def _dispatch(self) -> None:
        for remote in list(self._queue):
            lines = [line for line in self._busy if line.name in remote.workers]
            line = min(lines, key=lambda each: self._busy[each] / each.threads, default=None)
            if line and self._busy[line] >= line.threads:
                continue
            self._queue.remove(remote)
            if remote.queued:
                self._post(Withdrawn(remote.queued))
            if line:
                remote.line = line
                self._busy[line] += 1
                line.send(orders.Start(remote.job))
            else:
                self._finish(remote, _interrupted("No worker is left for this job."))


def _interrupted(why: str) -> JobResult:
    return JobResult(error=why, died=True, interrupted=True)
