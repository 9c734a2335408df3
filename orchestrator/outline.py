"""What Ansible loaded, as plain values that the rest of the program can reason about."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from orchestrator.findings import Findings, Spot


@dataclass(frozen=True)
class Play:
    number: int
    name: str
    where: str
    playbook: int
    hosts: tuple[str, ...] = ()
    """In the play's order, within --limit."""
    members: frozenset[str] = frozenset()
    """Every host that the play matches, whatever --limit says."""
    first_host: str | None = None
    """ansible_play_hosts_all[0]"""
    serial: tuple[str, ...] = ()
    on_localhost: bool = False
    hosts_known: bool = True
    serial_known: bool = True
    findings: Findings = field(default_factory=Findings)

    def __str__(self) -> str:
        return f"play {self.number} ({self.name})"

    @property
    def works_on_fleet(self) -> bool:
        return self.findings.does_work and not self.on_localhost


@dataclass(frozen=True)
class Survey:
    """Every play, as far as it can be known before any has run."""

    plays: tuple[Play, ...]
    prompts: tuple[Spot, ...]
    """Questions that will certainly be put, and that nothing answers."""


@dataclass(frozen=True)
class Fleet:
    """The inventory as it stands."""

    groups: Mapping[str, tuple[str, ...]]
    limited: bool = False
    balancers: tuple[str, ...] = ()
    hook_plays: Mapping[str, tuple[frozenset[str] | None, ...]] = field(default_factory=dict)
    """For each hook, the hosts that each of its plays matches; None where that is a template."""
