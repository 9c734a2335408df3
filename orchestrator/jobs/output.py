"""Reads what a process has printed since the last look."""

from collections.abc import Iterator
from pathlib import Path

from orchestrator.messages import TASK_FILE

_CHUNK = 1 << 16


class Printed:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._position = 0
        path.touch()

    def chunks(self) -> Iterator[str]:
        """New text, in pieces that end at a line's end unless the line is very long."""
        if self.path.stat().st_size == self._position:
            return
        with self.path.open("rb") as file:
            file.seek(self._position)
            while chunk := file.read(_CHUNK) + file.readline(_CHUNK):
                self._position += len(chunk)
                yield chunk.decode(errors="replace")

    def text(self) -> str:
        return "".join(self.chunks())


def task_running(stdout: Printed) -> str:
    """The name that a job keeps beside its output, or nothing before its first task."""
    try:
        return stdout.path.with_name(TASK_FILE).read_text(errors="ignore").rstrip()
    except OSError:
        return ""
