"""The order in which a stage's hosts start."""

import statistics
from collections.abc import Mapping, Sequence, Set
from typing import Any

from orchestrator.errors import RollError, some_of
from orchestrator.outline import Fleet
from orchestrator.policy.given import Given
from orchestrator.policy.groups import by_group, matching_groups
from orchestrator.scheduler.limits import After

USUAL_SECONDS = 60.0


def estimate(hosts: Sequence[str], measured: Mapping[str, float]) -> dict[str, float]:
    """A host that has never been timed is taken to be typical."""
    known = [measured[host] for host in hosts if host in measured]
    typical = statistics.median(known) if known else USUAL_SECONDS
    return {host: measured.get(host, typical) for host in hosts}


def longest_first(hosts: Sequence[str], measured: Mapping[str, float]) -> list[str]:
    return sorted(hosts, key=estimate(hosts, measured).__getitem__, reverse=True)


def group_order(givens: Sequence[Given[tuple[str, ...]]], fleet: Fleet) -> dict[str, tuple[list[str], str]]:
    """For each group that waits, all groups before it, and the source. An empty group in a chain does not break it."""
    if not givens:
        return {}
    import networkx

    graph: Any = networkx.DiGraph()
    for group, holding in by_group(givens, fleet).items():
        for given in holding:
            for earlier in (each for pattern in given.value for each in matching_groups(pattern, fleet)):
                # In `'*=db'`, db is not meant to wait for itself.
                if earlier != group or (given.key == group and group in given.value):
                    graph.add_edge(group, earlier, source=given.source)
    if cycle := _cycle(graph):
        sources = ", ".join(dict.fromkeys(graph.edges[edge]["source"] for edge in cycle))
        path = " after ".join([cycle[0][0], *(edge[1] for edge in cycle)])
        raise RollError(f"{sources}: these groups wait for each other: {path}. Remove one step.")
    return {
        group: (sorted(networkx.descendants(graph, group)), next(iter(graph[group].values()))["source"])
        for group in graph
        if graph[group]
    }


def after_rules(
    givens: Sequence[Given[tuple[str, ...]]], fleet: Fleet, rolled: Set[str], not_done: Set[str]
) -> tuple[After, ...]:
    """`not_done` are the hosts that can be waited for: those of the stage, and those that failed before it."""
    rules = []
    for group, (earlier, source) in group_order(givens, fleet).items():
        waiting = frozenset(host for host in fleet.groups[group] if host in rolled)
        awaited = frozenset(host for each in earlier for host in fleet.groups[each] if host in not_done)
        if waiting and awaited:
            rules.append(After(f"{group} after {', '.join(earlier)}", waiting, awaited, source))
    _refuse_circle_of_hosts(rules)
    return tuple(rules)


def _refuse_circle_of_hosts(rules: Sequence[After]) -> None:
    """Groups in a good order can still wait for each other through hosts that they share."""
    if not rules:
        return
    import networkx

    graph: Any = networkx.DiGraph()
    for number, rule in enumerate(rules):
        graph.add_edges_from((host, number) for host in sorted(rule.waiting))
        graph.add_edges_from((number, host) for host in sorted(rule.awaited))
    if cycle := _cycle(graph):
        involved = [rules[node] for node, _ in cycle if isinstance(node, int)]
        hosts = some_of(node for node, _ in cycle if isinstance(node, str))
        raise RollError(
            f"{', '.join(rule.source for rule in involved)}: {hosts} would wait for ever, being on both sides of "
            f"{'; '.join(rule.label for rule in involved)}. Use groups that share no host."
        )


def _cycle(graph: Any) -> list[Any]:
    import networkx

    # find_cycle alone is quadratic on a graph that has none.
    return [] if networkx.is_directed_acyclic_graph(graph) else list(networkx.find_cycle(graph))
