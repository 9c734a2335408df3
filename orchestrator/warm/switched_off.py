"""Tasks that no host will run, because a condition is false on settings that the play leaves as they are.

A mistake here would hide a hazard, so whatever is not plainly a setting counts as unknown.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import translate
from functools import cache
from typing import Any

from ansible.errors import AnsibleError
from jinja2 import Environment, TemplateError, nodes

from orchestrator.warm import compat, tasks
from orchestrator.warm.names import is_template, texts_in
from orchestrator.warm.project import Project
from orchestrator.warm.variables import Variables, as_glob
from orchestrator.warm.walk import Walk

_PURE = frozenset({"bool", "default", "int", "length", "lower", "string", "ternary"})
_NO_SETTING = ("ansible_*", "hostvars", "vars", "groups", "group_names", "play_hosts", "item")


class SwitchedOff:
    def __init__(self, project: Project, play: Any, walk: Walk, variables: Variables, walked: Sequence[Any]) -> None:
        self._loader = project.loader
        self._walk = walk
        self._variables = variables
        self._known: dict[tuple[int, str], bool] = {}
        self._scopes: dict[tuple[int, int], Mapping[str, object]] = {}
        self._values: dict[tuple[int, int, int], object] = {}
        self._setters: defaultdict[str, list[Any]] = defaultdict(list)
        changing = {*_NO_SETTING, *(prompt["name"] for prompt in play.vars_prompt or ())}
        for task in walked:
            if task.loop_control:
                changing |= {str(task.loop_control.loop_var), str(task.loop_control.index_var)}
            for name in variables.may_be_set_by(task):
                if tasks.action_of(task) == "set_fact" and name in task.args and not is_template(name):
                    self._setters[name].append(task)
                else:
                    changing.add(as_glob(name))
        self._may_change = re.compile("|".join(map(translate, changing))).match
        self._can_tell = walk.has_every_host and not is_template(play.vars_files)
        self._can_tell &= all(self.covers(task) for task in walked if self._may_set_anything(task))

    def covers(self, task: Any) -> bool:
        owners = (task, *tasks.dynamic_includes_around(task))
        return any(self.is_false(str(each), owner) for owner in owners for each in tasks.conditions_of(owner))

    def is_false(self, expression: str, task: Any) -> bool:
        """For every host, whenever it gets to the task."""
        if not self._can_tell:
            return False
        if (key := (id(task), expression)) not in self._known:
            self._known[key] = all(self._is_false_on(host, expression, task) for host in self._walk.hosts)
        return self._known[key]

    def _is_false_on(self, host: Any, expression: str, task: Any) -> bool:
        try:
            if not self._is_fixed("{{ " + expression + " }}", task, host, frozenset()):
                return False
            return compat.evaluate(expression, self._loader, self._scope(task, host)) is False
        except (AnsibleError, TemplateError):
            return False

    def _is_fixed(self, value: object, task: Any, host: Any, assumed: frozenset[tuple[int, str]]) -> bool:
        return all(
            name is not None and ((id(task), name) in assumed or self._stays(name, task, host, assumed))
            for text in texts_in(value)
            for name in _inputs(str(text))
        )

    def _stays(self, name: str, task: Any, host: Any, assumed: frozenset[tuple[int, str]]) -> bool:
        if self._may_change(name) or name not in (scope := self._scope(task, host)):
            return False
        assumed |= {(id(task), name)}
        if not self._is_fixed(scope[name], task, host, assumed):
            return False
        # Roles often settle a default with `x: "{{ true if y else x }}"`, which changes nothing while y is false.
        setters = self._setters.get(name, [])
        assumed |= {(id(setter), name) for setter in setters}
        now = self._value(scope[name], task, host)
        return all(
            self._is_fixed(self._scope(setter, host).get(name), setter, host, assumed)
            and self._is_fixed(setter.args[name], setter, host, assumed)
            and self._value(setter.args[name], setter, host) == now
            for setter in setters
        )

    def _value(self, value: object, task: Any, host: Any) -> object:
        # Each value belongs to a task or a scope that is kept, so its id is not used again.
        if (key := (id(value), id(task), id(host))) not in self._values:
            self._values[key] = compat.template(value, self._loader, self._scope(task, host))
        return self._values[key]

    def _scope(self, task: Any, host: Any) -> Mapping[str, object]:
        if (key := (id(task), id(host))) not in self._scopes:
            self._scopes[key] = self._walk.variables_on(host, task)
        return self._scopes[key]

    def _may_set_anything(self, task: Any) -> bool:
        action = tasks.action_of(task)
        return bool(
            self._walk.gave_up_on(task)
            or action in ("group_by", "add_host")
            or tasks.meta_of(task) in ("refresh_inventory", "clear_facts")
            or (action == "include_vars" and not self._variables.may_be_set_by(task))
            or (action == "include_role" and task.public)
            or (
                action == "set_fact" and (task.args.keys() & {"_raw_params", "_variable_params"} or task.delegate_facts)
            )
        )


@cache
def _inputs(text: str) -> tuple[str | None, ...]:
    """The variables that a template reads, with None for anything else that its result may depend on."""

    def read(tree: nodes.Template) -> Iterator[str | None]:
        yield from (None for _ in tree.find_all((nodes.Call, nodes.Test, nodes.Include, nodes.Import)))
        yield from (None for each in tree.find_all(nodes.Filter) if each.name not in _PURE)
        yield from (each.name for each in tree.find_all(nodes.Name))

    return tuple(read(Environment().parse(text))) if is_template(text) else ()
