"""The aws hooks, judged by what moto's server holds."""

import pytest

from tests.aws import DRAINING, GONE, HEALTHY, REGION, Targets, moto_server
from tests.gated import BROKEN_BECOME, cut_power, until, upgrade

HOOKS = ["--hooks", "aws"]
EVERY_HOST = ["--max-failures", "100%", "--slots", "10"]
ADDRESS = "198.51.100.7"


pytestmark = pytest.mark.xdist_group("aws")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with moto_server(tmp_path_factory.mktemp("aws")) as account:
        yield account


@pytest.fixture
def aws(server, site):
    server.clear()
    settings = {"aws_endpoint_url": server.url, "aws_region": REGION, "aws_poll_interval": 0.2}
    site.write("group_vars/all.yml", {**settings, "aws_target_groups": ["web"]})
    upgrade(site)
    return server


@pytest.fixture
def targets(aws, monkeypatch):
    made = Targets()
    made.install(monkeypatch)
    return made


def fleet(site, *hosts):
    site.hosts(web=len(hosts))
    for number, variables in enumerate(hosts, 1):
        site.write(f"host_vars/web{number}.yml", variables)


def two_more_polls(process, targets):
    wanted = targets.polls + 2 * len(targets.health)
    until(process, lambda: targets.polls >= wanted)


def test_the_next_run_returns_a_failed_host_to_each_group_and_port_and_one_that_was_out_stays_out(site, aws):
    first, second = aws.instances(2)
    web, admin = aws.group("web", (first, 8080)), aws.group("admin", (first, 9090))
    fleet(site, {"instance_id": first, "aws_target_groups": ["web", admin]}, {"ec2_instance_id": second})
    fault = site.write("fail-web1", "")
    assert (site.roll(*HOOKS, *EVERY_HOST).code, sorted(site.log)) == (2, ["web1", "web2"])
    assert aws.members(web) == aws.members(admin) == set()
    fault.unlink()
    assert site.roll(*HOOKS, "--quota", "web=2", "--limit", "web1").code == 0
    assert (aws.members(web), aws.members(admin)) == ({(first, 8080)}, {(first, 9090)})


def test_it_waits_out_draining_and_health_and_keeps_ports_and_zone_through_a_kill(site, aws, targets):
    found = {(ADDRESS, 8080, "all"), (ADDRESS, 8081, "all")}
    web = aws.group("web", *found, kind="ip")
    fleet(site, {"aws_target_id": ADDRESS})
    targets.drains_to, targets.registers_as = DRAINING, ("initial", "Elb.InitialHealthChecking")
    process = site.start(site.command(*HOOKS))
    until(process, lambda: set(targets.health.values()) == {DRAINING})
    two_more_polls(process, targets)
    cut_power(site, process)
    assert site.log == [] and "Out of service: web1" in site.cli("status").stdout
    targets.set_all(GONE)
    process = site.start([site.command()[0], "resume"])
    until(process, lambda: set(targets.health.values()) == {targets.registers_as})
    two_more_polls(process, targets)
    targets.set_all(HEALTHY)
    assert (site.finish(process).code, site.log, aws.members(web)) == (0, ["web1"], found)


def test_a_target_that_never_ends_draining_is_not_upgraded_or_registered_over(site, aws, targets):
    web = aws.group("web", (ADDRESS, 8080), kind="ip", delay=0)
    fleet(site, {"aws_target_id": ADDRESS, "aws_drain_margin": 1})
    targets.drains_to = DRAINING
    ran = site.roll(*HOOKS)
    assert (ran.code, site.log, targets.changes[-1][0]) == (6, [], "deregister")
    assert f"{ADDRESS}:8080 in web is draining" in ran.said
    targets.set_all(GONE)
    targets.registers_as = ("unavailable", "Target.HealthCheckDisabled")
    assert (site.cli("restore").code, aws.members(web)) == (0, {(ADDRESS, 8080)})


def test_a_fault_in_the_balancer_is_not_taken_for_checks_that_are_off(site, aws, targets):
    aws.group("web", (ADDRESS, 8080), kind="ip")
    fleet(site, {"aws_target_id": ADDRESS, "aws_healthy_timeout": 1, "aws_delegate": "jump1"})
    site.hosts(web=1, jump=1)
    targets.registers_as = ("unavailable", "Elb.InternalError")
    ran = site.roll(*HOOKS)
    assert ran.code == 6 and "unavailable (Elb.InternalError)" in ran.said
    assert "web1 -> jump1" in site.cli("logs", "web1").stdout


def test_bad_input_is_named_and_changes_nothing(site, aws, targets):
    (instance,) = aws.instances(1)
    aws.group("web", (instance, 8080))
    faults = {
        "no target group wbe": {"aws_target_id": instance, "aws_target_groups": ["web", "wbe"]},
        "i-0123 is not in target group web": {"aws_target_id": "i-0123"},
        "web needs an instance id": {"aws_target_id": ADDRESS},
        "'i-*' is neither": {"aws_target_id": "i-*"},
        "'web5' is neither": {},
        "aws_target_groups names no group": {"aws_target_groups": []},
    }
    fleet(site, *faults.values())
    targets.changes.clear()
    ran = site.roll(*HOOKS, *EVERY_HOST)
    assert (ran.code, site.log, targets.changes) == (2, [], [])
    assert [words for words in faults if words not in ran.said] == []


def test_a_standby_is_registered_for_the_stage_and_check_changes_nothing(site, aws, targets):
    instance, spare = aws.instances(2)
    aws.group("web", (instance, 8080))
    site.hosts(web=1, spare=1)
    site.write("host_vars/web1.yml", {"aws_target_id": instance})
    site.write("host_vars/spare1.yml", {"aws_target_id": spare, "aws_standby_port": 8081})
    targets.changes.clear()
    assert site.roll(*HOOKS, "--surge", "spare", "--check", *BROKEN_BECOME).code == 0
    assert targets.changes == []
    assert site.roll(*HOOKS, "--surge", "spare").code == 0
    assert targets.changes == [
        ("register", "web", spare, 8081, None),
        ("deregister", "web", instance, 8080, None),
        ("register", "web", instance, 8080, None),
        ("deregister", "web", spare, 8081, None),
    ]
