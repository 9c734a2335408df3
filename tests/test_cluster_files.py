"""A worker whose disk is not the driver's: it has a folder of its own mounted over `disk`."""

import shutil
import subprocess

import pytest

from tests.dask_cluster import dask_cluster
from tests.servers import program
from tests.site import BIN, Site, play, sh

pytestmark = pytest.mark.xdist_group("cluster-files")


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    if subprocess.run([program("unshare"), "-rm", "true"]).returncode:
        pytest.skip("this machine gives no mount namespace")
    root = tmp_path_factory.mktemp("machines")
    disk, workers_disk = tmp_path_factory.mktemp("disk"), tmp_path_factory.mktemp("workers-disk")
    own_disk = ["unshare", "-rm", "sh", "-c", f'mount --bind {workers_disk} {disk}; exec "$@"', "-"]
    with dask_cluster(root, ["east"], wrap=lambda _: own_disk) as cluster:
        yield cluster, disk, workers_disk


class Apart:
    def __init__(self, machines, name):
        self.cluster, disk, workers_disk = machines
        self.site = Site(disk / name)
        self.site.hosts(web=1)
        self.there = workers_disk / name

    def copy_to_worker(self):
        shutil.copytree(self.site.root, self.there)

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
    }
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
def test_a_file_that_is_read_must_be_the_drivers(apart):
    site = apart.site
    reads = {
        "changed": {"copy": {"src": str(site.root / "builds/app"), "dest": "{{ out }}/log"}},
        "folder": {"copy": {"src": f"{site.root}/builds/", "dest": "{{ out }}"}},
        "missing": {"debug": {"msg": "{{ lookup('first_found', ['settings/web.yml', 'settings/all.yml']) }}"}},
        "folder_of_vars": {"include_vars": {"dir": "{{ where.stdout }}/../settings"}},
    }
    rescue = "log {} {{{{ 'is not the same on this worker' in ansible_failed_result | string }}}}"
    tasks = [{"block": [task], "rescue": [sh(rescue.format(name))]} for name, task in reads.items()]
    site.playbook(play(sh("printf %s $PWD", register="where"), *tasks, serial=1))
    site.write("builds/app", "old\n")
    site.write("settings/all.yml", "port: 80\n")
    apart.copy_to_worker()
    site.write("builds/app", "new\n")
    site.write("settings/web.yml", "port: 8080\n")
    assert apart.roll().code == 0
    assert apart.workers_log == [f"{name} True" for name in reads]


def test_a_path_that_the_driver_cannot_ask_about_fails_the_task(apart):
    apart.site.playbook(play({"debug": {"msg": "{{ 'AC8q' | b64decode | fileglob }}"}}, serial=1))
    apart.copy_to_worker()
    ran = apart.roll()
    assert ran.code == 2 and "null" in ran.stdout
