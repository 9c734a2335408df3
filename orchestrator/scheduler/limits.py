"""The limits of one rolled stage, worked out to whole hosts."""

from dataclasses import dataclass

from orchestrator.errors import some_of


@dataclass(frozen=True)
class Wave:
    """One step of a ramp. Its hosts all end before the next step begins."""

    slots: int
    hosts: int | None = None
    """None for the last step, which slides."""


@dataclass(frozen=True)
class Quota:
    """At most `size` of `hosts` are out of service at once."""

    label: str
    size: int
    hosts: frozenset[str]
    in_progress_only: bool = False
    """Like slots, and unlike a real quota, it is not kept by a host that stays out."""


@dataclass(frozen=True)
class Limits:
    hosts: tuple[str, ...]
    """In the order that they should start."""
    waves: tuple[Wave, ...]
    quotas: tuple[Quota, ...] = ()
    already_out: frozenset[str] = frozenset()
    """Hosts outside the stage that count against their quotas."""

    @property
    def most_at_once(self) -> int:
        """An upper bound on the hosts in progress."""
        over_all = [quota.size for quota in self.quotas if quota.hosts.issuperset(self.hosts)]
        return min(len(self.hosts), max(wave.slots for wave in self.waves), *over_all)

    def describe(self) -> str:
        slots = ", then ".join(str(wave.slots) for wave in self.waves)
        quotas = some_of(quota.label for quota in self.quotas)
        return f"slots: {slots}" + (f"; quotas: {quotas}" if quotas else "")
