"""Every injected miss gets its cause and its culprit, and nothing else is blamed."""
import time

import pytest
from pytest import approx

from helpers import functions, timing

MS = 1_000_000
DELAY = 80 * MS
FUNCTION = ["-c", "process", "--period", "25ms"]
CYCLE = ["-c", "cycle:audio", "--period", "25ms"]

pytestmark = pytest.mark.timing
either_spec = pytest.mark.parametrize("spec", [FUNCTION, CYCLE], ids=["function", "cycle"])


@pytest.fixture
def misses(start, trace):
    """Runs an injection, and gives the target, the report and the late calls of that cause."""
    def misses(injection, cause, spec=FUNCTION):
        target = start("late.c", injection)
        report = trace(target, *spec, "-f", "summary,late")
        root = report["roots"][0]
        injected, disturbed = target.truth["injected"], target.truth["disturbed"]
        calls = [call for call in report["late_calls"]
                 if call["cause"] == cause and call["duration_ns"] > 0.8 * DELAY]
        assert root["late"] + root["gaps"] == len(report["late_calls"])
        # A stall within an injected delay goes unseen by the program, and can change its cause.
        with timing():
            assert 0 < injected == len(calls), report["late_calls"]
            assert len(report["late_calls"]) <= injected + disturbed
            assert (root["gaps"] if cause == "gap" else root["late_by_cause"][cause]) >= injected
        if len(calls) != injected:  # a stall cannot be told from the injected misses
            return target, report, []
        for call in calls:
            assert (call["node"], call["tid"]) == (root["id"], target.truth["audio_tid"])
            assert 0 < call["start_ns"] < report["elapsed_ns"]
        return target, report, calls
    return misses


def assert_verdict(report, target, kind, **blame):
    """The machine may add problems of its own, but the injected one explains every injection."""
    verdict, injected = report["verdict"], target.truth["injected"]
    assert verdict["status"] == "glitched"
    [problem] = [problem for problem in verdict["problems"]
                 if problem["kind"] == kind and problem["blame"].items() >= blame.items()]
    assert problem["count"] >= injected
    assert sum(each["count"] for each in verdict["problems"]) <= \
        injected + target.truth["disturbed"]


def assert_culprit(call, target, comm, policy, priority):
    expected = {"pid": target.pid, "tid": target.truth["accomplice_tid"], "comm": comm,
                "policy": policy, "priority": priority}
    assert {field: call["culprit"][field] for field in expected} == expected


@either_spec
def test_a_lock_held_by_an_ordinary_thread_is_priority_inversion(misses, spec):
    target, report, calls = misses("lock", "blocked", spec)
    for call in calls:
        assert "find_voice" in functions(call)
        assert_culprit(call, target, "loader", "SCHED_OTHER", 0)
        assert "reload_bank" in functions(call["culprit"])
        assert call["priority_inversion"]
    for words in "futex", "find_voice", "loader", "reload_bank", "priority inversion":
        assert words in " ".join(report.output.split())
    assert_verdict(report, target, "lock", name="loader", function="reload_bank",
                   tid=target.truth["accomplice_tid"])


def test_a_lock_held_by_a_more_urgent_thread_is_no_inversion(misses):
    target, report, calls = misses("lock-by-rt", "blocked")
    for call in calls:
        assert_culprit(call, target, "loader", "SCHED_FIFO", 60)
        assert not call["priority_inversion"]
    assert_verdict(report, target, "lock", name="loader")


def test_a_sleep_blames_no_other_thread(misses):
    target, report, calls = misses("sleep", "blocked")
    for call in calls:
        assert "take_a_nap" in functions(call)
        assert call["breakdown_ns"]["blocked"] >= 0.99 * DELAY
        assert call["culprit"] is None
        assert not call["priority_inversion"]
    assert_verdict(report, target, "waiting", name="clock_nanosleep")


@either_spec
def test_a_long_computation_is_located(misses, spec):
    target, report, calls = misses("compute", "cpu", spec)
    for call in calls:
        assert "convolve" in functions(call)
        assert call["culprit"] is None
    assert_verdict(report, target, "slow_code", tid=target.truth["audio_tid"])


def test_a_long_computation_is_located_by_child_callback(misses):
    target, report, calls = misses("compute", "cpu", [*FUNCTION, "-c", "convolve"])
    child = report.node("process", "convolve")
    for call in calls:
        assert any(span.get("node") == child["id"] and span["duration_ns"] >= DELAY
                   for span in call["spans"])
    assert_verdict(report, target, "slow_code", name="convolve")


@either_spec
def test_fresh_pages(misses, spec):
    target, report, calls = misses("faults", "fault", spec)
    for call in calls:
        assert "touch_fresh_pages" in functions(call)
        assert call["minor_faults"] >= 64
        assert call["major_faults"] == 0
    assert_verdict(report, target, "page_faults", function="touch_fresh_pages")


@either_spec
@pytest.mark.parametrize("injection, cause", [("hog", "preempted"), ("hog-at-wakeup", "wakeup")])
def test_a_hog_is_named(misses, spec, injection, cause):
    target, report, calls = misses(injection, cause, spec)
    for call in calls:
        assert_culprit(call, target, "hog", "SCHED_FIFO", 60)
        assert not call["priority_inversion"]
    assert_verdict(report, target, "preempted", name="hog")


def test_a_stall_between_calls_is_a_gap(misses):
    target, report, calls = misses("stall", "gap")
    for call in calls:
        assert "wait_for_buffer" in functions(call)
        assert_culprit(call, target, "feeder", "SCHED_FIFO", 10)
        assert "deliver_buffer" in functions(call["culprit"])
    assert_verdict(report, target, "waiting", name="feeder", function="deliver_buffer")


def test_a_hog_between_the_wake_up_and_the_call_is_the_culprit(misses):
    target, report, calls = misses("hog-before", "preempted")
    for call in calls:
        assert_culprit(call, target, "hog", "SCHED_FIFO", 60)
    assert_verdict(report, target, "preempted", name="hog")


@pytest.mark.parametrize("injection", ["hog-between", "hog-at-wakeup"])
def test_a_gap_blames_who_held_the_core_and_not_the_waker(misses, injection):
    target, report, calls = misses(injection, "gap", [*FUNCTION, "--deadline", "1s"])
    for call in calls:
        assert call["detail"] == "preempted"
        assert_culprit(call, target, "hog", "SCHED_FIFO", 60)
    assert_verdict(report, target, "preempted", name="hog")


def test_a_period_that_was_not_given_is_a_deadline_too(start, attach):
    target = start("late.c", "sleep")
    tracer = attach(target, "-c", "process")
    time.sleep(1.5)
    target.run()
    node = tracer.finish().node("process")
    with timing():
        assert node["period_source"] == "declared"
        assert node["deadline_ns"] == approx(25 * MS, rel=0.01)
    with timing(only_if=target.truth["disturbed"]):
        assert node["late_by_cause"]["blocked"] == target.truth["injected"]


@either_spec
def test_a_clean_program_has_no_late_call(start, trace, spec):
    target = start("late.c", "none")
    report = trace(target, *spec)
    [root] = report["roots"]
    with timing():
        assert root["count"] >= 40
    assert root["late"] + root["gaps"] == len(report["late_calls"])
    with timing(only_if=target.truth["disturbed"]):
        assert len(report["late_calls"]) <= target.truth["disturbed"]
    assert (report["verdict"]["status"] == "glitched") == bool(report["late_calls"])


def test_the_slowest_calls_are_explained_though_on_time(start, trace):
    target = start("late.c", "slow")
    report = trace(target, *FUNCTION)
    explained = report["slowest_calls"] + report["late_calls"]
    naps = [call for call in explained if "think_a_little" in functions(call)]
    with timing():
        assert len(naps) >= target.truth["injected"] - target.truth["disturbed"]
    with timing(only_if=target.truth["disturbed"]):
        assert all(call["cause"] == "blocked" for call in naps)
    assert report["slowest_calls"]
    assert all(call["duration_ns"] <= 25 * MS for call in report["slowest_calls"])


@pytest.mark.parametrize("options, kept", [([], 100), (["--keep-late", "7"], 7)])
def test_the_worst_calls_are_kept_and_all_are_counted(start, trace, options, kept):
    target = start("timing.c", "ramp")
    report = trace(target, "-c", "process", "--period", "10s", "--deadline", "500us", *options)
    assert report.node("process")["late"] == 150
    durations = [call["duration_ns"] for call in report["late_calls"]]
    assert len(durations) == kept
    assert durations == sorted(durations, reverse=True)
    assert durations[-1] >= sorted(target.history["duration_ns"])[-kept]
    assert sum(problem["count"] for problem in report["verdict"]["problems"]) == 150
    assert report["verdict"]["problems"][0]["kind"] == "overload"


def test_marks_follow_their_late_calls(misses):
    target, report, calls = misses("sleep", "blocked", [*FUNCTION, "--mark-on", "on_xrun"])
    assert [mark["text"] for mark in report["marks"]] == ["on_xrun"] * target.truth["injected"]
    assert report.nodes("on_xrun") == []
    for call in calls:
        end = call["start_ns"] + call["duration_ns"]
        with timing():
            assert any(0 <= mark["at_ns"] - end < DELAY for mark in report["marks"])


def test_a_call_that_never_ends_is_in_flight(start, attach):
    target = start("late.c", "hang")
    tracer = attach(target, *FUNCTION, "-f", "summary")
    target.go()
    target.read_until("hanging")
    time.sleep(0.3)
    report = tracer.finish()
    assert report.node("process")["in_flight"] == 1
    [call] = report["open_calls"]
    assert call["age_ns"] >= 300 * MS
    assert {"hang", "process"} <= set(functions(call))
    assert "in flight" in report.output
    [problem, *_] = report["verdict"]["problems"]
    assert (problem["kind"], problem["blame"]["function"]) == ("waiting", "hang")
