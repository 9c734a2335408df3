"""Times whole commands, and prints the sides of a workload next to each other."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import yaml

BIN = Path(sys.executable).parent
ROLL = [str(BIN / "ansible-roll"), "run", "site.yml", "-i", "hosts.yml"]
NATIVE = [str(BIN / "ansible-playbook"), "site.yml", "-i", "hosts.yml"]
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}

SCALE = 1.0


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    output: str = ""
    more: Mapping[str, float] = field(default_factory=dict)
    """Further figures, by the heading of their column."""


def scaled(count: int) -> int:
    return max(1, round(count * SCALE))


def write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False, width=999))


@contextmanager
def project(
    hosts: Mapping[str, object], plays: Sequence[object], shared: Mapping[str, object] = LOCAL
) -> Iterator[Path]:
    # Sockets go in here, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        write(folder / "hosts.yml", {"web": {"hosts": hosts, "vars": shared}})
        write(folder / "site.yml", plays)
        yield folder


def environment(folder: Path) -> dict[str, str]:
    """Nothing of the user's own settings or earlier runs is read or changed."""
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")},
        "PATH": f"{BIN}:{os.environ['PATH']}",
        "ANSIBLE_HOME": str(folder / "home"),
        "ANSIBLE_ROLL_STATE_DIR": str(folder / "state"),
        "XDG_CONFIG_HOME": str(folder / "config"),
    }


def timed(command: Sequence[str], folder: Path, *, code: int = 0, watch: Callable[[int], None] | None = None) -> Timing:
    """CPU time is for the whole process tree. `watch` is called with the process's id while it runs."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    # Files, not pipes: a process that is left behind, such as an SSH master, would hold a pipe open.
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        wall, before = time.perf_counter(), cpu()
        with subprocess.Popen(
            command, cwd=folder, env=environment(folder), stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        ) as process:
            if watch:
                watch(process.pid)
        wall, used = time.perf_counter() - wall, cpu() - before
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode != code:
            raise SystemExit(f"{command} exited with {process.returncode}:\n{stdout.read()}{stderr.read()}")
        return Timing(wall, used, stdout.read())


def compare(rounds: int, one_round: Callable[[], Mapping[str, Timing]], ratios: Sequence[tuple[str, str]]) -> None:
    """Prints each side's median and range, then those of the ratios, which are taken within each round."""
    results = [one_round() for _ in range(rounds)]
    figures = [
        {side: {"Seconds": t.wall, "CPU seconds": t.cpu or None, **t.more} for side, t in r.items()} for r in results
    ]
    columns = list(dict.fromkeys(column for side in figures[0].values() for column in side))

    def spread(values: Sequence[float], unit: str = "") -> str:
        if not values:
            return ""
        extremes = f" ({min(values):.2f} to {max(values):.2f})" if len(values) > 1 else ""
        return f"{statistics.median(values):.2f}{unit}{extremes}"

    def row(*cells: str) -> None:
        print(f"| {' | '.join(cells)} |", flush=True)

    row("", *columns)
    row("---", *("---" for _ in columns))
    for side in figures[0]:
        row(side, *(spread([f[side][c] for f in figures if f[side].get(c) is not None]) for c in columns))
    for top, bottom in (pair for pair in ratios if figures[0].keys() >= set(pair)):
        pairs = [(f[top], f[bottom]) for f in figures]
        cells = (spread([a[c] / b[c] for a, b in pairs if a.get(c) and b.get(c)], "x") for c in columns)
        row(f"*{top} / {bottom}*", *cells)
    print(flush=True)
