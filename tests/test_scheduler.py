"""The scheduler's promises, over random fleets, limits, failures and orders of events."""

from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import FlakyFailure

from orchestrator.messages import Outcome, Step
from orchestrator.scheduler import bars, cycle, failures, window
from orchestrator.scheduler import commands as c
from orchestrator.scheduler.forecast import batch_seconds, simulate
from orchestrator.scheduler.hook_run import Hooks
from orchestrator.scheduler.limits import Limits, Quota, Tolerance, Wave
from orchestrator.scheduler.machine import Scheduler
from tests.stage_model import Model, scenarios

SEEDED = settings(
    max_examples=400, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def no_limit_is_exceeded(scenario):
    model = Model(scenario).run()
    assert all(tries <= scenario.limits.retries + 1 for tries in model.plays.values())
    for host in model.broken | {host for host, places in model.down.items() if places}:
        is_ours = host not in scenario.taken_out and host not in scenario.limits.standby
        assert not is_ours or model.stored[host].is_out, "it is out, and not on record"


def no_slot_is_idle(scenario):
    def check():
        limits = model.limits
        preparing = any(isinstance(job, c.RunJob) and not job.in_cycle for job in model.pending)
        probed = {job.host for job in model.pending if isinstance(job, c.RunJob) and job.step is Step.PROBE}
        if not (preparing or model.stopped or model.scheduler.failed_too_often or probed & set(limits.first)):
            waiting = [host for host in limits.first or limits.hosts if host not in model.started]
            waiting = waiting or [host for host in limits.hosts if host not in model.started]
            assert not [host for host in waiting if host not in limits.standby and model.may_start(host)], "idle slot"

    # What an operator has taken out is only known where it has been probed.
    model = Model(replace(scenario, taken_out=frozenset()))
    model.run(check)


def it_ends_or_says_why(scenario):
    model = Model(scenario).run()
    blocked = model.scheduler.blocked()
    assert {host for hosts in blocked.values() for host in hosts} == set(scenario.limits.hosts) - model.started
    assert model.started == model.done | model.failed
    if not (model.stopped or model.scheduler.failed_too_often):
        assert window.SLOTS not in blocked
    if not (model.stopped or scenario.failure_rate or scenario.taken_out):
        assert model.done == set(scenario.limits.hosts)
        assert {host for host, places in model.down.items() if places} == set(scenario.limits.standby)


def replay_gives_the_same(scenario):
    model = Model(scenario).run()
    again = Scheduler(scenario.limits, scenario.hooks)
    assert [(fact, again.handle(fact)) for fact, _ in model.history] == model.history
    assert (again.standings, again.blocked()) == (model.scheduler.standings, model.scheduler.blocked())


@pytest.mark.parametrize("holds", [no_limit_is_exceeded, no_slot_is_idle, it_ends_or_says_why, replay_gives_the_same])
@pytest.mark.parametrize("largest_scanned", [3, 1000])
def test_property(holds, largest_scanned, monkeypatch):
    monkeypatch.setattr(bars, "LARGEST_SCANNED", largest_scanned)
    SEEDED(given(scenarios())(holds))()


def forgetful(original):
    calls = iter(range(1 << 60))
    return lambda self: original(self) if next(calls) % 7 else None


BROKEN_RULES = [
    (no_limit_is_exceeded, bars.Room, "admits", lambda _: lambda self, host, out: self.left >= 0),
    (no_limit_is_exceeded, bars.Apart, "admits", lambda _: lambda self, host, out: True),
    (
        no_limit_is_exceeded,
        window.Window,
        "release",
        lambda f: lambda self, host, in_service, done: f(self, host, in_service=True, done=done),
    ),
    (no_limit_is_exceeded, window.Window, "can_spare", lambda _: lambda self, host: True),
    (no_limit_is_exceeded, cycle.Cycle, "_is_barred", lambda _: lambda self, step: False),
    (no_limit_is_exceeded, failures.FailureCount, "_too_many", lambda _: lambda self, slots: False),
    (no_slot_is_idle, window.Window, "_wake", lambda _: lambda self, bar: None),
    (no_slot_is_idle, window.Window, "_has_slot", lambda f: lambda self: f(self) and not self._slots_taken),
    (it_ends_or_says_why, window.Window, "count_in", lambda _: lambda self, host: None),
    (it_ends_or_says_why, window.Window, "blocked", lambda _: lambda self, most: {}),
    (replay_gives_the_same, window.Window, "admit", forgetful),
]


@pytest.mark.parametrize(("holds", "owner", "name", "breaking"), BROKEN_RULES, ids=[rule[2] for rule in BROKEN_RULES])
def test_a_property_fails_when_its_rule_is_broken(monkeypatch, holds, owner, name, breaking):
    monkeypatch.setattr(owner, name, breaking(getattr(owner, name)))
    with pytest.raises((AssertionError, FlakyFailure)):
        settings(SEEDED, phases=[Phase.generate], report_multiple_bugs=False)(given(scenarios())(holds))()


def hosts(count):
    return tuple(f"h{n}" for n in range(count))


def started_until_the_end(limits, failing):
    """Hosts end in the order that they began."""
    scheduler, running, started = Scheduler(limits, Hooks()), [], []
    while True:
        while commands := scheduler.handle(c.Ready()):
            running.append(commands[-1])
            started.append(commands[0].host)
        if scheduler.finished:
            return started
        job = running.pop(0)
        scheduler.handle(c.JobEnded(job, Outcome.FAILED if job.host in failing else Outcome.OK))


def test_a_blocked_host_holds_nobody_up():
    limits = Limits(hosts(3), (Wave(2),), (Quota("pair", 1, frozenset({"h0", "h1"})),))
    assert started_until_the_end(limits, ()) == ["h0", "h2", "h1"]


def test_with_two_failures_tolerated_the_third_stops_the_stage():
    limits = Limits(hosts(9), (Wave(1),), tolerance=Tolerance(2))
    assert started_until_the_end(limits, {"h1", "h3", "h5"}) == list(hosts(6))


def test_a_canary_must_succeed_whatever_is_tolerated():
    limits = Limits(hosts(9), (Wave(2, 2, is_canary=True), Wave(5)), tolerance=Tolerance(5))
    assert started_until_the_end(limits, {"h1"}) == ["h0", "h1"]


@pytest.mark.parametrize(
    ("failing", "started"), [({0, 1}, 30), ({0, 1, 2}, 12), ({0, 5, 10, 15, 20}, 30), ({0, 5, 9}, 19)]
)
def test_a_percentage_is_judged_over_the_last_slots_hosts_and_must_be_exceeded(failing, started):
    limits = Limits(hosts(30), (Wave(10),), tolerance=Tolerance(percentage=Fraction(20)))
    assert len(started_until_the_end(limits, {f"h{n}" for n in failing})) == started


def test_a_resumed_ramp_goes_on_from_where_it_was():
    limits = Limits(hosts(9), (Wave(1, 1), Wave(3, 3), Wave(5)))
    assert limits.without({"h0", "h1"}).waves == (Wave(3, 2), Wave(5))


def test_the_forecast_slides_and_pauses_but_not_after_the_last_host():
    durations = {"h0": 10, "h1": 1, "h2": 1, "h3": 1}
    assert simulate(Limits(hosts(4), (Wave(2),)), durations).seconds == 10
    assert batch_seconds(list(durations.values()), [2]) == 11
    assert simulate(Limits(hosts(4), (Wave(1),), pauses=dict.fromkeys(durations, 100)), durations).seconds == 313
