"""Works a stage's limits out to whole hosts."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from fractions import Fraction

from orchestrator.errors import RollError, count_of, duration_text, listed
from orchestrator.outline import Fleet
from orchestrator.plan import Stated
from orchestrator.policy.given import Given
from orchestrator.policy.groups import members_of
from orchestrator.policy.hazards import first_hosts
from orchestrator.policy.ordering import after_rules, longest_first
from orchestrator.policy.pauses import host_pauses
from orchestrator.policy.quotas import Quotas
from orchestrator.policy.selection import Stage
from orchestrator.policy.slots import Slots, stage_slots, with_canary
from orchestrator.scheduler.limits import Limits, Quota, Tolerance, Wave


@dataclass(frozen=True)
class Known:
    """What earlier plays and earlier runs have shown."""

    lost: Set[str] = frozenset()
    """Hosts that failed in earlier plays."""
    durations: Callable[[Stage], Mapping[str, float]] = lambda _stage: {}


def with_limits(stage: Stage, fleet: Fleet, known: Known, *, only_serial: bool) -> Stage:
    options = stage.options
    hosts = [host for host in stage.hosts if host not in known.lost]
    if options.order and options.order.value == "longest-first":
        hosts = longest_first(hosts, known.durations(stage))
    rolled = frozenset(hosts)
    first = tuple(host for host in first_hosts(stage) if host in rolled)
    standby = members_of(options.surge.value, fleet) if options.surge else frozenset()
    bounds = Quotas(options, fleet, rolled, frozenset().union(*(play.members for play in stage.plays)), standby)
    quotas = list(bounds)
    slots = stage_slots(stage, only_serial=only_serial)
    if not slots.waves and (unlimited := rolled.difference(*(quota.hosts for quota in quotas))):
        quotas.append(Quota("hosts under no limit: 1", 1, unlimited, in_progress_only=True, source="default"))
    pauses = host_pauses(options, fleet, rolled)
    limits = Limits(
        hosts=tuple(dict.fromkeys([*first, *hosts])),
        waves=with_canary(slots.waves or (Wave(max(1, len(hosts))),), options.canary, len(hosts)),
        quotas=tuple(quotas),
        one_at_a_time=tuple(bounds.one_at_a_time()),
        after=after_rules(options.after, fleet, rolled, (rolled | known.lost) - standby),
        first=first,
        pauses={host: given.value for host, given in pauses.items()},
        tolerance=_tolerance(stage, len(hosts)),
        retries=options.retries.value if options.retries else 0,
        standby=tuple(sorted(standby)),
        already_out=frozenset(known.lost),
    )
    _first_can_start_first(stage, limits)
    return replace(stage, limits=limits, stated=tuple(_stated(stage, limits, slots, pauses)))


def _tolerance(stage: Stage, hosts: int) -> Tolerance:
    if fatal := next((play for play in stage.plays if play.any_errors_fatal), None):
        return Tolerance(source=f"any_errors_fatal of the play at {fatal.where}")
    if given := stage.options.max_failures:
        size = given.value
        # No floor of 1 here: 5% of 10 hosts tolerates none.
        failures = math.floor(size.amount * hosts) if size.is_share else int(size.amount)
        label = f"{size.text} of {hosts} = {failures}" if size.is_share else size.text
        return Tolerance(failures, label=label, source=given.source)
    working = [play for play in stage.plays if play.works_on_fleet]
    if all(play.max_fail_percentage is not None for play in working):
        play = min(working, key=lambda each: each.max_fail_percentage or 0)
        label = f"{play.max_fail_percentage:g}% of the last hosts to end, as many as there are slots"
        source = f"max_fail_percentage of the play at {play.where}"
        return Tolerance(percentage=Fraction(str(play.max_fail_percentage)), label=label, source=source)
    return Tolerance()


def _first_can_start_first(stage: Stage, limits: Limits) -> None:
    for host in limits.first:
        sources = [rule.source for rule in limits.after if host in rule.waiting]
        if stage.options.surge and host in limits.standby:
            sources.append(stage.options.surge.source)
        if sources:
            spots = (spot for play in stage.plays for spot in play.findings.first_host_tasks)
            raise RollError(
                f"{sources[0]}: {host} would have to wait, but it must start first:\n{listed(spots)}\n"
                "Begin the play's `hosts:` with a host that need not wait, or give those tasks a play of their own."
            )


def _stated(stage: Stage, limits: Limits, slots: Slots, pauses: Mapping[str, Given[float]]) -> Iterator[Stated]:
    options = stage.options
    yield Stated("slots", slots.arithmetic, slots.source, slots.waves[-1].slots if slots.waves else None)
    if canary := options.canary:
        yield Stated("canary", canary.value.sum(len(limits.hosts)), canary.source, limits.waves[0].hosts)
    yield from (Stated("quota", quota.label, quota.source, quota.size) for quota in limits.quotas)
    yield from (Stated("one at a time", rule.label, rule.source) for rule in limits.one_at_a_time)
    yield from (Stated("after", rule.label, rule.source) for rule in limits.after)
    yield from (
        Stated("first", f"{host} starts first", "a task runs on the play's first host") for host in limits.first
    )
    if options.order:
        yield Stated("order", options.order.value, options.order.source)
    for given, hosts in sorted(Counter(pauses.values()).items(), key=lambda pair: pair[0].source):
        yield Stated("pause", f"{duration_text(given.value)} for {count_of(hosts, 'host')}", given.source, given.value)
    tolerance = limits.tolerance
    yield Stated("failures", tolerance.label, tolerance.source, None if tolerance.percentage else tolerance.failures)
    if options.retries:
        yield Stated("retries", str(limits.retries), options.retries.source, limits.retries)
    if timeout := options.host_timeout:
        yield Stated("host timeout", duration_text(timeout.value), timeout.source, timeout.value)
    if options.surge:
        yield Stated("surge", count_of(len(limits.standby), "standby host"), options.surge.source, len(limits.standby))
