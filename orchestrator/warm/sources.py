"""Which files a run is made of, so that a resume can tell whether they have changed."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import context
from ansible.playbook.role.definition import RoleDefinition

from orchestrator.warm.patching import wrap

_BESIDE_A_PLAYBOOK = ("files", "templates", "library", "module_utils", "filter_plugins")


def role_folders(role: str) -> list[str]:
    parts = ("defaults", "handlers", "meta", "tasks", "vars", *_BESIDE_A_PLAYBOOK)
    return [os.path.join(str(role), part) for part in parts]


class SourceWatch:
    def __init__(self, loader: Any) -> None:
        self.files = {os.path.abspath(value[1:]) for value in context.CLIARGS["extra_vars"] if value.startswith("@")}
        self.folders: set[str] = set()
        self._loader = loader
        self._seen: set[tuple[str, object]] = set()
        wrap(loader, "load_from_file", self._load_file)
        wrap(RoleDefinition, "_load_role_path", self._find_role)

    def add_playbook(self, folder: str) -> None:
        self.folders.update(os.path.join(folder, name) for name in _BESIDE_A_PLAYBOOK)

    def _load_file(self, original: Callable[..., Any], file_name: str, *args: Any, **kwargs: Any) -> Any:
        # Ansible asks for each file of group_vars again for every task.
        if (asked := (self._loader.get_basedir(), file_name)) not in self._seen:
            self._seen.add(asked)
            path = str(self._loader.path_dwim(file_name))
            # Variables of the inventory are where a failed host gets mended.
            if {"group_vars", "host_vars"}.isdisjoint(Path(path).parts):
                self.files.add(path)
        return original(file_name, *args, **kwargs)

    def _find_role(self, original: Callable[..., Any], *args: Any) -> Any:
        name, path = original(*args)
        self.folders.update(role_folders(path))
        return name, path
