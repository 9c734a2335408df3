"""One rolled stage as a state machine: facts go in, commands come out.

Each `Ready` starts one thing at most, so the driver can put a stop between any two.
"""

from collections.abc import Mapping
from functools import cached_property

from orchestrator.messages import Step
from orchestrator.scheduler.census import Census
from orchestrator.scheduler.commands import (
    Command,
    EndHost,
    Fact,
    FoundOut,
    GiveUp,
    JobEnded,
    NotNeeded,
    NotRecorded,
    Pause,
    PauseOver,
    PutBack,
    Ready,
    Record,
    RunJob,
    StartHost,
    StopAsked,
)
from orchestrator.scheduler.cycle import Cycle
from orchestrator.scheduler.failures import FailureCount
from orchestrator.scheduler.hook_run import Hooks
from orchestrator.scheduler.limits import Limits
from orchestrator.scheduler.standing import Standing
from orchestrator.scheduler.surge import Surge
from orchestrator.scheduler.window import Window

_UNTOUCHED = Standing()


class Scheduler:
    def __init__(self, limits: Limits, hooks: Hooks, standings: Mapping[str, Standing] | None = None) -> None:
        """`standings` are those that an earlier run, or this one before a crash, left unsettled."""
        self.finished = False
        self.in_progress: dict[str, Cycle] = {}
        self.standings = dict(standings or {})
        self._limits = limits
        self._hooks = hooks
        self._failures = FailureCount(limits)
        self._census = Census(limits, hooks, self.standings.keys() | limits.already_out | limits.pausing.keys())
        self._pauses_to_resume = dict(limits.pausing)
        self._pausing: dict[str, bool] = {}
        """Whether each is done."""
        self._not_needed: list[str] = []
        self._stop_asked = False

    @property
    def failed_too_often(self) -> bool:
        return self._failures.exceeded

    def blocked(self, most: int | None = None) -> dict[str, list[str]]:
        """The hosts that have not started, by the limit that keeps them waiting."""
        return self._window.blocked(most) if self._census.over else {"the probe": list(self._limits.hosts[:most])}

    def handle(self, fact: Fact) -> list[Command]:
        match fact:
            case Ready():
                return self._next()
            case JobEnded(job) if job.in_cycle:
                return self._cycle_job_ended(fact)
            case JobEnded(job):
                return (self._census if job.step is Step.PROBE else self._surge).job_ended(fact)
            case PauseOver(host) if host in self._pausing:
                self._window.release(host, in_service=True, done=self._pausing.pop(host))
            case NotNeeded(hosts):
                # Dropped at the next Ready, since there is no window until the census is over.
                self._not_needed += hosts
            case StopAsked():
                self._stop_asked = True
                self._census.give_up()
            case NotRecorded(host):
                self._stop_asked = True
                return self._go_on(self.in_progress[host], self.in_progress[host].withdraw())
        return []

    @property
    def _stopping(self) -> bool:
        return self._stop_asked or self._failures.exceeded

    @cached_property
    def _standby_out_on(self) -> dict[str, frozenset[str]]:
        out_on = {}
        for host in self._limits.standby:
            standing = self.standings.get(host, _UNTOUCHED)
            found = self._census.found_out.get(host) if Step.PROBE in self._hooks.steps else self._hooks.places
            if (places := standing.surged_on or found) and not standing.is_out and host not in self._limits.already_out:
                out_on[host] = places
        return out_on

    @cached_property
    def _window(self) -> Window:
        """Made once the census is over."""
        found = {**self._census.found_out, **self._standby_out_on}
        left_out = {host for host, standing in self.standings.items() if standing.is_out}
        out = self._limits.already_out | left_out | found.keys() | self._census.unknown
        partly_out = {host for host, places in found.items() if places != self._hooks.places}
        return Window(self._limits, out, partly_out, held=self._standby_out_on.keys())

    @cached_property
    def _surge(self) -> Surge:
        return Surge(self._standby_out_on, self.standings, self._hooks, self._window)

    def _next(self) -> list[Command]:
        if not self._census.over:
            return self._census.start_next()
        while self._not_needed:
            self._window.drop(self._not_needed.pop())
        if self._pauses_to_resume:
            host, seconds = self._pauses_to_resume.popitem()
            self._window.occupy(host)
            self._pausing[host] = True
            return [Pause(host, seconds)]
        if not self._stopping:
            if commands := self._surge.put_in_next():
                return commands
            if not self._surge.busy and (admitted := self._window.admit()) is not None:
                return self._start(admitted)
        if self.in_progress or (self._pausing and self._window.has_waiting and not self._stopping):
            return []
        return self._wind_up()

    def _wind_up(self) -> list[Command]:
        for host in list(self._pausing):
            self.handle(PauseOver(host))
        if self._surge.busy:
            return []
        if commands := self._surge.take_out_next():
            return commands
        if self._surge.let_roll():
            return self._next()
        self.finished = True
        return []

    def _start(self, host: str) -> list[Command]:
        cycle = Cycle(host, self._hooks, self._limits.retries, self.standings.get(host, _UNTOUCHED))
        self.in_progress[host] = cycle
        # An earlier run's record becomes this run's, even if the host fails just as it did then.
        taken_over = [Record(host, cycle.standing)] if cycle.standing.is_out else []
        return [StartHost(host), *taken_over, *self._go_on(cycle, cycle.begin())]

    def _cycle_job_ended(self, ended: JobEnded) -> list[Command]:
        cycle = self.in_progress[ended.job.host]
        had_failed = cycle.failed
        jobs = cycle.job_ended(ended)
        commands: list[Command] = []
        if cycle.failed and not had_failed:
            if ended.interrupted:
                self._stop_asked = True
            else:
                self._failures.failed(self._window.wave, fatal=ended.fatal)
            commands.append(GiveUp(cycle.host))
        if ended.job.step is Step.PROBE and jobs:
            if self._must_wait_after_all(cycle):
                return self._put_back(cycle)
            if found_out := cycle.standing.found_out:
                commands.append(FoundOut(cycle.host, found_out))
        return [*commands, *self._go_on(cycle, jobs)]

    def _must_wait_after_all(self, cycle: Cycle) -> bool:
        """A host that was let in because it was out may have come back. Nor does a drain begin after a stop."""
        if self.standings.get(cycle.host, _UNTOUCHED).is_out:
            return False
        serves = cycle.standing.found_out != self._hooks.places
        return self._stopping or (serves and not self._window.can_spare(cycle.host))

    def _put_back(self, cycle: Cycle) -> list[Command]:
        del self.in_progress[cycle.host]
        self._window.put_back(cycle.host, partly_out=bool(cycle.standing.found_out))
        return [PutBack(cycle.host)]

    def _go_on(self, cycle: Cycle, jobs: list[RunJob]) -> list[Command]:
        host = cycle.host
        commands: list[Command] = []
        if cycle.standing != self.standings.get(host, _UNTOUCHED):
            self.standings[host] = cycle.standing
            commands.append(Record(host, cycle.standing))
        if not cycle.run or cycle.run.step is not Step.PROBE:
            self._window.begun(host)
        return [*commands, *(jobs if cycle.run else self._end(cycle))]

    def _end(self, cycle: Cycle) -> list[Command]:
        host, done = cycle.host, not cycle.failed
        if cycle.is_withdrawn and done:
            return self._put_back(cycle)
        del self.in_progress[host]
        if cycle.standing.is_settled:
            self.standings.pop(host, None)
        if done:
            self._failures.succeeded()
        seconds = self._limits.pauses.get(host)
        if seconds and cycle.in_service and self._someone_may_start():
            self._pausing[host] = done
            return [EndHost(host, done, True, pauses=True), Pause(host, seconds)]
        self._window.release(host, in_service=cycle.in_service, done=done)
        return [EndHost(host, done, cycle.in_service)]

    def _someone_may_start(self) -> bool:
        probed = (cycle.run and cycle.run.step is Step.PROBE for cycle in self.in_progress.values())
        return self._window.has_waiting or any(probed)
