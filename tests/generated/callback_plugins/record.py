"""Writes down every result, and how many workers were forked for each task."""

import json
import os

from ansible.plugins.callback import CallbackBase

KEYWORDS = """become become_user check_mode connection delay diff ignore_errors ignore_unreachable no_log poll port
    remote_user retries run_once throttle timeout""".split()  # noqa: SIM905


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "record"

    def __init__(self):
        super().__init__()
        self.task = None
        os.register_at_fork(after_in_parent=lambda: self.write("forks", self.task))

    def write(self, file, line):
        with open(os.path.join(os.environ["SITE"], file), "a") as opened:
            print(line, file=opened)

    def v2_runner_on_start(self, host, task):
        self.task = task.name

    def v2_playbook_on_include(self, included):
        self.write(f"out/{included._hosts[0].name}.results", f"included {included._filename} {included._vars}")

    def record(self, event, result):
        task = result._task
        returned = json.loads(self._dump_results(result._result))
        notices = [str(result._result.get(kind)) for kind in ("warnings", "deprecations")]
        line = [task.name, event, returned, notices, {name: repr(getattr(task, name)) for name in KEYWORDS}]
        self.write(f"out/{result._host.name}.results", json.dumps(line, sort_keys=True))


for name in ("on_ok", "on_failed", "on_skipped", "item_on_ok", "item_on_failed", "item_on_skipped", "retry"):
    setattr(CallbackModule, f"v2_runner_{name}", lambda self, result, name=name, **_: self.record(name, result))
