"""Takes Ansible's executor through one loaded play."""

from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from ansible import constants
from ansible.executor import playbook_executor
from ansible.plugins.strategy import StrategyBase

from orchestrator.warm.patching import replaced
from orchestrator.warm.project import LoadedPlay, Project

Batches = Callable[[Any, Callable[[Any], list[Any]]], Sequence[Any]]
"""Given the resolved play and Ansible's own way to batch it, the batches to run."""


class _OnePlay(list[Any]):
    """The executor only comes back for another play if this one has not ended the playbook."""

    went_on = False

    def __iter__(self) -> Iterator[Any]:
        yield self[0]
        self.went_on = True


class _NoQueue:
    """Lets the executor prompt for and resolve a play in a process that must start no thread."""

    def __init__(self) -> None:
        self._failed_hosts: dict[str, bool] = {}
        self._unreachable_hosts: dict[str, bool] = {}
        self._stats = None

    def _ignore(self, *_args: object, **_kwargs: object) -> None:
        pass

    load_callbacks = send_callback = cleanup = _ignore


def execute(project: Project, loaded: LoadedPlay, queue: Any, batches: Batches) -> bool:
    """Returns whether Ansible would go on to the next play."""
    plays = _OnePlay([loaded.play])
    playbook = SimpleNamespace(get_plays=lambda: plays, _basedir=loaded.playbook._basedir)
    executor = project.executor(loaded.path, queue)
    native_batches = executor._get_serialized_batches
    executor._get_serialized_batches = lambda play: batches(play, native_batches)
    with (
        replaced(playbook_executor, "Playbook", SimpleNamespace(load=lambda *_args, **_kwargs: playbook)),
        replaced(constants, "RETRY_FILES_ENABLED", False),
        replaced(queue, "cleanup", lambda: None),
        replaced(StrategyBase, "_queue_task", _by_position(StrategyBase._queue_task)),
    ):
        executor.run()
    return plays.went_on


def _by_position(queue_task: Callable[..., Any]) -> Callable[..., Any]:
    """Mitogen names the arguments, and those who wrap the method take them by position."""
    return lambda strategy, host, task, task_vars, play_context: queue_task(
        strategy, host, task, task_vars, play_context
    )


def resolve(project: Project, loaded: LoadedPlay) -> None:
    """Put the play's prompts and template its keywords, as happens when a play starts."""
    execute(project, loaded, _NoQueue(), lambda _play, _native: [])
    loaded.play.vars_prompt = []
