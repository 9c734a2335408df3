"""The haproxy hooks, against real HAProxy processes."""

import csv
import signal
import socket
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.hook_modules import run_module
from tests.servers import free_port, program, running
from tests.site import wait_until
from tests.traffic import answering, get, hold, in_background, kill, lost, serving, traffic, upgrade

WEB = ["web1", "web2", "web3", "web4"]
HOOKS = ["--hooks", "haproxy", "--balancers", "edge"]
MAINT, DRAIN = 1, 8
# No retries, so that nothing hides a lost request.
CONFIG = """
global
    nbthread 1
    maxconn 200
    stats socket {folder}/admin level admin
    stats socket {folder}/user level user
    server-state-file {folder}/state
defaults
    mode http
    retries 0
    timeout connect 30s
    timeout client 100s
    timeout server 100s
    timeout check 30s
    load-server-state-from-file global
frontend front
    bind 127.0.0.1:{port}
    use_backend api if {{ path /slow }}
    default_backend app
backend app
    option httpchk GET /health
    cookie on insert
    use-server web1 if {{ hdr(host) web1 }}
{app}
backend api
{api}
"""


class HAProxy:
    """Every host is in `app`, with health checks, and in `api`, without."""

    def __init__(self, folder, apps):
        self.folder, self.apps, self.port, self.socket = folder, apps, free_port(), folder / "admin"
        self.command = [program("haproxy"), "-W", "-db", "-q", "-f", folder / "cfg"]
        self.configure()

    def configure(self, app="", api=""):
        """`app` and `api` are added to web1's lines."""

        def servers(options, of_web1):
            return "\n".join(
                f"    server {name} {each.address} {options.format(name)} {of_web1 if name == 'web1' else ''}"
                for name, each in self.apps.items()
            )

        lines = {"app": servers("cookie {} check inter 1s downinter 100 fastinter 100", app), "api": servers("", api)}
        (self.folder / "cfg").write_text(CONFIG.format(folder=self.folder, port=self.port, **lines))

    def ask(self, command, name="admin"):
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(self.folder / name))
            link.sendall(f"{command}\n".encode())
            return link.makefile().read()

    def pid(self):
        with suppress(OSError, IndexError):
            return self.ask("show info").split("\nPid: ")[1].split()[0]

    def reload(self, **changes):
        self.configure(**changes)
        before = self.pid()

        def replaced():
            return self.pid() not in (None, before)

        # The master ignores the signal until it has finished starting.
        status = Path(f"/proc/{self.master.pid}/status")
        wait_until(lambda: int(status.read_text().split("SigCgt:")[1].split()[0], 16) >> (signal.SIGUSR2 - 1) & 1)
        self.master.send_signal(signal.SIGUSR2)
        wait_until(replaced)

    def out(self):
        rows = [line.split() for line in self.ask("show servers state").splitlines()[2:] if line]
        return {f"{row[1]}/{row[3]}": int(row[6]) for row in rows if row[6] != "0"}

    def status(self, name="web1"):
        return next(
            row["status"] for row in csv.DictReader(self.ask("show stat").splitlines()) if row["svname"] == name
        )

    def step(self, step, **arguments):
        defaults = {"socket": self.socket, "server": "web1", "backends": {"app": 0, "api": 0}, "timeout": 60}
        return run_module("haproxy", "haproxy_runtime", step=step, **defaults | arguments)


def both(state, name="web1"):
    return {f"app/{name}": state, f"api/{name}": state}


@pytest.fixture
def apps(site):
    with serving(site, *WEB) as made:
        yield made


@pytest.fixture
def start(apps):
    with ExitStack() as stack:

        def started():
            # pytest's own folders have names too long for a socket.
            made = HAProxy(Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))), apps)
            made.master = stack.enter_context(running(made.command, made.port))
            wait_until(made.pid)
            return made

        yield started


@pytest.fixture
def edge(start):
    return start()


def fleet(site, *edges, hosts="[web]\nweb[1:4]\n"):
    lines = "".join(f"edge{n} haproxy_socket={edge.socket}\n" for n, edge in enumerate(edges, 1))
    site.hosts(f"[edge]\n{lines}{hosts}")
    site.playbook(upgrade())


def test_a_roll_through_two_balancers_loses_no_request(site, start):
    edges = [start(), start()]
    fleet(site, *edges)
    site.playbook(upgrade("sleep 0.3"))
    with traffic(*(edge.port for edge in edges)) as answers:
        assert site.roll(*HOOKS).code == 0
    assert lost(answers) == 0
    assert set(answers) == {(path, name) for path in ("/", "/slow") for name in WEB}
    assert sorted(line for line in site.log if "end" in line) == [f"end {name}" for name in WEB]
    assert [(edge.out(), answering(edge.port)) for edge in edges] == [({}, set(WEB))] * 2


def test_the_same_roll_without_hooks_loses_requests(site, start):
    edges = [start(), start()]
    fleet(site, *edges)
    site.playbook(upgrade("sleep 0.3"))
    with traffic(*(edge.port for edge in edges)) as answers:
        assert site.roll().code == 0
    assert lost(answers) > 0


def test_what_an_operator_took_out_is_upgraded_and_stays_out(site, edge):
    fleet(site, edge, hosts="[web]\nweb[1:2]\nthird haproxy_server=web3\n")
    edge.ask("set server app/web1 state maint; set server api/web1 state drain; set server api/web3 state maint")
    found = edge.out()
    site.playbook(upgrade("await '[ -e go ]'"))
    roll = site.start(site.command(*HOOKS, "--limit", "web1,third"))
    wait_until(lambda: len(site.log) == 2)
    assert edge.out() == found | both(MAINT, "web3")
    (site.out / "go").touch()
    assert site.finish(roll).code == 0
    assert edge.out() == found == {"app/web1": MAINT, "api/web1": DRAIN, "api/web3": MAINT}


def test_a_standby_host_serves_during_the_stage_only(site, edge):
    fleet(site, edge, hosts="[web]\nweb2\n[spare]\nweb1\n")
    edge.reload(app="disabled", api="disabled")
    found = edge.out()
    site.playbook(upgrade("await '[ -e go ]'"))
    roll = site.start(site.command(*HOOKS, "--surge", "spare"))
    wait_until(lambda: site.log or roll.poll() is not None)
    during = answering(edge.port)
    (site.out / "go").touch()
    assert site.finish(roll).code == 0
    assert during == {"web1", "web3", "web4"}
    assert edge.out() == found


def test_a_check_run_changes_nothing_and_waits_for_nothing(site, edge, apps):
    fleet(site, edge)
    hold(apps["web1"], edge.port)
    assert site.roll(*HOOKS, "--check", "--limit", "web1").code == 0
    assert edge.out() == {}


def test_a_drain_that_times_out_is_undone_and_cuts_no_request(site, edge, apps):
    fleet(site, edge)
    request = hold(apps["web1"], edge.port)
    ran = site.roll(*HOOKS, "--limit", "web1", "-e", "haproxy_drain_timeout=0.5")
    assert (ran.code, site.log, edge.out()) == (2, [], {})
    assert "web1 still has 1 session(s) in app" in ran.said
    apps["web1"].release.set()
    assert request.result() == "web1"


def test_a_reload_in_the_drain_is_made_good_and_one_in_the_upgrade_fails_the_run(site, edge, apps):
    fleet(site, edge, hosts="[web]\nweb1\n")
    site.playbook(upgrade("await '[ -e go ]'"))
    request = hold(apps["web1"], edge.port)
    roll = site.start(site.command(*HOOKS))
    wait_until(lambda: edge.out() == both(DRAIN))
    edge.reload()
    wait_until(lambda: edge.out() == both(MAINT))
    assert ("web1" in answering(edge.port), site.log) == (False, [])
    apps["web1"].release.set()
    assert request.result() == "web1"

    wait_until(lambda: site.log)
    edge.reload()
    assert edge.out() == {}
    (site.out / "go").touch()
    ran = site.finish(roll)
    assert (ran.code, edge.out()) == (6, both(DRAIN))
    assert "web1 may have had traffic in app, api during its upgrade. HAProxy was reloaded" in ran.said
    assert (site.cli("resume").code, edge.out(), site.log) == (0, {}, ["start web1", "end web1"])


def test_a_run_that_is_killed_in_a_drain_is_resumed(site, edge, apps):
    fleet(site, edge, hosts="[web]\nweb1\n")
    edge.ask("set server api/web1 state maint")
    request = hold(apps["web1"], edge.port)
    roll = site.start(site.command(*HOOKS))
    wait_until(lambda: edge.out().get("app/web1") == DRAIN)
    kill(site, roll)
    apps["web1"].release.set()
    assert (request.result(), site.log, edge.out()) == ("web1", [], {"app/web1": DRAIN, "api/web1": MAINT})
    assert (site.cli("resume").code, site.log) == (0, ["start web1", "end web1"])
    assert edge.out() == {"api/web1": MAINT}


def test_an_unknown_name_stays_text_and_changes_nothing(site, edge):
    name = "web1 state maint; set server app/web2"
    fleet(site, edge, hosts=f"[web]\n'{name}'\n")
    ran = site.roll(*HOOKS)
    assert (ran.code, site.log, edge.out()) == (2, [], {})
    assert f"has no server {name!r}" in ran.said


def test_a_missing_socket_on_one_balancer_changes_none(site, edge):
    fleet(site, edge, hosts=f"edge2 haproxy_socket={edge.folder}/missing\n[web]\nweb1\n")
    ran = site.roll(*HOOKS)
    assert (ran.code, site.log, edge.out()) == (2, [], {})
    assert f"Cannot use HAProxy's socket {edge.folder}/missing" in ran.said


def test_a_state_file_carries_the_drain_over_a_reload(edge):
    pid = edge.step("drain")["pid"]
    (edge.folder / "state").write_text(edge.ask("show servers state"))
    edge.reload()
    assert edge.out() == both(MAINT)
    assert edge.step("restore", drained_pid=pid)["warnings"] == ""
    assert edge.out() == {}


def test_a_forgotten_drain_is_a_warning_on_request_and_for_a_host_that_was_left_out(edge):
    pid = edge.step("drain")["pid"]
    edge.reload()
    assert "forgot the drain" in edge.step("restore", drained_pid=pid, fail_on_reload=False)["warnings"]
    assert edge.out() == {}
    assert "had let it back in" in edge.step("drain", drained_pid=pid)["warnings"]


def test_the_process_from_before_a_reload_is_waited_for_as_its_sessions_do_not_show(edge, apps):
    request = hold(apps["web1"], edge.port)
    old = edge.pid()
    edge.reload()
    assert "app,web1,0,0,0," in edge.ask("show stat app 4 1")
    assert f"its old process {old} may still have sessions" in edge.step("drain", timeout=0.5)["msg"]
    apps["web1"].release.set()
    assert (request.result(), edge.step("drain")["failed"]) == ("web1", False)


def test_drain_admits_sticky_clients_so_it_ends_in_maint(edge, apps):
    edge.reload(app="on-marked-down shutdown-sessions")
    request = hold(apps["web1"], edge.port)
    drain = in_background(edge.step, "drain")
    wait_until(lambda: edge.out() == both(DRAIN))
    assert "web1" not in answering(edge.port)
    assert get(edge.port, Cookie="on=web1") == "web1"
    apps["web1"].release.set()
    assert (request.result(), drain.result()["failed"]) == ("web1", False)
    assert get(edge.port, Cookie="on=web1") in WEB[1:]


def test_sessions_are_closed_at_the_deadline_on_request(edge, apps):
    request = hold(apps["web1"], edge.port)
    result = edge.step("drain", timeout=0.3, close_sessions=True)
    assert (result["failed"], edge.out()) == (False, both(MAINT))
    assert "Closed the sessions" in result["warnings"]
    assert request.result().startswith("lost")


def test_haproxy_itself_clears_maint_on_drain_and_trusts_a_server_that_leaves_maint(edge, apps):
    assert ",no check," in edge.ask("show stat api 4 1")
    edge.ask("set server app/web1 state maint")
    apps["web1"].healthy = False
    assert "web1,0,0" in (stat := edge.ask("set server app/web1 state drain; show stat app 4 1"))
    assert ",DRAIN" in stat
    assert edge.out() == {"app/web1": DRAIN}
    wait_until(lambda: edge.status() == "DOWN")
    assert ",UP 1/3," in edge.ask("set server app/web1 state maint; set server app/web1 state ready; show stat app 4 1")


@pytest.mark.parametrize("api", ["", "track app/web1"])
def test_restore_sends_no_traffic_and_does_not_end_before_the_checks_pass(edge, apps, api):
    edge.reload(api=api)
    assert not edge.step("drain")["failed"]
    apps["web1"].healthy, checks = False, apps["web1"].checks
    restore = in_background(edge.step, "restore")
    wait_until(lambda: "web1" in answering(edge.port) or apps["web1"].checks > checks + 3)
    assert apps["web1"].checks > checks + 3
    assert not restore.done()
    apps["web1"].healthy = True
    assert not restore.result()["failed"]
    assert (edge.out(), answering(edge.port)) == ({}, set(WEB))


def test_a_server_that_fails_its_checks_is_drained_and_stays_in_maint_until_it_passes(edge, apps):
    apps["web1"].healthy = False
    wait_until(lambda: edge.status() == "DOWN")
    found = edge.step("probe")
    assert found["in_service"]
    assert "fails its health checks in app" in found["warnings"]
    assert not edge.step("drain")["failed"]
    assert "has not passed its health checks in app" in edge.step("restore", timeout=0.3)["msg"]
    assert edge.out() == both(MAINT)


def test_steps_can_be_repeated_and_restore_follows_half_a_drain(edge):
    edge.ask("set server app/web1 state drain")
    assert [edge.step("restore")["changed"], edge.out()] == [True, {}]
    assert [edge.step(step)["changed"] for step in ("drain", "drain", "restore", "restore")] == [True, False] * 2
    assert edge.out() == {}


@pytest.mark.parametrize("how", ["drain", "disabled"])
def test_what_an_operator_takes_out_during_the_upgrade_stays_out(edge, how):
    pid = edge.step("drain")["pid"]
    if how == "drain":
        edge.ask("set server app/web1 state drain")
    else:
        edge.reload(app="disabled")
    found = edge.out()
    assert "Someone else has drained or disabled web1 in app" in edge.step("restore", drained_pid=pid)["msg"]
    assert edge.out() == found


def test_the_probe_takes_weight_0_as_out_and_an_enabled_disabled_server_as_in(edge):
    edge.reload(app="weight 0", api="disabled")
    assert not edge.step("probe")["in_service"]
    edge.ask("set server api/web1 state ready")
    assert edge.step("probe")["backends"] == {"api": 4}


def test_a_backend_that_is_new_since_the_probe_fails_the_drain(edge):
    assert "came into service in api after the probe" in edge.step("drain", backends={"app": 0})["msg"]
    assert edge.out() == {}


def test_a_socket_with_all_its_places_taken_is_waited_for(edge):
    with ExitStack() as taken:
        for _ in range(10):
            link = taken.enter_context(socket.socket(socket.AF_UNIX))
            link.connect(str(edge.socket))
            link.sendall(b"prompt\n")
            link.recv(9)
        probe = in_background(edge.step, "probe")
        with pytest.raises(TimeoutError):
            probe.result(timeout=1)
    assert probe.result()["in_service"]


@pytest.mark.parametrize("name", ["web", "web1\ndisable server app/web2"])
def test_an_unknown_name_is_an_error_and_never_a_command(edge, name):
    message = edge.step("drain", server=name)["msg"]
    assert f"has no server {name!r}" in message
    assert "web1, web2, web3, web4" in message
    assert edge.out() == {}


def test_a_socket_below_level_admin_fails_the_probe(edge):
    assert edge.ask("set server app/web1 state maint", "user").strip() == "Permission denied"
    assert "`level admin`" in edge.step("probe", socket=edge.folder / "user")["msg"]
