"""A whole run: its stages in order, with a barrier between them."""

from collections.abc import Mapping
from dataclasses import replace

from orchestrator.driver.announce import announce
from orchestrator.driver.left_out import LeftOutHosts
from orchestrator.driver.loaded import LoadedProject
from orchestrator.driver.loop import Loop
from orchestrator.driver.native import run_native
from orchestrator.driver.planner import Planner, as_they_began
from orchestrator.driver.progress import StageProgress, mark_later_stages
from orchestrator.driver.rolled import RolledStage
from orchestrator.driver.stage_jobs import StageJobs
from orchestrator.driver.tally import Tally
from orchestrator.errors import RollError, listed, some_of
from orchestrator.events import Notice
from orchestrator.messages import Rolling
from orchestrator.plain import to_plain
from orchestrator.policy.hook_checks import hosts_without_hook, rolled_hosts, stage_hooks
from orchestrator.policy.options import is_on
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import is_one_batch
from orchestrator.result import ExitCode
from orchestrator.scheduler.census import hosts_to_probe
from orchestrator.scheduler.limits import Limits
from orchestrator.store.records import BegunPlay, BegunStage, Kind


class Run:
    def __init__(
        self, project: LoadedProject, planner: Planner, loop: Loop, tally: Tally, progress: Mapping[int, StageProgress]
    ) -> None:
        """`progress` is empty unless the run is being resumed."""
        self._project = project
        self._planner = planner
        self._loop = loop
        self._tally = tally
        self._progress = progress
        self._playbook: int | None = None

    def execute(self) -> None:
        planner, tally = self._planner, self._tally
        try:
            while planner.coming and self._run_next_stage():
                pass
        finally:
            tally.leave_untouched(host for stage in planner.coming if stage.rolled for host in stage.hosts)
            if not any(stage.rolled for stage in (*planner.past, *planner.coming)):
                tally.finished.update(dict.fromkeys(host for stage in planner.past for host in stage.hosts))
                tally.leave_untouched(host for stage in planner.coming for host in stage.hosts)
            self._end_playbook()

    def _run_next_stage(self) -> bool:
        """Returns whether later plays may run."""
        planner, loop = self._planner, self._loop
        first = planner.coming[0].plays[0]
        progress = self._progress.get(first.number, StageProgress())
        if reason := loop.stop_reason:
            self._tally.end_early(ExitCode.STOPPED, f"Stopped before {planner.coming[0]}: {reason}.")
            return False
        if not self._enter_playbook(first.playbook):
            return False
        loop.journal.stage = first.number
        self._tally.begin_stage()
        if progress.begun and progress.is_finished and not self._has_standby_in(first.number):
            planner.plays = as_they_began(planner.plays, progress.begun)
            planner.plan(self._tally.lost)
            self._take_up(planner.coming[0], progress)
            planner.advance()
            return True
        stage = self._resolve(progress)
        self._take_up(stage, progress)
        if stage.limits:
            return self._roll(stage, stage.limits, progress)
        is_needed = not self._tally.lost.union(progress.done).issuperset(stage.hosts) or not progress.begun
        if is_needed and progress.done:
            _refuse_to_repeat(stage, progress)
        announce(planner.advance(), None, loop.observer)
        return not (stage.hosts and is_needed) or run_native(stage, progress.done, loop, self._tally)

    def _has_standby_in(self, stage: int) -> bool:
        journal = self._loop.journal
        records = journal.left_out.values()
        return any(each.standing.surged_on and (each.run, each.stage) == (journal.run.id, stage) for each in records)

    def _resolve(self, progress: StageProgress) -> Stage:
        """What a play resolves to can change the stages, so they are planned again."""
        planner, journal = self._planner, self._loop.journal
        stage = planner.coming[0]
        for play in stage.plays:
            may_roll = stage.rolled or bool(stage.hazards)
            play, answers = self._loop.warm.begin_play(play, progress.answers.get(play.number, {}), may_roll=may_roll)
            if answers:
                journal.add_sealed(Kind.ANSWERS, (play.number, dict(answers)))
            planner.resolved(play)
        planner.plan(self._tally.lost)
        self._project.relay_output()
        stage = planner.coming[0]
        plays = tuple(BegunPlay(play.number, play.title, play.hosts, play.serial) for play in stage.plays)
        journal.add(Kind.STAGE, to_plain(BegunStage(plays, stage.rolled)))
        mark_later_stages(self._progress, stage.numbers[0])
        return stage

    def _take_up(self, stage: Stage, progress: StageProgress) -> None:
        """Tell the warm process of the stage, and of what its jobs had changed before the resume."""
        planner, loop = self._planner, self._loop
        rolling = Rolling(
            one_batch=frozenset(play.number for play in stage.plays if is_one_batch(play)),
            hazards_accepted=stage.named,
            rolled_hosts=rolled_hosts([*planner.past, *planner.coming]),
            balancers=stage_hooks(stage.options, planner.fleet).balancers if stage.rolled else (),
        )
        loop.warm.begin_stage(rolling if stage.rolled else Rolling())
        if not progress.begun:
            return
        upgraded = {host for host, record in loop.journal.left_out.items() if record.standing.upgraded}
        again = tuple(host for host in stage.hosts if host not in progress.done and host not in upgraded)
        for change in progress.carried:
            loop.warm.carry(change)
        if again:
            loop.carry(("forget_try", again))
        for counts in progress.counts:
            self._tally.count({host: {**own, "failed": 0, "unreachable": 0} for host, own in counts.items()})
        if stage.rolled:
            self._tally.finished.update(dict.fromkeys(host for host in stage.hosts if host in progress.done))

    def _roll(self, stage: Stage, limits: Limits, progress: StageProgress) -> bool:
        planner, loop = self._planner, self._loop
        hooks = stage_hooks(stage.options, planner.fleet)
        limits = limits.without(progress.done.intersection(limits.hosts)) if progress.begun else limits
        left_out = LeftOutHosts(loop.journal, stage, limits, hooks, [*planner.past, *planner.coming])
        limits = replace(limits, already_out=limits.already_out | left_out.all_out, pausing=progress.pausing)
        if loop.journal.run.is_check:
            limits = replace(limits, pauses={})
        rolled = rolled_hosts([*planner.past, *planner.coming])
        counted = {*limits.standby, *hosts_to_probe(limits, hooks)}
        placed = list(loop.cluster.begin_stage(stage, planner.fleet.balancers, counted)) if loop.cluster else []
        announce(planner.advance(), limits, loop.observer)
        for text in placed:
            loop.observer.notice(text)
        for notice in left_out.notices():
            loop.observer.tell(notice)
        for step, hook in stage.options.hook_files.items():
            if without := hosts_without_hook(step, stage, rolled, planner.fleet):
                text = f"The {step} hook ({hook.source}) has no play for {some_of(without)}."
                loop.observer.tell(Notice(text, urgent=True))
        if (changes := left_out.earlier_changes()) and (problem := loop.carry(("apply", changes))):
            raise RollError(
                f"{problem}\nPut the hosts that are left out back by hand, and use ansible-roll restore --forget."
            )
        loop.requests.begin_stage(progress.gates)
        jobs = StageJobs(stage, limits, hooks, left_out, loop, self._tally, progress)
        return RolledStage(stage, limits, hooks, left_out, jobs, loop, self._tally).run()

    def _enter_playbook(self, index: int) -> bool:
        if index != self._playbook:
            self._end_playbook()
            # Ansible does not begin another playbook after one in which a host was lost.
            if self._tally.failed or self._tally.unreachable or self._tally.failed_in_hooks:
                return False
            self._loop.warm.begin_playbook(index)
            self._playbook = index
        return True

    def _end_playbook(self) -> None:
        index, self._playbook = self._playbook, None
        if index is not None and not self._loop.cut_off:
            self._loop.warm.end_playbook(index, sorted(self._tally.lost))
            self._project.relay_output()


def _refuse_to_repeat(stage: Stage, progress: StageProgress) -> None:
    """Hosts that failed a native play run it again as a batch of their own, which has its own run_once."""
    (play,) = stage.plays
    repeated = play.findings.changes_once
    if repeated and is_one_batch(play) and not is_on(stage.options.accept_changes):
        raise RollError(
            f"Running {stage} for {some_of(host for host in stage.hosts if host not in progress.done)} would repeat "
            f"what it has done once for all:\n{listed(repeated)}\nIf that is harmless, add --accept-changes."
        )
