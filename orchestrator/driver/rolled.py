"""A rolled stage: carries out the scheduler's commands and feeds it the results."""

import time
from collections import defaultdict

from orchestrator.driver.loop import Loop
from orchestrator.driver.tally import Tally
from orchestrator.errors import some_of
from orchestrator.events import HostDone, HostFailed, HostStarted, StepDone
from orchestrator.messages import Failure, Job, JobResult, Outcome, Step
from orchestrator.policy.selection import Stage
from orchestrator.result import ExitCode
from orchestrator.scheduler.cycle import Cycle, Hooks, RunJob
from orchestrator.scheduler.limits import Limits
from orchestrator.scheduler.machine import EndHost, Fact, JobEnded, NotNeeded, Ready, Scheduler, StartHost, StopAsked


class RolledStage:
    def __init__(self, stage: Stage, limits: Limits, hooks: Hooks, loop: Loop, tally: Tally) -> None:
        self._stage = stage
        self._limits = limits
        self._hooks = hooks
        self._loop = loop
        self._tally = tally
        self._scheduler = Scheduler(limits, hooks)
        self._open_plays = stage.numbers
        self._plays_of: dict[str, tuple[int, ...]] = {}
        self._started_at: dict[str, float] = {}
        self._ran: defaultdict[int, set[str]] = defaultdict(set)

    def run(self) -> bool:
        """Returns whether later plays may run."""
        self._loop.requests.begin_stage()
        try:
            self._fill_slots()
            while not self._scheduler.finished:
                finished = self._loop.wait()
                self._job_ended(finished.job, finished.result)
                self._fill_slots()
        finally:
            self._tally.leave_untouched(host for host in self._limits.hosts if host not in self._started_at)
        self._explain_end()
        return not (self._scheduler.failed_too_often or self._tally.ended_early)

    def _fill_slots(self) -> None:
        # One host at a time, since the observer may ask for a stop at any event.
        while self._feed(StopAsked() if self._loop.inbox.stop_asked or self._loop.cut_off else Ready()):
            pass

    def _feed(self, fact: Fact) -> bool:
        """Returns whether there was anything to do."""
        commands = self._scheduler.handle(fact)
        for command in commands:
            match command:
                case StartHost(host):
                    self._start_host(host)
                case RunJob():
                    self._start_job(command)
                case EndHost(cycle):
                    self._end_host(cycle)
        return bool(commands)

    def _start_host(self, host: str) -> None:
        self._started_at[host] = time.monotonic()
        self._plays_of[host] = self._open_plays
        self._loop.requests.host_started(host)
        self._loop.observer.tell(HostStarted(host))

    def _start_job(self, run: RunJob) -> None:
        if run.step is Step.PLAYS:
            failed, unreachable = self._tally.failed | self._tally.failed_in_hooks, self._tally.unreachable
            job = Job(0, run.step, self._plays_of[run.host], run.host, None, frozenset(failed), frozenset(unreachable))
        else:
            job = Job(0, run.step, host=run.host, balancer=run.balancer)
        self._loop.start(job)

    def _job_ended(self, job: Job, result: JobResult) -> None:
        host = job.host or ""
        went_well = result.outcome is Outcome.OK
        if job.step is Step.PLAYS:
            self._tally.count_plays(result)
            for number in result.ran_plays:
                self._ran[number].add(host)
        if job.step is Step.PLAYS or not went_well:
            self._loop.requests.host_left_plays(host, failed=not went_well)
        if not went_well:
            self._job_failed(job, host, result)
        elif self._hooks.steps:
            self._loop.observer.tell(StepDone(host, job.step, job.balancer))
        if went_well and result.ended_plays:
            self._end_plays(host, result.ended_plays)
        self._feed(JobEnded(RunJob(host, job.step, job.balancer), result.outcome))

    def _job_failed(self, job: Job, host: str, result: JobResult) -> None:
        failures = (*result.failures, *([Failure(host, result.error)] if result.error else []))
        self._tally.failures[host] += failures
        unreachable = host in result.unreachable
        if result.died and self._loop.inbox.stop_forced:
            self._tally.interrupted.add(host)
        elif job.step is not Step.PLAYS:
            self._tally.failed_in_hooks.add(host)
            self._tally.restore_failed |= job.step is Step.RESTORE
        elif not unreachable:
            self._tally.failed.add(host)
        if unreachable:
            self._tally.unreachable.add(host)
        if result.error and not result.died:
            # As in Ansible, an error in the playbook itself is not the host's fault.
            self._tally.end_early(ExitCode.REFUSED, f"Ansible could not run {self._stage} on {host}.")
        self._loop.observer.tell(HostFailed(host, job.step, failures, unreachable, job.balancer))

    def _end_plays(self, host: str, ended: frozenset[int]) -> None:
        if ended.isdisjoint(self._open_plays):
            return
        self._open_plays = tuple(number for number in self._open_plays if number not in ended)
        self._loop.observer.notice(f"{host} reached meta: end_play, so no further host starts that play.")
        needed = {host for play in self._stage.plays if play.number in self._open_plays for host in play.hosts}
        self._feed(NotNeeded(tuple(host for host in self._limits.hosts if host not in needed)))

    def _end_host(self, cycle: Cycle) -> None:
        host = cycle.host
        if not cycle.in_service:
            self._tally.out_of_service[host] = sorted(filter(None, cycle.drained_on))
        if not cycle.failed_steps:
            self._tally.finished[host] = None
            self._loop.observer.tell(HostDone(host, time.monotonic() - self._started_at[host]))

    def _explain_end(self) -> None:
        blocked = self._scheduler.blocked()
        if self._loop.cut_off:
            self._tally.end_early(
                ExitCode.STOPPED if self._loop.inbox.stop_forced else ExitCode.FAILED, self._loop.cut_off
            )
        elif self._scheduler.failed_too_often:
            return
        elif blocked and self._loop.inbox.stop_asked:
            self._tally.end_early(ExitCode.STOPPED, f"Stopped before the end of {self._stage}.")
        elif blocked:
            why = "; ".join(f"{limit} blocks {some_of(hosts)}" for limit, hosts in blocked.items())
            self._tally.end_early(ExitCode.STOPPED, f"No host can start while others are out of service: {why}.")
        else:
            self._check_late_joiners()

    def _check_late_joiners(self) -> None:
        """In a range, an earlier play can give a later one hosts that had no job, or whose job had passed it."""
        for play in self._stage.plays[1:]:
            passed = self._ran[play.number] | self._tally.lost
            missed = [host for host in self._loop.warm.hosts_of(play.number) if host not in passed]
            if missed and play.number in self._open_plays:
                self._tally.leave_untouched(missed)
                self._tally.end_early(
                    ExitCode.REFUSED,
                    f"{some_of(missed)} joined {play} while {self._stage} rolled, and did not run it. "
                    f"Give that play a stage of its own with --play {play.number}.",
                )
