"""The file that --config names."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from orchestrator.errors import RollError, suggest
from orchestrator.policy.given import Given, Level
from orchestrator.policy.options import OPTIONS, Options, read_options

LARGEST_FILE = 1 << 20
MOST_VALUES = 100_000
DEEPEST = 50

_KEYWORDS = {name.replace("-", "_"): keyword for keyword, option in OPTIONS.items() for name in (keyword, option.flag)}
_ANSIBLE_PATHS = ("inventory", "private_key", "module_path")
_YAML = "tag:yaml.org,2002:"


@dataclass(frozen=True)
class Config:
    options: Options
    ansible_options: dict[str, object]
    places: dict[str, str]
    """The file and line of each of Ansible's options. Only Ansible can say whether it knows them."""


def read_config(config: Given[str]) -> Config:
    path = Path(config.value)
    try:
        with path.open("rb") as file:
            if len(data := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
                raise config.refuse("the file is larger than 1 MB. Check that it is the right one.")
        return _File(path).read(yaml.compose(data, yaml.SafeLoader))
    except OSError as error:
        raise config.refuse(f"the file cannot be read: {error.strerror}.") from None
    except RecursionError:
        raise config.refuse(f"the file nests deeper than {DEEPEST} levels. Flatten it.") from None
    except yaml.MarkedYAMLError as error:
        # Without its excerpt, which could show a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " Quote a glob that begins with *." if "alias" in f"{error.context}{error.problem}" else ""
        raise RollError(f"{path}:{line}: this is not valid YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError:
        raise config.refuse("the file is not UTF-8 text. Save it as UTF-8.") from None


class _File:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = 0
        self._yaml = yaml.SafeLoader("")

    def read(self, root: yaml.Node | None) -> Config:
        if root is None:
            raise RollError(
                f"{self._path} is empty, so the run would have none of its limits. Fill it, or leave out --config."
            )
        entries = dict(self._options(root))
        plays = tuple(self._play(*pair) for pair in self._pairs(entries.pop("plays")[1])) if "plays" in entries else ()
        if "config" in entries:
            raise self._refuse(entries["config"][0], "one config file cannot name another. Copy its keys here.")
        own = {keyword: entries.pop(keyword) for keyword in list(entries) if keyword in OPTIONS}
        return Config(
            replace(self._read(own, Level.CONFIG), plays=plays),
            {keyword: self._for_ansible(keyword, node) for keyword, (_, node) in entries.items()},
            {keyword: self._place(key) for keyword, (key, _) in entries.items()},
        )

    def _play(self, which: yaml.Node, node: yaml.Node) -> Given[Options]:
        entries = dict(self._options(node))
        for keyword, (key, _) in entries.items():
            if keyword not in OPTIONS or not OPTIONS[keyword].per_play:
                per_play = [option.flag for option in OPTIONS.values() if option.per_play]
                hint = " Move it to the top level." if keyword in OPTIONS else suggest(key.value, per_play)
                raise self._refuse(key, f"{key.value} is not an option of one play.{hint}")
        source = f"{self._place(which)}: plays: {which.value}"
        return Given(self._read(entries, Level.PLAY_IN_CONFIG), source, which.value.strip(), Level.PLAY_IN_CONFIG)

    def _read(self, entries: dict[str, tuple[yaml.Node, yaml.Node]], level: Level) -> Options:
        given = {keyword: self._plain(node, typed=False) for keyword, (_, node) in entries.items()}
        places = {keyword: self._place(key) for keyword, (key, _) in entries.items()}
        return read_options(given, self._path.parent, level, places)

    def _options(self, node: yaml.Node) -> Iterator[tuple[str, tuple[yaml.Node, yaml.Node]]]:
        for key, value in self._pairs(node, same=_keyword):
            if value.tag == f"{_YAML}null":
                raise self._refuse(key, f"{key.value} has no value. Give one, or remove the line.")
            yield _keyword(key.value), (key, value)

    def _for_ansible(self, keyword: str, node: yaml.Node) -> object:
        if node.tag == f"{_YAML}bool":
            return self._yaml.construct_object(node)
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        return [self._beside(keyword, self._plain(item, typed=isinstance(item, yaml.MappingNode))) for item in items]

    def _beside(self, keyword: str, value: object) -> object:
        """Paths are relative to the file, so that it means the same from any folder."""
        if isinstance(value, str) and not value.startswith(("~", "@~")):
            if value.startswith("@"):
                return f"@{self._path.parent / value[1:]}"
            if (keyword in _ANSIBLE_PATHS or keyword.endswith("_file")) and "," not in value:
                return str(self._path.parent / value)
        return value

    def _plain(self, node: yaml.Node, *, typed: bool, depth: int = 0) -> Any:
        """Untyped, every scalar stays as written: YAML would read 22:00 as 1320, 010 as 8 and a group `no` as false."""
        self._values += 1
        if depth > DEEPEST or self._values > MOST_VALUES:
            raise self._refuse(node, f"the file has more than {MOST_VALUES:,} values or {DEEPEST} levels. Shorten it.")
        if isinstance(node, yaml.MappingNode):
            return {key.value: self._plain(each, typed=typed, depth=depth + 1) for key, each in self._pairs(node)}
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(each, typed=typed, depth=depth + 1) for each in node.value]
        if not node.tag.startswith(_YAML):
            raise self._refuse(node, f"{node.tag} cannot be used here. Put the variable in a file for -e @FILE.")
        return self._yaml.construct_object(node) if typed and node.tag != f"{_YAML}timestamp" else node.value

    def _pairs(self, node: yaml.Node, same: Any = str.strip) -> list[tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            raise self._refuse(node, "this should be keys with values, such as `slots: 20%`.")
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._refuse(key, "a key must be plain text. Quote it.")
            if key.tag == f"{_YAML}merge":
                for other in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    self._plain(other, typed=False)
                    merged |= {same(pair[0].value): pair for pair in self._pairs(other, same)}
            elif (first := own.setdefault(same(key.value), (key, value))[0]) is not key:
                raise self._refuse(key, f"{key.value} is also given at line {first.start_mark.line + 1}. Keep one.")
        return list((merged | own).values())

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}:{node.start_mark.line + 1}"

    def _refuse(self, node: yaml.Node, reason: str) -> RollError:
        return RollError(f"{self._place(node)}: {reason}")


def _keyword(key: str) -> str:
    name = key.strip().lstrip("-").lower().replace("-", "_")
    return _KEYWORDS.get(name, name)
