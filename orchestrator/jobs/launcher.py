"""What ansible-runner starts in place of ansible-playbook.

Its standard input is a connection to the warm process. It sends its arguments there, and exits with the fork's code.
It is a shell because starting Python, even without its library, would be a quarter of what an idle host costs.
"""

import socket
from collections.abc import Sequence
from pathlib import Path

# Ctrl-C reaches the whole process group, but only the driver may act on it.
_SCRIPT = r"""trap '' HUP INT TERM; shift; printf '%s\0' "$@" '' >&0; read -r code; exit "${code:-255}" """


def command(warm_socket: Path, job_id: int, arguments: Sequence[str]) -> list[str]:
    """The file and the socket are there to tell a reader of `ps` whose shell this is."""
    return ["/bin/sh", "-c", _SCRIPT, __file__, str(warm_socket), str(job_id), *arguments]


def connect(connection: socket.socket, warm_socket: Path, stdout: int, stderr: int) -> None:
    """A shell cannot pass descriptors, so the job's are sent ahead of it."""
    connection.setblocking(True)
    connection.connect(str(warm_socket))
    socket.send_fds(connection, [b"."], [stdout, stderr])
