"""The limits of one rolled stage, worked out to whole hosts."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from fractions import Fraction

from orchestrator.errors import some_of


@dataclass(frozen=True)
class Wave:
    """One step of a ramp. Its hosts all end before the next step begins."""

    slots: int
    hosts: int | None = None
    """None for the last step, which slides."""
    is_canary: bool = False


@dataclass(frozen=True)
class Quota:
    """At most `size` of `hosts` are out of service at once. A standby is one of them, and has added one to `size`."""

    label: str
    size: int
    hosts: frozenset[str]
    in_progress_only: bool = False
    """Like slots, and unlike a real quota, it is not kept by a host that stays out."""
    source: str = ""


@dataclass(frozen=True)
class OneAtATime:
    """Hosts with different values are never out together."""

    label: str
    values: Mapping[str, str]
    source: str = ""


@dataclass(frozen=True)
class After:
    """None of `waiting` starts until all of `awaited` are done."""

    label: str
    waiting: frozenset[str]
    awaited: frozenset[str]
    source: str = ""


@dataclass(frozen=True)
class Tolerance:
    """How many hosts may fail: a number for the stage, or a percentage of the last `slots` hosts to end."""

    failures: int = 0
    percentage: Fraction | None = None
    label: str = "0"
    source: str = "default"


@dataclass(frozen=True)
class Limits:
    hosts: tuple[str, ...]
    """In the order that they should start."""
    waves: tuple[Wave, ...]
    quotas: tuple[Quota, ...] = ()
    one_at_a_time: tuple[OneAtATime, ...] = ()
    after: tuple[After, ...] = ()
    first: tuple[str, ...] = ()
    """Hosts that tasks name as the play's first. No other starts before them."""
    pauses: Mapping[str, float] = field(default_factory=dict)
    tolerance: Tolerance = Tolerance()
    retries: int = 0
    standby: tuple[str, ...] = ()
    already_out: frozenset[str] = frozenset()
    """Hosts, in the stage or not, that count against their quotas from the start."""
    pausing: Mapping[str, float] = field(default_factory=dict)
    """Hosts whose pause began before a resume, with the seconds left."""

    @property
    def most_at_once(self) -> int:
        """An upper bound on the hosts in progress."""
        over_all = [quota.size for quota in self.quotas if quota.hosts.issuperset(self.hosts)]
        return min(len(self.hosts), max(wave.slots for wave in self.waves), *over_all)

    def without(self, done: Set[str]) -> "Limits":
        """What is left to do. The ramp goes on from where `done` had taken it."""
        waves, passed = [], len(done)
        for wave in self.waves:
            if wave.hosts is None or passed <= wave.hosts:
                waves.append(wave if wave.hosts is None else replace(wave, hosts=wave.hosts - passed))
            passed = max(0, passed - (wave.hosts or 0))
        return replace(
            self,
            hosts=tuple(host for host in self.hosts if host not in done),
            waves=tuple(waves),
            after=tuple(replace(rule, awaited=rule.awaited - done) for rule in self.after),
            first=tuple(host for host in self.first if host not in done),
        )

    def describe(self) -> str:
        parts = {
            "slots": ", then ".join(str(wave.slots) for wave in self.waves if wave.hosts != 0),
            "quotas": some_of(quota.label for quota in self.quotas),
            "order": some_of([*(rule.label for rule in self.one_at_a_time), *(rule.label for rule in self.after)]),
        }
        return "; ".join(f"{name}: {text}" for name, text in parts.items() if text)
