"""The tracers that are compared. Each is a context in which its probes are live on a target."""
import contextlib
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from helpers import PATIENCE, ROOT, Process, Target, Tracer, probed_addresses, wait_until

HERE = Path(__file__).parent
FLOOR = ROOT / "build/tests/bench/floor"
WITH_TRACEFS = ["unshare", "-m", "sh", "-c",
                'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"', "sh"]


class Contender:
    """After a run, `calls` is what it counted (None if it counts nothing)."""
    calls = None
    startup = exit = None  # seconds

    @contextlib.contextmanager
    def tracing(self, target):
        yield

    def forget(self):
        """Drops what it has counted so far, if it can."""
        return False


class Cbtrace(Contender):
    def __init__(self, *options):
        self.options = options
        self.process = self.report = None
        self.probes, self.estimates = set(), []

    def forget(self):
        self.process.send_signal(signal.SIGUSR2)
        time.sleep(0.3)
        return True

    @contextlib.contextmanager
    def tracing(self, target):
        with tempfile.TemporaryDirectory() as folder:
            began = time.monotonic()
            with Tracer(["-p", target.pid, *self.options], Path(folder)) as self.process:
                self.process.wait_for("cbtrace: tracing")
                self.startup = time.monotonic() - began
                yield
                if isinstance(target, Target):
                    self.probes = probed_addresses(target.pid, Path(target.args[0]))
                began = time.monotonic()
                self.process.send_signal(signal.SIGINT)
                self.process.wait()
                self.exit = time.monotonic() - began
                with contextlib.redirect_stdout(None):
                    self.report = self.process.report()
        self.calls = sum(root["duration_ns"]["count"] for root in self.report["roots"])
        self.estimates.append(self.report["roots"][0]["overhead_ns"])


class Bpftrace(Contender):
    def __init__(self, script, function):
        self.script, self.function = script, function

    @contextlib.contextmanager
    def tracing(self, target):
        program = Path(target.args[0])
        script = (HERE / self.script).read_text().replace("FUNCTION", f"{program}:{self.function}")
        began = time.monotonic()
        with Process([*WITH_TRACEFS, "bpftrace", "-p", target.pid, "-e", script],
                     stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            wait_until(lambda: process.poll() is not None or probed_addresses(target.pid, program),
                       "bpftrace's probes")
            self.startup = time.monotonic() - began
            time.sleep(0.5)  # it does not say when the last of them is attached
            yield
            process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=PATIENCE)[0]
        counted = re.search(r"@calls: (\d+)", output)
        assert counted, output
        self.calls = int(counted[1])


class Floor(Contender):
    """Empty programs on TRACEPOINTS, and wherever MODEL had its uprobes in its latest run."""

    def __init__(self, model, *tracepoints):
        self.model, self.tracepoints = model, tracepoints

    @contextlib.contextmanager
    def tracing(self, target):
        program = Path(target.args[0])
        with Target([FLOOR, target.pid, program, *self.model.probes, *self.tracepoints]) as floor:
            floor.read_until("ready")
            assert probed_addresses(target.pid, program) == self.model.probes
            yield
