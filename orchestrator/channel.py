"""Messages over a Unix socket in the run's private folder."""

import io
import os
import pickle
import socket
from contextlib import suppress
from enum import Enum
from multiprocessing.connection import Connection
from typing import Any, Self

CALLBACKS_SOCKET = "callbacks"
DRIVER_SOCKET = "driver"
WARM_SOCKET = "warm"


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Ansible's strings are subclasses, and unpickling one would import Ansible into the caller's process.
        if isinstance(value, str) and not isinstance(value, Enum):
            return str, ("".join((value, "")),)
        return NotImplemented


class Channel:
    """Raises EOFError or OSError once the other end has gone."""

    def __init__(self, connected: socket.socket) -> None:
        # A caller's default timeout would make the socket non-blocking.
        connected.setblocking(True)
        self._connection = Connection(connected.detach())

    @classmethod
    def connect(cls, path: str) -> Self:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(path)
            return cls(client)

    def send(self, message: object) -> None:
        buffer = io.BytesIO()
        _PlainPickler(buffer, pickle.HIGHEST_PROTOCOL).dump(message)
        self._connection.send_bytes(buffer.getbuffer())

    def receive(self) -> Any:
        return self._connection.recv()

    def ask(self, message: object) -> Any:
        self.send(message)
        return self.receive()

    def send_descriptors(self, descriptors: list[int]) -> None:
        with self._socket() as same:
            socket.send_fds(same, [b"d"], descriptors)

    def receive_descriptors(self, count: int) -> list[int]:
        with self._socket() as same:
            return socket.recv_fds(same, 1, count)[1]

    def hang_up(self) -> None:
        """End the conversation, even where a fork or another thread still has the descriptor."""
        with suppress(OSError), self._socket() as same:
            same.shutdown(socket.SHUT_RDWR)

    def fileno(self) -> int:
        return self._connection.fileno()

    def close(self) -> None:
        self._connection.close()

    def _socket(self) -> socket.socket:
        same = socket.socket(fileno=os.dup(self.fileno()))
        # A caller's default timeout has just made it non-blocking, for both descriptors.
        same.setblocking(True)
        return same


def listen(path: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.setblocking(True)
    listener.bind(path)
    listener.listen(socket.SOMAXCONN)
    return listener
