"""The scheduler's gates, fed calls with no clock and no Ansible."""

import random
from collections import Counter

import pytest

from orchestrator.gate_messages import AtGate, PassedGate, Ruling, Share, Verdict
from orchestrator.scheduler.gates import Gates

ONCE = AtGate("migrate")
FIRST = AtGate("migrate", first_host="a")
DONE = PassedGate("migrate", Ruling.GO_ON, (b"before", b"result"), (Share("1", (b"set",)),), results=(b"result",))


def started(*hosts):
    gates = Gates()
    for host in hosts:
        gates.host_started(host)
    return gates


def rulings(verdicts):
    return {host: verdict.ruling for host, verdict in verdicts.items()}


def retry(gates, host):
    gates.host_left(host, failed=True)
    gates.host_started(host)


@pytest.mark.parametrize("at", [ONCE, FIRST])
def test_a_task_that_succeeded_is_not_run_again_and_a_retry_gets_its_result(at):
    gates = started("a", "b")
    assert rulings(gates.arrive("a", at)) == {"a": Ruling.LEAD}
    gates.passed("a", DONE)
    for host, changes in [("b", DONE.changes), ("b", DONE.changes), ("a", DONE.results)]:
        retry(gates, host)
        assert gates.arrive(host, at) == {host: Verdict(Ruling.GO_ON, "a", changes, DONE.shared)}


@pytest.mark.parametrize("at", [ONCE, FIRST])
@pytest.mark.parametrize(
    ("ending", "ruling"),
    [
        (PassedGate("migrate", Ruling.TASK_FAILED), Ruling.TASK_FAILED),
        (PassedGate("migrate", Ruling.TASK_UNREACHABLE), Ruling.TASK_UNREACHABLE),
        (PassedGate("migrate", Ruling.GO_ON, unfinished=True), Ruling.GO_ON),
        (None, Ruling.LEADER_LOST),
    ],
)
def test_a_task_that_failed_or_lost_its_leader_is_run_again_by_a_retry(at, ending, ruling):
    gates = started("a", "b")
    gates.arrive("a", at)
    assert gates.arrive("b", at) == {}
    told = gates.passed("a", ending) if ending else gates.host_left("a", failed=True)
    assert rulings(told) == {"b": ruling}
    retry(gates, "a")
    retry(gates, "b")
    gates.host_started("c")
    assert gates.arrive("c", at) == gates.arrive("b", at) == {}
    assert rulings(gates.arrive("a", at)) == {"a": Ruling.LEAD}
    assert rulings(gates.passed("a", DONE)) == {"b": Ruling.GO_ON, "c": Ruling.GO_ON}


def test_without_a_retry_a_failure_stands():
    gates = started("a")
    gates.arrive("a", ONCE)
    gates.host_left("a", failed=True)
    gates.host_started("b")
    assert rulings(gates.arrive("b", ONCE)) == {"b": Ruling.LEADER_LOST}


def test_nobody_gets_past_a_first_host_whose_retry_started_later():
    gates = started("a", "b")
    retry(gates, "a")
    assert rulings(gates.arrive("b", FIRST)) == {"b": Ruling.LEADER_LOST}


def test_a_host_that_starts_again_after_a_crash_is_a_retry():
    gates = started("a")
    gates.passed("a", PassedGate("migrate", Ruling.TASK_FAILED))
    gates.host_started("a")
    assert rulings(gates.arrive("a", ONCE)) == {"a": Ruling.LEAD}


class Roll:
    """Hosts go through a list of gates in a random interleaving, skipping some, failing and being retried."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.hosts = [f"web{n}" for n in range(self.random.randint(2, 7))]
        firsts = [None, None, self.hosts[0], self.random.choice(self.hosts)]
        self.tasks = [AtGate(f"task {n}", self.random.choice(firsts)) for n in range(self.random.randint(1, 5))]
        self.slots = self.random.randint(1, 5)
        self.retries = self.random.choice([0, 2])
        self.gates = Gates()
        self.journal = []
        self.queue = list(self.hosts)
        self.tries = Counter()
        self.todo, self.waiting, self.leading = {}, {}, {}
        self.leads, self.done = Counter(), set()

    def call(self, method, *args, **kwargs):
        if method != "arrive":
            self.journal.append((method, args, kwargs))
        for host, verdict in (getattr(self.gates, method)(*args, **kwargs) or {}).items():
            self.hear(host, self.waiting.pop(host), verdict)

    def hear(self, host, at, verdict):
        if verdict.ruling is Ruling.LEAD:
            assert at.gate not in self.done, "a task that succeeded never runs again"
            assert all(at not in led for led in self.leading.values()), "it never runs on two hosts at once"
            assert at.first_host in (None, host)
            assert not self.leads[at.gate] or self.tries[host] > 1, "only a retry runs it a second time"
            self.leads[at.gate] += 1
            self.leading[host].append(at)
        elif verdict.ruling is not Ruling.GO_ON:
            assert at.gate not in self.done
            self.todo[host] = None
        elif at.first_host in (None, host):
            assert at.gate in self.done and verdict.shared == (Share(at.gate),), "nobody goes on without the result"

    def leave(self, host, failed):
        del self.todo[host], self.leading[host]
        self.waiting.pop(host, None)
        if failed and self.tries[host] <= self.retries:
            self.queue.insert(self.random.randint(0, len(self.queue)), host)
        self.call("host_left", host, failed=failed)

    def step(self, host):
        todo, chance = self.todo[host], self.random.random()
        if todo is None or chance < 0.05:
            self.leave(host, failed=True)
        # Sometimes the next gate is inside the one that the host leads, as in an include.
        elif self.leading[host] and not (todo and chance < 0.3):
            at, worked = self.leading[host].pop(), self.random.random() < 0.8
            self.done |= {at.gate} if worked else set()
            self.todo[host] = todo if worked else None
            ruling = Ruling.GO_ON if worked else Ruling.TASK_FAILED
            self.call("passed", host, PassedGate(at.gate, ruling, shared=(Share(at.gate),)))
        elif todo:
            self.waiting[host] = todo.pop(0)
            self.call("arrive", host, self.waiting[host])
        else:
            self.leave(host, failed=False)

    def run(self):
        while self.queue or self.todo:
            if self.queue and len(self.todo) < self.slots and (not self.todo or self.random.random() < 0.5):
                host = self.queue.pop(0)
                self.tries[host] += 1
                self.todo[host] = [at for at in self.tasks if self.random.random() < 0.85]
                self.leading[host] = []
                self.call("host_started", host)
            free = [host for host in self.todo if host not in self.waiting]
            assert free, "waiting never goes in a circle"
            self.step(self.random.choice(free))
        return self


def test_random_rolls_end_and_run_each_task_once():
    rolls = [Roll(seed).run() for seed in range(1500)]
    assert all(max(roll.leads.values(), default=0) <= 1 for roll in rolls if not roll.retries)
    assert any(max(roll.leads.values(), default=0) > 1 for roll in rolls)


def test_a_journal_without_arrivals_rebuilds_what_was_done():
    for roll in (Roll(seed).run() for seed in range(300)):
        rebuilt = Gates()
        for method, args, kwargs in roll.journal:
            getattr(rebuilt, method)(*args, **kwargs)
        for gates in (roll.gates, rebuilt):
            gates.host_started("late")
        for at in (at for at in roll.tasks if at.gate in roll.done):
            assert rebuilt.arrive("late", at) == roll.gates.arrive("late", at) != {}
