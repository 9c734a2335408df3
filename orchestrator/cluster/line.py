"""The driver's line to one worker's station. A message is sent once; if that fails, the worker is lost."""

import pickle
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from orchestrator.cluster import orders
from orchestrator.cluster.connection import Worker
from orchestrator.cluster.station import LONGEST_POLL

_MOST_KEPT_BACK = 200
# For a station that has given up on the driver to end its jobs.
_GRACE = 2


class Line:
    def __init__(
        self,
        worker: Worker,
        patience: float,
        on_report: Callable[["Line", orders.Report], None],
        on_lost: Callable[["Line", str], None],
    ) -> None:
        """`on_lost` comes at once. A Fault follows when the worker's jobs can be trusted to have ended."""
        self.name = worker.name
        self.threads = worker.threads
        self._send, self._receive = worker.station.send, worker.station.receive
        self._patience = patience
        self._on_report = on_report
        self._on_lost = on_lost
        self._kept_back: list[orders.Order] = []
        self._outbox: SimpleQueue[list[orders.Order] | None] = SimpleQueue()
        self._broken = threading.Event()
        self._closing = threading.Event()
        self._receiver = threading.Thread(target=self._keep_receiving, daemon=True)
        self._receiver.start()
        self._sender = threading.Thread(target=self._keep_sending, daemon=True)
        self._sender.start()

    def send(self, order: orders.Order) -> None:
        self._kept_back.append(order)
        # State only has to be there before the next job, so it travels with that.
        if not isinstance(order, orders.Mirror) or len(self._kept_back) >= _MOST_KEPT_BACK:
            self._outbox.put(self._kept_back)
            self._kept_back = []

    def begin_closing(self) -> None:
        self._kept_back = []
        self._closing.set()
        self.send(orders.Close())
        self._outbox.put(None)

    def wait_closed(self) -> None:
        self._receiver.join(self._patience)
        # Dask prints a traceback for a call that is under way when its client closes.
        self._sender.join(_GRACE)

    def _keep_sending(self) -> None:
        while (batch := self._outbox.get()) is not None and not self._broken.is_set():
            try:
                while more := self._outbox.get_nowait():
                    batch += more
                self._outbox.put(None)
            except Empty:
                pass
            try:
                self._call(self._send, pickle.dumps(batch))
            except Exception:
                self._broken.set()

    def _keep_receiving(self) -> None:
        asked_at = time.monotonic()
        try:
            while not self._broken.is_set():
                asked_at = time.monotonic()
                for report in pickle.loads(self._call(self._receive)):
                    self._on_report(self, report)
                    if isinstance(report, orders.Fault):
                        return
        except Exception:
            self._broken.set()
        reason = "it or the scheduler has died or cannot be reached"
        self._on_lost(self, reason)
        # It may be cut off rather than dead, and then works on until its own patience ends.
        self._closing.wait(asked_at + self._patience + LONGEST_POLL + _GRACE - time.monotonic())
        self._on_report(self, orders.Fault(reason))

    def _call(self, method: Callable[..., Any], *arguments: object) -> Any:
        return method(*arguments).result(timeout=self._patience)
