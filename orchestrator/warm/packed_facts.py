"""Keeps each host's facts packed until they are read. A fork takes longer the more memory the process has, and in a
large fleet most of that would be other hosts' facts."""

import pickle
import zlib
from collections import UserDict
from typing import Any

from orchestrator.warm import compat
from orchestrator.warm.purity import is_builtin


class _Packed(UserDict[str, Any]):
    def __setitem__(self, host: str, facts: object) -> None:
        self.data[host] = zlib.compress(pickle.dumps(facts, pickle.HIGHEST_PROTOCOL), 1)

    def __getitem__(self, host: str) -> Any:
        # Kept from then on, since Ansible reads them for every task, and changes them in place.
        if type(facts := self.data[host]) is bytes:
            facts = self.data[host] = pickle.loads(zlib.decompress(facts))
        return facts


def facts_are_in_memory(variables: Any) -> bool:
    """In Ansible's own `memory` cache. Any other may outlast the run, and has its own way to store them."""
    path = getattr(compat.fact_cache_plugin(variables), "_original_path", "")
    return is_builtin(path) and path.endswith("memory.py")


def pack_facts(variables: Any) -> None:
    if facts_are_in_memory(variables):
        plugin = compat.fact_cache_plugin(variables)
        plugin._cache = _Packed(plugin._cache)
