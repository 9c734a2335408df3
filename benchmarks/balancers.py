"""Hooks against a throttled `delegate_to` loop, where each host must leave four balancers."""

import random
from pathlib import Path

import yaml

from benchmarks.measure import LOCAL, NATIVE, ROLL, Timing, compare, scaled, timed
from benchmarks.peers import OURS, Side, Work, laid_out, work_done
from benchmarks.uneven import TASKS, sleepers

HOSTS = 80
BALANCERS = [f"edge{n}" for n in range(1, 5)]
HOOKS = Path(__file__).parents[1] / "playbooks" / "textfile"
POOL_FILE = "{{ inventory_dir }}/out/%s"
PROBING = f"{OURS}, with the probe too"
IS_OUT_EVERYWHERE = {"raw": "[ $(cat {{ playbook_dir }}/out/edge? | grep -cx '{{ inventory_hostname }} down') = 4 ]"}


def marking(state: str) -> dict[str, object]:
    """The hooks' own task, as it would be written in the play."""
    (task,) = yaml.safe_load((HOOKS / "mark.yml").read_text())
    variables = {"roll_host": "{{ inventory_hostname }}", "pool_state": state, "pool_file": POOL_FILE % "{{ item }}"}
    return {**task, "vars": variables, "delegate_to": "{{ item }}", "loop": BALANCERS, "throttle": 1}


def run(rounds: int) -> None:
    """80 of the hosts of `uneven`, at 25%, each marked down and up again in a text file on four balancers."""
    count = scaled(HOSTS)
    roll = [*ROLL, "-i", "edge.yml", "--balancers", "edge"]
    native = [*NATIVE, "-i", "edge.yml", "--forks", str(max(1, count // 4))]
    edge = {"hosts": {name: {"pool_file": POOL_FILE % name} for name in BALANCERS}, "vars": LOCAL}

    def one_round() -> dict[str, Timing]:
        uneven = sleepers(10)
        hosts, upgrade = dict(list(uneven.hosts.items())[:count]), [IS_OUT_EVERYWHERE, *uneven.play["tasks"]]
        sides = {
            OURS: Side([*roll, f"--drain={HOOKS}/drain.yml", f"--restore={HOOKS}/restore.yml"], {"tasks": upgrade}),
            PROBING: Side([*roll, f"--hooks={HOOKS}"], {"tasks": upgrade}),
            "serial": Side(native, {"tasks": [marking("down"), *upgrade, marking("up")]}),
        }
        pools = {f"out/{name}": "".join(f"{host} up\n" for host in hosts) for name in BALANCERS}
        upgraded = {f"out/{host}": "".join(f"{task}\n" for task in range(TASKS)) for host in hosts}
        work, timings = Work(hosts, {"serial": "25%"}, {**pools, "edge.yml": {"edge": edge}}), {}
        # Not `race`: the recaps differ, since hooks are not counted in them.
        for name in random.sample(list(sides), len(sides)):
            with laid_out(work, sides[name]) as folder:
                timings[name] = timed(sides[name].command, folder)
                assert work_done(timings[name], folder)[1] == pools | upgraded, f"{name} left other files"
        return {name: timings[name] for name in sides}

    compare(rounds, one_round, [("serial", OURS), ("serial", PROBING)])
