"""What can keep a host waiting, and who is parked on it.

A host is parked by its rank in the order of starts. One that already counts as out has a negative rank.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush

from orchestrator.scheduler.limits import OneAtATime


class Room:
    """Open while something is left: places in a quota, or, counting up from below, hosts to wait for."""

    __slots__ = ("_left", "_parked", "_rooms_of", "counts_out", "label")

    def __init__(self, label: str, left: int, rooms_of: "Sequence[Sequence[Room]]", *, counts_out: bool) -> None:
        """`rooms_of` has every room of the host of each rank."""
        self._rooms_of = rooms_of
        self.label = label
        self.counts_out = counts_out
        self._left = left
        self._parked: list[int] = []

    def admits(self, host: str, is_out: bool) -> bool:
        return self._left >= (0 if is_out and self.counts_out else 1)

    def count(self, host: str, change: int) -> None:
        self._left -= change

    def park(self, host: str, rank: int) -> None:
        heappush(self._parked, rank)

    def unpark(self) -> int | None:
        """The first host that no room keeps waiting. Those before it move to a room that does."""
        parked, rooms_of = self._parked, self._rooms_of
        if parked and parked[0] < 0:
            return heappop(parked) if self.admits("", True) else None
        # Under overlapping quotas most of a stage's work is here, so it looks nothing up by name.
        while parked and self._left > 0:
            rank = heappop(parked)
            for room in rooms_of[rank]:
                if room._left <= 0:
                    heappush(room._parked, rank)
                    break
            else:
                return rank
        return None


class Apart:
    """Open to the hosts of the one value that has hosts out, or to all if none has."""

    counts_out = True

    def __init__(self, rule: OneAtATime) -> None:
        self.label = rule.label
        self._values = rule.values
        self._out: Counter[str] = Counter()
        # Each parked host is in two heaps, and is skipped in the second once it has left the first.
        self._parked: set[int] = set()
        self._heaps: defaultdict[str | None, list[int]] = defaultdict(list)

    def admits(self, host: str, is_out: bool) -> bool:
        return len(self._out) == (self._values[host] in self._out)

    def count(self, host: str, change: int) -> None:
        value = self._values[host]
        self._out[value] += change
        if not self._out[value]:
            del self._out[value]

    def park(self, host: str, rank: int) -> None:
        self._parked.add(rank)
        for value in (None, self._values[host]):
            heappush(self._heaps[value], rank)

    def unpark(self) -> int | None:
        heap = self._heaps[next(iter(self._out), None)] if len(self._out) <= 1 else []
        while heap:
            if (rank := heappop(heap)) in self._parked:
                self._parked.remove(rank)
                return rank
        return None


Bar = Room | Apart
