"""Tells whether playbooks, roles and hooks are the same as before, or as on another machine."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping

# A role's files can include whole releases, and reading those would delay every run.
_LARGEST_READ = 1 << 20
# What tools and editors leave, also beside a file that is merely open.
_LITTER = re.compile(r"\.(git|hg|svn|DS_Store)|__pycache__|\..*\.sw.|\.?#.*|.*~")


def digests(files: Iterable[str], folders: Iterable[str], *, whole: bool = False) -> dict[str, str]:
    """Unless `whole`, a large file is judged by its size and time, and it is all one whether a file is executable."""
    found = {
        path: _digest(path, whole) for path in {*files, *(path for folder in folders for path in _paths_in(folder))}
    }
    return {path: digest for path, digest in found.items() if digest}


def tree_digest(path: str, only_files: bool = False) -> str | None:
    """Of a file, or of everything in a folder."""
    if only_files:
        found = digests([], [path], whole=True)
    else:
        found = {each: _entry(each) for each in (path, *_paths_in(path)) if os.path.exists(each)}
    return hashlib.sha256(ascii(sorted(found.items())).encode()).hexdigest() if found else None


def differences(before: Mapping[str, str], folders: Iterable[str]) -> list[str]:
    now = digests(before, folders)
    return [
        f"{path} {'was added' if path not in before else 'was removed' if path not in now else 'has changed'}"
        for path in sorted({*before, *now})
        if before.get(path) != now.get(path)
    ]


def _paths_in(folder: str) -> Iterator[str]:
    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        is_new = (real := os.path.realpath(parent)) not in seen
        seen.add(real)
        folders[:] = sorted(name for name in folders if is_new and not _LITTER.fullmatch(name))
        kept = (name for name in names if is_new and not _LITTER.fullmatch(name))
        yield from (os.path.join(parent, name) for name in (*folders, *kept))


def _entry(path: str) -> str:
    if not os.path.isfile(path):
        return "folder" if os.path.isdir(path) else "special"
    # A file that cannot be read is like no other.
    return _digest(path, whole=True) or os.urandom(16).hex()


def _digest(path: str, whole: bool) -> str | None:
    try:
        is_shared_memory = whole and path.startswith("/dev/shm/")
        if not os.path.isfile(path) or (path.startswith(("/dev/", "/proc/")) and not is_shared_memory):
            return None
        if (found := os.stat(path)).st_size > _LARGEST_READ and not whole:
            return f"{found.st_size} {found.st_mtime_ns}"
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return f"{digest} executable" if whole and found.st_mode & stat.S_IXUSR else digest
    except OSError:
        return None
