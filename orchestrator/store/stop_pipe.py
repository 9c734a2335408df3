"""A named pipe that a run's driver reads. It carries `stop`, and having a reader shows that the run is alive."""

import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_STOP, _FORCE, _CLOSE = b"s", b"f", b"c"


def is_open(run_folder: Path) -> bool:
    return _send(run_folder, b"")


def ask_to_stop(run_folder: Path, *, force: bool) -> bool:
    """Returns whether the run is alive."""
    return _send(run_folder, _FORCE if force else _STOP)


@contextmanager
def listening(run_folder: Path, stop: Callable[..., None]) -> Iterator[None]:
    for folder in (run_folder.parent, run_folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    path = run_folder / "stop"
    path.unlink(missing_ok=True)
    os.mkfifo(path, 0o600)
    # Open for writing too, so that it does not read as ended whenever a sender leaves.
    pipe = os.open(path, os.O_RDWR)

    def listen() -> None:
        while (word := os.read(pipe, 1)) != _CLOSE:
            stop(force=word == _FORCE)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        yield
    finally:
        os.write(pipe, _CLOSE)
        listener.join()
        os.close(pipe)
        with suppress(OSError):
            path.unlink()


def _send(run_folder: Path, word: bytes) -> bool:
    try:
        with open(os.open(run_folder / "stop", os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as pipe:
            return stat.S_ISFIFO(os.fstat(pipe.fileno()).st_mode) and pipe.write(word) is not None
    except OSError:
        return False
