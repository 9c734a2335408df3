"""Lets a job sleep until a result arrives. Ansible looks every millisecond, which adds up over many jobs."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from ansible import constants
from ansible.plugins.strategy import StrategyBase

from orchestrator.warm.patching import wrap
from orchestrator.warm.tasks import is_lockstep

# Ansible also uses its loop to notice a worker that has died.
_LONGEST_SLEEP = 0.5


class _Results(deque[Any]):
    def __init__(self, arrived: threading.Event) -> None:
        super().__init__()
        self._arrived = arrived

    def append(self, result: Any) -> None:
        super().append(result)
        self._arrived.set()


class _Clock:
    """Stands in for the `time` module in the strategies."""

    def __init__(self, strategy: Any) -> None:
        self.arrived = threading.Event()
        self._strategy = strategy

    def __getattr__(self, name: str) -> Any:
        return getattr(time, name)

    def sleep(self, seconds: float) -> None:
        strategy = self._strategy
        # With more than one host, `free` may have another to start while it waits.
        idle = is_lockstep(strategy) or len(strategy._hosts_cache) == 1
        if seconds is constants.DEFAULT_INTERNAL_POLL_INTERVAL and strategy._pending_results and idle:
            self.arrived.wait(_LONGEST_SLEEP)
            self.arrived.clear()
        else:
            time.sleep(seconds)


def wait_on_events() -> None:
    wrap(StrategyBase, "__init__", _set_up)


def _set_up(original: Callable[..., None], strategy: Any, *args: object) -> None:
    original(strategy, *args)
    clock = _Clock(strategy)
    strategy._results = _Results(clock.arrived)
    if requests := getattr(strategy, "_rpc_queue", None):
        requests.queue = _Results(clock.arrived)
    for name in ("ansible.plugins.strategy", "ansible.plugins.strategy.free"):
        if module := sys.modules.get(name):
            module.time = clock  # type: ignore[attr-defined]
