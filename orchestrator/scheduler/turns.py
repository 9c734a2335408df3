"""Throttles and locks that hold across jobs."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from orchestrator.messages import TurnWanted

Asker = TypeVar("Asker", bound=Hashable)


@dataclass
class _Line(Generic[Asker]):
    holding: set[Asker] = field(default_factory=set)
    urgent: dict[Asker, None] = field(default_factory=dict)
    ordinary: dict[Asker, None] = field(default_factory=dict)


class Turns(Generic[Asker]):
    """First come, first served, except that the urgent go first. Each call returns those whose turn has come."""

    def __init__(self) -> None:
        self._lines: dict[TurnWanted, _Line[Asker]] = {}
        self._wanted: dict[Asker, TurnWanted] = {}

    def ask(self, asker: Asker, turn: TurnWanted, *, urgent: bool = False) -> list[Asker]:
        self._wanted[asker] = turn
        line = self._lines.setdefault(turn, _Line())
        (line.urgent if urgent else line.ordinary)[asker] = None
        return self._serve(turn)

    def leave(self, asker: Asker) -> list[Asker]:
        """Give up a turn, or a place in the line for it."""
        turn = self._wanted.pop(asker, None)
        if turn is None:
            return []
        line = self._lines[turn]
        line.holding.discard(asker)
        line.urgent.pop(asker, None)
        line.ordinary.pop(asker, None)
        return self._serve(turn)

    def _serve(self, turn: TurnWanted) -> list[Asker]:
        line = self._lines[turn]
        served = []
        while len(line.holding) < turn.size and (waiting := line.urgent or line.ordinary):
            asker = next(iter(waiting))
            del waiting[asker]
            line.holding.add(asker)
            served.append(asker)
        if not line.holding:
            del self._lines[turn]
        return served
