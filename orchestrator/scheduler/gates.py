"""Tasks that one host does for all: `run_once`, and a condition that names the first host.

A host only ever waits for one that started before it, so waiting cannot go in a circle.
"""

from collections import defaultdict
from dataclasses import dataclass

from orchestrator.gate_messages import AtGate, PassedGate, Ruling, Verdict


@dataclass(frozen=True)
class _Passage:
    leader: str
    passed: PassedGate
    changes_so_far: int


class Gates:
    """Each call returns the verdicts that are now due, by host."""

    def __init__(self) -> None:
        self._running: dict[str, int] = {}
        self._started = 0
        self._failed: set[str] = set()
        self._waiting: dict[str, AtGate] = {}
        self._leaders: dict[str, str] = {}
        self._passages: dict[str, _Passage] = {}
        self._changes: defaultdict[str, list[bytes]] = defaultdict(list)
        self._changes_seen: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def host_started(self, host: str) -> None:
        self._running[host] = self._started
        self._started += 1

    def host_left(self, host: str, *, failed: bool) -> dict[str, Verdict]:
        """The host will reach no more gates."""
        if self._running.pop(host, None) is not None and failed:
            self._failed.add(host)
        self._waiting.pop(host, None)
        self._changes_seen.pop(host, None)
        return self._rule(list(self._waiting))

    def arrive(self, host: str, at: AtGate) -> dict[str, Verdict]:
        self._waiting[host] = at
        return self._rule([host])

    def passed(self, host: str, passed: PassedGate) -> dict[str, Verdict]:
        self._changes[host] += passed.changes
        self._passages[passed.gate] = _Passage(host, passed, len(self._changes[host]))
        return self._rule(list(self._waiting))

    def _rule(self, hosts: list[str]) -> dict[str, Verdict]:
        verdicts = {}
        for host in hosts:
            if verdict := self._verdict(host, self._waiting[host]):
                del self._waiting[host]
                verdicts[host] = verdict
        return verdicts

    def _verdict(self, host: str, at: AtGate) -> Verdict | None:
        if passage := self._passages.get(at.gate):
            return self._share(host, passage)
        if at.first_host is not None:
            if at.first_host in self._failed:
                return Verdict(Ruling.LEADER_LOST, at.first_host)
            ahead = self._running.get(at.first_host, self._started) < self._running[host]
            return None if ahead else Verdict(Ruling.GO_ON)
        if leader := self._leaders.get(at.gate):
            # A leader that died in the task may have done half of it, so nobody runs it again.
            return None if leader in self._running else Verdict(Ruling.LEADER_LOST, leader)
        # As under Ansible, the task belongs to the first host that has not failed.
        if next(iter(self._running)) != host:
            return None
        self._leaders[at.gate] = host
        return Verdict(Ruling.LEAD)

    def _share(self, host: str, passage: _Passage) -> Verdict:
        seen = self._changes_seen[host].get(passage.leader, 0)
        self._changes_seen[host][passage.leader] = max(seen, passage.changes_so_far)
        changes = tuple(self._changes[passage.leader][seen : passage.changes_so_far])
        return Verdict(passage.passed.ruling, passage.leader, changes, passage.passed.shared)
