"""When --during or --deadline lets no more hosts start."""

import time

from orchestrator.policy.options import Options


class Closing:
    def __init__(self, options: Options) -> None:
        now = time.time()
        ends = []
        if deadline := options.deadline:
            ends.append((now + deadline.value, f"{deadline.source} has passed"))
        if during := options.during:
            ends.append((during.value.closes_at(now) or 0, f"it is outside {during.source}"))
        self._end = min(ends, default=None)

    @property
    def reason(self) -> str | None:
        return self._end[1] if self._end and time.time() >= self._end[0] else None
