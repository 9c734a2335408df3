"""What a job and the driver say about a task that one host does for all."""

from dataclasses import dataclass
from enum import Enum, auto


@dataclass(frozen=True)
class AtGate:
    """The job has reached a task that one host does for all. The answer is a Verdict."""

    gate: str
    first_host: str | None = None
    """The host that has to do the task, which may be the one that asks; None for `run_once`."""
    play: int = 0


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
class Share:
    """Something that one host did, and that Ansible applies to every host of the batch."""

    key: str
    calls: tuple[bytes, ...] = ()
    """What a run_once task set."""
    role: bytes | None = None
    """A role that was included: its handlers, and its variables if it is public, now belong to the play."""


@dataclass(frozen=True)
class PassedGate:
    gate: str
    ruling: Ruling
    changes: tuple[bytes, ...] = ()
    """The job's changes to state since it last passed a gate."""
    shared: tuple[Share, ...] = ()
    results: tuple[bytes, ...] = ()
    """The changes that the task itself made, for a later try of the same host."""
    job: str = ""
    """Tells one try of the host from another."""
    notified: bool = False
    """The task notified a handler, which the others wait for at their next flush."""
    unfinished: bool = False
    """The host failed part of the way through. The others go on, but a retry does it again."""
    leaves_play: int | None = None
    """The play that `meta: end_host` has taken the host out of."""


@dataclass(frozen=True)
class Verdict:
    ruling: Ruling
    leader: str | None = None
    changes: tuple[bytes, ...] = ()
    shared: tuple[Share, ...] = ()
    job: str = ""
    notified: bool = False
    ended: tuple[str, ...] = ()
    """The hosts that `meta: end_host` took out of the play before this gate."""
