"""The library's entry point."""

import os
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from orchestrator.driver.inbox import Inbox
from orchestrator.driver.loop import Loop
from orchestrator.driver.observer import Observer, OnEvent
from orchestrator.driver.prompts import OnPrompt
from orchestrator.driver.run import Run
from orchestrator.errors import RollError
from orchestrator.jobs.folder import make_run_folder
from orchestrator.messages import Sources
from orchestrator.policy.ansible_options import plain_options
from orchestrator.policy.options import OPTIONS, read_options
from orchestrator.result import Result

Path = str | os.PathLike[str]


class Rollout:
    """A rolling run of one or more playbooks.

    Keywords are the long options of `ansible-roll run` and of `ansible-playbook`, with underscores:
    `slots="20%"`, `quotas={"web": 2}`, `inventory="hosts.ini"`, `become=True`, `extra_vars={"version": "2.1"}`.
    `ansible_args` takes further arguments as they would be typed after `ansible-playbook`.
    """

    def __init__(self, *playbooks: Path | Sequence[Path], ansible_args: Sequence[Path] = (), **options: Any) -> None:
        if isinstance(ansible_args, str):
            raise RollError("ansible_args takes a list, with one item for each argument.")
        self._options = read_options({name: value for name, value in options.items() if name in OPTIONS})
        self._sources = Sources(
            playbooks=tuple(_paths(playbooks)),
            ansible_args=tuple(_paths(ansible_args)),
            ansible_options=plain_options({name: value for name, value in options.items() if name not in OPTIONS}),
            own_options=tuple(OPTIONS),
            own_flags=tuple(option.flag for option in OPTIONS.values()),
            hooks={step: hook.value for step, hook in self._options.hooks.items()},
            balancers=self._options.balancers.value if self._options.balancers else None,
        )
        self._inbox = Inbox()
        self._running = threading.Lock()

    def run(self, on_event: OnEvent | None = None, on_prompt: OnPrompt | None = None) -> Result:
        """Run to the end. Bad input raises RollError; failed hosts are in the result.

        `on_event` is called in this thread. `on_prompt` is called in another, for one prompt at a time;
        without it, a playbook that prompts is refused.
        """
        with self._loop(on_event, on_prompt) as loop:
            result = Run(self._options, loop, can_prompt=on_prompt is not None).execute()
        if loop.inbox.interrupted:
            raise KeyboardInterrupt
        return result

    def stop(self, *, force: bool = False) -> None:
        """Start no more hosts, and let those in progress finish and be restored; `force` ends them instead.

        Safe to call from any thread and from a signal handler. Before `run`, it stops the next run.
        """
        self._inbox.stop(force=force)

    @contextmanager
    def _loop(self, on_event: OnEvent | None, on_prompt: OnPrompt | None) -> Iterator[Loop]:
        if not self._running.acquire(blocking=False):
            raise RollError("This Rollout is already running. Wait for it to end.")
        folder = None
        try:
            folder = make_run_folder()
            sources = replace(self._sources, can_prompt=on_prompt is not None)
            with closing(Loop(folder, sources, self._inbox, Observer(on_event), on_prompt)) as loop:
                yield loop
        finally:
            if folder:
                shutil.rmtree(folder, ignore_errors=True)
            self._inbox = Inbox()
            self._running.release()


def _paths(values: Sequence[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str | os.PathLike):
            yield os.fspath(value)
        elif isinstance(value, Sequence) and not isinstance(value, bytes | Mapping):
            yield from _paths(value)
        else:
            raise RollError(f"{value!r} is not a path or an argument. Give it as text.")
