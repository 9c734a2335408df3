"""How long each host keeps its slot and quotas once it is back in service."""

from collections import defaultdict
from collections.abc import Set

from orchestrator.outline import Fleet
from orchestrator.policy.durations import parse_duration
from orchestrator.policy.given import Given
from orchestrator.policy.groups import by_group, from_inventory, strongest
from orchestrator.policy.options import Options


def host_pauses(options: Options, fleet: Fleet, hosts: Set[str]) -> dict[str, Given[float]]:
    """A group's pause replaces its parents'. Of several that remain, the longest holds."""
    givens = [*options.pause, *from_inventory("roll_pause", parse_duration, fleet, hosts)]
    if not givens:
        return {}
    of_group = by_group(givens, fleet)
    groups_of = defaultdict(list)
    for group in of_group:
        for host in hosts & set(fleet.groups[group]):
            groups_of[host].append(group)
    defaults = [((given.level, True), given) for given in givens if not given.key]
    pauses = {}
    for host in hosts:
        levels = {group: of_group[group][0].level for group in groups_of[host]}
        replaced = {
            parent
            for group, level in levels.items()
            for parent in fleet.group_parents.get(group, ())
            if levels.get(parent) == level
        }
        named = [
            ((level, False), each)
            for group, level in levels.items()
            if group not in replaced
            for each in of_group[group]
        ]
        if named or defaults:
            pauses[host] = max(strongest(named + defaults), key=lambda given: given.value)
    return pauses
