"""Reads a play for what would make rolling it unsafe, and for what else must be known before it starts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from orchestrator.findings import Findings, Spot
from orchestrator.warm import compat, tasks
from orchestrator.warm.names import (
    Definitions,
    is_template,
    names_in,
    names_in_expressions,
    names_in_keywords,
    texts_in,
)
from orchestrator.warm.project import Project
from orchestrator.warm.walk import Visit, Walk

_BATCH = frozenset({"ansible_play_batch", "play_hosts"})
_PEERS = _BATCH | {"ansible_play_hosts", "ansible_play_hosts_all", "groups"}
_TEMPLATE_LOOKUP = re.compile(r"""['"](?:ansible\.builtin\.)?template['"]\s*,\s*['"]([^'"]+)['"]""")
_TEMPLATE_INCLUDE = re.compile(r"""\{%-?\s*(?:include|import|from|extends)\s+['"]([^'"]+)['"]""")
_MOST_SCOPES = 20


class Reading:
    def __init__(self, project: Project, play: Any, hosts: Sequence[Any]) -> None:
        self.variables_set: set[str] = set()
        """The names that the play's tasks give a value."""
        self._project = project
        self._play = play
        self._walk = Walk(project, play, hosts)
        self._visits = list(self._walk)
        self._definitions = Definitions()
        self._host_scopes = [
            project.variables.get_vars(play=play, host=host) for host in hosts[:_MOST_SCOPES] or [None]
        ]
        self._role_scopes: dict[int, list[Mapping[str, object]]] = {}
        self._templates: dict[str, set[str]] = {}
        for visit in self._visits:
            self.variables_set |= _names_set_by(visit.task)

    def findings(self) -> Findings:
        lockstep = not re.search("free|host_pinned", str(self._play.strategy))
        once = [visit.task for visit in self._visits if lockstep and _runs_once(visit)]
        first = [visit.task for visit in self._visits if lockstep and _names_first_of_play(visit.task)]
        overlap = [
            *(_spot(task, "is run_once and can change something") for task in once if tasks.can_change(task)),
            *self._batch_readers(),
        ]
        return Findings(
            does_work=any(_is_work(visit) for visit in self._visits) or bool(self._walk.unresolved),
            overlap_hazards=tuple(dict.fromkeys(overlap)),
            barrier_hazards=tuple(dict.fromkeys(self._barriers())) if lockstep else (),
            first_host_tasks=tuple(_spot(task, "runs on the play's first host") for task in first),
            delegated_commands=tuple(dict.fromkeys(self._delegated_commands())),
            unresolved_includes=tuple(dict.fromkeys(self._walk.unresolved)),
            groups_made=tuple(dict.fromkeys(self._groups_made())),
            may_change=self._walk.depends_on_variables,
        )

    def certain_pauses(self, variables_set: set[str]) -> Iterator[Spot]:
        """Prompting pauses that some host will reach, whatever the run does to `variables_set`."""
        for visit in self._visits:
            task = visit.task
            if tasks.action_of(task) == "pause" and not tasks.is_timed_pause(task) and not visit.on_trouble:
                conditions = [*visit.conditions, *tasks.conditions_of(task)]
                read = self._definitions.follow(names_in_expressions(conditions), self._scopes(task))
                if task.loop is None and read.isdisjoint(variables_set) and self._hold(conditions, task):
                    yield _spot(task, "waits for an answer")

    def _hold(self, conditions: Sequence[object], task: Any) -> bool:
        loader = self._project.loader
        with suppress(Exception):
            return any(
                all(compat.evaluate(f"({each}) | bool", loader, variables) in (True, "True") for each in conditions)
                for variables in self._walk.variables_for(task)
            )
        return False

    def _batch_readers(self) -> Iterator[Spot]:
        for visit in self._visits:
            if read := _BATCH & self._names_read(visit.task):
                yield _spot(visit.task, f"reads {min(read)}")

    def _barriers(self) -> Iterator[Spot]:
        change = None
        set_per_host: set[str] = set()
        for visit in self._visits:
            task = visit.task
            if not (_runs_once(visit) or tasks.bypasses_host_loop(task)):
                change = change or (task if tasks.can_change(task) else None)
                set_per_host |= _names_set_by(task)
            elif change:
                yield _spot(task, f"runs once, and would not wait for every host to finish {_title(change)}")
            elif "hostvars" in (read := self._names_read(task)) and read & _PEERS and (awaited := read & set_per_host):
                yield _spot(task, f"runs once, and would read {min(awaited)} before every host has set it")

    def _delegated_commands(self) -> Iterator[Spot]:
        for task in (visit.task for visit in self._visits):
            if tasks.action_of(task) in tasks.COMMANDS and task.delegate_to and str(task.throttle) != "1":
                yield _spot(task, f"runs a command on {task.delegate_to} without throttle: 1")

    def _groups_made(self) -> Iterator[str]:
        if self._walk.unresolved:
            yield "*"
        for task in (visit.task for visit in self._visits):
            if tasks.meta_of(task) == "refresh_inventory":
                yield "*"
            elif tasks.action_of(task) in ("group_by", "add_host"):
                yield "all"
                keys = ("key", "parents", "groups", "group", "groupname", "_raw_params", "_variable_params")
                for text in texts_in([task.args.get(key) for key in keys]):
                    glob = re.sub(r"\{%.*%\}|\{\{.*?\}\}", "*", text, flags=re.DOTALL)
                    yield from (re.sub(r"[ -]", "?", name.strip()) for name in glob.split(","))

    def _names_read(self, task: Any) -> set[str]:
        names = (
            names_in_keywords(task._ds) | names_in_expressions(tasks.conditions_of(task)) | names_in(task.environment)
        )
        for parent in tasks.ancestors(task):
            names |= names_in([getattr(parent, keyword, None) for keyword in ("delegate_to", "throttle")])
        for name in self._template_names(task):
            names |= self._names_in_template(task, name)
        return self._definitions.follow(names, self._scopes(task))

    def _scopes(self, task: Any) -> list[Mapping[str, object]]:
        role = task._role
        if role and id(role) not in self._role_scopes:
            self._role_scopes[id(role)] = [role.get_default_vars(), role.get_vars(task.get_dep_chain())]
        return [*self._host_scopes, *self._role_scopes.get(id(role), ()), task.get_vars(), task.get_include_params()]

    def _template_names(self, task: Any) -> Iterator[str]:
        if tasks.action_of(task) in ("template", "win_template") and isinstance(source := task.args.get("src"), str):
            yield from self._walk.values_of(task, source) if is_template(source) else [source]
        for text in texts_in(task._ds):
            yield from _TEMPLATE_LOOKUP.findall(text)

    def _names_in_template(self, task: Any, name: str) -> set[str]:
        try:
            path = self._project.loader.path_dwim_relative_stack(task.get_search_path(), "templates", name)
            if path not in self._templates:
                names = self._templates[path] = set()
                text = Path(path).read_text(errors="replace")
                names |= names_in(text)
                for included in _TEMPLATE_INCLUDE.findall(text):
                    names |= self._names_in_template(task, included)
        except (AnsibleError, OSError):
            return set()
        return self._templates[path]


def _is_work(visit: Visit) -> bool:
    task = visit.task
    passive = tasks.action_of(task) in tasks.GATHERS_FACTS | tasks.INCLUDES | {"validate_argument_spec"}
    return not (passive or visit.on_trouble or tasks.meta_of(task) in ("flush_handlers", "noop"))


def _runs_once(visit: Visit) -> bool:
    return (visit.once or bool(visit.task.run_once)) and not tasks.is_timed_pause(visit.task)


def _names_first_of_play(task: Any) -> bool:
    return (tasks.first_host_expression(task) or "").startswith("ansible_play_hosts")


def _names_set_by(task: Any) -> set[str]:
    names = names_in_expressions(task.register if isinstance(task.register, str) else list(task.register or ()))
    return names | set(task.args) - {"cacheable"} if tasks.action_of(task) == "set_fact" else names


def _title(task: Any) -> str:
    return f'"{task.get_name()}"'


def _spot(task: Any, what: str) -> Spot:
    return Spot(task.get_path(), f"{_title(task)} {what}")
