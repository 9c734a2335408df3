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


def pack_facts(variables: Any) -> None:
    """Only in Ansible's own `memory` cache. Any other has its own way to store them."""
    plugin = compat.fact_cache_plugin(variables)
    path = getattr(plugin, "_original_path", "")
    if is_builtin(path) and path.endswith("memory.py"):
        plugin._cache = _Packed(plugin._cache)
