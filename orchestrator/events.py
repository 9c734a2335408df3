"""What a run tells its observer. Each event reads as a line of text, and has a JSON form."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar

from orchestrator.errors import duration_text
from orchestrator.folding import folded
from orchestrator.messages import Failure, Step, TaskTime
from orchestrator.plain import from_plain, to_plain
from orchestrator.result import Result
from orchestrator.schema import SCHEMA as SCHEMA


@dataclass(frozen=True)
class Event:
    time: float = field(default_factory=time.time, kw_only=True)
    stored: ClassVar[bool] = True
    """Whether the journal keeps it."""

    @property
    def routine(self) -> bool:
        """Too fine a detail for a log."""
        return False

    def as_json(self) -> dict[str, Any]:
        return {"schema": SCHEMA, "type": _type_name(type(self).__name__), **to_plain(self)}

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> "Event":
        event: Event = from_plain(EVENT_TYPES[data["type"]], data)
        return event


@dataclass(frozen=True)
class _Routine(Event):
    @property
    def routine(self) -> bool:
        return True


@dataclass(frozen=True)
class RunStarted(Event):
    run: int
    action: str
    """`run`, `resume` or `restore`."""

    def __str__(self) -> str:
        return {"run": "run {}", "resume": "resuming run {}", "restore": "restoring hosts of run {}"}[
            self.action
        ].format(self.run)


@dataclass(frozen=True)
class RunEnded(_Routine):
    result: Result

    def __str__(self) -> str:
        return f"ended with exit code {self.result.exit_code}"


@dataclass(frozen=True)
class StageQuota:
    label: str
    size: int
    hosts: tuple[str, ...]


@dataclass(frozen=True)
class StageStarted(Event):
    plays: tuple[int, ...]
    rolled: bool
    hosts: tuple[str, ...]
    summary: str
    slots: int = 0
    quotas: tuple[StageQuota, ...] = ()
    out: tuple[str, ...] = ()
    """Hosts that count as out of service from the start, standby hosts included."""
    batches: tuple[int, ...] = ()
    """The sizes of the batches that `serial` would make. The last repeats."""
    title: str = ""
    hooks: tuple[Step, ...] | None = None
    """The steps that have a hook. None for a native stage."""
    usual_seconds: float | None = None
    """What its hosts took in earlier runs, on average."""
    play_order: tuple[str, ...] = ()
    """The hosts as `serial` would batch them, where that differs from the order in which they start."""

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class Notice(Event):
    """Something the operator should know: a hazard, one of Ansible's warnings, a stop."""

    text: str
    urgent: bool = False
    """Worth breaking --quiet for, even if the run succeeds."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Output(Event):
    """What Ansible printed. `host` is None outside a rolled host's jobs."""

    host: str | None
    text: str
    stored = False

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class HostStarted(Event):
    host: str

    def __str__(self) -> str:
        return f"{self.host} started"


@dataclass(frozen=True)
class StepStarted(_Routine):
    host: str
    step: Step
    balancer: str | None = None
    attempt: int = 1

    def __str__(self) -> str:
        return f"{self.host} begins {self.step}{_on(self.balancer)}"


@dataclass(frozen=True)
class TaskRunning(_Routine):
    """A sample, taken about twice a second. `host` is None for a native play."""

    host: str | None
    task: str
    stored = False

    def __str__(self) -> str:
        return f"{self.host or 'the play'} is at {self.task}"


@dataclass(frozen=True)
class HostsWaiting(_Routine):
    """Why the next hosts have not started. A sample, like TaskRunning."""

    reasons: Mapping[str, tuple[str, ...]]
    stopping: bool = False
    """None of them will start: too many hosts have failed, or the run is to stop."""
    stored = False

    def __str__(self) -> str:
        return "; ".join(f"{folded(hosts, 8)} wait for {why}" for why, hosts in self.reasons.items()) or "no host waits"


@dataclass(frozen=True)
class StepDone(Event):
    host: str
    step: Step
    balancer: str | None = None
    slowest_tasks: tuple[TaskTime, ...] = ()
    only_step: bool = False
    """The host has no hooks, so it is done with this."""

    @property
    def routine(self) -> bool:
        return self.only_step or self.step is Step.PROBE

    def __str__(self) -> str:
        return f"{self.host} {_DONE[self.step]}{_on(self.balancer)}"


_DONE = dict(zip(Step, ("probed", "drained", "upgraded", "verified", "restored", "rolled back"), strict=True))


@dataclass(frozen=True)
class HostFailed(Event):
    """One step has failed."""

    host: str
    step: Step
    failures: tuple[Failure, ...]
    unreachable: bool = False
    balancer: str | None = None
    will_retry: bool = False

    def __str__(self) -> str:
        if self.step is Step.PLAYS:
            head = f"{self.host} {'unreachable' if self.unreachable else 'failed'}"
        else:
            head = f"{self.host} {self.step} failed{_on(self.balancer)}"
        lines = [failure.told_of(self.host) for failure in self.failures]
        return "\n".join([head + (", and will be tried again" if self.will_retry else ""), *lines])


@dataclass(frozen=True)
class HostFoundOut(Event):
    """The probe has found the host out of service."""

    host: str
    balancers: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.host} is already out of service{_on(', '.join(self.balancers))}"


@dataclass(frozen=True)
class HostPutBack(Event):
    """The host has not been touched, and has given up its slot."""

    host: str

    def __str__(self) -> str:
        return f"{self.host} was not touched, and waits again"


@dataclass(frozen=True)
class HostDone(Event):
    host: str
    seconds: float

    def __str__(self) -> str:
        return f"{self.host} done in {duration_text(self.seconds)}"


@dataclass(frozen=True)
class HostPausing(Event):
    host: str
    seconds: float

    def __str__(self) -> str:
        return f"{self.host} keeps its slot for a pause of {duration_text(self.seconds)}"


@dataclass(frozen=True)
class HostEnded(_Routine):
    """The host's slot is free, done or not. Its quotas are too, if it is in service."""

    host: str
    in_service: bool

    def __str__(self) -> str:
        return f"{self.host} has left its slot, {'in' if self.in_service else 'out of'} service"


@dataclass(frozen=True)
class StandbyMoved(Event):
    host: str
    in_service: bool

    def __str__(self) -> str:
        return f"standby {self.host} is {'in' if self.in_service else 'out of'} service"


def _on(balancer: str | None) -> str:
    return f" on {balancer}" if balancer else ""


@cache
def _type_name(class_name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", class_name).lower()


EVENT_TYPES: Mapping[str, type[Event]] = {
    _type_name(kind.__name__): kind
    for kind in (*Event.__subclasses__(), *_Routine.__subclasses__())
    if kind is not _Routine
}
