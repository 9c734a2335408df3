"""Finds the tasks that count on every host of one batch having got as far as they have."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook.block import Block

from orchestrator.findings import Spot
from orchestrator.warm import tasks
from orchestrator.warm.names import FIRST_HOSTS_VARS, OTHER_HOSTS_VARS, WHOLE_PLAY, texts_in
from orchestrator.warm.project import Project
from orchestrator.warm.variables import Variables, as_glob, is_fact

_PLAY_LISTS = frozenset({"ansible_play_batch", "play_hosts", "ansible_play_hosts", "ansible_play_hosts_all"})
_LOOKUPS = frozenset({"lookup", "query", "q"})


@dataclass(frozen=True)
class Placed:
    """A task, and which hosts run it."""

    task: Any
    once: bool
    """It is run_once, or an include around it is."""
    on_first_host: bool
    skipped_by_some: Any = None
    """For a run_once task, an include around it that some hosts may not enter."""


class Lockstep:
    def __init__(self, project: Project, play: Any, variables: Variables, placed: Sequence[Placed]) -> None:
        self.barriers: list[Spot] = []
        self.differences: list[Spot] = []
        self._variables = variables
        self._hosts = _hosts_of(project, play)
        self._groups = project.inventory.get_groups_dict()
        self._has_facts = all(scope.get("ansible_facts") for scope in variables.host_scopes) or (
            bool(self._hosts) and _gathered_before(project, play, self._hosts)
        )
        self._gathered = _gathers(play)
        self._change: Any = None
        self._end_host: Any = None
        self._set_by_each: set[str] = set()
        self._set_since_gate: set[str] = set()
        self._made_by_each: set[str] = set()
        self._set_by_some: list[Placed] = []
        self._gate_passed = False
        for each in placed:
            self._check(each)
            self._note(each)

    def _check(self, placed: Placed) -> None:
        task = placed.task
        if placed.once or tasks.bypasses_host_loop(task):
            if self._change and not self._only_prints(task):
                self.barriers.append(spot(task, f"runs once, and {self._would_not_wait()}"))
            elif early := self._read_early(task):
                self.barriers.append(spot(task, f"runs once, and would read {early}"))
        elif placed.on_first_host and self._change and tasks.can_change(task):
            self.differences.append(spot(task, f"runs on the first host, and {self._would_not_wait()}"))
        elif early := self._read_early(task) or (None if placed.on_first_host else self._read_of_first(task)):
            self.differences.append(spot(task, f"would read {early}"))
        if self._end_host and WHOLE_PLAY in self._variables.read_by(task):
            self.differences.append(spot(task, f"may count hosts that {title(self._end_host)} has yet to take out"))
        self.differences += self._missed_shares(task)
        if str(task.any_errors_fatal) == "True" and (block := _rescuing_block(task)):
            first = next(_tasks_in(block.rescue), task)
            self.differences.append(spot(first, "rescues an any_errors_fatal block, but only on the host that failed"))

    def _note(self, placed: Placed) -> None:
        task = placed.task
        if placed.once or placed.on_first_host or tasks.bypasses_host_loop(task):
            # Whoever waits for it gets all that the first host has set.
            self._set_since_gate.clear()
            self._gate_passed = True
            self._set_by_some += [placed] if placed.skipped_by_some else []
            return
        self._change = self._change or (task if tasks.can_change(task) else None)
        self._end_host = task if tasks.meta_of(task) == "end_host" else self._end_host
        self._gathered |= tasks.action_of(task) in tasks.GATHERS_FACTS
        names = self._variables.set_by(task)
        if tasks.action_of(task) == "group_by":
            self._made_by_each.update(groups_made_by(task))
            names = names | {"group_names"}
        self._set_by_each |= names
        self._set_since_gate |= names

    def _would_not_wait(self) -> str:
        return f"would not wait for every host to finish {title(self._change)}"

    def _only_prints(self, task: Any) -> bool:
        has_effect = task.register or task.notify or task.failed_when or self._variables.read_by(task) & _LOOKUPS
        return tasks.action_of(task) == "debug" and not has_effect

    def _read_early(self, task: Any) -> str | None:
        """What the task reads that other hosts of this play have yet to provide."""
        if not (self._set_by_each or self._gathered):
            return None
        read = self._variables.read_by(task)
        wanted = {name[1:] for name in read if name.startswith(".")}
        if "groups" in read and (group := self._unfinished_group(wanted)):
            return f"the group {group} before every host has joined it"
        if OTHER_HOSTS_VARS in read and self._reaches_play(read, wanted):
            awaited = (wanted & self._set_by_each) | self._facts_among(wanted)
            return f"{min(awaited)} before every host has set it" if awaited else None
        return None

    def _read_of_first(self, task: Any) -> str | None:
        read = self._variables.read_by(task)
        wanted = {name[1:] for name in read if name.startswith(".")}
        if FIRST_HOSTS_VARS not in read or not self._reaches_play(read, wanted):
            return None
        awaited = (wanted & self._set_since_gate) | (set() if self._gate_passed else self._facts_among(wanted))
        return f"{min(awaited)} of the first host, which may not have set it yet" if awaited else None

    def _unfinished_group(self, wanted: Set[str]) -> str | None:
        for made in sorted(self._made_by_each):
            # A name that is all template could be any group but those of the inventory.
            if made != "*" and (named := [name for name in wanted if fnmatchcase(name, made)]):
                return min(named)
        return min(self._made_by_each, default=None) if wanted.isdisjoint(self._groups) else None

    def _reaches_play(self, read: Set[str], wanted: Set[str]) -> bool:
        """Whether the hosts whose variables are read can be the play's own."""
        if read & _PLAY_LISTS or wanted & self._hosts or read & {"dict2items", ".values", ".items"}:
            return True
        groups = [self._groups[name] for name in wanted if name in self._groups]
        return "groups" in read and (not groups or any(not self._hosts.isdisjoint(group) for group in groups))

    def _facts_among(self, wanted: Set[str]) -> set[str]:
        if self._has_facts or not self._gathered:
            return set()
        given = self._variables.host_scopes[0]
        return {name for name in wanted if is_fact(name) and (name == "ansible_facts" or name not in given)}

    def _missed_shares(self, task: Any) -> Iterator[Spot]:
        for placed in self._set_by_some:
            names = self._variables.set_by(placed.task)
            inside = any(each._uuid == placed.skipped_by_some._uuid for each in tasks.includes_around(task))
            if not inside and (used := names & (self._variables.read_by(task) | self._variables.set_by(task))):
                yield spot(task, f"uses {min(used)}, which hosts that skip {title(placed.skipped_by_some)} get later")


def title(task: Any) -> str:
    return f'"{task.get_name()}"'


def spot(task: Any, what: str = "") -> Spot:
    return Spot(task.get_path(), f"{title(task)} {what}".strip())


def groups_made_by(task: Any) -> Iterator[str]:
    """Globs, for a group_by or an add_host."""
    keys = ("key", "parents", "groups", "group", "groupname", "_raw_params", "_variable_params")
    for text in texts_in([task.args.get(key) for key in keys]):
        yield from (re.sub(r"[ -]", "?", name.strip()) for name in as_glob(text).split(","))


def _rescuing_block(task: Any) -> Any:
    inner = task
    for parent in tasks.ancestors(task):
        guarded = isinstance(parent, Block) and any(each._uuid == inner._uuid for each in parent.block)
        if guarded and parent.rescue:
            return parent
        inner = parent
    return None


def _tasks_in(items: Sequence[Any]) -> Iterator[Any]:
    for item in items:
        yield from _tasks_in([*item.block, *item.always]) if isinstance(item, Block) else [item]


def _hosts_of(project: Project, play: Any) -> set[str]:
    try:
        return set(project.host_names(play.hosts))
    except AnsibleError:
        return set()


def _gathers(play: Any) -> bool:
    if play.gather_facts is None:
        return bool(constants.DEFAULT_GATHERING != "explicit")
    return bool(boolean(play.gather_facts, strict=False))


def _gathered_before(project: Project, play: Any, hosts: set[str]) -> bool:
    """Whether earlier plays gather the facts of all of these."""
    without = set(hosts)
    for earlier in (loaded.play for loaded in project.plays):
        if earlier is play or not without:
            break
        setups = [task for task in _tasks_in(earlier.compile()) if tasks.action_of(task) in tasks.GATHERS_FACTS]
        if any(task.delegate_facts for task in setups):
            without -= project.inventory.hosts.keys()
        if setups or _gathers(earlier):
            without -= _hosts_of(project, earlier)
    return not without
