"""A stage's slots, with its ramp and canary."""

from dataclasses import dataclass, replace

from orchestrator.outline import Play
from orchestrator.policy.given import Given
from orchestrator.policy.selection import Stage
from orchestrator.policy.serial import serial_steps
from orchestrator.policy.sizes import Size
from orchestrator.scheduler.limits import Wave


@dataclass(frozen=True)
class Slots:
    waves: tuple[Wave, ...]
    """Empty if nothing sets slots."""
    arithmetic: str
    source: str


def stage_slots(stage: Stage, *, only_serial: bool) -> Slots:
    """`only_serial` says that no other play has a `serial`."""
    slots = _from_serial(stage)
    own = next((entry.value.slots for entry in stage.entries if entry.value.slots), None)
    if own:
        slots = _from_option(own, stage)
    if (given := stage.options.slots) and given is not own:
        asked = _from_option(given, stage)
        if stage.named or only_serial or not slots.waves:
            return asked
        if any(wave.slots > asked.waves[0].slots for wave in slots.waves):
            narrowed = _capped(slots.waves, asked.waves[0].slots)
            return Slots(narrowed, f"{slots.arithmetic}, at most {asked.arithmetic}", f"{slots.source}; {asked.source}")
        return replace(slots, source=f"{slots.source}; {given.source} can only narrow it")
    return slots


def with_canary(waves: tuple[Wave, ...], canary: Given[Size] | None, hosts: int) -> tuple[Wave, ...]:
    if not canary:
        return waves
    size = canary.value.of(hosts)
    return (Wave(min(size, waves[0].slots), hosts=size, is_canary=True), *waves)


def _from_option(given: Given[Size], stage: Stage) -> Slots:
    total = len(stage.hosts)
    return Slots((Wave(given.value.of(total)),), given.value.sum(total), given.source)


def _from_serial(stage: Stage) -> Slots:
    ramps = [ramp for play in stage.plays if play.hosts and (ramp := _ramp(play)).waves]
    if not ramps:
        return Slots((), "no bound", "the play has no serial")
    # In a range, the most careful play sets the pace.
    slots = min(ramps, key=lambda ramp: ramp.waves[0].slots)
    return replace(slots, waves=_capped(slots.waves, min(max(wave.slots for wave in ramp.waves) for ramp in ramps)))


def _ramp(play: Play) -> Slots:
    steps, total = serial_steps(play), len(play.hosts)
    sizes = [step.of(total) for step in steps]
    waves = (*(Wave(size, hosts=size) for size in sizes[:-1]), Wave(sizes[-1])) if sizes else ()
    return Slots(waves, ", then ".join(step.sum(total) for step in steps), f"serial of the play at {play.where}")


def _capped(waves: tuple[Wave, ...], most: int) -> tuple[Wave, ...]:
    return tuple(replace(wave, slots=min(wave.slots, most)) for wave in waves)
