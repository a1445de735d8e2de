"""Counts, the tree, durations, periods, cycles and bursts."""
import json
import signal

import pytest
from pytest import approx

from helpers import build, symbols, timing, total

MS = 1_000_000


def assert_all_timed(node, calls):
    assert (node["count"], node["duration_ns"]["count"]) == (calls, calls)


@pytest.mark.vm
@pytest.mark.parametrize("exit_mode", ["auto", "ret", "uretprobe"])
def test_nested_callbacks_form_a_tree_with_exact_counts(start, trace, exit_mode):
    target = start("timing.c", "tree")
    report = trace(target, "-c", "process", "-c", "dsp_*", f"--exit={exit_mode}")
    assert report["target"]["pid"] == target.pid
    assert report["target"]["comm"] == "timing"
    assert_all_timed(report.node("process"), 200)
    assert_all_timed(report.node("process", "dsp_mix"), 600)
    assert_all_timed(report.node("process", "dsp_mix", "dsp_voice"), 1200)
    assert_all_timed(report.node("process", "dsp_limiter"), 200)
    assert_all_timed(report.node("dsp_voice"), 7)
    root = report.node("process")
    assert root["module"] == "timing"
    assert [child["name"] for child in root["children"]] == ["dsp_mix", "dsp_limiter"]
    assert root["duration_ns"]["sum"] > sum(c["duration_ns"]["sum"] for c in root["children"])
    assert len(report.nodes()) == 5
    assert report["lost"] == 0
    assert report.findings(kind="syscall") == []


def test_function_by_address(start, trace):
    address = symbols(build("timing.c"))["dsp_mix"]
    report = trace(start("timing.c", "tree"), "-c", f"timing:{address:#x}")
    assert [root["duration_ns"]["count"] for root in report["roots"]] == [600]


def test_other_processes_of_the_same_program_are_not_counted(start, attach):
    target, other = start("timing.c", "tree"), start("timing.c", "tree")
    tracer = attach(target, "-c", "process")
    other.run()
    target.run()
    assert tracer.finish().node("process")["count"] == 200


@pytest.mark.timing
def test_time_on_and_off_the_cpu(start, trace):
    target = start("timing.c", "sleepy")
    node = trace(target, "-c", "process").node("process")
    assert_all_timed(node, 20)
    assert target.truth["inner_ns"] <= node["duration_ns"]["sum"] <= target.truth["outer_ns"]
    assert node["duration_ns"]["min"] >= 12 * MS
    with timing():
        assert node["oncpu_ns"]["p50"] == approx(2 * MS, rel=0.25)
        assert node["oncpu_ns"]["sum"] >= 0.8 * target.truth["cpu_ns"]
        assert node["offcpu_count"]["min"] == node["offcpu_count"]["p50"] == 2


@pytest.mark.timing
def test_percentiles_follow_the_true_durations(start, trace):
    target = start("timing.c", "ramp", prefix=["chrt", "-f", "50"])
    durations = trace(target, "-c", "process").node("process")["duration_ns"]
    true = sorted(target.history["duration_ns"])
    assert true[0] <= durations["min"] and true[-1] <= durations["max"]
    with timing():
        assert durations["p50"] == approx(true[len(true) // 2], rel=0.04)


@pytest.mark.timing
def test_a_steady_period_is_inferred_and_marked(start, trace):
    node = trace(start("timing.c", "periodic"), "-c", "process").node("process")
    assert node["interval_ns"]["count"] == 59
    with timing():
        assert node["interval_ns"]["p50"] == approx(20 * MS, rel=0.02)
        assert node["period_ns"] == approx(20 * MS, rel=0.01)
        assert node["period_inferred"]
        assert node["wakeup_ns"]["count"] > 50


@pytest.mark.parametrize("options, period, deadline", [
    (["--period", "20ms"], 20 * MS, 20 * MS),
    (["--period", "960/48000", "--deadline", "50%"], 20 * MS, 10 * MS),
    (["--period", "0.02s", "--deadline", "2ms"], 20 * MS, 2 * MS),
])
def test_a_given_period_and_deadline(start, trace, options, period, deadline):
    node = trace(start("timing.c", "tree"), "-c", "process", *options).node("process")
    assert (node["period_ns"], node["deadline_ns"]) == (period, deadline)
    assert not node["period_inferred"]


def test_calls_back_to_back_have_no_period(start, trace):
    node = trace(start("timing.c", "tree"), "-c", "dsp_limiter").node("dsp_limiter")
    assert not node["period_ns"]
    assert node["late"] == node["gaps"] == 0


@pytest.mark.timing
@pytest.mark.parametrize("spec", ["cycle", "cycle:audio", "cycle:rt"])
def test_cycles_need_no_symbol(start, trace, spec):
    report = trace(start("timing.c", "cycle", flags=["-s"]), "-c", spec)
    [cycle] = report["roots"]
    with timing():
        assert cycle["period_ns"] == approx(10 * MS, rel=0.01)
        assert cycle["count"] == approx(report["elapsed_ns"] / (10 * MS), rel=0.05)
        assert 0.2 * MS <= cycle["duration_ns"]["p50"] < 2 * MS
    syscalls = report.findings(kind="syscall")
    assert {(finding["name"], finding["detail"]) for finding in syscalls} == {("write", "eventfd")}
    assert total(syscalls) == 100
    assert report["lost"] == 0


@pytest.mark.timing
def test_a_function_is_a_child_of_its_cycle(start, trace):
    report = trace(start("timing.c", "cycle"), "-c", "cycle:audio", "-c", "process")
    process = report.node("audio", "process")
    assert_all_timed(process, 100)
    assert total(report.findings(name="write", node=process["id"])) == 100


@pytest.mark.vm
@pytest.mark.parametrize("threads", ["work*", "rt"])
def test_each_burst_of_a_worker_is_a_call(start, trace, threads):
    report = trace(start("timing.c", "workers"), "-c", f"thread:{threads}", "-c", "process")
    workers = report.nodes("worker")
    assert sum(node["duration_ns"]["count"] for node in workers) == 120
    assert total(child for node in workers for child in node["children"]) == 120
    assert total(report.findings(name="write", detail="eventfd", under="notify")) == 120


@pytest.mark.timing
@pytest.mark.parametrize("flags", [[], ["-fno-plt"], ["-fcf-protection"]], ids=str)
def test_a_tail_call_through_the_plt_ends_with_its_callee(start, trace, flags):
    target = start("timing.c", "plt", flags=flags)
    report = trace(target, "-c", "clear_buffer", "-c", "ask_parent")
    for node in report.node("clear_buffer"), report.node("ask_parent"):
        assert node["count"] == 100
        assert node["abandoned"] == node["in_flight"] == 0
        with timing():
            assert node["untimed"] < 50
            assert node["duration_ns"]["p50"] < MS
    timed = report.node("ask_parent")["duration_ns"]["count"]
    assert {finding["name"] for finding in report.findings(kind="syscall")} == {"getppid"}
    assert timed <= total(report.findings(name="getppid")) <= 100


def test_a_callback_that_never_ran_is_said_so(start, trace):
    report = trace(start("timing.c", "tree"), "-c", "process", "-c", "never_called",
                   "-f", "summary")
    assert report.node("never_called")["count"] == 0
    lines = (report.output + report.messages).splitlines()
    assert any("never_called" in line and "never ran" in line for line in lines)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_with_the_report(start, attach, ending):
    target = start("timing.c", "tree")
    tracer = attach(target, "-c", "process")
    target.run()
    tracer.send_signal(ending)
    assert tracer.report().node("process")["count"] == 200


@pytest.mark.timing
def test_a_duration_ends_with_the_report(start, attach):
    report = attach(start("timing.c", "cycle"), "-c", "cycle:audio", "-d", "500ms").report()
    assert report["elapsed_ns"] >= 500 * MS
    with timing():
        assert report["elapsed_ns"] < 2000 * MS
        assert report.node("audio")["count"] >= 45


@pytest.mark.parametrize("cumulative", [False, True])
def test_windows_lose_no_call(start, attach, cumulative):
    target = start("timing.c", "tree")
    tracer = attach(target, "-c", "process", "-i", "100ms", "-f", "json",
                    *["--cumulative"] * cumulative)
    rounds = 0
    while tracer.output.count("\n") < 5:
        assert tracer.poll() is None
        target.run()
        rounds += 1
    report = tracer.finish()
    counts = [sum(root["duration_ns"]["count"] for root in json.loads(line)["roots"])
              for line in report.output.splitlines()]
    assert (counts[-1] if cumulative else sum(counts)) == 200 * rounds
    assert report.node("process")["count"] == 200 * rounds
