"""A worker whose disk is not the driver's: it has a folder of its own mounted over `disk`."""

import os
import re
import shutil
import subprocess

import pytest

from tests.dask_cluster import dask_cluster
from tests.servers import program
from tests.site import BIN, Site, play, sh

pytestmark = pytest.mark.xdist_group("cluster-files")

OWN_FILTERS = """
    import os
    from functools import partial
    from jinja2 import Environment, FileSystemLoader

    def render(name):
        return Environment(loader=FileSystemLoader(os.environ["HOME"])).get_template(name).render()

    class FilterModule:
        def filters(self):
            return {"from_hex": partial(int, base=16), "render": render}
"""


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    if subprocess.run([program("unshare"), "-rm", "true"]).returncode:
        pytest.skip("this machine gives no mount namespace")
    root = tmp_path_factory.mktemp("machines")
    disk, workers_disk = tmp_path_factory.mktemp("disk"), tmp_path_factory.mktemp("workers-disk")
    set_up = f"mount --bind {workers_disk} {disk}; export HOME={disk}/home ANSIBLE_HOME={disk}/home/.ansible"
    own_disk = ["unshare", "-rm", "sh", "-c", f'{set_up}; exec "$@"', "-"]
    with dask_cluster(root, ["east"], wrap=lambda _: own_disk) as cluster:
        yield cluster, disk, workers_disk


class Apart:
    def __init__(self, machines, name):
        self.cluster, disk, workers_disk = machines
        self.site = Site(disk / name)
        self.site.hosts(web=1)
        self.there = workers_disk / name

    def copy_to_worker(self):
        shutil.copytree(self.site.root, self.there, symlinks=True)

    def write_in_workers_home(self, name, text):
        path = self.there.with_name("home") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def roll(self):
        return self.site.roll(*self.cluster.args)

    @property
    def workers_log(self):
        path = self.there / "out/log"
        return path.read_text().splitlines() if path.exists() else []


@pytest.fixture
def apart(machines, tmp_path):
    return Apart(machines, tmp_path.name)


def test_a_worker_with_another_project_is_refused(apart):
    apart.site.write("roles/app/tasks/main.yml", [sh("log ran")])
    apart.site.playbook(play(roles=["app"], serial=1))
    apart.copy_to_worker()
    (apart.there / "roles/app/tasks/old.yml").touch()
    apart.site.refuses(*apart.cluster.args, saying=["Worker east", "old.yml is only there"])


@pytest.mark.oracle
def test_the_driver_says_which_files_there_are(apart):
    site = apart.site
    builds = site.root / "builds"
    answers = {
        f"query('fileglob', '{builds}/*.tar') | map('basename') | sort | join(',')": "both.tar,new.tar",
        "query('fileglob', 'builds/*.tar') | length": "2",
        "query('fileglob', 'later/*') | length": "1",
        "query('fileglob', '*.flag') | map('basename') | join": "freeze.flag",
        "'builds/n*' | fileglob | join": "builds/new.tar",
        "'freeze.flag' is exists": "True",
        "['builds/old.tar', 'builds/new.tar', ''] | select('ansible.builtin.exists') | join": "builds/new.tar",
        "'later' is directory and 'later/one' is file and 'current' is link": "True",
        "'current' | realpath | basename": "new.tar",
        "lookup('first_found', ['builds/old.tar', 'builds/both.tar']) | basename": "both.tar",
        "query('fileglob', '~/keys/*.pub') | length": "1",
        "'~' | expanduser | basename ~ ('$HOME' | expandvars | basename)": "operatoroperator",
    }
    site.env["HOME"] = str(site.write("operator/keys/one.pub", "").parents[1])
    site.playbook(play(*(sh(f"log {{{{ {question} }}}}") for question in answers), serial=1))
    for name in ("both", "old"):
        site.write(f"builds/{name}.tar", name)
    apart.copy_to_worker()
    (builds / "old.tar").rename(builds / "new.tar")
    (site.root / "current").symlink_to("builds/new.tar")
    site.write("later/one", "")
    site.write("freeze.flag", "")
    site.run([BIN / "ansible-playbook", *site.command()[2:]])
    assert apart.roll().code == 0
    assert apart.workers_log == site.log == list(answers.values())


@pytest.mark.oracle
def test_files_that_are_the_same_are_used_as_on_the_driver(apart):
    site = apart.site
    site.env["HOME"] = str(site.root / "operator")
    site.write("operator/last.yml", [sh("log {{ lookup('file', '/proc/sys/kernel/random/uuid') | length }}")])
    site.write("filter_plugins/own.py", OWN_FILTERS)
    site.write("conf/app.j2", "{% include 'part.j2' %} {{ 'ff' | from_hex }} {{ port }} {{ 'own.j2' | render }}\n")
    site.write("conf/part.j2", "listen")
    site.write("settings.yml", {"port": 80})
    site.write("roles/app/tasks/main.yml", [{"template": {"src": "conf/app.j2", "dest": "{{ out }}/log"}}])
    site.write("units/on", "").with_name("masked").symlink_to(os.devnull)
    tasks = [
        sh("printf app", register="chosen"),
        {"include_role": {"name": "{{ chosen.stdout }}"}},
        {"set_fact": {"units": "{{ lookup('first_found', 'units') }}"}},
        {"include_tasks": "~/last.yml"},
    ]
    site.playbook(play(*tasks, vars_files=["settings.yml"], serial=1))
    apart.copy_to_worker()
    apart.write_in_workers_home("own.j2", "plugin")
    (site.root / "roles/app/files").mkdir()
    assert (apart.roll().code, apart.workers_log) == (0, ["listen 255 80 plugin", "36"])


@pytest.mark.oracle
def test_roles_in_the_workers_own_home_do_not_replace_the_drivers(apart):
    for role in ("roles/app", "collections/ansible_collections/acme/web/roles/app"):
        apart.site.write(f".ansible/{role}/tasks/main.yml", [sh("log new")])
        apart.write_in_workers_home(f".ansible/{role}/tasks/main.yml", "- raw: echo old >> {{ out }}/log")
    apart.site.playbook(play(roles=["app", "acme.web.app"], serial=1))
    apart.copy_to_worker()
    assert (apart.roll().code, apart.workers_log) == (0, ["new", "new"])


@pytest.mark.oracle
def test_a_job_that_would_read_another_file_than_on_the_driver_is_ended(apart):
    site = apart.site
    # Each host has one way to read. `here` hides from the reading what it would have compared before the run.
    reads = {
        "builds/app": {"debug": {"msg": "{{ lookup('file', 'builds/app', errors='ignore') }}"}},
        "scripts": {"copy": {"src": f"{site.root}/scripts/", "dest": "{{ out }}"}},
        "conf/web.yml": {"debug": {"msg": "{{ lookup('first_found', ['conf/web.yml', 'conf/all.yml']) }}"}},
        "conf": {"include_vars": {"dir": "{{ here.stdout }}/conf"}},
        "secrets": {"include_vars": {"dir": "{{ here.stdout }}/secrets"}},
        "conf/part.j2": {"debug": {"msg": "{{ lookup('template', 'conf/app.j2') }}"}},
        "conf/new.j2": {"debug": {"msg": "{{ lookup('template', 'conf/maybe.j2') }}"}},
        "tasks/files/motd": {"include_tasks": "tasks/motd.yml"},
        "tasks/inner.yml": {"include_tasks": "tasks/outer.yml"},
        "roles/app/defaults": {"include_role": {"name": "{{ here.stdout }}/roles/app"}},
    }
    site.hosts(web=len(reads))
    ways = [{**task, "when": f"inventory_hostname == 'web{n}'"} for n, task in enumerate(reads.values(), 1)]
    forgiving = {"block": ways, "rescue": [sh("log rescued $h")], "ignore_errors": True}
    site.playbook(play(sh(f"printf {site.root}", register="here"), forgiving, sh("log went on $h"), serial=3))
    on_both = {
        "builds/app": "old",
        "scripts/start": "true",
        "conf/all.yml": {"port": 80},
        "conf/app.j2": "{% include 'part.j2' %}",
        "conf/maybe.j2": "{% include 'new.j2' ignore missing %}",
        "conf/part.j2": "old",
        "files/motd": "for all",
        "tasks/motd.yml": [{"debug": {"msg": "{{ lookup('file', 'motd') }}"}}],
        "tasks/outer.yml": [{"include_tasks": "{{ 'inner' if here.stdout else '' }}.yml"}],
        "inner.yml": [],
        "roles/app/tasks/main.yml": [],
    }
    on_driver = ["builds/app", "conf/web.yml", "conf/part.j2", "conf/new.j2", "tasks/files/motd", "tasks/inner.yml"]
    for name, content in on_both.items():
        site.write(name, content)
    apart.copy_to_worker()
    for name in (*on_driver, "roles/app/defaults/main.yml", "secrets/all.yml"):
        site.write(name, "# new\n")
    (site.root / "scripts/start").chmod(0o755)

    ran = site.roll(*apart.cluster.args, "--max-failures", str(len(reads)))

    assert (ran.code, apart.workers_log) == (2, [])
    named = re.findall(rf"{re.escape(str(site.root))}/(\S+) is not the same on this worker", ran.stdout)
    assert set(named) == set(reads)


def test_a_worker_that_finds_a_role_elsewhere_is_refused(apart):
    role = "ansible_collections/acme/db/roles/app/tasks/main.yml"
    apart.site.env["PYTHONPATH"] += os.pathsep + str(apart.site.root / "lib")
    apart.site.write(f"lib/{role}", [sh("log new")])
    apart.write_in_workers_home(f".ansible/collections/{role}", "- raw: echo old >> {{ out }}/log")
    apart.site.playbook(play(roles=["acme.db.app"], serial=1))
    apart.copy_to_worker()
    apart.site.refuses(*apart.cluster.args, saying=["Worker east", "it has loaded", role])


def test_a_path_that_the_driver_cannot_ask_about_fails_the_task(apart):
    apart.site.playbook(play({"debug": {"msg": "{{ 'AC8q' | b64decode | fileglob }}"}}, serial=1))
    apart.copy_to_worker()
    ran = apart.roll()
    assert ran.code == 2 and "null" in ran.stdout
