"""Loads configuration, inventory, vault and playbooks once, the way ansible-playbook does."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import ansible.cli.playbook
from ansible import constants, context
from ansible.executor import playbook_executor
from ansible.executor.stats import AggregateStats
from ansible.playbook import Playbook
from ansible.plugins.loader import module_loader
from ansible.vars.hostvars import HostVars

from orchestrator.errors import EMPTY_LIMIT, RollError
from orchestrator.hooks import shipped_hooks
from orchestrator.messages import Sources
from orchestrator.warm import compat
from orchestrator.warm.arguments import CommandLine
from orchestrator.warm.patching import replaced, wrap
from orchestrator.warm.sources import SourceWatch

_LISTINGS = ("listhosts", "listtasks", "listtags", "syntax")


@dataclass(frozen=True)
class LoadedPlay:
    path: str
    """The playbook as the user named it."""
    playbook_index: int
    playbook: Any
    play: Any
    title: str = ""

    @property
    def folder(self) -> str:
        return str(self.play._included_path or self.playbook._basedir)


@dataclass
class Project:
    sources: Sources
    loader: Any
    inventory: Any
    variables: Any
    passwords: Any
    plays: list[LoadedPlay] = field(default_factory=list)
    hooks: dict[str, list[LoadedPlay]] = field(default_factory=dict)
    excluded: set[str] = field(default_factory=set)
    """Hosts that joined the inventory before a resume. They are left out as --limit would leave them."""
    watch: Any = None
    first_read_by: dict[int, set[str]] = field(default_factory=dict)
    stats: Any = field(default_factory=AggregateStats)

    def playbook(self, index: int) -> LoadedPlay:
        """The first play of a playbook."""
        return next(loaded for loaded in self.plays if loaded.playbook_index == index)

    def host_names(self, pattern: object, **options: object) -> list[str]:
        return [host.name for host in self.inventory.get_hosts(pattern, **options)]

    def exclude(self, hosts: set[str]) -> None:
        def get_hosts(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
            found = original(*args, **options)
            return found if options.get("ignore_limits") else [host for host in found if host.name not in self.excluded]

        self.excluded = hosts
        wrap(self.inventory, "get_hosts", get_hosts)

    def executor(self, path: str, queue: object) -> Any:
        """Ansible's own executor, on a task queue of our choosing."""
        with replaced(playbook_executor, "TaskQueueManager", lambda **_: queue):
            return playbook_executor.PlaybookExecutor(
                [path], self.inventory, self.variables, self.loader, self.passwords
            )


class _Prepared(Exception):
    def __init__(self, project: Project) -> None:
        self.project = project


def load_project(sources: Sources) -> Project | None:
    """None if Ansible has answered the command by itself, as for --list-tasks."""
    # Ansible only warns, and would then roll whatever part of the fleet it could read.
    constants.INVENTORY_ANY_UNPARSED_IS_FAILED = True
    project = _prepare(sources)
    if project is None:
        return None
    # An empty --limit selects every host, and an unset shell variable is the usual way to get one.
    if context.CLIARGS["subset"] is not None and not any(name.strip("!& ") for name in project.inventory._subset):
        raise RollError(EMPTY_LIMIT)
    HostVars(project.inventory, project.variables, project.loader)
    for path in filter(None, context.CLIARGS["module_path"] or ()):
        module_loader.add_directory(path)
    compat.share_module_cache()
    project.watch = SourceWatch(project.loader)
    for index, path in enumerate(context.CLIARGS["args"]):
        read_before = set(project.loader._FILE_CACHE)
        project.plays += _load_playbook(project, path, index)
        project.first_read_by[index] = set(project.loader._FILE_CACHE) - read_before
    project.plays = list(_titled(project.plays))
    for path in sources.hooks:
        project.hooks[path] = _load_playbook(project, _as_installed_here(path, sources), 0)
    for loaded in (*project.plays, *(each for hook in project.hooks.values() for each in hook)):
        project.watch.add_playbook(loaded.folder)
    return project


def load_again(project: Project, index: int) -> None:
    """Ansible loads a playbook only when those before it have run, and they may have written part of it."""
    for path in project.first_read_by[index]:
        project.loader._FILE_CACHE.pop(path, None)
    numbers = [number for number, loaded in enumerate(project.plays) if loaded.playbook_index == index]
    path = project.playbook(index).path
    plays = _load_playbook(project, path, index)
    if len(plays) != len(numbers):
        raise RollError(f"{path} has gained or lost plays since the run began. Run it by itself.")
    for number, loaded in zip(numbers, plays, strict=True):
        project.plays[number] = replace(loaded, title=project.plays[number].title)


def _titled(plays: list[LoadedPlay]) -> Iterator[LoadedPlay]:
    seen: Counter[str] = Counter()
    for loaded in plays:
        written, file = loaded.play._ds, os.path.basename(loaded.play.get_path().rpartition(":")[0])
        title = " ".join(str(written.get("name") or f"{file}: {written.get('hosts')}").split())
        seen[title] += 1
        yield replace(loaded, title=title if seen[title] == 1 else f"{title} ({seen[title]})")


def _as_installed_here(hook: str, sources: Sources) -> str:
    theirs = sources.handover and sources.handover.shipped_hooks + os.sep
    return os.path.join(shipped_hooks(), hook.removeprefix(theirs)) if theirs and hook.startswith(theirs) else hook


def _prepare(sources: Sources) -> Project | None:
    def stop_before_running(playbooks: Any, inventory: Any, variable_manager: Any, loader: Any, passwords: Any) -> Any:
        if any(context.CLIARGS[listing] for listing in _LISTINGS):
            return playbook_executor.PlaybookExecutor(playbooks, inventory, variable_manager, loader, passwords)
        raise _Prepared(Project(sources, loader, inventory, variable_manager, passwords))

    command_line = CommandLine(sys.argv[0], sources)
    # Callback plugins report the command from here. /proc still shows the real one, without -e.
    sys.argv = command_line.args
    try:
        with replaced(ansible.cli.playbook, "PlaybookExecutor", stop_before_running):
            command_line.run()
    except _Prepared as prepared:
        return prepared.project
    except SystemExit as exited:
        if exited.code:
            raise RollError(f"Ansible exited while loading: {exited.code}") from None
    return None


def _load_playbook(project: Project, path: str, index: int) -> list[LoadedPlay]:
    loaded = []

    def load_and_keep(*args: object, **kwargs: object) -> object:
        loaded.append(Playbook.load(*args, **kwargs))
        return SimpleNamespace(get_plays=list)

    # Through the executor, which knows how to find a playbook in a collection.
    with replaced(playbook_executor, "Playbook", SimpleNamespace(load=load_and_keep)):
        project.executor(path, None).run()
    return [LoadedPlay(path, index, loaded[0], play) for play in loaded[0].get_plays()]
