"""Remembers the searches for plugins that Ansible repeats, listing folders each time, for every task or job."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ansible.plugins.loader import Jinja2Loader, callback_loader, connection_loader
from jinja2.filters import FILTERS
from jinja2.tests import TESTS

from orchestrator.warm.patching import wrap

_found: dict[object, Any] = {}


def remember_searches() -> None:
    wrap(Jinja2Loader, "get_with_context", _filter)
    # The connections' names are needed to clean a host's facts.
    wrap(connection_loader, "all", partial(_all, connection_loader, "path_only"))
    wrap(callback_loader, "all", partial(_all, callback_loader, "class_only"))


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


def _all(loader: Any, form: str, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if args or kwargs != {form: True}:
        return original(*args, **kwargs)
    return iter(_once(loader, form, lambda: list(original(**kwargs))))
