"""A program in a real pseudo-terminal, and what a person would see there."""

import time

import pexpect
import pyte

from tests.site import PATIENCE


class Screen:
    def __init__(self, command, cwd, env, rows=24, columns=80):
        env = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES")}
        program, *arguments = map(str, command)
        self.process = pexpect.spawn(program, arguments, cwd=cwd, env=env, dimensions=(rows, columns))
        self.emulated = pyte.HistoryScreen(columns, rows, history=10_000)
        self.raw = b""
        self._stream = pyte.ByteStream(self.emulated)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.emulated.display).rstrip()

    @property
    def with_history(self):
        width = range(self.emulated.columns)
        gone = ("".join(line[x].data for x in width).rstrip() for line in self.emulated.history.top)
        return "\n".join([*gone, self.text])

    def read(self):
        """Whatever has come. Returns whether more may."""
        try:
            while True:
                data = self.process.read_nonblocking(1 << 16, timeout=0.05)
                self.raw += data
                self._stream.feed(data)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False

    def until(self, *words):
        """The first screen that has them all."""
        deadline = time.monotonic() + PATIENCE
        while True:
            is_open = self.read()
            if all(each in self.text for each in words):
                return self.text
            assert is_open and time.monotonic() < deadline, f"{words} never showed:\n{self.text}"

    def exit_code(self):
        deadline = time.monotonic() + PATIENCE
        while self.read():
            assert time.monotonic() < deadline, f"it never ended:\n{self.text}"
        print(self.with_history)
        return self.process.wait()
