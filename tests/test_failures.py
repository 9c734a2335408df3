"""What a stage tolerates, further tries, and timeouts."""

import pytest

from tests.site import play, sh

FAILS_ONCE = sh('log try $h; [ $(logged "try $h") -ge 2 ]')


def handler(name, script="true", **keywords):
    return sh(f"log {name}; {script}", name=name, **keywords)


def changes_once(name, **keywords):
    return sh(
        f"[ -e {name} ] || {{ touch {name}; echo new; }}",
        register="edit",
        changed_when="'new' in edit.stdout",
        **keywords,
    )


def test_with_max_failures_2_the_third_failure_stops_the_stage(site):
    site.hosts(web=7)
    site.playbook(play(sh("log $h; case $h in web[246]) false;; esac"), serial=1), play(sh("log later $h")))
    assert site.roll("--max-failures", "2").code == 2
    assert site.log == [f"web{n}" for n in range(1, 7)]


def test_later_plays_go_on_without_hosts_whose_failure_was_tolerated_until_a_resume(site):
    site.hosts(web=3)
    site.playbook(
        play(sh("log $h; [ $h != web2 ] || [ -e mended ]"), serial=2, max_fail_percentage=50), play(sh("log later $h"))
    )
    assert site.roll().code == 2
    assert sorted(site.log) == ["later web1", "later web3", "web1", "web2", "web3"]
    (site.out / "mended").touch()
    assert site.cli("resume").code == 0
    assert site.log[5:] == ["web2", "later web2"]


@pytest.mark.oracle
@pytest.mark.parametrize("where", ["play", "block"])
def test_any_errors_fatal_tolerates_nothing(site, where):
    fatal = {"any_errors_fatal": "{{ true }}"}
    task = {"block": [sh("log $h; false")], **(fatal if where == "block" else {})}
    site.playbook(play(task, serial=1, **(fatal if where == "play" else {})))
    assert (site.roll("--max-failures", "3").code, site.log) == (2, ["web1"])


def test_a_failed_host_keeps_its_quota(site):
    site.playbook(play(sh("log $h; false"), serial=1))
    ran = site.roll("--max-failures", "100%", "--quota", "web=2")
    assert (ran.code, site.log) == (2, ["web1", "web2"])
    assert "web: 2 blocks web3, web4" in ran.stderr


@pytest.mark.oracle
def test_a_retry_begins_from_the_same_variables_and_repeats_no_task_for_all(site):
    site.hosts(web=2)
    add = {"set_fact": {"seen": "{{ seen | default([]) + [1] }}"}}
    once = sh("log once; echo -n shared", run_once=True, register="result")
    site.playbook(play(once, add, FAILS_ONCE), play(sh("log $h {{ seen | length }} {{ result.stdout }}")))
    result = site.rollout(retries=1, play=1).run()
    assert (result.ok, result.failures, result.recap["web1"]["failed"]) == (True, {}, 0)
    assert site.log[:5] == ["once", "try web1", "try web1", "try web2", "try web2"]
    assert sorted(site.log[5:]) == ["web1 1 shared", "web2 1 shared"]


@pytest.mark.oracle
def test_handlers_that_never_ran_are_notified_in_the_next_try_at_their_own_flush(site):
    site.hosts(web=1)
    site.write("roles/app/tasks/main.yml", [changes_once("role", notify="from role")])
    site.write("roles/app/handlers/main.yml", [handler("from role")])
    site.write("skipped.yml", [sh("true", notify="conditional")])
    tasks = [
        changes_once("config", notify="topic"),
        {"include_tasks": "skipped.yml", "when": "edit.changed"},
        {"include_role": {"name": "app"}},
        sh("true", changed_when=False, notify="never"),
        FAILS_ONCE,
    ]
    handlers = [handler("early"), handler("restart", listen="topic"), handler("conditional"), handler("never")]
    site.playbook(
        play(*tasks, pre_tasks=[changes_once("pre", notify="early")], post_tasks=[sh("log post")], handlers=handlers)
    )
    assert site.roll("--retries", "1").code == 0
    assert site.log[:3] == ["early", "try web1", "try web1"]
    assert (sorted(site.log[3:-1]), site.log[-1]) == (["conditional", "from role", "restart"], "post")


@pytest.mark.oracle
def test_a_handler_that_failed_runs_again_and_one_that_ran_does_not(site):
    site.hosts(web=1)
    handlers = [handler("one"), handler("two", "[ $(logged two) = 2 ]"), handler("three")]
    site.playbook(play(changes_once("config", notify=["one", "two", "three"]), handlers=handlers))
    assert site.roll("--retries", "2").code == 0
    assert site.log == ["one", "two", "two", "three"]


def test_a_timeout_leaves_no_process_and_keeps_the_handler_of_the_task_that_it_cut_off(site):
    site.hosts(web=1)
    stuck = sh(
        "[ -e config ] || { touch config; (setsid sleep 600 &); sleep 600; }", changed_when=False, notify="restart"
    )
    site.playbook(play(stuck, handlers=[handler("restart")]))
    ran = site.roll("--host-timeout", "4s", "--retries", "1")
    assert (ran.code, site.log, site.processes()) == (0, ["restart"], [])
    assert "Timed out after 4s (--host-timeout)" in ran.stdout


def test_a_failed_verify_gets_the_plays_again(site):
    site.hosts(web=1)
    site.playbook(play(sh("log plays")))
    site.playbook(play(FAILS_ONCE), name="verify.yml")
    assert site.roll(*site.hooks(), "--verify", "verify.yml", "--retries", "1").code == 0
    assert site.log == ["drain web1", "plays", "try web1", "plays", "try web1", "restore web1"]
