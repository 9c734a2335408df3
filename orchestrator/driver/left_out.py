"""What a stage knows and records of hosts that are out of service, across crashes and across runs."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.digests import digests
from orchestrator.errors import some_of
from orchestrator.events import Notice
from orchestrator.messages import Step
from orchestrator.policy.selection import Stage
from orchestrator.scheduler.hook_run import Hooks
from orchestrator.scheduler.limits import Limits
from orchestrator.scheduler.standing import Standing
from orchestrator.store.journal import Journal
from orchestrator.store.records import LeftOut

_ELSEWHERE = "\0elsewhere"


class LeftOutHosts:
    def __init__(self, journal: Journal, stage: Stage, limits: Limits, hooks: Hooks, stages: Sequence[Stage]) -> None:
        """`stages` are all of the run's."""
        self.standings: dict[str, Standing] = {}
        self._journal = journal
        self._stage = stage
        self._hooks = hooks
        self._hook_names = _names_of_hooks(stage)
        self._so_far = {play.title for each in stages for play in each.plays if play.number <= stage.numbers[-1]}
        self._later = {play.title for each in stages if each.rolled for play in each.plays} - self._so_far
        self._hook_changes: defaultdict[str, dict[str, tuple[bytes, ...]]] = defaultdict(dict)
        self._not_ours: dict[str, LeftOut] = {}
        """Rolled here, but to be put back by another stage or run."""
        self._stranded: dict[str, str] = {}
        rolled, standby = set(limits.hosts), set(limits.standby)
        for host, record in journal.left_out.items():
            if host in standby if record.standing.surged_on else host in rolled:
                self._take(record)
        self.all_out = frozenset(host for host, record in journal.left_out.items() if record.standing.is_out)

    def notices(self) -> Iterator[Notice]:
        if first := [host for host, standing in self.standings.items() if standing.is_out]:
            yield Notice(f"Left out earlier, and going first: {some_of(first)}.")
        if elsewhere := sorted(self.all_out - self.standings.keys()):
            yield Notice(f"Left out earlier, and counted against their quotas: {some_of(elsewhere)}.", urgent=True)
        for host, why in self._stranded.items():
            run = self._not_ours[host].run
            yield Notice(
                f"{host} {why} in run {run}, and will stay as it is. See: ansible-roll restore {run}", urgent=True
            )

    def _take(self, record: LeftOut) -> None:
        host, standing = record.host, record.standing
        is_same_try = (record.run, record.stage) == (self._journal.run.id, self._stage.numbers[0])
        is_for_later = not self._later.isdisjoint(record.stage_title.split("\n"))
        why = None if is_same_try or self._hooks.restore_only else self._why_not_ours(record)
        if not (why or is_for_later):
            self.standings[host] = standing if is_same_try else replace(standing, upgraded=False)
            self._hook_changes[host] = self._journal.archive.hook_changes(self._journal.run.lock, host)
            return
        self._not_ours[host] = record
        if why and not is_for_later:
            self._stranded[host] = why
        if standing.is_out:
            # Wherever it still serves it is drained and restored as usual, and it goes on counting as out.
            found_out = standing.drained_on | (standing.found_out or frozenset()) | {_ELSEWHERE}
            self.standings[host] = Standing(found_out=found_out)

    def _why_not_ours(self, record: LeftOut) -> str | None:
        changed_on = record.standing.drained_on | record.standing.surged_on
        if changed_on and not (changed_on <= self._hooks.places and record.hooks & self._hook_names):
            return "was changed by other hooks or on other balancers"
        # Succeeding at something else does not mend a host.
        is_retry = self._so_far.issuperset(record.stage_title.split("\n")) and self._stage.plays[0].tags in (
            "",
            record.tags,
        )
        if record.standing.broken and not (is_retry or Step.VERIFY in self._hooks.steps):
            return "failed other plays or tasks"
        return None

    def earlier_changes(self) -> tuple[bytes, ...]:
        """What hooks that have no balancer set before, for hosts that are out."""
        return tuple(call for changes in self._hook_changes.values() for call in changes.get("", ()))

    def hook_changes(self, host: str, balancer: str) -> tuple[bytes, ...]:
        return self._hook_changes[host].get(balancer, ())

    def add_hook_changes(self, host: str, balancer: str, changes: tuple[bytes, ...]) -> None:
        if changes:
            self._hook_changes[host][balancer] = self.hook_changes(host, balancer) + changes
            if host in self._journal.left_out:
                self.record(host, self._journal.left_out[host].standing)

    def record(self, host: str, standing: Standing) -> None:
        if theirs := self._not_ours.get(host):
            drained_on, broken = (
                theirs.standing.drained_on | standing.drained_on,
                theirs.standing.broken or standing.broken,
            )
            both = replace(theirs, standing=replace(theirs.standing, drained_on=drained_on, broken=broken))
            self._journal.set_left_out(both, self._journal.archive.hook_changes(self._journal.run.lock, host))
        else:
            earlier = self._journal.left_out.get(host)
            since = earlier.since if earlier else time.time()
            record = LeftOut(
                host,
                self._journal.run.id,
                self._stage.numbers[0],
                self._stage.title,
                since,
                standing,
                self._stage.plays[0].tags,
                self._hook_names,
            )
            self._journal.set_left_out(record, self._hook_changes.get(host, {}))

    def cycle_ended(self, host: str) -> None:
        self._hook_changes.pop(host, None)


def _names_of_hooks(stage: Stage) -> frozenset[str]:
    """A hook is still the same when it has been mended, or when the project has moved."""
    paths = [hook.value for step, hook in stage.options.hook_files.items() if step in (Step.DRAIN, Step.RESTORE)]
    return frozenset([*("/".join(Path(path).parts[-2:]) for path in paths), *digests(paths, ()).values()])
