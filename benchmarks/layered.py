"""A project whose variables come from many files, and whose roles depend on and include one another."""

import random

from benchmarks.measure import compare, scaled
from benchmarks.peers import Work, against_ours, race, sides

HOSTS, SLOTS = 10, 5
ROLES = ("cache", "proxy", "app")

TEMPLATE = """\
{% for peer in groups['web'][:5] %}server {{ peer }} {{ hostvars[peer]['address'] }}
{% endfor %}{% for user in users if user.state == 'present' %}{{ user.name | upper }} {{ user.groups | join(',') }}
{% endfor %}"""


def role(name: str) -> dict[str, object]:
    main = [
        {
            "include_vars": "{{ item }}",
            "with_first_found": ["{{ os.family | lower }}-{{ os.version }}.yml", "{{ os['family'] | lower }}.yml"],
        },
        {"include_tasks": "settings.yml"},
        {"import_tasks": "settings.yml", "when": "os.family == 'RedHat'"},
        {"include_role": {"name": "package"}, "vars": {"package": "{{ item }}"}, "loop": f"{{{{ {name}_packages }}}}"},
        {"debug": {"msg": "{{ item.name }}"}, "loop": "{{ users | selectattr('state', 'eq', 'present') }}"},
        {"set_fact": {"text": "{{ lookup('template', 'conf.j2') }}"}, "changed_when": True, "notify": f"Note {name}"},
        {"debug": {"msg": "{{ address }}"}, "delegate_to": "localhost"},
    ]
    settings = [
        {
            "set_fact": {f"{name}_size_{n}": f"{{{{ os.version.split('.')[0] | int + {name}_{n} }}}}"},
            "when": f"{name}_{n} | int is even",
        }
        for n in range(8)
    ]
    final = f"{{{{ [text, installed, {name}_size_6, common_299] | to_json | hash('sha1') }}}}"
    note = {"name": f"Note {name}", "shell": f"echo {final} > {{{{ playbook_dir }}}}/out/{{{{ address }}}}-{name}"}
    files = {
        "meta/main.yml": {"dependencies": ["common"]},
        "meta/argument_specs.yml": {"argument_specs": {"main": {"options": {f"{name}_0": {"type": "int"}}}}},
        "defaults/main.yml": {f"{name}_{n}": n for n in range(60)},
        "vars/debian.yml": {f"{name}_packages": [name, f"{name}-doc", f"lib{name}"]},
        "templates/conf.j2": TEMPLATE,
        "tasks/main.yml": main,
        "tasks/settings.yml": settings,
        "handlers/main.yml": [note],
    }
    return {f"roles/{name}/{path}": content for path, content in files.items()}


def work() -> Work:
    hosts = [f"web{n}" for n in range(scaled(HOSTS))]
    users = [
        {"name": f"user{n}", "groups": ["staff", "adm"], "state": random.choice(["present", "absent"])}
        for n in range(8)
    ]
    files: dict[str, object] = {
        "vars/users.yml": {"users": users},
        "roles/common/defaults/main.yml": {f"common_{n}": f"{{{{ site_1_{n % 40} }}}}" for n in range(300)},
        "roles/common/tasks/main.yml": [{"assert": {"that": "os.version is version('11', '>=')"}}],
        "roles/package/tasks/main.yml": [
            {"set_fact": {"installed": "{{ installed | default([]) + [package] }}"}},
            {"command": "zypper install {{ package }}", "when": "os.family | lower == 'suse'"},
        ],
    }
    for part in range(20):
        chain = {f"site_{part}_{n}": f"{{{{ site_{part}_{n - 1} }}}}-x" if n % 4 else str(n) for n in range(40)}
        files[f"group_vars/{'all' if part < 12 else 'web'}/{part}.yml"] = chain
    for n, host in enumerate(hosts):
        system = {"family": "Debian", "version": f"12.{random.randrange(10)}"}
        files[f"host_vars/{host}.yml"] = {"os": system, "address": f"node-{n}"}
    for name in ROLES:
        files |= role(name)
    return Work(dict.fromkeys(hosts), {"roles": list(ROLES), "vars_files": ["users.yml"]}, files)


def run(rounds: int) -> None:
    """10 hosts, 5 slots: 20 files of `group_vars`, `vars_files`, nested roles, `first_found` and `template` lookups."""
    compare(rounds, lambda: race(work(), sides(SLOTS)), against_ours())
