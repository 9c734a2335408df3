"""Works a stage's slots and quotas out to whole hosts."""

from collections.abc import Iterator, Set
from fnmatch import fnmatchcase

from orchestrator.outline import Fleet, Play
from orchestrator.policy.hazards import first_hosts
from orchestrator.policy.options import Options
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import serial_steps
from orchestrator.scheduler.limits import Limits, Quota, Wave


def stage_limits(stage: Stage, options: Options, fleet: Fleet, lost: Set[str], *, only_serial: bool) -> Limits:
    """`lost` are hosts that failed in earlier plays; `only_serial` says that no other play has a `serial`."""
    hosts = tuple(host for host in _start_order(stage) if host not in lost)
    rolled = frozenset(hosts)
    waves = _waves(stage, options, replaces_serial=stage.named or only_serial)
    quotas = [quota for quota in _quotas(options, fleet) if not quota.hosts.isdisjoint(rolled)]
    if not waves:
        waves = (Wave(max(1, len(hosts))),)
        if unlimited := rolled.difference(*(quota.hosts for quota in quotas)):
            quotas.append(Quota("hosts under no limit: 1", 1, unlimited, in_progress_only=True))
    return Limits(hosts, waves, tuple(quotas), already_out=frozenset(lost))


def matching_groups(pattern: str, fleet: Fleet) -> list[str]:
    if pattern in fleet.groups:
        return [pattern]
    return [group for group in fleet.groups if fnmatchcase(group, pattern)]


def _start_order(stage: Stage) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first_hosts(stage), *stage.hosts]))


def _waves(stage: Stage, options: Options, *, replaces_serial: bool) -> tuple[Wave, ...]:
    ramps = [ramp for play in stage.plays if play.hosts and (ramp := _ramp(play))]
    # In a range, the most careful play sets the pace.
    waves = min(ramps, key=lambda ramp: ramp[0].slots, default=())
    caps = [ramp[-1].slots for ramp in ramps if ramp is not waves]
    if options.slots:
        slots = options.slots.value.of(len(stage.hosts))
        if replaces_serial or not waves:
            return (Wave(slots),)
        caps.append(slots)
    return tuple(Wave(min([wave.slots, *caps]), wave.hosts) for wave in waves)


def _ramp(play: Play) -> tuple[Wave, ...]:
    sizes = [step.of(len(play.hosts)) for step in serial_steps(play)]
    return (*(Wave(size, hosts=size) for size in sizes[:-1]), Wave(sizes[-1])) if sizes else ()


def _quotas(options: Options, fleet: Fleet) -> Iterator[Quota]:
    for given in options.quotas:
        for group in matching_groups(given.key, fleet):
            members = fleet.groups[group]
            label = f"{group}: {given.value.sum(len(members))}"
            yield Quota(label, given.value.of(len(members)), frozenset(members))
