"""A job's requests to the driver."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NoReturn

from orchestrator.channel import DRIVER_SOCKET, Channel
from orchestrator.errors import RollError
from orchestrator.messages import TurnWanted, WrongMachine


class Link:
    """Each request has a connection of its own, so that the job's workers can ask too."""

    def __init__(self, folder: Path, job_id: int) -> None:
        self._path = str(folder / DRIVER_SOCKET)
        self._job_id = job_id

    def open(self, message: object) -> tuple[Channel, Any]:
        channel = Channel.connect(self._path)
        return channel, channel.ask((self._job_id, message))

    def ask(self, message: object) -> Any:
        channel, answer = self.open(message)
        channel.close()
        return answer

    def give_up(self, reason: str) -> NoReturn:
        """On a worker. The driver ends the job, since an error could be ignored or rescued."""
        self.ask(WrongMachine(reason))
        raise RollError(reason)

    @contextmanager
    def turn(self, wanted: TurnWanted) -> Iterator[None]:
        channel, _ = self.open(wanted)
        with closing(channel):
            try:
                yield
            finally:
                channel.hang_up()
