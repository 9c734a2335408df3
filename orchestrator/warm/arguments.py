"""Ansible's own parser, made to report instead of exit, and to take the library's keywords."""

import argparse
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NoReturn

from ansible.cli.playbook import PlaybookCLI

from orchestrator.errors import RollError, suggest
from orchestrator.messages import Sources

_NOT_FOR_A_ROLL = {
    "step": "--step would ask about every task on many hosts at once. Use ansible-playbook --limit HOST for that.",
    "start_at_task": "--start-at-task would leave out the start of each host's upgrade. Use --tags or --skip-tags.",
}


class CommandLine(PlaybookCLI):  # type: ignore[misc]
    def __init__(self, program: str, sources: Sources) -> None:
        super().__init__([program])
        self._sources = sources

    def init_parser(self) -> None:
        super().init_parser()
        self.parser.allow_abbrev = False
        self.parser.error = self._refuse
        playbooks = (f"./{path}" if path.startswith("-") else path for path in self._sources.playbooks)
        given = [*self._keyword_arguments(self._sources.ansible_options), *self._sources.ansible_args]
        self.args += [*playbooks, *given]
        # First, so that -e on the command line wins.
        self.args[1:1] = self._keyword_arguments(self._from_config())

    def post_process_args(self, options: argparse.Namespace) -> Any:
        for name, reason in _NOT_FOR_A_ROLL.items():
            if getattr(options, name):
                raise RollError(reason)
        return super().post_process_args(options)

    @cached_property
    def _actions(self) -> dict[str, argparse.Action]:
        return {
            name.lstrip("-").replace("-", "_"): action
            for action in self.parser._actions
            if action.option_strings
            for name in (action.dest, *action.option_strings)
            if len(name) > 2
        }

    def _from_config(self) -> dict[str, object]:
        """An option that Ansible adds up, such as -i, would otherwise give the file's inventory and the user's."""
        options = self._sources.config_options
        if not options:
            return {}
        for keyword in options.keys() - self._actions.keys():
            known = [*self._sources.own_flags, "plays", *(name.replace("_", "-") for name in self._actions)]
            hint = suggest(keyword.replace("_", "-"), known) or " See ansible-roll run --help."
            raise RollError(f"{self._sources.places[keyword]}: there is no option {keyword}.{hint}")
        unset = argparse.Namespace(**dict.fromkeys(action.dest for action in self._actions.values()))
        given = vars(self.parser.parse_known_args(self.args[1:], unset)[0])
        return {
            keyword: value
            for keyword, value in options.items()
            if (dest := self._actions[keyword].dest) == "extra_vars" or given[dest] is None
        }

    def _keyword_arguments(self, options: Mapping[str, object]) -> list[str]:
        for keyword in options.keys() - self._actions.keys():
            hint = suggest(keyword, [*self._sources.own_options, *self._actions])
            raise RollError(f"Neither ansible-roll nor ansible-playbook has an option {keyword}.{hint}")
        return [
            word for keyword, value in options.items() for word in _arguments(keyword, self._actions[keyword], value)
        ]

    def _refuse(self, message: str) -> NoReturn:
        known = [*self.parser._option_string_actions, *(f"--{flag}" for flag in self._sources.own_flags)]
        unknown = [word for word in message.split() if word.startswith("--") and word not in known]
        hint = suggest(unknown[0].partition("=")[0], known) if unknown and "unrecognized" in message else ""
        raise RollError(f"{message}.{hint} See ansible-roll run --help.")


def _arguments(keyword: str, action: argparse.Action, value: Any) -> list[str]:
    flag = next(name for name in action.option_strings if name.startswith("--"))
    if action.nargs != 0:
        if isinstance(value, bool):
            raise RollError(f"{keyword} takes a value, not {value}.")
        repeatable = isinstance(action, argparse._AppendAction) or type(action).__name__ == "PrependListAction"
        if not value and action.dest in ("tags", "inventory"):
            raise RollError(f"{keyword} is an empty list, which Ansible would read as its default. Give a value.")
        return [f"{flag}={item}" for item in (value if repeatable else [",".join(value)])]
    if isinstance(value, bool):
        return [flag] * value
    if len(value) == 1 and value[0] in tuple("0123456"):
        return [flag] * int(value[0])
    raise RollError(f"{keyword} takes True or False, not {', '.join(value)!r}.")
