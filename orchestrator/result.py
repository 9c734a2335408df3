"""How a run ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from orchestrator.messages import Failure


class ExitCode(IntEnum):
    OK = 0
    REFUSED = 1
    FAILED = 2
    UNREACHABLE = 4
    RESTORE_FAILED = 6
    STOPPED = 7
    LOCKED = 9


@dataclass(frozen=True)
class Result:
    exit_code: ExitCode = ExitCode.OK
    done: list[str] = field(default_factory=list)
    """Hosts that went through all of their rolled plays."""
    failed: list[str] = field(default_factory=list)
    """Hosts that failed in any play or hook, unreachable ones included."""
    unreachable: list[str] = field(default_factory=list)
    untouched: list[str] = field(default_factory=list)
    """Hosts with a rolled play that never started for them."""
    out_of_service: list[str] = field(default_factory=list)
    """Hosts that this run or an earlier one has left drained; without hooks, failed or interrupted ones."""
    drained_on: Mapping[str, list[str]] = field(default_factory=dict)
    """The balancers on which each of those hosts may be drained."""
    found_out: Mapping[str, list[str]] = field(default_factory=dict)
    """Hosts that the probe found out of service and that were left so, with their balancers."""
    standby_in_service: list[str] = field(default_factory=list)
    failures: Mapping[str, list[Failure]] = field(default_factory=dict)
    recap: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """Ansible's counts for each host: ok, changed, unreachable, failed, skipped, rescued, ignored."""
    reason: str | None = None
    """Why the run ended early, where failed hosts do not explain it."""
    run: int | None = None
    """Its number in the journal. None if it never began."""
    can_resume: bool = False

    @property
    def ok(self) -> bool:
        return self.exit_code is ExitCode.OK
