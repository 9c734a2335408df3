"""Makes `throttle`, and edits of one file from many jobs, take turns across jobs."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ansible import constants, context
from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.strategy import StrategyBase

from orchestrator.messages import TurnWanted
from orchestrator.warm import compat, tasks
from orchestrator.warm.link import Link
from orchestrator.warm.patching import wrap


def _turn_on(host: str) -> TurnWanted:
    return TurnWanted(("host", "localhost" if host in constants.LOCALHOST else host))


class TurnTaker:
    """Turns are taken in the task's worker: the throttle first, then the host, so two jobs never deadlock."""

    def __init__(self, link: Link, host: str) -> None:
        self._link = link
        self._host = host
        self._holds_balancer = False
        self._throttle: TurnWanted | None = None
        self._item: ExitStack | None = None
        wrap(StrategyBase, "_queue_task", self._queue_task)
        wrap(TaskExecutor, "run", self._run_task)
        wrap(TaskExecutor, "_execute", self._run_item)
        wrap(TaskExecutor, "_calculate_delegate_to", self._delegate_known)

    @contextmanager
    def holding(self, balancer: str) -> Iterator[None]:
        with self._link.turn(_turn_on(balancer)):
            self._holds_balancer = True
            try:
                yield
            finally:
                self._holds_balancer = False

    def _queue_task(self, original: Callable[..., Any], strategy: Any, host: Any, task: Any, *rest: Any) -> Any:
        self._throttle = None if self._holds_balancer else _throttle_of(task, strategy, rest[0])
        return original(strategy, host, task, *rest)

    def _run_task(self, original: Callable[..., Any], executor: Any) -> Any:
        with ExitStack() as turns:
            if self._throttle:
                turns.enter_context(self._link.turn(self._throttle))
            return original(executor)

    def _run_item(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with ExitStack() as self._item:
            return original(*args, **kwargs)

    def _delegate_known(self, original: Callable[..., Any], executor: Any, *args: Any) -> None:
        original(executor, *args)
        # Before the task's arguments are templated, since a lookup in them may read the file.
        if self._item and not self._holds_balancer and (host := self._contended_host(executor._task, executor._host)):
            item, self._item = self._item, None
            item.enter_context(self._link.turn(_turn_on(host)))

    def _contended_host(self, task: Any, host: Any) -> str | None:
        action = tasks.action_of(task)
        target = str(task.delegate_to or host.name)
        if action in tasks.EDITS_A_FILE:
            on_controller = not task.delegate_to and task.connection == "local" != context.CLIARGS["connection"]
            return "localhost" if on_controller else target
        one_at_a_time = self._throttle is not None and self._throttle.size == 1 and tasks.can_change(task)
        return target if target != self._host and (action in tasks.WRITES_A_FILE or one_at_a_time) else None


def _throttle_of(task: Any, strategy: Any, task_vars: Any) -> TurnWanted | None:
    if tasks.runs_once(task, strategy, task_vars):
        return TurnWanted(("run_once", task.get_path()))
    try:
        size = int(compat.template(task.throttle, strategy._loader, task_vars)) if task.throttle else 0
    except Exception:
        # Ansible reports it, when it reads the throttle itself.
        return None
    # Under Ansible two throttled tasks never overlap either, so all with the same throttle share its places.
    return TurnWanted(("throttle",), size) if size > 0 else None
