"""Roles that mostly work out variables, as those of large public playbooks do."""

import random

from benchmarks.measure import compare, scaled
from benchmarks.peers import Work, against_ours, race, sides

HOSTS, SLOTS = 20, 10
ROLES = ("base", "app")
PARTS = 4


def part(role: str, n: int) -> list[dict[str, object]]:
    """Eleven tasks, each with text of its own."""
    it = f"{role}_{n}"
    return [
        {"name": f"Version {n}", "set_fact": {f"{it}_version": f"{{{{ {role}_versions[channel] }}}}.{n}"}},
        {"name": "Check it", "assert": {"that": [f"{it}_version is version('1.0', '>=')", f"listen_on > {n}"]}},
        {"name": "Settings", "set_fact": {it: f"{{{{ {role}_settings | combine({{'port': listen_on + {n}}}) }}}}"}},
        {"name": "On Red Hat", "command": f"dnf install {it}", "when": f"family == 'RedHat' and {it}.managed"},
        {"name": "On SUSE", "command": f"zypper install {it}", "when": ["family == 'Suse'", f"{it}.managed"]},
        {"name": "Say so", "debug": {"msg": f"{{{{ inventory_hostname }}}} has {it} on {{{{ {it}.port }}}}"}},
        {
            "name": "Features",
            "set_fact": {f"{it}_on": f"{{{{ {it}_on | default([]) + [item.name | upper] }}}}"},
            "loop": f"{{{{ {role}_features }}}}",
            "when": "item.on",
        },
        {"name": "Peers", "set_fact": {f"{it}_peers": f"{{{{ groups.web | reject('eq', '{it}') | join(',') }}}}"}},
        {
            "when": f"{it}_legacy | default(false) | bool",
            "block": [
                {"name": "Old unit", "file": {"path": f"/nonexistent/{it}", "state": "absent"}},
                {"name": "Old settings", "template": {"src": "old.j2", "dest": f"/nonexistent/{it}"}},
            ],
        },
        {"name": "Refuse", "fail": {"msg": f"{it} has no feature"}, "when": f"{it}_on | length == 0"},
    ]


def role(name: str) -> dict[str, object]:
    defaults = {
        f"{name}_versions": {"stable": "1.4", "edge": "2.0"},
        f"{name}_settings": {"managed": True, "home": f"/srv/{name}/{{{{ inventory_hostname }}}}", "port": 0},
        f"{name}_features": [{"name": feature, "on": feature != "trace"} for feature in ("tls", "trace", "cache")],
        **{f"{name}_option_{n}": f"{{{{ {name}_settings.home }}}}/{n}" for n in range(100)},
    }
    final = ", ".join(f"{name}_{n}{end}" for n in range(PARTS) for end in ("", "_version", "_on", "_peers"))
    main = [
        {"include_vars": "{{ family }}.yml"},
        *({"import_tasks" if n % 2 else "include_tasks": f"part{n}.yml"} for n in range(PARTS)),
        {"include_tasks": "windows.yml", "when": "family == 'Windows'"},
        {"set_fact": {f"{name}_final": f"{{{{ [{final}, {name}_package] | to_json | hash('sha1') }}}}"}},
        {"shell": f"echo {{{{ {name}_final }}}} > {{{{ playbook_dir }}}}/out/{{{{ inventory_hostname }}}}-{name}"},
    ]
    return {
        f"roles/{name}/defaults/main.yml": defaults,
        f"roles/{name}/vars/Debian.yml": {f"{name}_package": f"{name}-server"},
        f"roles/{name}/tasks/main.yml": main,
        **{f"roles/{name}/tasks/part{n}.yml": part(name, n) for n in range(PARTS)},
    }


def work() -> Work:
    hosts = {
        f"web{n}": {
            "family": "Debian",
            "listen_on": random.randrange(1024, 9000),
            "channel": random.choice(["stable", "edge"]),
        }
        for n in range(scaled(HOSTS))
    }
    return Work(hosts, {"roles": list(ROLES)}, {path: text for name in ROLES for path, text in role(name).items()})


def run(rounds: int) -> None:
    """20 hosts, 10 slots, two roles of 50 tasks: `set_fact`, `assert`, `debug`, includes, skips, and one module."""
    compare(rounds, lambda: race(work(), sides(SLOTS)), against_ours())
