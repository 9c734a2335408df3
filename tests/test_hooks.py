"""Drain and restore around each host."""

import pytest

from tests.site import peak, play, sh

ON = "{{ roll_host }} {{ roll_balancer }}"


@pytest.fixture
def fleet(site):
    site.hosts(web=3, edge=2)
    site.playbook(play(sh("log upgrade $h"), serial=1))
    return site


def balanced(site, drain=f"log drain {ON}", restore=f"log restore {ON}"):
    return [*site.hooks(drain, restore, hosts="edge"), "--balancers", "edge"]


def steps_of(host, log):
    return sorted(line for line in log if host in line)


def test_hooks_run_around_each_host_whatever_limit_and_tags_say(site):
    site.playbook(play(sh("log upgrade $h", tags="app"), serial=1))
    assert site.roll(*site.hooks(), "--limit", "web1,web2", "--tags", "app").code == 0
    assert site.log == [f"{step} web{n}" for n in (1, 2) for step in ("drain", "upgrade", "restore")]


def test_balancers_are_worked_side_by_side_before_and_after_the_host(fleet):
    together = f"log drain {ON} $h; await '[ $(logged \"drain {{{{ roll_host }}}}\") = 2 ]'"
    assert fleet.roll(*balanced(fleet, drain=together), "--limit", "web1").code == 0
    assert sorted(fleet.log[:2]) == ["drain web1 edge1 edge1", "drain web1 edge2 edge2"]
    assert fleet.log[2] == "upgrade web1"
    assert sorted(fleet.log[3:]) == ["restore web1 edge1", "restore web1 edge2"]


def test_a_hook_play_has_its_balancer_to_itself_unless_it_says_otherwise(fleet):
    args = balanced(fleet, restore="true")
    fleet.playbook(
        play(sh("log start {{ roll_host }} $h"), sh("log end {{ roll_host }} $h"), hosts="edge"),
        play(sh("log waiting; await '[ $(logged waiting) = 6 ]'"), hosts="edge", vars={"roll_lock": False}),
        name="drain.yml",
    )
    assert fleet.roll(*args, "--slots", "3").code == 0
    assert [peak([line for line in fleet.log if line.endswith(edge)]) for edge in ("edge1", "edge2")] == [1, 1]


def test_a_failed_drain_is_undone_everywhere_and_the_host_is_not_upgraded(fleet):
    ran = fleet.roll(*balanced(fleet, drain=f"log drain {ON}; [ $h = edge1 ]"))
    assert ran.code == 2
    assert sorted(fleet.log) == [f"{step} web1 edge{n}" for step in ("drain", "restore") for n in (1, 2)]
    assert "web1 drain failed on edge2" in ran.stdout
    assert "Out of service" not in ran.stdout


def test_a_host_that_fails_stays_out(fleet):
    fleet.playbook(play(sh("false"), serial=1))
    ran = fleet.roll(*balanced(fleet))
    assert ran.code == 2
    assert sorted(fleet.log) == ["drain web1 edge1", "drain web1 edge2"]
    assert "Out of service: web1 on edge1, edge2" in ran.stdout


def test_a_failed_restore_exits_6_and_names_the_balancer(fleet):
    ran = fleet.roll(*balanced(fleet, restore="[ $h = edge1 ]"))
    assert ran.code == 6
    assert steps_of("web2", fleet.log) == []
    assert "Out of service: web1 on edge2\n" in ran.stdout


def test_where_a_hooks_plays_run(site):
    site.hosts(web=2, db=1, monitor=1)
    site.playbook(play(sh("true"), serial=1), play(sh("true"), hosts="db", serial=1))
    args = site.hooks(restore="true")
    patterns = ["all", "db", "localhost", "monitor", "web2", "{{ roll_host }}"]
    plays = [play(sh(f"log {number} $h"), hosts=hosts) for number, hosts in enumerate(patterns)]
    site.playbook(*plays, name="drain.yml")
    assert site.roll(*args, "--limit", "web1").code == 0
    assert site.log == ["0 web1", "2 localhost", "3 monitor1", "5 web1"]


def test_hooks_share_state_with_the_plays_and_obey_check(site):
    site.hosts(web=1)
    site.playbook(play({"set_fact": {"second": "{{ first }} plays"}}, serial=1))
    args = site.hooks()
    site.playbook(play({"set_fact": {"first": "drain"}}, sh("log changed")), name="drain.yml")
    site.playbook(play(sh("log {{ second }} restore", check_mode=False)), name="restore.yml")
    assert site.roll(*args, "--check").code == 0
    assert site.log == ["drain plays restore"]


def test_a_host_is_drained_twice_only_when_play_says_so(site):
    site.hosts(web=1)
    site.playbook(play(sh("log one"), serial=1), play(sh("log two"), serial=1))
    site.refuses(*site.hooks(), saying=["web1 would be drained twice", "--play 1-2"])
    assert site.roll(*site.hooks(), "--play", "1-2").code == 0
    assert site.roll(*site.hooks(), "--play", "1", "--play", "2").code == 0
    drain, restore = "drain web1", "restore web1"
    assert site.log == [drain, "one", "two", restore, drain, "one", restore, drain, "two", restore]
