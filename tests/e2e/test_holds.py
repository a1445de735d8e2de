"""A launched process waits for its probes, and neither it nor its parent can tell."""
import itertools
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers import (CBTRACE, PATIENCE, Report, Tracer, build, build_library, cbtrace, timing,
                     wait_until)
from helpers.machine import open_fifo

pytestmark = pytest.mark.bpf

ROUNDS = 6
UNSEEN = "0 interruptions, 0 stops, 0 continues\n"
ADMISSION = "in a way that its parent can see"


@pytest.fixture(autouse=True)
def no_sudo(monkeypatch):
    monkeypatch.delenv("SUDO_UID", raising=False)


@pytest.fixture
def launch(tmp_path):
    def launch(*command, prefix=()):
        result = subprocess.run(
            [*prefix, CBTRACE, "-c", "process", "-c", "plugin_*", "-o", tmp_path / "out.json", "--",
             *map(str, command)], stdin=subprocess.DEVNULL, capture_output=True, text=True,
            timeout=PATIENCE)
        assert result.returncode == 0, result.stderr
        return Report((tmp_path / "out.json").read_text(), result.stdout, result.stderr)
    return launch


@pytest.fixture
def observant():
    return [build("observant.c"), build_library("launched_plugin.c"), ROUNDS]


def counts(report):
    return [sum(node["count"] for node in report.nodes(name))
            for name in ("process", "plugin_init", "plugin_process")]


@pytest.mark.vm
@pytest.mark.parametrize("cores", ["all", "one"])
def test_no_thread_or_parent_notices_and_no_first_call_is_missed(launch, observant, cores):
    one = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    report = launch(*observant, prefix=one if cores == "one" else [])
    assert (report.output, counts(report)) == (UNSEEN, [ROUNDS] * 3)
    assert ADMISSION not in report.messages and "may be missing" not in report.messages


def test_a_real_time_command_does_not_notice(launch, observant):
    report = launch("chrt", "-f", 10, *observant)
    if "PREEMPT_RT" in os.uname().version and counts(report) != [ROUNDS] * 3:
        assert "ran ahead of its probes" in report.messages
        return
    assert (report.output, counts(report)) == (UNSEEN, [ROUNDS] * 3)


@pytest.mark.parametrize("wrapper", [
    ["runuser", "-u", "root", "--", "sh", "-c"], ["script", "/dev/null", "-qec"], ["bash", "-mec"],
], ids=lambda words: words[0])
def test_wrappers_that_act_on_a_stopped_child_work(launch, wrapper):
    program = build("launched.c")
    assert counts(launch(*wrapper, f"{program} call 3; {program} fork call 4; true"))[0] == 7


def test_leak_sanitizer_can_trace_the_command(launch):
    program = build("launched.c", flags=["-fsanitize=leak"])
    report = launch(program, "plug", build_library("launched_plugin.c"), 2, "fork", "call", 5)
    assert counts(report) == [5, 1, 2] and "Sanitizer" not in report.messages


def test_without_real_time_priority_no_call_is_missed_and_a_stop_is_admitted(launch, observant):
    report = launch(*observant[:2], 20,
                    prefix=["prlimit", "--rtprio=0", "setpriv", "--bounding-set=-sys_nice",
                            "chrt", "--batch", "0"])
    assert counts(report) == [20] * 3
    assert (ADMISSION in report.messages) == (report.output != UNSEEN)


def test_a_hold_inside_a_callback_is_our_delay(tmp_path):
    """While cbtrace is stopped, the hold lasts for as long as the test likes."""
    command = [build("launched.c"), "say", "up", "remap", 200]
    with Tracer(["-c", "map_code", "--period", "100ms", "--mark", "up", "--", *command],
                tmp_path) as tracer:
        wait_until(lambda: "up" in tracer.output, "its first words")
        time.sleep(0.1)
        stop(tracer)
        time.sleep(0.3)
        tracer.send_signal(signal.SIGCONT)
        report = tracer.report()
    worst = max(report["late_calls"], key=lambda call: call["tracer_ns"])
    assert worst["tracer_cause"] == "hold" and worst["tracer_ns"] > 200_000_000
    kinds = [problem["kind"] for problem in report["verdict"]["problems"]]
    assert "tracer" in kinds and "stopped" not in kinds


@pytest.mark.timing
def test_a_catcher_that_preempts_a_callback_breaks_no_rule(launch, tmp_path):
    assert counts(launch(build("maps_while_playing.c")))[0] == 150
    with timing():
        gate = cbtrace("check", tmp_path / "out.json", "--fail-on", "offcpu.max>0", status=None)
        assert "Violation" not in gate.stdout and "Excused" in gate.stdout


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


@pytest.fixture
def waiting(cleanup, tmp_path):
    """waiting(SCRIPT) gives the Tracer and the pid of a shell that runs SCRIPT once fifo opens."""
    def waiting(script):
        os.mkfifo(tmp_path / "go")
        tracer = cleanup.enter_context(Tracer(
            ["-c", "process", "--", "sh", "-c", f"echo pid=$$; read go <{tmp_path}/go; {script}"],
            tmp_path))
        cleanup.callback(tracer.send_signal, signal.SIGCONT)
        return tracer, int(wait_until(lambda: re.search(r"pid=(\d+)\n", tracer.output), "it")[1])
    return waiting


def catcher_of(tracer):
    children = [pid for path in Path(f"/proc/{tracer.pid}/task").glob("*/children")
                for pid in path.read_text().split()]
    return next(int(pid) for pid in children
                if Path(f"/proc/{pid}/comm").read_text() == "cbt-catcher\n")


def stop(tracer):
    tracer.send_signal(signal.SIGSTOP)
    wait_until(lambda: state(tracer.pid) == "T", "the tracer to stop")


def test_the_child_of_a_process_without_probes_is_not_held(waiting, tmp_path):
    tracer, _ = waiting("(echo forked); true")
    stop(tracer)
    open_fifo(tmp_path / "go").close()
    wait_until(lambda: "forked" in tracer.output, "the child's words")


def test_a_held_process_can_be_killed(waiting, tmp_path):
    tracer, pid = waiting("exec true")
    stop(tracer)
    open_fifo(tmp_path / "go").close()
    wait_until(lambda: state(pid) == "t", "the hold")
    os.kill(pid, signal.SIGKILL)
    tracer.send_signal(signal.SIGCONT)
    assert "killed by SIGKILL" in tracer.report(status=137).messages


def test_a_stop_by_somebody_else_outlasts_the_hold(waiting, tmp_path):
    tracer, pid = waiting(f"exec {build('launched.c')} call 5")
    stop(tracer)
    open_fifo(tmp_path / "go").close()
    wait_until(lambda: state(pid) == "t", "the hold")
    os.kill(pid, signal.SIGSTOP)
    tracer.send_signal(signal.SIGCONT)
    wait_until(lambda: state(pid) == "T", "the other stop")
    os.kill(pid, signal.SIGCONT)
    assert counts(tracer.report())[0] == 5


def test_a_real_time_stranger_with_a_like_id_is_not_taken_for_a_held_thread(waiting, tmp_path):
    """BPF finds a held thread by the low bits of its id. With no catcher, the hold is long."""
    tracer, pid = waiting("exec true")
    catcher = catcher_of(tracer)
    like_ids = itertools.cycle(range(8192 + pid % 8192, 32768, 8192))

    def stranger_got_a_like_id():
        script = f"echo {next(like_ids) - 1} >/proc/sys/kernel/ns_last_pid; sh -c 'echo $$'; true"
        stranger = int(subprocess.check_output(["chrt", "-f", "1", "sh", "-c", script]))
        return (stranger - pid) % 8192 == 0
    os.kill(catcher, signal.SIGSTOP)
    try:
        wait_until(lambda: all(state(task.name) == "T"
                               for task in Path(f"/proc/{catcher}/task").iterdir()), "its stop")
        open_fifo(tmp_path / "go").close()
        wait_until(lambda: state(pid) == "T", "the hold")
        wait_until(stranger_got_a_like_id, "a process with such an id")
    finally:
        os.kill(catcher, signal.SIGCONT)
    assert tracer.report()["lost"] == 0


def test_the_command_goes_on_if_the_catchers_are_killed(waiting, tmp_path):
    tracer, _ = waiting(f"{build('launched.c')} say alive; true")
    os.kill(catcher_of(tracer), signal.SIGKILL)
    open_fifo(tmp_path / "go").close()
    report = tracer.report()
    assert "alive" in report.output and "cbt-catcher was killed" in report.messages
