"""`Rollout`, as a program uses it."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator import ExitCode, RollError, Rollout
from orchestrator.events import HostDone, HostStarted
from tests.site import play, sh


@pytest.mark.oracle
def test_it_imports_no_ansible_prints_nothing_and_takes_no_signal(site):
    site.hooks()
    site.playbook(play({"group_by": {"key": "new"}}, sh("[ $h != web2 ]", name="Check"), serial=1, name="Roll"))
    site.write(
        "call.py",
        """
        import os, signal, sys, threading
        from orchestrator import Rollout
        handlers = lambda: [signal.getsignal(number) for number in range(1, 32)]
        before, files = handlers(), os.listdir("/proc/self/fd")
        rollout = Rollout("site.yml", inventory="hosts.ini", extra_vars={"out": os.path.abspath("out")},
                          quotas={"web": 1}, drain="drain.yml", restore="restore.yml")
        assert rollout.run(on_event=str).exit_code == 2
        assert handlers() == before and os.listdir("/proc/self/fd") == files
        assert not [name for name in sys.modules if name.split(".")[0] == "ansible"]
    """,
    )
    ran = site.run([sys.executable, "call.py"])
    assert (ran.code, ran.said) == (0, "")


def test_failed_hosts_are_results(site):
    site.playbook(play(sh("[ $h != web2 ] || { echo full; false; }", name="Install"), serial=1))
    result = site.rollout().run()
    assert (result.ok, result.exit_code) == (False, 2)
    assert (result.done, result.failed, result.untouched) == (["web1"], ["web2"], ["web3", "web4"])
    assert result.out_of_service == ["web2"]
    assert result.failures["web2"][0].task == "Install"
    assert "full" in result.failures["web2"][0].message
    assert result.recap["web1"]["changed"] == 1


def test_two_runs_from_two_threads_keep_their_own_options(site):
    site.playbook(
        play(sh("log {{ word }} {{ ansible_check_mode }}", check_mode=False, tags="a"), sh("log b"), serial=2)
    )
    rollouts = [
        site.rollout(extra_vars={"word": word}, check=word == "dry", tags=["a"], lock=str(site.root / word))
        for word in ("dry", "wet")
    ]
    with ThreadPoolExecutor() as pool:
        assert all(result.ok for result in pool.map(Rollout.run, rollouts))
    assert sorted(site.log) == ["dry True"] * 4 + ["wet False"] * 4


def test_stop_from_an_event_starts_no_further_host(site):
    site.playbook(play(sh("log $h"), serial=1))
    rollout = site.rollout()
    result = rollout.run(lambda event: isinstance(event, HostStarted) and event.host == "web2" and rollout.stop())
    assert (result.exit_code, result.untouched) == (ExitCode.STOPPED, ["web3", "web4"])
    assert site.log == ["web1", "web2"]


def test_stop_when_a_host_is_done_starts_no_further_host(site):
    site.playbook(play(sh("log $h"), serial=1))
    rollout = site.rollout()
    assert rollout.run(lambda event: isinstance(event, HostDone) and rollout.stop()).exit_code == ExitCode.STOPPED
    assert site.log == ["web1"]


def test_a_failing_observer_does_not_harm_the_run(site):
    site.playbook(play(sh("log $h"), serial=2))
    assert site.rollout().run(lambda event: 1 / 0).ok
    assert len(site.log) == 4


def test_prompts_go_to_on_prompt(site):
    site.playbook(play({"pause": {"prompt": "Go"}, "register": "reply"}, sh("log {{ reply.user_input }}"), serial=1))
    assert site.rollout(limit=["web1", "web2"]).run(on_prompt=lambda prompt: prompt.host.upper()).ok
    assert site.log == ["WEB1", "WEB2"]


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ({"quota": {"web": 1}}, "Did you mean quotas?"),
        ({"slots": True}, "not a size"),
        ({"quotas": {"web": 0}}, "--quota web=0"),
        ({"limit": []}, "--limit is empty"),
        ({"tags": []}, "empty list"),
        ({"check": "no"}, "True or False"),
        ({"extra_vars": {"when": object()}}, "JSON"),
    ],
)
def test_bad_input_raises(site, options, saying):
    site.playbook(play(sh("log $h")))
    with pytest.raises(RollError, match=saying):
        site.rollout(**options).run()
    assert site.log == []
