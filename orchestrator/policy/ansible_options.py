"""Turns the library's keywords for Ansible into text. Which of them exist is for Ansible to say."""

import json
import os
from collections.abc import Mapping

from orchestrator.errors import RollError

Plain = bool | tuple[str, ...]


def plain_options(options: Mapping[str, object]) -> dict[str, Plain]:
    return {name: _plain(name, value) for name, value in options.items() if value is not None}


def _plain(name: str, value: object) -> Plain:
    if isinstance(value, bool):
        return value
    return tuple(_text(name, item) for item in (value if isinstance(value, list | tuple | set) else [value]))


def _text(name: str, value: object) -> str:
    if not isinstance(value, Mapping):
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    try:
        return json.dumps(dict(value), default=os.fspath)
    except (TypeError, ValueError) as error:
        raise RollError(f"{name} cannot be passed to Ansible: {error}. Use values that JSON can hold.") from None
