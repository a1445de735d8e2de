"""Periods and deadlines come from the stream, however it keeps time."""
import subprocess
import time

import pytest
from pytest import approx

from helpers import Report, build, cbtrace, timing
from helpers.apps import App, environment_of

pytestmark = [pytest.mark.bpf, pytest.mark.timing]

MS = 1_000_000
PERIOD = 20 * MS
TICKS = 30


@pytest.fixture
def launch(tmp_path):
    def launch(scenario):
        path = tmp_path / "out.json"
        result = cbtrace("-c", "process", "-o", path, "--", build("clocks.c"), scenario)
        return Report(path.read_text(), result.stdout, result.stderr)
    return launch


def clock_of(node):
    return node["period_source"], node["period_ns"]


@pytest.mark.parametrize("timer", ["timerfd", "posix-timer", "alarm", "sleeps", "timeouts"])
def test_a_loop_that_never_keeps_up_has_its_timers_period(launch, timer):
    report = launch(timer)
    node = report.node("process")
    assert clock_of(node) == ("declared", PERIOD)
    with timing():
        assert node["late"] >= TICKS - 2
        assert report["verdict"]["problems"][0]["kind"] == "overload"


def test_skipped_ticks_are_no_new_period(launch):
    node = launch("begin-to-skip").node("process")
    with timing():
        assert clock_of(node) == ("declared", PERIOD)
        assert node["late"] >= TICKS


def test_steps_that_may_always_have_skipped_are_not_trusted(launch):
    report = launch("always-skip")
    with timing():
        assert report.node("process")["period_source"] == "inferred"
        assert any("inferred" in sentence for sentence in report["verdict"]["unchecked"])


def test_a_longer_period_holds_from_its_first_call(launch):
    node = launch("change").node("process")
    with timing():
        assert [group["period_ns"] for group in node["periods"]] == [PERIOD, 5 * PERIOD]
        assert node["late"] + node["gaps"] == 0


@pytest.mark.parametrize("scenario, source, period", [
    ("batches", "inferred", 2 * PERIOD),
    ("adapt-timer", "declared", PERIOD),
    ("adapt-events", "inferred", PERIOD)])
def test_uneven_calls_are_not_late_and_leave_no_gaps(launch, scenario, source, period):
    node = launch(scenario).node("process")
    with timing():
        assert clock_of(node) == (source, approx(period, rel=0.05))
        assert node["late"] + node["gaps"] <= 1


def test_the_calls_of_one_tick_share_its_period(launch):
    report = launch("long-batches")
    node = report.node("process")
    with timing():
        assert clock_of(node) == ("declared", 2 * PERIOD)
        assert TICKS / 2 <= node["late"] <= 2 * TICKS
        assert report["verdict"]["problems"][0]["kind"] == "overload"


def test_a_stall_of_workers_in_turn_is_one_gap(launch):
    gaps = [call for call in launch("pool")["late_calls"] if call["duration_ns"] > 200 * MS]
    with timing():
        assert [gap["cause"] for gap in gaps] == ["gap"]


# The periods and buffers are those that tests/apps asks for.
@pytest.mark.apps
@pytest.mark.parametrize("name, env, period, deadline", [
    ("pulseaudio", {"CLIENT": "paplay", "TARGET": "pulseaudio"}, 5, 5),
    ("pulseaudio", {"CLIENT": "paplay"}, 5, 10),
    ("pulseaudio", {"CLIENT": "aplay"}, 10, 30),
    ("pulseaudio", {"CLIENT": "sdl"}, 512 / 48, 512 / 48),
    ("pipewire", {"TARGET": "pipewire"}, 256 / 48, 256 / 48),
    ("jack", {"TARGET": "jackd"}, 256 / 48, 256 / 48)],
    ids=["pulseaudio", "paplay", "aplay", "sdl", "pipewire", "jackd"])
def test_a_real_program_declares_its_clock(cleanup, attach, name, env, period, deadline):
    pid = cleanup.enter_context(App(name, **env)).pid_of("PID")
    roots = attach(pid, "-d", "1500ms").report()["roots"]
    root = max(roots, key=lambda node: node["period_source"] == "declared")
    assert all(node["count"] for node in roots)
    with timing():
        assert clock_of(root) == ("declared", approx(period * MS, abs=1))
        assert root["deadline_ns"] == approx(deadline * MS, abs=1)
        assert root["late"] + root["gaps"] <= root["count"] / 20


@pytest.mark.apps
def test_a_changed_quantum_leaves_no_gap(cleanup, attach):
    pid = cleanup.enter_context(App("pipewire", CLIENT="pw-loopback", PERIOD=512)).pid_of("PID")
    tracer = attach(pid)
    time.sleep(0.5)  # for the first period to be in force
    for frames, said in (2048, "to 42.7 ms"), (1024, "to 21.3 ms"):
        subprocess.run(["pw-metadata", "-n", "settings", "0", "clock.force-quantum", str(frames)],
                       env=environment_of(pid, "XDG_RUNTIME_DIR"), check=True)
        tracer.wait_for(said)
    root = tracer.finish()["roots"][0]
    with timing():
        assert (root["period_source"], root["late"], root["gaps"]) == ("declared", 0, 0)
