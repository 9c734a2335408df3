"""Where the shipped hooks are, and where a hook's play runs."""

from collections.abc import Collection, Set
from functools import cache


def hook_targets(
    matched: Set[str], host: str, balancer: str | None, balancers: Collection[str], rolled: Set[str]
) -> Set[str]:
    """Of the hosts that a hook's play matches, those it runs on for this host and balancer."""
    if host in matched:
        return {host}
    # With `--balancers edge2`, a play on all of `edge` must not change edge1, which has neither lock nor record.
    if balancer is not None and balancer in matched:
        return {balancer}
    others = matched - set(balancers)
    # A play for other rolled hosts would drain them too.
    return others if others.isdisjoint(rolled) else set()


@cache
def shipped_hooks() -> str:
    from importlib.resources import files

    return str(files("orchestrator.playbooks"))
