"""The stages of a run, as far as they can be known now."""

from collections.abc import Sequence, Set

from orchestrator.outline import Fleet, Play
from orchestrator.policy.hazards import weigh_hazards
from orchestrator.policy.limits import stage_limits
from orchestrator.policy.options import Options
from orchestrator.policy.refusals import check_stages
from orchestrator.policy.selection import Stage, select_stages
from orchestrator.policy.serial import has_serial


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
                stage = weigh_hazards(stage, stage_limits(stage, options, fleet, lost, only_serial=only_serial))
            stages.append(stage)
    check_stages(past, stages, options, fleet)
    return stages
