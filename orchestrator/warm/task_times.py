"""A callback that shows which task a job is at, and keeps its slowest."""

import heapq
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase

from orchestrator.messages import TASK_FILE, TASK_FILE_SIZE, TaskTime
from orchestrator.warm import compat

_MOST_KEPT = 5


class TaskTimes(CallbackBase):  # type: ignore[misc]
    _load_name = "ansible_roll_task_times"

    def __init__(self, job_folder: Path) -> None:
        super().__init__()
        # A file that the driver samples costs a task far less than a message would.
        self._file = os.open(job_folder / TASK_FILE, os.O_WRONLY | os.O_CREAT, 0o600)
        self._current: tuple[str, Any, float] | None = None
        self._times: list[tuple[float, int, str, Any]] = []

    def slowest(self) -> tuple[TaskTime, ...]:
        self._end_task()
        slowest = heapq.nlargest(_MOST_KEPT, self._times)
        return tuple(TaskTime(name, task.get_path(), round(seconds, 3)) for seconds, _, name, task in slowest)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool = False) -> None:
        self._end_task()
        name = compat.mask(task.get_name())
        self._current = (name, task, time.monotonic())
        with suppress(OSError):
            os.pwrite(self._file, name.encode(errors="replace")[:TASK_FILE_SIZE].ljust(TASK_FILE_SIZE), 0)
            # For `logs --follow`.
            sys.stdout.flush()

    v2_playbook_on_handler_task_start = v2_playbook_on_task_start

    def _end_task(self) -> None:
        if self._current:
            name, task, began = self._current
            self._times.append((time.monotonic() - began, len(self._times), name, task))
            self._current = None
