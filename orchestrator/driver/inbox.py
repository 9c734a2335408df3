"""The one queue that the driver waits on."""

from dataclasses import dataclass
from queue import Empty, SimpleQueue


@dataclass(frozen=True)
class Stop:
    pass


class Inbox:
    """Safe to use from any thread, and from a signal handler."""

    def __init__(self) -> None:
        self.stop_asked = False
        self.stop_forced = False
        self.interrupted = False
        self._queue: SimpleQueue[object] = SimpleQueue()

    def post(self, item: object) -> None:
        self._queue.put(item)

    def stop(self, *, force: bool = False) -> None:
        self.stop_asked = True
        self.stop_forced |= force
        self.post(Stop())

    def take(self, timeout: float | None = None) -> object:
        """The next item, or None after the timeout."""
        try:
            return self._queue.get(timeout=timeout)
        except Empty:
            return None
        except KeyboardInterrupt:
            # Ctrl-C in a program that has no handler of its own must not strand drained hosts.
            self.stop(force=self.interrupted)
            self.interrupted = True
            return None
