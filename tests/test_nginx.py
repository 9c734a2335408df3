"""The nginx hooks, against real nginx processes."""

import getpass
import signal
import socket
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from tests.hook_modules import run_module
from tests.servers import free_port, program, running
from tests.site import wait_until
from tests.traffic import answering, get, hold, kill, lost, serving, traffic, upgrade

WEB = ["web1", "web2", "web3", "web4"]
OTHERS = set(WEB[1:])
HOOKS = ["--hooks", "nginx", "--balancers", "edge"]
# No second try on another server, so that nothing hides a lost request.
CONFIG = """
daemon off;
user {user};
worker_processes 2;
pid {folder}/pid;
error_log {folder}/error.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}/temp; proxy_temp_path {folder}/temp; fastcgi_temp_path {folder}/temp;
    uwsgi_temp_path {folder}/temp; scgi_temp_path {folder}/temp;
    proxy_next_upstream off;
    include conf.d/*.conf;
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass http://app; }}
        location /slow {{ proxy_pass http://api; }}
    }}
}}
"""
EVERY = "    server @web1;\n    server @web2;\n    server @web3;\n    server @web4;\n"
UPSTREAMS = f"upstream app {{\n{EVERY}}}\nupstream api {{\n{EVERY}}}\n"


class Nginx:
    def __init__(self, folder, apps):
        self.folder, self.apps, self.port = folder, apps, free_port()
        self.conf, self.upstreams = folder / "nginx.conf", folder / "conf.d" / "upstreams.conf"
        self.upstreams.parent.mkdir(parents=True)
        self.conf.write_text(CONFIG.format(folder=folder, port=self.port, user=getpass.getuser()))
        self.upstreams.write_bytes(self.filled(UPSTREAMS))
        self.command = [program("nginx"), "-e", str(folder / "error.log")]

    def filled(self, text):
        """`@web1` is that host's address."""
        for name, app in self.apps.items():
            text = text.replace(f"@{name}", app.address)
        return text.encode("latin-1")

    def accepting(self):
        titles = {child.pid: child.as_dict(["cmdline"])["cmdline"] for child in self.process.children()}
        return {pid for pid, title in titles.items() if title and "shutting" not in " ".join(title)}

    def load(self, text):
        self.upstreams.write_bytes(self.filled(text))
        before = self.accepting()
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: ignoring_exits(lambda: (now := self.accepting()) and now.isdisjoint(before)))

    def files(self):
        return {path: path.read_bytes() for path in self.upstreams.parent.iterdir()}

    def wrapper(self, script):
        """An nginx_command that does something else first."""
        (self.folder / "wrapper").write_text(f'{script}\nexec {" ".join(self.command)} "$@"\n')
        return f"sh {self.folder}/wrapper"

    def step(self, step, **arguments):
        defaults = {"conf": self.conf, "server": [self.apps["web1"].address], "command": " ".join(self.command)}
        return run_module("nginx", "nginx_upstream", step=step, **defaults | arguments)


def ignoring_exits(look):
    try:
        return look()
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def apps(site):
    with serving(site, *WEB) as made:
        yield made


@pytest.fixture
def start(apps, tmp_path):
    with ExitStack() as stack:

        def started(name):
            made = Nginx(tmp_path / name, apps)
            made.process = psutil.Process(stack.enter_context(running([*made.command, "-c", made.conf], made.port)).pid)
            wait_until(lambda: len(made.accepting()) == 2)
            return made

        yield started


@pytest.fixture
def edge(start):
    return start("edge1")


def fleet(site, *edges, web=WEB, spare=()):
    lines = ["[edge]"]
    lines += [
        f"{e.folder.name} nginx_conf={e.conf} nginx_pid_file={e.folder}/pid nginx_command='{' '.join(e.command)}'"
        for e in edges
    ]
    for group, names in {"web": web, "spare": spare}.items():
        lines += [f"[{group}]", *(f"{name} nginx_server={edges[0].apps[name].address}" for name in names)]
    site.hosts("\n".join(lines) + "\n")
    site.playbook(upgrade())


def roll_and_look(site, look, *args, hosts=1):
    """How the roll ended, and what `look` gave while that many hosts were being upgraded."""
    site.playbook(upgrade("await '[ -e go ]'"))
    roll = site.start(site.command(*HOOKS, *args))
    try:
        wait_until(lambda: len(site.log) >= hosts or roll.poll() is not None)
        seen = look()
    finally:
        (site.out / "go").touch()
        ran = site.finish(roll)
    return ran, seen


def test_a_roll_through_two_balancers_loses_no_request(site, start):
    edges = [start("edge1"), start("edge2")]
    fleet(site, *edges)
    site.playbook(upgrade("sleep 0.3"))
    found = [edge.files() for edge in edges]
    with traffic(*(edge.port for edge in edges)) as answers:
        assert site.roll(*HOOKS).code == 0
    assert lost(answers) == 0
    assert set(answers) == {(path, name) for path in ("/", "/slow") for name in WEB}
    assert sorted(line for line in site.log if "end" in line) == [f"end {name}" for name in WEB]
    assert [edge.files() for edge in edges] == found
    assert [answering(edge.port) for edge in edges] == [set(WEB)] * 2


def test_the_same_roll_without_hooks_loses_requests(site, start):
    edges = [start("edge1"), start("edge2")]
    fleet(site, *edges)
    site.playbook(upgrade("sleep 0.3"))
    with traffic(*(edge.port for edge in edges)) as answers:
        assert site.roll().code == 0
    assert lost(answers) > 0


def test_a_host_waits_for_old_workers_without_holding_the_balancer(site, edge, apps):
    fleet(site, edge, web=["web1", "web2"])
    edge.load(UPSTREAMS.replace("@web1;", "@web1 weight=9;"))
    request = hold(apps["web1"], edge.port)
    roll = site.start(site.command(*HOOKS))
    wait_until(lambda: edge.upstreams.read_text().count("down") == 4 or roll.poll() is not None)
    wait_until(lambda: answering(edge.port) == {"web3", "web4"} or roll.poll() is not None)
    started = site.log
    apps["web1"].release.set()
    assert (site.finish(roll).code, started, request.result()) == (0, [], "web1")


def test_a_drain_that_times_out_is_undone_and_cuts_no_request(site, edge, apps):
    fleet(site, edge, web=["web1"])
    edge.load(UPSTREAMS.replace("@web1;", "@web1 weight=9;"))
    found, request = edge.files(), hold(apps["web1"], edge.port)
    ran = site.roll(*HOOKS, "-e", "nginx_drain_timeout=0.2")
    assert (ran.code, site.log, edge.files()) == (2, [], found)
    assert "still have connections after 0.2s" in ran.said
    assert "web1" in answering(edge.port)
    apps["web1"].release.set()
    assert request.result() == "web1"


def test_what_an_operator_marked_down_is_upgraded_and_stays_down(site, edge):
    fleet(site, edge, web=["web1", "web2"])
    edge.load(UPSTREAMS.replace("@web1;", "@web1 down;").replace("@web2;", "@web2 down;", 1))
    found = edge.files()
    ran, during = roll_and_look(site, lambda: edge.upstreams.read_text().count("down"), hosts=2)
    assert (ran.code, during, len(site.log)) == (0, 4, 4)
    assert (edge.files(), answering(edge.port)) == (found, {"web3", "web4"})


def test_a_standby_host_serves_during_the_stage_only(site, edge):
    fleet(site, edge, web=["web2"], spare=["web1"])
    edge.load(UPSTREAMS.replace("@web1;", "@web1\tdown max_fails=2;"))
    found = edge.files()
    ran, during = roll_and_look(site, lambda: answering(edge.port), "--surge", "spare")
    assert (ran.code, during) == (0, {"web1", "web3", "web4"})
    assert (edge.files(), answering(edge.port)) == (found, OTHERS)


def test_a_file_that_is_rewritten_during_the_upgrade_is_reported(site, edge):
    fleet(site, edge, web=["web1"])
    ran, _ = roll_and_look(site, lambda: edge.load(UPSTREAMS))
    assert ran.code == 0
    assert "may have had traffic during its upgrade" in " ".join(ran.said.split())


def test_a_check_run_changes_nothing(site, edge):
    fleet(site, edge, web=["web1"])
    found = (edge.files(), edge.accepting())
    assert site.roll(*HOOKS, "--check").code == 0
    assert (edge.files(), edge.accepting()) == found


def test_a_host_goes_by_its_inventory_name_and_an_unknown_one_changes_nothing(site, edge):
    fleet(site, edge, web=[])
    name = f"web9; touch {site.out}/ran"
    site.write("hosts.ini", (site.root / "hosts.ini").read_text() + f"[web]\n'{name}'\n")
    found = (edge.files(), edge.accepting())
    ran = site.roll(*HOOKS)
    assert (ran.code, site.files(), (edge.files(), edge.accepting())) == (2, {}, found)
    assert f"has a server {name!r}. Set nginx_server" in ran.said


def test_a_run_that_is_killed_in_an_upgrade_is_resumed(site, edge):
    fleet(site, edge, web=["web1"])
    site.playbook(upgrade("await '[ -e go ]'"))
    found, roll = edge.files(), site.start(site.command(*HOOKS))
    wait_until(lambda: site.log)
    kill(site, roll)
    assert answering(edge.port) == OTHERS
    (site.out / "go").touch()
    assert (site.cli("resume").code, site.log) == (0, ["start web1", "start web1", "end web1"])
    assert edge.files() == found
    assert answering(edge.port) == set(WEB)


# `^` is where the mark belongs.
SAVED = {
    "crlf and tabs": "\r\n\tserver\t@web1\tweight=2 max_fails=3^\t;\r\n\tserver @web2;\r\n",
    "one line": "server @web2;server @web1^;server @web1 backup^;",
    "comments": "# caf\xe9's { server @web1;\nserver @web1^ # down; for now\n; server @web2; #server @web1 down;\n",
    "quotes and line breaks": "\"server\"\n'@web1'^;\nserver\n  @web2\n;",
    "already down once": "server @web1 down; server @web1^; server @web2;",
}


@pytest.mark.parametrize("body", SAVED.values(), ids=SAVED)
def test_only_the_hosts_directives_change_and_they_end_as_they_began(edge, body):
    decoys = "map $host $x { server @web1; a#b '} \\' upstream x {'; default a${host}b; }\n"
    text = f"{decoys}upstream app{{{body}}}upstream api {{{body}}}{decoys.replace('$x', '$y').strip()}"
    edge.load(text.replace("^", ""))
    found = edge.files()
    assert edge.step("drain")["changed"]
    assert edge.upstreams.read_bytes() == edge.filled(text.replace("^", ' "down"'))
    assert answering(edge.port) == {"web2"}
    assert edge.step("restore")["changed"]
    assert (edge.files(), answering(edge.port)) == (found, {"web1", "web2"})


def test_a_linked_list_that_two_upstreams_include_keeps_its_link_and_mode(edge):
    servers, link = edge.folder / "servers", edge.folder / "link"
    servers.write_bytes(edge.filled(EVERY))
    servers.chmod(0o640)
    link.symlink_to(servers)
    edge.load("upstream app { include link; } upstream api { include 'link'; }")
    assert not edge.step("drain")["failed"]
    assert (servers.read_text().count("down"), answering(edge.port)) == (1, OTHERS)
    assert not edge.step("restore")["failed"]
    assert (servers.read_bytes(), link.is_symlink(), servers.stat().st_mode & 0o777) == (
        edge.filled(EVERY),
        True,
        0o640,
    )


def test_a_name_without_a_port_is_every_port_of_exactly_that_address(edge):
    text = UPSTREAMS + "upstream idle { server 127.0.0.2:81^; server 127.0.0.2^; server 127.0.0.22:81; }"
    edge.load(text.replace("^", ""))
    assert not edge.step("drain", server=["127.0.0.2"])["failed"]
    assert edge.upstreams.read_bytes() == edge.filled(text.replace("^", ' "down"'))


def test_the_last_server_is_refused_because_nginx_would_accept_it_and_serve_errors(edge):
    edge.load(f"upstream app {{ server @web1; server @web2 down; }} upstream api {{ {EVERY} }}")
    found = edge.files()
    assert "last server in service in upstream app," in edge.step("drain")["msg"]
    assert (edge.files(), edge.step("restore")["changed"]) == (found, False)
    assert not edge.step("drain", may_empty=["app"])["failed"]
    assert get(edge.port) == "lost: 502"


def test_a_failed_test_undoes_only_the_edit(edge):
    found, workers = edge.upstreams.read_bytes(), edge.accepting()
    result = edge.step("drain", command=edge.wrapper(f"sed -i '1i typo;' {edge.upstreams}"))
    assert 'unknown directive "typo"' in result["msg"]
    assert edge.upstreams.read_bytes() == b"typo;\n" + found
    # The host never left, so the broken file must not fail its restore.
    assert not edge.step("restore")["failed"]
    assert edge.accepting() == workers


def test_a_reload_that_nginx_turns_down_after_a_good_test_is_noticed(edge):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        found = edge.filled(f"{UPSTREAMS} server {{ listen 127.0.0.1:{taken.getsockname()[1]}; }}")
        edge.upstreams.write_bytes(found)
        for option in (["-t"], ["-s", "reload"]):
            assert subprocess.run([*edge.command, "-c", edge.conf, *option]).returncode == 0
        assert "did not replace its workers" in edge.step("drain", reload_timeout=0.5)["msg"]
        assert (edge.upstreams.read_bytes(), answering(edge.port)) == (found, set(WEB))


def test_a_crash_between_the_edit_and_the_reload_is_made_good(edge):
    found, crash = edge.files(), edge.wrapper("kill -9 $PPID; exit")
    assert edge.step("drain", command=crash)["failed"]
    assert (edge.files() != found, answering(edge.port)) == (True, set(WEB))
    probe = edge.step("probe")
    assert probe["in_service"]
    assert "by an earlier drain" in probe["warnings"]
    assert not edge.step("drain")["failed"]
    assert answering(edge.port) == OTHERS

    assert edge.step("restore", command=crash)["failed"]
    assert (edge.files(), answering(edge.port)) == (found, OTHERS)
    assert [edge.step("restore")["changed"] for _ in range(2)] == [True, False]
    assert answering(edge.port) == set(WEB)


def test_a_down_that_an_operator_adds_during_the_upgrade_stays(edge):
    assert not edge.step("drain")["failed"]
    edge.upstreams.write_text(edge.upstreams.read_text().replace('"down"', '"down" down'))
    assert "Someone else has marked" in edge.step("restore")["msg"]
    assert edge.upstreams.read_bytes() == edge.filled(UPSTREAMS.replace("@web1", "@web1 down"))
    assert answering(edge.port) == OTHERS


def test_a_wrong_path_is_an_error_that_names_its_variable(edge):
    found = edge.files()
    assert "Check nginx_conf" in edge.step("drain", conf=edge.folder / "missing")["msg"]
    (edge.folder / "copy.conf").write_bytes(edge.conf.read_bytes())
    assert f"runs on {edge.conf}, not" in edge.step("drain", conf=edge.folder / "copy.conf")["msg"]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (edge.folder / "stale").write_text(str(bystander.pid))
        for name in ("missing", "stale"):
            assert "set nginx_pid_file" in edge.step("drain", pid_file=edge.folder / name)["msg"]
    assert (edge.files(), bystander.returncode) == (found, 0)
