"""How long a user waits for each command."""

from benchmarks.host_cost import NOTHING, library
from benchmarks.measure import BIN, NATIVE, ROLL, Timing, compare, project, scaled, timed, write

SIZES, SLOTS = (1, 200), 10
VERSION = "ansible-playbook --version"
PLAY = {"hosts": "web", "gather_facts": False, "serial": SLOTS, **NOTHING}
LAST_FAILS_UNTIL_FIXED = {"fail": {}, "when": "last | default(false) and (playbook_dir ~ '/fixed') is not exists"}


def commands(count: int) -> dict[str, Timing]:
    roll, hosts = ROLL[0], {f"web{n}": {"last": n == count - 1} for n in range(count)}
    with project(hosts, [PLAY]) as folder:
        write(folder / "hook.yml", [{"hosts": "web", "gather_facts": False, **NOTHING}])
        timings = {
            "ansible-playbook": timed([*NATIVE, "--forks", str(SLOTS)], folder),
            "run": timed(ROLL, folder),
            "library": timed(library(SLOTS).command, folder),
            "run with drain and restore": timed([*ROLL, "--drain", "hook.yml", "--restore", "hook.yml"], folder),
            "plan": timed([roll, "plan", *ROLL[2:]], folder),
        }
        write(folder / "site.yml", [{**PLAY, "tasks": [LAST_FAILS_UNTIL_FIXED]}])
        timed(ROLL, folder, code=2)
        (folder / "fixed").touch()
        timings["resume the last host"] = timed([roll, "resume"], folder)
        timings["status"] = timed([roll, "status"], folder)
    return {f"{name}, {count}": timing for name, timing in timings.items()}


def run(rounds: int) -> None:
    """Each command with 1 host and with 200; 10 slots, one `debug` task."""
    sizes = sorted(set(map(scaled, SIZES)))

    def one_round() -> dict[str, Timing]:
        with project({}, []) as folder:
            timings = {VERSION: timed([NATIVE[0], "--version"], folder)}
            timings["--help"] = timed([str(BIN / "ansible-roll"), "--help"], folder)
        for count in sizes:
            timings |= commands(count)
        return timings

    ratios = [("--help", VERSION), *((f"status, {count}", VERSION) for count in sizes)]
    compare(rounds, one_round, [*ratios, ("run, 1", "ansible-playbook, 1")])
