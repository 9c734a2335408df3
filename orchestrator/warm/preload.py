"""Does once, before forking, what every job would otherwise do for itself."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from types import SimpleNamespace

from ansible.executor import playbook_executor
from ansible.plugins import loader as plugins
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

from orchestrator.warm import compat
from orchestrator.warm.project import Project


def load_plugins(project: Project) -> None:
    # The executor lists these for every play, only so that their settings are defined.
    for name in ("connection_loader", "shell_loader", "become_loader"):
        list(getattr(plugins, name).all(class_only=True))
        setattr(playbook_executor, name, SimpleNamespace(all=lambda **_: ()))
    list(plugins.callback_loader.all(class_only=True))


def load_variables(project: Project, hosts: Iterable[str]) -> None:
    """Read group_vars and host_vars now. A fork that read them itself would see an edit made in mid-roll."""
    found = [project.inventory.get_host(name) for name in hosts]
    groups = {group.name: group for host in found for group in host.get_groups()}
    for entities in (list(groups.values()), found):
        get_vars_from_inventory_sources(project.loader, project.inventory._sources, entities, "task")
        get_vars_from_path(project.loader, project.loader.get_basedir(), entities, "task")


def load_for_stage(project: Project, numbers: Sequence[int]) -> None:
    with suppress(Exception):
        compat.evaluate("1 | int | default(0) is defined", project.loader, {})
