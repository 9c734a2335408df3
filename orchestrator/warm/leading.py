"""The gates that a host leads: when each is over, and what the others are told."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from ansible.playbook.handler import Handler
from ansible.plugins.strategy import StrategyBase

from orchestrator.gate_messages import PassedGate, Ruling
from orchestrator.warm import tasks
from orchestrator.warm.delta import EACH_HOST, Recorder, ledger_of
from orchestrator.warm.failures import FailureLog
from orchestrator.warm.link import Link
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project
from orchestrator.warm.sharing import Sharing


class Kind(Enum):
    RUN_ONCE = auto()
    FIRST_HOST = auto()
    FLUSH = auto()


@dataclass
class _Lead:
    gate: str
    kind: Kind
    task: Any
    failures_before: int
    shares_before: int
    changes_before: int
    ruling: Ruling = Ruling.GO_ON
    notified: bool = False
    over: bool = False

    def covers(self, task: Any) -> bool:
        """An include lasts as long as the tasks that it brought, and a flush as long as its handlers."""
        if self.over or task is None:
            return False
        if self.kind is Kind.FLUSH:
            return isinstance(task, Handler)
        return any(include._uuid == self.task._uuid for include in tasks.includes_around(task))


def flush_after(gate: str) -> str:
    """The gate for the handlers that a gate's task notified."""
    return f"flush after {gate}"


class Leading:
    def __init__(self, project: Project, link: Link, recorder: Recorder, failures: FailureLog, host: str) -> None:
        self._job = secrets.token_hex(8)
        self.sharing = Sharing(project, recorder, host, self._job, lambda: bool(self.tasks_led()))
        self._link = link
        self._recorder = recorder
        self._failures = failures
        self._host = host
        self._leads: list[_Lead] = []
        self._flushes_owed: list[str] = []
        ledger_of(project).job_began(self._job)
        wrap(StrategyBase, "get_task_hosts", self._task_hosts)
        wrap(StrategyBase, "search_handlers_by_notification", self._notify)

    def tasks_led(self, *kinds: Kind) -> list[Any]:
        """The tasks and includes that the host is now doing for all, outermost first."""
        return [lead.task for lead in self._leads if not lead.over and lead.kind in (kinds or Kind)]

    def lead(self, gate: str, kind: Kind, task: Any) -> None:
        so_far = len(self._failures.tasks), len(self.sharing.shares), len(self._recorder.changes)
        self._leads.append(_Lead(gate, kind, task, *so_far))

    def owe_flush(self, gate: str) -> None:
        self._flushes_owed.append(flush_after(gate))

    def begin_flush(self, task: Any) -> None:
        # Those who wait for an include thereby wait for a flush inside it.
        for lead in self._leads:
            lead.notified &= lead.over
        while self._flushes_owed:
            self.lead(self._flushes_owed.pop(), Kind.FLUSH, task)

    def settle(self, next_task: Any, in_trouble: Callable[[], bool]) -> None:
        """Pass the gates that end before `next_task`, which is None at the end of the play."""
        for lead in reversed(self._leads):
            if lead.covers(next_task):
                continue
            self._close(lead)
            failed = lead.ruling is Ruling.GO_ON and len(self._failures.tasks) > lead.failures_before and in_trouble()
            # The gate stays shut while a rescue may yet help. Those who wait for the first host fail with it.
            if failed and (next_task is not None or lead.kind is Kind.FIRST_HOST):
                continue
            self._leads.remove(lead)
            self._pass(lead, unfinished=failed)
            if lead.notified and isinstance(lead.task, Handler):
                self.begin_flush(lead.task)
                return self.settle(next_task, in_trouble)
        if next_task is None:
            self._leads.clear()
            self._flushes_owed.clear()
        return None

    def tell(self, passed: PassedGate) -> None:
        self._link.ask(replace(passed, changes=self._recorder.take_new_changes(), job=self._job))

    def _close(self, lead: _Lead) -> None:
        if not lead.over and lead.kind is Kind.RUN_ONCE:
            self.sharing.publish()
            own = [each for uuid, each in self._failures.tasks[lead.failures_before :] if uuid == lead.task._uuid]
            # It fails the whole batch, also the hosts that wait outside an include around it.
            for each in self._leads if own else ():
                each.ruling = Ruling.TASK_UNREACHABLE if own[0].unreachable else Ruling.TASK_FAILED
        lead.over = True

    def _pass(self, lead: _Lead, *, unfinished: bool) -> None:
        shared = tuple(self.sharing.shares[lead.shares_before :])
        results = tuple(self._recorder.changes[lead.changes_before :])
        self.tell(
            PassedGate(
                lead.gate, lead.ruling, shared=shared, results=results, notified=lead.notified, unfinished=unfinished
            )
        )
        if lead.notified:
            self.owe_flush(lead.gate)

    def _notify(self, original: Callable[..., Any], *args: Any) -> Any:
        for lead in self._leads:
            lead.notified |= not lead.over and lead.kind is not Kind.FLUSH
        return original(*args)

    def _task_hosts(self, original: Callable[..., Any], strategy: Any, iterator: Any, host: Any, task: Any) -> Any:
        hosts = original(strategy, iterator, host, task)
        leads = any(led._uuid == task._uuid for led in self.tasks_led(Kind.RUN_ONCE))
        return [*hosts, EACH_HOST] if leads and task.run_once else hosts
