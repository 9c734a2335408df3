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
from dataclasses import dataclass
from pathlib import Path

import yaml

BIN = Path(sys.executable).parent
ROLL = [str(BIN / "ansible-roll"), "run", "site.yml", "-i", "hosts.yml"]
NATIVE = [str(BIN / "ansible-playbook"), "site.yml", "-i", "hosts.yml"]


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    output: str = ""


@contextmanager
def project(hosts: Mapping[str, object], plays: Sequence[object]) -> Iterator[Path]:
    shared = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "hosts.yml").write_text(yaml.safe_dump({"web": {"hosts": hosts, "vars": shared}}, sort_keys=False))
        (folder / "site.yml").write_text(yaml.safe_dump(plays, sort_keys=False))
        yield folder


def timed(command: Sequence[str], folder: Path) -> Timing:
    """CPU time is for the whole process tree."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
    wall, before = time.perf_counter(), cpu()
    ran = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if ran.returncode:
        raise SystemExit(f"{command} exited with {ran.returncode}:\n{ran.stdout}{ran.stderr}")
    return Timing(time.perf_counter() - wall, cpu() - before, ran.stdout)


def compare(rounds: int, one_round: Callable[[], Mapping[str, Timing]], ratios: Sequence[tuple[str, str]]) -> None:
    """Prints each side's median and range, then those of the ratios, which are taken within each round."""
    results = [one_round() for _ in range(rounds)]

    def spread(values: Sequence[float], unit: str) -> str:
        return f"{statistics.median(values):7.2f}{unit} ({min(values):.2f} to {max(values):.2f})"

    for side in results[0]:
        timings = [result[side] for result in results]
        print(f"  {side:<34}{spread([t.wall for t in timings], ' s')}   CPU {spread([t.cpu for t in timings], ' s')}")
    for top, bottom in ratios:
        print(f"  {f'{top} / {bottom}':<34}{spread([r[top].wall / r[bottom].wall for r in results], 'x')}")
