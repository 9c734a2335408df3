"""The events of a large roll, from the real scheduler on an imagined clock."""

import itertools
import random
from heapq import heappop, heappush

from orchestrator import events as e
from orchestrator.messages import Failure, Outcome, Step, TaskTime
from orchestrator.scheduler import commands as c
from orchestrator.scheduler.hook_run import Hooks
from orchestrator.scheduler.limits import Limits, Quota, Tolerance, Wave
from orchestrator.scheduler.machine import Scheduler

BEGAN = 1_800_000_000.0
SECONDS = {Step.DRAIN: 8, Step.PLAYS: 40, Step.VERIFY: 5, Step.RESTORE: 6}


def roll(hosts, slots, groups=4, failing=(), name="{group}-{number:04}"):
    """Each group has a quota of its share of the slots and one more. A host in `failing` fails its plays twice."""
    chance = random.Random(1)
    members = {
        f"pool{group}": [name.format(group=f"pool{group}", number=number) for number in range(1, hosts // groups + 1)]
        for group in range(1, groups + 1)
    }
    size = slots // groups + 1
    quotas = tuple(Quota(f"{group}: {size}", size, frozenset(own)) for group, own in members.items())
    every = tuple(host for own in members.values() for host in own)
    limits = Limits(every, (Wave(slots),), quotas, pauses=dict.fromkeys(every, 10), tolerance=Tolerance(99), retries=1)
    scheduler = Scheduler(limits, Hooks(frozenset(SECONDS) - {Step.PLAYS}))
    now, due, order, began = BEGAN, [], itertools.count(), {}
    yield e.RunStarted(1, "run", time=now)
    stated = tuple(e.StageQuota(quota.label, quota.size, tuple(quota.hosts)) for quota in quotas)
    title = "play 1 (Upgrade)"
    yield e.StageStarted((1,), True, every, f"{title} rolls", slots, stated, (), (slots,), title, time=now)
    fact, sampled = c.Ready(), 0
    while not scheduler.finished:
        commands = scheduler.handle(fact)
        for command in commands:
            host = command.host
            match command:
                case c.StartHost():
                    began[host] = now
                    yield e.HostStarted(host, time=now)
                case c.RunJob():
                    seconds = SECONDS[command.step] * chance.lognormvariate(0, 0.5)
                    heappush(due, (now + seconds, next(order), command, seconds))
                    yield e.StepStarted(host, command.step, None, command.attempt, time=now)
                    yield e.TaskRunning(host, f"app : A task of the {command.step}", time=now)
                case c.Pause():
                    heappush(due, (now + command.seconds, next(order), command, 0))
                    yield e.HostPausing(host, command.seconds, time=now)
                case c.EndHost():
                    yield from [e.HostDone(host, now - began[host], time=now)] if command.done else []
                    yield from [] if command.pauses else [e.HostEnded(host, command.in_service, time=now)]
        if commands or fact != c.Ready() or not due:
            fact = c.Ready()
            continue
        if now > sampled + 20:
            sampled = now
            yield e.HostsWaiting({why: tuple(own) for why, own in scheduler.blocked(200).items()}, time=now)
        now, _, ended, seconds = heappop(due)
        if isinstance(ended, c.Pause):
            fact = c.PauseOver(ended.host)
            yield e.HostEnded(ended.host, True, time=now)
        elif ended.step is Step.PLAYS and ended.host in failing:
            fact = c.JobEnded(ended, Outcome.FAILED)
            failure = Failure(ended.host, "No space left on device", "app : Unpack", "roles/app/tasks/main.yml:7")
            yield e.HostFailed(ended.host, ended.step, (failure,), will_retry=ended.attempt == 1, time=now)
        else:
            fact = c.JobEnded(ended, Outcome.OK)
            task = TaskTime(f"app : A task of the {ended.step}", "site.yml:9", seconds)
            yield e.StepDone(ended.host, ended.step, None, (task,), time=now)


def store(events, folder):
    """As run 1, whose driver has gone."""
    from contextlib import closing

    from orchestrator.store.archive import Archive
    from orchestrator.store.journal import Journal
    from orchestrator.store.records import Kind

    with closing(Archive(folder, create=True)) as archive:
        journal = Journal.begin(archive, "lock", "site.yml -i hosts.ini", None, is_check=False)
        for event in events:
            if event.stored:
                journal.add(Kind.EVENT, event.as_json())
        assert journal.commit()
