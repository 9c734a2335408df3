import os

from orchestrator.warm import shelf


def test_what_a_fork_puts_its_parent_gets():
    shared = shelf.Shelf()
    if not (pid := os.fork()):
        shared.put(b"key", b"value")
        os._exit(0)
    os.waitpid(pid, 0)

    assert (shared.get(b"key"), shared.get(b"other")) == (b"value", None)


def test_overlapped_entry_is_missing_and_never_wrong(monkeypatch):
    monkeypatch.setattr(shelf, "_PLACES", 256)
    shared, entries = shelf.Shelf(), {b"%d" % n: b"%d" % n * 9 for n in range(50)}
    for key, value in entries.items():
        shared.put(key, value)

    found = {key: value for key in entries if (value := shared.get(key)) is not None}

    assert b"49" in found
    assert found.items() < entries.items()
