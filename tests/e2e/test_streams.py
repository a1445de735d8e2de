"""Threads, processes and instances that share a callback are each judged by themselves."""
import json

import pytest
from pytest import approx

from helpers import Report, build, cbtrace, timing, total

MS = 1_000_000
STALL = 400 * MS


@pytest.fixture
def launch(tmp_path):
    def launch(scenario, *options):
        path = tmp_path / "out.json"
        result = cbtrace("-c", "process", "-o", path, *options, "--", build("streams.c"), scenario,
                         "at-once")
        return Report(path.read_text(), result.stdout)
    return launch


def long_gaps(report, at_least):
    return [call for call in report["late_calls"]
            if call["cause"] == "gap" and call["duration_ns"] > at_least]


@pytest.mark.vm
def test_each_instance_has_a_node_with_its_findings_and_children(start, trace):
    target = start("streams.c", "voices")
    report = trace(target, "-c", "render", "--instance", "arg0", "-c", "process")
    quiet, noisy = report["roots"]
    assert [(node["instance"], node["pid"], node["count"], total(node["children"]))
            for node in (quiet, noisy)] == [(hex(target.truth["quiet"]), target.pid, 10, 10),
                                            (hex(target.truth["noisy"]), target.pid, 20, 20)]
    assert total(report.findings(name="getppid", node=noisy["id"])) == 20
    assert report.findings(name="getppid", node=quiet["id"]) == []


def test_instances_leave_room_for_other_nodes(start, trace):
    report = trace(start("streams.c", "choir"), "-c", "render", "--instance", "arg0", "-c",
                   "process")
    assert total(report.nodes("render")) == 3000
    assert report.nodes("render")[-1]["instance"] == "other"
    assert (report.node("process")["count"], report["lost"]) == (1, 0)


@pytest.mark.timing
@pytest.mark.parametrize("period", [[], ["--period", "20ms"]], ids=["inferred", "given"])
def test_a_thread_has_its_gaps_while_another_runs_on(start, trace, period):
    target = start("streams.c", "stalls")
    report = trace(target, "-c", "process", *period)
    assert report.node("process")["period_source"] == ("given" if period else "inferred")
    tids = [gap["tid"] for gap in long_gaps(report, 0.9 * STALL)]
    # The first stall may come before the period is known.
    with timing():
        assert set(tids) == {target.truth["stalled_tid"]}
        assert target.truth["stalls"] - (not period) <= len(tids) <= target.truth["stalls"]


@pytest.mark.timing
@pytest.mark.parametrize("scenario", ["pool-by-call", "pool-by-stretch"])
def test_a_pool_has_a_gap_only_when_none_of_it_calls(start, trace, scenario):
    report = trace(start("streams.c", scenario), "-c", "process", "--period", "20ms")
    with timing():
        lengths = [gap["duration_ns"] for gap in long_gaps(report, 100 * MS)]
        assert lengths == [approx(STALL, rel=0.2)]
        assert report.node("process")["gaps"] <= 3


@pytest.mark.timing
@pytest.mark.parametrize("scenario", ["pool-with-helper", "restart"])
def test_another_threads_period_makes_no_glitch(start, trace, scenario):
    node = trace(start("streams.c", scenario), "-c", "process").node("process")
    with timing():
        assert node["period_source"] == "inferred"
        assert node["late"] + node["gaps"] <= 2


@pytest.mark.timing
def test_a_thread_inherits_the_period_of_those_before_it(start, trace):
    target = start("streams.c", "short-lives")
    node = trace(target, "-c", "process").node("process")
    assert node["count"] == 20 * 7 + target.truth["late"]
    with timing():
        assert node["period_ns"] == approx(20 * MS, rel=0.05)
        assert target.truth["late"] <= node["late"] <= target.truth["late"] + 3


@pytest.mark.bpf
@pytest.mark.timing
def test_each_process_is_judged_by_its_own_period(launch):
    report = launch("two-periods")
    node = report.node("process")
    assert (node["count"], node["pid"]) == (275, 0)
    assert [process["comm"] for process in report["processes"]] == ["streams", "streams"]
    with timing():
        assert sorted(group["period_ns"] for group in node["periods"]) == approx(
            [10 * MS, 100 * MS], rel=0.05)
        assert node["late"] + node["gaps"] <= 5


@pytest.mark.bpf
def test_a_dead_childs_call_is_in_flight_once(launch):
    report = launch("dying-child", "-i", "700ms", "-f", "json")
    windows = [json.loads(line)["roots"][0] for line in report.output.splitlines()]
    assert len(windows) >= 3
    assert total(windows, "in_flight") == report.node("process")["in_flight"] == 1
    assert [call["waiting_in"] for call in report["open_calls"]] == ["pause"]
    assert total(windows) == report.node("process")["count"] == 101
