"""Probe, drain, plays, verify, restore and rollback, judged by the balancers' real state."""

import pytest

from tests.balancers import balance, most_out, really_out, steps_of, take_out
from tests.site import play, sh, wait_until

BOTH = ["edge1", "edge2"]
OPTIONS = {"hooks": "hooks", "balancers": "edge"}


def faults_on(edge):
    return [
        (f"fail-probe-web1-{edge}", 2, None, []),
        (f"fail-drain-web1-{edge}", 2, None, ["drain", "restore"]),
        (f"break-drain-web1-{edge}", 2, None, ["drain", "restore"]),
        (f"fail-restore-web1-{edge}", 6, [edge], ["drain", "upgrade", "verify", "restore"]),
    ]


@pytest.mark.parametrize(
    ("fault", "code", "out_on", "steps"),
    [
        *faults_on("edge1"),
        *faults_on("edge2"),
        ("fail-upgrade-web1", 2, BOTH, ["drain", "upgrade"]),
        ("fail-verify-web1", 2, BOTH, ["drain", "upgrade", "verify"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_after_a_fault_the_balancers_are_as_the_run_reports(site, fault, code, out_on, steps):
    balance(site, "probe", "verify", web=2)
    site.write(fault, "")
    result = site.rollout(**OPTIONS).run()
    assert result.exit_code == code
    assert really_out(site) == result.drained_on == ({"web1": out_on} if out_on else {})
    assert (steps_of(site, "web1"), steps_of(site, "web2")) == (steps, [])
    assert (result.failed, result.untouched) == (["web1"], ["web2"])


@pytest.mark.parametrize(
    ("faults", "steps", "out"),
    [
        (["fail-upgrade-web1"], ["upgrade", "rollback", "verify", "restore"], {}),
        (["fail-verify-web1"], ["upgrade", "verify", "rollback", "verify", "restore"], {}),
        (["fail-upgrade-web1", "fail-rollback-web1"], ["upgrade", "rollback"], {"web1": BOTH}),
        (["break-verify-web1"], ["upgrade", "verify", "rollback", "verify"], {"web1": BOTH}),
    ],
)
def test_a_rollback_returns_a_host_only_if_it_then_passes(site, faults, steps, out):
    balance(site, "verify", "rollback", web=1)
    for fault in faults:
        site.write(fault, "")
    result = site.rollout(**OPTIONS).run()
    assert (result.exit_code, result.failed, result.drained_on) == (2, ["web1"], out)
    assert (steps_of(site, "web1"), really_out(site)) == (["drain", *steps], out)


def test_a_host_that_an_operator_took_out_goes_first_stays_out_and_keeps_its_quota(site):
    args = balance(site, "probe", web=5)
    take_out(site, "web3")
    take_out(site, "web4", "edge2")
    take_out(site, "web5")
    ran = site.roll(*args, "--slots", "4", "--quota", "web=4", "--limit", "!web5")
    assert ran.code == 0
    assert really_out(site) == {"web3": BOTH, "web4": ["edge2"], "web5": BOTH}
    assert steps_of(site, "web3") == ["upgrade"]
    assert [line for line in site.log if "web4" in line] == ["drain web4 edge1", "upgrade web4", "restore web4 edge1"]
    assert most_out(line for line in site.log if "web4" not in line) == 1
    assert ran.stdout.index("web3 started") < ran.stdout.index("web1 started")
    assert "left so: web4 on edge2" in ran.stdout


def test_a_quota_that_operators_have_used_up_blocks_the_run_and_says_so(site):
    args = balance(site, "probe")
    take_out(site, "web3")
    ran = site.roll(*args, "--quota", "web=1")
    assert (ran.code, site.log) == (7, ["upgrade web3"])
    assert "web: 1 blocks web1, web2" in ran.stderr


def test_plays_before_and_after_the_rolled_one_get_no_hooks(site):
    args = balance(site, web=1)
    site.playbook(play(sh("log before")), play(sh("log upgrade $h"), serial=1), play(sh("log after")))
    assert site.roll(*args).code == 0
    assert (site.log[0], steps_of(site, "web1"), site.log[-1]) == ("before", ["drain", "upgrade", "restore"], "after")


def test_the_probe_runs_again_just_before_the_drain(site):
    args = balance(site, "probe", web=2)
    site.playbook(play(sh("log upgrade $h; touch edge1.web2 edge2.web2"), serial=1))
    assert site.roll(*args, "--quota", "web=2").code == 0
    assert (steps_of(site, "web2"), really_out(site)) == (["upgrade"], {"web2": BOTH})


def test_each_balancer_keeps_what_its_own_hooks_have_set(site):
    args = balance(site, web=2)
    site.playbook(play(sh("log here; await '[ $(logged here) = 2 ]'"), serial=2))
    site.playbook(
        play({"set_fact": {"weight": "{{ roll_host }}-{{ roll_balancer }}"}}, hosts="localhost"), name="hooks/drain.yml"
    )
    site.playbook(
        play(sh("log {{ roll_host }}-{{ roll_balancer }} {{ weight }}"), hosts="localhost"), name="hooks/restore.yml"
    )
    assert site.roll(*args).code == 0
    assert sorted(site.log[2:]) == [f"web{n}-{edge} web{n}-{edge}" for n in (1, 2) for edge in BOTH]


def test_hooks_elsewhere_see_the_variables_beside_the_playbook(site):
    args = balance(site, web=1)
    site.write("group_vars/edge.yml", "socket: beside\n")
    site.write("host_vars/web1.yml", "server: app\n")
    site.playbook(play(sh("log {{ socket }} {{ hostvars[roll_host].server }}"), hosts="edge"), name="hooks/drain.yml")
    assert site.roll(*args).code == 0
    assert site.log[:2] == ["beside app"] * 2


@pytest.mark.oracle
@pytest.mark.parametrize(
    "probe",
    [
        play(sh("true"), hosts="edge"),
        play(sh("true", delegate_to="{{ roll_balancer }}")),
        play(sh("true", delegate_to="{{ item }}", loop=["edge2", "edge1"])),
    ],
    ids=["play", "delegate", "loop"],
)
def test_an_unreachable_balancer_is_named_as_the_cause(site, probe):
    args = balance(site, extra="[edge]\nedge2 ansible_connection=ssh ansible_host=127.0.0.1 ansible_port=1\n")
    site.playbook(probe, name="hooks/probe.yml")
    ran = site.roll(*args)
    assert (ran.code, site.log) == (4, [])
    assert "edge2 is unreachable" in ran.stdout and "web1 unreachable" not in ran.stdout


def test_a_verify_that_ran_nowhere_does_not_pass(site):
    args = balance(site, web=1)
    site.playbook(play(sh("true"), hosts="{{ roll_host }}.example"), name="hooks/verify.yml")
    ran = site.roll(*args)
    assert (ran.code, really_out(site)) == (1, {"web1": BOTH}) and "verify hook ran nowhere" in ran.stdout


def test_a_hook_that_times_out_is_ended_before_the_restore(site):
    args = balance(site, web=1)
    site.playbook(play(sh("touch $h.web1; sleep 600"), hosts="edge"), name="hooks/drain.yml")
    site.playbook(play(sh("rm -f $h.web1"), hosts="edge"), name="hooks/restore.yml")
    ran = site.roll(*args, "--hook-timeout", "5s")
    assert (ran.code, really_out(site), site.processes()) == (2, {}, [])
    assert "Timed out after 5s (--hook-timeout)" in ran.stdout


SPARE = "[web:children]\nspare\n"


def surge(site, *hooks, serial=3, hosts="web:!spare"):
    args = balance(site, *hooks, spare=1, extra=SPARE)
    take_out(site, "spare1")
    work = sh("log upgrade $h; await '[ $(logged upgrade) -ge 2 ]'; [ ! -e ../fail-upgrade-$h ]")
    site.playbook(play(work, hosts=hosts, serial=serial))
    return [*args, "--surge", "spare"]


@pytest.mark.parametrize("hooks", [(), ("probe",)])
def test_a_standby_goes_in_first_widens_the_quota_and_is_upgraded_once_it_is_out_again(site, hooks):
    assert site.roll(*surge(site, *hooks, hosts="web"), "--quota", "web=1").code == 0
    assert all(line.startswith("restore spare1") for line in site.log[:2])
    assert sorted(site.log[-3:]) == ["drain spare1 edge1", "drain spare1 edge2", "upgrade spare1"]
    assert (most_out(site.log), really_out(site)) == (2, {"spare1": BOTH})


def test_a_standby_comes_out_after_a_failure_unless_that_would_break_the_quota(site):
    args = [*surge(site), "--quota", "web=1"]
    site.write("fail-upgrade-web1", "")
    site.write("fail-upgrade-web2", "")
    ran = site.roll(*args)
    assert (ran.code, sorted(really_out(site))) == (2, ["web1", "web2"])
    assert "Standby still in service: spare1" in ran.stdout
    (site.root / "fail-upgrade-web2").unlink()
    assert site.cli("resume").code == 2
    assert sorted(really_out(site)) == ["spare1", "web1"]


def test_restore_takes_a_standby_out_with_the_last_host(site):
    args = [*surge(site), "--min-available", "web=2"]
    site.write("fail-upgrade-web1", "")
    site.write("fail-upgrade-web2", "")
    assert site.roll(*args).code == 2
    assert site.cli("restore", "--force").code == 0
    assert really_out(site) == {"spare1": BOTH}


@pytest.mark.parametrize("fault", ["empty", "fail-restore-spare1-edge2"])
def test_with_no_standby_the_run_still_proceeds(site, fault):
    args = balance(site, spare=1, extra=f"{SPARE}[empty]\n")
    site.playbook(play(sh("log upgrade $h"), hosts="web:!spare", serial=3))
    take_out(site, "spare1")
    site.write(fault, "")
    assert site.roll(*args, "--quota", "web=1", "--surge", "empty" if fault == "empty" else "spare").code == 0
    assert (most_out(site.log), really_out(site)) == (1, {"spare1": BOTH})


def test_waiting_for_a_turn_counts_towards_no_timeout(site):
    site.hosts(web=4)
    site.playbook(play(sh("log here; await '[ -e go ]'; sleep 2", throttle=1), serial=4))
    process = site.start(site.command("--host-timeout", "6s"))
    wait_until(lambda: site.log)
    (site.out / "go").touch()
    assert site.finish(process).code == 0


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ({"hooks": "haprox"}, "Did you mean haproxy"),
        ({"hooks": "out"}, "has no probe.yml"),
        ({"hooks": "hooks"}, "uses roll_balancer"),
        ({**OPTIONS, "balancers": "egde"}, "Did you mean edge"),
        ({**OPTIONS, "surge": "spare"}, "no such group"),
        ({"surge": "web"}, "no hook would put a standby"),
    ],
)
def test_bad_hooks_are_refused(site, options, saying):
    balance(site)
    site.raises(saying, **options)
