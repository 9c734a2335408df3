"""A host's side of the tasks that one host does for all: `run_once`, and the first-host idiom."""

import hashlib
from collections import Counter
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.play_iterator import PlayIterator
from ansible.executor.task_executor import TaskExecutor
from ansible.playbook.handler import Handler
from ansible.plugins.strategy import StrategyBase

from orchestrator.gate_messages import AtGate, PassedGate, Ruling, Verdict
from orchestrator.warm import compat, tasks
from orchestrator.warm.delta import EACH_HOST, Recorder, replay
from orchestrator.warm.failures import FailureLog
from orchestrator.warm.link import Link
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project


@dataclass(frozen=True)
class RolledPlay:
    number: int
    batch: list[str] | None
    """The play's hosts, if Ansible would run them as one batch."""
    hazards_accepted: bool


@dataclass(frozen=True)
class _Led:
    """A gate that this host leads and has not yet passed."""

    gate: str
    task: Any
    runs_once: bool
    failures_before: int


class GateKeeper:
    def __init__(
        self, project: Project, link: Link, recorder: Recorder, failures: FailureLog, host: str, applied: Set[str]
    ) -> None:
        """`applied` are the hosts whose changes this job was forked with."""
        self.ended_plays: set[int] = set()
        self._project = project
        self._link = link
        self._recorder = recorder
        self._failures = failures
        self._host = host
        self._applied = applied
        self._play = RolledPlay(0, None, False)
        self._iterator: Any = None
        self._visits: Counter[str] = Counter()
        self._led: list[_Led] = []
        self._last_flush = ""
        self._has_worked = self._has_changed = False
        self._doom: str | None = None
        wrap(StrategyBase, "_queue_task", self._queue_task)
        wrap(StrategyBase, "_execute_meta", self._execute_meta)
        wrap(PlayIterator, "__init__", self._keep_iterator)
        wrap(StrategyBase, "get_task_hosts", self._task_hosts)
        wrap(TaskExecutor, "_calculate_delegate_to", self._fail_if_doomed)
        wrap(project.variables, "_get_magic_variables", self._magic_variables)

    def begin_play(self, play: RolledPlay) -> None:
        self._play = play
        self._has_worked = self._has_changed = False

    def end_play(self) -> None:
        self._pass_gates(None)

    def _queue_task(self, original: Callable[..., Any], strategy: Any, host: Any, task: Any, *rest: Any) -> Any:
        self._pass_gates(task)
        task_vars = rest[0]
        once = self._play.batch is not None and (
            tasks.runs_once(task, strategy, task_vars)
            or (tasks.is_lockstep(strategy) and tasks.bypasses_host_loop(task))
        )
        verdict, self._doom = self._pass_or_lead(strategy, task, task_vars, once)
        self._has_worked |= tasks.action_of(task) not in ("debug", "assert", *tasks.GATHERS_FACTS)
        self._has_changed |= not once and tasks.can_change(task)
        if self._doom:
            # It fails as a task does, so that rescue and always run.
            task.loop = task.loop_with = None
            task.ignore_errors = False
        elif once and verdict and verdict.ruling is not Ruling.LEAD:
            return self._follow(strategy, task, verdict)
        return original(strategy, host, task, *rest)

    def _pass_or_lead(self, strategy: Any, task: Any, task_vars: Any, once: bool) -> tuple[Verdict | None, str | None]:
        """Wait for whoever does this task for all. Returns their verdict, and why this host must fail, if it must."""
        first = self._first_host(strategy, task, task_vars)
        if first is None and not once:
            return None, None
        name = self._name(task)
        verdict = None
        if first == self._host:
            self._led.append(_Led(f"first {first} {name}", task, False, len(self._failures.tasks)))
        elif first is not None:
            verdict = self._arrive(AtGate(f"first {first} {name}", first))
        if once and (verdict is None or verdict.ruling is not Ruling.LEADER_LOST):
            verdict = self._arrive(AtGate(f"once {name}"))
            if verdict.ruling is Ruling.LEAD:
                self._led.append(_Led(f"once {name}", task, True, len(self._failures.tasks)))
                return verdict, self._unseen_hazard(task)
        if verdict and verdict.ruling is Ruling.LEADER_LOST:
            return verdict, f"{verdict.leader} was to run this task for the whole play, and failed before it had."
        return verdict, None

    def _first_host(self, strategy: Any, task: Any, task_vars: Any) -> str | None:
        expression = tasks.first_host_expression(task) if task.when and tasks.is_lockstep(strategy) else None
        try:
            return expression and str(compat.evaluate(expression, strategy._loader, task_vars))
        except AnsibleError:
            return None

    def _unseen_hazard(self, task: Any) -> str | None:
        """The reading before the stage cannot see into every include."""
        play = self._play
        if play.hazards_accepted or len(play.batch or ()) < 2 or not (self._has_changed and tasks.can_change(task)):
            return None
        if not any(tasks.action_of(include) in tasks.INCLUDES for include in tasks.includes_around(task)):
            return None
        return (
            "This run_once task follows changes that other hosts have not had yet, in an include that could not be "
            f"read beforehand. Move it to a play of its own, or accept this with --play {play.number}."
        )

    def _arrive(self, at: AtGate) -> Verdict:
        verdict: Verdict = self._link.ask(at)
        if verdict.leader not in self._applied:
            # Under Ansible this host would now see what the leader has set. The leader's job reports it.
            with self._recorder.paused():
                replay(self._project, verdict.changes)
        return verdict

    def _follow(self, strategy: Any, task: Any, verdict: Verdict) -> None:
        replay(self._project, verdict.shared, each_host=self._host)
        strategy._blocked_hosts.pop(self._host, None)
        if verdict.ruling is Ruling.GO_ON:
            return
        how = "failed" if verdict.ruling is Ruling.TASK_FAILED else "was unreachable"
        self._failures.add(self._host, task, f"{verdict.leader} ran this task for the whole play, and {how}.")
        strategy._tqm._failed_hosts[self._host] = True
        # Ansible marks the others once for the task and once more because run_once is fatal, which ends any rescue.
        for _ in range(2 if verdict.ruling is Ruling.TASK_FAILED else 1):
            self._iterator.mark_host_failed(self._project.inventory.get_host(self._host))

    def _pass_gates(self, next_task: Any) -> None:
        """Pass the gates whose tasks are over. An include is over when the tasks that it brought are."""
        if not self._led:
            return
        around = {include._uuid for include in tasks.includes_around(next_task)} if next_task else set()
        over = [led for led in reversed(self._led) if led.task._uuid not in around]
        self._led = [led for led in self._led if led.task._uuid in around]
        for led in over:
            failures = self._failures.tasks[led.failures_before :]
            if led.runs_once:
                own = [failure for uuid, failure in failures if uuid == led.task._uuid]
                failed = Ruling.TASK_UNREACHABLE if own and own[0].unreachable else Ruling.TASK_FAILED
                self._pass(led.gate, failed if own else Ruling.GO_ON, self._recorder.take_shared())
            elif not failures:
                # After a failure the gate stays shut, and how this job ends decides for those who wait.
                self._pass(led.gate, Ruling.GO_ON)

    def _pass(self, gate: str, ruling: Ruling, shared: tuple[bytes, ...] = ()) -> None:
        self._link.ask(PassedGate(gate, ruling, self._recorder.take_new_changes(), shared))

    def _execute_meta(
        self, original: Callable[..., Any], strategy: Any, task: Any, play_context: Any, iterator: Any, target_host: Any
    ) -> Any:
        self._pass_gates(task)
        meta = tasks.meta_of(task)
        if meta == "flush_handlers":
            self._last_flush = f"{task.get_path()} {iterator.get_state_for_host(self._host).cur_block}"
        # In one batch, the first host decides for all whether the play ends here.
        decides_for_all = meta in ("end_play", "end_batch") and self._play.batch and tasks.is_lockstep(strategy)
        gate = f"end {self._name(task)}" if decides_for_all else None
        if gate and (ruling := self._arrive(AtGate(gate)).ruling) in (Ruling.GO_ON, Ruling.PLAY_ENDED):
            if ruling is Ruling.PLAY_ENDED:
                iterator.end_host(self._host)
            return []
        results = original(strategy, task, play_context, iterator, target_host)
        ended = self._host in iterator._play._removed_hosts
        if gate:
            self._pass(gate, Ruling.PLAY_ENDED if ended else Ruling.GO_ON)
        # The rest of one batch would have had the tasks up to here, so they still start if there were any.
        if (ended and not self._has_worked) if gate else iterator.end_play:
            self.ended_plays.add(self._play.number)
        return results

    def _name(self, task: Any) -> str:
        """The same for every job that reaches the task. Included tasks get a new id in each."""
        parts = [self._play.number, task.get_path(), self._last_flush if isinstance(task, Handler) else ""]
        for include in tasks.includes_around(task):
            parts += [include.get_path(), include.vars.get(include.vars.get("ansible_loop_var"))]
        name = hashlib.sha256(ascii(parts).encode()).hexdigest()
        self._visits[name] += 1
        return f"{name} {self._visits[name]}"

    def _keep_iterator(self, original: Callable[..., Any], iterator: Any, *args: Any, **kwargs: Any) -> None:
        self._iterator = iterator
        original(iterator, *args, **kwargs)

    def _task_hosts(self, original: Callable[..., Any], strategy: Any, iterator: Any, host: Any, task: Any) -> Any:
        hosts = original(strategy, iterator, host, task)
        leads = any(led.runs_once and led.task._uuid == task._uuid for led in self._led)
        return [*hosts, EACH_HOST] if leads and task.run_once else hosts

    def _fail_if_doomed(self, original: Callable[..., Any], *args: Any) -> None:
        if self._doom:
            raise AnsibleError(self._doom)
        original(*args)

    def _magic_variables(self, original: Callable[..., Any], **arguments: Any) -> Any:
        if self._play.batch:
            arguments["_hosts"] = self._play.batch
        return original(**arguments)
