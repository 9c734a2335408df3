"""Which later run may put back a host that is out, and what a resume must not lose."""

import pytest

from orchestrator import RollError, Rollout, Runs
from tests.site import play, sh
from tests.test_failures import changes_once, handler

HOOKS = {"drain": "drain.yml", "restore": "restore.yml"}
UPGRADE = sh("log up $h; [ ! -e bad-$h ]")


def bad(site, *hosts):
    for path in site.out.glob("bad-*"):
        path.unlink()
    for host in hosts:
        (site.out / f"bad-{host}").touch()


def fails_then_is_mended(site, host="web1", **options):
    bad(site, host)
    assert site.rollout(**options).run().exit_code == 2
    bad(site)


@pytest.mark.parametrize(
    ("name", "options", "still_out"),
    [
        ("Set the motd", HOOKS, ["web1"]),
        ("Upgrade", {**HOOKS, "tags": "motd"}, ["web1"]),
        ("Upgrade", {"hooks": "other"}, ["web1"]),
        ("Hotfix", {**HOOKS, "verify": "other/drain.yml"}, []),
        ("Upgrade", {**HOOKS, "restore": "other/restore.yml"}, []),
    ],
    ids=["other play", "other tags", "other hooks", "verified", "mended restore"],
)
def test_only_a_retry_or_a_verify_with_the_same_hooks_puts_a_broken_host_back(site, name, options, still_out):
    site.hosts(web=1)
    site.hooks()
    for step in ("drain", "restore"):
        site.playbook(play(sh(f"log {step} $h otherwise")), name=f"other/{step}.yml")
    site.playbook(play(UPGRADE, serial=1, name="Upgrade"))
    fails_then_is_mended(site, **HOOKS)
    site.playbook(play(sh("true", tags="motd"), serial=1, name=name))
    events = []
    assert site.rollout(**options).run(events.append).out_of_service == still_out
    assert any(line.startswith("restore") for line in site.log) == (not still_out)
    assert any("ansible-roll restore 1" in str(event) for event in events) == bool(still_out)


def test_nameless_plays_are_told_apart(site):
    site.hosts(web=1)
    site.hooks()
    site.playbook(
        play(sh("log one")), play(changes_once("conf", notify="restart"), UPGRADE, handlers=[handler("restart")])
    )
    fails_then_is_mended(site, **HOOKS, play=[1, 2])
    before = len(site.log)
    assert site.rollout(**HOOKS, play=[1, 2]).run().ok
    assert site.log[before:] == ["one", "drain web1", "up web1", "restart", "restore web1"]


def test_the_record_follows_the_last_run_that_failed_the_host(site):
    site.hosts(web=1)
    site.hooks()
    site.playbook(play(sh("log verify {{ version }}")), name="verify.yml")
    site.playbook(play(sh("false"), serial=1))
    for version in (1, 2):
        assert site.rollout(**HOOKS, verify="verify.yml", extra_vars={"version": version}).run().exit_code == 2
    assert Rollout.restoring(2).run().ok
    assert site.log[-2:] == ["verify 2", "restore web1"]


def test_one_more_inventory_source_does_not_hide_it(site):
    site.playbook(play(UPGRADE))
    fails_then_is_mended(site)
    with pytest.raises(RollError, match=r"left web1 out.*--lock"):
        site.rollout(ansible_args=["-i", "other,"]).run()
    assert site.rollout(ansible_args=["-i", "other,"], lock=Runs().status().run.lock).run().out_of_service == []


def test_clear_host_errors_does_not_hide_it(site):
    site.hosts(web=2)
    site.playbook(play(UPGRADE, serial=1), play({"meta": "clear_host_errors"}, sh("true")))
    fails_then_is_mended(site, max_failures=1)
    assert Rollout.resuming().run().done == ["web2", "web1"]


def test_a_resume_takes_back_only_what_the_failed_try_set(site):
    site.hosts(web=3)
    site.playbook(play({"set_fact": {"weight": 7}}), name="drain.yml")
    site.playbook(play(sh("log restore $h {{ weight }} {{ token | default('') }}")), name="restore.yml")
    give = {"set_fact": {"token": "given"}, "delegate_to": "web3", "delegate_facts": True}
    flaky = sh("[ $h != web3 ] || [ -e tried ] || { touch tried; false; }")
    site.playbook(play({**give, "when": "inventory_hostname == 'web1'"}, UPGRADE, flaky, serial=1))
    fails_then_is_mended(site, "web2", **HOOKS, retries=1)
    assert Rollout.resuming().run().ok
    assert site.log[-1] == "restore web3 7 given"


def test_a_resume_repeats_a_native_run_once_only_when_told_to(site):
    site.hosts(web=2)
    site.playbook(play(sh("log migrate", run_once=True), UPGRADE), play(sh("true"), serial=1))
    fails_then_is_mended(site, "web2")
    with pytest.raises(RollError, match=r"(?s)for web2 would repeat.*site.yml:.*--accept-changes"):
        Rollout.resuming().run()
    assert site.log.count("migrate") == 1
    assert Rollout.resuming(accept_changes=True).run().ok


def test_after_a_restore_a_resume_tries_a_failed_run_once_again(site):
    site.hosts(web=2)
    site.hooks()
    site.playbook(play(sh("log migrate; [ ! -e bad-$h ]", run_once=True), sh("true")))
    fails_then_is_mended(site, **HOOKS)
    assert Rollout.restoring(force=True).run().ok and Rollout.resuming().run().ok
    assert site.log.count("migrate") == 2


def test_a_resume_after_end_play_counts_what_the_probe_finds(site):
    site.hosts(db=2, web=3)
    site.hooks(drain="log drain $h; [ ! -e bad-$h ]", hosts="all")
    finding = "{{ roll_host != 'web3' or (out ~ '/bad-web1') is exists }}"
    site.playbook(play({"set_fact": {"roll_in_service": finding}}, hosts="all"), name="probe.yml")
    site.playbook(play({"meta": "end_play"}, sh("true"), hosts="db"), play(sh("true")))
    fails_then_is_mended(site, **HOOKS, probe="probe.yml", play="1-2", slots=1, quotas={"web": 1})
    before = site.log
    assert (Rollout.resuming().run().exit_code, site.log) == (7, before)


def test_a_resume_notices_dot_files_linked_folders_and_files_beside_the_playbook(site):
    names = ["roles/app/templates/.env.j2", "shared/part.j2", "files/app.conf"]
    for name in names:
        site.write(name, "one")
    site.write("roles/app/tasks/main.yml", [UPGRADE])
    (site.root / "roles/app/templates/shared").symlink_to(site.root / "shared")
    (site.root / "shared/loop").symlink_to(site.root / "shared")
    site.playbook(play(serial=1, roles=["app"]))
    fails_then_is_mended(site)
    for name in [*names, "files/.app.conf.swp"]:
        site.write(name, "two")
    with pytest.raises(RollError) as refusal:
        Rollout.resuming().run()
    assert str(refusal.value).count("has changed\n") == 3 and "swp" not in str(refusal.value)
