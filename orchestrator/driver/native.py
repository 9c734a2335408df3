"""A native stage: one job that runs a play on all of its hosts."""

from collections.abc import Set

from orchestrator.driver.loop import Loop
from orchestrator.driver.tally import Tally
from orchestrator.events import HostFailed
from orchestrator.jobs.local import Finished, Request
from orchestrator.messages import Job, JobResult, NextBatch, Step
from orchestrator.policy.selection import Stage
from orchestrator.result import ExitCode
from orchestrator.store.records import Kind


def run_native(stage: Stage, done: Set[str], loop: Loop, tally: Tally) -> bool:
    """`done` had finished the play before a resume. Returns whether later plays may run."""
    journal = loop.journal
    if not journal.commit():
        tally.end_early(ExitCode.STOPPED, f"Stopped before {stage}: {loop.stop_reason}.")
        return False
    handlers = {host: pending for host, pending in journal.handlers.items() if pending}
    failed, unreachable = frozenset(tally.failed | tally.failed_in_hooks), frozenset(tally.unreachable)
    job = Job(
        0, Step.PLAYS, stage.numbers, failed=failed, unreachable=unreachable, handlers=handlers, done=frozenset(done)
    )
    loop.start(job)
    result, stopped_by = _follow(loop)
    tally.count_plays(result)
    journal.add(Kind.COUNTS, result.counts)
    for failure in result.failures:
        tally.failures[failure.host].append(failure)
    for host in sorted(result.failed | result.unreachable):
        loop.observer.tell(HostFailed(host, Step.PLAYS, tuple(tally.failures[host]), host in result.unreachable))
    if result.error and not loop.inbox.stop_forced:
        tally.end_early(ExitCode.FAILED if result.died else ExitCode.REFUSED, f"{stage}: {result.error}")
    elif result.error or stopped_by:
        tally.end_early(ExitCode.STOPPED, f"Stopped before the end of {stage}: {loop.stop_reason}.")
    elif result.stops_playbook and not tally.lost:
        tally.end_early(ExitCode.FAILED, f"Ansible ended the playbook in {stage}.")
    if tally.ended_early or result.stops_playbook:
        return False
    journal.add(Kind.DONE, [host for host in stage.hosts if host not in tally.lost])
    return True


def _follow(loop: Loop) -> tuple[JobResult, str | None]:
    """The job's result, and why it was refused a batch, if it was."""
    stopped_by = None
    carried = 0
    while not isinstance(item := loop.wait(), Finished):
        if isinstance(item, Request) and isinstance(batch := item.message, NextBatch):
            problem = loop.carry(("apply", batch.changes, batch.failed))
            carried += len(batch.changes)
            loop.journal.add(Kind.DONE, batch.passed)
            loop.journal.commit()
            stopped_by = loop.stop_reason or problem
            item.answer(not stopped_by)
    rest = item.result.delta[carried:]
    problem = loop.carry(("apply", rest, tuple(item.result.counts))) if rest else None
    return JobResult(error=problem) if problem else item.result, stopped_by
