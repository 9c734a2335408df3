"""Runs a task that is skipped, or only works on variables, without forking a worker for it.

The worker's own code runs, on copies of what it changes, and what it sends is held back. If the task turns out to
need more, nothing has happened yet, and the worker is forked after all.
"""

from collections.abc import Callable
from copy import copy
from functools import partial
from types import SimpleNamespace
from typing import Any

from ansible.executor.process import worker as worker_module
from ansible.plugins.strategy import StrategyBase
from ansible.utils.display import Display

from orchestrator.warm import compat, purity
from orchestrator.warm.patching import replaced, wrap

_STRATEGIES = frozenset(f"ansible.plugins.strategy.{name}" for name in ("linear", "free", "host_pinned"))
# These wait, or take turns with other jobs.
_NEED_A_WORKER = ("async_val", "delegate_to", "retries", "run_once", "throttle", "timeout", "until")
_CONTAINERS = (dict, list)


class _Batch:
    is_one_host = False


def run_tasks_in_place() -> None:
    purity.watch_doors()
    wrap(StrategyBase, "_queue_task", _queue_task)
    wrap(worker_module.WorkerProcess, "start", _start)
    # It takes a pipe and three semaphores, so it is made only for a worker that is forked.
    wrap(worker_module, "WorkerQueue", lambda original, **kwargs: partial(original, **kwargs))


def _queue_task(original: Callable[..., Any], strategy: Any, *args: Any, **kwargs: Any) -> Any:
    # In a larger batch, one host's result would be in before the next host had begun the same task.
    _Batch.is_one_host = len(strategy._hosts_cache) == 1 and _is_ansibles(strategy)
    return original(strategy, *args, **kwargs)


def _is_ansibles(strategy: Any) -> bool:
    return type(strategy).__module__ in _STRATEGIES and purity.is_builtin(strategy._original_path)


def _start(original: Callable[..., None], worker: Any) -> None:
    messages = _try(worker) if _Batch.is_one_host and _is_worth_trying(worker._task) else None
    if messages is None:
        worker.worker_queue = worker.worker_queue()
        original(worker)
        return
    for message in messages:
        with worker._final_q._wlock:
            worker._final_q._writer.send_bytes(message)


def _is_worth_trying(task: Any) -> bool:
    if not (task.action in purity.PURE_ACTIONS or task.when or task.loop is not None):
        return False
    return not (task.loop_control and task.loop_control.pause) and not any(getattr(task, k) for k in _NEED_A_WORKER)


def _try(worker: Any) -> list[bytes] | None:
    """What the worker would have sent, or None if it must be forked."""
    messages: list[bytes] = []
    held, display = _copy(worker._final_q), Display()
    held._writer = SimpleNamespace(send_bytes=lambda view: messages.append(bytes(view)))
    stand_in = _copy(worker)
    stand_in._final_q = held
    stand_in._task = _copy_task(worker._task)
    stand_in._host = _copy(worker._host)
    stand_in._play_context = _copy(worker._play_context)
    try:
        with (
            replaced(display, "_final_q", held),
            replaced(display, "set_queue", lambda _queue: None),
            replaced(worker_module, "current_worker", None),
            purity.trial(),
        ):
            compat.run_worker_here(stand_in)
    except (purity.Impure, Exception):
        return None
    return messages


def _copy_task(task: Any) -> Any:
    """Templating a task changes it, and every block and include around it."""
    copied = _copy(task)
    if loop_control := vars(task).get("_loop_control"):
        copied._loop_control = _copy(loop_control) if not isinstance(loop_control, type) else loop_control
    if task._parent is not None:
        copied._parent = _copy_task(task._parent)
    return copied


def _copy(thing: Any) -> Any:
    """With its own lists and dicts. Ansible's `copy` methods leave some state out."""
    copied = object.__new__(type(thing))
    state = vars(copied)
    state.update(vars(thing))
    state.update(
        {name: copy(value) for name, value in state.items() if isinstance(value, _CONTAINERS) and name != "_ds"}
    )
    return copied
