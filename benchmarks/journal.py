"""What the journal costs a roll, and what stored runs cost `status`."""

import sqlite3
import statistics
import sys
from contextlib import closing

from benchmarks.measure import BIN, ROLL, Timing, compare, project, scaled, timed

PLAY = {"hosts": "web", "gather_facts": False, "serial": 10, "tasks": [{"debug": {"msg": "nothing"}}]}

# The product has no switch for this.
WITHOUT_JOURNAL = """
from orchestrator.cli.main import main
from orchestrator.store.journal import Journal

Journal.add = Journal.add_sealed = Journal.set_left_out = Journal.set_duration = lambda *_: None
main()
"""


def _roll(command: list[str]) -> Timing:
    hosts = scaled(1000)
    with project({f"web{n}": {} for n in range(hosts)}, [PLAY]) as folder:
        timing = timed(command, folder)
    assert timing.output.count(": ok=1") == hosts
    return timing


def _status(runs: int) -> Timing:
    with project({f"web{n}": {} for n in range(50)}, [PLAY]) as folder:
        timed(ROLL, folder)
        with closing(sqlite3.connect(folder / "state/journal.sqlite")) as journal, journal:
            for run in range(2, runs + 1):
                columns = "lock, state, is_check, command, started, ended, exit_code, sealed"
                journal.execute(f"INSERT INTO runs SELECT ?, {columns} FROM runs WHERE id = 1", [run])
                journal.execute(
                    "INSERT INTO entries SELECT NULL, ?, kind, stage, data, sealed FROM entries WHERE run = 1", [run]
                )
        timings = [timed([str(BIN / "ansible-roll"), "status"], folder) for _ in range(5)]
    assert f"Run {runs} " in timings[0].output
    return Timing(statistics.median(each.wall for each in timings), statistics.median(each.cpu for each in timings))


def run(rounds: int) -> None:
    """1,000 hosts, 10 slots, one `debug` task; then `status`, with copies of one run of 50 hosts stored."""
    sides = {"with the journal": ROLL, "without": [sys.executable, "-c", WITHOUT_JOURNAL, *ROLL[1:]]}
    compare(
        rounds, lambda: {side: _roll(command) for side, command in sides.items()}, [("with the journal", "without")]
    )
    compare(
        rounds,
        lambda: {"status, 1 run": _status(1), "status, 1,000 runs": _status(1000)},
        [("status, 1,000 runs", "status, 1 run")],
    )
