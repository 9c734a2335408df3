"""For a job on a worker, the driver says which files there are."""

import os
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from copy import copy
from functools import partial
from types import SimpleNamespace
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.parsing import dataloader
from ansible.playbook import helpers, included_file
from ansible.playbook.role.definition import RoleDefinition
from ansible.plugins import AnsibleJinja2Plugin

from orchestrator.hooks import shipped_hooks
from orchestrator.messages import AboutPaths, Refusal
from orchestrator.path_questions import PATH_QUESTIONS
from orchestrator.warm.link import Link
from orchestrator.warm.patching import replaced, wrap
from orchestrator.warm.purity import is_builtin


def is_workers_own(path: str) -> bool:
    """Shipped hooks as the worker has them installed, what `template` has made, and the kernel's random numbers."""
    own = (shipped_hooks(), constants.DEFAULT_LOCAL_TMP, "/proc/sys/kernel/random")
    return (path + os.sep).startswith(tuple(folder + os.sep for folder in own))


class DriversPaths:
    def __init__(self, loader: Any, link: Link, environment: Mapping[str, str], same_files: Set[str]) -> None:
        self._loader = loader
        self._link = link
        self._environment = environment
        self._environment_bytes = {os.fsencode(name): os.fsencode(value) for name, value in environment.items()}
        self._same_files = same_files
        self._agreed: set[tuple[str | bytes, ...]] = set()
        wrap(loader, "path_dwim", self._at_home)
        wrap(loader, "path_dwim_relative", self._search)
        wrap(loader, "path_dwim_relative_stack", self._search)
        self._find = loader.path_dwim_relative_stack
        wrap(RoleDefinition, "_load_role_path", self._search)
        helpers.os = included_file.os = _os_with(exists=self._exists)
        AnsibleJinja2Plugin.j2_function = property(self._filter_or_test)

    def serve_fileglob(self, lookup: Any) -> None:
        """It gives only names, so nothing in the folder needs to be the same."""
        lookup._loader = copy(self._loader)
        lookup._loader.path_dwim_relative_stack = self._find
        names = type(lookup).run.__globals__
        names["glob"] = SimpleNamespace(glob=partial(self._ask_about, "fileglob"))
        names["os"] = _os_with(isfile=lambda _match: True)

    def _filter_or_test(self, plugin: Any) -> Any:
        function = plugin._function
        if not is_builtin(getattr(plugin, "_original_path", "")):
            return function
        # Ansible's path filters are Python's functions inside a partial.
        name = getattr(next(iter(getattr(function, "args", ())), function), "__name__", None)
        if name in PATH_QUESTIONS:
            return partial(self._ask_about, name)
        return partial(self._at_home, function) if name in ("expanduser", "expandvars") else function

    def _at_home(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """With the driver's `~` and `$NAME`."""
        with replaced(os, "environ", self._environment), replaced(os, "environb", self._environment_bytes):
            return function(*args, **kwargs)

    def _search(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """First here, which shows the places to ask about, so that one message is usually enough."""
        here: dict[str | bytes, bool] = {}

        def search(exists: Callable[[str | bytes], object]) -> Any:
            with replaced(dataloader, "os", _os_with(exists=exists)):
                return self._at_home(original, *args, **kwargs)

        found = None
        with suppress(AnsibleError):
            found = search(lambda place: here.setdefault(place, os.path.exists(place)))
        if found and tuple(here) in self._agreed:
            return found
        there = dict(zip(here, self._ask("exists", list(here)), strict=True))
        # Ansible looks for vars_files again for every task.
        if there == here and isinstance(found, str) and found in self._same_files:
            self._agreed.add(tuple(here))
        return search(lambda place: there[place] if place in there else self._ask_about("exists", place))

    def _exists(self, path: str) -> object:
        return path in self._same_files or self._ask_about("exists", path)

    def _ask_about(self, question: str, path: str | bytes) -> Any:
        return self._ask(question, [path])[0]

    def _ask(self, question: str, paths: Sequence[str | bytes]) -> Any:
        folder, names = os.getcwd(), [os.fsdecode(path) for path in paths]
        asked = tuple(name for name in names if not is_workers_own(name))
        answers = self._link.ask(AboutPaths(question, folder, asked)) if asked else []
        if isinstance(answers, Refusal):
            raise AnsibleError(answers.message)
        there = dict(zip(asked, answers, strict=True))
        return [there[name] if name in there else PATH_QUESTIONS[question](folder, name) for name in names]


def _os_with(**path_functions: Callable[..., object]) -> SimpleNamespace:
    return SimpleNamespace(**{**vars(os), "path": SimpleNamespace(**{**vars(os.path), **path_functions})})
