"""Captures of Mixxx and OBS open in each real reader with the totals of their JSON."""
import pytest

from helpers import total
from helpers.apps import App
from helpers.documents import export
from helpers.readers import (check_metrics, folded_stacks, metrics, pprof_stacks, run_script,
                             speedscope_stacks, trace_events)

pytestmark = pytest.mark.apps


def check_stacks(report, folder, capture):
    folded, pprof = (export(folder, capture, extension) for extension in (".folded", ".pb.gz"))
    stacks, roots = folded_stacks(folded), report["roots"]
    wall = sum(root["duration_ns"]["sum"] for root in roots)
    assert sum(stacks.values()) == wall > 0
    assert any("[syscall " in frames for frames in stacks)
    assert pprof_stacks(pprof, "wall") == speedscope_stacks(folded) == stacks
    assert sum(speedscope_stacks(pprof).values()) == wall
    totals = [total(report.nodes()) + total(report["findings"]), wall,
              sum(root["oncpu_ns"]["sum"] for root in roots), total(roots, "blocked_ns")]
    assert [sum(pprof_stacks(pprof, measure).values())
            for measure in ("calls", "wall", "oncpu", "blocked")] == totals
    for extension in ".svg", ".html":
        page = run_script("scenarios.js", "survey", export(folder, capture, extension))
        assert page["weights"] == totals


def check_timeline(report, folder, capture):
    events = trace_events(export(folder, capture, ".trace.json"))
    assert report["late_calls"] or report["slowest_calls"]
    for category, calls in ("late", report["late_calls"]), ("slow", report["slowest_calls"]):
        drawn = [round(event["dur"] * 1000) for event in events if event["cat"] == category]
        assert sorted(drawn) == sorted(call["duration_ns"] for call in calls)


def check_counters(report, folder, capture):
    path = export(folder, capture, ".prom")
    check_metrics(path)
    for name, expected in [("late_calls_total", total(report.nodes(), "late")),
                           ("calls_total", total(report.nodes())
                            - total(report.nodes(), "in_flight")),
                           ("findings_total", total(report["findings"]))]:
        assert expected == sum(value for series, value in metrics(path).items()
                               if series.startswith(f"cbtrace_{name}{{"))


@pytest.mark.parametrize("program, options", [
    ("mixxx", ["--audit", "all", "--sample", "997"]),
    ("obs", ["--preset", "obs", "--whole-thread"]),
], ids=["mixxx", "obs"])
def test_totals(attach, tmp_path, program, options):
    capture = tmp_path / "run.cbt"
    with App(program) as app:
        report = attach(app.pid_of("PID"), *options, "-d", "3s", "-o", capture).report()
    check_stacks(report, tmp_path, capture)
    check_timeline(report, tmp_path, capture)
    check_counters(report, tmp_path, capture)
