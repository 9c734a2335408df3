"""Which host may start now.

A host that a limit blocks is parked on that limit and looked at again only when the limit has room,
so it holds nobody up and a start does not cost a pass over the fleet.
"""

from collections import defaultdict
from collections.abc import Iterable, Set
from heapq import heapify, heappop, heappush
from itertools import islice

from orchestrator.scheduler import bars
from orchestrator.scheduler.bars import Apart, Bar, Room, SmallRoom
from orchestrator.scheduler.limits import Limits, Wave

SLOTS = "slots"
STANDING_IN = "standing in for hosts that are out"


class Window:
    def __init__(self, limits: Limits, out: Set[str], partly_out: Set[str], held: Set[str]) -> None:
        """Of the hosts that are `out`, those `partly_out` still serve somewhere. `held` ones wait for `let_in`."""
        self._hosts = limits.hosts
        self._ranks = {host: rank for rank, host in enumerate(limits.hosts)}
        self._held = {host for host in held if host in self._ranks}
        self._waiting = self._ranks.keys() - self._held
        self._first = list(limits.first)
        self._bars: defaultdict[str, list[Bar]] = defaultdict(list)
        self._in_progress: defaultdict[str, list[Bar]] = defaultdict(list)
        self._awaited_by: defaultdict[str, list[Bar]] = defaultdict(list)
        self._add_bars(limits)
        self._out: set[str] = set()
        self._costs_nothing = set(out - partly_out)
        self._woken_by: dict[int, Bar] = {}
        for host in out:
            self.count_out(host)
        later = out | self._held | set(self._first)
        self._unseen = [rank for rank in reversed(range(len(self._hosts))) if self._hosts[rank] not in later]
        """Already in order, so they need not pass through the heap."""
        self._ready = [self._rank(host) for host in out if host in self._waiting and host not in self._first]
        heapify(self._ready)
        self._waves = list(reversed(limits.waves))
        self._started_in_wave = 0
        self._slots_taken = 0

    @property
    def wave(self) -> Wave:
        return self._waves[-1]

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    def admit(self) -> str | None:
        """Take a slot and quotas for the earliest host that may start, if there is one."""
        if not self._has_slot():
            return None
        host = self._first_host() if self._first else self._next_ready()
        if host is not None:
            self._waiting.remove(host)
            self._started_in_wave += 1
            self.occupy(host)
        return host

    def occupy(self, host: str) -> None:
        self._slots_taken += 1
        self.count_out(host)
        self._count(self._in_progress, host, 1)

    def begun(self, host: str) -> None:
        """The host will not be put back."""
        if host in self._first:
            self._first.remove(host)
        for room in self._small_rooms(host):
            room.remove(self._ranks[host])

    def put_back(self, host: str, *, partly_out: bool) -> None:
        """The host has not been touched, and waits again."""
        self._started_in_wave -= 1
        self._costs_nothing.discard(host)
        self.release(host, in_service=not partly_out, done=False)
        self._wait(host)

    def release(self, host: str, *, in_service: bool, done: bool) -> None:
        """Free the host's slot, and its quotas unless it stays out."""
        self._slots_taken -= 1
        self._count(self._in_progress, host, -1)
        if in_service:
            self.count_in(host)
        if done:
            self._count(self._awaited_by, host, -1)

    def drop(self, host: str) -> None:
        """The host has nothing to run, so nobody waits for it."""
        if host in self._waiting or host in self._held:
            self._waiting.discard(host)
            self._held.discard(host)
            self.begun(host)
            self._count(self._awaited_by, host, -1)

    def let_in(self, host: str, *, partly_out: bool) -> None:
        if host in self._held:
            self._held.remove(host)
            (self._costs_nothing.discard if partly_out else self._costs_nothing.add)(host)
            self._wait(host)

    def count_out(self, host: str) -> None:
        if host not in self._out:
            self._out.add(host)
            for bar in self._bars.get(host, ()):
                if bar.counts_out:
                    bar.count(host, 1)

    def count_in(self, host: str) -> None:
        if host in self._out:
            self._out.remove(host)
            self._costs_nothing.discard(host)
            freed = [bar for bar in self._bars.get(host, ()) if bar.counts_out]
            for bar in freed:
                bar.count(host, -1)
            for bar in freed:
                self._wake(bar)

    def can_spare(self, host: str) -> bool:
        """Whether every limit on hosts out of service holds with this one wholly out."""
        return all(bar.admits(host, host in self._out) for bar in self._bars.get(host, ()) if bar.counts_out)

    def blocked(self, most: int | None = None) -> dict[str, list[str]]:
        """The waiting hosts, or the first of them, by the label of a limit that keeps them waiting."""
        blocked = defaultdict(list)
        most = min(len(self._waiting) + len(self._held), len(self._hosts) if most is None else most)
        for host in islice((host for host in self._hosts if host in self._waiting or host in self._held), most):
            if host in self._held:
                blocked[STANDING_IN].append(host)
            else:
                bar = self._closed_bar(host)
                behind_first = self._first and host != self._first[0]
                blocked[bar.label if bar else f"{self._first[0]} going first" if behind_first else SLOTS].append(host)
        return dict(blocked)

    def _add_bars(self, limits: Limits) -> None:
        def add(bar: Bar, hosts: Iterable[str], lists: defaultdict[str, list[Bar]]) -> None:
            for host in hosts:
                lists[host].append(bar)

        for order in limits.after:
            room = Room(order.label, 1 - len(order.awaited), counts_out=False)
            add(room, order.waiting, self._bars)
            add(room, order.awaited, self._awaited_by)
        asleep: set[int] = set()
        for quota in limits.quotas:
            if quota.in_progress_only or len(quota.hosts) > bars.LARGEST_SCANNED:
                room = Room(quota.label, quota.size, counts_out=not quota.in_progress_only)
            else:
                room = SmallRoom(quota.label, quota.size, asleep)
            add(room, quota.hosts, self._bars)
            add(room, quota.hosts if quota.in_progress_only else (), self._in_progress)
        rooms_of = [self._small_rooms(host) for host in self._hosts]
        members: defaultdict[SmallRoom, list[int]] = defaultdict(list)
        for rank, rooms in enumerate(rooms_of):
            for each in rooms:
                members[each].append(rank)
        # One room at a time, so that what it looks through lies together in memory.
        for each, ranks in members.items():
            for rank in ranks:
                each.add(rank, rooms_of[rank])
        for rule in limits.one_at_a_time:
            add(Apart(rule), rule.values, self._bars)

    def _small_rooms(self, host: str) -> list[SmallRoom]:
        return [bar for bar in self._bars.get(host, ()) if isinstance(bar, SmallRoom)]

    def _rank(self, host: str) -> int:
        # Those that are out go first. As an index, a negative rank still finds the same host.
        return self._ranks[host] - (len(self._hosts) if host in self._out else 0)

    def _wait(self, host: str) -> None:
        self._waiting.add(host)
        if host not in self._first:
            heappush(self._ready, self._rank(host))

    def _has_slot(self) -> bool:
        while self._started_in_wave == self.wave.hosts:
            if self._slots_taken:
                return False
            self._waves.pop()
            self._started_in_wave = 0
        return self._slots_taken < self.wave.slots

    def _first_host(self) -> str | None:
        host = self._first[0]
        return host if host in self._waiting and not self._closed_bar(host) else None

    def _next_ready(self) -> str | None:
        while self._ready or self._unseen:
            is_woken = self._ready and not (self._unseen and self._unseen[-1] < self._ready[0])
            rank = heappop(self._ready) if is_woken else self._unseen.pop()
            host = self._hosts[rank]
            closed = self._closed_bar(host) if host in self._waiting else None
            if closed:
                closed.park(host, rank)
            elif host in self._waiting:
                # Counted before the next is woken, who would otherwise find the room taken and be parked again.
                self.count_out(host)
            if waker := self._woken_by.pop(rank, None):
                self._wake(waker)
            if host in self._waiting and not closed:
                return host
        return None

    def _closed_bar(self, host: str) -> Bar | None:
        is_out = host in self._out
        for bar in self._bars.get(host, ()):
            if not bar.admits(host, is_out) and not (bar.counts_out and host in self._costs_nothing):
                return bar
        return None

    def _count(self, lists: defaultdict[str, list[Bar]], host: str, change: int) -> None:
        for bar in lists.get(host, ()):
            bar.count(host, change)
            self._wake(bar)

    def _wake(self, bar: Bar) -> None:
        # One host at a time: when it has been looked at, it wakes the next if there is still room.
        if (rank := bar.unpark()) is not None:
            self._woken_by[rank] = bar
            heappush(self._ready, rank)
