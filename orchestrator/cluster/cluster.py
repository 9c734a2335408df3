"""A run's use of a cluster: checks the workers, keeps them in step with the driver, and lets them go."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from orchestrator.cluster import orders, sameness
from orchestrator.cluster.connection import connected
from orchestrator.cluster.jobs import ClusterJobs
from orchestrator.cluster.line import Line
from orchestrator.cluster.placement import Placement
from orchestrator.digests import digests
from orchestrator.errors import RollError, listed
from orchestrator.jobs.local import LocalJobs
from orchestrator.jobs.warm_process import WarmProcess
from orchestrator.messages import Sources
from orchestrator.outline import Survey
from orchestrator.policy.given import Given
from orchestrator.policy.selection import Stage

# A worker has its own credentials, sockets and scratch folders.
_WORKERS_OWN = ("ANSIBLE_PRIVATE_KEY", "ANSIBLE_SSH_", "ANSIBLE_HOME", "ANSIBLE_LOCAL_TEMP", "ANSIBLE_ROLL_")
_LONGEST_LOAD = 600


class Cluster:
    def __init__(
        self,
        address: Given[str],
        patience: float,
        folder: Path,
        warm: WarmProcess,
        local: LocalJobs,
        post: Callable[[object], None],
    ) -> None:
        self.jobs = ClusterJobs(folder, local, post)
        self._warm = warm
        self._patience = patience
        self._lines: list[Line] = []
        self._opening: SimpleQueue[tuple[Line, orders.Report]] | None = SimpleQueue()
        self._digests: dict[str, str] = {}
        with ExitStack() as stack:
            self._workers = stack.enter_context(connected(address))
            stack.enter_context(closing(self.jobs))
            stack.callback(self._close_lines)
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._warm.mirror = None
        self._stack.close()

    def open(
        self, sources: Sources, answers: Mapping[str, str], lock: str, survey: Survey, is_stopped: Callable[[], bool]
    ) -> None:
        """Load the project on every worker, and refuse any that differs."""
        ours = sameness.installation()
        for worker, asked in [(worker, worker.station.installation()) for worker in self._workers]:
            try:
                problem = sameness.other_installation(ours, asked.result(timeout=self._patience))
            except Exception as error:
                problem = f"it does not answer ({type(error).__name__}). Check that it is running."
            if problem:
                raise RollError(f"Worker {worker.name} cannot be used: {problem}")
        handover, self._uses = self._warm.hand_over(), self._warm.controller_uses()
        settings = {**os.environ, **sources.environment}
        shared = {
            name: value
            for name, value in settings.items()
            if name.startswith("ANSIBLE_") and not name.startswith(_WORKERS_OWN)
        }
        # The driver's fact cache comes with the handover, and only the driver writes it.
        sources = replace(sources, environment={**shared, "ANSIBLE_CACHE_PLUGIN": "memory"}, handover=handover)
        files, folders = (
            frozenset(path for path in paths if not path.startswith(handover.shipped_hooks + os.sep))
            for paths in (survey.files | handover.files, survey.folders | handover.folders)
        )
        for worker in self._workers:
            self._lines.append(Line(worker, self._patience, self._report, self.jobs.lost))
            self._lines[-1].send(orders.Open(sources, answers, lock, self._patience, files, folders))
        self._digests = digests(files, folders, whole=True)
        self._await_workers(is_stopped)
        self.jobs.use(self._lines)
        self._warm.mirror = self.jobs.mirror

    def check(self, stages: Iterable[Stage], balancers: Mapping[str, Sequence[str]]) -> None:
        for stage in stages:
            if stage.rolled:
                self._placement(stage, balancers)

    def begin_stage(
        self, stage: Stage, balancers: Mapping[str, Sequence[str]], more_hosts: Iterable[str] = ()
    ) -> Iterator[str]:
        """Returns what the operator should be told."""
        now = digests(self._digests, (), whole=True)
        if changed := [path for path, digest in self._digests.items() if now.get(path) != digest]:
            # A job checks any file that it is not sure of against the driver's.
            self.jobs.mirror(("doubt_files", tuple(changed)))
            self._digests = {path: digest for path, digest in now.items() if path not in changed}
        self.jobs.placement = self._placement(stage, balancers, more_hosts)
        yield from self.jobs.placement.notices()
        if changed:
            yield f"Changed during the run. A job fails if its worker has another copy:\n{listed(changed)}"

    def _placement(
        self, stage: Stage, balancers: Mapping[str, Sequence[str]], more_hosts: Iterable[str] = ()
    ) -> Placement:
        hosts = {
            *stage.hosts,
            *more_hosts,
            *(balancers[stage.options.balancers.value] if stage.options.balancers else ()),
        }
        patterns = self._warm.worker_patterns(stage.numbers[0], sorted(hosts))
        return Placement(stage, self._uses, patterns, [line.name for line in self._lines])

    def _await_workers(self, is_stopped: Callable[[], bool]) -> None:
        assert self._opening
        give_up_at, loading = time.monotonic() + _LONGEST_LOAD, {line.name for line in self._lines}
        while loading:
            if is_stopped() or time.monotonic() > give_up_at:
                raise RollError(
                    f"Worker {min(loading)} has not loaded the project. Check its disk and password scripts."
                )
            try:
                line, report = self._opening.get(timeout=0.2)
            except Empty:
                continue
            loading.discard(line.name)
            if isinstance(report, orders.Opened):
                problem = sameness.other_files(self._digests, report.digests)
            else:
                problem = f"{getattr(report, 'reason', '')}\nCheck that it has the project, at the same path."
            if problem:
                raise RollError(f"Worker {line.name} cannot be used: {problem}")
        self._opening = None

    def _report(self, line: Line, report: orders.Report) -> None:
        if opening := self._opening:
            opening.put((line, report))
        else:
            self.jobs.report(line, report)

    def _close_lines(self) -> None:
        for line in self._lines:
            line.begin_closing()
        for line in self._lines:
            line.wait_closed()
