"""Ordinary modules over a real sshd on loopback. Its CPU time, which is the hosts', is not counted."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import ROLL, compare, scaled
from benchmarks.peers import LEFT_OUT, Side, Work, against_ours, race, sides
from tests.servers import sshd

# One sshd listens on at most 16 addresses.
HOSTS, SLOTS = 16, 8
WITH_MITOGEN = "ansible-roll with Mitogen"

HOME = "{{ playbook_dir }}/out/{{ inventory_hostname }}"
TASKS = [
    {"copy": {"src": "release.txt", "dest": f"{HOME}.release"}},
    {"template": {"src": "app.conf.j2", "dest": f"{HOME}.conf"}},
    {"lineinfile": {"path": f"{HOME}.conf", "regexp": "^worker_3 ", "line": "worker_3 off"}},
    {"command": f"touch {HOME}.restarted"},
    {"stat": {"path": f"{HOME}.conf"}},
]
FILES = {
    "release.txt": "2.1\n",
    "app.conf.j2": "{% for n in range(20) %}\nworker_{{ n }} {{ inventory_hostname | upper }}\n{% endfor %}\n",
}


def work(keys: Path, port: int, addresses: list[str]) -> Work:
    shared = {
        "ansible_port": port,
        "ansible_python_interpreter": sys.executable,
        "ansible_ssh_private_key_file": str(keys / "key"),
        "ansible_ssh_common_args": f"-F /dev/null -o UserKnownHostsFile={keys}/known_hosts",
        "ansible_pipelining": True,
        # A folder for each side, so that none finds another's connections open.
        "ansible_control_path_dir": "{{ playbook_dir }}/ssh",
    }
    hosts = {f"web{n}": {"ansible_host": address} for n, address in enumerate(addresses)}
    return Work(hosts, {"tasks": TASKS}, FILES, shared)


def run(rounds: int) -> None:
    """16 hosts over SSH with pipelining, 8 slots: `copy`, `template`, `lineinfile`, `command` and `stat`."""
    addresses = [f"127.0.0.{n + 1}" for n in range(scaled(HOSTS))]
    among = sides(SLOTS)
    if "Mitogen" not in LEFT_OUT:
        among[WITH_MITOGEN] = Side(ROLL, among["Mitogen"].keywords)
    with tempfile.TemporaryDirectory() as keys, sshd(Path(keys), addresses) as port:
        each = work(Path(keys), port, addresses)
        compare(rounds, lambda: race(each, among), [*against_ours(), ("Mitogen", WITH_MITOGEN)])
