"""Dataclasses as built-in values, and back. JSON can hold them, if they have no bytes."""

import dataclasses
import typing
from collections.abc import Mapping
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any


def to_plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int | float | bytes):
        return value
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(value)
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    kind: Any = type(value)
    return {name: to_plain(getattr(value, name)) for name in _fields(kind)}


def from_plain(kind: Any, value: Any) -> Any:
    """Fields that `value` lacks take their defaults, so what an older version stored still opens."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if value is None or kind in (str, int, float, bool, bytes, Any):
        return value
    if origin in (UnionType, typing.Union):
        return from_plain(next(each for each in arguments if each is not NoneType), value)
    if origin in (list, tuple, frozenset):
        return origin(from_plain(arguments[0], item) for item in value)
    if origin:
        return {key: from_plain(arguments[1], item) for key, item in value.items()}
    if issubclass(kind, Enum):
        return kind(value)
    return kind(**{name: from_plain(hint, value[name]) for name, hint in _fields(kind).items() if name in value})


@cache
def _fields(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}
