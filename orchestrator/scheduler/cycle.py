"""One host's way through drain, plays and restore."""

from dataclasses import dataclass

from orchestrator.messages import Outcome, Step


@dataclass(frozen=True)
class Hooks:
    steps: frozenset[Step] = frozenset()
    balancers: tuple[str, ...] = ()


@dataclass(frozen=True)
class RunJob:
    host: str
    step: Step
    balancer: str | None = None


# (the step that ended, whether it went well everywhere) -> the next step
_NEXT: dict[tuple[Step, bool], Step | None] = {
    (Step.DRAIN, True): Step.PLAYS,
    (Step.DRAIN, False): Step.RESTORE,  # undo it wherever it was begun
    (Step.PLAYS, True): Step.RESTORE,
    (Step.PLAYS, False): None,  # a broken host stays out
    (Step.RESTORE, True): None,
    (Step.RESTORE, False): None,
}


class Cycle:
    def __init__(self, host: str, hooks: Hooks) -> None:
        self.host = host
        self.failed_steps: set[Step] = set()
        self.drained_on: set[str | None] = set()
        """Where the host may be out of service. None stands for a drain that has no balancers."""
        self._hooks = hooks
        self._running: set[str | None] = set()

    @property
    def over(self) -> bool:
        return not self._running

    @property
    def in_service(self) -> bool:
        return not self.drained_on and self.failed_steps <= {Step.DRAIN}

    def begin(self) -> list[RunJob]:
        return self._enter(Step.DRAIN)

    def job_ended(self, job: RunJob, outcome: Outcome) -> list[RunJob]:
        self._running.remove(job.balancer)
        if outcome is not Outcome.OK:
            self.failed_steps.add(job.step)
        elif job.step is Step.RESTORE:
            self.drained_on.discard(job.balancer)
        return [] if self._running else self._enter(_NEXT[job.step, job.step not in self.failed_steps])

    def _enter(self, step: Step | None) -> list[RunJob]:
        if step is None:
            return []
        if step is not Step.PLAYS and step not in self._hooks.steps:
            return self._enter(_NEXT[step, True])
        places = self._hooks.balancers if self._hooks.balancers and step is not Step.PLAYS else (None,)
        self._running.update(places)
        if step is Step.DRAIN:
            self.drained_on.update(places)
        return [RunJob(self.host, step, balancer) for balancer in places]
