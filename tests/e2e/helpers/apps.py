"""The real programs that the scripts of tests/apps start."""
import os
import select
import signal
import subprocess
from pathlib import Path

from .machine import PATIENCE, ROOT
from .processes import Process


class App(Process):
    """A running script. `pid_of("PID")` waits until its program is at work."""

    def __init__(self, name, *args, **env):
        super().__init__([ROOT / f"tests/apps/{name}.sh", 300, *args],
                         {key: str(value) for key, value in env.items()},
                         stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, bufsize=0)

    def pid_of(self, word):
        assert select.select([self.stdout], [], [], 4 * PATIENCE)[0], f"no {word} line"
        said, pid = self.stdout.readline().decode().split()
        assert said == word
        return int(pid)

    def stop(self):
        """Lets it end its programs in order, and save what they counted."""
        self.send_signal(signal.SIGTERM)
        return self.wait(PATIENCE)

    def __exit__(self, *exception):
        try:
            self.stop()
        finally:
            super().__exit__(*exception)


def environment_of(pid, *starts):
    """Ours, with those variables of process PID whose names begin with one of STARTS."""
    pairs = (entry.partition("=") for entry in Path(f"/proc/{pid}/environ").read_text().split("\0"))
    return {**os.environ, **{name: value for name, _, value in pairs if name.startswith(starts)}}


def jack_environment(pid):
    """What another client needs to reach the private server that process PID plays on."""
    return environment_of(pid, "JACK_")
