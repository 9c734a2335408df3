"""For users of Mitogen, which expects to be alone on the machine and to start once. Here each job has its own."""

import marshal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from ansible.plugins.loader import strategy_loader
from ansible.plugins.strategy import StrategyBase

from orchestrator.warm.patching import wrap
from orchestrator.warm.shelf import Shelf


def load_mitogen(strategies: Iterable[str]) -> None:
    """For the warm process. Does nothing unless a play names one of Mitogen's strategies."""
    for name in {name for name in strategies if "mitogen" in name}:
        # The play's job meets the same error, and reports it.
        with suppress(Exception):
            strategy_loader.get(name, class_only=True)
    if "ansible_mitogen.strategy" not in sys.modules:
        return
    wrap(StrategyBase, "__init__", _unpin)
    # It shrinks its own source, and compiles every module to find what it imports.
    shelf = Shelf()
    if minify := sys.modules.get("mitogen.minify"):
        wrap(minify, "minimize_source", partial(_once, shelf))
    for name in ("mitogen.master", "ansible_mitogen.module_finder"):
        if module := sys.modules.get(name):
            vars(module)["compile"] = partial(_once, shelf, compile)


def _unpin(original: Callable[..., None], strategy: Any, *args: object) -> None:
    """Every job would choose the same cores."""
    original(strategy, *args)
    if len(strategy._workers) == 1 and (affinity := sys.modules.get("ansible_mitogen.affinity")):
        vars(affinity)["policy"] = affinity.Policy()


def _once(shelf: Shelf, work: Callable[..., Any], *args: object, **kwargs: object) -> Any:
    key = ascii((args, kwargs)).encode()
    if entry := shelf.get(key):
        return marshal.loads(entry)
    value = work(*args, **kwargs)
    shelf.put(key, marshal.dumps(value))
    return value
