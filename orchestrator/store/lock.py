"""The operating system's lock, for all users of the machine. It lasts while any process has its descriptor."""

import fcntl
import hashlib
import os
import pwd
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from orchestrator.errors import RollError

# The jobs of a killed driver take a moment to go.
_PATIENCE_WITH_THE_DEAD = 10


class Locked(Exception):
    pass


@contextmanager
def locked(names: Iterable[str], command: str) -> Iterator[list[int]]:
    """Yields the descriptors. To be left only once every process that shares them is done."""
    with ExitStack() as stack:
        descriptors = []
        for name in sorted(names):
            descriptor = _open(name)
            stack.callback(os.close, descriptor)
            _take(descriptor, name)
            # Not left to close: a fork that the caller made meanwhile would keep the lock.
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
            _sign(descriptor, command)
            descriptors.append(descriptor)
        yield descriptors


def lock_path(name: str) -> Path:
    # The same for every user. /run/lock is preferred since a systemd unit may have a /tmp of its own.
    shared = Path("/run/lock")
    folder = shared if shared.is_dir() and shared.stat().st_mode & stat.S_IWOTH else Path("/tmp")
    return folder / f"ansible-roll-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:32]}.lock"


def _open(name: str) -> int:
    path = lock_path(name)
    flags = os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        try:
            descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL)
            os.fchmod(descriptor, 0o666)
        except FileExistsError:
            # Without O_CREAT, which Linux refuses on another user's file in a shared folder.
            descriptor = os.open(path, flags)
    except OSError as error:
        raise RollError(f"The lock {path} cannot be opened: {error.strerror}. Remove it, or use --lock NAME.") from None
    found = os.fstat(descriptor)
    if not stat.S_ISREG(found.st_mode) or found.st_nlink != 1:
        os.close(descriptor)
        raise RollError(f"{path} is not a lock that ansible-roll made. Remove it, or use --lock NAME.")
    return descriptor


def _take(descriptor: int, name: str) -> None:
    give_up_at = time.monotonic() + _PATIENCE_WITH_THE_DEAD
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        pid, _, holder = os.pread(descriptor, 2000, 0).decode(errors="replace").partition("\n")
        alive = _is_alive(pid)
        if alive or time.monotonic() > give_up_at:
            advice = (
                "Wait for it to end, or use ansible-roll stop."
                if alive
                else "Its driver has gone, but its jobs have not."
            )
            raise Locked(f"Another run holds the lock on {name}: {holder.strip() or 'nobody has signed it'}. {advice}")
        time.sleep(0.05)


def _is_alive(pid: str) -> bool:
    import psutil

    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.AccessDenied:
        return True
    except (psutil.Error, ValueError, OverflowError):
        return False


def _sign(descriptor: int, command: str) -> None:
    user = f"user {os.getuid()}"
    with suppress(KeyError):
        user = pwd.getpwuid(os.getuid()).pw_name
    holder = f"{user}, process {os.getpid()}, since {time.strftime('%Y-%m-%d %H:%M:%S %Z')}, running {command}"
    with suppress(OSError):
        os.ftruncate(descriptor, 0)
        os.pwrite(descriptor, f"{os.getpid()}\n{holder}\n".encode(errors="replace"), 0)
