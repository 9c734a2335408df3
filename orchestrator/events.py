"""What a run tells its observer. Each event reads as a line of text."""

import time
from dataclasses import dataclass, field

from orchestrator.messages import Failure, Step


@dataclass(frozen=True)
class Event:
    time: float = field(default_factory=time.time, kw_only=True)


@dataclass(frozen=True)
class StageStarted(Event):
    plays: tuple[int, ...]
    rolled: bool
    hosts: tuple[str, ...]
    summary: str

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class Notice(Event):
    """Something the operator should know: a hazard, one of Ansible's warnings, a stop."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Output(Event):
    """What Ansible printed. `host` is None outside a rolled host's jobs."""

    host: str | None
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class HostStarted(Event):
    host: str

    def __str__(self) -> str:
        return f"{self.host} started"


@dataclass(frozen=True)
class StepDone(Event):
    """A hook has run, or the plays between two hooks have."""

    host: str
    step: Step
    balancer: str | None = None

    def __str__(self) -> str:
        done = {Step.DRAIN: "drained", Step.PLAYS: "upgraded", Step.RESTORE: "restored"}[self.step]
        return f"{self.host} {done}{_on(self.balancer)}"


@dataclass(frozen=True)
class HostDone(Event):
    host: str
    seconds: float

    def __str__(self) -> str:
        return f"{self.host} done in {self.seconds:.1f}s"


@dataclass(frozen=True)
class HostFailed(Event):
    host: str
    step: Step
    failures: tuple[Failure, ...]
    unreachable: bool = False
    balancer: str | None = None

    def __str__(self) -> str:
        if self.step is Step.PLAYS:
            head = f"{self.host} {'unreachable' if self.unreachable else 'failed'}"
        else:
            head = f"{self.host} {self.step} failed{_on(self.balancer)}"
        lines = [
            str(failure) if failure.host == self.host else f"{failure.host}: {failure}" for failure in self.failures
        ]
        return "\n".join([head, *lines])


def _on(balancer: str | None) -> str:
    return f" on {balancer}" if balancer else ""
