"""What a run would do."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from orchestrator.errors import count_of, duration_text
from orchestrator.findings import Spot
from orchestrator.folding import folded
from orchestrator.plain import to_plain
from orchestrator.schema import SCHEMA


@dataclass(frozen=True)
class Stated:
    """A limit, with its arithmetic and where it came from."""

    kind: str
    arithmetic: str
    source: str
    value: float | None = None


@dataclass(frozen=True)
class Forecast:
    """From the real scheduler, if every host succeeds."""

    seconds: float
    peak: int
    bottleneck: str
    serial_seconds: float
    serial_batches: tuple[int, ...]
    hosts_timed: int
    """How many hosts have a duration from an earlier run. The others get the median of those, or one minute."""
    blocked: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class PlannedStage:
    plays: tuple[int, ...]
    name: str
    where: str
    rolled: bool
    reason: str
    hosts: tuple[str, ...]
    limits: tuple[Stated, ...] = ()
    hooks: Mapping[str, str] = field(default_factory=dict)
    balancers: tuple[str, ...] = ()
    hazards: tuple[Spot, ...] = ()
    hazards_accepted: bool = False
    delegated_commands: tuple[Spot, ...] = ()
    prompts: tuple[Spot, ...] = ()
    unknown: tuple[str, ...] = ()
    """What cannot be known until the run gets there."""
    forecast: Forecast | None = None

    def __str__(self) -> str:
        how = "rolls" if self.rolled else "runs natively on"
        rows = list(self._rows())
        width = max((len(name) for name, _ in rows), default=0)
        head = f"{self.name} {how} {count_of(len(self.hosts), 'host')}: {self.reason}"
        return "\n".join([head, *(f"  {name:<{width}}  {text}" for name, text in rows)])

    def _rows(self) -> Iterator[tuple[str, str]]:
        if self.rolled and self.hosts:
            yield "hosts", folded(self.hosts, 8)
        yield from ((limit.kind, f"{limit.arithmetic}  [{limit.source}]") for limit in self.limits)
        yield from self.hooks.items()
        if self.balancers:
            yield "balancers", folded(self.balancers, 8)
        yield from (("hazard, accepted" if self.hazards_accepted else "hazard", str(spot)) for spot in self.hazards)
        yield from (("may overlap", str(spot)) for spot in self.delegated_commands)
        yield from (("prompt", str(spot)) for spot in self.prompts)
        yield from (("not yet known", text) for text in self.unknown)
        if forecast := self.forecast:
            yield "bottleneck", f"{forecast.bottleneck}; at most {count_of(forecast.peak, 'host')} at once"
            yield from (
                ("never starts", f"{limit} blocks {folded(hosts, 8)}") for limit, hosts in forecast.blocked.items()
            )
            batches = ", ".join(map(str, forecast.serial_batches))
            basis = (
                f"{forecast.hosts_timed} of {len(self.hosts)} hosts timed"
                if forecast.hosts_timed
                else "if each host takes 1m"
            )
            against = (
                f"{duration_text(forecast.serial_seconds)} in serial batches of {batches}, which keep no other limit"
            )
            yield "forecast", f"{duration_text(forecast.seconds)}, against {against} ({basis})"


@dataclass(frozen=True)
class Plan:
    stages: tuple[PlannedStage, ...]
    left_out: tuple[str, ...] = ()
    """By earlier runs. They go first, and count against their quotas."""
    notes: tuple[str, ...] = ()
    """What Ansible printed while it loaded."""

    def __str__(self) -> str:
        left_out = [f"Left out by earlier runs: {folded(self.left_out)}"] if self.left_out else []
        return "\n".join([*self.notes, *map(str, self.stages), *left_out])

    def as_json(self) -> dict[str, Any]:
        return {"schema": SCHEMA, **to_plain(self)}
