"""What a job on a worker needs of the driver's machine, apart from turns, gates and prompts."""

import os
import threading
from functools import lru_cache
from pathlib import Path

from orchestrator.channel import CALLBACKS_SOCKET, Channel
from orchestrator.digests import tree_digest
from orchestrator.messages import AboutPaths, ForCallbacks, Refusal, SameFile
from orchestrator.path_questions import PATH_QUESTIONS


class Services:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._callbacks: Channel | None = None
        self._lock = threading.Lock()
        self._digest = lru_cache(maxsize=1000)(lambda path, only_files, _stamp: tree_digest(path, only_files))

    def serves(self, message: object) -> bool:
        return isinstance(message, AboutPaths | ForCallbacks | SameFile)

    def serve(self, message: object) -> object:
        if isinstance(message, AboutPaths):
            try:
                return [PATH_QUESTIONS[message.question](message.folder, path) for path in message.paths]
            except (OSError, ValueError) as error:
                return Refusal(str(error))
        if isinstance(message, SameFile):
            try:
                found = os.stat(message.path)
            except OSError:
                return message.digest is None
            stamp = object() if os.path.isdir(message.path) else (found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            return self._digest(message.path, message.only_files, stamp) == message.digest
        assert isinstance(message, ForCallbacks)
        with self._lock:
            try:
                self._callbacks = self._callbacks or Channel.connect(str(self._folder / CALLBACKS_SOCKET))
                return self._callbacks.ask(message.event)
            except (EOFError, OSError):
                return "", "A callback plugin ended the run, or its process died."

    def close(self) -> None:
        if self._callbacks:
            self._callbacks.close()
