"""What the kernel or another process does to a thread is told from direct evidence."""
import os
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest

from helpers import PATIENCE, Target, build
from helpers.machine import limit_cpu

MS = 1_000_000
CALLS = ["-c", "process", "--deadline", "40ms", "-f", "summary"]
HELD = 0.4  # seconds

pytestmark = pytest.mark.vm


def problem(report, kind):
    """The machine may add problems of its own."""
    found = [each for each in report["verdict"]["problems"] if each["kind"] == kind]
    assert len(found) == 1, report.output
    return found[0]


def evidence(problem):
    return {item["name"]: item["value"] for item in problem["evidence"]}


@pytest.fixture
def in_a_call(start, attach):
    """in_a_call(SCENARIO) gives a target that sleeps in a traced call, and its tracer."""
    def in_a_call(scenario="interrupted"):
        target = start("incidents.c", scenario)
        tracer = attach(target, *CALLS)
        target.go()
        target.read_until("in call")
        return target, tracer
    return in_a_call


def finish(target, tracer):
    target.run()
    report = tracer.finish()
    target.finish()
    return report


def test_a_stop_names_its_sender_and_not_who_ended_it(in_a_call):
    target, tracer = in_a_call()
    target.send_signal(signal.SIGSTOP)
    time.sleep(HELD)
    subprocess.run(["sh", "-c", f"kill -CONT {target.pid}"], check=True)
    report = finish(target, tracer)
    stopped = problem(report, "stopped")
    assert (stopped["blame"]["pid"], evidence(stopped)["signal"]) == (os.getpid(), "SIGSTOP")
    assert "inversion" not in report.output


def test_a_stop_keeps_its_sender_while_other_processes_are_stopped(in_a_call):
    target, tracer = in_a_call()
    target.send_signal(signal.SIGSTOP)
    subprocess.run(["sh", "-c", "for _ in $(seq 300); do sleep 9 & kill -STOP $!; kill -KILL $!; "
                    f"done; wait; sleep {HELD}; kill -CONT {target.pid}"], check=True)
    assert problem(finish(target, tracer), "stopped")["blame"]["pid"] == os.getpid()


def test_ctrl_z_is_not_blamed_on_the_kernels_worker(cleanup, attach):
    keys, terminal = os.openpty()
    cleanup.callback(os.close, keys)
    cleanup.callback(os.close, terminal)
    # Only a shell's job can be stopped so. The target keeps the pipes, and tells its id.
    job = f"sh -c 'echo pid=$$; exec {build('incidents.c')} interrupted' <&3; read -r _; fg >&2"
    shell = cleanup.enter_context(Target(
        ["sh", "-c", f'exec 3<&0 <>{os.ttyname(terminal)} 2>&0; exec sh -mc "$0"', job]))
    shell.read_until("ready")
    tracer = attach(SimpleNamespace(pid=shell.truth["pid"]), *CALLS)
    shell.go()
    shell.read_until("in call")
    os.write(keys, b"\x1a")
    time.sleep(HELD)
    os.write(keys, b"\n")
    stopped = problem(finish(shell, tracer), "stopped")
    assert "Ctrl-Z" in stopped["summary"] and "kworker" not in str(stopped)


def test_a_frozen_cgroup_is_a_stop(in_a_call, frozen):
    target, tracer = in_a_call()
    with frozen(target.pid):
        target.go()
        time.sleep(HELD)
    target.read_until("done")
    assert "frozen" in problem(tracer.finish(), "stopped")["summary"]


def test_a_quota_is_told_though_others_use_the_core(start, trace, cgroup, cleanup):
    core = str(max(os.sched_getaffinity(0)))
    target = start("incidents.c", "limited", prefix=["taskset", "-c", core])
    group = cgroup("cpu")
    limit_cpu(group, target.pid, 5000, 200000)
    bystander = cleanup.enter_context(subprocess.Popen(
        ["taskset", "-c", core, "nice", "timeout", str(PATIENCE),
         "sh", "-c", "while :; do :; done"]))
    cleanup.callback(bystander.terminate)
    quota = evidence(problem(trace(target, *CALLS), "cpu_quota"))
    assert (quota["cgroup"], quota["limit_ns"], quota["limit_period_ns"]) == \
        (group.name, 5 * MS, 200 * MS)


def test_a_deadline_thread_is_held_to_its_own_runtime(start, trace):
    throttled = problem(trace(start("incidents.c", "runtime"), *CALLS), "rt_throttling")
    assert (throttled["blame"]["name"], evidence(throttled)["limit_ns"]) == \
        ("sched_runtime", 5 * MS)


@pytest.mark.guest
def test_a_spinning_real_time_thread_is_throttled_by_what_this_kernel_has(start, trace):
    report = trace(start("incidents.c", "share"), *CALLS)
    kind, name = ("fair_server", "fair_server") if "fair_server" in report["machine"] \
        else ("rt_limit", "kernel.sched_rt_runtime_us")
    assert kind in [incident["kind"] for incident in report["incidents"]]
    assert problem(report, "rt_throttling")["blame"]["name"] == name


def test_a_kill_by_the_real_time_limit_comes_first(start, attach):
    target = start("incidents.c", "rttime")
    tracer = attach(target, *CALLS)
    target.go()
    assert target.wait(PATIENCE) == -signal.SIGKILL
    report = tracer.report()
    killed = report["verdict"]["problems"][0]
    assert (killed["kind"], killed["blame"]["name"]) == ("killed", "RLIMIT_RTTIME")
    assert evidence(killed)["limit_ns"] == 30 * MS
    assert "RLIMIT_RTTIME" in report.output


@pytest.mark.parametrize("number, senders", [(signal.SIGKILL, 1), (signal.SIGTERM, 0)])
def test_a_kill_names_its_sender_but_a_request_to_end_is_none(in_a_call, number, senders):
    target, tracer = in_a_call()
    target.send_signal(number)
    assert [each["blame"]["pid"] for each in tracer.report()["verdict"]["problems"]
            if each["kind"] == "killed"] == [os.getpid()] * senders


def test_who_took_the_policy_away_is_named(in_a_call):
    target, tracer = in_a_call("demoted")
    subprocess.run(["chrt", "--other", "--pid", "0", str(target.pid)], check=True)
    report = finish(target, tracer)
    verdict = report["verdict"]
    [lost] = [each for each in verdict["problems"] + verdict["risks"]
              if "demoted_by" in evidence(each)]
    assert (lost["kind"], evidence(lost)["demoted_by"]) == ("no_realtime", "chrt")
    assert "SCHED_FIFO 10" in lost["summary"]


def test_a_burst_of_timers_names_their_handler(start, trace):
    report = trace(start("incidents.c", "timers"), *CALLS)
    handlers = {each["detail"] for each in report["incidents"] if each["kind"] == "timer_burst"}
    # PREEMPT_RT runs them in a thread.
    assert ("timerfd_tmrproc" in handlers) == ("PREEMPT_RT" not in os.uname().version)


def test_what_a_thread_does_after_its_loop_is_no_work_of_the_loop(start, trace):
    report = trace(start("incidents.c", "leaving"), "-c", "thread:leaver", "--period", "20ms")
    scopes = {each["name"]: each["scope"] for each in report["findings"]}
    assert (scopes["getppid"], scopes["getsid"]) == ("callback", "between")


@pytest.mark.parametrize("flush", [[], ["flush"]], ids=["plain", "flush"])
def test_denormals_are_suspected_unless_they_are_flushed(start, trace, flush):
    """Only x86-64 flags them, and not under every emulator."""
    target = start("incidents.c", "denormals", *flush)
    report = trace(target, *CALLS)
    flagged = bool(not flush and target.truth.get("flagged"))
    assert ("first_denormals" in [each["kind"] for each in report["incidents"]]) == flagged
    assert ("denormal" in report.output) == flagged
