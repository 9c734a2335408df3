"""What a job and the driver say about a task that one host does for all."""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class AtGate:
    """The job has reached a task that one host does for all. The answer is a Verdict."""

    gate: str
    first_host: str | None = None
    """The host that the task's condition names; None for `run_once`."""


class Ruling(Enum):
    LEAD = auto()
    """Run the task for everyone."""
    GO_ON = auto()
    TASK_FAILED = auto()
    TASK_UNREACHABLE = auto()
    PLAY_ENDED = auto()
    LEADER_LOST = auto()
    """The host that had to do the task failed before it had done so."""


@dataclass(frozen=True)
class PassedGate:
    gate: str
    ruling: Ruling
    changes: tuple[bytes, ...] = ()
    """The job's changes to state since it last passed a gate."""
    shared: tuple[bytes, ...] = ()
    """The changes that the task makes to every host of the batch."""


@dataclass(frozen=True)
class Verdict:
    ruling: Ruling
    leader: str | None = None
    changes: tuple[bytes, ...] = ()
    shared: tuple[bytes, ...] = ()
