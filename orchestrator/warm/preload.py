"""Does once, before forking, what every job would otherwise do for itself."""

import argparse
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from types import SimpleNamespace

from ansible.executor import playbook_executor
from ansible.plugins import loader as plugins
from ansible.vars.clean import clean_facts
from ansible.vars.plugins import get_vars_from_inventory_sources, get_vars_from_path

from orchestrator.warm import compat
from orchestrator.warm.failures import FailureLog
from orchestrator.warm.project import Project
from orchestrator.warm.shortcuts import take_shortcuts
from orchestrator.warm.with_mitogen import load_mitogen

_COMMON_ACTIONS = (
    "assert",
    "command",
    "copy",
    "debug",
    "fail",
    "gather_facts",
    "include_vars",
    "normal",
    "raw",
    "set_fact",
    "shell",
    "template",
)


def load_plugins(project: Project) -> None:
    take_shortcuts(project)
    # The executor lists these for every play, only so that their settings are defined.
    for name in ("connection_loader", "shell_loader", "become_loader"):
        list(getattr(plugins, name).all(class_only=True))
        setattr(playbook_executor, name, SimpleNamespace(all=lambda **_: ()))
    list(plugins.callback_loader.all(class_only=True))
    for module in ("multiprocessing.popen_fork", "multiprocessing.synchronize"):
        import_module(module)
    for strategy in ("linear", "free"):
        plugins.strategy_loader.get(strategy, class_only=True)
    load_mitogen(str(loaded.play.strategy) for loaded in project.plays)
    for action in _COMMON_ACTIONS:
        for name in (action, f"ansible.builtin.{action}", f"ansible.legacy.{action}"):
            plugins.action_loader.get(name, class_only=True)
            plugins.module_loader.find_plugin_with_context(name)
    for loader, name in (
        (plugins.callback_loader, "default"),
        (plugins.connection_loader, "local"),
        (plugins.connection_loader, "ssh"),
        (plugins.shell_loader, "sh"),
    ):
        loader.get(name, class_only=True)
    compat.load_module_codecs()
    # The ssh plugin builds a parser for each task, and the parser searches the disk for translations.
    argparse._ = cache(argparse._)  # type: ignore[attr-defined]
    argparse.ArgumentParser()
    # The first callback compiles the patterns by which Ansible names plugins.
    compat.add_callback(SimpleNamespace(_callback_plugins=[]), FailureLog())
    clean_facts({})
    # Filters and tests are loaded with the first template.
    compat.evaluate("1 | int | default(0) is defined", project.loader, {})


def load_variables(project: Project, hosts: Iterable[str]) -> None:
    """Read group_vars and host_vars now. A fork that read them itself would see an edit made in mid-roll."""
    found = [project.inventory.get_host(name) for name in hosts]
    groups = {group.name: group for host in found for group in host.get_groups()}
    for entities in (list(groups.values()), found):
        get_vars_from_inventory_sources(project.loader, project.inventory._sources, entities, "task")
        get_vars_from_path(project.loader, project.loader.get_basedir(), entities, "task")
