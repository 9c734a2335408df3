"""A value, with where it came from."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Generic, TypeVar

from orchestrator.errors import RollError

T = TypeVar("T")


class Level(IntEnum):
    """The lowest wins."""

    COMMAND_LINE = auto()
    PLAY_IN_CONFIG = auto()
    CONFIG = auto()
    INVENTORY = auto()


@dataclass(frozen=True, eq=False)
class Given(Generic[T]):
    value: T
    source: str
    """The words in which the user gave it, and where."""
    key: str = ""
    """The left side of KEY=VALUE."""
    level: Level = Level.COMMAND_LINE

    def refuse(self, reason: str) -> RollError:
        return RollError(f"{self.source}: {reason}")
