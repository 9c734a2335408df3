"""Where the warm process starts: makes it safe to import Ansible, then serves the driver."""

import gc
import locale
import os
import shutil
import socket
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from orchestrator.channel import Channel
from orchestrator.messages import Refusal

TESTED = ((2, 18), (2, 22))
TRY_UNTESTED = "ANSIBLE_ROLL_UNTESTED_CORE"
# Objects between collections. At Python's 700, much of loading Ansible and a large inventory is spent in collecting.
_COLLECT_EVERY = 10_000


def main(folder: str, descriptor: str) -> None:
    gc.set_threshold(_COLLECT_EVERY)
    os.set_inheritable(int(descriptor), False)
    driver = Channel(socket.socket(fileno=int(descriptor)))
    try:
        _, (sources,) = driver.receive()
        if problem := _import_ansible(Path(folder)):
            driver.send(Refusal(problem))
            return
        from orchestrator.warm.server import Server

        Server(Path(folder), driver).serve(sources)
    except (EOFError, ConnectionError):
        pass
    except KeyboardInterrupt:
        return
    with suppress(OSError):
        # If the driver was killed, nobody else will.
        if os.getppid() != _DRIVER:
            shutil.rmtree(folder, ignore_errors=True)


_DRIVER = os.getppid()


def _import_ansible(folder: Path) -> str | None:
    from ansible.release import __version__

    oldest, newest = (".".join(map(str, version)) for version in TESTED)
    version = tuple(int(part) for part in __version__.split(".")[:2])
    if version < TESTED[0] or (version > TESTED[1] and not os.environ.get(TRY_UNTESTED)):
        return (
            f"ansible-core {__version__} is installed, but this ansible-roll is tested with {oldest} to {newest} and "
            f"relies on their internals. Upgrade ansible-roll, or run: pip install 'ansible-core=={newest}.*'. "
            f"To try a newer one at your own risk, set {TRY_UNTESTED}=1."
        )
    _use_utf8()
    if sys.stdin is None or not os.get_blocking(0):
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.set_inheritable(0, True)
        sys.stdin = open(0)  # noqa: SIM115
    # Ansible looks for its other programs beside this one, and cron's PATH does not have them.
    beside = shutil.which("ansible-playbook", path=sysconfig.get_path("scripts"))
    sys.argv = [beside or shutil.which("ansible-playbook") or "ansible-playbook"]
    try:
        import ansible.cli.playbook  # noqa: F401
    except (SystemExit, Exception) as error:
        said = (folder / "stderr").read_text(errors="replace").partition("Traceback")[0].strip()
        return f"Ansible could not start. Check ansible.cfg and the ANSIBLE_ variables.\n{said or error}"
    return None


def _use_utf8() -> None:
    """Ansible exits in any other locale, and cron seldom sets one."""
    for name in ("", "C.UTF-8", "en_US.UTF-8"):
        with suppress(locale.Error, ValueError):
            locale.setlocale(locale.LC_ALL, name)
            if (locale.getlocale()[1] or "").lower().replace("-", "") == "utf8":
                if name:
                    os.environ["LC_ALL"] = name
                return
