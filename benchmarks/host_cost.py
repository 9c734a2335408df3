"""What a host costs when its play does nothing."""

import sys

from benchmarks.measure import NATIVE, ROLL, Timing, compare, project, timed

HOSTS, SLOTS = 100, 4

PLAIN_RUNNER = f"""
import ansible_runner, concurrent.futures, os, tempfile

def job(n):
    with tempfile.TemporaryDirectory() as private:
        ran = ansible_runner.run(private_data_dir=private, project_dir=os.getcwd(), playbook="site.yml", quiet=True,
                                 inventory=os.path.abspath("hosts.yml"), limit=f"web{{n}}")
        return f"web{{n}} : ok={{ran.stats['ok'][f'web{{n}}']}}"

with concurrent.futures.ThreadPoolExecutor({SLOTS}) as pool:
    print(*pool.map(job, range({HOSTS})))
"""

LIBRARY = """
from orchestrator import Rollout

for host, counts in Rollout("site.yml", inventory="hosts.yml").run().recap.items():
    print(f"{host} : ok={counts['ok']}")
"""


def run(rounds: int) -> None:
    """100 hosts, 4 at once, one debug task; start-up included."""
    sides = {
        "ansible-roll": ROLL,
        "library": [sys.executable, "-c", LIBRARY],
        "plain runner": [sys.executable, "-c", PLAIN_RUNNER],
        "serial": NATIVE,
    }
    play = {"hosts": "web", "gather_facts": False, "serial": SLOTS, "tasks": [{"debug": {"msg": "nothing"}}]}

    def one_round() -> dict[str, Timing]:
        with project({f"web{n}": {} for n in range(HOSTS)}, [play]) as folder:
            timings = {side: timed(command, folder) for side, command in sides.items()}
        assert all(timing.output.count(": ok=1") == HOSTS for timing in timings.values())
        return timings

    compare(rounds, one_round, [("plain runner", "ansible-roll"), ("serial", "ansible-roll")])
