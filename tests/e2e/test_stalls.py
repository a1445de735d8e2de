"""Taking a stack holds a thread with a deadline up only briefly, whatever its frames hold."""
import pytest

from helpers import functions, timing, total

PACED = ["-c", "process", "--period", "32/48000"]
DEADLINE_NS = 666_667
LARGE = ["fixed", "varying", "realigned", "nested"]

pytestmark = pytest.mark.timing


def is_whole(item):
    return functions(item)[-1:] == ["_start"]


def assert_cut_only_at_first(report, items, frames):
    """FRAMES is how many large ones there are to learn."""
    cut = [item for item in items if not is_whole(item)]
    assert all(item["stack"][-1]["truncated"] for item in cut if item["stack"])
    assert bool(cut) <= bool(report["lost"])
    assert len(cut) < len(items)
    with timing():
        assert total(cut) <= frames


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("shape", LARGE)
def test_new_stacks_through_a_large_frame_are_whole_and_cheap(start, trace, shape, cc):
    target = start("stalls.c", shape, "syscall", cc=cc)
    report = trace(target, *PACED)
    findings = report.findings(name="getppid")
    assert total(findings) == target.truth["events"] == 30
    assert_cut_only_at_first(report, findings, 2 if shape == "nested" else 1)
    assert all(shape in functions(finding) for finding in findings if is_whole(finding))
    assert report["longest_stack_ns"] > 0
    with timing():
        assert target.truth["median_ns"] < 50_000


def test_a_deep_stack_of_small_frames_is_whole(start, trace):
    target = start("stalls.c", "deep", "syscall")
    report = trace(target, *PACED)
    findings = report.findings(name="getppid")
    assert_cut_only_at_first(report, findings, 1)
    assert {functions(item).count("recurse") for item in findings if is_whole(item)} == {201}
    with timing():
        assert target.truth["median_ns"] < 50_000


def test_a_stack_too_long_for_one_event_is_finished_in_the_next(start, trace):
    target = start("stalls.c", "many", "syscall")
    report = trace(target, *PACED)
    findings = report.findings(name="getppid")
    assert_cut_only_at_first(report, findings, 10)
    assert [functions(item).count("stack_up") for item in findings if is_whole(item)] == [51]


def test_the_stacks_of_one_call_share_a_tenth_of_its_deadline(start, trace):
    target = start("stalls.c", "burst", "syscall", 15)
    report = trace(target, *PACED)
    findings = report.findings(name="getppid")
    unknown = total([finding for finding in findings if not finding["stack"]])
    assert total(findings) == target.truth["events"] == 200
    assert 100 < unknown < 200
    assert report["lost_by_reason"]["stacks"] >= unknown


@pytest.mark.parametrize("shape", ["repeated", "medium"])
def test_an_ordinary_stack_is_never_cut_or_lost(start, trace, shape):
    target = start("stalls.c", shape, "syscall", 45)
    report = trace(target, *PACED)
    findings = report.findings(name="getppid")
    assert total(findings) == target.truth["events"] > 0
    assert all(map(is_whole, findings))


@pytest.mark.parametrize("shape", ["nested", "many", "burst"])
def test_under_the_gate_no_stack_is_cut(start, attach, shape):
    target = start("stalls.c", shape, "syscall", 30)
    tracer = attach(target, *PACED, "--fail-on", "alloc")
    target.run()
    report = tracer.finish()
    findings = report.findings(name="getppid")
    assert total(findings) == target.truth["events"]
    assert all(map(is_whole, findings)) and report["lost"] == 0


@pytest.mark.parametrize("shape", ["fixed", "varying"])
def test_samples_under_a_large_frame_are_whole(start, trace, shape):
    report = trace(start("stalls.c", shape, "compute"), *PACED, "--sample", "999")
    assert total(report["samples"]) > 50
    assert_cut_only_at_first(report, report["samples"], total(report["samples"]) // 20)


def test_a_sleep_under_a_large_frame_has_a_whole_stack(start, trace):
    report = trace(start("stalls.c", "fixed", "sleep"), *PACED, "--audit", "none")
    sleeps = [dict(call, count=1) for call in report["late_calls"] if call["cause"] == "blocked"]
    assert_cut_only_at_first(report, sleeps, 1)


def test_a_foreign_waker_under_a_large_frame_has_a_whole_stack(start, trace):
    report = trace(start("stalls.c", "fixed", "wake", 150), *PACED)
    wakers = [dict(call["culprit"], count=1) for call in report["late_calls"]
              if call["cause"] == "blocked"]
    assert_cut_only_at_first(report, wakers, 1)
    with timing():
        assert report["longest_stack_ns"] < DEADLINE_NS / 4
