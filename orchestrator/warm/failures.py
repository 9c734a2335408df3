"""A callback that keeps what a failed task said. As a callback, it sees only what no_log lets through."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ansible.plugins.callback import CallbackBase

from orchestrator.messages import Failure
from orchestrator.warm import compat

_LONGEST_PART = 2000
_MOST_ITEMS = 3


class FailureLog(CallbackBase):  # type: ignore[misc]
    _load_name = "ansible_roll_failures"

    def __init__(self) -> None:
        super().__init__()
        self.tasks: list[tuple[str, Failure]] = []
        """Each failure, rescued or not, with its task's id."""
        self._delegate_of_item: str | None = None
        self.fatal: set[str] = set()
        """The hosts on which a task with any_errors_fatal failed."""

    def add(self, host: str, task: Any, message: str, *, unreachable: bool = False) -> None:
        delegate = str(task.delegate_to) if unreachable and task.delegate_to and not task.no_log else None
        name = compat.mask(task.get_name())
        self.tasks.append(
            (task._uuid, Failure(host, compat.mask(message), name, task.get_path(), unreachable, delegate))
        )
        if task.any_errors_fatal:
            self.fatal.add(host)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            self.add(result._host.name, result._task, _message(compat.returned_data(result)))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if not result._task.ignore_unreachable:
            data, task = compat.returned_data(result), result._task
            self.add(result._host.name, task, _message(data), unreachable=True)
            # In a loop, the task's own delegate is a template or the last item's.
            lost = [item for item in data.get("results") or () if isinstance(item, Mapping) and item.get("unreachable")]
            if task.delegate_to and lost:
                self.tasks[-1] = (task._uuid, replace(self.tasks[-1][1], delegate=self._delegate_of_item))

    def v2_runner_item_on_failed(self, result: Any) -> None:
        if compat.returned_data(result).get("unreachable") and not result._task.no_log:
            self._delegate_of_item = result._task.delegate_to and str(result._task.delegate_to)


def _message(data: Mapping[str, Any]) -> str:
    said = [data.get(key) for key in ("censored", "msg", "reason", "stderr", "module_stderr")]
    if data.get("rc") and not data.get("stderr"):
        said.append(data.get("stdout"))
    if not any(said) and "failed_when_result" in data:
        said.append(f"failed_when: {data['failed_when_result']}")
    parts = [_shortened(str(part).strip()) for part in said if part]
    items = data.get("results") if isinstance(data.get("results"), list) else ()
    failed = [
        item for item in items or () if isinstance(item, Mapping) and (item.get("failed") or item.get("unreachable"))
    ]
    return "\n".join([*dict.fromkeys(parts), *map(_message, failed[:_MOST_ITEMS])]) or "The task gave no message."


def _shortened(text: str) -> str:
    half = _LONGEST_PART // 2
    return text if len(text) <= _LONGEST_PART else f"{text[:half]}\n[...]\n{text[-half:]}"
