"""What the user asked for, in a form that can be stored and asked again."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from orchestrator.errors import RollError
from orchestrator.messages import Sources
from orchestrator.policy.ansible_options import plain_options
from orchestrator.policy.options import OPTIONS, Options, read_options
from orchestrator.policy.values import NO_CLUSTER

_NOT_PART_OF_THE_WORK = ("resume", "accept_changes", "state_dir", "json", "quiet")


@dataclass(frozen=True)
class Call:
    folder: str
    playbooks: tuple[str, ...]
    ansible_args: tuple[str, ...]
    options: Mapping[str, Any]
    ansible_options: Mapping[str, Any]
    environment: Mapping[str, str] = field(default_factory=dict)
    """Ansible's settings, since cron's environment is not that of whoever resumes."""

    @classmethod
    def of(cls, playbooks: Sequence[object], ansible_args: Sequence[object], keywords: Mapping[str, Any]) -> "Call":
        if isinstance(ansible_args, str):
            raise RollError("ansible_args takes a list, with one item for each argument.")
        others = plain_options({name: value for name, value in keywords.items() if name not in OPTIONS})
        return cls(
            _working_folder(),
            tuple(_paths(playbooks)),
            tuple(_paths(ansible_args)),
            _stored_form({name: value for name, value in keywords.items() if name in OPTIONS}),
            _stored_form(others),
        )

    def with_options(self, keywords: Mapping[str, Any]) -> "Call":
        return replace(self, options={**self.options, **_stored_form(keywords)})

    def with_environment(self) -> "Call":
        def is_kept(name: str) -> bool:
            is_password = name.endswith(("_PASS", "_PASSWORD", "_PASSPHRASE")) and "_ASK_" not in name
            return name.startswith("ANSIBLE_") and not name.startswith("ANSIBLE_ROLL_") and not is_password

        return replace(self, environment={name: value for name, value in os.environ.items() if is_kept(name)})

    def is_same_as(self, other: "Call") -> bool:
        def work(call: Call) -> Call:
            options = {name: value for name, value in call.options.items() if name not in _NOT_PART_OF_THE_WORK}
            return replace(call, options=options, environment={})

        return work(self) == work(other)

    def read(self) -> tuple[Options, Sources]:
        options = read_options(self.options, Path(self.folder))
        sources = Sources(
            folder=self.folder,
            environment=self.environment,
            playbooks=self.playbooks,
            ansible_args=self.ansible_args,
            ansible_options=self.ansible_options,
            own_options=tuple(OPTIONS),
            own_flags=tuple(option.flag for option in OPTIONS.values()),
        )
        if options.config:
            from orchestrator.policy.config import read_config

            config = read_config(options.config)
            options = options.over(config.options)
            sources = replace(sources, config_options=plain_options(config.ansible_options), places=config.places)
        if options.cluster and options.cluster.value == NO_CLUSTER:
            options = replace(options, cluster=None)
        every = [options, *(options.over(entry.value) for entry in options.plays)]
        hooks = dict.fromkeys(hook.value for each in every for hook in each.hook_files.values())
        return options, replace(sources, hooks=tuple(hooks))


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        raise RollError("The working folder no longer exists. Change to the project's folder.") from None


def _stored_form(options: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: object) -> object:
        if isinstance(value, Mapping | set | frozenset):
            return dict(value) if isinstance(value, Mapping) else sorted(value)
        return value.total_seconds() if isinstance(value, timedelta) else str(value)

    given = {name: value for name, value in options.items() if value is not None}
    return {name: json.loads(json.dumps(value, default=plain)) for name, value in given.items()}


def _paths(values: Sequence[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str | os.PathLike):
            yield os.fspath(value)
        elif isinstance(value, Sequence) and not isinstance(value, bytes | Mapping):
            yield from _paths(value)
        else:
            raise RollError(f"{value!r} is not a path or an argument. Give it as text.")
