"""Settings for groups, from the command line, the config file and the inventory: which one holds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from fnmatch import filter as fnmatch_filter

from orchestrator.errors import RollError
from orchestrator.outline import Fleet
from orchestrator.policy.given import Given, Level, T


def matching_groups(pattern: str, fleet: Fleet) -> list[str]:
    return [pattern] if pattern in fleet.groups else fnmatch_filter(fleet.groups, pattern)


def members_of(pattern: str, fleet: Fleet) -> frozenset[str]:
    return frozenset().union(*(fleet.groups[group] for group in matching_groups(pattern, fleet)))


def from_inventory(name: str, parse: Callable[[str], T], fleet: Fleet, hosts: Set[str]) -> Iterator[Given[T]]:
    """A variable of the groups of `hosts`. On `all` it is the default, which has no key."""
    for group, settings in fleet.group_settings.items():
        if name in settings and not hosts.isdisjoint(fleet.groups[group]):
            source = f"{name}: {settings[name]} on group {group}"
            try:
                yield Given(parse(settings[name]), source, "" if group == "all" else group, Level.INVENTORY)
            except ValueError as error:
                raise RollError(f"{source}: {error}") from None


def by_group(givens: Iterable[Given[T]], fleet: Fleet) -> dict[str, list[Given[T]]]:
    """For each group, what holds: the strongest level, and there its own name before a glob."""
    matches = defaultdict(list)
    for given in givens:
        for group in matching_groups(given.key, fleet) if given.key else ():
            matches[group].append(((given.level, given.key != group), given))
    return {group: strongest(ranked) for group, ranked in matches.items()}


def strongest(ranked: list[tuple[tuple[Level, bool], Given[T]]]) -> list[Given[T]]:
    best = min(rank for rank, _ in ranked)
    return [given for rank, given in ranked if rank == best]
