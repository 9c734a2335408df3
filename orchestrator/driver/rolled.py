"""A rolled stage: carries out the scheduler's commands and feeds it the results."""

import time
from heapq import heappop, heappush

from orchestrator.driver.left_out import LeftOutHosts
from orchestrator.driver.loop import Loop
from orchestrator.driver.stage_jobs import StageJobs
from orchestrator.driver.tally import Tally
from orchestrator.errors import some_of
from orchestrator.events import (
    HostDone,
    HostEnded,
    HostFoundOut,
    HostPausing,
    HostPutBack,
    HostStarted,
    HostsWaiting,
    StandbyMoved,
)
from orchestrator.jobs.local import Finished
from orchestrator.messages import Step
from orchestrator.policy.selection import Stage
from orchestrator.result import ExitCode
from orchestrator.scheduler import commands as c
from orchestrator.scheduler.hook_run import Hooks
from orchestrator.scheduler.limits import Limits
from orchestrator.scheduler.machine import Scheduler
from orchestrator.store.records import Kind

_MOST_WAITING_SHOWN = 200


class RolledStage:
    def __init__(
        self,
        stage: Stage,
        limits: Limits,
        hooks: Hooks,
        left_out: LeftOutHosts,
        jobs: StageJobs,
        loop: Loop,
        tally: Tally,
    ) -> None:
        self._stage = stage
        self._limits = limits
        self._hooks = hooks
        self._left_out = left_out
        self._jobs = jobs
        self._loop = loop
        self._journal = loop.journal
        self._tell = loop.observer.tell
        self._tally = tally
        self._scheduler = Scheduler(limits, hooks, left_out.standings)
        self._started_at: dict[str, float] = {}
        self._pausing: set[str] = set()
        self._pauses_end: list[tuple[float, str]] = []
        self._waiting: tuple[dict[str, tuple[str, ...]], bool] = ({}, False)
        self._stopped_by: str | None = None

    def run(self) -> bool:
        """Returns whether later plays may run."""
        try:
            self._drop_hosts_without_plays()
            while self._fill_slots():
                finished = self._loop.wait(self._pauses_end[0][0] if self._pauses_end else None)
                while self._pauses_end and self._pauses_end[0][0] <= time.monotonic():
                    self._end_pause(heappop(self._pauses_end)[1])
                if isinstance(finished, Finished):
                    self._job_ended(finished)
                else:
                    self._say_who_waits()
        finally:
            self._tally.leave_untouched(host for host in self._limits.hosts if host not in self._started_at)
        for host in sorted(self._pausing):
            self._end_pause(host)
        self._explain_end()
        all_failed = bool(self._limits.hosts) and self._tally.lost.issuperset(self._stage.hosts)
        return not (self._scheduler.failed_too_often or self._tally.ended_early or all_failed)

    def _fill_slots(self) -> bool:
        """Returns whether there is anything to wait for."""
        # One host at a time, since the observer may ask for a stop at any event.
        while True:
            if not self._stopped_by and (reason := self._loop.stop_reason):
                self._stopped_by = reason
                self._feed(c.StopAsked())
                if not self._loop.inbox.stop_asked:
                    self._loop.observer.notice(f"No more hosts will start: {reason}.")
            # A host that was drained only to wait for a worker's thread would be out of service for nothing.
            if self._loop.cluster and len(self._scheduler.in_progress) >= self._loop.cluster.jobs.most_hosts:
                return True
            if not self._feed(c.Ready()):
                return not self._scheduler.finished

    def _feed(self, fact: c.Fact) -> bool:
        """Returns whether there was anything to do."""
        commands = self._scheduler.handle(fact)
        jobs = [command for command in commands if isinstance(command, c.RunJob)]
        for command in commands:
            self._carry_out(command)
        for job in jobs:
            self._jobs.announce(job)
        if jobs and not self._journal.commit() and self._must_be_on_record(jobs[0]):
            self._feed(c.NotRecorded(jobs[0].host))
        else:
            for job in jobs:
                self._jobs.start(job)
        return bool(commands)

    def _must_be_on_record(self, job: c.RunJob) -> bool:
        earlier = self._left_out.standings.get(job.host)
        is_known_broken = job.attempt > 1 or bool(earlier and earlier.broken)
        return job.in_cycle and job.step in (Step.DRAIN, Step.PLAYS) and not is_known_broken

    def _carry_out(self, command: c.Command) -> None:
        host = command.host
        match command:
            case c.StartHost():
                self._started_at[host] = time.monotonic()
                self._jobs.host_started(host)
                self._tell(HostStarted(host))
            case c.Record(_, standing):
                self._left_out.record(host, standing)
            case c.FoundOut(_, places) if host not in self._limits.standby:
                balancers = sorted(filter(None, places))
                if self._tally.found_out.get(host) != balancers:
                    self._tell(HostFoundOut(host, tuple(balancers)))
                self._tally.found_out[host] = balancers
            case c.GiveUp():
                self._jobs.give_up(host)
            case c.PutBack():
                del self._started_at[host]
                self._jobs.host_ended(host, failed=False)
                self._tell(HostPutBack(host))
            case c.EndHost():
                self._end_host(command)
            case c.Pause(_, seconds):
                self._pausing.add(host)
                heappush(self._pauses_end, (time.monotonic() + seconds, host))
                self._journal.add(Kind.PAUSE, (host, time.time() + seconds))
                self._tell(HostPausing(host, seconds))
            case c.MoveStandby(_, in_service):
                self._tell(StandbyMoved(host, in_service))

    def _job_ended(self, finished: Finished) -> None:
        open_plays = self._jobs.open_plays
        ended = self._jobs.ended(finished)
        if self._jobs.open_plays != open_plays:
            self._loop.observer.notice(f"{ended.job.host} reached meta: end_play, so no further host starts that play.")
            self._drop_hosts_without_plays()
        self._feed(ended)

    def _drop_hosts_without_plays(self) -> None:
        if self._jobs.open_plays != self._stage.numbers:
            needed = {host for play in self._stage.plays if play.number in self._jobs.open_plays for host in play.hosts}
            # One that is out still has to be put back.
            needed |= self._left_out.standings.keys()
            self._feed(c.NotNeeded(tuple(host for host in self._limits.hosts if host not in needed)))

    def _end_host(self, end: c.EndHost) -> None:
        host = end.host
        seconds = time.monotonic() - self._started_at[host]
        earlier = self._left_out.standings.get(host)
        self._jobs.host_ended(host, failed=not end.done)
        self._left_out.cycle_ended(host)
        if end.in_service:
            self._tally.found_out.pop(host, None)
        if end.done:
            self._tally.finished[host] = None
            if not self._hooks.restore_only or (earlier and earlier.upgraded):
                self._journal.add(Kind.DONE, [host])
            if not self._hooks.restore_only and not (earlier and earlier.upgraded):
                self._journal.set_duration(self._stage.title, host, seconds)
            self._tell(HostDone(host, seconds))
        if not end.pauses:
            self._tell(HostEnded(host, end.in_service))

    def _end_pause(self, host: str) -> None:
        if host in self._pausing:
            self._pausing.remove(host)
            self._feed(c.PauseOver(host))
            self._tell(HostEnded(host, True))

    def _say_who_waits(self) -> None:
        if self._loop.observer.is_watching:
            reasons = {limit: tuple(hosts) for limit, hosts in self._scheduler.blocked(_MOST_WAITING_SHOWN).items()}
            stopping = self._scheduler.failed_too_often or bool(self._stopped_by)
            if (reasons, stopping) != self._waiting:
                self._waiting = (reasons, stopping)
                self._tell(HostsWaiting(reasons, stopping))

    def _explain_end(self) -> None:
        blocked, tally = self._scheduler.blocked(), self._tally
        standby = [host for host, standing in self._scheduler.standings.items() if standing.surged_on]
        if self._loop.cut_off:
            tally.end_early(ExitCode.STOPPED if self._loop.inbox.stop_forced else ExitCode.FAILED, self._loop.cut_off)
        elif self._scheduler.failed_too_often:
            return
        elif (blocked or tally.interrupted) and (reason := self._loop.stop_reason):
            tally.end_early(ExitCode.STOPPED, f"Stopped before the end of {self._stage}: {reason}.")
        elif blocked:
            why = "; ".join(f"{limit} blocks {some_of(hosts)}" for limit, hosts in blocked.items())
            tally.end_early(ExitCode.STOPPED, f"No host can start while others are out of service: {why}.")
        elif standby:
            tally.end_early(ExitCode.STOPPED, f"Standby {some_of(standby)} could not be taken out of service.")
        elif not self._hooks.restore_only:
            self._jobs.check_late_joiners()
