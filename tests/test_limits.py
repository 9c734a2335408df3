"""Limits from the command line, the config file and the inventory, as `plan` works them out and as a run keeps them."""

import json
import time

import pytest

from tests.site import peak, play, sh

WORK = sh("log start $h; log end $h")


def stated(stage, kind):
    return [limit.arithmetic for limit in stage.limits if limit.kind == kind]


@pytest.fixture
def pools(site):
    site.hosts("[web:children]\nblue\ngreen\n", blue=30, green=40, db=2)
    site.playbook(play(WORK, name="Upgrade"))
    return site


def test_defaults_on_all_and_overrides_for_one_pool(pools):
    pools.write("group_vars/all.yml", 'roll_quota: "10"\nroll_pause: PT1M30S\n')
    pools.write("group_vars/green.yml", 'roll_quota: "{{ share }}"\nshare: "0.1"\nroll_pause: PT5M\n')
    (stage,) = pools.rollout().plan().stages
    assert sorted(stated(stage, "quota")) == ["blue: 10", "green: 0.1 of 40 = 4"]
    assert stated(stage, "pause") == ["1m30s for 30 hosts", "5m for 40 hosts"]
    assert (stage.forecast.peak, stage.forecast.bottleneck) == (14, "green: 0.1 of 40 = 4")


def test_the_command_line_wins_over_the_file_which_wins_over_the_inventory_and_a_name_over_a_glob(pools):
    pools.write("group_vars/blue.yml", "roll_quota: 1\nroll_pause: 1\n")
    pools.write("roll.yml", "quota: {'[bg]*': 2, green: 3}\npause: [2s, green=3s]\n")
    (stage,) = pools.rollout(config="roll.yml").plan().stages
    assert (stated(stage, "quota"), stated(stage, "pause")) == (
        ["blue: 2", "green: 3"],
        ["2s for 30 hosts", "3s for 40 hosts"],
    )
    (stage,) = pools.rollout(config="roll.yml", quotas={"gr*": 5}, pause="9s").plan().stages
    assert (sorted(stated(stage, "quota")), stated(stage, "pause")) == (["blue: 2", "green: 5"], ["9s for 70 hosts"])


def test_settings_in_an_ini_file_as_people_type_them(site):
    site.hosts("roll_quota = 50 %  # half\r\nroll_pause='pt5m'\r\n", web=4)
    site.playbook(play(WORK))
    (stage,) = site.rollout().plan().stages
    assert (stated(stage, "quota"), stated(stage, "pause")) == (["web: 50% of 4 = 2"], ["5m for 4 hosts"])


def test_limit_does_not_shrink_a_share_and_what_must_stay_rounds_up(pools):
    (stage,) = (
        pools.rollout(quotas={"blue": "30%"}, min_available={"web": "91%"}, limit="blue[1-9]:blue1*", max_failures="5%")
        .plan()
        .stages
    )
    assert stated(stage, "quota") == ["blue: 30% of 30 = 9", "web: 70 - 64 available (91%) = 6"]
    assert stated(stage, "failures")[0].endswith("= 0")


def test_a_host_in_two_groups_counts_in_both(site):
    site.hosts("[odd]\nweb1\nweb3\n[low]\nweb1\nweb2\n", web=4)
    site.playbook(play(sh("log start $h; await '[ $(logged start) -ge 2 ]'"), sh("log end $h"), serial=4))
    assert site.roll("--quota", "odd=1", "--quota", "low=1").code == 0
    assert sorted(site.log[:2]) == ["start web1", "start web4"]
    assert [peak(site.log, among=lambda host, group=group: host[-1] in group) for group in ("13", "12")] == [1, 1]


def test_racks_and_zones_from_variables_that_an_earlier_play_sets(site):
    site.hosts(web=8)
    number = "inventory_hostname[-1] | int"
    place = {"set_fact": {"rack": f"{{{{ {number} % 4 }}}}", "place": {"zone": f"{{{{ {number} % 2 }}}}"}}}
    site.playbook(play(place), play(sh("log start $h; await '[ $(logged start) -ge 2 ]'"), sh("log end $h"), serial=8))
    assert "the limits by place.zone, rack" in str(
        site.rollout(quota_by={"rack": 1}, one_at_a_time="place.zone").plan()
    )
    assert site.roll("--quota-by", "rack=1", "--one-at-a-time", "place.zone").code == 0
    assert peak(site.log) == 2
    assert len(site.log) == 16
    # Which zone goes next depends on which host ends first.
    out = set()
    for line in site.log:
        out ^= {int(line[-1])}
        assert len({n % 2 for n in out}) <= 1 and len({n % 4 for n in out}) == len(out)


def test_after_holds_through_a_group_that_limit_has_emptied_and_the_canary_goes_alone(site):
    site.hosts(web=2, app=1, db=3)
    site.playbook(play(WORK, hosts="all", serial=9))
    assert site.roll("--after", "web=app", "--after", "app=db", "--limit", "!app", "--canary", "1").code == 0
    assert site.log[:2] == ["start db1", "end db1"]
    assert all("db" in line for line in site.log[:6]) and len(site.log) == 10


def test_a_pause_keeps_the_slot_but_does_not_follow_the_last_host_or_a_check(site):
    site.hosts("[last]\nweb2\n", web=2)
    site.playbook(play(sh("date +%s.%N >> log", check_mode=False), serial=1))
    assert site.roll("--pause", "1.5s", "--pause", "last=1h").code == 0
    assert float(site.log[1]) - float(site.log[0]) >= 1.5
    assert site.roll("--pause", "1h", "--check").code == 0


def test_longest_first_and_the_forecast_use_the_durations_of_earlier_runs(site):
    site.hosts(web=3)
    site.playbook(play(sh("log $h; [ $h != web3 ] || [ -e again ] || sleep 3"), serial=1))
    assert site.roll().code == 0
    (site.out / "again").touch()
    (stage,) = site.rollout(order="longest-first").plan().stages
    assert (stage.hosts[0], stage.forecast.hosts_timed) == ("web3", 3) and 3 < stage.forecast.seconds < 60
    assert site.roll("--order", "longest-first").code == 0
    assert site.log[3] == "web3"


def test_plan_runs_nothing_stores_nothing_and_gives_the_same_as_json(site):
    site.hosts(group_1=5, group_2=18, edge=1)
    lookup = "{{ lookup('pipe', 'touch ' ~ out ~ '/ran; echo more') }}"
    site.playbook(
        play(sh("log opened"), hosts="localhost"),
        play(sh("true", run_once=True, name="Silence"), hosts="edge,localhost", serial=2),
        play(
            sh("true", delegate_to="edge1", name="Reload"),
            {"include_tasks": f"{lookup}.yml"},
            hosts="group_*",
            serial="30%",
        ),
    )
    ran = site.run(site.command("--quota", "group_*=30%", verb="plan"))
    assert (ran.code, site.files(), site.state.exists()) == (0, {}, False)
    for words in (
        "it runs on localhost",
        "group_2: 30% of 18 = 5  [--quota group_*=30%]",
        "30% of 23 = 6",
        "site.yml:",
        "Silence",
        "Reload",
        "not yet known",
        "bottleneck  ",
        "against 4m in serial batches of 6",
    ):
        assert words in ran.stdout
    plan = json.loads(site.run(site.command("--quota", "group_*=30%", "--json", verb="plan")).stdout)
    assert plan == site.rollout(quotas={"group_*": "30%"}).plan().as_json()
    assert [stage["rolled"] for stage in plan["stages"]] == [False, False, True]
    assert (plan["stages"][2]["forecast"]["seconds"], plan["stages"][2]["forecast"]["bottleneck"]) == (
        300,
        "group_1: 30% of 5 = 1",
    )


FIRST = sh("true", when="inventory_hostname == ansible_play_hosts_all[0]")


@pytest.mark.parametrize(
    ("options", "files", "saying"),
    [
        ({"pause": "P5M"}, {}, "--pause P5M: months"),
        ({"retries": "-1"}, {}, "whole number"),
        ({"host_timeout": 0}, {}, "no time"),
        ({"order": "longest"}, {}, "Did you mean longest-first"),
        ({"min_available": {"blue": "100%"}}, {}, "blue has 30 and must keep 30"),
        ({"min_available": {"db": 1}}, {}, "none of its hosts roll"),
        ({"pause": {"bleu": 1}}, {}, "Did you mean blue"),
        ({"quota_by": {"rack": 1}}, {"host_vars/blue1.yml": "rack: a"}, "rack is not set to a plain value for blue10"),
        (
            {"one_at_a_time": "zone"},
            {"group_vars/blue.yml": "zone: a", "group_vars/green.yml": "zone: A"},
            "Spell them alike",
        ),
        ({"after": ["blue=green", "green=blue"]}, {}, "blue after green after blue"),
        ({"after": {"web": "green"}}, {}, "green1 would wait for ever"),
        ({"after": {"web": "db"}}, {}, "nothing to wait for"),
        (
            {"after": {"web": "db"}},
            {"site.yml": [play(WORK, serial=2), play(WORK, hosts="db", serial=1)]},
            "db1 rolls in play 2",
        ),
        (
            {"after": {"blue": "green"}},
            {"site.yml": [play(FIRST, WORK, serial=2)]},
            "blue1 would have to wait, but it must start first",
        ),
        ({}, {"group_vars/green.yml": "roll_quota: 1.0"}, "roll_quota: 1.0 on group green: this could mean"),
        ({}, {"group_vars/green.yml": "Roll_Quota: 1"}, "Write it as roll_quota"),
        ({}, {"host_vars/green2.yml": "roll_quota: 1"}, "set for host green2, but it is a variable of a group"),
        ({}, {"more.yml": "roll_quota: 1", "site.yml": [play(WORK, vars_files=["more.yml"])]}, "set for play 1"),
        (
            {"slots": 2},
            {"site.yml": [play(WORK, hosts="db", serial=1), play(sh("true", run_once=True), serial=4)]},
            "--slots 2: this would not hold",
        ),
        ({"extra_vars": {"roll_pause": 1}}, {}, "set for -e"),
        (
            {},
            {"group_vars/all.yml": "roll_quota: 1", "site.yml": [play(sh("true", run_once=True), serial=2)]},
            "stays native",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_limits_that_cannot_hold_are_refused(pools, options, files, saying):
    for name, content in files.items():
        pools.write(name, content)
    pools.raises(saying, **options)


def test_a_native_play_whose_batches_keep_the_inventorys_quota_runs(pools):
    pools.write("group_vars/all.yml", "roll_quota: 2")
    pools.playbook(play(sh("true", run_once=True), serial=2))
    assert [stage.rolled for stage in pools.rollout().plan().stages] == [False]


def test_a_deadline_lets_no_more_hosts_start(site):
    site.playbook(play(sh("log $h"), serial=1))
    began = time.monotonic()
    ran = site.roll("--deadline", "8s", "--pause", "1h")
    assert (ran.code, site.log) == (7, ["web1"]) and time.monotonic() - began >= 8
    assert "--deadline 8s has passed" in ran.stderr
