"""Gives a worker's warm process what the driver's has worked out, so that nothing is worked out twice, or otherwise."""

import os
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager

from orchestrator.errors import RollError
from orchestrator.hooks import shipped_hooks
from orchestrator.messages import Handover
from orchestrator.warm import compat
from orchestrator.warm.delta import ProjectPickler, unpack
from orchestrator.warm.drivers_paths import is_workers_own
from orchestrator.warm.errors import error_text
from orchestrator.warm.fleet import own_variables
from orchestrator.warm.names import texts_in
from orchestrator.warm.packed_facts import facts_are_in_memory
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project

_RESOLVED = ("hosts", "name", "order", "serial", "strategy", "max_fail_percentage")


def hand_over(project: Project, *, has_callbacks: bool) -> Handover:
    inventory = project.inventory
    groups = {
        name: (
            group.vars,
            group.priority,
            [each.name for each in group.child_groups],
            [host.name for host in group.hosts],
        )
        for name, group in inventory.groups.items()
    }
    hosts = {name: host.vars for name, host in inventory.hosts.items()}
    beside_playbooks = {loaded.folder for plays in (project.plays, *project.hooks.values()) for loaded in plays}
    sources = (os.path.abspath(source) for source in inventory._sources if os.path.exists(source))
    beside_sources = {source if os.path.isdir(source) else os.path.dirname(source) for source in sources}
    config = str(constants.CONFIG_FILE or "")
    return Handover(
        inventory=ProjectPickler.pack((groups, hosts), project),
        facts=() if facts_are_in_memory(project.variables) else tuple(_cached_facts(project)),
        environment=dict(os.environ),
        shipped_hooks=shipped_hooks(),
        roles_path=tuple(constants.DEFAULT_ROLES_PATH),
        collections_path=tuple(constants.COLLECTIONS_PATHS),
        has_callbacks=has_callbacks,
        files=frozenset([config] if config.startswith(os.getcwd() + os.sep) else ()),
        folders=frozenset(
            [
                *(
                    os.path.join(each, name)
                    for each in beside_playbooks | beside_sources
                    for name in ("group_vars", "host_vars")
                ),
                *(os.path.join(each, "collections") for each in beside_playbooks),
            ]
        ),
    )


def take_search_paths(handover: Handover) -> None:
    """To be called before loading. What lies in the worker's own home has not been compared with the driver's."""
    constants.DEFAULT_ROLES_PATH = list(handover.roles_path)
    constants.COLLECTIONS_PATHS = list(dict.fromkeys([*handover.collections_path, *constants.COLLECTIONS_PATHS]))


def check_loaded(project: Project, compared: Set[str]) -> None:
    loaded = (path for path in project.watch.files if os.path.isfile(path) and not is_workers_own(path))
    if other := min((path for path in loaded if path not in compared), default=None):
        raise RollError(f"it has loaded {other}, which the driver has not. Give both the same roles and collections.")


def take_inventory(handover: Handover) -> None:
    """To be called before loading. A worker may lack the credentials for an inventory plugin, or get another answer."""
    taken: list[object] = []

    def parse_sources(original: Callable[..., None], inventory: Any, *args: Any, **kwargs: Any) -> None:
        if taken:
            original(inventory, *args, **kwargs)
            return
        taken.append(inventory)
        groups, hosts = unpack(handover.inventory, SimpleNamespace(loader=inventory._loader, inventory=inventory))  # type: ignore[arg-type]
        data = inventory._inventory
        for name in hosts:
            data.add_host(name)
        for name in groups:
            data.add_group(name)
        for name, (variables, priority, children, members) in groups.items():
            group = data.groups[name]
            group.vars, group.priority = variables, priority
            for child in children:
                group.add_child_group(data.groups[child])
            for member in members:
                group.add_host(data.hosts[member])
        data.reconcile_inventory()
        for name, variables in hosts.items():
            data.hosts[name].vars = variables

    wrap(InventoryManager, "parse_sources", parse_sources)


def resolved_play(project: Project, number: int, prompted: Sequence[str]) -> bytes:
    play = project.plays[number - 1].play
    answers = {name: play.vars[name] for name in prompted if name in play.vars}
    return ProjectPickler.pack((answers, {name: getattr(play, name) for name in _RESOLVED}), project)


def take_play(project: Project, number: int, resolved: bytes) -> None:
    loaded = project.plays[number - 1]
    answers, keywords = unpack(resolved, project)
    loaded.play.vars.update(answers)
    loaded.play.vars_prompt = []
    for name, value in keywords.items():
        setattr(loaded.play, name, value)
    project.loader.set_basedir(loaded.folder)


def worker_patterns(project: Project, number: int, hosts: Sequence[str]) -> dict[str, list[str]]:
    """roll_worker, for the hosts that have it: a name or glob, or several."""
    manager, name = project.variables, "roll_worker"
    project.loader.set_basedir(project.plays[number - 1].folder)
    found = list(filter(None, map(project.inventory.hosts.get, hosts)))
    groups = {group for host in found for group in host.get_groups()}
    # All of a host's variables cost a millisecond to work out, and most hosts are not tied.
    setting = {group for group in groups if name in own_variables(project, group)}
    patterns = {}
    for host in found:
        scopes = (
            manager.extra_vars,
            manager._nonpersistent_fact_cache.get(host.name, ()),
            manager._vars_cache.get(host.name, ()),
        )
        if setting.intersection(host.get_groups()) or any(
            name in each for each in (*scopes, own_variables(project, host))
        ):
            variables = manager.get_vars(host=host)
            try:
                value = compat.template(variables[name], project.loader, variables)
            except AnsibleError as error:
                raise RollError(f"roll_worker of {host.name} cannot be worked out: {error_text(error)}") from None
            texts = map(str, value) if isinstance(value, list) else texts_in(str(value) if value is not None else "")
            if names := [each.strip() for text in texts for each in text.split(",") if each.strip()]:
                patterns[host.name] = names
    return patterns


def _cached_facts(project: Project) -> Iterator[bytes]:
    for host in dict.fromkeys(["localhost", *project.inventory.hosts]):
        with suppress(KeyError):
            if facts := project.variables._fact_cache.get(host):
                yield ProjectPickler.pack(("variables", "set_host_facts", (host, dict(facts)), {}), project)
