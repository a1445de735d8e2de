"""Real programs, as Debian builds them."""
import collections
import gzip
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from helpers import Process, Report, build, cbtrace, functions, timing, total
from helpers.apps import App, jack_environment

pytestmark = [pytest.mark.apps, pytest.mark.bpf]

# On a busy machine the sound server itself drops cycles; an idle one is held to 1%.
TOLERANCE = 0.01 if os.environ.get("CBTRACE_TEST_IDLE") else 0.1
RATE = 48000


@pytest.fixture
def app(cleanup):
    return lambda name, *args, **env: cleanup.enter_context(App(name, *args, **env))


def assert_cycles(report, frames):
    root, period = report["roots"][0], frames * 1e9 / RATE
    print(f"{root['name']} at {frames}: period {root['period_ns'] / period - 1:+.2%}, "
          f"count {root['count'] * period / report['elapsed_ns'] - 1:+.2%}")
    with timing():
        assert root["period_source"] == "declared"
        assert root["period_ns"] == approx(period, rel=TOLERANCE)
        assert root["count"] == approx(report["elapsed_ns"] / period, rel=TOLERANCE, abs=1.5)
    return root


STREAMS = [
    ("jack", {}, "JACK", [32, 256, 2048]),
    ("portaudio", {"API": "jack"}, "JACK", [64, 256, 2048]),
    ("portaudio", {"API": "alsa"}, "PortAudio", [256, 1024, 2048]),
    ("pipewire", {"CLIENT": "pw-play"}, "PipeWire", [256, 512, 2048]),
    ("pipewire", {"CLIENT": "pw-loopback"}, "PipeWire", [64, 256, 2048]),
]


@pytest.mark.timing
@pytest.mark.parametrize("name, env, framework, period",
                         [(*stream, period) for *stream, periods in STREAMS for period in periods])
def test_no_options_find_the_audio_thread(app, attach, name, env, framework, period):
    pid = app(name, PERIOD=period, **env).pid_of("PID")
    report = attach(pid, "-d", "3s").report()
    # Over ALSA, PortAudio's own buffer sets the pace until JACK's is the longer.
    root = assert_cycles(report, max(period, 512) if framework == "PortAudio" else period)
    assert f"tracing pid {pid}: cycle of {root['name']} ({framework}, " in report.messages
    assert root["children"], "the application's callback runs in the first root"
    assert report["lost"] == 0


@pytest.mark.timing
def test_a_changed_buffer_size_is_followed(app, attach):
    pid = app("jack").pid_of("PID")
    tracer = attach(pid)
    time.sleep(1)  # for the first period to be in force
    subprocess.run(["jack_bufsize", "1024"], env=jack_environment(pid), check=True)
    tracer.wait_for("changed from 5.3")
    (root,) = tracer.finish()["roots"]
    with timing():
        assert [group["period_ns"] for group in root["periods"]] == approx(
            [256e9 / RATE, 1024e9 / RATE], abs=1)


@pytest.mark.timing
def test_jacks_own_wake_up_is_labelled_apart(app, attach, cleanup, tmp_path):
    pid = app("jack").pid_of("PID")
    next_client = ["jack_rec", "-f", tmp_path / "out.wav", "-d", 60, "jack_simple_client:output1"]
    cleanup.enter_context(Process(next_client, jack_environment(pid)))
    report = attach(pid, "--preset", "jack", "-d", "2s").report()
    (root,) = report["roots"]
    assert [child["module"] for child in root["children"]] == ["jack_simple_client"]
    assert report.findings(kind="syscall", scope="callback") == []
    with timing():
        assert total(report.findings(name="futex", scope="framework")) > 0.5 * root["count"]


@pytest.fixture(scope="module")
def mixxx():
    with App("mixxx") as script:
        yield script.pid_of("PID")


@pytest.mark.timing
def test_mixxx_posts_events_from_its_audio_thread(mixxx, attach):
    report = attach(mixxx, "-c", "cycle", "-d", "5s").report()
    root = assert_cycles(report, 256)
    writes = report.findings(name="write", detail="eventfd", under="QCoreApplication::postEvent")
    assert total(writes) > 0.1 * root["count"]
    for write in writes:
        modules = [frame["module"] for frame in write["stack"]]
        assert modules[-1] == "libc.so.6" and modules[-3].startswith("libjack")
    assert report["lost"] == 0


@pytest.mark.timing
def test_mixxx_allocates_in_every_cycle(mixxx, attach):
    report = attach(mixxx, "--audit", "all", "-d", "3s").report()
    root = assert_cycles(report, 256)
    assert [child["module"] for child in root["children"]] == ["mixxx"]
    allocations = report.findings(kind="alloc")
    assert total(allocations) > 5 * root["count"]
    assert len({tuple(functions(finding)) for finding in allocations}) > 2


@pytest.mark.timing
@pytest.mark.parametrize("period", [128, 1024])
def test_mixxx_at_other_periods(app, attach, period):
    report = attach(app("mixxx", PERIOD=period).pid_of("PID"), "-d", "3s").report()
    assert assert_cycles(report, period)["children"]


PLUG_INS = ["pitch_scale_1193.so", "pitch_scale_1194.so"]


@pytest.mark.timing
def test_a_glob_gives_each_plug_in_a_node(app, attach):
    pid = app("plugins").pid_of("PID")
    report = attach(pid, "-c", "cycle", "-c", "pitch_*.so:pitch_*", "-d", "2s").report()
    root = report["roots"][0]
    assert [child["module"] for child in root["children"]] == PLUG_INS
    for child in root["children"]:
        with timing():
            assert child["count"] == approx(root["count"], rel=TOLERANCE)


@pytest.mark.timing
def test_samples_show_the_cost_of_each_plug_in(app, attach):
    report = attach(app("plugins").pid_of("PID"), "--sample", "4000", "-d", "2s").report()
    samples = collections.Counter()
    for sample in report["samples"]:
        for module in {frame.get("module") for frame in sample["stack"]}:
            samples[module] += sample["count"]
    with timing():
        assert min(samples[module] for module in PLUG_INS) > 10
        assert sum(samples[module] for module in PLUG_INS) > 0.5 * total(report["samples"])


@pytest.mark.timing
def test_a_hog_beside_a_jack_client_is_the_culprit(app, attach, start):
    pid = app("jack").pid_of("PID")
    for task in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(task.name), {max(os.sched_getaffinity(0))})
    hog, tracer = start("hog.c"), attach(pid)
    hog.run()
    late = tracer.finish()["late_calls"]
    blamed = [call for call in late if (call["culprit"] or {}).get("pid") == hog.pid]
    assert len(blamed) >= 1
    assert {call["culprit"]["priority"] for call in blamed} == {60}


@pytest.mark.timing
@pytest.mark.parametrize("sin, status", [((), 0), (("allocate",), 3)])
def test_a_launched_jack_client_is_gated(app, tmp_path, sin, status):
    client = build("jack_client.c", libs=["-ljack"])
    result = cbtrace("--preset", "jack", "--fail-on", "alloc", "-o", tmp_path / "run.json", "--",
                     client, 2, *sin, env=jack_environment(app("jack").pid_of("PID")),
                     status=status)
    report = Report((tmp_path / "run.json").read_text())
    calls = int(re.search(r"calls=(\d+)", result.stdout)[1])
    assert total(report.nodes("on_process")) == calls > 0
    with timing():
        assert calls > 100
    assert total(report.findings(name="malloc", under="on_process")) == len(sin) * calls


@pytest.mark.timing
def test_a_launched_jack_clients_xruns_are_marks(app, tmp_path):
    client = build("jack_client.c", flags=["-DOVERRUNS"], libs=["-ljack"])
    result = cbtrace("-o", tmp_path / "run.json", "--", client, 2,
                     env=jack_environment(app("jack").pid_of("PID")))
    marks = Report((tmp_path / "run.json").read_text())["marks"]
    xruns = int(re.search(r"xruns=(\d+)", result.stdout)[1])
    assert [mark["text"] for mark in marks] == ["xrun"] * xruns != []


@pytest.mark.timing
def test_a_running_jack_clients_callback_is_found(app, attach, cleanup):
    environment = jack_environment(app("jack").pid_of("PID"))
    client = cleanup.enter_context(Process([build("jack_client.c", libs=["-ljack"]), 60],
                                           environment))
    report = attach(client, "-d", "2s").report()
    with timing():
        assert report.node("jack_client", "on_process")["count"] > 100
    assert report.findings(kind="fault", under="jack_port_get_buffer") == [], "our probe's doing"


@pytest.mark.timing
def test_a_jack_client_with_a_loop_of_its_own_has_only_cycles(app, attach, cleanup):
    program = build("jack_client.c", flags=["-DOWN_LOOP"], libs=["-ljack"])
    environment = jack_environment(app("jack").pid_of("PID"))
    client = cleanup.enter_context(Process([program, 60], environment))
    report = attach(client, "-d", "2s").report()
    assert assert_cycles(report, 256)["children"] == []
    assert len(report.nodes()) == 1


def run_held(script, attach):
    """Traces a program from before its first callback until it has ended."""
    pid = script.pid_of("HELD")
    tracer = attach(pid)
    os.kill(pid, signal.SIGCONT)
    script.pid_of("PID")
    assert script.stop() == 0
    return tracer.report()


def counts_by_path(nodes, path=()):
    counts = collections.Counter()
    for node in nodes:
        counts[(*path, node["name"])] += node["duration_ns"]["count"]
        counts += counts_by_path(node["children"], (*path, node["name"]))
    return counts


def counts_of_obs(csv):
    """Read apart from cbtrace's own reader. OBS leaves commas in names unquoted."""
    paths, counts = {"(nil)": ()}, collections.Counter()
    for line in gzip.decompress(csv.read_bytes()).decode().splitlines()[1:]:
        node, parent, _, _, rest = line.split(",", 4)
        name, period, _, count = rest.rsplit(",", 3)
        paths[node] = (*paths[parent], name)
        if period == "0":
            counts[paths[node]] += int(count)
    return counts


def test_obs_counts_equal_its_own(app, attach, tmp_path):
    report = run_held(app("obs", tmp_path, OBS_HOLD=1), attach)
    expected = counts_of_obs(tmp_path / "obs.csv.gz")
    assert len(expected) > 40
    assert counts_by_path(report["roots"]) == expected


@pytest.mark.timing
def test_obs_attached_late_still_has_its_periods(app, attach):
    report = attach(app("obs").pid_of("PID"), "-d", "3s").report()
    periods = {root["name"].split("(")[0]: root["period_ns"] for root in report["roots"]}
    assert periods["obs_graphics_thread"] == approx(1e9 / 30, rel=0.001)
    assert periods["obs_hotkey_thread"] == 25_000_000
    with timing():
        assert periods["audio_thread"] == approx(1024e9 / RATE, rel=TOLERANCE)


def test_lws_counts_equal_the_servers_own(app, attach, tmp_path):
    report = run_held(app("lws", tmp_path, LWS_HOLD=1, LWS_VISITS=4), attach)
    truth = [line.split()[1::2] for line in (tmp_path / "server.txt").read_text().splitlines()]
    counts = collections.Counter()
    for node in report.nodes("echo_callback"):
        counts += {row["key"]: row["count"] for row in node["by_key"]}
    assert counts == {int(reason): int(calls) for reason, calls, _, _ in truth}

    root = report.node("echo_callback")
    (received,) = [row for row in root["by_key"] if row["label"] == "LWS_CALLBACK_RECEIVE"]
    assert root["bytes"] == received["bytes"] == next(int(row[2]) for row in truth if row[0] == "6")
    assert report.node("echo_callback", "lws_write")["bytes"] == approx(root["bytes"], abs=11032)
    assert [row["bytes"] for row in root["by_client"]].count(77) == 4


@pytest.mark.timing
@pytest.mark.parametrize("hold", [0, 1])
def test_lws_protocols_on_the_heap_are_found(app, attach, hold):
    script = app("lws", LWS_HEAP=1, LWS_HOLD=hold)
    pid = script.pid_of("HELD" if hold else "PID")
    tracer = attach(pid, "--preset", "lws")
    os.kill(pid, signal.SIGCONT)
    tracer.wait_for("following echo_callback")
    time.sleep(1)
    node = tracer.finish().node("echo_callback")
    with timing():
        assert node["bytes"] > 0


@pytest.mark.timing
def test_a_running_lws_server_in_windows(app, attach):
    tracer = attach(app("lws").pid_of("PID"), "--preset", "lws", "-i", "500ms", "-d", "2s",
                    "-f", "json")
    root = tracer.report().node("echo_callback")
    assert len([row for row in root["by_client"] if row["bytes"]]) == 3
    windows = [json.loads(line)["roots"] for line in tracer.output.splitlines()]
    assert sum(node["bytes"] for roots in windows for node in roots) == root["bytes"] > 0
