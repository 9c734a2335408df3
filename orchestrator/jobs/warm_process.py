"""The driver's end of the warm process."""

import os
import re
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from orchestrator.channel import Channel
from orchestrator.errors import RollError
from orchestrator.jobs.output import Printed
from orchestrator.messages import Loaded, Prompt, Refusal, Rolling, Sources
from orchestrator.outline import Fleet, Play, Survey

# Appended, not prepended: the caller may have found this package anywhere, but must not shadow the standard library.
_START = "import sys; sys.path.append(sys.argv[1]); import orchestrator.warm.main as m; m.main(*sys.argv[2:])"


class WarmProcessDied(Exception):
    pass


class WarmProcess:
    def __init__(self, folder: Path, sources: Sources, answer: Callable[[Prompt], str | Refusal]) -> None:
        self.stdout = Printed(folder / "stdout")
        self.stderr = Printed(folder / "stderr")
        self._answer = answer
        ours, theirs = socket.socketpair()
        home = str(Path(__file__).parents[2])
        with theirs, self.stdout.path.open("ab") as stdout, self.stderr.path.open("ab") as stderr:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-X", "utf8", "-c", _START, home, str(folder), str(theirs.fileno())],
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

    def survey(self) -> Survey:
        survey: Survey = self._call("survey")
        return survey

    def begin_play(self, play: Play, *, may_roll: bool) -> Play:
        """Put the play's prompts, and resolve its hosts, serial and order."""
        resolved: Play = self._call("begin_play", play.number, play.findings, may_roll)
        return resolved

    def hosts_of(self, number: int) -> tuple[str, ...]:
        hosts: tuple[str, ...] = self._call("hosts_of", number)
        return hosts

    def fleet(self) -> Fleet:
        fleet: Fleet = self._call("fleet")
        return fleet

    def begin_stage(self, rolling: Rolling) -> None:
        self._call("begin_stage", rolling)

    def apply(self, delta: Sequence[bytes], upgraded: str | None) -> None:
        """Replay a job's changes, so that later jobs see them. `upgraded` is the host, if they are from its plays."""
        self._call("apply", delta, upgraded)

    def begin_playbook(self, index: int) -> None:
        self._call("begin_playbook", index)

    def end_playbook(self, index: int, lost: Sequence[str]) -> None:
        self._call("end_playbook", index, lost)

    def wait(self) -> None:
        self._process.wait()

    def close(self) -> None:
        self._channel.hang_up()
        try:
            # It removes Ansible's temporary files on its way out.
            self._process.wait(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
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
