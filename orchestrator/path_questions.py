"""What Ansible's searches, filters and tests ask about a path without reading it, by their functions' names."""

import glob
import os
from collections.abc import Callable

Question = Callable[[str, str], object]
"""Takes the folder in which a relative path starts, and the path."""


def _test(function: Callable[[str], bool]) -> Question:
    return lambda folder, path: bool(path) and function(os.path.join(folder, path))


def _fileglob(folder: str, pattern: str) -> list[str]:
    return [match for match in glob.glob(pattern, root_dir=folder) if os.path.isfile(os.path.join(folder, match))]


PATH_QUESTIONS: dict[str, Question] = {
    **{name: _test(getattr(os.path, name)) for name in ("exists", "isdir", "isfile", "islink", "ismount", "lexists")},
    "fileglob": _fileglob,
    "realpath": lambda folder, path: os.path.realpath(os.path.join(folder, path)),
}
