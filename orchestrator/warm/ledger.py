"""What Ansible knows from running a batch in step, and separate jobs have to write down.

A job's calls to the ledger are part of its delta, so every process that replays the deltas has the same ledger.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from typing import Any

Rank = tuple[int, ...]


class Ledger:
    def __init__(self, inventory: Any, give: Callable[[Sequence[bytes], Iterable[str]], None]) -> None:
        """`give` applies what a run_once task set to some hosts."""
        self.jobs: set[str] = set()
        self.ended_at: defaultdict[str, list[str]] = defaultdict(list)
        """For each `meta: end_host`, the hosts that it took out."""
        self.finished: defaultdict[int, dict[str, set[str]]] = defaultdict(dict)
        """For each play, the hosts that are through it, with the shares that each has had."""
        self._inventory = inventory
        self._give = give
        self._shares: defaultdict[int, dict[str, Sequence[bytes]]] = defaultdict(dict)
        self._ranks: defaultdict[str, dict[str, Rank]] = defaultdict(dict)

    def job_began(self, job: str) -> None:
        self.jobs.add(job)

    def host_ended(self, task: str, host: str) -> None:
        self.ended_at[task].append(host)

    def shared(self, play: int, key: str, calls: Sequence[bytes]) -> None:
        """A host that has yet to run gets a share when it reaches the task, and must not see it sooner."""
        self._shares[play][key] = calls
        self._catch_up(play, list(self.finished[play]))

    def host_finished(self, play: int, host: str, shares_had: Set[str]) -> None:
        self.finished[play][host] = set(shares_had)
        self._catch_up(play, [host])

    def joined(self, group: str, host: str, rank: Rank) -> None:
        self._ranks[group].setdefault(host, rank)
        self.order_groups([group])

    def order_groups(self, names: Iterable[str] | None = None) -> None:
        """Put what group_by made in the order that one run would have given it, whichever job ended first."""
        groups = [group for name in names or self._ranks if (group := self._inventory.groups.get(name))]
        moved = [_sort(group.hosts, self._ranks[group.name]) for group in groups]
        if not groups:
            return
        earliest = {name: min(ranks.values()) for name, ranks in self._ranks.items()}
        moved += [_sort(parent.child_groups, earliest) for group in groups for parent in group.parent_groups]
        if any(moved):
            for group in groups:
                group.clear_hosts_cache()
            self._inventory.reconcile_inventory()

    def _catch_up(self, play: int, hosts: Sequence[str]) -> None:
        had = self.finished[play]
        for key, calls in self._shares[play].items():
            if without := [host for host in hosts if key not in had[host]]:
                self._give(calls, without)
                for host in without:
                    had[host].add(key)


def _sort(members: list[Any], ranks: dict[str, Rank]) -> bool:
    """Sort the members that have a rank, and leave the others in their places. Returns whether any moved."""
    ranked = iter(sorted((each for each in members if each.name in ranks), key=lambda each: ranks[each.name]))
    before = list(members)
    members[:] = [next(ranked) if each.name in ranks else each for each in before]
    return members != before
