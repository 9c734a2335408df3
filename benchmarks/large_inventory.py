"""A few hosts out of many."""

from dataclasses import replace

from benchmarks.measure import compare, scaled
from benchmarks.peers import OURS, Work, race, sides

HOSTS, CHOSEN, SLOTS = 10_000, 20, 10
PEERS = ("serial", "serial, host_pinned", "host_pinned, no serial", "Mitogen")


def run(rounds: int) -> None:
    """20 hosts chosen with `--limit` from an inventory of 10,000; 10 slots, one `ping`."""
    work = Work({f"web{n}": {"rack": n % 50} for n in range(scaled(HOSTS))}, {"tasks": [{"ping": {}}]})
    among = {
        name: replace(side, command=[*side.command, "--limit", f"web[0:{CHOSEN - 1}]"])
        for name, side in sides(SLOTS, PEERS).items()
    }
    compare(rounds, lambda: race(work, among), [(OURS, peer) for peer in PEERS])
