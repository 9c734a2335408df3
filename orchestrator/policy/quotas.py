"""The quotas and other limits on a stage's hosts out of service, in whole hosts."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from typing import Any

from orchestrator.errors import some_of
from orchestrator.outline import Fleet
from orchestrator.policy.given import Given
from orchestrator.policy.groups import by_group, from_inventory, strongest
from orchestrator.policy.options import Options
from orchestrator.policy.sizes import Size, parse_size
from orchestrator.scheduler.limits import OneAtATime, Quota


class Quotas:
    def __init__(self, options: Options, fleet: Fleet, rolled: Set[str], members: Set[str], standby: Set[str]) -> None:
        """`members` are all hosts of the stage's plays, whatever --limit says."""
        self._options = options
        self._fleet = fleet
        self._rolled = rolled
        self._members = members
        self._standby = standby

    def __iter__(self) -> Iterator[Quota]:
        quotas = [*self._of_groups(), *self._of_variables(), *self._kept_available()]
        return (quota for quota in quotas if not quota.hosts.isdisjoint(self._rolled))

    def one_at_a_time(self) -> Iterator[OneAtATime]:
        for given in self._options.one_at_a_time:
            values = self._values(given, given.value)
            regular = {host: value for host, value in values.items() if host not in self._standby}
            if regular:
                yield OneAtATime(f"one {given.value} at a time", regular, given.source)

    def _of_groups(self) -> Iterator[Quota]:
        givens = [*self._options.quotas, *from_inventory("roll_quota", parse_size, self._fleet, self._rolled)]
        named: set[str] = set()
        for group, holding in by_group(givens, self._fleet).items():
            named.update(self._fleet.groups[group])
            yield self._smallest(group, holding, self._fleet.groups[group])
        if defaults := [given for given in givens if not given.key]:
            for group in self._fleet.groups_with_own_hosts:
                yield self._smallest(group, defaults, self._fleet.groups[group], exempt=named)

    def _of_variables(self) -> Iterator[Quota]:
        for name in dict.fromkeys(given.key for given in self._options.quota_by):
            holding = strongest(
                [((given.level, False), given) for given in self._options.quota_by if given.key == name]
            )
            hosts_by_value = defaultdict(list)
            for host, value in self._values(holding[0], name).items():
                hosts_by_value[value].append(host)
            yield from (self._smallest(f"{name} {value}", holding, hosts) for value, hosts in hosts_by_value.items())

    def _kept_available(self) -> Iterator[Quota]:
        for group, holding in by_group(self._options.min_available, self._fleet).items():
            hosts = frozenset(self._fleet.groups[group])
            regular = len(hosts - self._standby)
            # Rounding up keeps the promise: 50% of 5 leaves 3 in service.
            kept = {
                given: math.ceil(given.value.amount * regular) if given.value.is_share else int(given.value.amount)
                for given in holding
            }
            given = max(kept, key=kept.__getitem__)
            if len(hosts) <= kept[given] and not hosts.isdisjoint(self._rolled):
                raise given.refuse(
                    f"{group} has {len(hosts)} and must keep {kept[given]} in service, so no host could start. "
                    "Ask for fewer, or add standby hosts with --surge."
                )
            share = f" ({given.value.text})" if given.value.is_share else ""
            label = f"{group}: {regular} - {kept[given]} available{share} = {regular - kept[given]}"
            yield Quota(label + _widened(len(hosts) - regular), len(hosts) - kept[given], hosts, source=given.source)

    def _smallest(
        self, name: str, holding: Sequence[Given[Size]], members: Sequence[str], exempt: Set[str] = frozenset()
    ) -> Quota:
        regular = sum(host not in self._standby for host in members)
        given = min(holding, key=lambda each: each.value.of(regular))
        hosts = frozenset(members) - exempt
        standby = len(hosts & self._standby)
        label = f"{name}: {given.value.sum(regular)}{_widened(standby)}"
        return Quota(label, given.value.of(regular) + standby, hosts, source=given.source)

    def _values(self, given: Given[Any], name: str) -> dict[str, str]:
        if name in self._fleet.values_to_come:
            return {}
        known = self._fleet.host_values[name]
        if without := sorted(self._rolled - known.keys()):
            raise given.refuse(
                f"{name} is not set to a plain value for {some_of(without)}. "
                "Set it in the inventory, or leave those hosts out with --limit."
            )
        values = {host: value for host, value in known.items() if host in self._members or host in self._standby}
        spellings: dict[str, str] = {}
        for host, value in values.items():
            if (other := spellings.setdefault(value.casefold(), value)) != value:
                raise given.refuse(f"{name} is {value} for {host} and {other} for others. Spell them alike, or apart.")
        return values


def _widened(standby: int) -> str:
    return f", + {standby} standby" if standby else ""
