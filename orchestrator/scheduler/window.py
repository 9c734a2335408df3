"""Which host may start now.

A host that a limit blocks is parked on that limit and looked at again only when the limit has room,
so it holds nobody up and a start does not cost a pass over the fleet.
"""

from collections import defaultdict
from heapq import heappop, heappush

from orchestrator.scheduler.limits import Limits, Quota


class _Room:
    """What is left of one quota, and who is parked on it."""

    def __init__(self, quota: Quota, taken: int) -> None:
        self.quota = quota
        self.left = quota.size - taken
        self.parked: list[int] = []


class Window:
    def __init__(self, limits: Limits) -> None:
        self._hosts = limits.hosts
        self._waiting = set(limits.hosts)
        self._rooms: defaultdict[str, list[_Room]] = defaultdict(list)
        for quota in limits.quotas:
            room = _Room(quota, 0 if quota.in_progress_only else len(quota.hosts & limits.already_out))
            for host in quota.hosts & self._waiting:
                self._rooms[host].append(room)
        self._ready = list(range(len(limits.hosts)))
        self._woken_by: dict[int, _Room] = {}
        self._waves = list(reversed(limits.waves))
        self._started_in_wave = 0
        self._slots_taken = 0

    def admit(self) -> str | None:
        """Take a slot and quotas for the earliest host that may start, if there is one."""
        if not self._has_slot():
            return None
        while self._ready:
            rank = heappop(self._ready)
            host = self._hosts[rank]
            admitted = host in self._waiting and self._take_or_park(host, rank)
            if room := self._woken_by.pop(rank, None):
                self._wake(room)
            if admitted:
                return host
        return None

    def release(self, host: str, *, in_service: bool) -> None:
        """Free the host's slot, and its quotas unless it stays out."""
        self._slots_taken -= 1
        for room in self._rooms[host]:
            if in_service or room.quota.in_progress_only:
                room.left += 1
                self._wake(room)

    def drop(self, host: str) -> None:
        self._waiting.discard(host)

    def blocked(self) -> dict[str, list[str]]:
        """The waiting hosts, by the label of a limit that keeps them waiting."""
        blocked = defaultdict(list)
        for host in self._hosts:
            if host in self._waiting:
                room = self._full_room(host)
                blocked[room.quota.label if room else "slots"].append(host)
        return dict(blocked)

    def _has_slot(self) -> bool:
        if self._started_in_wave == self._waves[-1].hosts:
            if self._slots_taken:
                return False
            self._waves.pop()
            self._started_in_wave = 0
        return self._slots_taken < self._waves[-1].slots

    def _full_room(self, host: str) -> _Room | None:
        return next((room for room in self._rooms[host] if room.left <= 0), None)

    def _take_or_park(self, host: str, rank: int) -> bool:
        if full := self._full_room(host):
            heappush(full.parked, rank)
            return False
        for room in self._rooms[host]:
            room.left -= 1
        self._waiting.remove(host)
        self._slots_taken += 1
        self._started_in_wave += 1
        return True

    def _wake(self, room: _Room) -> None:
        # One host at a time: when it has been looked at, it wakes the next if there is still room.
        if room.left > 0 and room.parked:
            rank = heappop(room.parked)
            self._woken_by[rank] = room
            heappush(self._ready, rank)
