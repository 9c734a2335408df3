"""What the driver, the warm process and the jobs say to each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto


class Step(StrEnum):
    DRAIN = auto()
    PLAYS = auto()
    RESTORE = auto()


class Outcome(StrEnum):
    OK = auto()
    FAILED = auto()
    UNREACHABLE = auto()


# Between the driver and the warm process


@dataclass(frozen=True)
class Sources:
    """Everything that Ansible is to load."""

    playbooks: tuple[str, ...]
    ansible_args: tuple[str, ...]
    ansible_options: Mapping[str, object]
    own_options: tuple[str, ...]
    own_flags: tuple[str, ...]
    """Our keywords and flags, to suggest in place of a misspelt one."""
    hooks: Mapping[Step, str]
    balancers: str | None
    can_prompt: bool = False


@dataclass(frozen=True)
class Loaded:
    listed_only: bool = False
    """Ansible has answered a --list-* or --syntax-check, and there is nothing to run."""
    verbose: bool = False


@dataclass(frozen=True)
class Refusal:
    message: str


@dataclass(frozen=True)
class Rolling:
    """What every job of a rolled stage knows about it."""

    one_batch: frozenset[int] = frozenset()
    """The plays that Ansible would run as a single batch."""
    hazards_accepted: bool = False
    rolled_hosts: frozenset[str] = frozenset()
    balancers: tuple[str, ...] = ()


# Between the driver and a job


@dataclass(frozen=True)
class Job:
    """A native play, one host's plays, or one hook for one host and balancer."""

    id: int
    step: Step
    plays: tuple[int, ...] = ()
    host: str | None = None
    balancer: str | None = None
    failed: frozenset[str] = frozenset()
    unreachable: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Failure:
    """A task that failed. `host` is where it ran: for a hook, that can be a balancer."""

    host: str
    message: str
    task: str = ""
    where: str = ""
    unreachable: bool = False

    def __str__(self) -> str:
        task = f"{self.task} ({self.where}): " if self.where else f"{self.task}: " if self.task else ""
        return task + self.message


@dataclass(frozen=True)
class JobResult:
    delta: tuple[bytes, ...] = ()
    """The job's changes to Ansible's state, for the warm process to replay. It holds secrets."""
    failed: frozenset[str] = frozenset()
    unreachable: frozenset[str] = frozenset()
    revived: frozenset[str] = frozenset()
    """Hosts that `clear_host_errors` took off either list."""
    failures: tuple[Failure, ...] = ()
    counts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    ended_plays: frozenset[int] = frozenset()
    """Plays in which `meta: end_play` said that no further host should start."""
    ran_plays: frozenset[int] = frozenset()
    stops_playbook: bool = False
    error: str | None = None
    """Why Ansible gave up on the job as a whole."""
    died: bool = False

    @property
    def outcome(self) -> Outcome:
        if self.unreachable:
            return Outcome.UNREACHABLE
        return Outcome.FAILED if self.failed or self.error or self.stops_playbook else Outcome.OK


@dataclass(frozen=True)
class Hello:
    """A job's first message. The answer is its Job."""


@dataclass(frozen=True)
class Prompt:
    """A question for the operator. The answer is their text, or a Refusal."""

    text: str
    private: bool = False
    host: str | None = None


@dataclass(frozen=True)
class NextBatch:
    """A native play asks whether it may begin another batch."""


@dataclass(frozen=True)
class TurnWanted:
    """Answered when fewer than `size` others have this turn. It lasts until the job hangs up."""

    name: tuple[object, ...]
    size: int = 1
