"""What the driver, the warm process and the jobs say to each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

TASK_FILE, TASK_FILE_SIZE = "task", 200
"""In a job's folder: the name of the task that it is at."""


class Step(StrEnum):
    PROBE = auto()
    DRAIN = auto()
    PLAYS = auto()
    VERIFY = auto()
    RESTORE = auto()
    ROLLBACK = auto()


class Outcome(StrEnum):
    OK = auto()
    FAILED = auto()
    UNREACHABLE = auto()


# Between the driver and the warm process


@dataclass(frozen=True)
class Handover:
    """From the driver's warm process to a worker's. It holds secrets."""

    inventory: bytes
    facts: tuple[bytes, ...]
    environment: Mapping[str, str]
    """For the env lookup."""
    shipped_hooks: str
    roles_path: tuple[str, ...]
    collections_path: tuple[str, ...]
    has_callbacks: bool
    files: frozenset[str]
    folders: frozenset[str]
    """With `files`, what must be the same there, besides the playbooks, roles and hooks."""


@dataclass(frozen=True)
class Sources:
    """Everything that Ansible is to load."""

    folder: str
    environment: Mapping[str, str]
    """On top of this process's own."""
    playbooks: tuple[str, ...]
    ansible_args: tuple[str, ...]
    ansible_options: Mapping[str, object]
    own_options: tuple[str, ...]
    own_flags: tuple[str, ...]
    """Our keywords and flags, to suggest in place of a misspelt one."""
    config_options: Mapping[str, object] = field(default_factory=dict)
    """Ansible's options from the config file, which the others override."""
    places: Mapping[str, str] = field(default_factory=dict)
    hooks: tuple[str, ...] = ()
    can_prompt: bool = False
    handover: Handover | None = None


@dataclass(frozen=True)
class Loaded:
    listed_only: bool = False
    """Ansible has answered a --list-* or --syntax-check, and there is nothing to run."""
    verbose: bool = False
    is_check: bool = False
    core: str = ""
    inventories: tuple[str, ...] = ()
    inventory_files: tuple[str, ...] = ()
    """Also those inside a folder."""
    arguments: tuple[str, ...] = ()
    """The playbooks and those of Ansible's options that say what is run, and hold no secret."""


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


@dataclass(frozen=True, order=True)
class PendingHandler:
    """A handler that was notified and has not run."""

    play: str
    handler: str
    task: str
    """The file and line of the task that notified it."""
    section: int
    """How far into the play that task is, which decides the flush that the handler belongs to."""


@dataclass(frozen=True)
class Job:
    """A native play, one host's plays, or one hook for one host and balancer."""

    id: int
    step: Step
    plays: tuple[int, ...]
    host: str | None = None
    balancer: str | None = None
    failed: frozenset[str] = frozenset()
    unreachable: frozenset[str] = frozenset()
    timeout: float | None = None
    has_try_left: bool = False
    handlers: Mapping[str, tuple[PendingHandler, ...]] = field(default_factory=dict)
    done: frozenset[str] = frozenset()
    """The hosts that finished a native play before a resume."""
    hook: str = ""
    hook_changes: tuple[bytes, ...] = ()
    """What earlier hooks for the same host and balancer have set."""
    surge: bool = False
    may_use_worker: bool = False
    """The user has accepted that a worker stands in for the controller."""


@dataclass(frozen=True)
class Failure:
    """A task that failed. `host` is where it ran: for a hook, that can be a balancer."""

    host: str
    message: str
    task: str = ""
    where: str = ""
    unreachable: bool = False
    delegate: str | None = None

    def __str__(self) -> str:
        task = f"{self.task} ({self.where}): " if self.where else f"{self.task}: " if self.task else ""
        return task + self.message

    def told_of(self, host: str) -> str:
        """Ansible blames a host for its delegate's being unreachable."""
        culprit = self.delegate or self.host
        if culprit == host:
            return str(self)
        return f"{culprit} is unreachable: {self}" if self.unreachable else f"{culprit}: {self}"


@dataclass(frozen=True)
class TaskTime:
    task: str
    where: str
    seconds: float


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
    interrupted: bool = False
    """It was cut off from outside. That says nothing of the host, and nothing more is tried on it."""
    fatal: bool = False
    """A task with any_errors_fatal failed."""
    found_out: bool = False
    slowest_tasks: tuple[TaskTime, ...] = ()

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

    passed: tuple[str, ...]
    """The hosts that got through the last one."""
    failed: tuple[str, ...]
    changes: tuple[bytes, ...]


@dataclass(frozen=True)
class HandlersPending:
    """Answered once it is on disk."""

    host: str
    handlers: tuple[PendingHandler, ...]


@dataclass(frozen=True)
class TurnWanted:
    """Answered when fewer than `size` others have this turn. It lasts until the job hangs up."""

    name: tuple[object, ...]
    size: int = 1


@dataclass(frozen=True)
class SameFile:
    """From a job on a worker: does the driver have this file or folder too?"""

    path: str
    digest: str | None
    only_files: bool


@dataclass(frozen=True)
class AboutPaths:
    """From a job on a worker: one of PATH_QUESTIONS, for each path."""

    question: str
    folder: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class WrongMachine:
    """From a job on a worker, which would not do what it does on the driver. It is ended, and gets no answer."""

    reason: str


@dataclass(frozen=True)
class ForCallbacks:
    """From a job on a worker, for the callback plugins on the driver."""

    event: bytes
