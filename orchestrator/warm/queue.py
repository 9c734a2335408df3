"""Ansible's task queue. It starts threads and takes over signals, so only a fork may have one."""

import multiprocessing
from pathlib import Path
from typing import Any

from ansible import context
from ansible.executor.task_queue_manager import TaskQueueManager

from orchestrator.warm.project import Project


def make_queue(project: Project, folder: Path, *, other_callbacks: bool) -> Any:
    # A fork skips exit handlers, so multiprocessing's own folder would stay behind.
    multiprocessing.current_process()._config["tempdir"] = str(folder)  # type: ignore[attr-defined]
    queue = TaskQueueManager(
        inventory=project.inventory,
        variable_manager=project.variables,
        loader=project.loader,
        passwords=project.passwords,
        run_additional_callbacks=other_callbacks,
        forks=context.CLIARGS["forks"],
    )
    queue.load_callbacks()
    return queue
