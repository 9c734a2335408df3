"""The kubernetes hooks, judged by what a real API server holds."""

import pytest

from tests.gated import BROKEN_BECOME, cut_power, until, upgrade
from tests.kubernetes import NODES, api_server
from tests.servers import program

HOOKS = ["--hooks", "kubernetes"]
EVERY_HOST = ["--max-failures", "100%", "--slots", "10"]


pytestmark = pytest.mark.xdist_group("kubernetes")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as cluster:
        yield cluster


@pytest.fixture
def cluster(server, site):
    server.clear()
    site.env |= {"KUBECONFIG": str(site.write("no-cluster", "")), "KUBECACHEDIR": str(server.folder / "cache")}
    settings = {"kubernetes_kubeconfig": server.kubeconfig(), "kubernetes_kubectl": program("kubectl")}
    site.write("group_vars/all.yml", settings)
    upgrade(site)
    return server


def nodes(site, cluster, count, cordoned=()):
    site.hosts(web=count)
    for name in (f"web{number}" for number in range(1, count + 1)):
        cluster.add_node(name, name in cordoned)


def test_a_node_is_empty_for_its_upgrade_and_an_operators_cordon_stays_and_counts(site, cluster):
    nodes(site, cluster, 3, cordoned=["web3"])
    cluster.add_pod("logs", "web1", owner="DaemonSet")
    hold = site.write("hold-web1", "")
    process = site.start(site.command(*HOOKS, "--slots", "3", "--quota", "web=2"))
    until(process, lambda: {"web1", "web3"} <= set(site.log))
    assert (cluster.cordoned, cluster.pods) == (["web1", "web3"], ["app-web2", "app-web3", "logs"])
    hold.unlink()
    assert site.finish(process).code == 0
    assert (cluster.cordoned, cluster.annotated, cluster.pods) == (["web3"], [], ["app-web3", "logs"])


def test_a_drain_waits_for_its_budget_holds_up_no_restore_and_survives_a_kill(site, cluster):
    nodes(site, cluster, 2)
    cluster.protect("app-web1")
    hold = site.write("hold-web2", "")
    process = site.start(site.command(*HOOKS, "--slots", "2"))
    until(process, lambda: site.log and cluster.cordoned == ["web1", "web2"])
    hold.unlink()
    until(process, lambda: cluster.cordoned == ["web1"])
    cut_power(site, process)
    assert (site.log, cluster.pods) == (["web2"], ["app-web1"])
    assert "Out of service: web1" in site.cli("status").stdout
    cluster.allow_disruptions("app-web1", 1)
    assert site.cli("resume").code == 0
    assert (site.log, cluster.cordoned, cluster.annotated, cluster.pods) == (["web2", "web1"], [], [], [])


def test_a_pod_that_may_not_go_fails_the_drain_and_the_cordon_is_undone_until_the_user_opts_in(site, cluster):
    nodes(site, cluster, 3)
    cluster.protect("app-web1")
    cluster.add_pod("bare", "web2", owner=None)
    cluster.add_pod("scratch", "web3", volumes=[{"name": "scratch", "emptyDir": {}}])
    site.write("host_vars/web1.yml", {"kubernetes_drain_timeout": 2})
    ran = site.roll(*HOOKS, *EVERY_HOST)
    assert (site.log, cluster.cordoned, cluster.annotated) == ([], [], [])
    assert ran.code == 2 and {"app-web1", "bare", "scratch"} <= set(cluster.pods)
    assert all(words in ran.said for words in ("disruption budget", "--force", "--delete-emptydir-data"))
    for host, opt_in in {"web1": "disable_eviction", "web2": "force", "web3": "delete_emptydir_data"}.items():
        site.write(f"host_vars/{host}.yml", {f"kubernetes_{opt_in}": True})
    assert site.roll(*HOOKS, *EVERY_HOST).code == 0
    assert (cluster.cordoned, cluster.pods) == ([], [])


def test_a_node_returns_only_when_it_is_ready_and_its_kubelet_lives(site, cluster):
    nodes(site, cluster, 2)
    cluster.set_ready("web1", False)
    cluster.renew_lease("web2")
    site.write("group_vars/web.yml", {"kubernetes_ready_timeout": 1})
    ran = site.roll(*HOOKS, *EVERY_HOST)
    assert (ran.code, cluster.cordoned) == (2, ["web1", "web2"])
    assert "Ready is False" in ran.said and "has not renewed its lease" in ran.said
    site.write("group_vars/web.yml", {"kubernetes_ready_timeout": 60})
    process = site.start([site.command()[0], "restore"])
    until(process, lambda: cluster.renew_lease("web2") and cluster.cordoned == ["web1"])
    cluster.set_ready("web1", True)
    assert (site.finish(process).code, cluster.cordoned) == (0, [])


def test_a_cordon_that_is_someone_elses_is_not_lifted_or_called_restored(site, cluster):
    nodes(site, cluster, 1)
    site.hosts(web=1, jump=1)
    site.write("host_vars/web1.yml", {"kubernetes_delegate": "jump1"})
    hold = site.write("hold-web1", "")
    process = site.start(site.command(*HOOKS))
    until(process, lambda: site.log)
    cluster.call("DELETE", f"{NODES}/web1")
    cluster.add_node("web1", cordoned=True)
    hold.unlink()
    ran = site.finish(process)
    assert (ran.code, cluster.cordoned) == (6, ["web1"])
    assert "someone else has cordoned it" in ran.said and "web1 -> jump1" in site.cli("logs", "web1").stdout


def test_bad_input_is_named_and_changes_nothing(site, cluster):
    cluster.let_read("reader")
    faults = {
        "no node named web9": {"kubernetes_node": "web9"},
        "'--all' cannot be a node's name": {"kubernetes_node": "--all"},
        "'web1; touch out/x' cannot be": {"kubernetes_node": "web1; touch out/x"},
        "kubernetes_drain_timeout is 0": {"kubernetes_drain_timeout": 0},
        "Cannot run ./absent": {"kubernetes_kubectl": "./absent"},
        "$(touch out/x)": {"kubernetes_context": "$(touch out/x)"},
        "cannot patch resource": {"kubernetes_kubeconfig": cluster.kubeconfig("reader")},
    }
    nodes(site, cluster, len(faults))
    for number, variables in enumerate(faults.values(), 1):
        site.write(f"host_vars/web{number}.yml", variables)
    before = cluster.versions()
    ran = site.roll(*HOOKS, *EVERY_HOST)
    assert (ran.code, site.files(), cluster.versions()) == (2, {}, before)
    assert [words for words in faults if words not in ran.said] == []


def standby(site, cluster):
    site.hosts(web=1, spare=1, extra="[web:children]\nspare\n")
    cluster.add_node("web1")
    cluster.add_node("spare1", cordoned=True)
    upgrade(site, hosts="web:!spare")
    return [*HOOKS, "--surge", "spare", "--quota", "web=1"]


def test_a_standby_takes_pods_for_the_stage_and_is_emptied_after_it(site, cluster):
    hold = site.write("hold-web1", "")
    process = site.start(site.command(*standby(site, cluster)))
    until(process, lambda: site.log)
    assert (cluster.cordoned, cluster.pods) == (["web1"], ["app-spare1"])
    hold.unlink()
    assert site.finish(process).code == 0
    assert (cluster.cordoned, cluster.annotated, cluster.pods) == (["spare1"], [], [])


def test_check_changes_nothing_and_the_fleets_become_and_python_stay_off_the_controller(site, cluster):
    args = standby(site, cluster)
    site.write("group_vars/web.yml", {"ansible_python_interpreter": "/absent", "ansible_become": True})
    before = cluster.versions()
    assert site.roll(*args, "--check", *BROKEN_BECOME).code == 0
    assert cluster.versions() == before
