"""Whether a worker has what the driver has."""

import hashlib
from collections.abc import Mapping
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from orchestrator.errors import listed

_MOST_SHOWN = 10


def installation() -> dict[str, str]:
    """By content, since two checkouts can have one version number."""
    digest = hashlib.sha256()
    for package in ("orchestrator", "orchestrator.playbooks"):
        root = Path(str(files(package)))
        # In a wheel, but not in a checkout, the playbooks and inventories are inside the package.
        apart = ("playbooks", "inventories") if package == "orchestrator" else ()
        for path in sorted(root.rglob("*")):
            if path.suffix in (".py", ".yml") and path.relative_to(root).parts[0] not in apart:
                digest.update(path.read_bytes())
    return {
        "ansible-roll": f"{version('ansible-roll')} ({digest.hexdigest()[:10]})",
        "ansible-core": version("ansible-core"),
    }


def other_installation(ours: Mapping[str, str], theirs: Mapping[str, str]) -> str | None:
    other = [f"{name} {theirs.get(name)}, not {ours[name]}" for name in ours if theirs.get(name) != ours[name]]
    return (
        f"it has {' and '.join(other)}. Install the same as on the driver, and restart the worker." if other else None
    )


def other_files(ours: Mapping[str, str], theirs: Mapping[str, str]) -> str | None:
    other = [
        f"{path} {'is missing' if path not in theirs else 'is only there' if path not in ours else 'differs'}"
        for path in sorted({*ours, *theirs})
        if ours.get(path) != theirs.get(path)
    ]
    shown = listed(other, _MOST_SHOWN)
    return f"its project is not the driver's:\n{shown}\nCopy the project to the same path there." if other else None
