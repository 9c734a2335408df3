"""Host jobs on a real Dask cluster. The comparison with ansible-playbook runs on one too, in test_oracle.py."""

import os
import subprocess
import sys

import pytest

from orchestrator import RollError, Runs
from tests.balancers import balance, most_out, really_out
from tests.dask_cluster import dask_cluster
from tests.servers import free_port, program
from tests.site import BIN, peak, play, read_until, sh, wait_until
from tests.test_failures import changes_once, handler
from tests.test_standing_in import NOTIFIER

WHERE = "log $h ${WORKER:-driver}"


def test_quotas_balancers_throttles_and_state_hold_across_workers(site, cluster):
    args = balance(site, "probe", web=6)
    site.write("group_vars/web.yml", "roll_quota: 50%\n")
    site.playbook(
        play(sh(WHERE), {"group_by": {"key": "made"}}, hosts="web1"),
        play(
            sh("log at ${WORKER:-driver} {{ groups.made | join }}; await '[ $(logged ^at) -ge 3 ]'"),
            sh("log start $h; sleep 0.1; log end $h", throttle=1),
            {"set_fact": {"version": 2}},
            serial=6,
        ),
        play(
            sh("log {{ groups.web | map('extract', hostvars, 'version') | sum }} ${WORKER:-driver}"), hosts="localhost"
        ),
    )
    assert site.roll(*args, *cluster.args).code == 0
    assert (site.log[0], site.log[-1]) == ("web1 driver", "12 driver")
    assert {line for line in site.log if line.startswith("at")} == {"at east web1", "at west web1"}
    assert (most_out(site.log), peak(site.log), really_out(site)) == (3, 1, {})
    assert "TASK [raw]" in "".join(Runs().log("web4"))


@pytest.mark.oracle
def test_the_driver_shares_its_inventory_facts_environment_answers_and_callbacks(site, cluster, monkeypatch):
    monkeypatch.setenv("RELEASE", "planted-7f3a")
    site.write("ansible.cfg", "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = cache\n")
    site.write(
        "more.sh", '#!/bin/sh\necho run >> out/sources\necho \'{"_meta": {"hostvars": {}}, "late": ["web2"]}\'\n'
    ).chmod(0o755)
    site.write("password", "opensesame")
    site.write("group_vars/web.yml", "hidden: vaulted\n")
    site.run([BIN / "ansible-vault", "encrypt", "--vault-password-file", "password", "group_vars/web.yml"])
    site.playbook(play({"set_fact": {"cached": "earlier", "cacheable": True}}, hosts="web4"))
    assert site.rollout(vault_password_file="password").run().ok
    site.write("callback_plugins/notifier.py", NOTIFIER)
    values = "{{ hostvars.web4.cached }} {{ lookup('env', 'RELEASE') }} {{ hidden }} {{ word }} {{ asked.user_input }}"
    tasks = [{"pause": {"prompt": "Go"}, "register": "asked"}, sh(f"{WHERE} {values}", name="Say")]
    site.playbook(play(*tasks, hosts="late", serial=1, vars_prompt=[{"name": "word"}]))
    answers = iter(["opensesame", "private", "approved"])
    rollout = site.rollout(cluster=cluster.address, ask_vault_password=True, ansible_args=["-i", "more.sh"])
    assert rollout.run(on_prompt=lambda prompt: next(answers)).ok
    assert site.log[0] == "web2 east earlier planted-7f3a vaulted private approved"
    assert "ok web2 Say None" in site.log and site.files()["sources"] == "run\n"
    assert not [word for word in ("planted", "opensesame", "vaulted", "approved") if word in cluster.logs()]


def test_roll_worker_ties_hosts_and_one_worker_takes_no_more_jobs_than_it_has_threads(site, cluster):
    site.hosts("[web:vars]\nroll_worker=w*\n", web=6)
    site.playbook(play(sh("log start $h $WORKER; await '[ $(logged start) -ge 4 ]'"), sh("log end $h"), serial=6))
    assert site.roll(*cluster.args).code == 0
    assert (peak(site.log), {line.split()[2] for line in site.log if "start" in line}) == (4, {"west"})


def test_hosts_that_wait_for_a_leader_leave_it_a_thread(site, cluster):
    site.hosts("[web:vars]\nroll_worker=west\n", web=6)
    site.playbook(play(sh("log once $h", run_once=True), sh("log upgrade $h")))
    hooks = site.hooks(drain="log drain $h; [ $h != web1 ] || await '[ $(logged drain) = 6 ]'", restore="true")
    assert site.roll(*cluster.args, *hooks, "--slots", "6").code == 0
    assert [line for line in site.log if "once" in line] == ["once web1"]


def test_a_timeout_a_retry_and_a_stop_cross_the_cluster(site, cluster):
    stuck = sh("log try $h; if [ $(logged try) = 1 ]; then echo $$ > pid; sleep 600; else await '[ -e go ]'; fi")
    site.playbook(play(changes_once("$h", notify="restart"), stuck, serial=1, handlers=[handler("restart")]))
    driver = site.start(site.command(*cluster.args, "--host-timeout", "8s", "--retries", "1"))
    wait_until(lambda: len(site.log) == 2)
    assert not os.path.exists(f"/proc/{site.files()['pid'].strip()}")
    driver.terminate()
    read_until(driver, "Stopping")
    (site.out / "go").touch()
    assert (site.finish(driver).code, site.log) == (7, ["try web1", "try web1", "restart"])


BUILD = play(sh("echo new > ../built"), hosts="localhost")


@pytest.mark.parametrize(
    "task",
    [
        sh("true", delegate_to="localhost"),
        {"fetch": {"src": "{{ out }}/../hosts.ini", "dest": "{{ out }}/../fetched"}},
        {"copy": {"src": "built", "dest": "{{ out }}/../copied"}},
        {"debug": {"msg": "{{ lookup('pipe', 'true') }}"}},
    ],
    ids=["delegate", "fetch", "file", "pipe"],
)
def test_a_play_that_uses_the_controller_stays_on_the_driver_and_says_where(site, cluster, task):
    site.playbook(BUILD, play({**task, "name": "Odd"}, sh(WHERE), hosts="web1", serial=1))
    ran = site.roll(*cluster.args)
    assert (ran.code, site.log) == (0, ["web1 driver"])
    assert [line for line in ran.stdout.splitlines() if "site.yml:" in line and '"Odd"' in line]


def test_a_tied_host_is_refused_such_a_play_until_it_is_named(site, cluster):
    site.hosts("[web:vars]\nroll_worker=east\n", web=1)
    site.playbook(play(sh(WHERE, delegate_to="localhost"), serial=1))
    assert "on the driver" in str(site.rollout(cluster=cluster.address).plan())
    site.refuses(*cluster.args, saying=["site.yml:", "--play 1"])
    assert (site.roll(*cluster.args, "--play", "1").code, site.log) == (0, ["web1 east"])


@pytest.mark.oracle
def test_a_task_that_could_not_be_foreseen_fails_instead_of_acting_on_the_worker(site, cluster):
    tasks = [{"set_fact": {"there": "localhost"}}, sh("log skipped", delegate_to="{{ there }}", when=False), sh(WHERE)]
    wrong = sh("log wrong", delegate_to="{{ there }}", ignore_errors=True)
    site.playbook(play(*tasks, wrong, sh("log went on"), hosts="web1", serial=1))
    ran = site.roll(*cluster.args)
    assert (ran.code, site.log) == (2, ["web1 east"]) and "acts on the controller" in ran.stdout


def test_a_worker_with_another_ansible_core_is_refused(site, cluster):
    site.write("lib/ansible_core-2.18.99.dist-info/METADATA", "Name: ansible-core\nVersion: 2.18.99\n")
    site.env["PYTHONPATH"] = str(site.root / "lib")
    site.playbook(play(sh("log $h")))
    site.refuses(*cluster.args, saying=["Worker east", "not 2.18.99"])


def test_clusters_that_cannot_be_used(site, cluster, tmp_path):
    site.playbook(play(sh("log opened"), hosts="localhost"), play(sh("log $h")))
    with pytest.raises(RollError, match="in clear"):
        site.rollout(cluster="192.0.2.1:8786")
    site.refuses("--cluster", f"127.0.0.1:{free_port()}", saying="cannot be reached")
    site.refuses("--cluster", cluster.address.replace("tcp", "tls"), saying="TLS cannot be set up")
    with dask_cluster(tmp_path / "dask", []) as empty:
        site.refuses(*empty.args, saying="has no workers")
    site.write("host_vars/web3.yml", "roll_worker: [north]\n")
    site.refuses(*cluster.args, saying="No worker matches roll_worker: north of web3")
    site.write("lib/distributed.py", "raise ImportError\n")
    site.env["PYTHONPATH"] = str(site.root / "lib")
    site.refuses(*cluster.args, saying="ansible-roll[cluster]")


def test_without_a_cluster_dask_is_not_imported(site):
    site.playbook(play(sh("true"), hosts="web1"))
    call = "Rollout('site.yml', inventory='hosts.ini', extra_vars='out=out').run().ok"
    code = f"import sys; from orchestrator import Rollout; assert {call} and 'dask' not in sys.modules"
    assert site.run([sys.executable, "-c", code]).code == 0


def test_over_tls(site, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=localhost",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run([program("openssl"), *request], check=True, capture_output=True)
    settings = {
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(certificate),
    }
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        settings |= {
            f"DASK_DISTRIBUTED__COMM__TLS__{role}__{part}": str(path)
            for part, path in (("KEY", key), ("CERT", certificate))
        }
    site.playbook(play(sh(WHERE), hosts="web1"))
    site.env |= settings
    with dask_cluster(tmp_path / "dask", ["east"], settings) as own:
        assert own.address.startswith("tls://") and site.roll(*own.args).code == 0
    assert site.log == ["web1 east"]


@pytest.mark.parametrize("victim", ["worker", "frozen worker", "scheduler", "driver"])
def test_whatever_is_killed_no_host_runs_twice_by_itself_and_the_run_can_be_resumed(site, cluster, tmp_path, victim):
    args = [*balance(site, web=4), "--quota", "web=2", "--retries", "2", "--cluster-timeout", "6s"]
    site.playbook(play(sh("echo $$ > $h.pid; log upgrade $h $WORKER; await '[ -e go ]'; log landed $h"), serial=4))

    def upgrades():
        return [line.split()[1:] for line in site.log if line.startswith("upgrade")]

    with dask_cluster(tmp_path / "dask") as own:
        driver = site.start(site.command(*args, *own.args))
        wait_until(lambda: len(upgrades()) == 2)
        lost = [host for host, worker in upgrades() if "worker" not in victim or worker == upgrades()[0][1]]
        process = {"scheduler": own.scheduler, "driver": driver}.get(victim) or own.workers[upgrades()[0][1]]
        process.send_signal(19 if victim == "frozen worker" else 9)
        if victim == "frozen worker":
            read_until(driver, "was lost")
            process.send_signal(18)
        wait_until(lambda: not any(os.path.exists(f"/proc/{site.files()[f'{host}.pid'].strip()}") for host in lost))
        (site.out / "go").touch()
        assert site.finish(driver).code == (-9 if victim == "driver" else 7)
    assert len(upgrades()) == 2 and not [host for host in lost if f"landed {host}" in site.log]
    assert [out.host for out in Runs().status().out_of_service] == sorted(lost) == sorted(really_out(site))
    assert site.cli("resume", *cluster.args).code == 0
    assert sorted(line for line in site.log if "landed" in line) == [f"landed web{n}" for n in range(1, 5)]
    assert (most_out(site.log), really_out(site)) == (2, {})
