"""The declared options, as click takes them."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from orchestrator.cli import completion
from orchestrator.policy.options import OPTIONS, Form, Option

F = TypeVar("F", bound=Callable[..., Any])

RUN = click.argument(
    "number", metavar="[RUN]", required=False, type=click.IntRange(1, 1 << 62), shell_complete=completion.runs
)


def with_options(is_wanted: Callable[[Option], bool]) -> Callable[[F], F]:
    def add(command: F) -> F:
        for keyword, option in reversed(list(OPTIONS.items())):
            if is_wanted(option):
                command = click.option(f"--{option.flag}", keyword, **_settings(option))(command)
        return command

    return add


def _settings(option: Option) -> dict[str, Any]:
    if option.form is Form.SWITCH:
        return {"help": option.help, "is_flag": True, "default": None}
    help = f"{option.help} Repeatable." if option.repeatable else option.help
    return {
        "help": help,
        "metavar": option.metavar,
        "multiple": option.repeatable,
        "shell_complete": completion.values_of(option),
    }
