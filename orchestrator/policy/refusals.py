"""Runs that would not do what was asked of them."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from orchestrator.errors import RollError, listed, some_of, suggest
from orchestrator.outline import Fleet
from orchestrator.policy.given import Given
from orchestrator.policy.groups import matching_groups, members_of
from orchestrator.policy.hook_checks import check_hooks
from orchestrator.policy.options import Options, Topic
from orchestrator.policy.ordering import group_order
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import batch_sizes
from orchestrator.scheduler.forecast import batches
from orchestrator.scheduler.limits import Limits


def check_stages(past: Sequence[Stage], coming: Sequence[Stage], options: Options, fleet: Fleet) -> None:
    stages = [*past, *coming]
    rolled = [stage for stage in stages if stage.rolled]
    _some_host_matches(stages, fleet)
    for stage in coming:
        for given, pattern in _groups_named(stage.options):
            _group_exists(given, pattern, coming, fleet)
        if stage.hazards and not stage.rolled:
            _nothing_is_bypassed(stage, fleet)
        if stage.entries and not stage.rolled:
            raise stage.entries[0].refuse(
                f"{stage} does not roll ({stage.reason}), so this would apply to nothing. Name it under `play:`."
            )
    # Where earlier plays decide a stage's hosts, what depends on them is checked again when it starts.
    settled = all(stage.hosts_known for stage in coming if stage.rolled)
    if settled:
        _everything_applies(rolled, options, fleet)
        _order_can_hold(stages, fleet)
    check_hooks(past, coming, fleet, settled=settled)


def _for_groups(options: Options) -> list[Given[Any]]:
    pairs: list[Given[Any]] = [*options.quotas, *options.min_available, *options.after, *options.pause]
    return [given for given in pairs if given.key]


def _groups_named(options: Options) -> Iterator[tuple[Given[Any], str]]:
    yield from ((given, given.key) for given in _for_groups(options))
    yield from ((given, pattern) for given in options.after for pattern in given.value)
    if options.surge:
        yield options.surge, options.surge.value


def _some_host_matches(stages: Sequence[Stage], fleet: Fleet) -> None:
    plays = [play for stage in stages for play in stage.plays]
    # Under --limit, leaving only the localhost plays can be what was meant.
    wanted = plays if fleet.limited else [play for play in plays if not play.on_localhost] or plays
    if not any(play.hosts or not play.hosts_known for play in wanted):
        raise RollError(
            f"No host matches {some_of(f'{play} at {play.where}' for play in wanted)}. "
            f"Check `hosts:`{', --limit' if fleet.limited else ''} and the inventory (-i)."
        )


def _group_exists(given: Given[Any], pattern: str, coming: Sequence[Stage], fleet: Fleet) -> None:
    if matching_groups(pattern, fleet):
        return
    rolls = [index for index, stage in enumerate(coming) if stage.rolled]
    for index, stage in enumerate(coming[: max(rolls, default=0)]):
        for made in (glob for play in stage.plays for glob in play.findings.groups_made):
            # A play that could make any group at all is no reason to roll hosts under a misspelt quota.
            if (made != "*" or index < rolls[0]) and (fnmatchcase(pattern, made) or fnmatchcase(made, pattern)):
                return
    hint = suggest(pattern, fleet.groups)
    raise given.refuse(
        f"the inventory has no such group as {pattern}.{hint} It has {some_of(sorted(fleet.groups), 20)}."
    )


def _nothing_is_bypassed(stage: Stage, fleet: Fleet) -> None:
    hosts = frozenset(stage.hosts)
    for_groups = _for_groups(stage.options)
    asked = [
        given
        for option, given in stage.options.given()
        if option.topic in (Topic.LIMITS, Topic.HOOKS)
        and option.flag not in ("slots", "order", "hook-timeout")
        and (given not in for_groups or not hosts.isdisjoint(members_of(given.key, fleet)))
    ]
    if asked and hosts:
        raise _would_not_hold(asked[0].source, stage)


def check_native_batches(stage: Stage, limits: Limits) -> None:
    """Slots and the inventory's quotas are there for other plays too, so they refuse only batches that break them."""
    for batch in batches(stage.hosts, batch_sizes(stage.plays) or (len(stage.hosts),)):
        if stage.options.slots and len(batch) > max(wave.slots for wave in limits.waves):
            raise _would_not_hold(stage.options.slots.source, stage)
        for quota in limits.quotas:
            if not quota.in_progress_only and len(quota.hosts.intersection(batch)) > quota.size:
                raise _would_not_hold(quota.source, stage)


def _would_not_hold(source: str, stage: Stage) -> RollError:
    return RollError(
        f"{source}: this would not hold for {stage}, which stays native: {stage.reason}.\n{listed(stage.hazards)}"
    )


def _everything_applies(rolled: Sequence[Stage], options: Options, fleet: Fleet) -> None:
    for asked, stages in [
        (options, rolled),
        *((entry.value, [stage for stage in rolled if entry in stage.entries]) for entry in options.plays),
    ]:
        hosts = frozenset(host for stage in stages for host in stage.hosts)
        if not hosts and (asked is options or not fleet.limited):
            for option, given in asked.given():
                if option.per_play or option.topic is Topic.PLAYS:
                    raise given.refuse(
                        "no host rolls, so this would apply to nothing. "
                        "Check --limit and --tags, and name a play that has hosts with --play."
                    )
        order = group_order(asked.after, fleet).items()
        awaited = {
            each for group, (earlier, _) in order if not hosts.isdisjoint(fleet.groups[group]) for each in earlier
        }
        for given in _for_groups(asked) if hosts else ():
            is_link = given in asked.after and not awaited.isdisjoint(matching_groups(given.key, fleet))
            if hosts.isdisjoint(members_of(given.key, fleet)) and not is_link:
                raise given.refuse(
                    f"none of its hosts roll; {some_of(map(str, stages))} would roll {some_of(sorted(hosts))}. "
                    "Name a group of those, or roll its play with --play."
                )


def _order_can_hold(stages: Sequence[Stage], fleet: Fleet) -> None:
    """Stages keep their order, whatever --after says."""
    for index, stage in enumerate(stages):
        if not (stage.rolled and stage.options.after):
            continue
        so_far = {host for each in stages[: index + 1] if each.rolled for host in each.hosts}
        later = {host: each for each in stages[index + 1 :] if each.rolled for host in each.hosts}
        worked_on = {
            host for each in stages[: index + 1] for play in each.plays if play.works_on_fleet for host in play.members
        }
        for group, (earlier, source) in group_order(stage.options.after, fleet).items():
            if set(fleet.groups[group]).isdisjoint(stage.hosts):
                continue
            awaited = [host for each in earlier for host in fleet.groups[each]]
            if late := next((host for host in awaited if host in later and host not in so_far), None):
                raise RollError(
                    f"{source}: {late} rolls in {later[late]}, which comes after {stage}. Swap the plays, "
                    f"or roll them as one with --play {stage.numbers[0]}-{later[late].numbers[-1]}."
                )
            if awaited and worked_on.isdisjoint(awaited):
                raise RollError(
                    f"{source}: no play up to {stage} works on {', '.join(earlier)}, so there is nothing to wait for. "
                    "Name a group that those plays include."
                )
