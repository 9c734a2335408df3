"""For a job on a worker, compares each file that it reads with the driver's."""

import os
from collections.abc import Callable, Set
from typing import Any

from ansible.playbook.role.definition import RoleDefinition
from jinja2.loaders import FileSystemLoader, split_template_path

from orchestrator.digests import tree_digest
from orchestrator.messages import SameFile
from orchestrator.warm.drivers_paths import is_workers_own
from orchestrator.warm.link import Link
from orchestrator.warm.patching import wrap
from orchestrator.warm.sources import role_folders

# On a shared disk, a file can change between the worker's look and the driver's.
_COMPARISONS = 5


class SameFiles:
    def __init__(self, loader: Any, link: Link, compared: Set[str]) -> None:
        self._loader = loader
        self._link = link
        self._project = compared
        self._same = set(compared)
        wrap(loader, "path_dwim_relative_stack", self._find_file)
        wrap(loader, "load_from_file", self._load_file)
        wrap(RoleDefinition, "_load_role_path", self._find_role)
        wrap(FileSystemLoader, "get_source", self._include_template)

    def watch_include_vars(self, action: Any) -> None:
        def choose_folder(original: Callable[[], None]) -> None:
            original()
            self._compare(action.source_dir, only_files=os.path.isdir(action.source_dir))

        wrap(action, "_set_root_dir", choose_folder)

    def _find_file(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self._compare(path := original(*args, **kwargs))
        return path

    def _load_file(self, original: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> Any:
        self._compare(self._loader.path_dwim(name))
        return original(name, *args, **kwargs)

    def _find_role(self, original: Callable[..., Any], *args: Any) -> Any:
        name, path = original(*args)
        insides = tuple(folder + os.sep for folder in role_folders(path))
        # A role that could be foreseen was compared before the run began.
        if not any(each.startswith(insides) for each in self._project):
            for folder in insides:
                # Git leaves empty folders out.
                self._compare(folder, only_files=True)
        return name, path

    def _include_template(self, original: Callable[..., Any], loader: Any, environment: object, name: str) -> Any:
        # A plugin may use Jinja for files of its own.
        if type(environment).__module__.startswith("ansible."):
            for folder in loader.searchpath:
                self._compare(place := os.path.join(folder, *split_template_path(name)))
                if os.path.isfile(place):
                    break
        return original(loader, environment, name)

    def _compare(self, path: str, *, only_files: bool = False) -> None:
        path = os.path.abspath(path)
        if path in self._same or is_workers_own(path):
            return
        looks = (SameFile(path, tree_digest(path, only_files), only_files) for _ in range(_COMPARISONS))
        if not any(map(self._link.ask, looks)):
            self._link.give_up(f"{path} is not the same on this worker as on the driver. Copy it to the workers.")
        self._same.add(path)
