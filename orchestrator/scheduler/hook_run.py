"""One step for one host, on several balancers side by side."""

from collections.abc import Iterable
from dataclasses import dataclass

from orchestrator.messages import Outcome, Step
from orchestrator.scheduler.commands import JobEnded, RunJob
from orchestrator.scheduler.standing import NO_BALANCER


@dataclass(frozen=True)
class Hooks:
    steps: frozenset[Step] = frozenset()
    balancers: tuple[str, ...] = ()
    restore_only: bool = False
    """Verify and restore hosts that are out, and run no play."""

    @property
    def places(self) -> frozenset[str]:
        return frozenset(self.balancers or (NO_BALANCER,))


class HookRun:
    def __init__(
        self,
        host: str,
        step: Step,
        places: Iterable[str],
        attempt: int = 1,
        in_cycle: bool = True,
        *,
        has_try_left: bool = False,
    ) -> None:
        self.step = step
        self.jobs = [RunJob(host, step, place, attempt, in_cycle, has_try_left) for place in sorted(places)]
        self.failed = False
        self.found_out: frozenset[str] = frozenset()
        self._running = len(self.jobs)

    def is_over_with(self, ended: JobEnded) -> bool:
        self._running -= 1
        if ended.outcome is not Outcome.OK:
            self.failed = True
        elif ended.found_out:
            self.found_out |= {ended.job.balancer}
        return not self._running
