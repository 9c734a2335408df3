"""App servers on loopback that fail requests while they are upgraded, and clients that count what is lost."""

import http.client
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from tests.site import PATIENCE, play, sh, wait_until

SLOW = 1.5
MOST_REQUESTS = 10_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        app = self.server
        if self.path == "/health":
            # The checks pass during an upgrade, so only a drain can keep requests away.
            good = app.healthy
        else:
            upgrades, good = app.upgrades(), not app.upgrading()
            if self.path == "/slow":
                time.sleep(SLOW)
            elif self.path == "/held":
                app.holding.set()
                app.release.wait(PATIENCE)
            # A request in progress does not outlive the start of an upgrade.
            good = good and app.upgrades() == upgrades
        self.send_response(200 if good else 500)
        self.send_header("Content-Length", str(len(app.name)))
        self.end_headers()
        self.wfile.write(app.name.encode())
        if self.path == "/health":
            app.checks += 1

    def log_message(self, *_):
        pass


class App(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, site, name):
        super().__init__(("127.0.0.1", 0), Handler)
        self.site, self.name, self.address = site, name, f"127.0.0.1:{self.server_port}"
        self.healthy, self.checks = True, 0
        self.holding, self.release = threading.Event(), threading.Event()

    def upgrades(self):
        return self.site.log.count(f"start {self.name}")

    def upgrading(self):
        return [line for line in self.site.log if line.endswith(f" {self.name}")][-1:] == [f"start {self.name}"]

    def handle_error(self, *_):
        """A balancer hangs up on its health checks."""


@contextmanager
def serving(site, *names):
    apps = {name: App(site, name) for name in names}
    for app in apps.values():
        threading.Thread(target=app.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield apps
    finally:
        for app in apps.values():
            app.release.set()
            app.shutdown()
            app.server_close()


def get(port, path="/", **headers):
    """The name of the host that answered, or what went wrong. It never tries again."""
    link = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        link.request("GET", path, headers=headers)
        reply = link.getresponse()
        return reply.read().decode() if reply.status == 200 else f"lost: {reply.status}"
    except (OSError, http.client.HTTPException) as error:
        return f"lost: {type(error).__name__}"
    finally:
        link.close()


def answering(port):
    return {get(port) for _ in range(16)}


def in_background(function, *args, **keywords):
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *args, **keywords)
    pool.shutdown(wait=False)
    return future


def hold(app, port):
    """A request through the balancer that stays in progress on `app` until its `release` is set."""
    request = in_background(get, port, "/held", Host=app.name)
    assert app.holding.wait(PATIENCE)
    return request


@contextmanager
def traffic(*ports):
    """Yields a count of (path, answer), complete once the block ends."""
    answers, seen, stop = Counter(), [], threading.Event()
    deadline = time.monotonic() + 2 * PATIENCE

    def client(port, path):
        while not stop.wait(0.05) and len(seen) < MOST_REQUESTS and time.monotonic() < deadline:
            seen.append((path, get(port, path)))
        return stop.is_set()

    clients = [in_background(client, port, path) for port in ports for path in ["/", *["/slow"] * 6]]
    try:
        wait_until(lambda: len(seen) > 10)
        yield answers
    finally:
        stop.set()
        lasted = [client.result() for client in clients]
    assert all(lasted), "the traffic ended before the roll did"
    answers.update(seen)
    print(f"sent {len(seen)}, slow {sum(path == '/slow' for path, _ in seen)}, lost {lost(answers)}")


def lost(answers):
    return sum(count for (_, answer), count in answers.items() if answer.startswith("lost"))


def upgrade(during="true", serial=2):
    """The play that the app servers take for an upgrade."""
    return play(sh("log start $h"), sh(during), sh("log end $h"), serial=serial)


def kill(site, roll):
    """As a power cut would: the run and all that it started, with no time to tidy up."""
    tree = [psutil.Process(roll.pid), *psutil.Process(roll.pid).children(recursive=True)]
    for action in (psutil.Process.suspend, psutil.Process.kill):
        for process in tree:
            with suppress(psutil.NoSuchProcess):
                action(process)
    site.finish(roll)
    wait_until(lambda: not any(map(is_alive, tree)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
