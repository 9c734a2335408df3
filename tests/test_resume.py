"""`resume`, `restore`, and hosts that stay out from one run to the next."""

import json

import pytest

from orchestrator import RollError, Rollout, Runs
from orchestrator.events import HostPausing
from tests.balancers import balance, really_out, steps_of, take_out
from tests.site import play, sh
from tests.test_failures import changes_once, handler

BOTH = ["edge1", "edge2"]
OPTIONS = {"hooks": "hooks", "balancers": "edge"}
WEB2_FAILS = sh("log $h; [ $h != web2 ] || [ -e mended ]")


def mend(site):
    (site.out / "mended").touch()


@pytest.mark.oracle
def test_it_keeps_variables_groups_answers_and_handlers_and_works_from_any_folder(site, monkeypatch):
    site.hosts(web=3)
    site.write("ansible.cfg", "[defaults]\nhash_behaviour = replace\n")
    site.env["ANSIBLE_TIMEOUT"] = "77"
    monkeypatch.setenv("ANSIBLE_TIMEOUT", "77")
    # So that the group is made in the hosts' order.
    monkeypatch.setenv("ANSIBLE_FORKS", "1")
    add = {"set_fact": {"seen": "{{ seen | default([]) + [stamp] }}"}}
    report = sh("log $h {{ seen | join }} {{ word }} {{ lookup('config', 'DEFAULT_TIMEOUT') }}")
    site.playbook(
        play(sh("log opened", run_once=True), {"group_by": {"key": "made"}}, {"set_fact": {"stamp": "s"}}),
        play(
            add,
            changes_once("$h", notify="restart"),
            WEB2_FAILS,
            report,
            hosts="made",
            serial=1,
            handlers=[handler("restart")],
            vars_prompt=[{"name": "word", "private": False, "default": "other"}],
        ),
    )
    assert site.rollout().run(on_prompt=lambda prompt: "typed").exit_code == 2
    before = len(site.log)
    mend(site)
    monkeypatch.chdir("/")
    monkeypatch.delenv("ANSIBLE_TIMEOUT")
    result = Rollout.resuming().run()
    assert (result.ok, result.done) == (True, ["web1", "web2", "web3"])
    assert site.log[before:] == ["web2", "web2 s typed 77", "restart", "web3", "web3 s typed 77", "restart"]


def test_a_private_answer_is_asked_again_even_if_it_has_a_default(site):
    site.playbook(play(WEB2_FAILS, sh("log {{ word }}"), serial=1, vars_prompt=[{"name": "word", "default": "other"}]))
    assert site.rollout().run(on_prompt=lambda prompt: "first").exit_code == 2
    mend(site)
    with pytest.raises(RollError, match="Nobody can answer"):
        Rollout.resuming().run()
    assert Rollout.resuming().run(on_prompt=lambda prompt: "again").ok
    assert site.log[-1] == "again"


@pytest.mark.oracle
def test_neither_a_task_for_all_nor_a_native_batch_runs_again(site):
    once = sh("log once $h; echo -n shared", run_once=True, register="result")
    site.playbook(
        play(sh("log native $h; [ $h != web3 ] || [ -e mended ]"), serial=1),
        play(once, sh("log {{ result.stdout }} $h; [ $h != web2 ] || [ -e later ]")),
    )
    assert site.roll("--play", "2").code == 2
    mend(site)
    assert site.cli("resume").code == 2
    (site.out / "later").touch()
    assert site.cli("resume").code == 0
    assert site.log == [
        *(f"native web{n}" for n in (1, 2, 3, 3, 4)),
        "once web1",
        *(f"shared web{n}" for n in (1, 2, 2, 3, 4)),
    ]


def test_a_host_that_joins_a_finished_plays_group_on_resume_gets_that_play(site):
    site.playbook(play(WEB2_FAILS, {"group_by": {"key": "made"}}), play(sh("log upgrade $h"), hosts="made", serial=1))
    # With more forks, Ansible fills the group in the order in which its workers happen to end.
    assert site.roll("--forks", "1").code == 2
    mend(site)
    assert site.cli("resume").code == 0
    assert [line[-1] for line in site.log if "upgrade" in line] == list("1342")


def test_a_host_that_is_out_on_a_balancer_that_has_gone_is_still_drained_on_the_others(site):
    balance(site, web=1)
    site.write("fail-restore-web1-edge1", "")
    assert site.rollout(**OPTIONS).run().exit_code == 6
    assert site.rollout(hooks="hooks", balancers="edge2").run().drained_on == {"web1": ["edge1"]}
    assert site.log[-3:] == ["drain web1 edge2", "upgrade web1", "restore web1 edge2"]


def test_a_running_pause_goes_on(site):
    site.playbook(play(sh("log $h"), serial=1))
    rollout = site.rollout(pause="1h")
    assert rollout.run(lambda event: isinstance(event, HostPausing) and rollout.stop()).exit_code == 7
    resumed, pauses = Rollout.resuming(), []
    resumed.run(lambda event: isinstance(event, HostPausing) and (pauses.append(event), resumed.stop()))
    assert site.log == ["web1"] and [pause.host for pause in pauses] == ["web1"] and 3000 < pauses[0].seconds < 3600


def test_changed_files_are_named_and_refused_until_they_are_accepted(site):
    site.write("roles/app/tasks/main.yml", [WEB2_FAILS])
    site.write("release.yml", "version: 1\n")
    site.playbook(play(roles=["app"], serial=1))
    assert site.roll(*site.hooks(), "-e", "@release.yml").code == 2
    mend(site)
    site.write("host_vars/web2.yml", "mended: true\n")
    site.write("roles/app/templates/new.j2", "")
    site.write("release.yml", "version: 2\n")
    site.hooks(drain="log other $h")
    before = site.log
    ran = site.cli("resume")
    assert (ran.code, site.log) == (1, before)
    assert [line.split("/")[-1] for line in ran.stderr.splitlines()[1:-1]] == [
        "drain.yml has changed",
        "release.yml has changed",
        "new.j2 was added",
    ]
    assert site.cli("resume", "--accept-changes").code == 0
    assert "other web4" in site.log


def test_hosts_that_joined_or_left_are_reported_and_not_rolled(site):
    site.playbook(play(WEB2_FAILS, serial=1), play(sh("log later $h")))
    assert site.roll().code == 2
    mend(site)
    site.hosts("[web]\nweb9\n", web=3)
    ran = site.cli("resume")
    assert ran.code == 0
    assert sorted(site.log[2:]) == ["later web1", "later web2", "later web3", "web2", "web3"]
    assert "not rolled: web9" in ran.stdout and "not rolled: web4" in ran.stdout


def test_run_with_resume_continues_the_same_work_and_supersedes_any_other(site):
    site.hosts(web=3)
    site.playbook(play(WEB2_FAILS, serial=1))
    assert site.roll("--resume").code == 2
    assert site.roll("--resume", "--quiet").code == 2
    assert site.log == ["web1", "web2", "web2"]
    mend(site)
    assert site.roll("--resume", "-e", "version=2").code == 0
    assert site.log[3:] == ["web2", "web1", "web3"]
    assert [run["state"] for run in json.loads(site.cli("history", "--json").stdout)["runs"]] == [
        "complete",
        "superseded",
    ]
    assert "run 1 is superseded" in site.cli("resume", "1").stderr


def test_three_nights_of_a_release_that_always_fails_drain_only_two_hosts(site):
    balance(site, "probe", web=5)
    site.playbook(
        play(sh("log upgrade $h; await '[ $(logged upgrade) -ge 2 ]'; [ -e mended ]"), serial=5, order="shuffle")
    )
    for _ in range(3):
        assert site.rollout(**OPTIONS, quotas={"web": 2}).run().exit_code == 2
    assert len(really_out(site)) == len({line.split()[1] for line in site.log}) == 2
    mend(site)
    assert site.rollout(**OPTIONS, quotas={"web": 2}).run().ok
    assert really_out(site) == {}


def test_a_new_run_restores_from_what_was_first_found_and_runs_pending_handlers(site):
    balance(site, "probe", web=2)
    take_out(site, "web2", "edge2")
    site.playbook(play(changes_once("$h", notify="restart"), WEB2_FAILS, serial=1, handlers=[handler("restart")]))
    assert site.rollout(**OPTIONS, limit="web2").run().drained_on == {"web2": ["edge1"]}
    mend(site)
    assert site.rollout(**OPTIONS, check=True).run().out_of_service == ["web2"]
    assert site.rollout(**OPTIONS, limit="web2").run().out_of_service == []
    assert (really_out(site), site.log[-2]) == ({"web2": ["edge2"]}, "restart")


def test_a_run_without_the_hooks_leaves_a_drained_host_on_record(site):
    balance(site, web=1)
    site.write("fail-upgrade-web1", "")
    assert site.rollout(**OPTIONS).run().exit_code == 2
    (site.root / "fail-upgrade-web1").unlink()
    ran = site.roll("--quiet")
    assert ran.code == 0 and "ansible-roll restore 1" in ran.stdout
    assert site.cli("restore", "--force").code == 0
    assert really_out(site) == {}


def test_restore_needs_a_passing_verify_or_force(site):
    args = balance(site, "verify")
    for name in ("upgrade-web1", "upgrade-web2", "upgrade-web3", "verify-web2", "verify-web3"):
        site.write(f"fail-{name}", "")
    assert site.roll(*args, "--max-failures", "3").code == 2
    assert site.cli("restore", "--limit", "web1,web2").code == 2
    assert sorted(really_out(site)) == ["web2", "web3"]
    assert site.cli("restore", "--force", "--limit", "web2").code == 0
    assert steps_of(site, "web2") == ["drain", "upgrade", "verify", "restore"]
    assert site.cli("restore", "--forget").code == 0
    assert (really_out(site), Runs().status().out_of_service) == ({"web3": BOTH}, [])
    assert "nothing to restore" in site.cli("restore").stderr
    for fault in site.root.glob("fail-*"):
        fault.unlink()
    assert site.cli("resume").code == 0
    assert sorted(path.name for path in site.out.glob("new-*")) == ["new-web1", "new-web2", "new-web3"]


def test_restore_without_a_verify_hook_returns_a_healthy_host_only(site):
    args = balance(site, web=2)
    site.write("fail-restore-web1-edge2", "")
    site.write("fail-upgrade-web2", "")
    assert site.roll(*args, "--max-failures", "1").code == 6
    (site.root / "fail-restore-web1-edge2").unlink()
    assert site.cli("restore").code == 2
    ran = site.cli("restore")
    assert (ran.code, really_out(site)) == (1, {"web2": BOTH}) and "--force" in ran.stderr
    (site.root / "fail-upgrade-web2").unlink()
    assert site.cli("resume").code == 0
    assert steps_of(site, "web1") == ["drain", "upgrade", "restore"]


def test_a_range_goes_on_from_its_failed_host_and_is_not_repeated_once_finished(site):
    site.hosts(web=2)
    fails_once = "[ $h != web2 ] || [ -e {0} ] || {{ touch {0}; false; }}"
    site.playbook(
        play({"group_by": {"key": "new"}}, sh(fails_once.format("in-range")), serial=1),
        play(sh("log second $h"), hosts="new"),
        play(sh(fails_once.format("after") + " && log third $h"), hosts="web2"),
    )

    assert [site.roll("--play", "1-2").code, site.cli("resume").code, site.cli("resume").code] == [2, 2, 0]
    assert site.log == ["second web1", "second web2", "third web2"]
