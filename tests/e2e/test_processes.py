"""Processes that change under the tracer or live in containers, and an ill-treated tracer."""
import os
import platform
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers import (Process, build, build_library, cbtrace, functions, probed_addresses, timing,
                     total, wait_until)

SOURCE = "lifecycle.c"
CALLS = 100
CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc"]


def assert_traced(report, calls=CALLS, lost=0):
    """All calls of process() were timed, and its syscall has a whole, named stack."""
    assert sum(node["duration_ns"]["count"] for node in report.nodes("process")) == calls
    assert total(report.nodes()) == total(report.findings(name="getppid", under="process")) == calls
    assert report["lost"] == lost


def lacks_batches():
    return "note  uprobe batches" in cbtrace("doctor").stdout


def only_child(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def inside(container):
    return ["nsenter", "--target", only_child(container), "--pid", "--mount", "--root", "--wd"]


def wait_for_probes(target, program):
    wait_until(lambda: len(probed_addresses(target.pid, program)) >= 2, f"probes in {program.name}")


def wait_for_main_thread(target):
    wait_until(lambda: "zombie" in Path(f"/proc/{target.pid}/status").read_text(), "its exit")


def run_plug_ins(target, libraries):
    """An attached process is never stopped, so each library gets time to be probed."""
    target.run()
    for library in libraries:
        wait_for_probes(target, library)
        target.run()


@pytest.mark.vm
def test_a_library_loaded_after_attaching_and_loaded_again(start, attach):
    library = build_library("effect.c")
    target = start(SOURCE, "plug-ins", library, library)
    tracer = attach(target, "-c", "libeffect:effect_run")
    run_plug_ins(target, [library, library])
    report = tracer.finish()
    assert report.node("effect_run")["duration_ns"]["count"] == 2 * CALLS
    assert total(report.findings(name="getppid", under="effect_helper")) == 2 * CALLS
    assert any("libeffect.so ran for a moment" in text for text in report["warnings"])
    target.finish()


def test_another_library_at_the_same_address_keeps_its_own_names(start, attach):
    libraries = [build_library("effect.c"),
                 build_library("effect.c", flags=["-DOTHER"], name="libeffect2.so")]
    target = start(SOURCE, "plug-ins", *libraries)
    tracer = attach(target, "-c", "libeffect:effect_run", "-c", "libeffect2:effect_run")
    run_plug_ins(target, libraries)
    report = tracer.finish()
    assert len(set(target.history["address"])) == 1
    assert {node["module"]: node["count"] for node in report.nodes()} == {
        "libeffect.so": CALLS, "libeffect2.so": CALLS}
    for helper in "effect_helper", "other_helper":
        assert total(report.findings(name="getppid", under=helper)) == CALLS


@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_program_that_is_gone_from_disk(start, attach, tmp_path, replaced, when):
    program = Path(shutil.copy(build(SOURCE), tmp_path))

    def upgrade():
        program.unlink()
        if replaced:
            shutil.copy(build("timing.c"), program)

    target = start(program, "plain")
    if when == "before":
        upgrade()
    tracer = attach(target, "-c", "process")
    if when == "after":
        upgrade()
    target.run()
    target.finish()
    assert_traced(tracer.report())


@pytest.mark.vm
def test_a_forked_child_is_unharmed_and_not_counted(start, trace):
    assert_traced(trace(start(SOURCE, "fork"), "-c", "process"), 2 * CALLS)


@pytest.mark.parametrize("name", [None, pytest.param("successor", marks=pytest.mark.vm)])
def test_exec_is_followed_with_a_warning(start, attach, name):
    target = start(SOURCE, "exec", build(SOURCE, name=name))
    tracer = attach(target, "-c", "process")
    target.go()
    target.read_until("ready")
    tracer.wait_for("its first calls may be missing")
    target.run()
    assert_traced(tracer.finish(), 2 * CALLS)
    target.finish()


@pytest.mark.vm
def test_the_main_thread_exits_while_traced(start, attach):
    target = start(SOURCE, "main-exits")
    tracer = attach(target, "-c", "process")
    target.run()
    wait_for_main_thread(target)
    # Without batches the probes go with the main thread, and cbtrace puts them back.
    dropped = lacks_batches()
    if dropped:
        tracer.wait_for("are back")
    target.run()
    target.finish()
    assert_traced(tracer.report(), 2 * CALLS, lost=int(dropped))


@pytest.mark.vm
def test_calls_right_after_the_main_threads_exit_are_counted_or_admitted(start, attach):
    target = start(SOURCE, "main-exits")
    tracer = attach(target, "-c", "process")
    target.run()
    target.run()
    target.finish()
    report = tracer.report()
    assert report["lost"] == int("dropped the probes" in report.messages)
    assert report["lost"] or total(report.nodes()) == 2 * CALLS


@pytest.mark.vm
def test_the_main_thread_has_exited_before(start, trace):
    target = start(SOURCE, "main-exits")
    target.run()
    wait_for_main_thread(target)
    assert_traced(trace(target, "-c", "process"))


@pytest.mark.vm
def test_a_target_in_a_container_with_files_of_its_own(start, attach, tmp_path):
    script = 'mount -t tmpfs none "$0" && cp "$1" "$0/app" && exec "$0/app" plain'
    shutil.copy(build("timing.c"), tmp_path / "app")  # what that path is outside
    target = start(build(SOURCE), prefix=[*CONTAINER, "sh", "-c", script, tmp_path])
    tracer = attach(only_child(target), "-c", "process")
    target.run()
    report = tracer.finish()
    assert_traced(report)
    assert [thread["tid"] for thread in report["threads"]] == [only_child(target)]


@pytest.mark.vm
def test_cbtrace_inside_the_container(start, attach):
    target = start(SOURCE, "plain", prefix=CONTAINER)
    tracer = attach(1, "-c", "process", prefix=inside(target))
    target.run()
    os.kill(only_child(tracer), signal.SIGINT)
    report = tracer.report()
    assert_traced(report)
    assert report["target"]["pid"] == 1
    assert [thread["tid"] for thread in report["threads"]] == [1]


@pytest.mark.timing
def test_in_a_container_two_wakers_with_one_outer_id_are_told_apart(start, attach, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    target = start(SOURCE, "fifo", tmp_path / "fifo", prefix=CONTAINER)
    tracer = attach(1, "-c", "await_byte", "--period", "1ms", prefix=inside(target))
    wakers = []

    def wake_from_a_new_process(outer_id=None):
        if outer_id:
            Path("/proc/sys/kernel/ns_last_pid").write_text(str(outer_id - 2))  # nsenter forks
        script = f"echo $$; read _ && echo >{tmp_path}/fifo"
        with Process([*inside(target), "sh", "-c", script], stdin=subprocess.PIPE,
                     stdout=subprocess.PIPE) as shell:
            ids = int(shell.stdout.readline()), only_child(shell)
            if outer_id not in (None, ids[1]):
                shell.communicate()
                return None
            target.go()
            target.read_until("reading")
            wait_until(lambda: ") S " in Path(f"/proc/{only_child(target)}/stat").read_text(),
                       "its sleep")
            time.sleep(0.2)
            shell.communicate(b"\n")
        target.read_until("done")
        wakers.append(ids[0])
        return ids[1]
    outer_id = wake_from_a_new_process()
    wait_until(lambda: wake_from_a_new_process(outer_id), "a process with that id")
    os.kill(only_child(tracer), signal.SIGINT)
    calls = tracer.report()["late_calls"]
    with timing():
        assert sorted(call["culprit"]["pid"] for call in calls
                      if call["cause"] == "blocked") == wakers


def test_a_reused_tid_inherits_no_frame(start, attach):
    target = start(SOURCE, "reuse-tid", prefix=CONTAINER)
    tracer = attach(only_child(target), "-c", "doomed")
    target.run()
    [node] = tracer.finish().nodes()
    assert len(set(target.history["tid"])) < 10
    assert (node["count"], node["abandoned"], node["duration_ns"]["count"]) == (10, 5, 5)


@pytest.mark.vm
def test_two_tracers_at_once(start, attach):
    target = start(SOURCE, "plain")
    first, second = attach(target, "-c", "process"), attach(target, "-c", "process")
    target.run()
    assert_traced(first.finish())
    target.run()
    assert_traced(second.finish(), 2 * CALLS)
    target.finish()


def test_a_stopped_tracer_holds_nothing_up_and_still_counts(start, attach):
    target = start(SOURCE, "flat-out")
    tracer = attach(target, "-c", "process")
    tracer.send_signal(signal.SIGSTOP)
    target.run()
    tracer.send_signal(signal.SIGCONT)
    report = tracer.finish()
    calls = target.truth["calls"]
    assert report.node("process")["count"] == total(report.findings(name="getppid")) == calls
    unknown = total(f for f in report.findings(name="getppid") if "process" not in functions(f))
    assert unknown <= report["lost"]


@pytest.mark.vm
@pytest.mark.parametrize("exit_mode", ["auto", "uretprobe"])
def test_a_killed_tracer_leaves_no_probe(start, attach, exit_mode):
    target = start(SOURCE, "flat-out")
    tracer = attach(target, "-c", "process", f"--exit={exit_mode}")
    assert probed_addresses(target.pid, build(SOURCE))
    target.go()
    time.sleep(0.2)
    tracer.kill()
    tracer.wait()
    target.read_until("done")
    wait_until(lambda: not probed_addresses(target.pid, build(SOURCE)), "the probes to go")
    target.run()
    target.finish()


def test_names_from_the_target_stay_text(start, trace):
    target = start(SOURCE, "hostile-name", name="evil\x1b[2J")
    target.run()
    report = trace(target, "-c", "process", "--events", "-f", "summary,tree,syscalls,late")
    assert_traced(report)
    assert "evil" in report.output
    assert not {"\x1b", "\a"} & set(report.output + report.messages)


@pytest.mark.bpf
@pytest.mark.skipif(platform.machine() != "x86_64", reason="an x86 program")
def test_a_32_bit_process_is_refused(cleanup):
    program = build("idle_32bit.c", flags=["-m32", "-nostdlib", "-static"])
    target = cleanup.enter_context(Process([program]))
    assert "32-bit" in cbtrace("-p", target.pid, "-c", "process", "-d", "1s", status=1).stderr
    assert target.poll() is None


@pytest.mark.bpf
@pytest.mark.skipif(platform.machine() != "x86_64", reason="an x86 program")
def test_a_32_bit_process_is_said_to_have_no_cycles(cleanup):
    program = build("idle_32bit.c", flags=["-m32", "-nostdlib", "-static"])
    target = cleanup.enter_context(Process([program]))
    attached = cbtrace("-p", target.pid, "-c", "cycle", "-d", "1s", status=1)
    launched = cbtrace("-d", "1s", "--", program, status=None)
    assert [run.stderr.count("is a 32-bit process") for run in (attached, launched)] == [1, 1]


def with_only(*capabilities):
    """A prefix that runs a command as root, but with no other capability."""
    return ["setpriv", "--bounding-set", ",".join(["-all", *(f"+{c}" for c in capabilities)])]


@pytest.mark.vm
@pytest.mark.parametrize("spec", ["thread:audio", "process"])
def test_the_documented_capabilities_are_enough(start, attach, spec):
    capabilities = ["bpf", "perfmon", "sys_ptrace"]
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
    if paranoid or (spec == "process" and lacks_batches()):
        capabilities.append("sys_admin")
    target = start("timing.c", "cycle")
    tracer = attach(target, "-c", spec, prefix=with_only(*capabilities))
    target.run()
    assert total(tracer.finish().findings(name="write", under="notify")) == 100
