"""A host's side of the tasks that one host does for all: `run_once`, and the first-host idiom."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.play_iterator import IteratingStates, PlayIterator
from ansible.executor.task_executor import TaskExecutor
from ansible.playbook.handler import Handler
from ansible.plugins.strategy import StrategyBase

from orchestrator.gate_messages import AtGate, PassedGate, Ruling, Verdict
from orchestrator.warm import compat, tasks
from orchestrator.warm.delta import Recorder, ledger_of, replay
from orchestrator.warm.failures import FailureLog
from orchestrator.warm.grouping import Grouping
from orchestrator.warm.idiom import Idioms, Named
from orchestrator.warm.leading import Kind, Leading, flush_after
from orchestrator.warm.link import Link
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project


@dataclass(frozen=True)
class RolledPlay:
    number: int
    batch: list[str] | None
    """The play's hosts, if Ansible would run them as one batch."""
    hazards_accepted: bool


class GateKeeper:
    def __init__(self, project: Project, link: Link, recorder: Recorder, failures: FailureLog, host: str) -> None:
        self.ended_plays: set[int] = set()
        self._project = project
        self._link = link
        self._recorder = recorder
        self._failures = failures
        self._host = host
        self._ledger = ledger_of(project)
        self._jobs_applied = frozenset(self._ledger.jobs)
        self._leading = Leading(project, link, recorder, failures, host)
        self._grouping = Grouping(project, host)
        self._idioms = Idioms()
        self._play = RolledPlay(0, None, False)
        self._iterator: Any = None
        self._strategy: Any = None
        self._visits: Counter[str] = Counter()
        self._flushes_awaited: list[AtGate] = []
        self._last_flush = ""
        self._has_worked = self._has_changed = False
        self._doom: str | None = None
        wrap(StrategyBase, "_queue_task", self._queue_task)
        wrap(StrategyBase, "_execute_meta", self._execute_meta)
        wrap(PlayIterator, "__init__", self._keep_iterator)
        wrap(TaskExecutor, "_calculate_delegate_to", self._fail_if_doomed)
        wrap(project.variables, "_get_magic_variables", self._magic_variables)

    def begin_play(self, play: RolledPlay) -> None:
        self._play = play
        self._has_worked = self._has_changed = False
        self._flushes_awaited.clear()
        self._grouping.begin_play(play.number, play.batch)

    def end_play(self) -> None:
        self._leading.settle(None, lambda: self._host in self._strategy._tqm._failed_hosts or self._is_unreachable())
        self._leading.sharing.end_play()

    def _queue_task(self, original: Callable[..., Any], strategy: Any, host: Any, task: Any, *rest: Any) -> Any:
        self._reach(strategy, task)
        self._doom = None
        task_vars = rest[0]
        lockstep = tasks.is_lockstep(strategy)
        once = self._play.batch is not None and (
            tasks.runs_once(task, strategy, task_vars) or (lockstep and tasks.bypasses_host_loop(task))
        )
        named = self._idioms.first_host(task, task_vars) if lockstep and task.when and not once else None
        verdict = None
        if once:
            verdict = self._pass_or_lead(f"once {self._name(task)}", None, Kind.RUN_ONCE, task, task_vars)
        elif named:
            verdict = self._wait_for_first(named, task, task_vars)
        self._idioms.learn(task)
        self._has_worked |= tasks.action_of(task) not in ("debug", "assert", *tasks.GATHERS_FACTS)
        for_all = once or (named and named.alone) or self._leading.tasks_led(Kind.RUN_ONCE, Kind.FIRST_HOST)
        self._has_changed |= not for_all and tasks.can_change(task)
        if verdict and verdict.ruling is Ruling.LEADER_LOST:
            self._doom = f"{verdict.leader} was to run this task for the whole play, and failed before it had."
        elif verdict and verdict.leader:
            alone = bool(named and named.alone)
            if self._fail_with(verdict, task) or once or (alone and verdict.leader == self._host):
                strategy._blocked_hosts.pop(self._host, None)
                return None
            if named and alone and self._value(named.first, task_vars) == self._host:
                # It is done, although this host now finds itself first.
                task = tasks.copy_of(task)
                task.when = [False]
        if doom := self._doom or self._unseen_hazard(task):
            # It fails as a task does, so that rescue and always run.
            self._doom = doom
            task.loop = task.loop_with = None
            task.ignore_errors = False
        return original(strategy, host, task, *rest)

    def _reach(self, strategy: Any, task: Any) -> None:
        self._strategy = strategy
        self._leading.settle(task, self._is_in_trouble)
        self._grouping.task_queued(task)
        if not isinstance(task, Handler) and self._has_shared_handler():
            self._keep_flush()

    def _wait_for_first(self, named: Named, task: Any, task_vars: Any) -> Verdict | None:
        if named.of_batch and self._play.batch is None:
            return None
        name = self._name(task)
        verdict, asked = None, None
        # When end_host has taken the first host out, the next one is first.
        while (first := self._value(named.first, task_vars)) not in (None, asked):
            group = named.group and self._value(named.group, task_vars)
            # Each batch works ansible_play_hosts out anew, so the task can fall to a second host.
            scope = first if named.hosts == "ansible_play_hosts" and self._play.batch is None else group
            # While hosts are still joining a list, each may find itself first. The earliest to start is.
            unsure = first == self._host and self._grouping.is_partial(group)
            gate = f"first {scope} {name}"
            verdict = self._pass_or_lead(gate, None if unsure else first, Kind.FIRST_HOST, task, task_vars)
            if verdict.leader or verdict.ruling is Ruling.LEAD:
                break
            asked = first
        return verdict

    def _value(self, expression: str, task_vars: Any) -> str | None:
        try:
            return str(compat.evaluate(expression, self._project.loader, task_vars))
        except AnsibleError:
            return None

    def _pass_or_lead(self, gate: str, first: str | None, kind: Kind, task: Any, task_vars: Any) -> Verdict:
        verdict = self._arrive(AtGate(gate, first, self._play.number))
        if self._take_out(verdict.ended):
            strategy, host = self._strategy, self._project.inventory.get_host(self._host)
            hosts = {"_hosts": strategy._hosts_cache, "_hosts_all": strategy._hosts_cache_all}
            task_vars.update(self._project.variables.get_vars(play=self._iterator._play, host=host, task=task, **hosts))
        if verdict.ruling is Ruling.LEAD:
            self._leading.lead(gate, kind, task)
        elif verdict.notified and verdict.leader == self._host:
            self._leading.owe_flush(gate)
        elif verdict.notified:
            self._flushes_awaited.append(AtGate(flush_after(gate), verdict.leader, self._play.number))
            self._keep_flush()
            if isinstance(task, Handler):
                self._await_flushes(task)
        return verdict

    def _arrive(self, at: AtGate) -> Verdict:
        verdict: Verdict = self._link.ask(at)
        if verdict.leader == self._host:
            # The try that did the task may have died with its delta.
            replay(self._project, verdict.changes)
        elif verdict.job not in self._jobs_applied:
            # Under Ansible this host would now see what the leader has set. The leader's job reports it.
            with self._recorder.paused():
                replay(self._project, verdict.changes)
        self._leading.sharing.receive(verdict.shared, verdict.leader)
        return verdict

    def _take_out(self, hosts: Iterable[str]) -> bool:
        removed = self._iterator._play._removed_hosts
        new = set(hosts).difference(removed, [self._host])
        removed += new
        return bool(new)

    def _fail_with(self, verdict: Verdict, task: Any) -> bool:
        if verdict.ruling not in (Ruling.TASK_FAILED, Ruling.TASK_UNREACHABLE):
            return False
        how = "failed" if verdict.ruling is Ruling.TASK_FAILED else "was unreachable"
        self._failures.add(self._host, task, f"{verdict.leader} ran this task for the whole play, and {how}.")
        self._strategy._tqm._failed_hosts[self._host] = True
        # Ansible marks the others once for the task and once more because run_once is fatal, which ends any rescue.
        for _ in range(2 if verdict.ruling is Ruling.TASK_FAILED else 1):
            self._iterator.mark_host_failed(self._project.inventory.get_host(self._host))
        return True

    def _unseen_hazard(self, task: Any) -> str | None:
        """The reading before the stage cannot see into every include."""
        play = self._play
        if play.hazards_accepted or len(play.batch or ()) < 2 or not (self._has_changed and tasks.can_change(task)):
            return None
        if not any(any(tasks.dynamic_includes_around(led)) for led in self._leading.tasks_led(Kind.RUN_ONCE)):
            return None
        return (
            "This run_once task follows changes that other hosts have not had yet, in an include that could not be "
            f"read beforehand. Move it to a play of its own, or accept this with --play {play.number}."
        )

    def _execute_meta(
        self, original: Callable[..., Any], strategy: Any, task: Any, play_context: Any, iterator: Any, target_host: Any
    ) -> Any:
        self._reach(strategy, task)
        meta = tasks.meta_of(task)
        in_step = self._play.batch is not None and tasks.is_lockstep(strategy)
        # In one batch, the first host decides for all whether the play ends here.
        gate = f"end {self._name(task)}" if meta in ("end_play", "end_batch") and in_step else None
        if gate and (ruling := self._arrive(AtGate(gate)).ruling) in (Ruling.GO_ON, Ruling.PLAY_ENDED):
            if ruling is Ruling.PLAY_ENDED:
                iterator.end_host(self._host)
            return []
        results = original(strategy, task, play_context, iterator, target_host)
        ended = self._host in iterator._play._removed_hosts
        if gate:
            self._leading.tell(PassedGate(gate, Ruling.PLAY_ENDED if ended else Ruling.GO_ON))
        elif meta == "flush_handlers" and self._state().run_state is IteratingStates.HANDLERS:
            self._flush(task)
        elif meta == "end_host" and in_step:
            self._end_host(task)
        # The rest of one batch would have had the tasks up to here, so they still start if there were any.
        if (ended and not self._has_worked) if gate else iterator.end_play:
            self.ended_plays.add(self._play.number)
        return results

    def _end_host(self, task: Any) -> None:
        name = self._name(task)
        # Only from here on: a task before this one still belongs to a host that ends here.
        self._take_out(self._ledger.ended_at[name])
        if self._state().run_state is IteratingStates.COMPLETE:
            self._ledger.host_ended(name, self._host)
            self._leading.settle(None, self._is_in_trouble)
            self._leading.tell(PassedGate(name, Ruling.GO_ON, leaves_play=self._play.number))

    def _flush(self, task: Any) -> None:
        self._last_flush = f"{task.get_path()} {self._state().cur_block}"
        self._leading.begin_flush(task)
        if self._await_flushes(task) and self._has_shared_handler():
            gate = f"flush {self._name(task)}"
            verdict = self._arrive(AtGate(gate))
            if verdict.ruling is Ruling.LEAD:
                self._leading.lead(gate, Kind.FLUSH, task)
            self._fail_with(verdict, task)

    def _await_flushes(self, task: Any) -> bool:
        """Returns whether the host may go on. As under Ansible, it does so if the leader never ran its handlers."""
        awaited, self._flushes_awaited = self._flushes_awaited, []
        return not any(self._fail_with(self._arrive(at), task) for at in awaited)

    def _has_shared_handler(self) -> bool:
        """What a run_once handler sets is also for the hosts that did not notify it."""
        return (
            self._play.batch is not None
            and tasks.is_lockstep(self._strategy)
            and any(tasks.sets_variables(handler) and handler.run_once for handler in self._iterator.handlers)
        )

    def _keep_flush(self) -> None:
        tasks.keep_flush(self._iterator, self._host)

    def _state(self) -> Any:
        return self._iterator.get_state_for_host(self._host)

    def _is_unreachable(self) -> bool:
        return self._host in self._strategy._tqm._unreachable_hosts

    def _is_in_trouble(self) -> bool:
        """Whether the host has a failure that no rescue has finished with."""
        state = self._state()
        while state and not state.fail_state:
            state = state.tasks_child_state or state.rescue_child_state or state.always_child_state
        return bool(state) or self._is_unreachable()

    def _name(self, task: Any) -> str:
        """The same for every job that reaches the task. Included tasks get a new id in each."""
        parts = [self._play.number, task.get_path(), self._last_flush if isinstance(task, Handler) else ""]
        parts += [self._state().cur_block] if task.implicit else []
        for include in tasks.includes_around(task):
            parts += [include.get_path(), include.vars.get(include.vars.get("ansible_loop_var"))]
        name = hashlib.sha256(ascii(parts).encode()).hexdigest()
        self._visits[name] += 1
        return f"{name} {self._visits[name]}"

    def _keep_iterator(self, original: Callable[..., Any], iterator: Any, *args: Any, **kwargs: Any) -> None:
        self._iterator = iterator
        original(iterator, *args, **kwargs)
        self._leading.sharing.begin_play(self._play.number, self._play.batch, iterator)

    def _fail_if_doomed(self, original: Callable[..., Any], *args: Any) -> None:
        if self._doom:
            raise AnsibleError(self._doom)
        original(*args)

    def _magic_variables(self, original: Callable[..., Any], **arguments: Any) -> Any:
        if self._play.batch:
            arguments["_hosts"] = self._play.batch
        return original(**arguments)
