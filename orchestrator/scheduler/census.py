"""The probe before a stage: who is out of service already."""

from collections.abc import Set

from orchestrator.messages import Step
from orchestrator.scheduler.commands import Command, FoundOut, JobEnded
from orchestrator.scheduler.hook_run import HookRun, Hooks
from orchestrator.scheduler.limits import Limits

# A probe changes nothing, so slots do not bound it. This many jobs keep a controller busy without swamping it.
_JOBS_AT_ONCE = 16


def hosts_to_probe(limits: Limits, hooks: Hooks) -> set[str]:
    if Step.PROBE not in hooks.steps:
        return set()
    counted = [quota.hosts for quota in limits.quotas if not quota.in_progress_only]
    members = set(limits.standby).union(*counted, *(rule.values for rule in limits.one_at_a_time))
    # Under a quota on `all`, the balancers are members too, but not each other's servers.
    return members - (set(hooks.balancers) - set(limits.hosts))


class Census:
    def __init__(self, limits: Limits, hooks: Hooks, known: Set[str]) -> None:
        self.found_out: dict[str, frozenset[str]] = {}
        self.unknown: set[str] = set()
        """The probe failed, which counts as out."""
        self._places = hooks.places
        self._waiting = sorted(hosts_to_probe(limits, hooks) - known, reverse=True)
        self._running: dict[str, HookRun] = {}

    @property
    def over(self) -> bool:
        return not self._waiting and not self._running

    def give_up(self) -> None:
        self.unknown.update(self._waiting)
        self._waiting.clear()

    def start_next(self) -> list[Command]:
        if not self._waiting or len(self._running) * len(self._places) >= _JOBS_AT_ONCE:
            return []
        host = self._waiting.pop()
        run = self._running[host] = HookRun(host, Step.PROBE, self._places, in_cycle=False)
        return [*run.jobs]

    def job_ended(self, ended: JobEnded) -> list[Command]:
        host = ended.job.host
        if not self._running[host].is_over_with(ended):
            return []
        run = self._running.pop(host)
        if run.failed:
            self.unknown.add(host)
        elif run.found_out:
            self.found_out[host] = run.found_out
            return [FoundOut(host, run.found_out)]
        return []
