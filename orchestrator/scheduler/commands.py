"""The facts that the scheduler is told, and the commands that it gives."""

from dataclasses import dataclass

from orchestrator.messages import Outcome, Step
from orchestrator.scheduler.standing import NO_BALANCER, Standing


@dataclass(frozen=True, slots=True)
class RunJob:
    host: str
    step: Step
    balancer: str = NO_BALANCER
    attempt: int = 1
    in_cycle: bool = True
    """False for the probe before the stage, and for putting a standby in and taking it out."""
    has_try_left: bool = False
    """The plays run again if this job fails."""


@dataclass(frozen=True, slots=True)
class StartHost:
    host: str


@dataclass(frozen=True, slots=True)
class Record:
    """To be on disk before any job that follows it starts."""

    host: str
    standing: Standing


@dataclass(frozen=True, slots=True)
class FoundOut:
    host: str
    balancers: frozenset[str]


@dataclass(frozen=True, slots=True)
class GiveUp:
    """The host has failed and will get no further try. It may still be rolled back or restored."""

    host: str


@dataclass(frozen=True, slots=True)
class PutBack:
    host: str


@dataclass(frozen=True, slots=True)
class EndHost:
    host: str
    done: bool
    in_service: bool
    pauses: bool = False


@dataclass(frozen=True, slots=True)
class MoveStandby:
    """It has gone into service, or come out."""

    host: str
    in_service: bool


@dataclass(frozen=True, slots=True)
class Pause:
    host: str
    seconds: float


Command = RunJob | StartHost | Record | FoundOut | GiveUp | PutBack | EndHost | MoveStandby | Pause


@dataclass(frozen=True, slots=True)
class Ready:
    """The driver has carried out every command."""


@dataclass(frozen=True, slots=True)
class JobEnded:
    job: RunJob
    outcome: Outcome
    found_out: bool = False
    fatal: bool = False
    """No failure like this one is tolerated."""
    interrupted: bool = False
    """Nobody knows how far the job got. The host stays as it is, until a resume."""


@dataclass(frozen=True, slots=True)
class PauseOver:
    host: str


@dataclass(frozen=True, slots=True)
class NotNeeded:
    """These hosts have nothing left to run, if they have not started."""

    hosts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class StopAsked:
    pass


@dataclass(frozen=True, slots=True)
class NotRecorded:
    """The host's drain or plays were not started, since a crash would have hidden them."""

    host: str


Fact = Ready | JobEnded | PauseOver | NotNeeded | StopAsked | NotRecorded
