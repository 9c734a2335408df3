"""Runs the user's notification and aggregate callbacks in one process, fed by every job.

They expect one start, every result, and one recap in the same instance. In each job they would
send a mail, or overwrite a report, for every host.
"""

import os
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.playbook.base import FieldAttributeBase
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins.loader import callback_loader

from orchestrator.channel import CALLBACKS_SOCKET, Channel, listen
from orchestrator.errors import RollError
from orchestrator.messages import ForCallbacks
from orchestrator.warm import compat
from orchestrator.warm.delta import ProjectPickler, unpack
from orchestrator.warm.errors import error_text
from orchestrator.warm.link import Link
from orchestrator.warm.project import Project
from orchestrator.warm.queue import make_queue

_START = "v2_playbook_on_start"
_LISTS_OF_TASKS = frozenset(
    """_block _rescue _always _tasks _pre_tasks _post_tasks _handlers _roles _task_blocks _handler_blocks
    _compiled role_cache""".split()  # noqa: SIM905
)


def any_configured() -> bool:
    return bool(constants.CALLBACKS_ENABLED) or any(
        getattr(plugin, "CALLBACK_TYPE", "") != "stdout"
        and not getattr(plugin, "CALLBACK_NEEDS_ENABLED", getattr(plugin, "CALLBACK_NEEDS_WHITELIST", False))
        for plugin in callback_loader.all(class_only=True)
    )


class _EventPickler(ProjectPickler):
    def reducer_override(self, value: Any) -> Any:
        # A task knows its block, role and play, and through them every other task.
        if not isinstance(value, FieldAttributeBase) or isinstance(value, Task):
            return NotImplemented
        state = {name: type(kept)() if name in _LISTS_OF_TASKS and kept else kept for name, kept in vars(value).items()}
        return _blank, (type(value),), state


def _blank(kind: type) -> object:
    return object.__new__(kind)


class Callbacks:
    """A connection to the callbacks' process. What they print comes out here, as it would under Ansible."""

    def __init__(self, project: Project, folder: Path, by_way_of: Link | None = None) -> None:
        """On a worker, they are reached `by_way_of` the driver."""
        self._link = by_way_of
        self._project = project
        self._path = str(folder / CALLBACKS_SOCKET)
        self._channel: Channel | None = None
        self._new_secrets = compat.track_secrets()

    def send(self, method: str, *args: object, **kwargs: object) -> None:
        event = _EventPickler.pack((method, args, kwargs, tuple(self._new_secrets())), self._project)
        try:
            if self._link:
                printed, error = self._link.ask(ForCallbacks(event))
            else:
                self._channel = self._channel or Channel.connect(self._path)
                printed, error = self._channel.ask(event)
        except (EOFError, OSError):
            raise RollError("A callback plugin ended the run, or its process died.") from None
        sys.stdout.write(printed)
        if error:
            raise RollError(error)

    def start_playbook(self, index: int) -> None:
        self.send(_START, index)


def open_socket(folder: Path) -> Any:
    return listen(str(folder / CALLBACKS_SOCKET))


def serve(project: Project, folder: Path, listener: Any, lifeline: int) -> None:
    """The callbacks' process. It ends when `lifeline` closes."""
    queue: Any = None
    channels: list[Any] = []
    with tempfile.TemporaryFile(buffering=0, dir=folder) as printed:
        os.dup2(printed.fileno(), 1)
        while lifeline not in (ready := wait([lifeline, listener, *channels])):
            for source in ready:
                if source == listener:
                    channels.append(Channel(listener.accept()[0]))
                    continue
                channel: Any = source
                try:
                    event = channel.receive()
                except (EOFError, OSError):
                    channels.remove(channel)
                    channel.close()
                    continue
                error = None
                try:
                    queue = queue or _load(project, folder)
                    _dispatch(project, queue, event)
                except (Exception, SystemExit) as raised:
                    error = f"A callback plugin ended the run: {error_text(raised)}"
                with suppress(OSError):
                    channel.send((_take(printed), error))


def _load(project: Project, folder: Path) -> Any:
    queue = make_queue(project, folder, other_callbacks=True)
    compat.drop_stdout_callback(queue)
    return queue


def _dispatch(project: Project, queue: Any, event: bytes) -> None:
    method, args, kwargs, secrets = unpack(event, project)
    if secrets:
        compat.register_secrets(secrets)
    if method == _START:
        args = [project.playbook(args[0]).playbook]
    if method == "v2_playbook_on_play_start":
        for plugin in queue._callback_plugins:
            if hasattr(plugin, "set_play_context"):
                plugin.set_play_context(PlayContext(args[0], project.passwords))
    queue.send_callback(method, *args, **kwargs)


def _take(printed: Any) -> str:
    sys.stdout.flush()
    sys.stderr.flush()
    printed.seek(0)
    text: bytes = printed.read()
    printed.seek(0)
    printed.truncate()
    return text.decode(errors="replace")
