"""Keeps a job on a worker from taking the worker for the controller, where the reading could not foresee it."""

from collections.abc import Callable, Set
from types import SimpleNamespace
from typing import Any

from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.loader import lookup_loader

from orchestrator.messages import Handover, Job
from orchestrator.warm.controller import RUNNING_LOOKUPS, acts_on_controller
from orchestrator.warm.drivers_paths import DriversPaths
from orchestrator.warm.link import Link
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project
from orchestrator.warm.purity import is_builtin
from orchestrator.warm.same_files import SameFiles

_WAY_OUT = "Move it to a play on localhost, or run without --cluster."


class WorkerGuard:
    def __init__(self, project: Project, job: Job, link: Link, handover: Handover, same_files: Set[str]) -> None:
        self._link = link
        self._driver = SimpleNamespace(environ=handover.environment)
        wrap(lookup_loader, "get_with_context", self._share_environment)
        if not job.may_use_worker:
            self._paths = DriversPaths(project.loader, link, handover.environment, same_files)
            self._files = SameFiles(project.loader, link, same_files)
            wrap(lookup_loader, "get_with_context", self._check_lookup)
            wrap(TaskExecutor, "_get_action_handler_with_module_context", self._check_task)

    def _share_environment(self, original: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> Any:
        found = original(name, *args, **kwargs)
        if name.rpartition(".")[2] == "env" and found.object:
            type(found.object).run.__globals__["os"] = self._driver
        return found

    def _check_lookup(self, original: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> Any:
        short = name.rpartition(".")[2]
        if short in RUNNING_LOOKUPS:
            self._link.give_up(f"The {short} lookup would run on a worker, not on the controller. {_WAY_OUT}")
        found = original(name, *args, **kwargs)
        if short == "fileglob" and found.object and is_builtin(found.object._original_path):
            self._paths.serve_fileglob(found.object)
        return found

    def _check_task(self, original: Callable[..., Any], executor: Any, *args: Any, **kwargs: Any) -> Any:
        """By now the delegate is known, and the task's condition has held."""
        if acts_on_controller(task := executor._task, executor._host.name):
            self._link.give_up(f"{task.get_path()} acts on the controller, and its job is on a worker. {_WAY_OUT}")
        action, context = original(executor, *args, **kwargs)
        if hasattr(action, "_set_root_dir"):
            self._files.watch_include_vars(action)
        return action, context
