import click

from benchmarks import host_cost, uneven

WORKLOADS = {"uneven": uneven.run, "host-cost": host_cost.run}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(WORKLOADS)))
@click.option("--rounds", default=3, help="Runs of each side. The sides alternate, with a fresh seed each round.")
def main(names: tuple[str, ...], rounds: int) -> None:
    for name in names or WORKLOADS:
        click.echo(f"\n{name}: {WORKLOADS[name].__doc__}")
        WORKLOADS[name](rounds)


main()
