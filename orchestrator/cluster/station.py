"""A run's presence on one worker: a Dask actor, with a warm process and the same local jobs as a driver has.

Jobs are not Dask tasks, so Dask cannot run one twice, name it, or spill it to disk.
"""

import asyncio
import itertools
import pickle
import shutil
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from orchestrator.cluster import orders
from orchestrator.cluster.sameness import installation
from orchestrator.digests import digests
from orchestrator.errors import RollError
from orchestrator.jobs.folder import make_run_folder
from orchestrator.jobs.local import Finished, LocalJobs, Request, Withdrawn
from orchestrator.jobs.output import task_running
from orchestrator.jobs.warm_process import WarmProcess, WarmProcessDied
from orchestrator.messages import TASK_FILE, Job, Refusal

LONGEST_POLL = 1.0
MOST_OUTPUT = 16 << 20

_SAMPLE_EVERY = 0.5
_by_lock: dict[str, "_Work"] = {}


class Station:
    """Its methods run on the worker's event loop, so they only pass messages."""

    def __init__(self) -> None:
        self._work: _Work | None = None
        self._reports: list[orders.Report] = []
        self._arrived = asyncio.Event()

    async def installation(self) -> dict[str, str]:
        return await asyncio.to_thread(installation)

    async def send(self, payload: bytes) -> None:
        for order in pickle.loads(payload):
            if isinstance(order, orders.Open):
                self._work = _Work(order, self._reporter())
                # Dask drops an actor when its client goes, which is sooner than the patience would end.
                weakref.finalize(self, self._work.inbox.put, orders.Close())
            elif self._work:
                self._work.inbox.put(order)

    async def receive(self) -> bytes:
        if self._work:
            self._work.heard_at = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._arrived.wait(), LONGEST_POLL)
        self._arrived.clear()
        reports, self._reports[:] = list(self._reports), []
        return pickle.dumps(reports)

    def _reporter(self) -> Callable[..., None]:
        loop, reports, arrived = asyncio.get_running_loop(), self._reports, self._arrived

        def add(new: tuple[orders.Report, ...]) -> None:
            reports.extend(new)
            arrived.set()

        def report(*new: orders.Report) -> None:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(add, new)

        return report


@dataclass
class _Running:
    job: Job
    sent: int = 0
    task: str = ""


class _Work:
    def __init__(self, opening: orders.Open, report: Callable[..., None]) -> None:
        self.inbox: SimpleQueue[object] = SimpleQueue()
        self.heard_at = time.monotonic()
        self._opening = opening
        self._report = report
        self._running: dict[int, _Running] = {}
        self._requests: dict[int, Request] = {}
        self._numbers: dict[Request, int] = {}
        self._count = itertools.count()
        self._earlier, _by_lock[opening.lock] = _by_lock.get(opening.lock), self
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def end(self) -> None:
        self.inbox.put(orders.Close())
        self._thread.join()

    def _run(self) -> None:
        reason = "its jobs were ended"
        try:
            # Its driver has gone, or this one would not hold the lock. No drain of theirs may land after our restore.
            if self._earlier:
                self._earlier.end()
                self._earlier = None
            with ExitStack() as stack:
                self._open(stack)
                reason = self._serve()
        except WarmProcessDied:
            reason = "the process that had loaded Ansible there died"
        except Exception as error:
            reason = str(error) if isinstance(error, RollError | OSError) else f"unexpected {type(error).__name__}"
        if _by_lock.get(self._opening.lock) is self:
            del _by_lock[self._opening.lock]
        self._report(orders.Fault(reason))

    def _open(self, stack: ExitStack) -> None:
        opening, folder = self._opening, make_run_folder()
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        no_answer = Refusal("A worker cannot prompt, and the driver was not asked this.")
        warm = WarmProcess(folder, opening.sources, lambda prompt: opening.answers.get(prompt.text, no_answer))
        self._warm = stack.enter_context(closing(warm))
        self._jobs = stack.enter_context(closing(LocalJobs(folder, self.inbox.put)))
        found = digests(opening.files, opening.folders, whole=True)
        warm.loaded()
        warm.carry(("stand_ready", frozenset(found)))
        threading.Thread(target=self._watch_warm_process, daemon=True).start()
        self._report(orders.Opened(found))

    def _watch_warm_process(self) -> None:
        self._warm.wait()
        self.inbox.put(WarmProcessDied())

    def _serve(self) -> str:
        sample_at = 0.0
        while time.monotonic() - self.heard_at < self._opening.patience:
            if time.monotonic() >= sample_at:
                sample_at = time.monotonic() + _SAMPLE_EVERY
                if written := [each for running in self._running.values() for each in self._sample(running)]:
                    self._report(*written)
            try:
                item = self.inbox.get(timeout=_SAMPLE_EVERY)
            except Empty:
                continue
            if isinstance(item, orders.Close):
                return "its jobs were ended"
            self._handle(item)
        return "it lost the driver, and ended its jobs"

    def _handle(self, item: object) -> None:
        match item:
            case orders.Mirror(call):
                self._warm.carry(call)
            case orders.Start(job):
                self._jobs.start(job)
                self._running[job.id] = _Running(job)
            case orders.Cancel(number) if number in self._running:
                self._jobs.cancel(self._running[number].job)
            case orders.Answer(number, reply) if number in self._requests:
                self._requests[number].answer(reply)
            case Request() as request:
                number = self._numbers[request] = next(self._count)
                self._requests[number] = request
                self._report(orders.Asked(request.job.id, number, request.message))
            case Withdrawn(request):
                del self._requests[number := self._numbers.pop(request)]
                self._report(orders.Unasked(number))
            case Finished(job, result):
                self._report(*self._output(self._running.pop(job.id)), orders.Ended(job.id, result))
                self._jobs.forget(job)
            case WarmProcessDied():
                raise item

    def _sample(self, running: _Running) -> list[orders.Wrote]:
        written = self._output(running)
        if (task := task_running(self._jobs.printed(running.job)[0])) != running.task:
            running.task = task
            written.append(orders.Wrote(running.job.id, TASK_FILE, task))
        return written

    def _output(self, running: _Running) -> list[orders.Wrote]:
        written = []
        for printed in self._jobs.printed(running.job):
            for chunk in printed.chunks():
                if running.sent < MOST_OUTPUT:
                    running.sent += len(chunk)
                    cut = "\n[The rest of this job's output was left on the worker.]\n" * (running.sent >= MOST_OUTPUT)
                    written.append(orders.Wrote(running.job.id, printed.path.name, chunk + cut))
        return written
