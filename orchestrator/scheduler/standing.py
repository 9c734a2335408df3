"""What has been done to a host and not yet undone. It is stored before each step, and outlasts a crash."""

from dataclasses import dataclass

NO_BALANCER = ""
"""The one place where a host is in or out of service, if there are no balancers."""


@dataclass(frozen=True, slots=True)
class Standing:
    found_out: frozenset[str] | None = None
    """Where it was out before its drain, and is to be left out. None until that is known."""
    drained_on: frozenset[str] = frozenset()
    """Where a drain was begun and no restore has succeeded."""
    broken: bool = False
    """Its plays were begun, and it has not passed since."""
    upgraded: bool = False
    """Its plays have succeeded in this run."""
    surged_on: frozenset[str] = frozenset()
    """Where a standby was put in service."""

    @property
    def is_out(self) -> bool:
        return bool(self.drained_on) or self.broken

    @property
    def is_settled(self) -> bool:
        return not (self.is_out or self.surged_on)
