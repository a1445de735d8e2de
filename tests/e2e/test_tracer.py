"""Delays that are our own doing: owning up, withdrawing probes, and placing none."""
import os
import time
from pathlib import Path

import pytest

from helpers import IN_GUEST, Tracer, build_library, cbtrace, timing, wait_until

MS = 1_000_000


@pytest.fixture
def player(start):
    library = build_library("remapping.c", flags=["-DLIBRARY"], name="libjack.so")
    return start("remapping.c", libs=[library])


def has_uprobes(pid):
    return "uprobe" in "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()
                               if path.exists())


def stalls_in_traps(report):
    return [call for call in report["late_calls"] if call["tracer_cause"] == "trap"]


@pytest.mark.vm
@pytest.mark.timing
def test_a_sleep_in_a_probe_is_ours_and_breaks_no_rule(player, attach):
    tracer = attach(player, "-c", "process", "--period", "5ms", "--deadline", "2ms")
    player.run()
    report = tracer.finish()
    assert stalls_in_traps(report)
    assert not any(call["priority_inversion"] for call in report["late_calls"])
    assert not report.node("process")["withdrawn"]
    assert report.node("process")["excused"]["hists"]
    if IN_GUEST:  # under emulation any call can take 2 ms
        return
    with timing():
        assert report["verdict"]["problems"][0]["kind"] == "tracer"
        gate = cbtrace("check", tracer.json_path, "--fail-on", "late,max>2ms,fault", status=None)
        assert gate.returncode == 0 and "Excused: process broke 'late'" in gate.stdout


@pytest.mark.timing
def test_probes_that_we_chose_are_withdrawn(player, attach):
    tracer = attach(player)
    tracer.wait_for("following process")
    time.sleep(0.3)
    assert has_uprobes(tracer.pid)
    player.run()
    tracer.wait_for("cbtrace withdrew")
    wait_until(lambda: not has_uprobes(tracer.pid), "the probes to go")
    time.sleep(0.3)
    report = tracer.finish()
    cycle, callback = report.node("audio"), report.node("audio", "process")
    assert callback["withdrawn"] and not cycle["withdrawn"]
    assert callback["abandoned"] == callback["in_flight"] == report["lost"] == 0
    assert 0 < callback["count"] < cycle["count"] - 20
    assert any("withdrew" in warning for warning in report["warnings"])
    with timing():
        assert {problem["kind"] for problem in report["verdict"]["problems"]} <= {
            "tracer", "steal", "idle_exit"}


def test_passive_places_no_probe(player, attach):
    tracer = attach(player, "--passive", "-f", "summary")
    player.run()
    assert not has_uprobes(tracer.pid)
    for pid in tracer.pid, player.pid:
        assert "[uprobes]" not in Path(f"/proc/{pid}/maps").read_text()
    report = tracer.finish()
    assert [node["name"] for node in report.nodes()] == ["audio"]
    assert report["passive"] and not stalls_in_traps(report)
    assert "No probe was placed" in report.output
    assert any("No probe was placed" in line for line in report["verdict"]["unchecked"])


@pytest.mark.parametrize("options", [
    ["-c", "process"], ["--mark-on", "xrun"], ["--preset", "obs"], ["--audit", "locks"],
    ["--fail-on", "alloc"]], ids=" ".join)
def test_passive_refuses_what_needs_a_probe(options):
    result = cbtrace("--passive", *options, "--", "true", status=2)
    assert "needs a probe, and --passive places none" in result.stderr


@pytest.mark.bpf
@pytest.mark.timing
def test_start_up_keeps_off_the_core_of_a_real_time_thread(player, cleanup, tmp_path):
    cores = os.sched_getaffinity(0)
    tracer = cleanup.enter_context(Tracer(["-p", player.pid], tmp_path))
    narrowest = cores
    while "cbtrace: tracing" not in tracer.messages:
        assert tracer.poll() is None
        narrowest = min(narrowest, os.sched_getaffinity(tracer.pid), key=len)
        time.sleep(0.005)
    assert os.sched_getaffinity(tracer.pid) == cores
    with timing():
        assert len(cores) == 1 or max(cores) not in narrowest
