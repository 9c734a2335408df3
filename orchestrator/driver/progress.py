"""What a run had done before it was resumed, read from its journal."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from orchestrator.jobs.warm_process import Answers, Carried
from orchestrator.plain import from_plain
from orchestrator.store.archive import Archive
from orchestrator.store.records import BegunStage, Kind


@dataclass
class StageProgress:
    begun: BegunStage | None = None
    done: set[str] = field(default_factory=set)
    carried: list[Carried] = field(default_factory=list)
    gates: list[Any] = field(default_factory=list)
    counts: list[Any] = field(default_factory=list)
    answers: dict[int, Answers] = field(default_factory=dict)
    ended_plays: set[int] = field(default_factory=set)
    passed_over: dict[str, list[int]] = field(default_factory=dict)
    """In a range, the plays that a host was not in when its job got to them."""
    none_missed: bool = False
    """The range was checked, at its end, for hosts that joined a play too late."""
    may_have_grown: bool = False
    """An earlier stage has done more since this one began, and may have given it hosts."""
    pauses_end: dict[str, float] = field(default_factory=dict)

    @property
    def hosts(self) -> set[str]:
        return {host for play in self.begun.plays for host in play.hosts} if self.begun else set()

    @property
    def is_finished(self) -> bool:
        if self.begun is None or self.may_have_grown:
            return False
        return self.hosts <= self.done and (len(self.begun.plays) == 1 or self.none_missed)

    @property
    def pausing(self) -> dict[str, float]:
        now = time.time()
        return {host: end - now for host, end in self.pauses_end.items() if end > now and host in self.done}


def mark_later_stages(stages: Mapping[int, StageProgress], number: int) -> None:
    for later, stage in stages.items():
        stage.may_have_grown |= later > number


def read_progress(archive: Archive, run: int) -> dict[int, StageProgress]:
    """By the number of each stage's first play."""
    stages: defaultdict[int, StageProgress] = defaultdict(StageProgress)
    for kind, number, data in archive.entries(run, *(set(Kind) - {Kind.EVENT})):
        stage = stages[number]
        match kind:
            case Kind.STAGE:
                stage.begun = from_plain(BegunStage, data)
                stage.may_have_grown = stage.none_missed = False
                mark_later_stages(stages, number)
            case Kind.DONE:
                stage.done.update(data)
            case Kind.CARRY:
                stage.carried.append(data)
            case Kind.GATE:
                stage.gates.append(data)
            case Kind.COUNTS:
                stage.counts.append(data)
            case Kind.ANSWERS:
                stage.answers[data[0]] = data[1]
            case Kind.ENDED_PLAYS:
                stage.ended_plays.update(data)
            case Kind.PASSED_OVER:
                stage.passed_over[data[0]] = data[1]
            case Kind.NONE_MISSED:
                stage.none_missed = True
            case Kind.PAUSE:
                stage.pauses_end[data[0]] = data[1]
    return dict(stages)
