"""Memory that the warm process shares with all of its forks, for what one of them has worked out for the others.

It takes no lock, so a job that is killed cannot hold the others up. An entry lies where its key's hash points. One that
another has overlapped, or that is half written, fails its checksum and reads as missing.
"""

import hashlib
import mmap
import struct

_PLACES = 1 << 26
_LARGEST = 1 << 20
_HEADER = struct.Struct("16sI")


class Shelf:
    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, _PLACES + _HEADER.size + _LARGEST)

    def get(self, key: bytes) -> bytes | None:
        place = _place(key)
        checksum, size = _HEADER.unpack_from(self._memory, place)
        start = place + _HEADER.size
        value = self._memory[start : start + min(size, _LARGEST)]
        return value if checksum == _digest(key, value) else None

    def put(self, key: bytes, value: bytes) -> None:
        if len(value) <= _LARGEST:
            place, entry = _place(key), _HEADER.pack(_digest(key, value), len(value)) + value
            self._memory[place : place + len(entry)] = entry


def _place(key: bytes) -> int:
    return int.from_bytes(_digest(key)) % _PLACES


def _digest(key: bytes, value: bytes = b"") -> bytes:
    return hashlib.blake2b(len(key).to_bytes(8) + key + value, digest_size=16).digest()
