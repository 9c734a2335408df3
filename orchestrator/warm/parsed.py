"""Parses a file of variables again only if its text has changed. Ansible parses vars_files anew for every task."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from ansible.parsing.dataloader import DataLoader

from orchestrator.warm import compat
from orchestrator.warm.patching import replaced, wrap

_read_once: set[str] = set()
_kept: dict[str, tuple[object, object]] = {}


class _WatchedDisplay:
    def __init__(self, display: object) -> None:
        self._display = display
        self.was_used = False

    def __getattr__(self, name: str) -> Any:
        self.was_used = True
        return getattr(self._display, name)


def parse_once() -> None:
    wrap(DataLoader, "load", _load)


def _load(original: Callable[..., Any], loader: Any, *args: Any, **kwargs: Any) -> Any:
    if args or not (name := kwargs.get("file_name")):
        return original(loader, *args, **kwargs)
    if name not in _read_once:
        # Most files are read only once, and keeping those would cost a copy of each.
        _read_once.add(name)
        return original(loader, **kwargs)
    asked = (loader, kwargs, compat.tags_of(kwargs["data"]))
    if name in _kept and _kept[name][0] == asked:
        with suppress(RecursionError):
            return _copy(_kept[name][1], loader)
    display = _WatchedDisplay(compat.yaml_constructor.display)
    with replaced(compat.yaml_constructor, "display", display):
        parsed = original(loader, **kwargs)
    # A warning, as of a repeated key, must be given each time. A set's copy may have another order.
    if not display.was_used and "!!set" not in kwargs["data"]:
        with suppress(RecursionError):
            _kept[name] = asked, _copy(parsed, loader)
    return parsed


def _copy(parsed: object, loader: Any) -> object:
    # On 2.18 a !vault value holds the passwords, and they hold the loader with every file that it has read.
    return deepcopy(parsed, {id(secret): secret for _, secret in loader._vault.secrets or ()})
