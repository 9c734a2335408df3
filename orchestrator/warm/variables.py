"""The variables that a task of a play reads and sets, as far as its text and its files show."""

import glob
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from orchestrator.warm import tasks
from orchestrator.warm.names import (
    Definitions,
    is_template,
    names_in,
    names_in_expressions,
    names_in_keywords,
    texts_in,
)
from orchestrator.warm.project import Project
from orchestrator.warm.walk import Walk

_TEMPLATE_LOOKUP = re.compile(r"""['"](?:ansible\.builtin\.)?template['"]\s*,\s*['"]([^'"]+)['"]""")
_TEMPLATE_INCLUDE = re.compile(r"""\{%-?\s*(?:include|import|from|extends)\s+['"]([^'"]+)['"]""")
_NO_FACT = re.compile(
    r"ansible_(?:play|ssh_(?!host_key)|become|loop|run_|skip_|role|parent|failed|search|inventory|winrm|shell"
    r"|(?:host|user|port|password|connection|python_interpreter|check_mode|diff_mode|limit|version|verbosity"
    r"|forks|managed)$)"
)
_MOST_SCOPES = 20


def as_glob(text: str) -> str:
    return re.sub(r"\{%.*%\}|\{\{.*?\}\}", "*", text, flags=re.DOTALL)


def is_fact(name: str) -> bool:
    return name.startswith("ansible_") and not _NO_FACT.match(name)


class Variables:
    def __init__(self, project: Project, play: Any, hosts: Sequence[Any], walk: Walk) -> None:
        self.host_scopes = [project.variables.get_vars(play=play, host=host) for host in hosts[:_MOST_SCOPES] or [None]]
        self._loader = project.loader
        self._walk = walk
        self._definitions = Definitions()
        self._role_scopes: dict[int, list[Mapping[str, object]]] = {}
        self._templates: dict[str, set[str]] = {}
        self._read: dict[int, set[str]] = {}
        self._set: dict[int, set[str]] = {}

    def read_by(self, task: Any) -> set[str]:
        if id(task) not in self._read:
            names = names_in_keywords(task._ds) | names_in_expressions(tasks.conditions_of(task))
            names |= names_in(task.environment)
            for parent in tasks.ancestors(task):
                names |= names_in([getattr(parent, keyword, None) for keyword in ("delegate_to", "throttle")])
            for name in self._template_names(task):
                names |= self._names_in_template(task, name)
            self._read[id(task)] = self.follow(names, task)
        return self._read[id(task)]

    def set_by(self, task: Any) -> set[str]:
        if id(task) not in self._set:
            names = {str(task.register)} if isinstance(task.register, str) else set(task.register or ())
            action = tasks.action_of(task)
            if action == "set_fact":
                names |= set(task.args) - {"cacheable"}
            elif action == "include_vars":
                names.update([task.args["name"]] if task.args.get("name") else self._included_names(task))
            elif action in ("package_facts", "service_facts"):
                names.add(action.replace("_facts", "s"))
            self._set[id(task)] = names
        return self._set[id(task)]

    def follow(self, names: set[str], task: Any) -> set[str]:
        return self._definitions.follow(names, [*self.host_scopes, *self._task_scopes(task)])

    def as_written(self, task: Any) -> Mapping[str, object]:
        """The task's variables on the first host, with no template worked out."""
        scopes: list[Any] = self._task_scopes(task)
        return ChainMap(*reversed(scopes[1:]), self.host_scopes[0], scopes[0])

    def _task_scopes(self, task: Any) -> list[Mapping[str, object]]:
        role = task._role
        if role and id(role) not in self._role_scopes:
            self._role_scopes[id(role)] = [role.get_default_vars(), role.get_vars(task.get_dep_chain())]
        return [*self._role_scopes.get(id(role), [{}]), task.get_vars(), task.get_include_params()]

    def may_be_set_by(self, task: Any) -> set[str]:
        """Also if facts make include_vars choose another file than it would now."""
        guessed = self._included_names(task, guess=True) if tasks.action_of(task) == "include_vars" else ()
        return {*self.set_by(task), *guessed}

    def _included_names(self, task: Any, *, guess: bool = False) -> Iterator[str]:
        """The names in each file that include_vars may load."""
        wanted = task.args.get("dir") or task.args.get("file") or task.args.get("_raw_params")
        if not isinstance(wanted, str):
            return
        known = [wanted]
        if is_template(wanted):
            known = [] if guess else self._walk.values_of(task, wanted, every_host=True)
        patterns = [*map(glob.escape, known)] or [as_glob(wanted).replace("*/", "", 1)]
        below = "/**" if task.args.get("dir") else ""
        folders = [*task.get_search_path(), self._loader.get_basedir()]
        # A guess must not search the whole project.
        subs = ("vars", "") if known else ("vars",)
        places = {Path(folder, sub, each + below) for folder in folders for sub in subs for each in patterns}
        for path in {path for place in places for path in glob.glob(str(place), recursive=bool(below))}:
            with suppress(AnsibleError, OSError, UnicodeError):
                loaded = self._loader.load_from_file(path) if path.endswith((".yml", ".yaml", ".json")) else None
                yield from map(str, loaded if isinstance(loaded, Mapping) else ())

    def _template_names(self, task: Any) -> Iterator[str]:
        if tasks.action_of(task) in ("template", "win_template") and isinstance(source := task.args.get("src"), str):
            yield from self._walk.values_of(task, source) if is_template(source) else [source]
        for text in texts_in(task._ds):
            yield from _TEMPLATE_LOOKUP.findall(text)

    def _names_in_template(self, task: Any, name: str) -> set[str]:
        try:
            path = self._loader.path_dwim_relative_stack(task.get_search_path(), "templates", name)
            if path not in self._templates:
                names = self._templates[path] = set()
                text = Path(path).read_text(errors="replace")
                names |= names_in(text)
                for included in _TEMPLATE_INCLUDE.findall(text):
                    names |= self._names_in_template(task, included)
        except (AnsibleError, OSError):
            return set()
        return self._templates[path]
