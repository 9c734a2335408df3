"""Real servers, started on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.site import wait_until


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
    return path or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port, address="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


@contextmanager
def running(command, port, address="127.0.0.1", **options):
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, **options)
    try:
        wait_until(lambda: server.poll() is not None or is_listening(port, address))
        assert server.poll() is None, f"{command[0]} did not start"
        yield server
    finally:
        with suppress(psutil.Error):
            for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                with suppress(psutil.Error):
                    process.kill()
        server.wait()


@contextmanager
def sshd(folder, addresses):
    """Yields the port. `folder` gets the user's `key`, and a `known_hosts` with every address."""
    binary, port = program("sshd"), free_port()
    for name in ("key", "host_key"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    host_key = (folder / "host_key.pub").read_text()
    (folder / "known_hosts").write_text("".join(f"[{address}]:{port} {host_key}" for address in addresses))
    settings = [
        *(f"ListenAddress {address}:{port}" for address in addresses),
        f"HostKey {folder}/host_key",
        f"AuthorizedKeysFile {folder}/key.pub",
        f"AllowUsers {getpass.getuser()}",
        # The user's own shell start-up files would run before every module, and can take longer than it.
        f"SetEnv HOME={folder}",
        "PidFile none",
        "StrictModes no",
        "PasswordAuthentication no",
        "KbdInteractiveAuthentication no",
        "MaxStartups 100",
        "MaxSessions 100",
        "Subsystem sftp internal-sftp",
    ]
    (folder / "sshd_config").write_text("\n".join(settings) + "\n")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with running([binary, "-D", "-E", folder / "sshd.log", "-f", folder / "sshd_config"], port, addresses[0]):
        yield port
