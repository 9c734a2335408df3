"""The library's entry point."""

import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Self

from orchestrator.driver.inbox import Inbox
from orchestrator.driver.intent import Intent, RestoreAsked
from orchestrator.driver.loaded import loaded_project
from orchestrator.driver.notify import notify
from orchestrator.driver.observer import Observer, OnEvent
from orchestrator.driver.prompts import OnPrompt
from orchestrator.errors import EMPTY_LIMIT, RollError, suggest
from orchestrator.events import Notice, RunEnded
from orchestrator.plan import Plan
from orchestrator.policy.call import Call
from orchestrator.policy.options import OPTIONS, Options
from orchestrator.result import ExitCode, Result
from orchestrator.runs import Runs
from orchestrator.store.archive import Archive
from orchestrator.store.records import StoredRun

Path = str | os.PathLike[str]


class Rollout:
    """A rolling run of one or more playbooks.

    Keywords are the long options of `ansible-roll run` and of `ansible-playbook`, with underscores:
    `slots="20%"`, `quotas={"web": 2}`, `inventory="hosts.ini"`, `become=True`, `extra_vars={"version": "2.1"}`.
    `ansible_args` takes further arguments as they would be typed after `ansible-playbook`.
    """

    _intent: Intent
    _inbox: Inbox
    _running: threading.Lock

    def __init__(self, *playbooks: Path | Sequence[Path], ansible_args: Sequence[Path] = (), **options: Any) -> None:
        call = Call.of(playbooks, ansible_args, options)
        self._set_up(Intent(call, *call.read()))

    @classmethod
    def resuming(cls, run: int | None = None, **options: Any) -> Self:
        """The rest of an unfinished run, by default the latest. `options` are those of `ansible-roll resume`."""
        runs = Runs(options.get("state_dir"))
        return cls._of_stored(runs, runs.to_resume(run), options, None)

    @classmethod
    def restoring(
        cls, run: int | None = None, *, limit: str | None = None, force: bool = False, **options: Any
    ) -> Self:
        """Verifies and puts back the hosts that a run left out, by default the latest run that has any."""
        if limit is not None and not limit.strip("!&, "):
            raise RollError(EMPTY_LIMIT)
        runs = Runs(options.get("state_dir"))
        return cls._of_stored(runs, runs.to_restore(run), options, RestoreAsked(limit, force))

    @property
    def options(self) -> Options:
        return self._intent.options

    def plan(self, on_prompt: OnPrompt | None = None) -> Plan:
        """What `run` would do. It runs nothing; `on_prompt` is for passwords that loading needs."""
        from orchestrator.driver.planning import make_plan

        return make_plan(self._intent, on_prompt)

    def run(self, on_event: OnEvent | None = None, on_prompt: OnPrompt | None = None) -> Result:
        """Run to the end. Bad input raises RollError; failed hosts are in the result.

        `on_event` is called in this thread. `on_prompt` is called in another, for one prompt at a time;
        without it, a playbook that prompts is refused.
        """
        if not self._running.acquire(blocking=False):
            raise RollError("This Rollout is already running. Wait for it to end.")
        inbox, observer = self._inbox, Observer(on_event)
        try:
            with ExitStack() as loading:
                project = loading.enter_context(loaded_project(self._intent.sources, inbox, observer, on_prompt))
                # Imported now, while Ansible loads on another core.
                from orchestrator.driver.opening import Opening

                result = Opening(self._intent, project).execute(loading)
        except RollError as error:
            self._ended(error.result or Result(ExitCode.REFUSED, reason=str(error)), observer)
            raise
        finally:
            self._inbox = Inbox()
            self._running.release()
        self._ended(result, observer)
        if inbox.interrupted:
            raise KeyboardInterrupt
        return result

    def stop(self, *, force: bool = False) -> None:
        """Start no more hosts, and let those in progress finish and be restored; `force` ends them instead.

        Safe to call from any thread and from a signal handler. Before `run`, it stops the next run.
        """
        self._inbox.stop(force=force)

    def _set_up(self, intent: Intent) -> None:
        self._intent = intent
        self._inbox = Inbox()
        self._running = threading.Lock()

    def _ended(self, result: Result, observer: Observer) -> None:
        if (target := self.options.notify) and (problem := notify(target.value, result, self._intent.call.folder)):
            observer.tell(Notice(f"--notify failed: {problem}.", urgent=True))
        observer.tell(RunEnded(result))

    @classmethod
    def _of_stored(cls, runs: Runs, run: StoredRun, options: dict[str, Any], restore: RestoreAsked | None) -> Self:
        from orchestrator.driver.resuming import EarlierRun

        allowed = [keyword for keyword, option in OPTIONS.items() if option.on_resume]
        for keyword in options.keys() - allowed:
            raise RollError(
                f"A stored run keeps its {keyword}.{suggest(keyword, allowed)} These can change: {', '.join(allowed)}."
            )
        with closing(Archive(runs.folder)) as archive:
            call = EarlierRun(archive, run).call
        if any("/dev/fd/" in word or "/dev/stdin" in word for word in call.ansible_args):
            raise RollError(
                f"Run {run.id} read a pipe, such as <(command), which cannot be read again. "
                "Repeat its command with --resume."
            )
        # How the first part was shown, and leave to ignore changes, are not inherited.
        fresh = {"json": False, "quiet": False, "accept_changes": False, "resume": False}
        call = call.with_options(fresh).with_options({**options, "state_dir": runs.folder})
        rollout = cls.__new__(cls)
        rollout._set_up(replace(Intent(call, *call.read()), run=run.id, restore=restore))
        return rollout
