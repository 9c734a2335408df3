"""An upgrade that stops half way, so that a test can look at a real server while a host is out."""

from contextlib import suppress

import psutil

from tests.site import play, sh, wait_until

BROKEN_BECOME = ["--become", "--become-user", "nobody", "-e", "ansible_become_exe=/absent"]


def upgrade(site, hosts="web", serial=1):
    """A host waits while the file hold-HOST exists, and fails if fail-HOST does."""
    task = sh("""log $h; await "[ ! -e ../hold-$h ]"; [ ! -e ../fail-$h ]""")
    site.playbook(play(task, hosts=hosts, serial=serial))


def until(process, condition):
    """Waits for something that must happen while the run lasts."""
    wait_until(lambda: process.poll() is not None or condition())
    assert process.poll() is None, process.communicate()


def cut_power(site, process):
    tree = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for end in (psutil.Process.suspend, psutil.Process.kill):
        for each in tree:
            with suppress(psutil.NoSuchProcess):
                end(each)
    site.finish(process)
    wait_until(lambda: not site.processes())
