"""Remembers two searches for plugins that Ansible repeats, listing folders each time, several times a task."""

from collections.abc import Callable
from typing import Any

from ansible.plugins.loader import Jinja2Loader, connection_loader
from jinja2.filters import FILTERS
from jinja2.tests import TESTS

from orchestrator.warm.patching import wrap

_found: dict[object, Any] = {}


def remember_searches() -> None:
    wrap(Jinja2Loader, "get_with_context", _filter)
    wrap(connection_loader, "all", _connections)


def _once(loader: Any, name: str, search: Callable[[], Any]) -> Any:
    # A role that brings plugins adds a folder.
    key = (loader.package, name, *loader._extra_dirs)
    if key not in _found:
        _found[key] = search()
    return _found[key]


def _filter(original: Callable[..., Any], loader: Any, name: str, *args: Any, **kwargs: Any) -> Any:
    """Before it takes one of Jinja's own filters or tests, Ansible looks through all of its plugins for the name."""
    if args or kwargs or not (name in FILTERS or name in TESTS):
        return original(loader, name, *args, **kwargs)
    return _once(loader, name, lambda: original(loader, name))


def _connections(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Their names are needed to clean a host's facts."""
    if args or kwargs != {"path_only": True}:
        return original(*args, **kwargs)
    return iter(_once(connection_loader, "", lambda: list(original(path_only=True))))
