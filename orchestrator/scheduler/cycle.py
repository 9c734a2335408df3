"""One host's way through probe, drain, plays, verify and restore."""

from collections.abc import Set
from dataclasses import replace

from orchestrator.messages import Outcome, Step
from orchestrator.scheduler.commands import JobEnded, RunJob
from orchestrator.scheduler.hook_run import HookRun, Hooks
from orchestrator.scheduler.standing import NO_BALANCER, Standing

# (the step that ended, whether it went well everywhere) -> the next step
_NEXT: dict[tuple[Step, bool], Step | None] = {
    (Step.PROBE, True): Step.DRAIN,
    (Step.PROBE, False): None,
    (Step.DRAIN, True): Step.PLAYS,
    (Step.DRAIN, False): Step.RESTORE,  # undo it wherever it was begun
    (Step.PLAYS, True): Step.VERIFY,
    (Step.PLAYS, False): Step.ROLLBACK,  # or the plays again, while there are tries left
    (Step.VERIFY, True): Step.RESTORE,
    (Step.VERIFY, False): Step.ROLLBACK,  # likewise
    (Step.ROLLBACK, True): Step.VERIFY,
    (Step.ROLLBACK, False): None,
    (Step.RESTORE, True): None,
    (Step.RESTORE, False): None,
}
_ONCE = frozenset({NO_BALANCER})


class Cycle:
    def __init__(self, host: str, hooks: Hooks, retries: int, standing: Standing) -> None:
        self.host = host
        self.standing = standing
        self.failed = False
        """For good: no try is left."""
        self.is_withdrawn = False
        self._drained_before = standing.drained_on
        self.run: HookRun | None = None
        self._hooks = hooks
        self._retries = retries
        self._attempt = 1
        self._rolled_back = False
        self._interrupted = False
        self._probe_failed = False

    @property
    def in_service(self) -> bool:
        return not (self.standing.is_out or self.standing.found_out or self._probe_failed)

    def begin(self) -> list[RunJob]:
        if self._hooks.restore_only:
            # One whose plays never began is as it was, and a check for the new release would fail it.
            return self._enter(Step.VERIFY if self.standing.broken or self.standing.upgraded else Step.RESTORE)
        if self.standing.upgraded:
            return self._enter(Step.VERIFY if self.standing.broken else Step.RESTORE)
        return self._enter(Step.PROBE if self.standing.found_out is None else Step.DRAIN)

    def withdraw(self) -> list[RunJob]:
        """The drain or plays that were asked for have not been started. Undo what has been."""
        assert self.run
        self.is_withdrawn = True
        was_drained = self.run.step is Step.PLAYS and Step.DRAIN in self._hooks.steps
        drained_on = self.standing.drained_on if was_drained else self._drained_before
        self.standing = replace(self.standing, drained_on=drained_on, broken=False)
        return self._enter(Step.RESTORE)

    def job_ended(self, ended: JobEnded) -> list[RunJob]:
        assert self.run
        step, went_well = ended.job.step, ended.outcome is Outcome.OK
        if step is Step.RESTORE and went_well:
            self.standing = replace(self.standing, drained_on=self.standing.drained_on - {ended.job.balancer})
        # Known at once, so that no other host starts while the remaining balancers answer.
        self._interrupted |= ended.interrupted
        self.failed |= self._interrupted
        self.failed |= not went_well and not self._has_try_left(step)
        if not self.run.is_over_with(ended):
            return []
        return self._leave(step, not self.run.failed, self.run.found_out)

    def _has_try_left(self, step: Step) -> bool:
        return step in (Step.PLAYS, Step.VERIFY) and self._attempt <= self._retries and not self.failed

    def _enter(self, step: Step | None) -> list[RunJob]:
        self.run = None
        if step is None or self._interrupted or self._is_barred(step):
            return []
        places = self._places(step)
        if step is Step.DRAIN and Step.RESTORE in self._hooks.steps:
            self.standing = replace(self.standing, drained_on=self.standing.drained_on | places)
        elif step is Step.PLAYS:
            self.standing = replace(self.standing, broken=True, upgraded=False)
        if not places or (step is not Step.PLAYS and step not in self._hooks.steps):
            return self._leave(step, True, frozenset())
        self.run = HookRun(self.host, step, places, self._attempt, has_try_left=self._has_try_left(step))
        return self.run.jobs

    def _is_barred(self, step: Step) -> bool:
        if step is Step.ROLLBACK:
            return self._rolled_back or step not in self._hooks.steps
        # A broken host stays out, also one from an earlier run whose drain has just failed.
        return step is Step.RESTORE and self.standing.broken

    def _places(self, step: Step) -> Set[str]:
        if step is Step.RESTORE:
            return self.standing.drained_on
        if step is Step.DRAIN:
            return self._hooks.places - (self.standing.found_out or frozenset())
        return self._hooks.places if step is Step.PROBE else _ONCE

    def _leave(self, step: Step, went_well: bool, found_out: frozenset[str]) -> list[RunJob]:
        if step is Step.PROBE:
            self._probe_failed = not went_well
            if went_well and step in self._hooks.steps:
                # An earlier run with no probe may have drained it, and that is ours to undo.
                self.standing = replace(self.standing, found_out=found_out - self.standing.drained_on)
        elif step is Step.PLAYS:
            self.standing = replace(self.standing, upgraded=went_well)
        elif step is Step.VERIFY:
            upgraded = self.standing.upgraded and went_well
            self.standing = replace(self.standing, broken=not went_well, upgraded=upgraded)
        self._rolled_back |= step is Step.ROLLBACK
        if not went_well and self._has_try_left(step):
            self._attempt += 1
            return self._enter(Step.PLAYS)
        return self._enter(_NEXT[step, went_well])
