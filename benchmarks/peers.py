"""The other ways to run a playbook, and the check that each did the same work."""

import random
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

from benchmarks.measure import LOCAL, NATIVE, ROLL, Timing, project, timed, write

OURS = "ansible-roll"
PEERS = ("serial", "serial, host_pinned", "host_pinned, no serial", "Mitogen", "runner pool")
LEFT_OUT: set[str] = set()


@dataclass(frozen=True)
class Side:
    command: Sequence[str]
    keywords: Mapping[str, object]
    """Of the play."""


@dataclass(frozen=True)
class Work:
    hosts: Mapping[str, object]
    play: Mapping[str, object]
    files: Mapping[str, object] = field(default_factory=dict)
    shared: Mapping[str, object] = field(default_factory=lambda: LOCAL)
    earlier_plays: Sequence[object] = ()


def sides(slots: int, peers: Sequence[str] = PEERS) -> dict[str, Side]:
    native = [*NATIVE, "--forks", str(slots)]
    pool = [sys.executable, "-P", str(Path(__file__).with_name("runner_pool.py")), str(slots)]
    every = {
        OURS: Side(ROLL, {"serial": slots}),
        "serial": Side(native, {"serial": slots}),
        "serial, host_pinned": Side(native, {"serial": slots, "strategy": "host_pinned"}),
        "host_pinned, no serial": Side(native, {"strategy": "host_pinned"}),
        "Mitogen": Side(native, {"serial": slots, "strategy": "mitogen_linear"}),
        "runner pool": Side(pool, {}),
    }
    return {name: side for name, side in every.items() if name == OURS or name in set(peers) - LEFT_OUT}


@contextmanager
def laid_out(work: Work, side: Side) -> Iterator[Path]:
    play = {"hosts": "web", "gather_facts": False, **side.keywords, **work.play}
    with project(work.hosts, [*work.earlier_plays, play], work.shared) as folder:
        (folder / "out").mkdir()
        for name, content in work.files.items():
            write(folder / name, content)
        if play.get("strategy") == "mitogen_linear":
            write(folder / "ansible.cfg", f"[defaults]\nstrategy_plugins = {_mitogen_strategies()}\n")
        yield folder


def race(work: Work, among: Mapping[str, Side], measure: Callable[..., Timing] = timed) -> dict[str, Timing]:
    """Runs the sides in a random order. Each must leave the same recap, and the same files in `out`."""
    timings, done = {}, {}
    for name in random.sample(list(among), len(among)):
        with laid_out(work, among[name]) as folder:
            timing = measure(among[name].command, folder)
            print(f"  {name}: {timing.wall:.2f} s", file=sys.stderr)
            timings[name], done[name] = replace(timing, output=""), work_done(timing, folder)
    first = next(iter(among))
    assert done[first][0], f"{first} printed no recap"
    for name in among:
        assert done[name] == done[first], f"{name} did other work than {first}:\n{done[name]}\n{done[first]}"
    return {name: timings[name] for name in among}


def work_done(timing: Timing, folder: Path) -> tuple[list[object], dict[str, str]]:
    recap = re.findall(r"^(\S+) +: ok=(\d+) +changed=(\d+)", timing.output, re.MULTILINE)
    files = {str(path.relative_to(folder)): path.read_text() for path in folder.glob("out/**/*") if path.is_file()}
    return sorted(recap), files


def against_ours(peers: Sequence[str] = PEERS) -> list[tuple[str, str]]:
    return [(peer, OURS) for peer in peers]


def _mitogen_strategies() -> Path:
    if not (found := find_spec("ansible_mitogen")):
        raise SystemExit("Mitogen is not installed. Run: pip install mitogen. Or leave it out: --without Mitogen")
    return Path(str(found.origin)).parent / "plugins" / "strategy"
