"""Whatever is killed, and whenever: `status` names every host that is out, and `resume` finishes the job."""

import itertools
import sys
from contextlib import suppress

import psutil
import pytest

from orchestrator import RollError, Rollout, Runs
from tests.balancers import balance, most_out, really_out
from tests.site import Site, play, sh, wait_until
from tests.test_processes import part_of

DIES_AT_A_WRITE = """
import itertools, os, sys
from orchestrator.cli.main import main
from orchestrator.store.database import Database

write, count, (when, last) = Database.write, itertools.count(1), (sys.argv.pop(1), int(sys.argv.pop(1)))

def write_or_die(*arguments):
    is_last = next(count) == last
    if is_last and when == "before":
        os.kill(os.getpid(), 9)
    row = write(*arguments)
    if is_last:
        os.kill(os.getpid(), 9)
    return row

Database.write = write_or_die
main()
"""


def prepare(site, task="true"):
    args = [*balance(site, "probe", web=2), "--quota", "web=1"]
    opening = play(sh("log opened"), {"set_fact": {"release": "2.1"}}, hosts="localhost")
    site.playbook(opening, play(sh(f"log upgrade $h {{{{ hostvars.localhost.release }}}}; {task}"), serial=2))
    return args


def recover(site):
    """Returns what the resume did."""
    wait_until(lambda: not site.processes())
    status, before = Runs(site.state).status(), site.log
    named = {out.host: out.balancers for out in status.out_of_service}
    assert all(set(balancers) <= set(named[host]) for host, balancers in really_out(site).items())
    if status.run.can_resume:
        assert Rollout.resuming(state_dir=site.state).run().ok
    assert really_out(site) == {} and Runs(site.state).status().out_of_service == []
    assert {"opened", "upgrade web1 2.1", "upgrade web2 2.1"} <= set(site.log)
    assert most_out(site.log) == 1
    after = site.log[len(before) :]
    assert not [line for line in after for host in status.done if host in line], "a finished host ran again"
    return after


@pytest.mark.parametrize(("when", "first", "stride"), [("after", 1, 2), ("after", 2, 2), ("before", 2, 3)])
def test_the_driver_is_killed_at_every_write(site, tmp_path, monkeypatch, when, first, stride):
    for write in itertools.count(first, stride):
        each = Site(tmp_path / str(write))
        monkeypatch.setenv("ANSIBLE_ROLL_KEY_FILE", each.env["ANSIBLE_ROLL_KEY_FILE"])
        each.write("dies.py", DIES_AT_A_WRITE)
        if each.run([sys.executable, "dies.py", when, str(write), *each.command(*prepare(each))[1:]]).code == 0:
            break
        recover(each)
        # Killed between the end of a job and its record, nothing can know that it had finished.
        if when == "after":
            assert sorted(line for line in each.log if line.startswith(("opened", "upgrade"))) == [
                "opened",
                "upgrade web1 2.1",
                "upgrade web2 2.1",
            ]
    assert write > 15


@pytest.mark.parametrize("victim", ["warm", "job", "tree"])
def test_another_part_is_killed(site, victim):
    driver = site.start(site.command(*prepare(site, "await '[ -e go ]'")))
    wait_until(lambda: "upgrade web1 2.1" in site.log)
    if victim == "tree":
        tree = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
        for process, signal in [*((each, 19) for each in tree), *((each, 9) for each in tree)]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal)
    else:
        part_of(driver, victim).kill()
    assert site.finish(driver).code != 0
    assert "Out of service: web1 on edge1, edge2" in site.cli("status").stdout
    wait_until(lambda: not site.processes())
    (site.out / "go").touch()
    assert "opened" not in recover(site)
    with pytest.raises(RollError, match="nothing to resume"):
        Rollout.resuming()
