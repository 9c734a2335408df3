import pkgutil
import time
from importlib import import_module
from pathlib import Path

import click

from benchmarks import measure, peers

_MODULES = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.name != "__main__"]
WORKLOADS = {
    name.replace("_", "-"): module.run
    for name in _MODULES
    if hasattr(module := import_module(f"benchmarks.{name}"), "run")
}
"""A workload is a module of this package with a `run(rounds)`, whose docstring describes it."""


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(WORKLOADS)))
@click.option("--rounds", default=3, type=click.IntRange(1), help="Runs of each side. The sides alternate.")
@click.option("--scale", default=1.0, type=click.FloatRange(0, min_open=True), help="Below 1, a smaller, quicker run.")
@click.option("--without", multiple=True, type=click.Choice(peers.PEERS), help="Leave out a peer. Repeatable.")
def main(names: tuple[str, ...], rounds: int, scale: float, without: tuple[str, ...]) -> None:
    """Run the named workloads, or all of them, and print Markdown."""
    measure.SCALE = scale
    peers.LEFT_OUT.update(without)
    for name in names or WORKLOADS:
        click.echo(f"### {name}\n\n{WORKLOADS[name].__doc__}{'' if scale == 1 else f' Scaled by {scale}.'}\n")
        began = time.perf_counter()
        WORKLOADS[name](rounds)
        click.echo(f"{name} took {time.perf_counter() - began:.0f} s", err=True)


main()
