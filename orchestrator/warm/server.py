"""The warm process's loop. It runs no task and starts no thread, so it is always safe to fork."""

import gc
import json
import os
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from orchestrator.channel import WARM_SOCKET, Channel, listen
from orchestrator.errors import RollError
from orchestrator.findings import Findings
from orchestrator.messages import Handover, Loaded, Refusal, Rolling, Sources
from orchestrator.outline import Fleet, FleetQuestion, Play, Survey
from orchestrator.warm import callbacks, fleet, handover, preload, survey
from orchestrator.warm.controller import controller_uses
from orchestrator.warm.delta import replay
from orchestrator.warm.errors import error_text
from orchestrator.warm.execution import resolve
from orchestrator.warm.forks import fork
from orchestrator.warm.job import Setting
from orchestrator.warm.keeper import keep
from orchestrator.warm.loaded import describe_load
from orchestrator.warm.project import Project, load_again, load_project
from orchestrator.warm.prompts import Prompter
from orchestrator.warm.retry import write_retry_file
from orchestrator.warm.tries import Tries


class Server:
    def __init__(self, folder: Path, driver: Channel) -> None:
        self._folder = folder
        self._driver = driver
        self._listener = listen(str(folder / WARM_SOCKET))
        self._children: set[int] = set()
        self._callbacks: callbacks.Callbacks | None = None
        self._lifeline: int | None = None
        self._setting: Setting
        self._tries: Tries
        self._prompted: list[str] = []

    @property
    def _project(self) -> Project:
        return self._setting.project

    def serve(self, sources: Sources) -> None:
        try:
            self._answer(self.load, sources)
            while True:
                if self._driver.fileno() in wait([self._driver.fileno(), self._listener]):
                    method, arguments = self._driver.receive()
                    self._answer(getattr(self, method), *arguments)
                else:
                    self._start_job()
                self._children -= {pid for pid in self._children if os.waitpid(pid, os.WNOHANG)[0]}
        finally:
            if self._lifeline is not None:
                os.close(self._lifeline)
            for pid in self._children:
                os.waitpid(pid, 0)

    # What the driver may ask; see WarmProcess.

    def load(self, sources: Sources) -> Loaded:
        prompter = Prompter(self._driver.ask, can_prompt=sources.can_prompt)
        if sources.handover:
            handover.take_search_paths(sources.handover)
            handover.take_inventory(sources.handover)
        try:
            project = load_project(sources)
        except RollError:
            raise
        except Exception as error:
            # The cause is often in a warning, as for an inventory that did not parse.
            sys.stderr.flush()
            warnings = (self._folder / "stderr").read_text(errors="replace").strip()
            raise RollError(f"{error_text(error)}\n{warnings}".strip()) from None
        if project is None:
            return Loaded(listed_only=True)
        # Until now a password script could use the terminal. From here on, Ctrl-C is for the driver alone.
        os.setsid()
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        self._setting = Setting(project, self._folder, prompter)
        self._tries = Tries(project)
        return describe_load(project)

    def hold(self, count: int) -> None:
        """Share the run's locks. Every job inherits them, so they last until the last has gone."""
        for descriptor in self._driver.receive_descriptors(count):
            os.set_inheritable(descriptor, False)

    def foresee(self) -> Survey:
        """For a plan, which must set off no lookup and no callback."""
        surveyed: Survey = self._aside(lambda: survey.survey(self._project))()
        survey.run_nothing()
        return surveyed

    def survey(self) -> Survey:
        reading = self._aside(lambda: survey.survey(self._project))
        preload.load_plugins(self._project)
        if callbacks.any_configured():
            self._start_callbacks()
        surveyed: Survey = reading()
        return surveyed

    def begin_play(
        self, number: int, findings: Findings, may_roll: bool, answers: Mapping[str, str | None]
    ) -> tuple[Play, object]:
        loaded = self._project.plays[number - 1]
        self._setting.prompter.answers = dict(answers)
        self._prompted = [prompt["name"] for prompt in loaded.play.vars_prompt or ()]
        resolve(self._project, loaded)
        if may_roll and findings.may_change:
            findings = self._aside(lambda: survey.read_again(self._project, loaded))()
        play = survey.outline(self._project, number, findings)
        self._setting.hosts_at_start[number] = play.hosts
        preload.load_variables(self._project, play.hosts)
        heard, self._setting.prompter.answers = self._setting.prompter.answers, {}
        return play, heard

    def hosts_of(self, number: int) -> tuple[str, ...]:
        return tuple(self._project.host_names(self._project.plays[number - 1].play.hosts))

    def matching(self, pattern: str) -> tuple[str, ...]:
        return tuple(self._project.host_names(pattern, ignore_limits=True))

    def fleet(self, asked: FleetQuestion) -> Fleet:
        return fleet.describe(self._project, asked)

    def exclude(self, hosts: set[str]) -> None:
        self._project.exclude(hosts)

    def begin_stage(self, rolling: Rolling) -> None:
        self._setting.rolling = rolling
        self._tries.begin_stage()
        # Otherwise each fork's first collection would touch, and so copy, every page.
        gc.freeze()

    def apply(self, delta: Sequence[bytes], tried: Sequence[str] = ()) -> None:
        with self._tries.noting(tried):
            replay(self._project, delta)
        gc.freeze()

    def forget_try(self, hosts: Sequence[str]) -> None:
        self._tries.forget(hosts)

    def begin_playbook(self, index: int) -> None:
        if index:
            load_again(self._project, index)
        if self._callbacks:
            self._callbacks.start_playbook(index)

    def end_playbook(self, index: int, lost: Sequence[str]) -> None:
        stats = self._project.stats
        write_retry_file(self._project.playbook(index).playbook._file_name, lost)
        if constants.SHOW_CUSTOM_STATS and stats.custom:
            Display().display(f"Custom stats: {json.dumps(stats.custom, default=str, sort_keys=True)}")
        if self._callbacks:
            self._callbacks.send("v2_playbook_on_stats", stats)

    # For a cluster: first on the driver, then on a worker.

    def hand_over(self) -> Handover:
        return handover.hand_over(self._project, has_callbacks=self._setting.has_callbacks)

    def controller_uses(self) -> object:
        return self._aside(lambda: controller_uses(self._project))()

    def resolved_play(self, number: int) -> bytes:
        return handover.resolved_play(self._project, number, self._prompted)

    def worker_patterns(self, number: int, hosts: Sequence[str]) -> dict[str, list[str]]:
        return handover.worker_patterns(self._project, number, hosts)

    def stand_ready(self, same_files: frozenset[str]) -> None:
        given = self._project.sources.handover
        assert given
        handover.check_loaded(self._project, same_files)
        replay(self._project, given.facts)
        self._setting.has_callbacks = given.has_callbacks
        self._setting.same_files = set(same_files)
        preload.load_plugins(self._project)

    def take_play(self, number: int, resolved: bytes, hosts: tuple[str, ...]) -> None:
        handover.take_play(self._project, number, resolved)
        self._setting.hosts_at_start[number] = hosts
        preload.load_variables(self._project, hosts)

    def doubt_files(self, paths: Sequence[str]) -> None:
        self._setting.same_files.difference_update(paths)

    def _answer(self, method: Callable[..., object], *arguments: object) -> None:
        try:
            reply = method(*arguments)
        except Exception as error:
            reply = Refusal(error_text(error))
        sys.stdout.flush()
        sys.stderr.flush()
        self._driver.send(reply)

    def _fork(self, work: Callable[[], None]) -> None:
        def apart() -> None:
            # Left open in a fork, these would hide this process's death.
            self._driver.close()
            self._listener.close()
            if self._lifeline is not None:
                os.close(self._lifeline)
            work()

        self._children.add(fork(apart))

    def _start_job(self) -> None:
        launcher, _ = self._listener.accept()
        with launcher, suppress(BlockingIOError):
            # If the machine has no room for another process, the launcher reports it.
            self._fork(lambda: keep(self._setting, launcher))

    def _start_callbacks(self) -> None:
        lifeline, self._lifeline = os.pipe()
        with callbacks.open_socket(self._folder) as listener:
            self._fork(lambda: callbacks.serve(self._project, self._folder, listener, lifeline))
        os.close(lifeline)
        self._callbacks = callbacks.Callbacks(self._project, self._folder)
        self._setting.has_callbacks = True

    def _aside(self, read: Callable[[], object]) -> Callable[[], Any]:
        """Start `read` in a fork, so that what it loads and caches changes nothing here. Returns its awaiter."""
        ours, theirs = map(Channel, socket.socketpair())

        def work() -> None:
            with open(os.devnull, "w") as nothing:
                for number in (1, 2):
                    os.dup2(nothing.fileno(), number)
            try:
                theirs.send(read())
            except Exception as error:
                theirs.send(Refusal(error_text(error)))

        def result() -> object:
            try:
                value = ours.receive()
            except EOFError:
                raise RollError("The process that reads the playbooks died.") from None
            finally:
                ours.close()
            if isinstance(value, Refusal):
                raise RollError(value.message)
            return value

        self._fork(work)
        theirs.close()
        return result
