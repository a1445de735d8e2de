"""Whole stacks, rightly named and exactly counted, from programs without frame pointers."""
import collections
import platform
import shutil

import pytest

from helpers import PROGRAMS, build, functions, total

COMPILERS = pytest.mark.parametrize("cc", ["gcc", "clang"])


def calls_of_leaf(report):
    assert report["lost"] == 0
    return report.findings(name="getppid")


def from_leaf(finding):
    names = functions(finding)
    return names[names.index("leaf"):]


@COMPILERS
@pytest.mark.parametrize("shape", ["large", "varying", "realigned"])
def test_a_frame_of_any_shape_gives_one_whole_stack(start, trace, shape, cc):
    target = start("stacks.c", shape, cc=cc)
    [finding] = calls_of_leaf(trace(target, "-c", "process"))
    assert finding["count"] == target.truth["calls"]
    assert from_leaf(finding)[:5] == ["leaf", shape, "process", "run", "main"]
    assert functions(finding)[-1] == "_start"


@pytest.mark.parametrize("flags", [
    ["-fno-asynchronous-unwind-tables"],
    ["-fno-asynchronous-unwind-tables", "-g0", "-fno-omit-frame-pointer"],
], ids=["debug_frame", "frame pointers"])
def test_without_eh_frame(start, trace, flags):
    target = start("stacks.c", "varying", flags=flags)
    [finding] = calls_of_leaf(trace(target, "-c", "process"))
    assert finding["count"] == target.truth["calls"]
    assert from_leaf(finding)[:5] == ["leaf", "varying", "process", "run", "main"]


@COMPILERS
@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5", "-gz"])
def test_inlined_frames_with_files_and_lines(start, trace, cc, dwarf):
    source = PROGRAMS / "stacks.c"
    lines = source.read_text().splitlines()
    target = start("stacks.c", "inlining", cc=cc, flags=[dwarf])
    [finding] = calls_of_leaf(trace(target, "-c", "process"))
    frames = finding["stack"][functions(finding).index("leaf") + 1:][:3]
    assert [(frame["function"], frame["inlined"]) for frame in frames] == [
        ("inner", True), ("outer", True), ("inlining", False)]
    for frame in frames:
        assert frame["file"] == str(source)
        assert f"/* in {frame['function']} */" in lines[frame["line"] - 1]


def test_a_stack_goes_on_past_a_signal_handler(start, trace):
    target = start("stacks.c", "signalled")
    [finding] = calls_of_leaf(trace(target, "-c", "process"))
    names = from_leaf(finding)
    assert finding["count"] == target.truth["calls"]
    assert names[:2] == ["leaf", "on_signal"]
    assert names[names.index("signalled") - 1:][:4] == ["raise", "signalled", "process", "run"]


def test_a_fiber_has_a_stack_of_its_own(start, trace):
    target = start("stacks.c", "large", "fiber")
    [finding] = calls_of_leaf(trace(target, "-c", "process"))
    assert finding["count"] == target.truth["calls"]
    assert from_leaf(finding)[:4] == ["leaf", "large", "process", "run"]
    assert len(from_leaf(finding)) == 5  # and the C library's stub that starts it


def test_a_large_frame_on_an_unguarded_fiber_is_a_loss_and_not_silence(start, trace):
    target = start("stacks.c", "large", "unguarded")
    report = trace(target, "-c", "process", "--audit", "syscalls")
    assert report.node("process")["duration_ns"]["count"] == target.truth["calls"]
    assert report["lost_by_reason"] == {"unaudited_calls": target.truth["calls"]}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it generates x86 code")
def test_generated_code_is_crossed_and_has_no_name(start, trace):
    target = start("stacks.c", "generated")
    findings = calls_of_leaf(trace(target, "-c", "process"))
    assert total(findings) == target.truth["calls"]
    for finding in findings:
        assert from_leaf(finding)[:4] == ["leaf", None, "generated", "process"]


def test_stacks_of_one_depth_are_counted_apart(start, trace):
    findings = calls_of_leaf(trace(start("stacks.c", "paths"), "-c", "process"))
    counts = collections.Counter()
    for finding in findings:
        turns = [name for name in functions(finding) if name in ("left", "right")]
        counts[int("".join("01"[turn == "right"] for turn in turns), 2)] += finding["count"]
    assert counts == {path: path % 3 + 1 for path in range(64)}


def test_names_outlive_the_process_and_its_file(start, attach, tmp_path):
    program = tmp_path / "engine"
    shutil.copy(build("stacks.c"), program)
    target = start(program, "inlining")
    tracer = attach(target, "-c", "process")
    program.unlink()
    target.run()
    target.finish()
    findings = tracer.report().findings(name="getppid", under="inner")
    assert total(findings) == target.truth["calls"]


@pytest.mark.parametrize("ldflags", ["", "-s -w"], ids=["debug_frame", "stripped"])
def test_a_goroutine_is_unwound_to_its_start(start, trace, ldflags):
    target = start("go_stacks.go", flags=[f"-ldflags={ldflags}"])
    findings = trace(target, "-c", "main.process").findings(name="getppid")
    assert total(findings) == target.truth["calls"]
    for finding in findings:
        assert functions(finding)[-5:-2] == ["main.leaf", "main.process", "main.main"]
        assert functions(finding)[-1].startswith("runtime.goexit")


def test_samples_amid_probe_hits_have_whole_stacks(start, trace):
    report = trace(start("stacks.c", "busy"), "-c", "process", "-c", "brief", "--sample", "5000")
    assert report["samples"]
    assert {functions(sample)[-1] for sample in report["samples"]} == {"_start"}
