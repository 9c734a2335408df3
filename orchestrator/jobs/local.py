"""Runs jobs on this machine, and turns what they say into items on the driver's queue."""

import resource
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.channel import DRIVER_SOCKET, Channel, listen
from orchestrator.jobs.output import Printed
from orchestrator.messages import Hello, Job, JobResult

_FILES_PER_JOB = 8


@dataclass(frozen=True)
class Finished:
    job: Job
    result: JobResult


@dataclass(frozen=True, eq=False)
class Request:
    job: Job
    message: object
    _send: Callable[[object], None]

    def answer(self, reply: object) -> None:
        # A job that has died needs no answer.
        with suppress(OSError):
            self._send(reply)


@dataclass(frozen=True)
class Withdrawn:
    request: Request


@dataclass
class _Started:
    job: Job
    stdout: Printed
    stderr: Printed
    channel: Channel | None = None
    cancelled: bool = False
    finished: bool = False
    users: set[str] = field(default_factory=lambda: {"runner", "driver"})


class LocalJobs:
    def __init__(self, folder: Path, post: Callable[[Finished | Request | Withdrawn], None]) -> None:
        # Imported here, while the warm process is busy loading.
        from orchestrator.jobs.runner import run_job

        self._run_job = run_job
        self._folder = folder
        self._post = post
        self._lock = threading.Lock()
        self._jobs: dict[int, _Started] = {}
        self._runners: set[threading.Thread] = set()
        self._closed = False
        self._listener = listen(str(folder / DRIVER_SOCKET))
        self._acceptor = _start_thread(self._accept)

    def start(self, job: Job) -> None:
        folder = self._folder / str(job.id)
        folder.mkdir()
        started = self._jobs[job.id] = _Started(job, Printed(folder / "stdout"), Printed(folder / "stderr"))
        _allow_open_files(len(self._jobs) * _FILES_PER_JOB + 256)
        with self._lock:
            self._runners.add(_start_thread(self._run, started))

    def printed(self, job: Job) -> tuple[Printed, Printed]:
        return self._jobs[job.id].stdout, self._jobs[job.id].stderr

    def forget(self, job: Job) -> None:
        """The driver has read what the job printed."""
        self._let_go(self._jobs[job.id], "driver")

    def cancel(self, job: Job) -> None:
        """End the job with every process that it started. It is reported as finished once they have gone."""
        with self._lock:
            started = self._jobs[job.id]
            started.cancelled = True
            if started.channel and not started.finished:
                with suppress(OSError):
                    started.channel.send(None)

    def close(self) -> None:
        for started in list(self._jobs.values()):
            with suppress(KeyError):
                self.cancel(started.job)
        with self._lock:
            runners = list(self._runners)
        for runner in runners:
            runner.join()
        self._closed = True
        with suppress(OSError):
            # Closing a socket does not wake a thread that is accepting on it.
            Channel.connect(str(self._folder / DRIVER_SOCKET)).close()
            self._acceptor.join()
        self._listener.close()

    def _run(self, started: _Started) -> None:
        try:
            why = (
                f"its launcher exited with code {self._run_job(started.job, self._folder, started.stdout.path.parent)}"
            )
        except Exception as error:
            why = str(error)
        with self._lock:
            never_began = started.channel is None
            started.cancelled = True
        if never_began:
            self._finish(started, JobResult(error=f"The job could not start: {why}.", died=True))
        self._let_go(started, "runner")
        with self._lock:
            self._runners.discard(threading.current_thread())

    def _accept(self) -> None:
        while True:
            connected, _ = self._listener.accept()
            if self._closed:
                connected.close()
                return
            _start_thread(self._converse, Channel(connected))

    def _converse(self, channel: Channel) -> None:
        try:
            job_id, message = channel.receive()
            if isinstance(message, Hello):
                self._follow(self._jobs[job_id], channel)
            else:
                self._relay(Request(self._jobs[job_id].job, message, channel.send), channel)
        except (EOFError, OSError, KeyError):
            pass
        with self._lock:
            channel.close()

    def _follow(self, started: _Started, channel: Channel) -> None:
        result = JobResult(error="The job's process died before it had finished.", died=True)
        try:
            with self._lock:
                if started.cancelled:
                    return
                started.channel = channel
                channel.send(started.job)
            # The slot is free on the job's result; its process and runner take a little longer to go.
            result = channel.receive()
            if result.died:
                # Its task may still be running, until the keeper has ended it and hangs up.
                channel.receive()
        finally:
            self._finish(started, result)
        # Hanging up first would read as a cancel, and end the services that the job has started on this machine.
        channel.receive()

    def _relay(self, request: Request, channel: Channel) -> None:
        self._post(request)
        try:
            channel.receive()
        except (EOFError, OSError):
            self._post(Withdrawn(request))

    def _finish(self, started: _Started, result: JobResult) -> None:
        with self._lock:
            first, started.finished = not started.finished, True
        if first:
            self._post(Finished(started.job, result))

    def _let_go(self, started: _Started, user: str) -> None:
        with self._lock:
            started.users.discard(user)
            if started.users:
                return
            del self._jobs[started.job.id]
        shutil.rmtree(started.stdout.path.parent, ignore_errors=True)


def _start_thread(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _allow_open_files(needed: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < needed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (2 * needed if hard < 0 else min(2 * needed, hard), hard))
