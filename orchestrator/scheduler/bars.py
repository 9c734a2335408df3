"""What can keep a host waiting, and who is parked on it.

A host is parked by its rank in the order of starts. One that already counts as out has a negative rank.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush

from orchestrator.scheduler.limits import OneAtATime

LARGEST_SCANNED = 1000


class Room:
    """Open while something is left: places in a quota, or, counting up from below, hosts to wait for."""

    __slots__ = ("_parked", "counts_out", "label", "left")

    def __init__(self, label: str, left: int, *, counts_out: bool) -> None:
        self.label = label
        self.counts_out = counts_out
        self.left = left
        self._parked: list[int] = []

    def admits(self, host: str, is_out: bool) -> bool:
        return self.left >= (0 if is_out and self.counts_out else 1)

    def count(self, host: str, change: int) -> None:
        self.left -= change

    def park(self, host: str, rank: int) -> None:
        heappush(self._parked, rank)

    def unpark(self) -> int | None:
        return heappop(self._parked) if self._parked and self.admits("", self._parked[0] < 0) else None


class SmallRoom(Room):
    """Looks through its members when it has room, instead of having them parked on it.

    Under overlapping quotas a parked host would move a hundred times before it starts, each time to other memory.
    """

    __slots__ = ("_asleep", "_other_rooms", "_ranks")

    def __init__(self, label: str, left: int, asleep: set[int]) -> None:
        """`asleep` is shared by all small rooms: the hosts that one of them has kept waiting."""
        super().__init__(label, left, counts_out=True)
        self._asleep = asleep
        self._ranks: list[int] = []
        self._other_rooms: list[tuple[Room, ...]] = []

    def add(self, rank: int, rooms: Sequence[Room]) -> None:
        """In the order of ranks."""
        self._ranks.append(rank)
        own = rooms.index(self)
        self._other_rooms.append((*rooms[:own], *rooms[own + 1 :]))

    def remove(self, rank: int) -> None:
        index = bisect_left(self._ranks, rank)
        if self._ranks[index : index + 1] == [rank]:
            del self._ranks[index], self._other_rooms[index]

    def park(self, host: str, rank: int) -> None:
        if rank < 0:
            super().park(host, rank)
        else:
            self._asleep.add(rank)

    def unpark(self) -> int | None:
        if self._parked or self.left <= 0 or not self._asleep:
            return super().unpark()
        for index, rooms in enumerate(self._other_rooms):
            for room in rooms:
                if room.left <= 0:
                    break
            else:
                if (rank := self._ranks[index]) in self._asleep:
                    self._asleep.remove(rank)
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
