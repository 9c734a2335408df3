"""One job, in its fork of the warm process."""

import secrets
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ansible.utils.vars
from ansible import constants
from ansible.plugins.strategy import StrategyBase

from orchestrator.messages import Job, JobResult, NextBatch, Rolling, Step
from orchestrator.warm import compat
from orchestrator.warm.callbacks import Callbacks
from orchestrator.warm.delta import Recorder
from orchestrator.warm.errors import error_text
from orchestrator.warm.execution import execute
from orchestrator.warm.failures import FailureLog
from orchestrator.warm.gates import GateKeeper, RolledPlay
from orchestrator.warm.handlers import HandlerMemory
from orchestrator.warm.hook_job import HookJob
from orchestrator.warm.link import Link
from orchestrator.warm.on_worker import WorkerGuard
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project
from orchestrator.warm.prompts import Prompter
from orchestrator.warm.queue import make_queue
from orchestrator.warm.task_times import TaskTimes
from orchestrator.warm.turns import TurnTaker

_ONCE_PER_PLAYBOOK = ("v2_playbook_on_start", "v2_playbook_on_stats")


@dataclass
class Setting:
    """What a job inherits from the warm process."""

    project: Project
    folder: Path
    prompter: Prompter
    has_callbacks: bool = False
    same_files: set[str] = field(default_factory=set)
    """On a worker, those known to be as on the driver."""
    rolling: Rolling = field(default_factory=Rolling)
    hosts_at_start: dict[int, tuple[str, ...]] = field(default_factory=dict)


class _AskingBatches(list[Any]):
    """A native play's batches, none of which begins after a stop."""

    may_go_on_from: Callable[[Any], bool]
    reached_last = False

    def __iter__(self) -> Iterator[Any]:
        for index, batch in enumerate(super().__iter__()):
            if index and not self.may_go_on_from(self[index - 1]):
                return
            self.reached_last = index == len(self) - 1
            yield batch


class JobRun:
    def __init__(self, setting: Setting, job: Job, host: str | None, link: Link) -> None:
        self._setting = setting
        self._project = setting.project
        self._job = job
        self._host = host
        self._link = link
        self._failures = FailureLog()
        self._times = TaskTimes(setting.folder / str(job.id))
        self._hook: HookJob | None = None
        self._found_out = False
        self._ran_plays: set[int] = set()
        self._ended_plays: set[int] = set()
        # Ids of included tasks count on from here in every fork, and callbacks tell tasks apart by them.
        ansible.utils.vars.random_int = secrets.token_hex(4)
        setting.prompter.ask = link.ask
        if handover := self._project.sources.handover:
            WorkerGuard(self._project, job, link, handover, setting.same_files)
        wrap(StrategyBase, "_queue_task", self._name_host_in_prompts)

    def run(self) -> JobResult:
        try:
            queue = self._queue()
            self._hook = (
                HookJob(self._project, self._job, self._host or "", self._setting.rolling) if self._job.hook else None
            )
        except Exception as raised:
            return JobResult(error=error_text(raised))
        recorder = Recorder(self._project)
        went_on, error = False, None
        try:
            went_on = self._run_plays(queue, recorder)
        except (Exception, SystemExit) as raised:
            error = error_text(raised)
        return self._result(queue, recorder, went_on, error)

    def _queue(self) -> Any:
        queue = make_queue(self._project, self._setting.folder / str(self._job.id), other_callbacks=False)
        compat.add_callback(queue, self._failures)
        compat.add_callback(queue, self._times)
        queue._failed_hosts.update(dict.fromkeys(self._job.failed, True))
        queue._unreachable_hosts.update(dict.fromkeys(self._job.unreachable, True))
        # Kept, since freeing the run's counts would copy a page of memory for every other host.
        self._run_stats, self._project.stats = self._project.stats, queue._stats
        return queue

    def _run_plays(self, queue: Any, recorder: Recorder) -> bool:
        job, project = self._job, self._project
        send_here = queue.send_callback
        to_driver = self._link if project.sources.handover else None
        callbacks = Callbacks(project, self._setting.folder, to_driver) if self._setting.has_callbacks else None

        def send(method: str, *args: object, **kwargs: object) -> None:
            if method not in _ONCE_PER_PLAYBOOK:
                send_here(method, *args, **kwargs)
                if callbacks and job.step is Step.PLAYS:
                    with queue._callback_lock:
                        callbacks.send(method, *args, **kwargs)

        first = project.hooks[job.hook][0] if job.hook else project.plays[job.plays[0] - 1]
        send_here("v2_playbook_on_start", first.playbook)
        queue.send_callback = send
        if self._hook:
            went_on = self._hook.run(queue, TurnTaker(self._link, self._host or ""))
            self._found_out = self._hook.found_out
        elif self._host is None:
            went_on = self._run_native(queue, recorder)
        else:
            went_on = self._run_host(queue, recorder, self._host)
        # The default callback's recap would repeat ours for every job. Others, such as json, print nothing until then.
        if constants.DEFAULT_STDOUT_CALLBACK.rpartition(".")[2] != "default":
            send_here("v2_playbook_on_stats", queue._stats)
        return went_on

    def _run_native(self, queue: Any, recorder: Recorder) -> bool:
        loaded = self._project.plays[self._job.plays[0] - 1]
        handlers = self._remember_handlers(queue)
        handlers.begin_play(loaded.title)
        batches = _AskingBatches()

        def passed(batch: Any) -> tuple[str, ...]:
            lost = queue._failed_hosts.keys() | queue._unreachable_hosts.keys()
            hosts = tuple(host.name for host in batch if host.name not in lost)
            handlers.end_batch(hosts)
            return hosts

        def still_to_run(play: Any, native: Callable[[Any], list[Any]]) -> list[Any]:
            batches.extend(
                filter(None, ([host for host in batch if host.name not in self._job.done] for batch in native(play)))
            )
            return batches

        def may_go_on_from(batch: Any) -> bool:
            hosts = passed(batch)
            failed = tuple({host.name for host in batch}.difference(hosts))
            return bool(self._link.ask(NextBatch(hosts, failed, recorder.take_new_changes())))

        batches.may_go_on_from = may_go_on_from
        went_on = execute(self._project, loaded, queue, still_to_run)
        if went_on and batches.reached_last:
            passed(batches[-1])
        return went_on

    def _remember_handlers(self, queue: Any) -> HandlerMemory:
        handlers = HandlerMemory(self._link, self._job.handlers)
        compat.add_callback(queue, handlers)
        return handlers

    def _run_host(self, queue: Any, recorder: Recorder, host: str) -> bool:
        setting, inventory = self._setting, self._project.inventory
        TurnTaker(self._link, host)
        gates = GateKeeper(self._project, self._link, recorder, self._failures, host)
        self._ended_plays = gates.ended_plays
        handlers = self._remember_handlers(queue)
        for number in self._job.plays:

            def own_batch(play: Any, _native: object, number: int = number) -> list[Any]:
                # A restriction, not a pattern: it selects exactly this host, and leaves the play's hosts as they are.
                inventory.restrict_to_hosts(inventory.get_host(host) or [])
                batch = [each for each in inventory.get_hosts(play.hosts) if each.name == host]
                if batch:
                    self._ran_plays.add(number)
                return [batch] if batch else []

            batch = list(setting.hosts_at_start[number]) if number in setting.rolling.one_batch else None
            gates.begin_play(RolledPlay(number, batch, setting.rolling.hazards_accepted))
            handlers.begin_play(self._project.plays[number - 1].title)
            went_on = execute(self._project, self._project.plays[number - 1], queue, own_batch)
            gates.end_play()
            if not went_on or host in queue._failed_hosts or host in queue._unreachable_hosts:
                return False
            handlers.end_batch([host])
        return True

    def _name_host_in_prompts(self, original: Callable[..., Any], strategy: Any, host: Any, *rest: Any) -> Any:
        self._setting.prompter.host = self._host or host.name
        return original(strategy, host, *rest)

    def _result(self, queue: Any, recorder: Recorder, went_on: bool, error: str | None) -> JobResult:
        job = self._job
        failed, unreachable = frozenset(queue._failed_hosts), frozenset(queue._unreachable_hosts)
        lost = (failed - job.failed) | (unreachable - job.unreachable)
        dead_worker = error and "worker was found in a dead state" in error
        if job.has_try_left and job.host in lost:
            # The recap should not call a host failed that may yet succeed.
            for count in ("failures", "dark"):
                for _ in range(getattr(queue._stats, count).get(job.host, 0)):
                    queue._stats.decrement(count, job.host)
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        return JobResult(
            delta=recorder.delta(counts=job.step is Step.PLAYS),
            failed=failed - job.failed,
            unreachable=unreachable - job.unreachable,
            # After an error, Ansible has not put the hosts that failed earlier back on its list.
            revived=frozenset() if error else (job.failed - failed) | (job.unreachable - unreachable),
            failures=tuple(failure for _, failure in self._failures.tasks if failure.host in lost),
            counts={host: _counts(queue._stats.summarize(host)) for host in queue._stats.processed},
            ended_plays=frozenset(self._ended_plays),
            ran_plays=frozenset(self._ran_plays),
            stops_playbook=not went_on,
            error=error,
            died=bool(dead_worker),
            fatal=not lost.isdisjoint(self._failures.fatal),
            found_out=self._found_out,
            slowest_tasks=self._times.slowest(),
        )


def _counts(summary: Mapping[str, int]) -> dict[str, int]:
    return {"failed" if name == "failures" else name: count for name, count in summary.items()}
