"""What a host costs when its play does nothing."""

import sys

from benchmarks.measure import compare, scaled
from benchmarks.peers import Side, Work, against_ours, race, sides

HOSTS, SLOTS = 200, 10
NOTHING = {"tasks": [{"debug": {"msg": "nothing"}}]}

LIBRARY = """
from orchestrator import Rollout

for host, counts in Rollout("site.yml", inventory="hosts.yml").run().recap.items():
    print(f"{host} : ok={counts['ok']} changed={counts['changed']}")
"""


def library(slots: int) -> Side:
    return Side([sys.executable, "-c", LIBRARY], {"serial": slots})


def run(rounds: int) -> None:
    """200 hosts, 10 slots, one `debug` task. Start-up is included."""
    work = Work({f"web{n}": {} for n in range(scaled(HOSTS))}, NOTHING)
    compare(rounds, lambda: race(work, {**sides(SLOTS), "library": library(SLOTS)}), against_ours())
