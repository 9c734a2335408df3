"""A native stage: one job that runs a play on all of its hosts."""

from orchestrator.driver.loop import Loop
from orchestrator.driver.tally import Tally
from orchestrator.events import HostFailed
from orchestrator.messages import Job, Rolling, Step
from orchestrator.policy.selection import Stage
from orchestrator.result import ExitCode


def run_native(stage: Stage, loop: Loop, tally: Tally) -> bool:
    """Returns whether later plays may run."""
    loop.warm.begin_stage(Rolling())
    loop.start(
        Job(0, Step.PLAYS, stage.numbers, failed=frozenset(tally.failed), unreachable=frozenset(tally.unreachable))
    )
    result = loop.wait().result
    tally.count_plays(result)
    for failure in result.failures:
        tally.failures[failure.host].append(failure)
    for host in sorted(result.failed | result.unreachable):
        loop.observer.tell(HostFailed(host, Step.PLAYS, tuple(tally.failures[host]), host in result.unreachable))
    if result.error and not loop.inbox.stop_forced:
        tally.end_early(ExitCode.FAILED if result.died else ExitCode.REFUSED, f"{stage}: {result.error}")
    elif result.error or loop.requests.batch_refused:
        tally.end_early(ExitCode.STOPPED, f"Stopped before the end of {stage}.")
    elif result.stops_playbook and not tally.lost:
        tally.end_early(ExitCode.FAILED, f"Ansible ended the playbook in {stage}.")
    return not (tally.ended_early or result.stops_playbook)
