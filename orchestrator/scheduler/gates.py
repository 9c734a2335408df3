"""Tasks that one host does for all: `run_once`, and a condition that names the first host.

A host only ever waits for one that started before it, so waiting cannot go in a circle. A host that is
tried again counts as starting anew. What has been done, and what has failed, follows from `host_started`,
`passed` and `host_left` alone, so replaying those rebuilds it.
"""

from collections import defaultdict
from dataclasses import dataclass

from orchestrator.gate_messages import AtGate, PassedGate, Ruling, Verdict


@dataclass(frozen=True)
class _Passage:
    leader: str
    start: int
    passed: PassedGate
    changes_so_far: int
    starts_so_far: int
    ended: tuple[tuple[int, str], ...]

    @property
    def succeeded(self) -> bool:
        return self.passed.ruling in (Ruling.GO_ON, Ruling.PLAY_ENDED) and not self.passed.unfinished


class Gates:
    """Each call returns the verdicts that are now due, by host."""

    def __init__(self) -> None:
        self._running: dict[str, int] = {}
        """The number of each host's start, oldest first."""
        self._starts = 0
        self._failed: set[str] = set()
        """Hosts with a failed try and no good one since. Those of them that are running are being retried."""
        self._ended: tuple[tuple[int, str], ...] = ()
        self._waiting: dict[str, AtGate] = {}
        self._leaders: dict[str, str] = {}
        self._passages: dict[str, _Passage] = {}
        self._changes: defaultdict[int, list[bytes]] = defaultdict(list)
        self._changes_seen: defaultdict[str, dict[int, int]] = defaultdict(dict)

    def host_started(self, host: str) -> None:
        # After a crash, nothing has said that the earlier try is over.
        self._leave(host, failed=True)
        self._ended = tuple(each for each in self._ended if each[1] != host)
        self._running[host] = self._starts
        self._starts += 1

    def host_left(self, host: str, *, failed: bool) -> dict[str, Verdict]:
        """The host will reach no more gates in this try."""
        self._leave(host, failed=failed)
        return self._rule(list(self._waiting))

    def arrive(self, host: str, at: AtGate) -> dict[str, Verdict]:
        self._waiting[host] = at
        return self._rule([host])

    def passed(self, host: str, passed: PassedGate) -> dict[str, Verdict]:
        # A job's last message can arrive after the news of its death.
        if host in self._running:
            self._note(host, passed)
        return self._rule(list(self._waiting))

    def _note(self, host: str, passed: PassedGate) -> None:
        start = self._running[host]
        self._changes[start] += passed.changes
        if passed.leaves_play is not None:
            self._ended += ((passed.leaves_play, host),)
            return
        self._leaders.pop(passed.gate, None)
        changes_so_far = len(self._changes[start])
        self._passages[passed.gate] = _Passage(host, start, passed, changes_so_far, self._starts, self._ended)

    def _leave(self, host: str, *, failed: bool) -> None:
        if host not in self._running:
            return
        # A leader that died in a task may have done half of it, so only a retry runs it again.
        for gate in [gate for gate, leader in self._leaders.items() if leader == host]:
            self._note(host, PassedGate(gate, Ruling.LEADER_LOST))
        del self._running[host]
        (self._failed.add if failed else self._failed.discard)(host)
        self._waiting.pop(host, None)
        self._changes_seen.pop(host, None)

    def _rule(self, hosts: list[str]) -> dict[str, Verdict]:
        verdicts = {}
        for host in hosts:
            if verdict := self._verdict(host, self._waiting[host]):
                del self._waiting[host]
                verdicts[host] = verdict
        return verdicts

    def _verdict(self, host: str, at: AtGate) -> Verdict | None:
        passage = self._passages.get(at.gate)
        if passage and passage.succeeded:
            return self._share(host, at, passage)
        leader = self._leaders.get(at.gate)
        if leader and self._is_ahead(leader, host):
            return None
        if passage and not self._is_retry_since(host, passage):
            mended = any(self._is_ahead(each, host) and self._is_retry_since(each, passage) for each in self._running)
            return None if mended else self._share(host, at, passage)
        if at.first_host is not None and at.first_host != host:
            return self._behind(host, at.first_host, at, passage)
        if leader:
            return Verdict(Ruling.LEADER_LOST, leader)
        # As under Ansible, a run_once task belongs to the first host that has not failed.
        if at.first_host is None and next(iter(self._running)) != host:
            return None
        self._leaders[at.gate] = host
        return Verdict(Ruling.LEAD, ended=_of_play(at.play, self._ended))

    def _behind(self, host: str, first: str, at: AtGate, failure: _Passage | None) -> Verdict | None:
        if (at.play, first) not in self._ended:
            if self._is_ahead(first, host):
                return None
            if first in self._failed and not failure:
                return Verdict(Ruling.LEADER_LOST, first)
        if failure:
            return self._share(host, at, failure)
        return Verdict(Ruling.GO_ON, ended=_of_play(at.play, self._ended))

    def _is_ahead(self, other: str, host: str) -> bool:
        return self._running.get(other, self._starts) < self._running[host]

    def _is_retry_since(self, host: str, passage: _Passage) -> bool:
        return host in self._failed and self._running[host] >= passage.starts_so_far

    def _share(self, host: str, at: AtGate, passage: _Passage) -> Verdict:
        passed = passage.passed
        if passage.leader == host:
            # The rest of what the earlier try set would overwrite what this one has.
            changes = passed.results
        else:
            seen = self._changes_seen[host].get(passage.start, 0)
            self._changes_seen[host][passage.start] = max(seen, passage.changes_so_far)
            changes = tuple(self._changes[passage.start][seen : passage.changes_so_far])
        ended = _of_play(at.play, passage.ended)
        return Verdict(passed.ruling, passage.leader, changes, passed.shared, passed.job, passed.notified, ended)


def _of_play(play: int, ended: tuple[tuple[int, str], ...]) -> tuple[str, ...]:
    return tuple(host for number, host in ended if number == play)
