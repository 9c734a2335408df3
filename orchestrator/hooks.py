"""Where the shipped hooks are, and where a hook's play runs."""

from collections.abc import Collection, Set


def hook_targets(
    matched: Set[str], host: str, balancer: str | None, balancers: Collection[str], rolled: Set[str]
) -> Set[str]:
    """Of the hosts that a hook's play matches, those it runs on for this host and balancer."""
    if host in matched:
        return {host}
    others = matched - set(balancers)
    if not others.isdisjoint(rolled):
        # A play for other rolled hosts would drain them too.
        others = set()
    return others | {balancer} if balancer is not None and balancer in matched else others


def shipped_hooks() -> str:
    from importlib.resources import files

    return str(files("orchestrator.playbooks"))
