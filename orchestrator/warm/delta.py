"""Carries state between processes: a job records the calls that change it, and others replay them.

Replaying calls, rather than copying values, keeps each variable's precedence, and merges
concurrent jobs one variable at a time. Pickle keeps Ansible's trust and vault tags.
"""

import io
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.host import Host
from ansible.parsing.vault import VaultLib
from ansible.plugins.loader import get_all_plugin_loaders

from orchestrator.warm import compat
from orchestrator.warm.ledger import Ledger
from orchestrator.warm.packed_facts import facts_are_in_memory
from orchestrator.warm.patching import wrap
from orchestrator.warm.project import Project

EACH_HOST = "\0each host"
"""Stands for the other hosts of the batch while a run_once task sets variables on all of them."""

_METHODS = {
    "variables": ("set_host_facts", "set_nonpersistent_facts", "set_host_variable", "clear_facts"),
    "inventory": ("add_dynamic_host", "add_dynamic_group", "refresh_inventory"),
    "stats": ("increment", "decrement", "set_custom_stats", "update_custom_stats"),
    "ledger": ("job_began", "host_ended", "shared", "host_finished", "joined"),
}
_ledgers: dict[int, Ledger] = {}


def ledger_of(project: Project) -> Ledger:
    if id(project) not in _ledgers:
        _ledgers[id(project)] = Ledger(project.inventory, partial(replay_for, project))
    return _ledgers[id(project)]


def _target(project: Project, name: str) -> Any:
    return ledger_of(project) if name == "ledger" else getattr(project, name)


class ProjectPickler(pickle.Pickler):
    """Leaves out what the other process has its own copy of, the vault passwords above all."""

    def __init__(self, file: io.BytesIO, project: Project) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._names = {id(getattr(project, name)): name for name in ("loader", "variables", "inventory")}

    def persistent_id(self, value: object) -> object:
        # On 2.18 each !vault value holds the passwords.
        if type(value) is VaultLib:
            return "vault"
        return ("host", str(value.name)) if type(value) is Host else self._names.get(id(value))  # type: ignore[attr-defined]

    def reducer_override(self, value: Any) -> Any:
        return compat.reduce_vaulted(value)

    @classmethod
    def pack(cls, value: object, project: Project) -> bytes:
        buffer = io.BytesIO()
        cls(buffer, project).dump(value)
        return buffer.getvalue()


class _ProjectUnpickler(pickle.Unpickler):
    def __init__(self, data: bytes, project: Project) -> None:
        super().__init__(io.BytesIO(data))
        self._project = project

    def persistent_load(self, name: Any) -> object:
        if isinstance(name, tuple):
            return self._project.inventory.get_host(name[1]) or Host(name[1])
        return self._project.loader._vault if name == "vault" else getattr(self._project, name)


def unpack(data: bytes, project: Project) -> Any:
    return _ProjectUnpickler(data, project).load()


def replay(project: Project, calls: Iterable[bytes]) -> None:
    for call in calls:
        target, method, args, kwargs = unpack(call, project)
        if target == "secrets":
            compat.register_secrets(args)
        elif target == "plugins":
            dict(get_all_plugin_loaders())[method].add_directory(*args, **kwargs)
        else:
            try:
                getattr(_target(project, target), method)(*args, **kwargs)
            except AnsibleError:
                # A host can leave the inventory between its group_by and the end of its job.
                if method != "add_dynamic_group":
                    raise
            if method == "refresh_inventory":
                ledger_of(project).order_groups()


def replay_for(
    project: Project, calls: Iterable[bytes], hosts: Iterable[str], *, spare_fact_cache: bool = False
) -> None:
    """Apply what a run_once task set to these hosts."""
    hosts = list(hosts)
    for call in calls if hosts else ():
        target, method, args, kwargs = unpack(call, project)
        # Writing another running host's entry in a lasting cache could undo what its own job has put there.
        if spare_fact_cache and method == "set_host_facts" and not facts_are_in_memory(project.variables):
            method = "set_nonpersistent_facts"
        for host in hosts:
            # Ansible keeps the dict that it is given, and adds the host's later variables to it.
            own = [host if _is_each_host(arg) else arg.copy() if isinstance(arg, dict) else arg for arg in args]
            getattr(_target(project, target), method)(*own, **kwargs)


class Recorder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.changes: list[bytes] = []
        self._counts: list[bytes] = []
        self._shared: list[bytes] = []
        self._changes_taken = 0
        self._new_secrets = compat.track_secrets()
        self._thread = threading.local()
        for target, methods in _METHODS.items():
            for method in methods:
                wrap(_target(project, target), method, partial(self._record, target, method))
        # Later plays use the plugins of a role that include_role has loaded.
        for name, loader in get_all_plugin_loaders():
            wrap(loader, "add_directory", partial(self._record, "plugins", name))

    def delta(self, *, counts: bool) -> tuple[bytes, ...]:
        self._record_secrets()
        return (*self.changes, *(self._counts if counts else ()))

    def take_new_changes(self) -> tuple[bytes, ...]:
        self._record_secrets()
        taken, self._changes_taken = self._changes_taken, len(self.changes)
        return tuple(self.changes[taken:])

    def take_shared(self) -> tuple[bytes, ...]:
        shared, self._shared = self._shared, []
        return tuple(shared)

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_paused = getattr(self._thread, "paused", False)
        self._thread.paused = True
        try:
            yield
        finally:
            self._thread.paused = was_paused

    def _record(self, target: str, method: str, original: Callable[..., Any], *args: object, **kwargs: object) -> Any:
        if getattr(self._thread, "paused", False):
            return original(*args, **kwargs)
        # Packed first, since Ansible goes on to change the arguments.
        call = ProjectPickler.pack((target, method, args, kwargs), self._project)
        if any(map(_is_each_host, args)):
            self._shared.append(call)
            return None
        # Only the outermost call is recorded: replaying it repeats the others.
        with self.paused():
            returned = original(*args, **kwargs)
            if method == "refresh_inventory":
                ledger_of(self._project).order_groups()
        (self._counts if target == "stats" else self.changes).append(call)
        return returned

    def _record_secrets(self) -> None:
        # Without these, a later job would print what this one masked.
        if secrets := tuple(self._new_secrets()):
            self.changes.append(ProjectPickler.pack(("secrets", "", secrets, {}), self._project))


def _is_each_host(value: object) -> bool:
    return isinstance(value, str) and value == EACH_HOST
