"""Stops a task that is being tried in the job's own process, before it does what a second try would notice.

A template reaches the world only through a plugin or a call, so those are the doors that are watched.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import ansible.plugins
from ansible.inventory.data import InventoryData
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.task import Task
from ansible.plugins.loader import Jinja2Loader, PluginLoader
from jinja2.runtime import Context, LoopContext, Macro

from orchestrator.warm.patching import wrap

_ACTIONS = ("assert", "debug", "fail", "include_role", "include_tasks", "include_vars", "set_fact")
PURE_ACTIONS = frozenset(prefix + name for name in _ACTIONS for prefix in ("", "ansible.builtin.", "ansible.legacy."))

_PURE_LOOKUPS = frozenset(
    "dict env fileglob first_found indexed_items items list nested sequence subelements together varnames vars".split()  # noqa: SIM905
)
# A condition that is drawn twice has other odds.
_BY_CHANCE = frozenset({"password_hash", "random", "shuffle", "vault"})
_PURE_GLOBALS = frozenset(
    "Namespace _lookup _make_undefined _now _now_datetime _query _query_lookup _undef dict invoke_lookup range".split()  # noqa: SIM905
)
_READING_METHODS = frozenset({"copy", "count", "get", "index", "items", "keys", "values"})
_BUILTIN_PLUGINS = os.path.dirname(ansible.plugins.__file__) + os.sep


class Impure(BaseException):
    """Not an Exception, which Ansible would make into the task's result."""


class _Trial:
    running = False
    spoiled = False


def is_pure_filter(name: str, plugin: Any) -> bool:
    """Or test. Without a plugin, it is one of Jinja's own."""
    return name.rpartition(".")[2] not in _BY_CHANCE and (plugin is None or is_builtin(plugin._original_path))


@contextmanager
def trial() -> Iterator[None]:
    """Raises Impure, even if something inside has swallowed it."""
    _Trial.running, _Trial.spoiled = True, False
    try:
        yield
    finally:
        _Trial.running = False
    if _Trial.spoiled:
        raise Impure


def watch_doors() -> None:
    wrap(PluginLoader, "find_plugin_with_context", _find_plugin)
    wrap(PluginLoader, "get_with_context", _get_plugin)
    wrap(Jinja2Loader, "get_with_context", _get_filter)
    wrap(Context, "call", _call)
    wrap(Task, "post_validate", _template_arguments)
    wrap(DataLoader, "find_vars_files", _find_vars_files)
    wrap(InventoryData, "_create_implicit_localhost", _find_localhost)


def _stop() -> NoReturn:
    _Trial.spoiled = True
    raise Impure


def is_builtin(path: object) -> bool:
    return str(path).startswith(_BUILTIN_PLUGINS)


def _find_plugin(original: Callable[..., Any], loader: Any, *args: Any, **kwargs: Any) -> Any:
    found = original(loader, *args, **kwargs)
    # A module is only named here, not run. Any other plugin is about to be imported.
    if _Trial.running and found.resolved and loader.package != "ansible.modules":
        path = found.plugin_resolved_path
        name = os.path.basename(path).removesuffix(".py")
        if not is_builtin(path) or (loader.subdir == "lookup_plugins" and name not in _PURE_LOOKUPS):
            _stop()
    return found


def _get_plugin(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    got = original(*args, **kwargs)
    # A vars plugin is kept from its first use, and not looked for again.
    if _Trial.running and got.object is not None and not is_builtin(got.object._original_path):
        _stop()
    return got


def _get_filter(original: Callable[..., Any], loader: Any, name: str, *args: Any, **kwargs: Any) -> Any:
    if _Trial.running and "." in name and not name.startswith(("ansible.builtin.", "ansible.legacy.")):
        _stop()
    got = original(loader, name, *args, **kwargs)
    if _Trial.running and not is_pure_filter(name, got.object):
        _stop()
    return got


def _call(original: Callable[..., Any], context: Any, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
    if _Trial.running and not _only_reads(callee):
        _stop()
    return original(context, callee, *args, **kwargs)


def _only_reads(callee: Any) -> bool:
    """`list.append` and its like would change a variable for later tasks too."""
    if isinstance(callee, Macro | LoopContext):
        return True
    owner, name = getattr(callee, "__self__", None), getattr(callee, "__name__", None)
    if isinstance(owner, str | LoopContext):
        return True
    return isinstance(name, str) and name in (_READING_METHODS if isinstance(owner, dict | list) else _PURE_GLOBALS)


def _template_arguments(original: Callable[..., Any], task: Any, *args: Any, **kwargs: Any) -> Any:
    # Ansible gets here once the task's condition has held, and for each include around the task.
    if _Trial.running and task.action not in PURE_ACTIONS and not hasattr(task, "statically_loaded"):
        _stop()
    return original(task, *args, **kwargs)


def _find_vars_files(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    # Ansible remembers what it finds. A worker would forget, and see the file that a later task writes.
    if _Trial.running:
        _stop()
    return original(*args, **kwargs)


def _find_localhost(original: Callable[..., Any], inventory: Any, name: str) -> Any:
    # It keeps the name by which it is first asked for.
    if _Trial.running and not inventory.localhost:
        _stop()
    return original(inventory, name)
