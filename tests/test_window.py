"""The window, judged by what the hosts log."""

import pytest

from tests.site import peak, play, read_until, sh


def test_slides_past_a_slow_host_and_is_never_exceeded(site):
    site.hosts(web=8)
    # web1 can only end after every other host, which fixed batches would never allow.
    slow = "if [ $h = web1 ]; then await '[ $(logged end) = 7 ]'; fi"
    site.playbook(play(sh(f"log start $h; await '[ $(logged start) -ge 3 ]'; {slow}; log end $h"), serial=3))
    assert site.roll("--forks", "1").code == 0
    assert site.log[-1] == "end web1"
    assert peak(site.log) == 3


def test_groups_of_5_18_and_4_at_30_percent_peak_at_1_5_and_1(site):
    site.hosts(group_a=5, group_b=18, group_c=4)
    site.playbook(play(sh("log start $h; await '[ $(logged start) -ge 7 ]'; log end $h"), hosts="all", serial="30%"))
    assert site.roll("--quota", "group_*=30%").code == 0
    peaks = [peak(site.log, among=lambda host, group=group: host.startswith(f"group_{group}")) for group in "abc"]
    assert peaks == [1, 5, 1]
    assert len(site.log) == 2 * 27


@pytest.mark.parametrize(
    ("serial", "args", "most"),
    [
        (1, ["--slots", "3"], 3),
        (4, ["--slots", "50%"], 2),
        (0, [], 1),
        (0, ["--quota", "web=2"], 2),
        (4, ["--quota", "web=50%", "--limit", "web1,web2,web3"], 2),
    ],
)
def test_hosts_at_once(site, serial, args, most):
    site.playbook(play(sh(f"log start $h; await '[ $(logged start) -ge {most} ]'"), sh("log end $h"), serial=serial))
    assert site.roll(*args).code == 0
    assert peak(site.log) == most


def test_slots_never_widen_one_of_several_serial_plays(site):
    site.hosts(control=3, web=4)
    site.playbook(
        play(sh("log start $h"), sh("log end $h"), hosts="control", serial=1),
        play(sh("log start $h; await '[ $(logged \"start web\") -ge 2 ]'"), sh("log end $h"), serial=4),
    )
    assert site.roll("--slots", "2").code == 0
    assert peak(site.log, among=lambda host: host.startswith("control")) == 1
    assert peak(site.log) == 2


def test_each_step_of_a_ramp_ends_before_the_next(site):
    site.hosts(web=6)
    site.playbook(play(sh("log start $h"), sh("log end $h"), serial=[1, 2, 3]))
    assert site.roll().code == 0
    assert site.log[:2] == ["start web1", "end web1"]
    assert sorted(site.log[2:6]) == ["end web2", "end web3", "start web2", "start web3"]


def test_first_failure_stops_starts_and_later_plays_but_not_hosts_in_progress(site):
    site.playbook(
        play(sh("[ $h = web1 ] || { echo no room >&2; exit 1; }; await '[ -e go ]'; log $h", name="Install"), serial=2),
        play(sh("log later")),
    )
    process = site.start(site.command())
    read_until(process, "web2 failed")
    (site.out / "go").touch()
    rest = process.stdout.read()
    assert site.finish(process).code == 2
    assert site.log == ["web1"]
    assert "Install" in rest and "site.yml:" in rest and "no room" in rest
    assert "Untouched: web3, web4" in rest


def test_unreachable_host_exits_4(site):
    site.hosts("[web]\nweb2 ansible_connection=ssh ansible_host=127.0.0.1 ansible_port=1\n", web=3)
    site.playbook(play(sh("log $h"), serial=1))
    assert site.roll().code == 4
    assert site.log == ["web1"]


def test_a_host_that_failed_earlier_counts_against_its_quota(site):
    site.playbook(play(sh("[ $h != web2 ]")), play(sh("log $h"), serial=4))
    ran = site.roll("--quota", "web=1")
    assert ran.code == 2
    assert site.log == []
    assert "web: 1 blocks web1, web3, web4" in ran.stderr


def test_quota_on_a_group_that_an_earlier_play_makes(site):
    site.playbook(
        play({"group_by": {"key": "rack_{{ inventory_hostname[-1] | int % 2 }}"}}),
        play(sh("log start $h; await '[ $(logged start) -ge 2 ]'"), sh("log end $h"), serial=4),
    )
    site.refuses("--quota", "rak_1=1", saying="no such group")
    assert site.roll("--quota", "rack_*=1").code == 0
    assert [peak(site.log, among=lambda host, rack=rack: host[-1] in rack) for rack in ("13", "24")] == [1, 1]
