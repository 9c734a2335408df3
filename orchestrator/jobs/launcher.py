"""What ansible-runner starts in place of ansible-playbook: launcher.py SOCKET JOB --limit HOST.

It hands its descriptors and arguments to the warm process and exits with the fork's code.
It runs once for every job, so it imports only what is built into the interpreter.
"""

import _socket
import sys

DIED = 255


def main(path: str, arguments: list[str]) -> int:
    connection = _socket.socket(_socket.AF_UNIX)
    descriptors = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
    message = "\0".join(arguments).encode(sys.getfilesystemencoding(), "surrogateescape")
    try:
        connection.connect(path)
        connection.sendmsg([message], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
        code = connection.recv(1)
    except OSError:
        return DIED
    return code[0] if code else DIED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
