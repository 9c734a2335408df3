"""A callback that keeps what a failed task said. As a callback, it sees only what no_log lets through."""

from collections.abc import Mapping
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

    def add(self, host: str, task: Any, message: str, *, unreachable: bool = False) -> None:
        failure = Failure(host, compat.mask(message), compat.mask(task.get_name()), task.get_path(), unreachable)
        self.tasks.append((task._uuid, failure))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            self.add(result._host.name, result._task, _message(compat.returned_data(result)))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if not result._task.ignore_unreachable:
            self.add(result._host.name, result._task, _message(compat.returned_data(result)), unreachable=True)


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
