import os
from pathlib import Path

import pytest

from tests.site import play


def test_mitogen_runs_modules_and_jobs_are_not_pinned_to_one_core(site):
    strategies = Path(pytest.importorskip("ansible_mitogen").__file__).parent / "plugins" / "strategy"
    site.env["ANSIBLE_STRATEGY_PLUGINS"] = str(strategies)
    site.hosts(web=3)
    tasks = [
        {"shell": "echo $PPID", "register": "first"},
        {"shell": "echo $PPID", "register": "second", "throttle": 1},
        # Only Mitogen runs two modules in one interpreter.
        {"assert": {"that": "first.stdout == second.stdout"}},
        {
            "copy": {
                "content": "{{ lookup('file', '/proc/self/status') }}",
                "dest": "{{ out }}/{{ inventory_hostname }}",
            }
        },
    ]
    site.playbook(play(*tasks, serial=2, strategy="mitogen_linear"))

    assert site.roll().code == 0

    def cores(status):
        return [line for line in status.splitlines() if line.startswith("Cpus_allowed:")]

    ours = cores(Path(f"/proc/{os.getpid()}/status").read_text())
    assert {host: cores(status) for host, status in site.files().items()} == {f"web{n}": ours for n in (1, 2, 3)}
