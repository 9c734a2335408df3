"""Output that its reader has not taken yet."""

import os
import tempfile
from contextlib import suppress

_MOST_IN_MEMORY = 1 << 20
_PIECE = 1 << 16


class Backlog:
    """First in, first out. What does not fit in memory waits in a file that has no name."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY, buffering=0)  # noqa: SIM115
        self._start = self._end = 0

    def __len__(self) -> int:
        return self._end - self._start

    def add(self, data: bytes) -> None:
        """All of it, or on a full disk none."""
        with suppress(OSError):
            self._file.seek(self._end, os.SEEK_SET)
            if self._file.write(data) == len(data):
                self._end += len(data)

    def take(self) -> bytes:
        if not self:
            return b""
        self._file.seek(self._start)
        data = self._file.read(min(_PIECE, len(self)))
        self._start += len(data)
        if not (self and data):
            self.clear()
        return data

    def clear(self) -> None:
        self._start = self._end = 0
        self._file.truncate(0)

    def close(self) -> None:
        self._file.close()
