"""The window where it has nothing to gain."""

from benchmarks.measure import compare, scaled
from benchmarks.peers import OURS, PEERS, race, sides
from benchmarks.uneven import SLOTS, sleepers


def run(rounds: int) -> None:
    """100 hosts, 20 slots, three tasks of 2 s on every host."""
    compare(rounds, lambda: race(sleepers(1), sides(scaled(SLOTS))), [(OURS, peer) for peer in PEERS])
