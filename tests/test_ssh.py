"""A realistic playbook over real OpenSSH, with host keys checked."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.servers import sshd
from tests.site import BIN, play, sh

pytestmark = pytest.mark.oracle

HOSTS = {"web": ["web1", "web2", "web3"], "db": ["db1"], "edge": ["edge1", "edge2"]}
ADDRESSES = {host: f"127.0.1.{n}" for n, host in enumerate((host for hosts in HOSTS.values() for host in hosts), 1)}


@pytest.fixture
def remote(site, scratch):
    with sshd(scratch, list(ADDRESSES.values())) as port:
        groups = {
            group: {"hosts": {host: {"ansible_host": ADDRESSES[host]} for host in hosts}}
            for group, hosts in HOSTS.items()
        }
        shared = {"ansible_connection": "ssh", "ansible_port": port, "ansible_python_interpreter": sys.executable}
        site.write("hosts.ini", "")
        site.write("hosts.yml", {"all": {"vars": shared, "children": groups}})
        site.write(
            "ansible.cfg",
            f"""
            [defaults]
            private_key_file = {scratch}/key
            remote_tmp = {scratch}/remote
            [ssh_connection]
            ssh_args = -F none -o UserKnownHostsFile={scratch}/known_hosts -o ControlMaster=auto -o ControlPersist=60s
            control_path_dir = {scratch}
            pipelining = true
            """,
        )
        yield site


def test_a_realistic_playbook_leaves_what_ansible_playbook_leaves(remote):
    shutil.copytree(Path(__file__).with_name("shop"), remote.root, dirs_exist_ok=True)
    remote.write("password", "opensesame")
    vault = ["--vault-password-file", "password"]
    remote.write("secrets.yml", "database_password: from-a-file\n")
    remote.run([BIN / "ansible-vault", "encrypt", *vault, "secrets.yml"])
    token = remote.run([BIN / "ansible-vault", "encrypt_string", *vault, "-n", "api_token", "inline"]).stdout
    remote.write("group_vars/web.yml", token)

    def upgrade(command):
        shutil.rmtree(remote.out)
        for edge in HOSTS["edge"]:
            remote.write(f"out/{edge}.conf", "web1 up\nweb2 up\nweb3 up\n")
        assert remote.run(command).code == 0
        return remote.files()

    command = remote.command("-i", "hosts.yml", *vault)
    rolled = upgrade(command)
    # With one fork, since Ansible's own delegated edits race.
    assert rolled == upgrade([BIN / "ansible-playbook", *command[2:], "--forks", "1"])
    assert rolled["edge2.conf"] == "web1 up 127.0.1.1\nweb2 up 127.0.1.2\nweb3 up 127.0.1.3\n"
    assert rolled["web3/restarts"] == "web3 down\nweb3 down\n"
    assert "password = from-a-file\ntoken = inline\n" in rolled["web3/shop.conf"]


def test_a_host_whose_key_is_unknown_is_not_touched(remote, scratch):
    known = scratch / "known_hosts"
    known.write_text("".join(line for line in known.read_text().splitlines(True) if "127.0.1.2]" not in line))
    remote.playbook(play(sh("log $h"), serial=1))
    ran = remote.roll("-i", "hosts.yml")
    assert ran.code == 4
    assert remote.log == ["web1"]
    assert "Host key verification failed" in ran.stdout
