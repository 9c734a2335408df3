"""Whatever dies or is stopped, the run ends clearly and leaves no process or file behind."""

import os
import signal
import subprocess

import psutil
import pytest

from tests.site import play, read_until, sh, wait_until

SERVICE = "(setsid sleep 600 >/dev/null 2>&1 &)"
WAIT = "log started $h; await '[ -e go ]'; log landed $h"
STUCK = f"{SERVICE}; {WAIT}"


def begin(site, *args, task=STUCK, **keywords):
    site.playbook(play(sh(task, **keywords), serial=2), play(sh("log later")))
    process = site.start(site.command(*args), start_new_session=True)
    wait_until(lambda: sum("started" in line for line in site.log) == (1 if keywords else 2))
    return process


def part_of(driver, name):
    children = psutil.Process(driver.pid).children()
    launcher = next(child for child in children if child.cmdline()[-1] == "web1")
    warm = next(child for child in children if "launcher.py" not in " ".join(child.cmdline()))
    job_id = launcher.cmdline()[-3]
    keepers = (child for child in warm.children() if child.status() != psutil.STATUS_ZOMBIE)
    keeper = next(child for child in keepers if f"/{job_id}/" in os.readlink(f"/proc/{child.pid}/fd/1"))
    job = next(child for child in keeper.children() if child.name() != "sleep")
    return {"launcher": launcher, "warm": warm, "keeper": keeper, "job": job, "worker": job.children()[0]}[name]


@pytest.mark.oracle
@pytest.mark.parametrize("name", ["job", "launcher", "worker"])
def test_a_dead_job_fails_its_host_while_the_other_finishes(site, scratch, name):
    driver = begin(site, *site.hooks(), task=f"[ $h = web1 ] && {SERVICE}; {WAIT}")
    part_of(driver, name).kill()
    read_until(driver, "web1 failed")
    (site.out / "go").touch()
    assert site.finish(driver).code == 2
    assert site.log[4:] == ["landed web2", "restore web2"]
    assert site.processes() == []
    assert os.listdir(scratch) == []


def test_a_job_does_not_outlive_its_keeper(site):
    driver = begin(site, task=WAIT)
    part_of(driver, "keeper").kill()
    read_until(driver, "web1 failed")
    (site.out / "go").touch()
    assert site.finish(driver).code == 2
    assert site.log[2:] == ["landed web2"]


def test_a_throttle_is_freed_when_its_job_dies(site):
    site.hosts(web=2)
    task = "log started $h; [ $(logged started) = 2 ] || await '[ -e never ]'"
    driver = begin(site, task=task, throttle=1)
    job = next(each for each in site.processes() if each.name() == "sleep" or "never" in " ".join(each.cmdline()))
    [*(parent for parent in job.parents() if "orchestrator.warm" in " ".join(parent.cmdline()))][-3].kill()
    assert site.finish(driver).code == 2
    assert sorted(site.log) == ["started web1", "started web2"]


def test_a_dead_warm_process_ends_the_run(site, scratch):
    driver = begin(site, *site.hooks())
    part_of(driver, "warm").kill()
    ran = site.finish(driver)
    assert ran.code == 2
    assert "The process that had loaded Ansible died" in ran.stderr
    assert "Out of service: web1\nOut of service: web2" in ran.stdout
    wait_until(lambda: not site.processes())
    assert os.listdir(scratch) == []


def test_nothing_outlives_a_killed_driver(site, scratch):
    driver = begin(site)
    driver.kill()
    site.finish(driver)
    wait_until(lambda: not site.processes())
    assert os.listdir(scratch) == []
    assert list(site.root.glob(".ansible/tmp/ansible-local*")) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_lets_hosts_in_progress_finish_and_be_restored(site, number):
    driver = begin(site, *site.hooks(), task="log started $h; await '[ -e go ]'")
    # To the whole group, as a terminal sends it.
    os.killpg(driver.pid, number)
    read_until(driver, "Stopping")
    (site.out / "go").touch()
    assert site.finish(driver).code == 7
    assert sorted(site.log[4:]) == ["restore web1", "restore web2"]


def test_a_second_interrupt_ends_hosts_in_progress(site):
    driver = begin(site)
    driver.send_signal(signal.SIGINT)
    read_until(driver, "Stopping")
    driver.send_signal(signal.SIGINT)
    assert site.finish(driver).code == 7
    assert site.processes() == []


def test_a_stop_ends_a_native_play_between_batches(site):
    site.playbook(play(sh("true", run_once=True), sh("log started $h; await '[ -e go ]'"), serial=2))
    driver = site.start(site.command())
    wait_until(lambda: len(site.log) == 2)
    driver.terminate()
    read_until(driver, "Stopping")
    (site.out / "go").touch()
    assert site.finish(driver).code == 7
    assert len(site.log) == 2


def test_a_service_that_a_task_starts_outlives_a_good_run(site):
    site.playbook(play(sh(SERVICE), hosts="web1"))
    assert site.roll().code == 0
    left = site.processes()
    for process in left:
        process.kill()
    assert [process.info["cmdline"] for process in left] == [["sleep", "600"]]


def test_a_closed_pipe_does_not_strand_a_host(site):
    site.playbook(play(sh("log $h"), serial=2))
    driver = site.start(site.command(*site.hooks()), stdout=subprocess.PIPE)
    driver.stdout.close()
    assert driver.wait() == 0
    assert len(site.log) == 12
