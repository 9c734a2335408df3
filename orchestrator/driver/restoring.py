"""`restore`: verifies, then puts back, the hosts that a run left out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.driver.announce import rolling
from orchestrator.driver.intent import RestoreAsked
from orchestrator.driver.left_out import LeftOutHosts
from orchestrator.driver.loop import Loop
from orchestrator.driver.planner import as_they_began
from orchestrator.driver.progress import StageProgress
from orchestrator.driver.rolled import RolledStage
from orchestrator.driver.stage_jobs import StageJobs
from orchestrator.driver.tally import Tally
from orchestrator.errors import RollError, count_of, some_of
from orchestrator.messages import Rolling, Step
from orchestrator.outline import FleetQuestion, Play
from orchestrator.policy.hook_checks import rolled_hosts, stage_hooks
from orchestrator.policy.options import Options
from orchestrator.policy.selection import Stage, select_stages
from orchestrator.result import ExitCode
from orchestrator.scheduler.hook_run import Hooks
from orchestrator.scheduler.limits import Limits, Tolerance, Wave
from orchestrator.store.records import LeftOut

_AT_ONCE = 10


class Restoring:
    def __init__(self, asked: RestoreAsked, plays: Sequence[Play], options: Options, loop: Loop, tally: Tally) -> None:
        self._asked = asked
        self._plays = plays
        self._options = options
        self._stages: list[Stage] = []
        self._loop = loop
        self._tally = tally

    def execute(self, progress: Mapping[int, StageProgress]) -> None:
        loop = self._loop
        plays = self._plays
        for _, stage in sorted(progress.items()):
            plays = as_they_began(plays, stage.begun) if stage.begun else plays
            loop.warm.begin_stage(Rolling())
            for change in stage.carried:
                loop.warm.carry(change)
        self._stages = select_stages(plays, self._options)
        records = self._chosen()
        out = [record for record in records if record.standing.is_out]
        unproven = [each.host for each in out if each.standing.broken and not self._can_prove(self._stage_of(each))]
        if unproven:
            reason = (
                f"{some_of(unproven)} failed or did not finish, and the run has no verify hook to show that it is "
                "healthy. Finish it with ansible-roll resume, or put it back as it is with restore --force."
            )
            if len(unproven) == len(out):
                raise RollError(reason)
            self._tally.end_early(ExitCode.FAILED, reason)
        self._restore([record for record in out if record.host not in unproven])
        # Standby hosts stand in until the last host is back.
        if not any(record.standing.is_out for record in loop.journal.left_out.values()):
            self._restore([record for record in records if record.standing.surged_on])

    def _chosen(self) -> list[LeftOut]:
        journal, limit = self._loop.journal, self._asked.limit
        records = [record for record in journal.left_out.values() if record.run == journal.run.id]
        matched = set(self._loop.warm.matching(limit or "all"))
        if chosen := [record for record in records if record.host in matched]:
            return chosen
        hosts = some_of(record.host for record in records)
        if limit:
            raise RollError(f"--limit {limit}: run {journal.run.id} left none of these out. It left out {hosts}.")
        raise RollError(f"{hosts} left the inventory. To drop the record, use ansible-roll restore --forget.")

    def _stage_of(self, record: LeftOut) -> Stage:
        same = [stage for stage in self._stages if stage.title == record.stage_title]
        same = [stage for stage in same if stage.numbers[0] == record.stage] or same
        if not same:
            raise RollError(
                f"The playbook no longer has the play in which {record.host} was left out ({record.stage_title}). "
                "Put that back; or put the host back by hand, and use ansible-roll restore --forget."
            )
        return same[0]

    def _can_prove(self, stage: Stage) -> bool:
        return self._asked.force or Step.VERIFY in stage.options.hook_files

    def _restore(self, records: Sequence[LeftOut]) -> None:
        for stage in self._stages:
            if own := [record for record in records if self._stage_of(record) is stage]:
                self._restore_stage(stage, own)

    def _restore_stage(self, stage: Stage, records: Sequence[LeftOut]) -> None:
        loop, balancers = self._loop, stage.options.balancers
        fleet = loop.warm.fleet(FleetQuestion(balancers=frozenset([balancers.value] if balancers else ())))
        known = stage_hooks(stage.options, fleet)
        for record in records:
            if gone := set(record.balancers) - set(known.balancers):
                raise RollError(
                    f"{record.host} is out on {some_of(sorted(gone))}, which is no longer among the balancers. "
                    "Put that back in the inventory, or use ansible-roll restore --forget."
                )
        unused = {Step.PROBE, Step.ROLLBACK, *([Step.VERIFY] if self._asked.force else ())}
        hooks = Hooks(known.steps - unused, known.balancers, restore_only=True)
        hosts = tuple(record.host for record in records if record.standing.is_out)
        standby = tuple(record.host for record in records if not record.standing.is_out)
        limits = Limits(hosts, (Wave(_AT_ONCE),), tolerance=Tolerance(len(hosts)), standby=standby)
        # Its records keep the number that the stage had in the run.
        loop.journal.stage = records[0].stage
        left_out = LeftOutHosts(loop.journal, stage, limits, hooks, [stage])
        loop.warm.begin_stage(Rolling(rolled_hosts=rolled_hosts(self._stages), balancers=hooks.balancers))
        loop.observer.tell(
            replace(rolling(stage, limits, f"{stage} restores {count_of(len(records), 'host')}"), out=hosts)
        )
        if loop.cluster:
            for text in loop.cluster.begin_stage(stage, fleet.balancers, [*hosts, *standby]):
                loop.observer.notice(text)
        if changes := left_out.earlier_changes():
            loop.warm.carry(("apply", changes))
        jobs = StageJobs(stage, limits, hooks, left_out, loop, self._tally, StageProgress())
        RolledStage(stage, limits, hooks, left_out, jobs, loop, self._tally).run()
