"""Every option of a run, declared once for the command line, the config file, the library and the reference page."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from orchestrator.errors import RollError
from orchestrator.messages import Step
from orchestrator.policy import values
from orchestrator.policy.durations import parse_duration, parse_time_limit
from orchestrator.policy.during import During, parse_during
from orchestrator.policy.given import Given, Level
from orchestrator.policy.sizes import Size, parse_size

HOOK_TIMEOUT = 30 * 60
CLUSTER_TIMEOUT = 30


class Form(Enum):
    SWITCH = auto()
    ONE = auto()
    MANY = auto()
    PAIRS = auto()


class Topic(Enum):
    PLAYS = "Which plays roll"
    LIMITS = "Limits"
    FAILURES = "Failures"
    HOOKS = "Around each host"
    UNATTENDED = "Unattended runs"
    OTHER = "Settings and output"


@dataclass(frozen=True)
class Option:
    topic: Topic
    flag: str
    metavar: str
    help: str
    parse: Callable[..., Any]
    form: Form = Form.ONE
    on_resume: bool = False
    """Whether `resume` may replace it."""

    @property
    def repeatable(self) -> bool:
        return self.form in (Form.MANY, Form.PAIRS)

    @property
    def per_play(self) -> bool:
        return self.topic in (Topic.LIMITS, Topic.FAILURES, Topic.HOOKS)


def _option(topic: Topic, usage: str, parse: Callable[..., Any], help: str, **more: Any) -> Any:
    flag, _, metavar = usage.partition(" ")
    form = Form.PAIRS if "=" in metavar else Form.ONE if metavar else Form.SWITCH
    option = Option(topic, flag, metavar, help, parse, **{"form": form, **more})
    return field(default=() if option.repeatable else None, metadata={"option": option})


def _hook(step: Step, help: str) -> Any:
    return _option(Topic.HOOKS, f"{step} FILE", values.file, help)


@dataclass(frozen=True)
class Options:
    """A field's name is its keyword in the library."""

    # fmt: off
    play: tuple[Given[str], ...] = _option(
        Topic.PLAYS, "play WHICH", values.text,
        "Roll this play: a name, a number from 1, a range such as 2-4, or all.", form=Form.MANY)

    slots: Given[Size] | None = _option(
        Topic.LIMITS, "slots SIZE", parse_size, "Hosts in progress at once, in place of serial.", on_resume=True)
    canary: Given[Size] | None = _option(
        Topic.LIMITS, "canary SIZE", parse_size, "This many hosts go first, and must succeed.")
    quotas: tuple[Given[Size], ...] = _option(
        Topic.LIMITS, "quota GROUP=SIZE", parse_size, "Hosts of GROUP that may be out at once. GROUP may be a glob.")
    quota_by: tuple[Given[Size], ...] = _option(
        Topic.LIMITS, "quota-by VAR=SIZE", parse_size, "A quota for each value of a host variable, such as rack.")
    min_available: tuple[Given[Size], ...] = _option(
        Topic.LIMITS, "min-available GROUP=SIZE", parse_size, "Hosts of GROUP that must stay in service.")
    one_at_a_time: tuple[Given[str], ...] = _option(
        Topic.LIMITS, "one-at-a-time VAR", values.variable,
        "Hosts with different values, such as zones, are never out together.", form=Form.MANY)
    after: tuple[Given[tuple[str, ...]], ...] = _option(
        Topic.LIMITS, "after GROUP=GROUP[,GROUP]", values.groups,
        "With web=db, no web host starts until every db host is done.")
    order: Given[str] | None = _option(
        Topic.LIMITS, "order play|longest-first", values.order,
        "Start hosts in the play's order (the default), or by their durations in earlier runs.")
    pause: tuple[Given[float], ...] = _option(
        Topic.LIMITS, "pause [GROUP=]DURATION", parse_duration,
        "Keep a host's slot and quotas for this long after it is back in service.")

    max_failures: Given[Size] | None = _option(
        Topic.FAILURES, "max-failures N|N%", values.failures, "Failed hosts that a stage tolerates. Default: 0.",
        on_resume=True)
    retries: Given[int] | None = _option(
        Topic.FAILURES, "retries N", values.retries, "Further tries of a host that fails its plays or its verify.",
        on_resume=True)
    host_timeout: Given[float] | None = _option(
        Topic.FAILURES, "host-timeout DURATION", parse_time_limit, "End a try of a host's plays after this long.",
        on_resume=True)

    hooks: Given[dict[Step, str]] | None = _option(
        Topic.HOOKS, "hooks NAME|DIR", values.hook_folder,
        f"A folder of hooks, or a shipped one: {', '.join(values.SHIPPED_HOOKS)}.")
    probe: Given[str] | None = _hook(Step.PROBE, "Playbook that sets roll_in_service: false if roll_host is out.")
    drain: Given[str] | None = _hook(Step.DRAIN, "Playbook that takes roll_host out of service.")
    verify: Given[str] | None = _hook(Step.VERIFY, "Playbook that must pass before roll_host is restored.")
    restore: Given[str] | None = _hook(Step.RESTORE, "Playbook that puts roll_host back in service.")
    rollback: Given[str] | None = _hook(Step.ROLLBACK, "Playbook that undoes a failed upgrade of roll_host.")
    balancers: Given[str] | None = _option(
        Topic.HOOKS, "balancers PATTERN", values.text,
        "Run probe, drain and restore once for each of these hosts, as roll_balancer.")
    surge: Given[str] | None = _option(
        Topic.HOOKS, "surge GROUP", values.text,
        "Standby hosts, in service for the stage. Each lets one more host of its groups be out.")
    hook_timeout: Given[float] | None = _option(
        Topic.HOOKS, "hook-timeout DURATION", parse_time_limit,
        f"End a hook after this long. Default: {HOOK_TIMEOUT // 60}m.", on_resume=True)

    during: Given[During] | None = _option(
        Topic.UNATTENDED, "during TIME", parse_during,
        "Start hosts only in this time, such as 'Sat 22:00-04:00 Europe/Paris', or always.", on_resume=True)
    deadline: Given[float] | None = _option(
        Topic.UNATTENDED, "deadline DURATION", parse_time_limit, "Start no host after this long.", on_resume=True)
    resume: Given[bool] | None = _option(
        Topic.UNATTENDED, "resume", values.switch,
        "Continue the unfinished run that has the same playbooks and arguments, or else begin.")
    accept_changes: Given[bool] | None = _option(
        Topic.UNATTENDED, "accept-changes", values.switch,
        "Resume although playbooks, roles or hooks have changed, or a run_once task would repeat.", on_resume=True)
    lock: Given[str] | None = _option(
        Topic.UNATTENDED, "lock NAME", values.text,
        "Runs with the same lock exclude each other. Default: the inventory.")
    notify: Given[str] | None = _option(
        Topic.UNATTENDED, "notify COMMAND|URL", values.notify, "Send a JSON summary here at the end.", on_resume=True)

    cluster: Given[str] | None = _option(
        Topic.OTHER, "cluster ADDRESS", values.cluster,
        "Run host jobs on this Dask cluster, or on none. TLS is required, except on loopback.", on_resume=True)
    cluster_timeout: Given[float] | None = _option(
        Topic.OTHER, "cluster-timeout DURATION", values.cluster_timeout,
        f"A worker and the driver give each other up after this long. Default: {CLUSTER_TIMEOUT}s.")
    config: Given[str] | None = _option(
        Topic.OTHER, "config FILE", values.file, "YAML with the long options as keys, and plays: for options per play.")
    state_dir: Given[str] | None = _option(
        Topic.OTHER, "state-dir DIR", values.path,
        "Where runs are stored. Default: $ANSIBLE_ROLL_STATE_DIR, or ansible-roll in the XDG state folder.",
        on_resume=True)
    json: Given[bool] | None = _option(
        Topic.OTHER, "json", values.switch, "Print JSON in place of text.", on_resume=True)
    quiet: Given[bool] | None = _option(
        Topic.OTHER, "quiet", values.switch, "Print nothing if the run succeeds.", on_resume=True)
    # fmt: on

    plays: tuple[Given["Options"], ...] = ()
    """The config file's options for single plays. Each key is a value of --play."""

    @property
    def hook_files(self) -> dict[Step, Given[str]]:
        folder = self.hooks
        files = (
            {step: Given(path, folder.source, "", folder.level) for step, path in folder.value.items()}
            if folder
            else {}
        )
        for step in Step:
            own = getattr(self, step) if step is not Step.PLAYS else None
            if own and (step not in files or own.level <= files[step].level):
                files[step] = own
        return files

    @property
    def host_variables(self) -> set[str]:
        """Those that limits read."""
        return {*(given.key for given in self.quota_by), *(given.value for given in self.one_at_a_time)}

    def given(self) -> Iterator[tuple[Option, Given[Any]]]:
        for keyword, option in OPTIONS.items():
            value = getattr(self, keyword)
            yield from ((option, each) for each in (value if option.repeatable else [value]) if each)

    def over(self, weaker: "Options") -> "Options":
        """Pairs are all kept, since they override each other one group at a time."""
        merged: dict[str, Any] = {"plays": self.plays + weaker.plays}
        for keyword, option in OPTIONS.items():
            ours, theirs = getattr(self, keyword), getattr(weaker, keyword)
            if option.form is Form.PAIRS:
                merged[keyword] = ours + theirs
            elif theirs and not (ours and _level(ours) <= _level(theirs)):
                merged[keyword] = theirs
        return replace(self, **merged)


OPTIONS: Mapping[str, Option] = {each.name: each.metadata["option"] for each in fields(Options) if each.metadata}


def is_on(switch: Given[bool] | None) -> bool:
    return bool(switch and switch.value)


def read_options(
    given: Mapping[str, object], base: Path, level: Level = Level.COMMAND_LINE, places: Mapping[str, str] | None = None
) -> Options:
    """Check values by keyword. None means that the option was not given. Paths are relative to `base`."""
    read: dict[str, Any] = {}
    for keyword, value in given.items():
        if value is not None:
            option = OPTIONS[keyword]
            name = f"{places[keyword]}: {option.flag}:" if places else f"--{option.flag}"
            each = tuple(_read(option, name, key, item, base, level) for key, item in _items(option, value))
            read[keyword] = each if option.repeatable else each[0]
    return Options(**read)


def _level(value: Given[Any] | tuple[Given[Any], ...]) -> Level:
    return (value[0] if isinstance(value, tuple) else value).level


def _read(option: Option, name: str, key: str | None, item: object, base: Path, level: Level) -> Given[Any]:
    shown = ",".join(map(str, item)) if isinstance(item, list | tuple) else item
    # A URL to notify often holds a token.
    source = name.rstrip(":") if option.parse is values.notify else f"{name} {'' if key is None else f'{key}='}{shown}"
    try:
        if option.form is Form.PAIRS and not (key or "").strip() and (key is not None or option.metavar[0] != "["):
            raise ValueError(f"this is not of the form {option.metavar}.")
        if option.metavar.startswith("VAR="):
            values.variable(key)
        takes_path = option.parse in (values.file, values.path, values.hook_folder)
        return Given(option.parse(item, base) if takes_path else option.parse(item), source, (key or "").strip(), level)
    except ValueError as error:
        raise RollError(f"{source}: {error}") from None


def _items(option: Option, value: object) -> Iterator[tuple[str | None, object]]:
    for item in value if option.repeatable and isinstance(value, list | tuple) else [value]:
        if option.form is Form.PAIRS and isinstance(item, Mapping):
            yield from ((str(key), each) for key, each in item.items())
        else:
            key, equals, rest = str(item).rpartition("=")
            yield (key, rest) if option.form is Form.PAIRS and equals else (None, item)
