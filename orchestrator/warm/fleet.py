"""Describes the inventory to the driver, in plain values."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

from orchestrator.errors import RollError
from orchestrator.outline import Fleet, FleetQuestion, Hook
from orchestrator.warm import compat
from orchestrator.warm.errors import error_text
from orchestrator.warm.names import is_template, texts_in
from orchestrator.warm.project import LoadedPlay, Project

_SETTINGS = {"roll_quota": "--quota", "roll_pause": "--pause"}
_GUARDED_BALANCER = re.compile(r"roll_balancer\s*(\|\s*d(efault)?\b|is\s+(not\s+|un)?defined)")


def describe(project: Project, asked: FleetQuestion) -> Fleet:
    if asked.plays:
        project.loader.set_basedir(project.plays[asked.plays[0] - 1].folder)
    inventory = project.inventory
    hosts = [host for name in asked.hosts if (host := inventory.hosts.get(name))]
    groups = {group.name: group for host in hosts for group in host.get_groups()}
    values = {name: _host_values(project, name, asked.members) for name in asked.variables}
    _refuse_settings_elsewhere(project, asked, hosts)
    return Fleet(
        groups={name: tuple(members) for name, members in inventory.get_groups_dict().items()},
        limited=context.CLIARGS["subset"] is not None,
        balancers={pattern: tuple(project.host_names(pattern, ignore_limits=True)) for pattern in asked.balancers},
        hooks={path: _hook(project, plays) for path, plays in project.hooks.items()},
        group_settings={name: found for name, group in groups.items() if (found := _settings(project, group))},
        group_parents={name: tuple(each.name for each in group.get_ancestors()) for name, group in groups.items()},
        groups_with_own_hosts=tuple(name for name, group in groups.items() if group.hosts and name != "all"),
        host_values={name: known for name, (known, _) in values.items()},
        values_to_come=frozenset(
            name
            for name, (known, reads) in values.items()
            if asked.may_be_set(name) or (asked.plays_run_first and reads and not known.keys() >= asked.hosts)
        ),
    )


def _hook(project: Project, plays: list[LoadedPlay]) -> Hook:
    texts = [text for each in plays for text in texts_in(each.play._ds) if "roll_balancer" in text]
    return Hook(
        plays=tuple(
            None if is_template(each.play.hosts) else frozenset(project.host_names(each.play.hosts, ignore_limits=True))
            for each in plays
        ),
        needs_balancer=any(map(is_template, texts)) and not any(map(_GUARDED_BALANCER.search, texts)),
    )


def own_variables(project: Project, entity: Any) -> dict[str, Any]:
    loader = project.loader
    return {
        **entity.vars,
        **get_vars_from_inventory_sources(loader, project.inventory._sources, [entity], "task"),
        **get_vars_from_path(loader, loader.get_basedir(), [entity], "task"),
    }


def _settings(project: Project, group: Any) -> dict[str, str]:
    own = own_variables(project, group)
    settings: dict[str, str] = {}
    for name in own.keys() - _SETTINGS.keys():
        if (meant := str(name).lower().replace("-", "_")) in _SETTINGS:
            raise RollError(f"{name} on group {group.name} would be ignored. Write it as {meant}.")
    for name in _SETTINGS.keys() & own.keys():
        value = own[name]
        if is_template(value):
            try:
                value = compat.template(value, project.loader, project.variables.get_vars(host=group.get_hosts()[0]))
            except AnsibleError as error:
                raise RollError(f"{name} on group {group.name} cannot be worked out: {error_text(error)}") from None
        # In an INI file's [group:vars], Ansible takes a comment for part of the value.
        settings[name] = re.sub(r"\s+[#;].*", "", str(value))
    return settings


def _refuse_settings_elsewhere(project: Project, asked: FleetQuestion, hosts: Iterable[Any]) -> None:
    """Anywhere but on a group they would be ignored, and the roll would be wider than its author thinks."""
    scopes = [("-e", project.variables.extra_vars)]
    for number in asked.plays:
        play = project.plays[number - 1].play
        # Its vars_files may not be there until earlier plays have run.
        with suppress(AnsibleError):
            scopes.append(
                (f"play {number}", play.vars if asked.plays_run_first else project.variables.get_vars(play=play))
            )
    scopes += [(f"host {host.name}", own_variables(project, host)) for host in hosts]
    for where, variables in scopes:
        for name in _SETTINGS.keys() & variables.keys():
            raise RollError(
                f"{name} is set for {where}, but it is a variable of a group. Move it, or use {_SETTINGS[name]}."
            )


def _host_values(project: Project, name: str, hosts: Iterable[str]) -> tuple[dict[str, str], bool]:
    """The hosts that have a plain value, and whether any value is a template."""
    values, reads = {}, False
    for host in filter(None, map(project.inventory.hosts.get, sorted(hosts))):
        value = variables = project.variables.get_vars(host=host)
        try:
            for key in name.split("."):
                value = value.get(key) if isinstance(value, Mapping) else None
                if isinstance(value, str) and is_template(value):
                    reads = True
                    value = compat.template(value, project.loader, variables)
        except AnsibleError:
            continue
        if isinstance(value, str | int | float) and (text := str(value).strip()):
            values[host.name] = text
    return values, reads
