"""Reads a play for what would make rolling it unsafe, and for what else must be known before it starts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from orchestrator.findings import Findings, NamedHost, Spot
from orchestrator.warm import compat, tasks
from orchestrator.warm.idiom import Idioms, Named
from orchestrator.warm.lockstep import Lockstep, Placed, groups_made_by, spot
from orchestrator.warm.names import code_in, is_template, names_in, names_in_expressions
from orchestrator.warm.project import Project
from orchestrator.warm.switched_off import SwitchedOff
from orchestrator.warm.variables import Variables, is_fact
from orchestrator.warm.walk import Visit, Walk

_BATCH = frozenset({"ansible_play_batch", "play_hosts"})


class Reading:
    def __init__(self, project: Project, play: Any, hosts: Sequence[Any]) -> None:
        self._project = project
        self._play = play
        self._hosts = hosts
        self._walk = Walk(project, play, hosts)
        self._visits = list(self._walk)
        self._tasks = [visit.task for visit in self._visits]
        self._variables = Variables(project, play, hosts, self._walk)
        self.variables_set: set[str] = set().union(*map(self._variables.set_by, self._tasks))
        """The names that the play's tasks give a value."""
        self._may_change = self._walk.depends_on_variables
        # Under `free` and `host_pinned` no host does a task for another, or waits for one.
        self._in_step = [] if re.search("free|host_pinned", str(play.strategy)) else self._tasks
        self._once = {task._uuid for task in self._in_step if self._is_run_once(task)}
        self._firsts: dict[str, Named] = {}
        self._lasts: list[Any] = []
        self._find_idioms()

    def findings(self) -> Findings:
        placed = [self._place(task) for task in self._in_step]
        lockstep = Lockstep(self._project, self._play, self._variables, placed)
        changes_once = tuple(self._changes_once(placed))
        overlap = [*changes_once, *self._batch_readers()] if self._play._ds.get("serial") else []
        delegated_commands = tuple(self._delegated_commands())
        firsts = [(task, self._firsts[task._uuid]) for task in self._in_step if task._uuid in self._firsts]
        named_hosts = tuple(each for task, named in firsts if named.group for each in self._named_hosts(task, named))
        return Findings(
            does_work=any(_is_work(visit) for visit in self._visits) or bool(self._walk.unresolved),
            overlap_hazards=tuple(dict.fromkeys(overlap)),
            barrier_hazards=tuple(dict.fromkeys(lockstep.barriers)),
            batch_differences=tuple(dict.fromkeys(lockstep.differences)),
            first_host_tasks=tuple(
                spot(task, "runs on the play's first host")
                for task, named in firsts
                if not (named.group or named.of_batch)
            ),
            last_host_tasks=tuple(
                spot(task, "runs on the last host, which neither waits for the others nor holds them up")
                for task in self._lasts
            ),
            once_tasks=tuple(spot(task) for task in self._in_step if self._falls_to_first_of_batch(task)),
            changes_once=changes_once,
            named_hosts=named_hosts,
            delegated_commands=delegated_commands,
            unresolved_includes=tuple(dict.fromkeys(self._walk.unresolved)),
            groups_made=tuple(dict.fromkeys(self._groups_made())),
            may_change=self._may_change,
        )

    def certain_pauses(self, variables_set: set[str]) -> Iterator[Spot]:
        """Prompting pauses that some host will reach, whatever the run does to `variables_set`."""
        for visit in self._visits:
            task = visit.task
            if tasks.action_of(task) == "pause" and not tasks.is_timed_pause(task) and not visit.on_trouble:
                conditions = [*visit.conditions, *tasks.conditions_of(task)]
                read = self._variables.follow(names_in_expressions(conditions), task)
                if task.loop is None and visit.tags_known and read.isdisjoint(variables_set):
                    with suppress(Exception):
                        if any(self._hold(conditions, task)):
                            yield spot(task, "waits for an answer")

    def _hold(self, conditions: Sequence[object], task: Any) -> Iterator[bool]:
        """For each host. Raises if that cannot be worked out yet."""
        loader = self._project.loader
        for variables in self._walk.variables_for(task):
            yield all(compat.evaluate(f"({each}) | bool", loader, variables) in (True, "True") for each in conditions)

    def _is_settled(self, names: set[str], task: Any) -> bool:
        """Whether the play leaves these as they are now. An earlier play may not, so the play is read again."""
        self._may_change = True
        read = self._variables.follow(names, task)
        return read.isdisjoint(self.variables_set | {"hostvars"}) and not any(map(is_fact, read))

    def _is_run_once(self, task: Any) -> bool:
        if not task.run_once or tasks.is_timed_pause(task):
            return False
        if is_template(task.run_once) and self._is_settled(names_in(task.run_once), task):
            with suppress(Exception):
                loader = self._project.loader
                return any(compat.template(task.run_once, loader, each) for each in self._walk.variables_for(task))
        return True

    def _find_idioms(self) -> None:
        idioms = Idioms()
        for task in self._in_step:
            if task.when:
                variables = self._variables.as_written(task)
                if named := idioms.first_host(task, variables):
                    self._firsts[task._uuid] = named
                elif idioms.last_host(task, variables) and tasks.action_of(task) != "debug":
                    self._lasts.append(task)
            idioms.learn(task)

    def _place(self, task: Any) -> Placed:
        includes = list(tasks.dynamic_includes_around(task))
        uuids = [each._uuid for each in (task, *includes)]
        on_first_host = any(uuid in self._firsts and self._firsts[uuid].alone for uuid in uuids)
        shares = task._uuid in self._once and tasks.sets_variables(task)
        skipped = next(filter(self._is_skipped_by_some, includes), None) if shares else None
        return Placed(task, not self._once.isdisjoint(uuids), on_first_host, skipped)

    def _is_skipped_by_some(self, include: Any) -> bool:
        if include._uuid in self._once or include._uuid in self._firsts:
            return False
        name = include.args.get("_raw_params") or include.args.get("name")
        if is_template(name) and include.loop is None and len(self._walk.values_of(include, name, every_host=True)) > 1:
            return True
        conditions = tasks.conditions_of(include)
        if conditions and self._is_settled(names_in_expressions(conditions), include):
            with suppress(Exception):
                return len(set(self._hold(conditions, include))) > 1
        return bool(conditions)

    def _falls_to_first_of_batch(self, task: Any) -> bool:
        named = self._firsts.get(task._uuid)
        return (task._uuid in self._once or bool(named and named.of_batch)) and tasks.action_of(task) != "debug"

    def _named_hosts(self, task: Any, named: Named) -> Iterator[NamedHost]:
        if task._uuid in self._once or tasks.action_of(task) == "debug":
            return
        self._may_change = True
        members = self._project.host_names(self._play.hosts) if self._hosts else []
        # A group that is named outright is the same for every host.
        constant = re.fullmatch(r"""'[^']*'|"[^"]*\"""", named.group or "")
        awaited_by: defaultdict[str, set[str]] = defaultdict(set)
        for host, variables in zip(
            self._hosts[: 1 if constant else None], self._walk.variables_for(task), strict=False
        ):
            with suppress(Exception):
                first = str(compat.evaluate(named.first, self._project.loader, variables))
                awaited_by[first].update(members if constant else [host.name])
        for first, hosts in awaited_by.items():
            if first in members:
                yield NamedHost(spot(task), first, frozenset(map(str, hosts)))

    @cached_property
    def _switched_off(self) -> SwitchedOff:
        self._may_change = True
        return SwitchedOff(self._project, self._play, self._walk, self._variables, self._tasks)

    def _may_run(self, candidates: Iterable[Any]) -> Iterator[Any]:
        """One for each place in the files, however many roles include it."""
        seen = set()
        for task in candidates:
            conditional = any(each.when for each in (task, *tasks.dynamic_includes_around(task)))
            if task.get_path() not in seen and not (conditional and self._switched_off.covers(task)):
                seen.add(task.get_path() or id(task))
                yield task

    def _changes_once(self, placed: Sequence[Placed]) -> Iterator[Spot]:
        once = (each.task for each in placed if each.once and tasks.can_change(each.task))
        for task in self._may_run(task for task in once if not self._stays_per_host(task)):
            yield spot(task, "is run_once and can change something")

    def _stays_per_host(self, task: Any) -> bool:
        if any(include._uuid in self._once for include in tasks.dynamic_includes_around(task)):
            return False
        code = code_in(task.run_once)
        return len(code) == 1 and task.run_once.startswith("{{") and self._switched_off.is_false(code[0], task)

    def _batch_readers(self) -> Iterator[Spot]:
        for task in self._may_run(task for task in self._tasks if _BATCH & self._variables.read_by(task)):
            yield spot(task, f"reads {min(_BATCH & self._variables.read_by(task))}")

    def _delegated_commands(self) -> Iterator[Spot]:
        commands = (task for task in self._tasks if tasks.action_of(task) in tasks.COMMANDS and task.delegate_to)
        for task in self._may_run(task for task in commands if not self._runs_alone(task)):
            yield spot(task, f"runs a command on {task.delegate_to} without throttle: 1")

    def _runs_alone(self, task: Any) -> bool:
        return str(task.throttle) == "1" or (task._uuid in self._once and not is_template(task.run_once))

    def _groups_made(self) -> Iterator[str]:
        if self._walk.unresolved:
            yield "*"
        for task in self._tasks:
            if tasks.meta_of(task) == "refresh_inventory":
                yield "*"
            elif tasks.action_of(task) in ("group_by", "add_host"):
                yield "all"
                yield from groups_made_by(task)


def _is_work(visit: Visit) -> bool:
    task = visit.task
    passive = tasks.action_of(task) in tasks.GATHERS_FACTS | tasks.INCLUDES | {"validate_argument_spec"}
    return not (passive or visit.on_trouble or tasks.meta_of(task) in ("flush_handlers", "noop"))
