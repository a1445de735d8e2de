"""The syscalls of a callback: their details, their stacks, and which of them count."""
import pytest

from helpers import IN_GUEST, PROGRAMS, functions, total

CALLS = 20


@pytest.mark.vm
def test_details_errors_and_blocking(start, trace):
    report = trace(start("syscalls.c", "details"), "-c", "process")

    def tally(**fields):
        findings = report.findings(kind="syscall", **fields)
        return [total(findings, field) / CALLS for field in ("count", "errors", "blocked")]

    assert tally(name="write", detail="eventfd") == [1, 0, 0]
    assert tally(name="write", detail="pipe") == [1, 0, 0]
    assert tally(name="read", detail="pipe") == [2, 1, 0]
    assert tally(name="futex", detail="WAKE") == [1, 0, 0]
    assert tally(name="futex", detail="WAIT", under="wait_on_changed_word") == [1, 1, 0]
    assert tally(name="futex", detail="WAIT", under="wait_until_timeout") == [1, 1, 1]
    assert tally(scope="callback", node=report.node("process")["id"]) == tally() == [7, 3, 1]
    [wait] = report.findings(kind="syscall", under="wait_until_timeout")
    assert wait["duration_ns"]["count"] == CALLS
    assert wait["duration_ns"]["min"] >= 10_000_000
    assert report["lost"] == 0


@pytest.mark.vm
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_whole_stacks_without_frame_pointers(start, trace, cc):
    # Under emulation a large stack runs out of time, unless a gate lifts that limit.
    gate = ["--fail-on", "max>60s"] if IN_GUEST else []
    report = trace(start("syscalls.c", "stacks", cc=cc), "-c", "process", *gate)
    counts = {caller: total(report.findings(name="getppid", under=caller)) / CALLS
              for caller in ("descend", "with_big_buffer", "with_alloca", "left", "right")}
    assert counts == {"descend": 1, "with_big_buffer": 1, "with_alloca": 1, "left": 1, "right": 2}
    assert len(report.findings(kind="syscall")) == 6
    for finding in report.findings(kind="syscall"):
        assert {"process", "main", "_start"} <= set(functions(finding))
    [deep] = report.findings(kind="syscall", under="descend")
    assert functions(deep).count("descend") == 20
    assert report["lost"] == 0


def test_source_lines_and_inlined_frames_survive_the_target(start, attach):
    target = start("syscalls.c", "stacks")
    tracer = attach(target, "-c", "process")
    target.run()
    target.finish()
    [finding] = tracer.report().findings(kind="syscall", under="left")
    libc, inlined, outer, caller = finding["stack"][:4]
    assert (libc["function"], libc["module"]) == ("getppid", "libc.so.6")
    assert [(frame["function"], frame["inlined"]) for frame in (inlined, outer, caller)] == [
        ("inlined_helper", True), ("innermost", False), ("left", False)]
    assert inlined["file"].endswith("syscalls.c")
    source = (PROGRAMS / "syscalls.c").read_text().splitlines()
    assert "the line that a stack must name" in source[inlined["line"] - 1]


def test_a_stripped_program_has_whole_stacks(start, trace):
    flags = ["-s", "-Wl,--export-dynamic"]
    report = trace(start("syscalls.c", "stacks", flags=flags), "-c", "process")
    assert total(report.findings(name="getppid", under="_start")) == 6 * CALLS


@pytest.mark.parametrize("skip, syscalls", [(0, 3), (2, 1), (3, 0)])
def test_skip_leaves_out_the_warm_up(start, trace, skip, syscalls):
    report = trace(start("syscalls.c", "warm-up"), "-c", "process", "--skip", skip)
    assert report.node("process")["count"] == CALLS - skip
    assert total(report.findings(kind="syscall")) == syscalls


@pytest.mark.vm
def test_whole_thread_labels_what_happens_between_calls(start, trace):
    report = trace(start("syscalls.c", "warm-up"), "-c", "process", "--whole-thread")
    assert total(report.findings(name="getppid", scope="callback")) == 3
    assert total(report.findings(name="getuid", scope="between", under="between_calls")) == CALLS
    assert report.findings(name="getuid", scope="callback") == []
    assert report.findings(name="getgid") == []
    assert report.findings(name="bpf") == report.findings(name="getpid") == []


def test_a_reused_descriptor_shows_its_present_kind(start, trace):
    report = trace(start("syscalls.c", "reuse"), "-c", "process")
    for kind in "eventfd", "directory", "device":
        assert total(report.findings(name="close", detail=kind)) == CALLS


def test_audit_none_only_times(start, trace):
    report = trace(start("syscalls.c", "stacks"), "-c", "process", "--audit", "none")
    assert report.node("process")["duration_ns"]["count"] == CALLS
    assert report["audit"] == report["findings"] == []


def test_return_probes_are_not_the_targets_syscalls(start, trace):
    report = trace(start("syscalls.c", "stacks"), "-c", "process", "-c", "innermost",
                   "--exit=uretprobe")
    assert {finding["name"] for finding in report.findings(kind="syscall")} == {"getppid"}
    assert total(report.findings(name="getppid")) == 6 * CALLS
