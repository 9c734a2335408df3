"""What a stage knows and records of hosts that are out of service, across crashes and across runs."""

import time
from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import replace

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
    def __init__(self, journal: Journal, stage: Stage, limits: Limits, hooks: Hooks, later_stages: Set[str]) -> None:
        """`later_stages` are the titles of those still to come."""
        self.standings: dict[str, Standing] = {}
        self._journal = journal
        self._stage = stage
        self._hook_changes: defaultdict[str, dict[str, tuple[bytes, ...]]] = defaultdict(dict)
        self._not_ours: dict[str, LeftOut] = {}
        """Rolled here, but to be restored by other hooks or in another stage."""
        self._stranded: list[LeftOut] = []
        rolled, standby = set(limits.hosts), set(limits.standby)
        for host, record in journal.left_out.items():
            standing = record.standing
            if host not in rolled and not (host in standby and standing.surged_on):
                continue
            is_for_later = record.stage_title in later_stages and record.stage_title != stage.title
            can_undo = (standing.drained_on | standing.surged_on) <= (
                hooks.places if Step.RESTORE in hooks.steps else set()
            )
            if can_undo and not is_for_later and (host in standby or not standing.surged_on):
                is_same_try = (record.run, record.stage) == (journal.run.id, stage.numbers[0])
                self.standings[host] = standing if is_same_try else replace(standing, upgraded=False)
                self._hook_changes[host] = journal.archive.hook_changes(journal.run.lock, host)
            else:
                self._not_ours[host] = record
                self._stranded += [] if is_for_later or not standing.is_out else [record]
                if standing.is_out:
                    # Wherever it still serves it is drained and restored as usual, and it goes on counting as out.
                    found_out = standing.drained_on | (standing.found_out or frozenset()) | {_ELSEWHERE}
                    self.standings[host] = Standing(found_out=found_out)
        self.all_out = frozenset(host for host, record in journal.left_out.items() if record.standing.is_out)

    def notices(self) -> Iterator[Notice]:
        if first := [host for host, standing in self.standings.items() if standing.is_out]:
            yield Notice(f"Left out earlier, and going first: {some_of(first)}.")
        if elsewhere := sorted(self.all_out - self.standings.keys()):
            yield Notice(f"Left out earlier, and counted against their quotas: {some_of(elsewhere)}.", urgent=True)
        for record in self._stranded:
            yield Notice(
                f"{record.host} was drained by run {record.run} with other hooks or balancers, and will stay out. "
                f"To put it back: ansible-roll restore {record.run}",
                urgent=True,
            )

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
            record = LeftOut(host, self._journal.run.id, self._stage.numbers[0], self._stage.title, since, standing)
            self._journal.set_left_out(record, self._hook_changes.get(host, {}))

    def cycle_ended(self, host: str) -> None:
        self._hook_changes.pop(host, None)
