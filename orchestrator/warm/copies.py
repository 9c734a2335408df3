"""Lets a deep copy share the text and numbers that Ansible has marked, as it shares Python's own.

Ansible copies each file that it includes, and all variables for a template lookup. Only lists and dicts can change.
"""

from orchestrator.warm import compat


def share_unchanging_values() -> None:
    for kind in compat.unchanging_types():
        kind.__deepcopy__ = lambda value, _memo: value
