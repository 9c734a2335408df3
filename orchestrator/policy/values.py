"""The plainer kinds of value that options take. Each function raises ValueError with the reason and the way out."""

import os
import re
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

from orchestrator.errors import suggest
from orchestrator.hooks import shipped_hooks
from orchestrator.messages import Step
from orchestrator.policy.durations import parse_duration
from orchestrator.policy.sizes import Size, parse_size

SHIPPED_HOOKS = ("haproxy", "nginx", "kubernetes", "aws")
ORDERS = ("play", "longest-first")
NO_CLUSTER = "none"
MOST_RETRIES = 100


def text(value: object) -> str:
    if isinstance(value, list | tuple | dict | bool):
        raise ValueError("this takes one piece of text.")
    if not (stripped := str(value).strip()):
        raise ValueError("the value is empty. Give one, or leave the option out.")
    return stripped


def switch(value: object) -> bool:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if (word := str(value).strip().lower()) not in words:
        raise ValueError("this takes true or false.")
    return words[word]


def variable(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*(\.\w+)*", name := text(value)):
        raise ValueError("this is not a variable's name. Use one such as rack, or placement.zone.")
    return name


def groups(value: object) -> tuple[str, ...]:
    names = ",".join(map(str, value)) if isinstance(value, list | tuple) else text(value)
    return tuple(text(name) for name in names.split(","))


def order(value: object) -> str:
    if (name := text(value).lower().replace("_", "-")) not in ORDERS:
        raise ValueError(f"there is no such order.{suggest(name, ORDERS)} Use {' or '.join(ORDERS)}.")
    return name


def retries(value: object) -> int:
    if not re.fullmatch(r"[0-9]{1,3}", text(value)) or int(text(value)) > MOST_RETRIES:
        raise ValueError(f"use a whole number from 0 to {MOST_RETRIES}.")
    return int(text(value))


def failures(value: object) -> Size:
    """Unlike other sizes, it can be none."""
    if re.fullmatch(r"0+(\.0*)?\s*%?", text(value)):
        return Size("0", Fraction(0), is_share=False)
    if text(value).startswith("-"):
        raise ValueError("this cannot be negative. Use 0 to stop at the first failure.")
    return parse_size(value)


def file(value: object, base: Path) -> str:
    if not os.path.isfile(found := path(value, base)):
        raise ValueError(f"there is no such file as {found}. Check the path.")
    return found


def path(value: object, base: Path) -> str:
    return os.path.abspath(base / os.path.expanduser(text(value)))


def hook_folder(value: object, base: Path) -> dict[Step, str]:
    name, folder = text(value), Path(path(value, base))
    if name.lower() in SHIPPED_HOOKS:
        if _hooks_in(folder):
            raise ValueError(
                f"this could mean the shipped hooks or the folder {folder}. For the folder, write ./{name}."
            )
        folder = Path(shipped_hooks(), name.lower())
    if not os.path.isdir(folder):
        hint = suggest(name, SHIPPED_HOOKS)
        raise ValueError(f"there is no such folder.{hint} Give one, or one of {', '.join(SHIPPED_HOOKS)}.")
    if not (hooks := _hooks_in(folder)):
        raise ValueError(f"{folder} has no probe.yml, drain.yml, verify.yml, restore.yml or rollback.yml. Add them.")
    return hooks


def _hooks_in(folder: Path) -> dict[Step, str]:
    hooks: dict[Step, str] = {}
    for each in sorted(folder.glob("*.*")):
        if each.suffix.lower() in (".yml", ".yaml") and (name := each.stem.lower()) in set(Step) - {Step.PLAYS}:
            if Step(name) in hooks:
                raise ValueError(f"both {hooks[Step(name)]} and {each} could be the {name} hook. Remove one.")
            hooks[Step(name)] = str(each)
    return hooks


def notify(value: object) -> str:
    if re.match(r"(?!https?://)\w+://", target := text(value), re.IGNORECASE):
        raise ValueError("only http and https URLs can be notified. Use one, or a command.")
    return target


def cluster(value: object) -> str:
    from ipaddress import ip_address

    if text(value).lower() == NO_CLUSTER:
        return NO_CLUSTER
    parts = re.fullmatch(r"(?:(tcp|tls)://)?([\w.-]+|\[[0-9a-f:]+\]):([0-9]{1,5})/?", text(value).lower())
    if not parts:
        raise ValueError("this is not a scheduler's address. Use one such as tls://scheduler.example.com:8786.")
    scheme, host, port = parts[1] or "tcp", parts[2], parts[3]
    is_loopback = host == "localhost"
    with suppress(ValueError):
        is_loopback = ip_address(host.strip("[]")).is_loopback
    if scheme != "tls" and not is_loopback:
        raise ValueError(f"secrets would cross the network in clear. Set up TLS in Dask, and use tls://{host}:{port}.")
    return f"{scheme}://{host}:{port}"


def cluster_timeout(value: object) -> float:
    if (seconds := parse_duration(value)) < 3:
        raise ValueError("the driver and a worker speak once a second, so this would end healthy jobs. Use 3s or more.")
    return seconds
