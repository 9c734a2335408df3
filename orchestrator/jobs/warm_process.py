"""The driver's end of the warm process."""

import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.channel import Channel
from orchestrator.errors import RollError
from orchestrator.findings import ControllerUse
from orchestrator.jobs.output import Printed
from orchestrator.messages import Handover, Loaded, Prompt, Refusal, Rolling, Sources
from orchestrator.outline import Fleet, FleetQuestion, Play, Survey

# Appended, not prepended: the caller may have found this package anywhere, but must not shadow the standard library.
_START = "import sys; sys.path.append(sys.argv[1]); import orchestrator.warm.main as m; m.main(*sys.argv[2:])"

Answers = Mapping[str, str | None]
Carried = tuple[Any, ...]
"""A change to what later jobs see, such as ("apply", delta, the hosts whose try it is) or ("forget_try", hosts).
The journal stores them as they are."""


class WarmProcessDied(Exception):
    pass


class WarmProcess:
    def __init__(self, folder: Path, sources: Sources, answer: Callable[[Prompt], str | Refusal]) -> None:
        self.stdout = Printed(folder / "stdout")
        self.stderr = Printed(folder / "stderr")
        self.mirror: Callable[[Carried], None] | None = None
        """Told of each change, for the warm processes of workers."""
        self._answer = answer
        ours, theirs = socket.socketpair()
        home = str(Path(__file__).parents[2])
        with theirs, self.stdout.path.open("ab") as stdout, self.stderr.path.open("ab") as stderr:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-X", "utf8", "-c", _START, home, str(folder), str(theirs.fileno())],
                cwd=sources.folder,
                env={**os.environ, **sources.environment},
                stdout=stdout,
                stderr=stderr,
                pass_fds=[theirs.fileno(), *_descriptors_named(sources)],
            )
        self._channel = Channel(ours)
        # Sent now, so that Ansible loads while the driver gets ready. Over the socket, since -e may hold secrets.
        with suppress(OSError):
            self._channel.send(("load", (sources,)))

    def loaded(self) -> Loaded:
        loaded: Loaded = self._reply()
        return loaded

    def hold(self, descriptors: list[int]) -> None:
        with suppress(OSError):
            self._channel.send(("hold", (len(descriptors),)))
            self._channel.send_descriptors(descriptors)
        self._reply()

    def survey(self, *, plan_only: bool = False) -> Survey:
        survey: Survey = self._call("foresee" if plan_only else "survey")
        return survey

    def begin_play(self, play: Play, answers: Answers, *, may_roll: bool) -> tuple[Play, Answers]:
        """Put the play's prompts, and resolve its hosts, serial and order."""
        resolved, heard = self._call("begin_play", play.number, play.findings, may_roll, answers)
        if self.mirror:
            self.mirror(("take_play", play.number, self._call("resolved_play", play.number), resolved.hosts))
        return replace(resolved, variables_set=play.variables_set), heard

    def hosts_of(self, number: int) -> tuple[str, ...]:
        hosts: tuple[str, ...] = self._call("hosts_of", number)
        return hosts

    def matching(self, pattern: str) -> tuple[str, ...]:
        hosts: tuple[str, ...] = self._call("matching", pattern)
        return hosts

    def fleet(self, asked: FleetQuestion) -> Fleet:
        fleet: Fleet = self._call("fleet", asked)
        return fleet

    def exclude(self, hosts: set[str]) -> None:
        self.carry(("exclude", hosts))

    def begin_stage(self, rolling: Rolling) -> None:
        self.carry(("begin_stage", rolling))

    def carry(self, change: Carried) -> None:
        self._call(*change)
        if self.mirror:
            self.mirror(change)

    def hand_over(self) -> Handover:
        handover: Handover = self._call("hand_over")
        return handover

    def controller_uses(self) -> dict[int | str, ControllerUse]:
        uses: dict[int | str, ControllerUse] = self._call("controller_uses")
        return uses

    def worker_patterns(self, play: int, hosts: Sequence[str]) -> dict[str, list[str]]:
        patterns: dict[str, list[str]] = self._call("worker_patterns", play, hosts)
        return patterns

    def begin_playbook(self, index: int) -> None:
        self.carry(("begin_playbook", index))

    def end_playbook(self, index: int, lost: Sequence[str]) -> None:
        self._call("end_playbook", index, lost)

    def wait(self) -> None:
        self._process.wait()

    def close(self) -> None:
        self._channel.hang_up()
        # It removes Ansible's temporary files on its way out. With a timeout, `wait` would poll.
        impatience = threading.Timer(10, self._process.kill)
        impatience.start()
        try:
            self._process.wait()
        finally:
            impatience.cancel()
        self._channel.close()

    def _call(self, method: str, *arguments: object) -> Any:
        with suppress(OSError):
            self._channel.send((method, arguments))
        return self._reply()

    def _reply(self) -> Any:
        try:
            reply = self._channel.receive()
            while isinstance(reply, Prompt):
                reply = self._channel.ask(self._answer(reply))
        except (EOFError, OSError):
            raise WarmProcessDied from None
        if isinstance(reply, Refusal):
            raise RollError(reply.message)
        return reply


def _descriptors_named(sources: Sources) -> list[int]:
    """The shell's <(command) names a descriptor, which the warm process must inherit to read."""
    named = re.findall(r"/(?:dev|proc/self)/fd/([0-9]+)", repr(sources))
    return [int(number) for number in named if os.path.exists(f"/dev/fd/{number}")]
