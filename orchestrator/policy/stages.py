"""The stages of a run, as far as they can be known now."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

from orchestrator.errors import RollError, listed
from orchestrator.outline import Fleet, Play, Spot
from orchestrator.policy.limits import stage_limits
from orchestrator.policy.options import Options
from orchestrator.policy.refusals import check_stages
from orchestrator.policy.selection import Stage, select_stages
from orchestrator.policy.serial import has_serial, is_one_batch
from orchestrator.scheduler.limits import Limits


def plan_stages(
    plays: Sequence[Play], options: Options, fleet: Fleet, past: Sequence[Stage] = (), lost: Set[str] = frozenset()
) -> list[Stage]:
    """The stages that follow `past`. Raises RollError if they should not run."""
    only_serial = sum(map(has_serial, plays)) == 1
    reached = past[-1].numbers[-1] if past else 0
    stages = []
    for stage in select_stages(plays, options.play):
        if stage.numbers[0] > reached:
            if stage.rolled:
                stage = _weigh_hazards(stage, stage_limits(stage, options, fleet, lost, only_serial=only_serial))
            stages.append(stage)
    check_stages(past, stages, options, fleet)
    return stages


def _weigh_hazards(stage: Stage, limits: Limits) -> Stage:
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
