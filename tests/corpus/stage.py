"""Runs one case: its program, whatever disturbs it, the count of its misses, and cbtrace."""
import contextlib
import functools
import mmap
import os
import select
import shutil
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import helpers
from helpers.apps import App

PROGRAMS = Path(__file__).resolve().parent / "programs"
LINKING = {
    "reverb": ["-shared", "-fPIC"],
    "computing": ["-ldl"],
    "jack_ring": ["-ljack"],
    "ia32": ["-m32", "-static", "-nostdlib", "-ffreestanding", "-fno-pie", "-no-pie"],
}
TALLY = struct.Struct("qqq")  # struct tally of rig.h
POLL_SECONDS = 0.1
CUE_SECONDS = 0.4
SIGN_OF_LIFE_SECONDS = 0.3


class Unavailable(Exception):
    """The case could not be set up."""


@functools.cache
def built(program):
    return helpers.build(PROGRAMS / f"{program}.c", flags=["-s"], libs=LINKING.get(program, ()))


class Stage(contextlib.ExitStack):
    """Everything runs in a new folder, so that a capture holds no path of the project."""

    def __init__(self, stretch):
        super().__init__()
        self.stretch = stretch
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory("", "corpus-", "/tmp")))
        self.tally_file = self.enter_context(open(os.memfd_create("tally"), "r+b"))
        self.tally_file.truncate(mmap.PAGESIZE)
        self.tally = self.enter_context(mmap.mmap(self.tally_file.fileno(), 0))
        self.pid = None       # what is traced
        self.process = None   # the same, if it is one of the corpus's programs
        self.app = None       # the script that started it, if not
        self.count_at_end = lambda: 0
        self.env = None
        self.on_cue = []
        self.on_poll = []
        self.on_end = []

    def install(self, program, name):
        path = self.folder / name
        return path if path.exists() else shutil.copy(built(program), path)

    def install_tracer(self):
        """It may be in a stack of its own capture, so it loses the paths of its sources."""
        path = self.folder / "cbtrace"
        subprocess.run(["strip", "--strip-debug", "-o", path, helpers.CBTRACE], check=True)
        return path

    def spawn(self, program, name, scenario, *args):
        command = [self.install(program, name), scenario, self.stretch, *args]
        return self.enter_context(helpers.Process(command, self.env, cwd=self.folder,
                                                  stdin=self.tally_file))

    def play(self, program, scenario):
        self.process = self.spawn(program, "player", scenario)
        self.pid = self.process.pid
        helpers.wait_until(lambda: self.process.poll() is not None or self.counts()[0] > 10,
                           f"{scenario} to start")
        if self.process.returncode is not None:
            raise Unavailable(f"{scenario} ended with status {self.process.returncode}")

    def start_app(self, script, **env):
        self.app = self.enter_context(App(script, WORK=self.folder, **env))
        try:
            self.pid = self.app.pid_of("PID")
        except ValueError:
            raise Unavailable(f"{script} did not start") from None
        # JACK 1.9.21 at times never wakes a client again, soon after it has connected.
        before = self.time_run()
        time.sleep(SIGN_OF_LIFE_SECONDS)
        if self.time_run() == before:
            raise Unavailable(f"{script} had come to a halt before the trace")

    def time_run(self):
        return sum(int(path.read_text().split()[0])
                   for path in Path(f"/proc/{self.pid}/task").glob("*/schedstat"))

    def counts(self):
        return TALLY.unpack_from(self.tally)

    def cue(self):
        struct.pack_into("q", self.tally, TALLY.size - 8, 1)
        while self.on_cue:
            self.on_cue.pop()()

    def watch(self, count_misses, seconds):
        """The times at which the count had risen, and by how much, from now on."""
        began, last, rises = time.monotonic(), count_misses(), []
        # The last look is before the trace ends: the tracer's leaving is not in its report.
        while (elapsed := time.monotonic() - began) < seconds - POLL_SECONDS:
            if elapsed > CUE_SECONDS * self.stretch:
                self.cue()
            for action in self.on_poll:
                action()
            time.sleep(POLL_SECONDS)
            if (count := count_misses()) > last:
                rises.append([round(time.monotonic() - began, 1), count - last])
                last = count
        return rises


def read_until_tracing(tracer):
    """What it has said. It has ended if that does not include that it is tracing."""
    said = b""
    while b"cbtrace: tracing" not in said:
        assert select.select([tracer.stderr], [], [], helpers.PATIENCE)[0], "cbtrace hangs"
        if not (line := tracer.stderr.readline()):
            break
        said += line
    return said


def run(case, capture, stretch):
    """Leaves cbtrace's report, if it makes one, in CAPTURE, and returns the truth."""
    seconds = case.seconds * stretch
    with Stage(stretch) as stage, open(capture, "wb") as output:
        cbtrace = stage.install_tracer()
        for step in case.steps:
            step(stage)
        count_misses = case.counter(stage)
        command = [cbtrace, "-p", stage.pid, "-d", f"{seconds}s", "-f", "capture"]
        with helpers.Process(command, stdin=subprocess.DEVNULL, stdout=output,
                             stderr=subprocess.PIPE, bufsize=0) as tracer:
            said = read_until_tracing(tracer)
            rises = stage.watch(count_misses, seconds)
            said += tracer.communicate(timeout=helpers.PATIENCE)[1]
        for action in stage.on_end:
            action()
        if count := stage.count_at_end():
            rises.append([seconds, count])
    truth = {"misses": sum(count for _, count in rises), "when": rises, "stretch": stretch}
    if not capture.stat().st_size:
        capture.unlink()
        truth["refusal"] = " ".join(said.decode().split()) or f"status {tracer.returncode}"
    return truth
