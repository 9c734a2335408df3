"""Keeps a job on a worker from taking the worker for the controller, where the reading could not foresee it."""

import os
from collections.abc import Callable, Set
from types import SimpleNamespace
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.loader import lookup_loader

from orchestrator.digests import tree_digest
from orchestrator.hooks import shipped_hooks
from orchestrator.messages import Handover, Job, SameFile
from orchestrator.warm.controller import RUNNING_LOOKUPS, acts_on_controller
from orchestrator.warm.link import Link
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project

_WAY_OUT = "Move it to a play on localhost, or run without --cluster."


class WorkerGuard:
    def __init__(self, project: Project, job: Job, link: Link, handover: Handover, same_files: Set[str]) -> None:
        self._loader = project.loader
        self._link = link
        self._is_accepted = job.may_use_worker
        self._driver = SimpleNamespace(environ=handover.environment)
        self._same = set(same_files)
        self._shipped = shipped_hooks() + os.sep
        wrap(lookup_loader, "get_with_context", self._get_lookup)
        if not self._is_accepted:
            wrap(TaskExecutor, "_get_action_handler_with_module_context", self._check_task)
            wrap(self._loader, "path_dwim_relative_stack", self._find_file)
            wrap(self._loader, "load_from_file", self._load_file)

    def _check_task(self, original: Callable[..., Any], executor: Any, *args: Any, **kwargs: Any) -> Any:
        """By now the delegate is known, and the task's condition has held."""
        if acts_on_controller(executor._task, executor._host.name):
            raise AnsibleError(f"This task acts on the controller, and its job is on a worker. {_WAY_OUT}")
        return original(executor, *args, **kwargs)

    def _get_lookup(self, original: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> Any:
        short = name.rpartition(".")[2]
        if short in RUNNING_LOOKUPS and not self._is_accepted:
            raise AnsibleError(f"The {short} lookup would run on a worker, not on the controller. {_WAY_OUT}")
        found = original(name, *args, **kwargs)
        if short == "env" and found.object:
            type(found.object).run.__globals__["os"] = self._driver
        return found

    def _find_file(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        path = original(*args, **kwargs)
        self._check_file(str(path))
        return path

    def _load_file(self, original: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> Any:
        self._check_file(str(self._loader.path_dwim(name)))
        return original(name, *args, **kwargs)

    def _check_file(self, path: str) -> None:
        path = os.path.abspath(path)
        if path not in self._same and not path.startswith(self._shipped):
            if not self._link.ask(SameFile(path, tree_digest(path))):
                raise AnsibleError(f"{path} is not the same on this worker as on the driver. Copy it to the workers.")
            self._same.add(path)
