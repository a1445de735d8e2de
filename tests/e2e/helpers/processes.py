"""Targets and tracers. Each leads a process group of its own, which is ended by its id."""
import contextlib
import os
import select
import signal
import subprocess

from .machine import CBTRACE, PATIENCE, wait_until
from .report import Report


def cbtrace(*args, status=0, **options):
    """Runs cbtrace to its end and checks its exit status, unless that is None."""
    options = {"capture_output": True, "text": True, "timeout": PATIENCE, **options}
    result = subprocess.run([CBTRACE, *map(str, args)], **options)
    assert status in (None, result.returncode), result.stderr
    return result


class Process(subprocess.Popen):
    """As a context manager, it kills whatever is left of its group."""

    def __init__(self, command, env=None, **options):
        super().__init__(list(map(str, command)), start_new_session=True,
                         env={**os.environ, **(env or {})}, **options)

    def __exit__(self, *exception):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        super().__exit__(*exception)


class Target(Process):
    """A program that speaks the protocol of harness.h. `truth` holds what it has measured."""

    def __init__(self, command, env=None):
        super().__init__(command, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.truth = {}    # the last value of each name
        self.history = {}  # all of them

    def read_until(self, word):
        while True:
            assert select.select([self.stdout], [], [], PATIENCE)[0], f"no '{word}' from target"
            line = self.stdout.readline().decode()
            assert line, f"the target ended with status {self.wait()} before '{word}'"
            name, _, value = line.strip().partition("=")
            if value:
                self.truth[name] = int(value)
                self.history.setdefault(name, []).append(int(value))
            elif name == word:
                return

    def go(self):
        self.stdin.write(b"\n")

    def run(self):
        """Lets it run until it is done."""
        self.go()
        self.read_until("done")

    def finish(self):
        """Lets it exit, and checks that it is unharmed."""
        self.stdin.close()
        assert self.wait(PATIENCE) == 0


class Tracer(Process):
    """A running cbtrace that also writes its report as JSON, in FOLDER."""

    def __init__(self, options, folder, prefix=()):
        self.folder = folder
        self.json_path = folder / "report.json"
        with open(folder / "stdout", "wb") as out, open(folder / "stderr", "wb") as err:
            super().__init__([*prefix, CBTRACE, "-o", self.json_path, *options],
                             stdin=subprocess.DEVNULL, stdout=out, stderr=err)

    @property
    def output(self):
        return (self.folder / "stdout").read_text()

    @property
    def messages(self):
        return (self.folder / "stderr").read_text()

    def wait_for(self, message):
        """Waits until MESSAGE is on its standard error."""
        wait_until(lambda: self.poll() is not None or message in self.messages, repr(message))
        assert message in self.messages

    def report(self, status=0):
        """Waits for it to end by itself."""
        assert self.wait(PATIENCE) == status, self.messages
        print(f"{self.json_path}\n{self.messages}")
        return Report(self.json_path.read_text(), self.output, self.messages)

    def finish(self, status=0):
        """Ends it as Ctrl-C does."""
        self.send_signal(signal.SIGINT)
        return self.report(status)
