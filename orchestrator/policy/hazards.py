"""What a play's findings mean for rolling it."""

from collections.abc import Iterable
from dataclasses import replace

from orchestrator.errors import RollError, listed
from orchestrator.findings import Spot
from orchestrator.outline import Play
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import has_serial, is_one_batch
from orchestrator.scheduler.limits import Limits


def first_hosts(stage: Stage) -> list[str]:
    """The hosts that tasks of the stage name as the play's first."""
    named = (play.first_host for play in stage.plays if play.findings.first_host_tasks)
    return list(dict.fromkeys(host for host in named if host is not None))


def weigh_hazards(stage: Stage, limits: Limits) -> Stage:
    hazards = tuple(dict.fromkeys(spot for play in stage.plays for spot in _hazards(play, limits)))
    play = stage.plays[0]
    if not hazards or stage.named or not play.serial_known:
        return replace(stage, limits=limits, hazards=hazards)
    if has_serial(play):
        reason = f"overlapping its batches could change the result. To roll it anyway, pass --play {stage.choice}"
        return replace(stage, rolled=False, reason=reason, hazards=hazards)
    raise RollError(
        f"{stage} cannot be rolled safely:\n{listed(hazards)}\n"
        f"Move those tasks to a play of their own, or accept this with --play {stage.choice}."
    )


def _hazards(play: Play, limits: Limits) -> Iterable[Spot]:
    if has_serial(play) and limits.most_at_once > 1:
        yield from play.findings.overlap_hazards
    if len(play.hosts) > 1 and is_one_batch(play):
        yield from play.findings.barrier_hazards
