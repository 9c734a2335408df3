"""Reads a task's keywords with less work. Ansible reads each of some forty several times, for every task and block."""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from ansible.playbook.base import FieldAttributeBase
from ansible.playbook.block import Block
from ansible.playbook.play_context import PlayContext
from ansible.utils.sentinel import Sentinel

from orchestrator.warm.patching import wrap

_NEEDS_NO_CONVERTING = {"bool": bool, "int": int}


@cache
def _prefixed(prefix: str, name: str) -> str:
    """Ansible builds these names at each use, and Python's caches only know a name that it has seen before."""
    return sys.intern(prefix + name)


def read_keywords_quickly() -> None:
    _list_once(FieldAttributeBase)
    PlayContext._get_parent_attribute = _own_value
    wrap(FieldAttributeBase, "post_validate", _post_validate)


def _list_once(base: Any) -> None:
    listing = vars(base)["fattributes"]

    def settle(kind: Any) -> None:
        kind.fattributes = listing.__get__(None, kind)
        for subclass in kind.__subclasses__():
            settle(subclass)

    settle(base)
    # A class that is defined later would otherwise inherit its parent's list.
    base.__init_subclass__ = classmethod(lambda kind: setattr(kind, "fattributes", listing))


def _own_value(context: Any, name: str, omit: bool = False) -> object:
    """It has no parent, which Ansible finds out by an exception at each read."""
    return Sentinel if omit else getattr(context, _prefixed("_", name), Sentinel)


def _post_validate(original: Callable[..., None], thing: Any, templar: Any) -> None:
    thing.fattributes = _WorthValidating(thing, thing.fattributes)
    try:
        original(thing, templar)
    finally:
        vars(thing).pop("fattributes", None)


class _WorthValidating:
    """Stands in for the list of keywords in the one loop that validates them, and for no other reader."""

    def __init__(self, thing: Any, keywords: dict[str, Any]) -> None:
        self._thing = thing
        self._keywords = keywords

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.items())

    def items(self) -> Iterator[tuple[str, Any]]:
        del self._thing.fattributes
        # One at a time, since validating a keyword may set a later one.
        for name, keyword in self._keywords.items():
            if keyword.static or keyword.required or not _is_left_as_it_is(self._thing, name, keyword):
                yield name, keyword


def _is_left_as_it_is(thing: Any, name: str, keyword: Any) -> bool:
    # A block's keywords are validated on the tasks that inherit them.
    if (type(thing) is Block and not keyword.always_post_validate) or (value := getattr(thing, name)) is None:
        return True
    return (
        type(value) is _NEEDS_NO_CONVERTING.get(keyword.isa)
        and getattr(thing, _prefixed("_", name), None) is value
        and keyword.alias is None
        and not hasattr(thing, _prefixed("_post_validate_", name))
    )
