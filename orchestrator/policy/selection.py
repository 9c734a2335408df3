"""Which plays roll, before hazards and limits are considered."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.errors import RollError, count_of, suggest
from orchestrator.findings import Spot
from orchestrator.outline import Play
from orchestrator.plan import Stated
from orchestrator.policy.given import Given
from orchestrator.policy.options import Options
from orchestrator.policy.serial import has_serial
from orchestrator.scheduler.limits import Limits


@dataclass(frozen=True)
class Stage:
    plays: tuple[Play, ...]
    rolled: bool
    reason: str
    named: bool = False
    """Chosen with --play, which accepts its hazards."""
    hazards: tuple[Spot, ...] = ()
    limits: Limits | None = None
    """None for a native stage."""
    stated: tuple[Stated, ...] = ()
    options: Options = Options()
    entries: tuple[Given[Options], ...] = ()
    """Those of the config file's `plays:` that have gone into `options`."""

    def __str__(self) -> str:
        if not self.is_range:
            return str(self.plays[0])
        return f"plays {self.choice} ({', '.join(play.name for play in self.plays)})"

    @property
    def is_range(self) -> bool:
        return len(self.plays) > 1

    @property
    def numbers(self) -> tuple[int, ...]:
        return tuple(play.number for play in self.plays)

    @property
    def choice(self) -> str:
        """The value of --play that names this stage."""
        return f"{self.numbers[0]}-{self.numbers[-1]}" if self.is_range else str(self.numbers[0])

    @property
    def title(self) -> str:
        """What tells the stage from others in later runs, when its numbers may have changed."""
        return "\n".join(play.title for play in self.plays)

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(host for play in self.plays for host in play.hosts))

    @property
    def hosts_known(self) -> bool:
        return all(play.hosts_known for play in self.plays)


def select_stages(plays: Sequence[Play], options: Options) -> list[Stage]:
    spans = [(entry, _span(plays, Given(entry.key, entry.source))) for entry in options.plays]
    stages = []
    for stage in _stages(plays, options.play):
        # A range may take in native plays, as it does for --play.
        entries = [
            entry
            for entry, span in spans
            if (stage.rolled or len(span) == 1) and any(play.number in stage.numbers for play in span)
        ]
        if len(entries) > 1:
            raise entries[1].refuse(f"{stage} also has options at {entries[0].source}. Give them in one place.")
        merged = options.over(entries[0].value) if entries else options
        stages.append(replace(stage, options=merged, entries=tuple(entries)))
    return stages


def _stages(plays: Sequence[Play], choices: Sequence[Given[str]]) -> list[Stage]:
    rolled = _named(plays, choices) if choices else _by_serial(plays)
    starts = {stage.numbers[0]: stage for stage in rolled}
    taken = {number for stage in rolled for number in stage.numbers}
    return [
        starts.get(play.number) or Stage((play,), rolled=False, reason=_why_native(play, bool(choices)))
        for play in plays
        if play.number in starts or play.number not in taken
    ]


def _why_native(play: Play, chosen_by_name: bool) -> str:
    if play.on_localhost:
        return "it runs on localhost"
    if not play.findings.does_work:
        return "it has no task to run but gathering facts"
    if play.hosts_known and not play.hosts:
        return "it matches no host"
    return "--play does not name it" if chosen_by_name else "it has no serial"


def _by_serial(plays: Sequence[Play]) -> list[Stage]:
    if with_serial := [play for play in plays if has_serial(play)]:
        return [Stage((play,), rolled=True, reason="it has serial") for play in with_serial if play.works_on_fleet]
    working = [play for play in plays if play.works_on_fleet and (play.hosts or not play.hosts_known)]
    if len(working) > 1:
        whole = f"{working[0].number}-{working[-1].number}"
        raise RollError(
            f"No play has serial, and {len(working)} plays work on the fleet. Say which to roll:\n"
            f"{_menu(working)}\n"
            f"  --play {whole}  each host goes through all of these at once, with no barrier between them"
        )
    return [Stage((play,), rolled=True, reason="it is the only play that works on the fleet") for play in working]


def _named(plays: Sequence[Play], choices: Sequence[Given[str]]) -> list[Stage]:
    stages: dict[int, Stage] = {}
    for choice in choices:
        stage = Stage(_trim(_span(plays, choice), choice), rolled=True, reason=choice.source, named=True)
        for number in stage.numbers:
            if stages.setdefault(number, stage).numbers != stage.numbers:
                raise choice.refuse(f"play {number} is also in {stages[number].reason}. Name each play once.")
    return list(stages.values())


def _span(plays: Sequence[Play], choice: Given[str]) -> Sequence[Play]:
    if numbers := re.fullmatch(r"([0-9]{1,9})(?:\s*-\s*([0-9]{1,9}))?", choice.value):
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        if not 1 <= first <= last <= len(plays):
            raise choice.refuse(f"the run has {count_of(len(plays), 'play')}, counted from 1:\n{_menu(plays)}")
        return plays[first - 1 : last]
    named = [play for play in plays if play.name.strip() == choice.value]
    if choice.value.lower() == "all":
        # Ansible names a nameless play after its hosts, so a play called "all" is usually an accident.
        return plays
    if len(named) > 1:
        raise choice.refuse(f"{len(named)} plays have that name. Use a number:\n{_menu(named)}")
    if not named:
        hint = suggest(choice.value, (play.name for play in plays))
        raise choice.refuse(f"no play has that name.{hint} The plays are:\n{_menu(plays)}")
    return named


def _trim(span: Sequence[Play], choice: Given[str]) -> tuple[Play, ...]:
    working = [index for index, play in enumerate(span) if play.works_on_fleet]
    if not working:
        raise choice.refuse(f"{span[0]} has nothing to roll: {_why_native(span[0], True)}. Name another play.")
    inner = span[working[0] : working[-1] + 1]
    for play in inner:
        if play.on_localhost:
            raise choice.refuse(
                f"{play} at {play.where} runs on localhost, so it cannot run once for each host. "
                "Give the plays before it and the plays after it a --play each."
            )
    return tuple(inner)


def _menu(plays: Sequence[Play]) -> str:
    return "\n".join(f"  --play {play.number}  {play.name} ({play.where})" for play in plays)
