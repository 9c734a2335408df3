"""What the journal holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from orchestrator.scheduler.standing import Standing


class State(StrEnum):
    RUNNING = auto()
    INTERRUPTED = auto()
    """Stored as running, but its driver has gone."""
    UNFINISHED = auto()
    COMPLETE = auto()
    SUPERSEDED = auto()


@dataclass(frozen=True)
class StoredRun:
    id: int
    lock: str
    state: State
    is_check: bool
    command: str
    started: float
    ended: float | None
    exit_code: int | None

    @property
    def can_resume(self) -> bool:
        return self.state in (State.INTERRUPTED, State.UNFINISHED) and not self.is_check


@dataclass(frozen=True)
class LeftOut:
    """A host that a run has taken out of service, or a standby that it has put in."""

    host: str
    run: int
    stage: int
    stage_title: str
    since: float
    standing: Standing
    tags: str = ""
    hooks: frozenset[str] = frozenset()
    """Names and digests of its drain and restore. A later run must share one to be trusted to undo the drain."""

    @property
    def balancers(self) -> list[str]:
        return sorted(filter(None, self.standing.drained_on | self.standing.surged_on))


HookChanges = Mapping[str, tuple[bytes, ...]]
"""For each balancer, the variables that the host's hooks have set there."""


class Kind(StrEnum):
    """Of a journal entry."""

    EVENT = auto()
    STAGE = auto()
    DONE = auto()
    COUNTS = auto()
    PAUSE = auto()
    ENDED_PLAYS = auto()
    PASSED_OVER = auto()
    NONE_MISSED = auto()
    CARRY = auto()
    GATE = auto()
    ANSWERS = auto()


@dataclass(frozen=True)
class BegunPlay:
    number: int
    title: str
    hosts: tuple[str, ...]
    serial: tuple[str, ...] = ()


@dataclass(frozen=True)
class BegunStage:
    plays: tuple[BegunPlay, ...]
    rolled: bool


@dataclass(frozen=True)
class Project:
    """The project as it was when the run began."""

    core: str
    hosts: tuple[str, ...]
    folders: tuple[str, ...] = ()
    digests: Mapping[str, str] = field(default_factory=dict)
