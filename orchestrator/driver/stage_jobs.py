"""The jobs of a rolled stage: what each is told, and what is made of its result."""

from dataclasses import replace

from orchestrator.driver.left_out import LeftOutHosts
from orchestrator.driver.loop import Loop
from orchestrator.driver.progress import StageProgress
from orchestrator.driver.tally import Tally
from orchestrator.errors import some_of
from orchestrator.events import HostFailed, StepDone, StepStarted
from orchestrator.jobs.local import Finished
from orchestrator.messages import Failure, Job, JobResult, Outcome, Step
from orchestrator.policy.options import HOOK_TIMEOUT
from orchestrator.policy.selection import Stage
from orchestrator.result import ExitCode
from orchestrator.scheduler.commands import JobEnded, RunJob
from orchestrator.scheduler.hook_run import Hooks
from orchestrator.scheduler.limits import Limits
from orchestrator.store.records import Kind


class StageJobs:
    def __init__(
        self,
        stage: Stage,
        limits: Limits,
        hooks: Hooks,
        left_out: LeftOutHosts,
        loop: Loop,
        tally: Tally,
        progress: StageProgress,
    ) -> None:
        self.open_plays = tuple(number for number in stage.numbers if number not in progress.ended_plays)
        self._hooks = hooks
        self._stage = stage
        self._limits = limits
        self._hook_files = stage.options.hook_files
        self._left_out = left_out
        self._loop = loop
        self._tally = tally
        self._running: dict[tuple[str, str], RunJob] = {}
        self._plays_of: dict[str, tuple[int, ...]] = {}
        self._at_gates: set[str] = set()
        self._last_failure: dict[str, tuple[Step, JobResult]] = {}
        upgraded = (host for host, standing in left_out.standings.items() if standing.upgraded)
        self._passed_over = {host: progress.passed_over.get(host, []) for host in (*progress.done, *upgraded)}
        """For each host that is through the plays, those that it did not run."""

    def host_started(self, host: str) -> None:
        earlier = self._left_out.standings.get(host)
        self._plays_of[host] = self._stage.numbers if earlier else self.open_plays
        if not (self._hooks.restore_only or (earlier and earlier.upgraded)):
            self._enter_gates(host)

    def host_ended(self, host: str, *, failed: bool) -> None:
        self._leave_gates(host, failed=failed)
        self._last_failure.pop(host, None)

    def announce(self, run: RunJob) -> None:
        if run.in_cycle:
            self._loop.observer.tell(StepStarted(run.host, run.step, run.balancer or None, run.attempt))

    def start(self, run: RunJob) -> None:
        self._running[run.host, run.balancer] = run
        self._loop.start(self._plays_job(run) if run.step is Step.PLAYS else self._hook_job(run))

    def ended(self, finished: Finished) -> JobEnded:
        job, host = finished.job, finished.job.host or ""
        run = self._running.pop((host, job.balancer or ""))
        will_retry = run.has_try_left and not finished.result.interrupted
        result = finished.result
        # The probe before the stage is only a count.
        if run.in_cycle or host in self._limits.standby:
            if result.delta and (problem := self._loop.carry(("apply", result.delta, () if job.hook else (host,)))):
                # Later jobs would run on wrong variables, but hosts in progress can still be restored.
                result = replace(result, error=problem)
            if job.hook:
                self._left_out.add_hook_changes(host, run.balancer, result.delta)
        went_well = result.outcome is Outcome.OK
        if run.step is Step.PLAYS:
            self._plays_ended(host, result)
        if not went_well:
            self._failed(run, result, will_retry=will_retry)
        elif run.in_cycle:
            done = StepDone(host, run.step, job.balancer, result.slowest_tasks, only_step=not self._hook_files)
            self._loop.observer.tell(done)
        is_ansible_error = bool(result.error and not result.died)
        return JobEnded(run, result.outcome, result.found_out, result.fatal or is_ansible_error, result.interrupted)

    def give_up(self, host: str) -> None:
        step, result = self._last_failure[host]
        tally = self._tally
        self._leave_gates(host, failed=True)
        if result.interrupted:
            tally.interrupted.add(host)
        elif step is not Step.PLAYS:
            tally.failed_in_hooks.add(host)
        else:
            tally.lose(result)
            tally.failed_in_rolls.add(host)
            if host not in result.unreachable:
                tally.failed.add(host)
        if result.error and not result.died:
            # As in Ansible, an error in the playbook itself is not the host's fault.
            tally.end_early(ExitCode.REFUSED, f"Ansible could not run {self._stage} on {host}.")

    def check_late_joiners(self) -> None:
        """In a range, an earlier play can give a later one hosts that had no job, or whose job had passed it."""
        if not self._stage.is_range:
            return
        numbers, lost, none_missed = self._stage.numbers, self._tally.lost, True
        for play in (play for play in self._stage.plays[1:] if play.number in self.open_plays):
            hosts = (host for host in self._loop.warm.hosts_of(play.number) if host not in lost)
            if missed := [host for host in hosts if play.number in self._passed_over.get(host, numbers)]:
                none_missed = False
                self._tally.leave_untouched(missed)
                self._tally.end_early(
                    ExitCode.REFUSED,
                    f"{some_of(missed)} joined {play} while {self._stage} rolled, and did not run it. "
                    f"Give that play a stage of its own with --play {play.number}.",
                )
        if none_missed:
            self._loop.journal.add(Kind.NONE_MISSED, None)

    def _plays_job(self, run: RunJob) -> Job:
        host, tally, timeout = run.host, self._tally, self._stage.options.host_timeout
        if run.attempt > 1:
            self._loop.carry(("forget_try", (host,)))
            self._enter_gates(host)
        pending = self._loop.journal.handlers.get(host)
        return Job(
            0,
            run.step,
            self._plays_of[host],
            host,
            failed=frozenset(tally.failed | tally.failed_in_hooks),
            unreachable=frozenset(tally.unreachable),
            timeout=timeout.value if timeout else None,
            has_try_left=run.has_try_left,
            handlers={host: pending} if pending else {},
        )

    def _hook_job(self, run: RunJob) -> Job:
        timeout = self._stage.options.hook_timeout
        is_standby = run.host in self._limits.standby
        return Job(
            0,
            run.step,
            self._stage.numbers,
            run.host,
            run.balancer or None,
            timeout=timeout.value if timeout else HOOK_TIMEOUT,
            hook=self._hook_files[run.step].value,
            hook_changes=self._left_out.hook_changes(run.host, run.balancer),
            surge=is_standby and not run.in_cycle,
        )

    def _plays_ended(self, host: str, result: JobResult) -> None:
        went_well = result.outcome is Outcome.OK
        self._tally.count(result.counts)
        self._loop.journal.add(Kind.COUNTS, result.counts)
        self._leave_gates(host, failed=not went_well)
        if went_well:
            if self._stage.is_range:
                self._passed_over[host] = [number for number in self._stage.numbers if number not in result.ran_plays]
                self._loop.journal.add(Kind.PASSED_OVER, (host, self._passed_over[host]))
            self._tally.lose(result)
            self._tally.failures.pop(host, None)
            if not result.ended_plays.isdisjoint(self.open_plays):
                self.open_plays = tuple(number for number in self.open_plays if number not in result.ended_plays)
                self._loop.journal.add(Kind.ENDED_PLAYS, sorted(result.ended_plays))

    def _failed(self, run: RunJob, result: JobResult, *, will_retry: bool) -> None:
        host, tally = run.host, self._tally
        failures = (*result.failures, *([Failure(host, result.error)] if result.error else []))
        cut = {failure.delegate or failure.host for failure in failures if failure.unreachable}
        self._loop.observer.tell(HostFailed(host, run.step, failures, host in cut, run.balancer or None, will_retry))
        if result.interrupted:
            tally.interrupted.add(host)
        elif run.in_cycle or run.step is Step.DRAIN:
            tally.failures[host] += failures
            tally.restore_failed |= run.step is Step.RESTORE
            if run.step is not Step.PLAYS and not will_retry:
                tally.unreachable_in_hooks |= cut
            if not run.in_cycle:
                tally.failed_in_hooks.add(host)
        self._last_failure[host] = (run.step, result)

    def _enter_gates(self, host: str) -> None:
        self._at_gates.add(host)
        self._loop.requests.host_started(host)

    def _leave_gates(self, host: str, *, failed: bool) -> None:
        if host in self._at_gates:
            self._at_gates.remove(host)
            self._loop.requests.host_left_plays(host, failed=failed)
