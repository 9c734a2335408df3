"""Which variables a piece of a playbook reads, directly or through other variables."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

_JINJA = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_]\w*")
_BARE_EXPRESSIONS = frozenset({"when", "changed_when", "failed_when", "until", "that", "var", "break_when"})
_TASK_LISTS = frozenset({"block", "rescue", "always"})

HOST_LIST = r"\b(?:ansible_play_hosts(?:_all)?\b|ansible_play_batch\b|play_hosts\b|groups(?:\.\w+\b|\[[^\[\]]+\]))"
FIRST_ITEM = r"(?:\[\s*0\s*\]|\.0\b|\|\s*first\b)"

# Beside plain names, a set of names has `.name` for each that is an attribute or in quotes, and these marks.
FIRST_HOSTS_VARS = "hostvars of the first host"
OTHER_HOSTS_VARS = "hostvars of other hosts"
WHOLE_PLAY = "the hosts still in the play"
_ATTRIBUTE = re.compile(r"""(?<=[.'"])[A-Za-z_]\w*""")
_MARKS = {
    FIRST_HOSTS_VARS: re.compile(rf"\bhostvars\[[\s(]*{HOST_LIST}\s*{FIRST_ITEM}"),
    OTHER_HOSTS_VARS: re.compile(rf"\bhostvars\b(?!\[[\s(]*(?:inventory_hostname\b|{HOST_LIST}\s*{FIRST_ITEM}))"),
    WHOLE_PLAY: re.compile(rf"\b(?:ansible_play_hosts|ansible_play_batch|play_hosts)\b(?!\s*{FIRST_ITEM}|\.index)"),
}


def texts_in(value: object) -> Iterator[str]:
    """Each string in a value. Vaulted ones are not strings, so they stay unread."""
    seen: set[int] = set()
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list | tuple) and id(item) not in seen:
            # YAML anchors can make a small file stand for a very large value.
            seen.add(id(item))
            pending += item.values() if isinstance(item, dict) else item


def is_template(value: object) -> bool:
    return any("{{" in text or "{%" in text for text in texts_in(value))


def code_in(value: object) -> list[str]:
    """The Jinja in a string, without its braces."""
    return [code[2:-2].strip("-+ \n") for code in _JINJA.findall(value)] if isinstance(value, str) else []


def names_in(value: object) -> set[str]:
    return names_in_expressions([code for text in texts_in(value) if "{" in text for code in code_in(text)])


def names_in_expressions(value: object) -> set[str]:
    code = "\n;".join(texts_in(value))
    return {
        *_NAME.findall(code),
        *(f".{name}" for name in _ATTRIBUTE.findall(code)),
        *(mark for mark, pattern in _MARKS.items() if "host" in code or "batch" in code if pattern.search(code)),
    }


def names_in_keywords(keywords: object) -> set[str]:
    """For a task or block as it was written, where `when` and its like need no braces."""
    names: set[str] = set()
    for key, value in keywords.items() if isinstance(keywords, Mapping) else ():
        if key in _BARE_EXPRESSIONS:
            names |= names_in_expressions(value)
        elif key not in _TASK_LISTS:
            names |= names_in(value)
            if isinstance(value, Mapping):
                names |= names_in_expressions([value.get(inner) for inner in _BARE_EXPRESSIONS])
            elif isinstance(value, str) and value.startswith(("var=", "that=")):
                names |= names_in_expressions(value)
    return names


class Definitions:
    def __init__(self) -> None:
        self._read: dict[int, tuple[object, set[str]]] = {}

    def follow(self, names: Iterable[str], scopes: Sequence[Mapping[str, object]]) -> set[str]:
        """`names`, and every name that their definitions in any of the scopes read."""
        found = set(names)
        pending = list(found)
        while pending:
            name = pending.pop()
            for scope in scopes:
                if name in scope and name not in ("vars", "hostvars", "groups", "ansible_facts"):
                    new = self._names_in(scope[name]) - found
                    found |= new
                    pending += new
        return found

    def _names_in(self, value: object) -> set[str]:
        if id(value) not in self._read:
            self._read[id(value)] = (value, names_in(value))
        return self._read[id(value)][1]
