"""The stages of a run, as far as they can be known now."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.outline import Fleet, Play
from orchestrator.policy.hazards import weigh_hazards
from orchestrator.policy.limits import Known, with_limits
from orchestrator.policy.options import Options
from orchestrator.policy.refusals import check_native_batches, check_stages
from orchestrator.policy.selection import Stage, select_stages
from orchestrator.policy.serial import has_serial


def coming_stages(plays: Sequence[Play], options: Options, past: Sequence[Stage]) -> list[Stage]:
    reached = past[-1].numbers[-1] if past else 0
    return [stage for stage in select_stages(plays, options) if stage.numbers[0] > reached]


def plan_stages(
    plays: Sequence[Play], options: Options, fleet: Fleet, past: Sequence[Stage], known: Known
) -> list[Stage]:
    """The stages that follow `past`. Raises RollError if they should not run."""
    only_serial = sum(map(has_serial, plays)) == 1
    stages: list[Stage] = []
    for stage in coming_stages(plays, options, past):
        if stage.rolled:
            # No play runs before the next stage, so whatever that needs must be known now.
            as_known = fleet if stages else replace(fleet, values_to_come=frozenset())
            limited = with_limits(stage, as_known, known, only_serial=only_serial)
            assert limited.limits
            stage = weigh_hazards(limited, limited.limits)
            if not stage.rolled:
                check_native_batches(stage, limited.limits)
                stage = replace(stage, limits=None, stated=())
        stages.append(stage)
    check_stages(past, stages, options, fleet)
    return stages
