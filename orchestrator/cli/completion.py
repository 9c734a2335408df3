"""What the shell offers after Tab."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from orchestrator.errors import RollError
from orchestrator.policy.options import Option
from orchestrator.policy.values import SHIPPED_HOOKS

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], "list[CompletionItem]"]


def script(shell: str, command: click.Command) -> str:
    from click.shell_completion import get_completion_class

    kind = get_completion_class(shell)
    assert kind
    return kind(command, {}, "ansible-roll", "_ANSIBLE_ROLL_COMPLETE").source()


def files(_context: click.Context, _parameter: click.Parameter, typed: str) -> "list[CompletionItem]":
    return _paths(typed, "file")


def values_of(option: Option) -> Completer:
    def complete(_context: click.Context, _parameter: click.Parameter, typed: str) -> "list[CompletionItem]":
        if option.metavar in ("FILE", "DIR"):
            return _paths(typed, option.metavar.lower())
        if option.flag == "hooks":
            return _words(SHIPPED_HOOKS, typed) or _paths(typed, "dir")
        return _words(option.metavar.split("|"), typed) if option.metavar.islower() else []

    return complete


def runs(context: click.Context, _parameter: click.Parameter, typed: str) -> "list[CompletionItem]":
    from orchestrator.runs import Runs

    with suppress(RollError):
        return _words((str(run.id) for run in Runs(context.params.get("state_dir")).history(20)), typed)
    return []


def hosts(context: click.Context, _parameter: click.Parameter, typed: str) -> "list[CompletionItem]":
    import shlex

    from orchestrator.runs import Runs

    with suppress(RollError):
        # The shell puts a word on the command line as it is.
        return _words(
            (each for each in Runs(context.params.get("state_dir")).hosts() if shlex.quote(each) == each), typed
        )
    return []


def _words(words: Iterable[str], typed: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    return [CompletionItem(word) for word in words if word.startswith(typed)]


def _paths(typed: str, kind: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    return [CompletionItem(typed, type=kind)]
