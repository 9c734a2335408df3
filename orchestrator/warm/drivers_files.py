"""Shows a job on a worker the driver's files: the driver says which there are, and one that is read is compared."""

import os
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from copy import copy
from functools import partial
from types import SimpleNamespace
from typing import Any

from ansible.errors import AnsibleError, AnsibleFileNotFound
from ansible.parsing import dataloader
from ansible.plugins import AnsibleJinja2Plugin

from orchestrator.digests import tree_digest
from orchestrator.hooks import shipped_hooks
from orchestrator.messages import AboutPaths, Refusal, SameFile
from orchestrator.path_questions import PATH_QUESTIONS
from orchestrator.warm.link import Link
from orchestrator.warm.patching import replaced, wrap
from orchestrator.warm.purity import is_builtin

# On a shared disk, a file can change between the worker's look and the driver's.
_COMPARISONS = 5


class DriversFiles:
    def __init__(self, loader: Any, link: Link, same_files: Set[str]) -> None:
        self._loader = loader
        self._link = link
        self._same = set(same_files)
        self._shipped = shipped_hooks() + os.sep
        self._search_here = loader.path_dwim_relative_stack
        loader.path_dwim_relative_stack = self._find_to_read
        wrap(loader, "load_from_file", self._load_file)
        AnsibleJinja2Plugin.j2_function = property(self._filter_or_test)

    def serve_fileglob(self, lookup: Any) -> None:
        """It gives only names, so nothing in the folder needs to be the same."""
        lookup._loader = copy(self._loader)
        lookup._loader.path_dwim_relative_stack = self._search
        names = type(lookup).run.__globals__
        names["glob"] = SimpleNamespace(glob=partial(self._ask_about, "fileglob"))
        names["os"] = _os_with(isfile=lambda _match: True)

    def serve_include_vars(self, action: Any) -> None:
        def walk(original: Callable[[], Any]) -> Any:
            self._compare(action.source_dir)
            return original()

        wrap(action, "_traverse_dir_depth", walk)

    def _filter_or_test(self, plugin: Any) -> Any:
        function = plugin._function
        name = getattr(function.args[0] if isinstance(function, partial) else function, "__name__", None)
        if name in PATH_QUESTIONS and is_builtin(plugin._original_path):
            return partial(self._ask_about, name)
        return function

    def _ask_about(self, question: str, path: str | bytes) -> Any:
        return self._ask(question, [path])[0]

    def _ask(self, question: str, paths: Sequence[str | bytes]) -> Any:
        answers = self._link.ask(AboutPaths(question, os.getcwd(), tuple(map(os.fsdecode, paths))))
        if isinstance(answers, Refusal):
            raise AnsibleError(answers.message)
        return answers

    def _search(self, *args: Any, **kwargs: Any) -> Any:
        """First here, which shows the places to ask about, so that one message is usually enough."""
        places: list[bytes] = []

        def note(place: bytes) -> bool:
            places.append(place)
            return os.path.exists(place)

        def exists_there(place: bytes) -> object:
            return there[place] if place in there else self._ask_about("exists", place)

        with replaced(dataloader, "os", _os_with(exists=note)), suppress(AnsibleFileNotFound):
            if self._is_known(found := self._search_here(*args, **kwargs)):
                return found
        there = dict(zip(places, self._ask("exists", places), strict=True))
        with replaced(dataloader, "os", _os_with(exists=exists_there)):
            return self._search_here(*args, **kwargs)

    def _find_to_read(self, *args: Any, **kwargs: Any) -> Any:
        path = self._search(*args, **kwargs)
        self._compare(str(path))
        return path

    def _load_file(self, original: Callable[..., Any], name: str, *args: Any, **kwargs: Any) -> Any:
        self._compare(str(self._loader.path_dwim(name)))
        return original(name, *args, **kwargs)

    def _is_known(self, path: str) -> bool:
        path = os.path.abspath(path)
        return path in self._same or path.startswith(self._shipped)

    def _compare(self, path: str) -> None:
        if not self._is_known(path := os.path.abspath(path)):
            if not any(self._link.ask(SameFile(path, tree_digest(path))) for _ in range(_COMPARISONS)):
                raise AnsibleError(f"{path} is not the same on this worker as on the driver. Copy it to the workers.")
            self._same.add(path)


def _os_with(**path_functions: Callable[..., object]) -> SimpleNamespace:
    return SimpleNamespace(**{**vars(os), "path": SimpleNamespace(**{**vars(os.path), **path_functions})})
