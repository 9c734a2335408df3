"""What must not overlap, or must wait, although each host has a job of its own."""

import pytest

from tests.site import peak, play, sh

pytestmark = pytest.mark.oracle

ALL_HERE = sh("log here; await '[ $(logged here) -ge 4 ]'")
HOLD = "log start $h; sleep 0.2; log end $h"


def test_throttle_holds_across_jobs_and_is_used_in_full(site):
    pair = "log start $h; await '[ $(logged start) -ge 2 ]'; sleep 0.2; log end $h"
    site.playbook(play(ALL_HERE, sh(pair, throttle="{{ 1 + 1 }}"), serial=4))
    assert site.roll().code == 0
    assert peak(site.log) == 2


def test_two_throttled_tasks_do_not_overlap_each_other(site):
    site.playbook(play(ALL_HERE, {"block": [sh(HOLD), sh(HOLD)], "throttle": 1}, serial=4))
    assert site.roll().code == 0
    assert peak(site.log) == 1


def test_run_once_in_batches_runs_for_each_host_but_never_at_once(site):
    site.hosts(web=5)
    site.playbook(play(ALL_HERE, sh(HOLD + "; log batch {{ ansible_play_batch | join }}", run_once=True), serial=4))
    assert site.roll("--play", "1").code == 0
    assert peak(site.log) == 1
    assert sorted(line for line in site.log if "batch" in line) == [f"batch web{n}" for n in range(1, 6)]


def test_no_delegated_edit_is_lost(site):
    site.hosts(web=6, edge=2)
    for edge in ("edge1", "edge2"):
        # Long enough that two unguarded edits would overlap.
        (site.out / edge).write_text("# filler\n" * 100_000)
    edit = {"lineinfile": {"path": "{{ out }}/{{ item }}", "line": "{{ inventory_hostname }}"}}
    count = {"copy": {"dest": "{{ out }}/count", "content": "{{ lookup('file', out ~ '/count') | int + 1 }}"}}
    (site.out / "count").write_text("0")
    site.playbook(
        play(
            ALL_HERE,
            {**edit, "delegate_to": "{{ item }}", "loop": "{{ groups.edge }}"},
            {**count, "delegate_to": "localhost"},
            serial=6,
        )
    )
    assert site.roll().code == 0
    files = site.files()
    for edge in ("edge1", "edge2"):
        assert sorted(files[edge].splitlines()[100_000:]) == [f"web{n}" for n in range(1, 7)]
    assert files["count"] == "6"


FIRST = "inventory_hostname == ansible_play_hosts_all[0]"


def test_the_first_host_starts_first_whatever_the_order(site):
    site.playbook(play(sh("log migrate", when=FIRST), sh("log $h"), serial=1, order="reverse_inventory"))
    assert site.roll().code == 0
    assert site.log == ["migrate", "web1", "web4", "web3", "web2"]


def test_those_that_wait_fail_with_the_first_host(site):
    guarded = {"block": [sh("log migrate", when=FIRST), sh("log upgraded $h")], "always": [sh("log always $h")]}
    site.playbook(play(ALL_HERE, sh("[ $h != web1 ]"), guarded, serial=4))
    ran = site.roll()
    assert ran.code == 2
    assert sorted(site.log) == ["always web2", "always web3", "always web4"] + ["here"] * 4
    assert "web1 was to run this task" in ran.stdout


def test_nobody_waits_for_a_first_host_that_failed_in_an_earlier_play(site):
    site.playbook(play(sh("[ $h != web1 ]")), play(sh("log migrate", when=FIRST), sh("log $h"), serial=3))
    assert site.roll().code == 2
    assert sorted(site.log) == ["web2", "web3", "web4"]


def test_a_host_sees_the_hosts_that_ended_before_it_started(site):
    seen = "log {{ groups.web | map('extract', hostvars) | selectattr('done', 'defined') | list | length }}"
    site.playbook(play(sh(seen), {"set_fact": {"done": True}}, serial=1))
    assert site.roll().code == 0
    assert site.log == ["0", "1", "2", "3"]


def test_a_timed_pause_runs_for_every_host(site):
    pause = {"pause": {"seconds": 1}, "register": "paused", "run_once": True}
    site.playbook(play(sh("true"), pause, sh("log {{ paused.delta >= 1 }} {{ paused.start | hash }}")))
    assert site.roll("--slots", "4").code == 0
    assert len(set(site.log)) == 4
    assert all(line.startswith("True") for line in site.log)


def test_a_fork_does_not_repeat_anothers_random_numbers(site):
    site.playbook(play(sh("log {{ 10000000 | random }} {{ range(50) | shuffle | join }}"), serial=4))
    assert site.roll().code == 0
    assert len({word for line in site.log for word in line.split()}) == 8


def test_variable_files_edited_in_mid_roll_are_not_seen(site):
    site.write("group_vars/web.yml", "release: old\n")
    site.playbook(play(sh("log {{ release }}; echo 'release: new' > ../group_vars/web.yml"), serial=1))
    assert site.roll().code == 0
    assert site.log == ["old"] * 4
