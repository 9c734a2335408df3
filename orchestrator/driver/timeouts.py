"""How long each job may still run. Its clock stands while it waits for a turn, a gate or the operator."""

import time
from collections import Counter

from orchestrator.messages import Job


class Timeouts:
    def __init__(self) -> None:
        self._ends_at: dict[int, float] = {}
        self._seconds_left: dict[int, float] = {}
        self._waits: Counter[int] = Counter()

    def start(self, job: Job) -> None:
        if job.timeout is not None:
            self._ends_at[job.id] = time.monotonic() + job.timeout

    def hold(self, job: Job) -> None:
        self._waits[job.id] += 1
        if job.id in self._ends_at:
            self._seconds_left[job.id] = self._ends_at.pop(job.id) - time.monotonic()

    def go_on(self, job: Job) -> None:
        if self._waits[job.id] > 1:
            self._waits[job.id] -= 1
            return
        del self._waits[job.id]
        if job.id in self._seconds_left:
            self._ends_at[job.id] = time.monotonic() + self._seconds_left.pop(job.id)

    def end(self, job: Job) -> None:
        for clocks in (self._ends_at, self._seconds_left, self._waits):
            clocks.pop(job.id, None)

    def next_end(self) -> float | None:
        return min(self._ends_at.values(), default=None)

    def take_expired(self) -> list[int]:
        now = time.monotonic()
        expired = [job for job, ends_at in self._ends_at.items() if ends_at <= now]
        for job in expired:
            del self._ends_at[job]
        return expired
