"""Processes that join and leave, a tracer that is slow to answer, and CPUs that come and go."""
import http.server
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from helpers import PATIENCE, Process, Tracer, build, cbtrace, total, wait_until
from helpers.code import build_id
from helpers.machine import footprint, open_fifo

pytestmark = pytest.mark.bpf


@pytest.fixture
def launch(cleanup, tmp_path):
    """launch(OPTIONS, SCRIPT) gives a Tracer, and a function that ends the script's next `read`."""
    def launch(options, script):
        fifo = tmp_path / "fifo"
        os.mkfifo(fifo)
        tracer = cleanup.enter_context(Tracer(
            [*options, "--keep-root", "--", "sh", "-c", f"exec <{fifo}; {script}"], tmp_path))
        lines = cleanup.enter_context(open_fifo(fifo))
        return tracer, lambda: print(file=lines, flush=True)
    return launch


def wait_for_output(tracer, pattern):
    return wait_until(lambda: re.search(pattern, tracer.output), repr(pattern))


@pytest.mark.vm
def test_a_stranger_that_inherits_an_id_is_left_alone(launch):
    """A stopped tracer hears of no exit, as if its ring were full."""
    tracer, go_on = launch(["-c", "process"], "sh -c 'echo child=$$; read _'; read _")
    pid = int(wait_for_output(tracer, r"child=(\d+)\n")[1])
    tracer.send_signal(signal.SIGSTOP)
    go_on()
    wait_until(lambda: not Path(f"/proc/{pid}").exists(), "the child's end")

    def stranger_got_the_id():
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
        with Process(["true"]) as stranger:
            assert stranger.wait(PATIENCE / 4) == 0
            return stranger.pid == pid
    wait_until(stranger_got_the_id, "a process with that id")
    tracer.send_signal(signal.SIGCONT)
    go_on()
    assert {process["comm"] for process in tracer.report()["processes"]} == {"sh"}


def test_what_a_process_used_is_reclaimed(launch):
    """More of them than BPF has room for at once."""
    batch = f"for i in $(seq 400); do {build('launched.c')} call 2; done"
    tracer, go_on = launch(["-c", "process", "-c", "cycle", "--audit", "none"],
                           f"for round in 1 2 3; do {batch}; echo round$round; read _; done")
    footprints = []
    for number in 1, 2, 3:
        wait_for_output(tracer, f"round{number}")
        wait_until(lambda: footprint(tracer.pid)[1] < 120, "its descriptors to be closed")
        footprints.append(footprint(tracer.pid)[0])
        go_on()
    report = tracer.report()
    assert report.node("process")["count"] == 2 * 1200
    # Among so many holds, a busy host may delay the interrupt of one, and cbtrace admits that.
    assert report["lost"] == ("ran ahead of its probes" in tracer.messages)
    assert footprints[2] <= footprints[0] + 1024


class SlowDebugServer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.slow_id in self.path:
            self.server.asked.set()
            self.server.may_answer.wait(PATIENCE * 2)
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("naming", [["-i", "100ms"], ["--events"]], ids=["windows", "events"])
def test_a_launch_goes_on_while_stacks_are_named(launch, cleanup, tmp_path, monkeypatch, naming):
    server = cleanup.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0),
                                                                   SlowDebugServer))
    server.slow_id = build_id(shutil.which("sh"))
    server.asked, server.may_answer = threading.Event(), threading.Event()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup.callback(server.shutdown)
    cleanup.callback(server.may_answer.set)
    monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    tracer, go_on = launch(["-c", "libc.so:getppid", "--debuginfod", *naming],
                           f"read _; sh -c ': >{tmp_path}/ran'")
    assert server.asked.wait(PATIENCE)
    go_on()
    wait_until((tmp_path / "ran").exists, "a child that we must probe and resume")
    server.may_answer.set()
    assert total(tracer.report().findings(name="getppid")) == 2


@pytest.mark.vm
@pytest.mark.guest
def test_a_cpu_that_was_offline_is_watched_again(start, attach):
    target = start("audits.cpp", "faults")
    tracer = attach(target, "-c", "synth::process", prefix=["taskset", "-c", "0"])
    for online in "01":
        Path("/sys/devices/system/cpu/cpu1/online").write_text(online)
    tracer.wait_for("CPU 1 went offline")
    time.sleep(1)  # the warning may be from its way down
    subprocess.run(["taskset", "-apc", "1", str(target.pid)], check=True)
    target.run()
    report = tracer.finish()
    # Of 1,000. A preemptible kernel may drop a few: see docs/audits.md.
    assert 500 < total(report.findings(kind="fault", under="touch_pages")) <= 1000
    assert report["lost_by_reason"]["cpu_events"] >= 1


def test_running_out_of_descriptors_is_a_loss(tmp_path):
    script = f"for i in $(seq 60); do {{ sleep 1; {build('launched.c')} call 1; }} & done; wait"
    with Tracer(["-c", "process", "--", "sh", "-c", script], tmp_path,
                ["prlimit", "--nofile=150:150"]) as tracer:
        report = tracer.report()
    assert "ulimit -n" in report.messages and report["lost_by_reason"]["probes"]


def test_a_process_can_be_listed_while_it_execs(cleanup):
    script = f"sleep 0.7; exec {build('launched.c')} wait"
    target = cleanup.enter_context(Process(["sh", "-c", script], stdin=subprocess.PIPE))
    assert "process" in cbtrace("list", "-p", target.pid, "proc*").stdout
