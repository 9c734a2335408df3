"""Runs that would not do what was asked of them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from orchestrator.errors import RollError, listed, some_of, suggest
from orchestrator.hooks import hook_targets
from orchestrator.messages import Step
from orchestrator.outline import Fleet
from orchestrator.policy.limits import matching_groups
from orchestrator.policy.options import Given, Options
from orchestrator.policy.selection import Stage
from orchestrator.policy.sizes import Size


def check_stages(past: Sequence[Stage], coming: Sequence[Stage], options: Options, fleet: Fleet) -> None:
    stages = [*past, *coming]
    rolled = [stage for stage in stages if stage.rolled]
    # Where earlier plays decide a stage's hosts, what depends on them is checked again when it starts.
    settled = all(stage.hosts_known for stage in coming if stage.rolled)
    _some_host_matches(stages, fleet)
    for quota in options.quotas:
        _group_exists(quota, coming, fleet)
    for stage in coming:
        if stage.hazards and not stage.rolled:
            _nothing_is_bypassed(stage, options, fleet)
    next_rolled = next((stage for stage in coming if stage.rolled), None)
    if options.balancers and not fleet.balancers and (not next_rolled or next_rolled.hosts_known):
        hint = suggest(options.balancers.value, fleet.groups)
        raise options.balancers.refuse(f"this matches no host.{hint} Give a group or host pattern of the inventory.")
    if settled:
        _everything_applies(rolled, options, fleet)
    if options.drain and not options.play:
        _drained_once(options.drain, rolled)


def rolled_hosts(stages: Sequence[Stage]) -> frozenset[str]:
    """Whatever --limit says: a hook must not take a host that is left out for a bystander."""
    return frozenset().union(*(play.members for stage in stages if stage.rolled for play in stage.plays))


def hosts_without_hook(step: Step, hosts: Sequence[str], rolled: frozenset[str], fleet: Fleet) -> list[str]:
    """The hosts for which every play of a hook would be skipped."""
    balancers = fleet.balancers or (None,)

    def has_play(host: str) -> bool:
        return any(
            matched is None or hook_targets(matched, host, balancer, fleet.balancers, rolled)
            for matched in fleet.hook_plays[step]
            for balancer in balancers
        )

    return [host for host in hosts if not has_play(host)]


def _some_host_matches(stages: Sequence[Stage], fleet: Fleet) -> None:
    plays = [play for stage in stages for play in stage.plays]
    # Under --limit, leaving only the localhost plays can be what was meant.
    wanted = plays if fleet.limited else [play for play in plays if not play.on_localhost] or plays
    if not any(play.hosts or not play.hosts_known for play in wanted):
        raise RollError(
            f"No host matches {some_of(f'{play} at {play.where}' for play in wanted)}. "
            f"Check `hosts:`{', --limit' if fleet.limited else ''} and the inventory (-i)."
        )


def _group_exists(quota: Given[Size], coming: Sequence[Stage], fleet: Fleet) -> None:
    if matching_groups(quota.key, fleet):
        return
    rolls = [index for index, stage in enumerate(coming) if stage.rolled]
    for index, stage in enumerate(coming[: max(rolls, default=0)]):
        for made in (glob for play in stage.plays for glob in play.findings.groups_made):
            # A play that could make any group at all is no reason to roll hosts under a misspelt quota.
            if (made != "*" or index < rolls[0]) and (fnmatchcase(quota.key, made) or fnmatchcase(made, quota.key)):
                return
    hint = suggest(quota.key, fleet.groups)
    raise quota.refuse(f"the inventory has no such group.{hint} Its groups are {some_of(sorted(fleet.groups), 20)}.")


def _covers(quota: Given[Size], hosts: frozenset[str], fleet: Fleet) -> bool:
    return any(not hosts.isdisjoint(fleet.groups[group]) for group in matching_groups(quota.key, fleet))


def _nothing_is_bypassed(stage: Stage, options: Options, fleet: Fleet) -> None:
    hosts = frozenset(stage.hosts)
    asked: list[Given[Any]] = [
        *options.hooks.values(),
        *(quota for quota in options.quotas if _covers(quota, hosts, fleet)),
    ]
    if asked and hosts:
        raise asked[0].refuse(
            f"this would not hold for {stage}, which stays native: {stage.reason}.\n{listed(stage.hazards)}"
        )


def _everything_applies(rolled: Sequence[Stage], options: Options, fleet: Fleet) -> None:
    hosts = frozenset(host for stage in rolled for host in stage.hosts)
    if not hosts:
        for given in (*options.play, options.slots, *options.quotas, *options.hooks.values()):
            if given:
                raise given.refuse(
                    "no host rolls, so this would apply to nothing. "
                    "Check --limit and --tags, and name a play that has hosts with --play."
                )
    for quota in options.quotas:
        if not _covers(quota, hosts, fleet):
            raise quota.refuse(
                f"none of its hosts roll; {some_of(map(str, rolled))} would roll {some_of(sorted(hosts))}. "
                "Name a group of those, or roll its play with --play."
            )
    for step, hook in options.hooks.items():
        if len(hosts_without_hook(step, list(hosts), rolled_hosts(rolled), fleet)) == len(hosts):
            raise hook.refuse(
                "none of its plays would run for any rolled host. "
                "Aim its `hosts:` at the rolled hosts, the balancers or localhost."
            )


def _drained_once(drain: Given[str], rolled: Sequence[Stage]) -> None:
    seen: dict[str, Stage] = {}
    for stage in rolled:
        for host in stage.hosts:
            if (earlier := seen.setdefault(host, stage)) is not stage:
                raise drain.refuse(
                    f"{host} would be drained twice, for {earlier} and for {stage}. "
                    f"Pass --play {earlier.numbers[0]}-{stage.numbers[-1]} to drain it once for both, "
                    f"or --play {earlier.choice} --play {stage.choice} to drain it for each."
                )
