"""A fleet on paper. It carries out the scheduler's commands, and keeps its own account of what is out of service."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass

from hypothesis import strategies as st

from orchestrator.messages import Outcome, Step
from orchestrator.scheduler import commands as c
from orchestrator.scheduler.hook_run import Hooks
from orchestrator.scheduler.limits import After, Limits, OneAtATime, Quota, Tolerance, Wave
from orchestrator.scheduler.machine import Scheduler


@dataclass(frozen=True)
class Scenario:
    limits: Limits
    hooks: Hooks
    taken_out: frozenset
    """By an operator, beforehand."""
    failure_rate: float
    stop_rate: float
    seed: int


@st.composite
def scenarios(draw):
    everyone = [f"h{n}" for n in range(draw(st.integers(1, 12)))]
    some = st.frozensets(st.sampled_from(everyone), min_size=1)
    hosts = tuple(draw(st.permutations(everyone)))[draw(st.integers(0, min(2, len(everyone) - 1))) :]
    steps = draw(st.frozensets(st.sampled_from([Step.PROBE, Step.DRAIN, Step.VERIFY, Step.ROLLBACK])))
    steps |= {Step.RESTORE} if Step.DRAIN in steps else set()
    standby = ("s0", "s1")[: draw(st.integers(0, 2))] if Step.DRAIN in steps else ()
    quotas = []
    for number in range(draw(st.integers(0, 4))):
        own = standby[: draw(st.integers(0, 2))]
        quotas.append(Quota(f"q{number}", draw(st.integers(1, 3)) + len(own), draw(some) | set(own)))
    cut = draw(st.integers(0, len(hosts)))
    early, late = (frozenset(part) & draw(some) for part in (hosts[cut:], hosts[:cut]))
    ramp = [
        Wave(size, size, canary)
        for size, canary in draw(st.lists(st.tuples(st.integers(1, 3), st.booleans()), max_size=2))
    ]
    zones = st.fixed_dictionaries({host: st.sampled_from("abc") for host in everyone})
    limits = Limits(
        hosts=hosts + standby[: draw(st.integers(0, 2))],
        waves=(*ramp, Wave(draw(st.integers(1, 6)))),
        quotas=tuple(quotas),
        one_at_a_time=tuple(OneAtATime("zones", values) for values in draw(st.lists(zones, max_size=1))),
        after=(After("after", late, early),) if early and late else (),
        first=tuple(host for host in hosts[: draw(st.integers(0, 1))] if not (early and host in late)),
        pauses=dict.fromkeys(draw(some), 5.0),
        tolerance=Tolerance(draw(st.integers(0, 4))),
        retries=draw(st.integers(0, 2)),
        standby=standby,
    )
    return Scenario(
        limits,
        Hooks(steps, draw(st.sampled_from([(), ("a", "b")]))),
        draw(st.frozensets(st.sampled_from(everyone), max_size=2)) if Step.PROBE in steps else frozenset(),
        draw(st.sampled_from([0, 0, 0.05, 0.3])),
        draw(st.sampled_from([0, 0, 0, 0.03])),
        draw(st.integers(0, 1 << 20)),
    )


class Model:
    def __init__(self, scenario):
        self.scenario, self.limits, self.hooks = scenario, scenario.limits, scenario.hooks
        self.scheduler = Scheduler(self.limits, self.hooks)
        self.random = random.Random(scenario.seed)
        self.history = []
        self.pending = []
        self.down = defaultdict(
            set, {host: set(self.hooks.places) for host in (*scenario.taken_out, *self.limits.standby)}
        )
        self.broken, self.unknown, self.slots, self.started, self.done, self.failed = (set() for _ in range(6))
        self.plays = Counter()
        self.stored = {}
        self.stopped = False

    def run(self, when_idle=lambda: None):
        for _ in range(2000):
            while self.feed(c.Ready()):
                pass
            if self.scheduler.finished:
                return self
            when_idle()
            assert self.pending, "it waits for nothing"
            if self.random.random() < self.scenario.stop_rate:
                self.stopped = True
                self.feed(c.StopAsked())
            else:
                self.feed(self._outcome(self.pending.pop(self.random.randrange(len(self.pending)))))
        raise AssertionError("it never ends")

    def feed(self, fact):
        commands = self.scheduler.handle(fact)
        self.history.append((fact, commands))
        for command in commands:
            self._carry_out(command)
        return commands

    def out(self):
        """Really, or for all that anyone can know."""
        return {host for host, places in self.down.items() if places} | self.broken | self.unknown | self.slots

    def wave(self):
        """The step of the ramp that the next host would belong to, and whether it would be its first."""
        passed = len(self.started)
        for wave in self.limits.waves:
            if wave.hosts is None or passed < wave.hosts:
                break
            passed -= wave.hosts
        return wave, passed == 0

    def may_start(self, host):
        limits, out = self.limits, self.out()
        wave, opens_wave = self.wave()
        if len(self.slots) >= wave.slots or (opens_wave and self.slots):
            return False
        if any(host in rule.waiting and not rule.awaited <= self.done - self.slots for rule in limits.after):
            return False
        return host in out or self._holds(out | {host}, host)

    def _holds(self, out, host):
        quotas = all(len(quota.hosts & out) <= quota.size for quota in self.limits.quotas if host in quota.hosts)
        zones = [rule.values for rule in self.limits.one_at_a_time if host in rule.values]
        return quotas and all(len({values[each] for each in out if each in values}) == 1 for values in zones)

    def _carry_out(self, command):
        host = command.host
        match command:
            case c.StartHost():
                assert not self.stopped and len(self.failed) <= self.limits.tolerance.failures, "started after the end"
                assert self.may_start(host), f"{host} exceeds a limit"
                assert all(first == host or first in self.started for first in self.limits.first), "not the first"
                self.started.add(host)
                self.slots.add(host)
            case c.PutBack():
                self.started.remove(host)
                self.slots.remove(host)
            case c.Record(_, standing):
                self.stored[host] = standing
            case c.GiveUp():
                self.failed.add(host)
            case c.EndHost(_, done, in_service, pauses):
                assert in_service == (host not in self.broken | self.unknown and not self.down[host])
                self.done |= {host} if done else set()
                self.slots -= set() if pauses else {host}
            case c.Pause():
                self.pending.append(command)
            case c.RunJob():
                self._begin(command)
                self.pending.append(command)

    def _begin(self, job):
        host = job.host
        if not job.in_cycle and job.step is Step.DRAIN:
            # No pause follows the last host.
            self.slots.clear()
        serves = self.down[host] != self.hooks.places and host not in self.broken
        if job.step in (Step.DRAIN, Step.PLAYS) and serves and (job.in_cycle or host not in self.unknown):
            assert self._holds(self.out() | {host}, host), f"{host} exceeds a limit"
        if job.step is Step.DRAIN:
            assert not job.in_cycle or job.balancer in self.stored[host].drained_on, "drained before it was recorded"
            self.down[host].add(job.balancer)
        elif job.step is Step.PLAYS:
            assert self.stored[host].broken, "upgraded before it was recorded"
            assert Step.DRAIN not in self.hooks.steps or self.down[host] == self.hooks.places, "upgraded in service"
            self.plays[host] += 1
            self.broken.add(host)
        elif job.step is Step.RESTORE:
            assert host not in self.broken, "a broken host was restored"
            assert host not in self.scenario.taken_out, "not left as it was found"

    def _outcome(self, command):
        host = command.host
        if isinstance(command, c.Pause):
            self.slots.discard(host)
            return c.PauseOver(host)
        if self.random.random() < self.scenario.failure_rate:
            self._went_wrong(command)
            return c.JobEnded(command, self.random.choice([Outcome.FAILED, Outcome.UNREACHABLE]))
        last_word = Step.VERIFY if Step.VERIFY in self.hooks.steps else (Step.PLAYS, Step.ROLLBACK)
        if command.step is last_word or (isinstance(last_word, tuple) and command.step in last_word):
            self.broken.discard(host)
        elif command.step is Step.RESTORE:
            self.down[host].discard(command.balancer)
        elif command.step is Step.PROBE and command.in_cycle and host not in self.failed:
            self.unknown.discard(host)
        return c.JobEnded(
            command, Outcome.OK, found_out=command.step is Step.PROBE and command.balancer in self.down[host]
        )

    def _went_wrong(self, job):
        if job.step is Step.PROBE or not job.in_cycle:
            self.unknown.add(job.host)
