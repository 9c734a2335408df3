"""What the driver and a worker's station say to each other. Dask carries it as bytes, which it never shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.messages import Job, JobResult, Sources


@dataclass(frozen=True)
class Open:
    sources: Sources
    answers: Mapping[str, str]
    """To the prompts that loading puts, by their text."""
    lock: str
    patience: float
    """After this long without a word from the driver, the station ends its jobs."""
    files: frozenset[str]
    folders: frozenset[str]


@dataclass(frozen=True)
class Mirror:
    """A call that has changed the driver's warm process."""

    call: tuple[Any, ...]


@dataclass(frozen=True)
class Start:
    job: Job


@dataclass(frozen=True)
class Cancel:
    job: int


@dataclass(frozen=True)
class Answer:
    request: int
    reply: object


@dataclass(frozen=True)
class Close:
    pass


Order = Open | Mirror | Start | Cancel | Answer | Close


@dataclass(frozen=True)
class Opened:
    digests: Mapping[str, str]


@dataclass(frozen=True)
class Fault:
    """The station can run no more jobs."""

    reason: str


@dataclass(frozen=True)
class Wrote:
    job: int
    file: str
    text: str


@dataclass(frozen=True)
class Asked:
    job: int
    request: int
    message: object


@dataclass(frozen=True)
class Unasked:
    request: int


@dataclass(frozen=True)
class Ended:
    job: int
    result: JobResult


Report = Opened | Fault | Wrote | Asked | Unasked | Ended
