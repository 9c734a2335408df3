"""What a job costs through a Dask cluster, and how much of that falls on the driver."""

import tempfile
from pathlib import Path

import psutil

from benchmarks.journal import PLAY
from benchmarks.measure import ROLL, Timing, compare, project, scaled, timed
from tests.dask_cluster import DaskCluster, dask_cluster

FEW, MANY = 50, 550


def _cpu(*pids: int) -> float:
    """With the children that have ended."""
    return sum(sum(psutil.Process(pid).cpu_times()[:4]) for pid in pids)


def _roll(hosts: int, cluster: DaskCluster | None) -> dict[str, float]:
    others = (
        {"scheduler": [cluster.scheduler.pid], "workers": [each.pid for each in cluster.workers.values()]}
        if cluster
        else {}
    )
    before = {name: _cpu(*pids) for name, pids in others.items()}
    with project({f"web{n}": {} for n in range(hosts)}, [PLAY]) as folder:
        timing = timed([*ROLL, *(cluster.args if cluster else ())], folder)
    assert timing.output.count(": ok=1") == hosts
    return {
        "wall": timing.wall,
        "driver": timing.cpu,
        **{name: _cpu(*pids) - before[name] for name, pids in others.items()},
    }


def _per_host(cluster: DaskCluster | None) -> Timing:
    few, many = (_roll(hosts, cluster) for hosts in (scaled(FEW), scaled(MANY)))
    each = {name: (many[name] - few[name]) * 1000 / (scaled(MANY) - scaled(FEW)) for name in many}
    wall = each.pop("wall")
    more = {
        "ms a host": wall,
        "CPU ms a host": sum(each.values()),
        **{f"of that, {name}": ms for name, ms in each.items()},
    }
    return Timing(many["wall"], 0, more=more)


def run(rounds: int) -> None:
    """550 hosts, 10 slots, one `debug` task, on two workers on this machine. Per host: the difference to 50 hosts."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, dask_cluster(Path(folder), threads=5) as cluster:
        _roll(2, cluster)
        compare(rounds, lambda: {"local": _per_host(None), "cluster": _per_host(cluster)}, [("cluster", "local")])
