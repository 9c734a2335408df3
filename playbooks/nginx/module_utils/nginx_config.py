"""Finds the `server` directives of nginx's upstreams, and rewrites them without touching any other byte."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# As nginx reads them: `#` and quotes are special only at the start of a word, and `${name}` opens no block.
TOKEN = re.compile(
    r"""\#[^\n]* | [;{}] | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | (?:\\.|\$\{|[^ \t\r\n;{])+""", re.VERBOSE | re.DOTALL
)
# nginx drops the quotes. They tell this `down` from an operator's, and unlike a comment they fit anywhere on a line.
MARK = '"down"'


def unquoted(word: str) -> str:
    return word[1:-1] if word[0] in "\"'" else word


def tokens(text: str) -> list[re.Match[str]]:
    return [token for token in TOKEN.finditer(text) if token[0][0] != "#"]


class Server(NamedTuple):
    """One directive. `text` runs from `server` to the semicolon."""

    upstream: str
    # Where the upstream opens: http and stream may each have one of the same name.
    block: tuple[str, int]
    path: str
    start: int
    text: str

    @property
    def address(self) -> str:
        return unquoted(tokens(self.text)[1][0])

    @property
    def downs(self) -> list[str]:
        return [token[0] for token in tokens(self.text)[2:] if unquoted(token[0]) == "down"]

    def is_at(self, name: str) -> bool:
        """A name without a port stands for every port."""
        return name.lower() in (self.address.lower(), re.sub(r":\d+$", "", self.address.lower()))

    def adding(self, word: str) -> str:
        end = tokens(self.text)[-2].end()
        return f"{self.text[:end]} {word}{self.text[end:]}"

    def without(self, words: list[str]) -> str:
        text = self.text
        for token in reversed(tokens(text)[2:]):
            if token[0] in words:
                # The space before it goes too, but not a line end: that may close a comment.
                start = token.start() - (text[token.start() - 1] in " \t")
                text = text[:start] + text[token.end() :]
        return text


class Config:
    """The main file and everything that it includes, as they are now. Judging the syntax is left to `nginx -t`."""

    def __init__(self, main: str) -> None:
        self.folder = os.path.dirname(main)
        self.texts: dict[str, str] = {}
        self.servers: list[Server] = []
        self.pid_file: str | None = None
        upstream = None
        for path, (*words, end) in self._directives(main, ()):
            name = unquoted(words[0][0]) if len(words) > 1 else None
            if end[0] != ";":
                upstream = (unquoted(words[1][0]), (path, end.start())) if name == "upstream" else None
            elif name == "server" and upstream:
                start = words[0].start()
                self.servers.append(Server(*upstream, path, start, self.texts[path][start : end.end()]))
            elif name == "pid" and self.pid_file is None:
                self.pid_file = unquoted(words[1][0])

    def _directives(self, path: str, parents: tuple[str, ...]) -> Iterator[tuple[str, list[re.Match[str]]]]:
        # The real path, so that a link in sites-enabled stays a link.
        path = os.path.realpath(path)
        if path in parents:
            return
        if path not in self.texts:
            self.texts[path] = os.fsdecode(Path(path).read_bytes())
        words = []
        for token in tokens(self.texts[path]):
            words.append(token)
            if token[0] not in (";", "{", "}"):
                continue
            if len(words) == 3 and unquoted(words[0][0]) == "include":
                for included in sorted(glob.glob(os.path.join(glob.escape(self.folder), unquoted(words[1][0])))):
                    yield from self._directives(included, (*parents, path))
            else:
                yield path, words
            words = []

    def rewritten(self, edits: dict[Server, str]) -> dict[str, bytes]:
        """The new content of each file that `edits` changes."""
        texts: dict[str, str] = {}
        # A file that two upstreams include shows each of its servers twice.
        places = {(server.path, server.start, len(server.text)): text for server, text in edits.items()}
        for (path, start, length), text in sorted(places.items(), reverse=True):
            before = texts.get(path, self.texts[path])
            texts[path] = before[:start] + text + before[start + length :]
        return {path: os.fsencode(text) for path, text in texts.items()}
