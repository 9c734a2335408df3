"""What a play's findings mean for rolling it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from orchestrator.errors import RollError, listed
from orchestrator.findings import NamedHost, Spot
from orchestrator.outline import Play
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import has_serial, is_one_batch, serial_steps
from orchestrator.scheduler.limits import Limits


def first_hosts(stage: Stage) -> list[str]:
    """The hosts that the others wait for at a task, and that must therefore start first."""
    return list(dict.fromkeys(host for play in stage.plays for host in _first_hosts(play)))


def weigh_hazards(stage: Stage, limits: Limits) -> Stage:
    hazards = tuple(dict.fromkeys(spot for play in stage.plays for spot in _hazards(play, limits)))
    play = stage.plays[0]
    if not hazards or stage.named or not play.serial_known:
        shown = (spot for play in stage.plays for spot in _differences(play, limits))
        return replace(stage, limits=limits, hazards=tuple(dict.fromkeys([*hazards, *shown])))
    if has_serial(play):
        reason = f"overlapping its batches could change the result. To roll it anyway, pass --play {stage.choice}"
        return replace(stage, rolled=False, reason=reason, hazards=hazards)
    raise RollError(
        f"{stage} cannot be rolled safely:\n{listed(hazards)}\n"
        f"Move those tasks to a play of their own, or accept this with --play {stage.choice}."
    )


def _first_hosts(play: Play) -> list[str]:
    findings = play.findings
    once = {spot.where for spot in findings.once_tasks} if is_one_batch(play) else set()
    # With run_once as well, Ansible tries the condition on the first host in the play's order alone.
    if play.first_host and any(spot.where not in once for spot in findings.first_host_tasks):
        return [play.first_host]
    if is_one_batch(play) and not once:
        return [named.host for named in _too_late(play, play.hosts)]
    return []


def _hazards(play: Play, limits: Limits) -> Iterator[Spot]:
    """What keeps a play from rolling until it is named."""
    findings = play.findings
    if has_serial(play) and limits.most_at_once > 1:
        yield from findings.overlap_hazards
    if _in_step(play):
        yield from findings.barrier_hazards
        yield from map(_passed_early, _too_late(play, limits.hosts))
        conditional = {spot.where for spot in findings.first_host_tasks}
        yield from (spot for spot in _on_another_host(play, limits) if spot.where in conditional)


def _differences(play: Play, limits: Limits) -> Iterator[Spot]:
    """What is shown, and rolls."""
    if _in_step(play):
        yield from play.findings.batch_differences
        yield from _on_another_host(play, limits)
    elif any(step.of(len(play.hosts)) > 1 for step in serial_steps(play)):
        yield from map(_passed_early, _too_late(play, limits.hosts))
    if _in_step(play) or (len(play.hosts) > 1 and limits.most_at_once > 1):
        yield from play.findings.last_host_tasks


def _in_step(play: Play) -> bool:
    return len(play.hosts) > 1 and is_one_batch(play)


def _too_late(play: Play, order: Sequence[str]) -> Iterator[NamedHost]:
    for named in play.findings.named_hosts:
        if named.host in order and not named.awaited_by.isdisjoint(order[: order.index(named.host)]):
            yield named


def _passed_early(named: NamedHost) -> Spot:
    return replace(named.spot, what=f"{named.spot.what} runs on {named.host}, and hosts that start earlier do not wait")


def _on_another_host(play: Play, limits: Limits) -> Iterator[Spot]:
    rolled = set(play.hosts).intersection(limits.hosts)
    native, first = (next((host for host in order if host in rolled), None) for order in (play.hosts, limits.hosts))
    for spot in play.findings.once_tasks if native != first else ():
        yield replace(spot, what=f"{spot.what} falls to {native} under Ansible, but {first} starts first")
