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
    title: str = ""
    """Its name as written, or else its file and hosts. It is unique, and the same from run to run."""
    tags: str = ""
    """What --tags and --skip-tags leave of it. Empty if that is everything."""
    any_errors_fatal: bool = False
    max_fail_percentage: float | None = None
    variables_set: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"play {self.number} ({self.name})"

    @property
    def works_on_fleet(self) -> bool:
        return self.findings.does_work and not self.on_localhost


@dataclass(frozen=True)
class Survey:
    """Every play, as far as it can be known before any has run."""

    plays: tuple[Play, ...]
    prompts: Mapping[int, tuple[Spot, ...]]
    """By play, questions that will certainly be put and that nothing answers. The hooks' are under 0."""
    files: frozenset[str]
    folders: frozenset[str]
    """With `files`, the playbooks, roles and hooks."""


@dataclass(frozen=True)
class FleetQuestion:
    """What the limits and hooks of the coming stages need to know."""

    plays: tuple[int, ...] = ()
    """Those of the next stage that rolls."""
    hosts: frozenset[str] = frozenset()
    members: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()
    balancers: frozenset[str] = frozenset()
    plays_run_first: bool = False
    variables_set_first: frozenset[str] = frozenset()

    def may_be_set(self, variable: str) -> bool:
        name = variable.partition(".")[0]
        return name in self.variables_set_first or (self.plays_run_first and name.startswith("ansible_"))


@dataclass(frozen=True)
class Hook:
    plays: tuple[frozenset[str] | None, ...]
    """The hosts that each play matches; None where that is a template."""
    needs_balancer: bool = False


@dataclass(frozen=True)
class Fleet:
    """The inventory as it stands."""

    groups: Mapping[str, tuple[str, ...]]
    limited: bool = False
    balancers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By pattern."""
    hooks: Mapping[str, Hook] = field(default_factory=dict)
    """By path."""
    group_settings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """roll_quota and roll_pause, where a group of the rolled hosts has them."""
    group_parents: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    groups_with_own_hosts: tuple[str, ...] = ()
    host_values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By variable, then by host."""
    values_to_come: frozenset[str] = frozenset()
    """Variables that earlier plays may yet set."""
