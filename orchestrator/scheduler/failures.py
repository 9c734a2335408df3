"""Whether a stage has had more failures than it tolerates."""

from collections import deque

from orchestrator.scheduler.limits import Limits, Wave


class FailureCount:
    def __init__(self, limits: Limits) -> None:
        self.exceeded = False
        self._tolerance = limits.tolerance
        self._failures = 0
        self._ended = 0
        self._failed_at: deque[int] = deque()

    def succeeded(self) -> None:
        self._ended += 1

    def failed(self, wave: Wave, *, fatal: bool) -> None:
        self._ended += 1
        self._failures += 1
        self._failed_at.append(self._ended)
        self.exceeded |= fatal or wave.is_canary or self._too_many(wave.slots)

    def _too_many(self, slots: int) -> bool:
        if self._tolerance.percentage is None:
            return self._failures > self._tolerance.failures
        while self._failed_at[0] <= self._ended - slots:
            self._failed_at.popleft()
        # 20% with 10 slots: the third failure among the last ten hosts. As in Ansible, so does a whole batch failing.
        recent = len(self._failed_at)
        return recent * 100 > self._tolerance.percentage * slots or recent == slots
