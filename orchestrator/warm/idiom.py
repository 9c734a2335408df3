"""Conditions that single out the first or the last host of a list, as written or through variables."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.warm import tasks
from orchestrator.warm.names import FIRST_ITEM, HOST_LIST, code_in

_DEEPEST_VARIABLE = 5
_LIST = rf"(?P<hosts>{HOST_LIST})[\s)]*"
_EQUALS = r"[\s)]*(?:==|is\s+(?:eq|equalto)\b)[\s(]*"
_HOST = r"\binventory_hostname\b"
_INDEX = rf"{_LIST}\.index\(\s*{_HOST}\s*\)"
_HOST_LIST = re.compile(HOST_LIST)
_VARIABLE = re.compile(r"""(?<![\w.'"])[A-Za-z_]\w*""")


def _comparisons(item: str) -> list[str]:
    return [f"{_HOST}{_EQUALS}{_LIST}{item}", f"{_LIST}{item}{_EQUALS}{_HOST}"]


_FIRST = [
    *_comparisons(FIRST_ITEM),
    rf"{_INDEX}{_EQUALS}0\b",
    rf"\b0{_EQUALS}{_INDEX}",
    rf"{_HOST}\s+in[\s(]+{_LIST}\[\s*0?\s*:\s*1\s*\]",
]
_LAST = _comparisons(r"(?:\[\s*-1\s*\]|\|\s*last\b)")


@dataclass(frozen=True)
class Named:
    hosts: str
    """The expression for the list."""
    alone: bool
    """No other host can meet the condition."""

    @property
    def first(self) -> str:
        return f"{self.hosts}[0]"

    @property
    def of_batch(self) -> bool:
        return self.hosts in ("ansible_play_batch", "play_hosts")

    @property
    def group(self) -> str | None:
        """An expression for the group's name, if the list is a group."""
        if not self.hosts.startswith("groups"):
            return None
        rest = self.hosts.removeprefix("groups")
        return repr(rest[1:]) if rest.startswith(".") else rest[1:-1]


def _is_required(before: str, after: str) -> bool:
    """Whether what stands between these is one of the terms of a plain `and`."""
    if re.search(r"\b(?:or|if)\b", f"{before} {after}") or re.search(r"\bnot\s*\(", before):
        return False
    return bool(re.search(r"(?:^|\band)[\s({]*$", before) and re.match(r"(?:[\s)}]|\|\s*bool\b)*(?:$|and\b)", after))


class Idioms:
    def __init__(self) -> None:
        self._facts: dict[str, object] = {}

    def learn(self, task: Any) -> None:
        """set_fact keeps only the answer, so how it was worked out is kept here."""
        if tasks.action_of(task) == "set_fact":
            self._facts.update(task.args)

    def first_host(self, task: Any, variables: Mapping[str, object]) -> Named | None:
        """For `when: inventory_hostname == ansible_play_hosts_all[0]` and its like."""
        return next(self._named(_FIRST, task, variables), None)

    def last_host(self, task: Any, variables: Mapping[str, object]) -> Named | None:
        return next(self._named(_LAST, task, variables), None)

    def _named(self, patterns: list[str], task: Any, variables: Mapping[str, object]) -> Iterator[Named]:
        for condition in tasks.conditions_of(task):
            text = self._spelt_out(str(condition), variables, _DEEPEST_VARIABLE)
            for match in (re.search(each, text) for each in patterns if "inventory_hostname" in text):
                if match and not re.search(r"\bnot[\s({]*$", text[: match.start()]):
                    yield Named(match["hosts"], alone=_is_required(text[: match.start()], text[match.end() :]))

    def _spelt_out(self, text: str, variables: Mapping[str, object], depth: int) -> str:
        def definition(name: re.Match[str]) -> str:
            code = " ".join(code_in(self._facts.get(name[0], variables.get(name[0]))))
            spelt = self._spelt_out(code, variables, depth - 1)
            return f"({spelt})" if _HOST_LIST.search(spelt) else name[0]

        return _VARIABLE.sub(definition, text) if depth and text else text
