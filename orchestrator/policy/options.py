"""Every option of a run, declared once for the command line and the library."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from orchestrator.errors import RollError
from orchestrator.messages import Step
from orchestrator.policy.sizes import Size, parse_size

T = TypeVar("T")


@dataclass(frozen=True)
class Given(Generic[T]):
    """A value, with the words in which the user gave it."""

    value: T
    source: str
    key: str = ""
    """The left side of KEY=VALUE."""

    def refuse(self, reason: str) -> RollError:
        return RollError(f"{self.source}: {reason}")


class Form(Enum):
    ONE = auto()
    MANY = auto()
    PAIRS = auto()


@dataclass(frozen=True)
class Option:
    flag: str
    metavar: str
    help: str
    parse: Callable[[Any], Any]
    form: Form


def _option(flag: str, metavar: str, help: str, parse: Callable[[Any], Any], form: Form = Form.ONE) -> Any:
    declared = Option(flag, metavar, help, parse, form)
    return field(default=None if form is Form.ONE else (), metadata={"option": declared})


def _text(value: object) -> str:
    if not (text := str(value).strip()):
        raise ValueError("the value is empty. Give one, or leave the option out.")
    return text


def _file(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.path.isfile(value):
        raise ValueError("there is no such file. Give the path of a playbook.")
    return os.path.abspath(value)


@dataclass(frozen=True)
class Options:
    """A field's name is its keyword in the library."""

    play: tuple[Given[str], ...] = _option(
        "play", "WHICH", "Roll this play: a name, a number from 1, a range such as 2-4, or all.", _text, Form.MANY
    )
    slots: Given[Size] | None = _option("slots", "SIZE", "Hosts in progress at once, in place of serial.", parse_size)
    quotas: tuple[Given[Size], ...] = _option(
        "quota", "GROUP=SIZE", "Hosts of GROUP that may be out at once. GROUP may be a glob.", parse_size, Form.PAIRS
    )
    drain: Given[str] | None = _option("drain", "FILE", "Playbook that takes roll_host out of service.", _file)
    restore: Given[str] | None = _option("restore", "FILE", "Playbook that puts roll_host back in service.", _file)
    balancers: Given[str] | None = _option(
        "balancers", "PATTERN", "Run drain and restore once for each of these hosts, as roll_balancer.", _text
    )

    @property
    def hooks(self) -> dict[Step, Given[str]]:
        return {step: hook for step, hook in ((Step.DRAIN, self.drain), (Step.RESTORE, self.restore)) if hook}


OPTIONS: Mapping[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}


def read_options(values: Mapping[str, object]) -> Options:
    """Check values by keyword. None means that the option was not given."""
    read = {}
    for keyword, value in values.items():
        if value is not None:
            option = OPTIONS[keyword]
            given = tuple(_read(option, value))
            read[keyword] = given[0] if option.form is Form.ONE else given
    options = Options(**read)  # type: ignore[arg-type]
    if options.drain and not options.restore:
        raise options.drain.refuse("nothing would put a drained host back in service. Add --restore FILE.")
    if options.balancers and not options.hooks:
        raise options.balancers.refuse("there is no hook to run on them. Add --drain FILE and --restore FILE.")
    return options


def _read(option: Option, value: object) -> Iterator[Given[Any]]:
    for key, item in _items(option, value):
        source = f"--{option.flag} {item}" if key is None else f"--{option.flag} {key}={item}"
        try:
            if option.form is Form.PAIRS and not (key and key.strip()):
                raise ValueError(f"this is not of the form {option.metavar}.")
            yield Given(option.parse(item), source, (key or "").strip())
        except ValueError as error:
            raise RollError(f"{source}: {error}") from None


def _items(option: Option, value: object) -> Iterator[tuple[str | None, object]]:
    if option.form is Form.PAIRS and isinstance(value, Mapping):
        yield from ((str(key), item) for key, item in value.items())
        return
    for item in value if option.form is not Form.ONE and isinstance(value, list | tuple) else [value]:
        key, equals, rest = str(item).rpartition("=")
        yield (key, rest) if option.form is Form.PAIRS and equals else (None, item)
