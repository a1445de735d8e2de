"""A pipeline is judged by its rate, and the stage that cannot keep up is named."""
import fcntl
import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from pytest import approx

from helpers import PATIENCE, ROOT, Process, Tracer, cbtrace, timing, wait_until
from helpers.apps import App

pytestmark = [pytest.mark.bpf, pytest.mark.apps, pytest.mark.timing]

MS = 1_000_000
VIDEO = "videotestsrc name=camera is-live=true ! video/x-raw,width=160,height=120,framerate=30/1"
AUDIO = "audiotestsrc name=microphone is-live=true samplesperbuffer=480 ! audio/x-raw,rate=48000"
PICTURES = ["-f", "lavfi", "-i", "testsrc2=size=320x180:rate=30"]
X264 = ["-c:v", "libx264", "-threads", "1", "-preset", "ultrafast", "-tune", "zerolatency"]
SLOW_FILTER = ["-filter_threads", "1", "-vf", "scale=1280:720,nlmeans=s=1:p=3:r=5"]


@pytest.fixture
def play(cleanup):
    """play(DESCRIPTION) gives a running GStreamer application, with ask(COMMAND)."""
    def play(description, env=None):
        app = cleanup.enter_context(Process(
            [sys.executable, ROOT / "tests/apps/gst_app.py", description], env,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

        def ask(command):
            print(command, file=app.stdin, flush=True)
            return app.stdout.readline()
        assert app.stdout.readline() == "ready\n"
        app.ask = ask
        return app
    return play


@pytest.fixture
def ffmpeg(cleanup, tmp_path):
    """ffmpeg(ARG...) gives one that has made a frame, with seconds() of output so far."""
    def ffmpeg(*args, **options):
        progress = tmp_path / "progress"
        progress.touch()
        process = cleanup.enter_context(Process(
            ["ffmpeg", "-nostdin", "-v", "error", "-progress", progress, "-stats_period", "0.05",
             *args], **options))
        process.seconds = lambda: int(re.findall(r"out_time_us=(\d+)\n",
                                                 progress.read_text())[-1]) / 1e6
        wait_until(lambda: re.search(r"out_time_us=[1-9]", progress.read_text()), "a frame")
        return process
    return ffmpeg


def stages_of(report):
    pipeline, = report["pipelines"]
    return {stage["name"]: stage for stage in pipeline["stages"]}


def causes(report):
    return [(problem["kind"], problem["blame"]["name"])
            for problem in report["verdict"]["problems"]
            if problem["kind"] not in ("steal", "idle_exit")]


def median(report, name):
    return report.node(name)["duration_ns"]["p50"]


def test_a_healthy_gstreamer_pipeline_is_clean(play, attach):
    app = play(f"{AUDIO} ! opusenc name=opus frame-size=10 ! queue name=line ! "
               "fakesink name=out sync=true")
    report = attach(app, "-d", "1500ms").report()
    pipeline, = report["pipelines"]
    assert [(stage["name"], stage["role"]) for stage in pipeline["stages"]] == [
        ("microphone", "source"), ("capsfilter0", "work"), ("opus", "work"), ("line", "queue"),
        ("out", "sink")]
    assert {root["kind"] for root in report["roots"]} == {"stage"}
    assert pipeline["expected_rate"] == approx(100, rel=0.01)
    with timing():
        assert report["verdict"]["status"] == "clean"
        assert pipeline["rate"] == approx(100, rel=0.03)
        # Both wait for the clock nearly all the time.
        assert median(report, "microphone") + median(report, "out") < MS


def times_by_latency_tracer(_, log, name):
    return map(int, re.findall(rf"element=\(string\){name},.* time=\(guint64\)(\d+)", log))


def times_by_stats_tracer(whole_log, log, name):
    """From each push into the element to the next, which is its own."""
    index = re.search(rf"new-element,.* ix=\(uint\)(\d+),.* name=\(string\){name},", whole_log)[1]
    pushes = re.findall(r" buffer, .* ts=\(guint64\)(\d+),.* peer-element-ix=\(uint\)(\d+),", log)
    return [int(out) - int(at) for (at, to), (out, _) in zip(pushes, pushes[1:]) if to == index]


def test_gstreamers_own_tracer_agrees_on_each_elements_time(play, attach, tmp_path):
    log = tmp_path / "log"
    # That version's latency tracer hangs any pipeline.
    hangs = "1.26.2" in subprocess.getoutput("gst-launch-1.0 --version")
    their_tracer, their_times = (("stats", times_by_stats_tracer) if hangs else
                                 ("latency(flags=element)", times_by_latency_tracer))
    app = play("videotestsrc ! video/x-raw,width=160,height=120 ! identity name=first "
               "sleep-time=30000 ! identity name=second sleep-time=6000 ! videoscale name=scale "
               "method=lanczos ! video/x-raw,width=1920,height=1080 ! fakesink sync=true",
               {"GST_TRACERS": their_tracer, "GST_DEBUG": "GST_TRACER:7",
                "GST_DEBUG_FILE": str(log), "GST_DEBUG_NO_COLOR": "1"})
    tracer = attach(app, "-d", "2s")
    before = log.stat().st_size
    report = tracer.report()
    lines = log.read_text()
    with timing():
        for name in "first", "second", "scale":
            theirs = sorted(their_times(lines, lines[before:], name))
            assert median(report, name) == approx(theirs[len(theirs) // 2], rel=0.1)
        assert causes(report) == [("overload", "first")]
        assert "asleep" in report["verdict"]["problems"][0]["summary"]


def test_a_full_gstreamer_queue_is_not_blamed_for_the_element_behind_it(play, attach):
    app = play(f"{VIDEO} ! queue name=line max-size-buffers=3 ! identity name=slow "
               "sleep-time=100000 ! fakesink")
    report = attach(app, "-d", "2s", "--fail-on", "glitch", "-f", "summary").report(status=3)
    line = stages_of(report)["line"]
    assert causes(report) == [("overload", "slow")]
    with timing():
        assert report["pipelines"][0]["rate"] == approx(10, rel=0.1)
        assert line["full_ns"] > 1500 * MS > 100 * line["own_ns"]
        assert 60 * MS < line["held_ns"] < 200 * MS
    assert "of 30 frames a second" in report.output


def test_a_leaky_gstreamer_queue_drops_what_does_not_fit(play, attach):
    app = play(f"{VIDEO} ! queue name=line leaky=downstream max-size-buffers=2 ! identity "
               "name=slow sleep-time=100000 ! fakesink")
    report = attach(app, "-d", "2s").report()
    pipeline, = report["pipelines"]
    assert causes(report) == [("overload", "slow")]
    assert [(glitch["kind"], glitch["problem"]) for glitch in report["glitches"]] == [
        ("dropped_frame", 0)]
    with timing():
        assert stages_of(report)["line"]["dropped"] == pipeline["dropped"] == approx(38, abs=5)
        assert pipeline["rate"] == approx(10, rel=0.1)


def test_a_gstreamer_sinks_drops_are_counted_once(play, attach):
    app = play(f"{VIDEO} ! identity name=effect ! fakesink name=out sync=true qos=true "
               "max-lateness=5000000")

    def dropped():
        return int(re.search(r"dropped=\(guint64\)(\d+)", app.ask("get out stats"))[1])
    tracer = attach(app)
    before = dropped()
    time.sleep(0.7)
    app.ask("set effect sleep-time 400000")
    time.sleep(0.1)
    app.ask("set effect sleep-time 0")
    time.sleep(1.2)
    after = dropped()
    report = tracer.finish()
    with timing():
        assert report["pipelines"][0]["dropped"] == after - before > 5
        assert report["pipelines"][0]["late"] <= 2
        assert causes(report) == [("waiting", "effect")]


def test_gstreamer_bins_tees_and_elements_added_while_playing(play, attach):
    app = play(f"{VIDEO} ! tee name=split allow-not-linked=true ! queue name=kept ! fakesink")
    tracer = attach(app)
    app.ask("add split queue name=added max-size-buffers=1 ! identity name=slow sleep-time=80000 ! "
            "fakesink name=end async=false")
    time.sleep(2)
    report = tracer.finish()
    assert list(stages_of(report))[:3] == ["camera", "capsfilter0", "split"]
    assert set(list(stages_of(report))[3:]) == {"kept", "fakesink0", "added", "slow", "end"}
    assert causes(report) == [("overload", "slow")]


def test_a_gstreamer_element_in_a_freed_ones_memory_has_its_own_name(play, attach):
    app = play(f"{VIDEO} ! fakesink name=end0")
    tracer = attach(app)
    for number in range(4):
        time.sleep(0.5)
        app.ask(f"replace end{number} end{number + 1}")
    time.sleep(0.5)
    report = tracer.finish()
    assert all(report.node(f"end{number}")["duration_ns"]["count"] for number in range(5))


def test_gstreamer_inputs_that_come_and_go_are_each_judged_in_their_own_time(play, attach):
    app = play(f"{VIDEO} ! compositor name=mixer ! fakesink sync=true")
    tracer = attach(app)
    for number in range(3):
        time.sleep(0.4)
        app.ask(f"feed mixer videotestsrc is-live=true ! identity name=guest{number} "
                "sleep-time=5000")
        time.sleep(0.6)
        app.ask("remove feed")
    report = tracer.finish()
    pipeline, = report["pipelines"]
    guests = [stages_of(report)[f"guest{number}"] for number in range(3)]
    assert pipeline["observed_ns"] > 2500 * MS
    with timing():
        assert (causes(report), pipeline["dropped"]) == ([], 0)
        assert pipeline["rate"] == approx(30, rel=0.05)
        assert [guest["active_ns"] for guest in guests] == approx([600 * MS] * 3, rel=0.3)


def test_a_slow_gstreamer_branch_that_is_switched_in_at_times_is_named(play, attach):
    app = play(f"{VIDEO} ! tee name=split ! queue ! fakesink split. ! queue leaky=downstream "
               "max-size-buffers=1 ! valve name=switch ! identity name=slow sleep-time=60000 ! "
               "fakesink async=false")
    tracer = attach(app)
    for drops in "true", "false":
        time.sleep(1)
        app.ask(f"set switch drop {drops}")
    time.sleep(1)
    assert causes(tracer.finish()) == [("overload", "slow")]


def test_a_gstreamer_muxer_is_not_blamed_for_the_input_that_it_waits_for(play, attach):
    app = play(f"{VIDEO} ! identity name=slow sleep-time=50000 ! videoconvert ! matroskamux "
               f"name=muxer ! fakesink {AUDIO} ! muxer.")
    report = attach(app, "-d", "2s").report()
    muxer = stages_of(report)["muxer"]
    assert causes(report) == [("overload", "slow")]
    assert muxer["own_ns"] < stages_of(report)["slow"]["own_ns"] / 5


def test_a_gstreamer_mixers_own_wait_for_the_clock_makes_no_buffer_late(play, attach):
    app = play(f"{VIDEO} ! x264enc tune=zerolatency speed-preset=ultrafast ! queue ! muxer. "
               "audiotestsrc is-live=true ! lamemp3enc ! mpegaudioparse ! queue ! "
               "flvmux name=muxer streamable=true ! fakesink")
    report = attach(app, "-d", "1500ms").report()
    assert report["pipelines"][0]["late"] == 0


def test_a_gstreamer_file_is_pulled_and_has_no_rate_to_keep(play, attach, tmp_path):
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=d=60", tmp_path / "a.wav"],
                   check=True)
    app = play(f"filesrc name=file location={tmp_path}/a.wav ! decodebin ! identity name=slow "
               "sleep-time=20000 ! fakesink")
    report = attach(app, "-d", "1s", "-f", "summary").report()
    assert list(stages_of(report)) == ["file", "typefind", "wavparse0", "slow", "fakesink0"]
    assert (report["verdict"]["status"], report["pipelines"][0]["live"]) == ("unknown", None)
    assert "times real time" in report.output and "The costliest stage: slow" in report.output


def test_a_pause_of_gstreamer_is_no_glitch(play, attach):
    app = play("videotestsrc ! video/x-raw,width=160,height=120 ! queue ! fakesink sync=true")
    tracer = attach(app)
    for command in "pause", "play":
        time.sleep(0.7)
        app.ask(command)
    time.sleep(0.7)
    report = tracer.finish()
    with timing():
        assert report["verdict"]["status"] == "clean"
        assert report["pipelines"][0]["rate"] == approx(30, rel=0.15)
        assert stages_of(report)["fakesink0"]["longest_ns"] < 300 * MS


@pytest.mark.parametrize("source, command, stuck", [
    ("", "pause", []), ("is-live=true", "pause", []), ("num-buffers=120", "play", []),
    ("is-live=true", "set out max-buffers 1", [("waiting", "out")])])
def test_a_gstreamer_stream_has_stopped_only_if_it_should_play(play, attach, source, command,
                                                               stuck):
    """Nobody takes what the sink collects, so it sticks once that has a limit."""
    app = play(f"videotestsrc {source} ! video/x-raw,width=160,height=120 ! queue ! "
               "appsink name=out wait-on-eos=false")
    tracer = attach(app)
    time.sleep(1)
    app.ask(command)
    time.sleep(5 if "num-buffers" in source else 2.5)
    report = tracer.finish()
    with timing():
        assert causes(report) == stuck


def test_a_gstreamer_stream_whose_connection_breaks_is_no_all_clear(play, attach):
    with socket.create_server(("127.0.0.1", 0)) as server:
        app = play("videotestsrc is-live=true ! video/x-raw,width=16,height=16 ! queue ! "
                   f"tcpclientsink name=uplink host=127.0.0.1 port={server.getsockname()[1]}")
        with server.accept()[0]:
            tracer = attach(app, "-f", "summary")
            time.sleep(1.5)
    time.sleep(1.5)
    report = tracer.finish()
    assert stages_of(report)["uplink"]["errors"] == 1
    with timing():
        assert report["verdict"]["status"] == "unknown"
        assert "does not clear it: uplink failed with an error" in report.output


def test_a_buffer_without_a_time_stamp_says_nothing_of_what_a_gstreamer_muxer_holds(tmp_path):
    """It goes back to its header at the end."""
    with Tracer(["--preset", "gstreamer", "--", "gst-launch-1.0", "-q", "audiotestsrc",
                 "is-live=true", "num-buffers=130", "!", "flvmux", "name=muxer", "!", "filesink",
                 f"location={tmp_path}/a.flv"], tmp_path) as tracer:
        report = tracer.report()
    with timing():
        assert stages_of(report)["muxer"]["most_held_ns"] < 1000 * MS


@pytest.fixture
def receive(play):
    """receive(ON_THE_WAY, AFTER) gives a sender and a receiver of video over RTP."""
    def receive(on_the_way="identity", after="identity"):
        with socket.socket(type=socket.SOCK_DGRAM) as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        sender = play(f"{VIDEO} ! vp8enc deadline=1 keyframe-max-dist=5 ! rtpvp8pay ! {on_the_way} "
                      f"! udpsink host=127.0.0.1 port={port}")
        return sender, play(
            f"udpsrc name=network address=127.0.0.1 port={port} caps=application/x-rtp,media=video,"
            "encoding-name=VP8,clock-rate=90000,payload=96 ! rtpjitterbuffer latency=100 "
            f"drop-on-latency=true ! rtpvp8depay ! vp8dec ! {after} ! fakesink async=false")
    return receive


@pytest.mark.parametrize("fault, status, found", [
    ({}, "clean", []), ({"on_the_way": "identity drop-probability=0.2"}, "unknown", []),
    ({"after": "identity name=slow sleep-time=60000"}, "glitched", [("overload", "slow")])],
    ids=["healthy", "lossy", "slow"])
def test_a_gstreamer_receiver_is_clean_only_if_all_arrives(receive, attach, fault, status, found):
    _, receiver = receive(**fault)
    report = attach(receiver, "-d", "3s").report()
    with timing():
        assert (report["verdict"]["status"], causes(report)) == (status, found)


def test_an_outage_of_a_gstreamer_source_is_a_glitch(receive, attach):
    sender, receiver = receive()
    tracer = attach(receiver)
    for number, seconds in (signal.SIGCONT, 1.5), (signal.SIGSTOP, 1.5), (signal.SIGCONT, 1.5):
        sender.send_signal(number)
        time.sleep(seconds)
    report = tracer.finish()
    with timing():
        assert causes(report) == [("waiting", "network")]


def test_a_gstreamer_muxer_that_is_held_for_a_whole_segment_is_not_accused(play, attach, tmp_path):
    app = play(f"{VIDEO} ! vp8enc deadline=1 keyframe-max-dist=30 ! splitmuxsink muxer=matroskamux "
               f"location={tmp_path}/%d.mkv max-size-time=1000000000")
    report = attach(app, "-d", "3500ms").report()
    with timing():
        assert causes(report) == []
        assert report["pipelines"][0]["rate"] == approx(30, rel=0.05)


@pytest.mark.parametrize("then", [signal.SIGSTOP, signal.SIGCONT], ids=["left", "continued"])
def test_a_stop_of_a_gstreamer_process_is_called_so(play, attach, then):
    app = play(f"{VIDEO} ! fakesink sync=true")
    tracer = attach(app)
    for number in signal.SIGSTOP, then:
        time.sleep(1)
        app.send_signal(number)
    time.sleep(1)
    report = tracer.finish()
    with timing():
        assert [kind for kind, _ in causes(report)] == ["stopped"]


def test_a_stop_of_the_program_that_reads_from_gstreamer_is_called_so(play, attach, cleanup,
                                                                      tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader, other = (cleanup.enter_context(Process(command, stdout=subprocess.DEVNULL))
                     for command in (["cat", tmp_path / "pipe"], ["sleep", "60"]))
    tracer = attach(play(f"{VIDEO} ! filesink name=out sync=true location={tmp_path}/pipe"))
    for number in signal.SIGCONT, signal.SIGSTOP, signal.SIGCONT:
        reader.send_signal(number)
        other.send_signal(number)
        time.sleep(1)
    report = tracer.finish()
    assert [incident["pid"] for incident in report["incidents"]
            if incident["kind"] == "stop"] == [reader.pid]
    with timing():
        problem = report["verdict"]["problems"][0]
        assert (problem["kind"], problem["blame"]["pid"]) == ("stopped", os.getpid())
        assert f"cat (pid {reader.pid}), which was stopped by a SIGSTOP" in problem["summary"]


def test_two_gstreamer_pipelines_whose_sources_share_a_name_stay_apart(play, attach):
    app = play(f"( {VIDEO} ! fakesink ) ( {VIDEO.replace('30/1', '10/1')} ! fakesink )")
    report = attach(app, "-d", "2s", "-f", "prometheus").report()
    periods = dict(re.findall(r'frame_period_seconds{.*pipeline="(.*)"} (.*)', report.output))
    assert set(periods) == {"camera", "camera #2"}
    assert sorted(map(float, periods.values())) == approx([1 / 30, 1 / 10], rel=0.01)


def test_a_diff_shows_the_rate_of_a_gstreamer_pipeline(play, attach):
    app = play(f"{VIDEO} ! identity name=effect ! fakesink")
    runs = []
    for sleep_us in 0, 100000:
        app.ask(f"set effect sleep-time {sleep_us}")
        tracer = attach(app, "-d", "1s")
        runs.append((tracer.report()["pipelines"][0]["rate"], tracer.json_path))
    shown = re.search(r"in a second +(\S+) +(\S+)", cbtrace("diff", runs[0][1], runs[1][1]).stdout)
    assert list(map(float, shown.groups())) == approx([rate for rate, _ in runs], rel=0.01)


@pytest.mark.parametrize("exits, hooks", [("ret", ""), ("auto", ""), ("auto", "log")])
def test_a_long_gstreamer_chain_has_each_buffer_once_in_each_element(tmp_path, exits, hooks):
    """With a tracer of GStreamer's own, a push leaves by other branches."""
    chain = " ".join(f"! identity name=step{number}" for number in range(100)).split()
    with Tracer(["--preset", "gstreamer", "--exit", exits, "--env", f"GST_TRACERS={hooks}", "--",
                 "gst-launch-1.0", "-q", "audiotestsrc", "num-buffers=50", *chain, "!", "fakesink"],
                tmp_path) as tracer:
        report = tracer.report()
    assert [report.node(f"step{number}")["duration_ns"]["count"] for number in range(100)] == [
        50] * 100
    assert not any(node["abandoned"] or node["untimed"] for node in report.nodes())
    assert not report["lost_by_reason"].keys() & {"depth", "nodes"}


def test_a_healthy_ffmpeg_has_a_node_for_each_codec_and_filter(ffmpeg, attach):
    live = ffmpeg("-re", *PICTURES, "-vf", "hflip", *X264, "-f", "null", "-")
    report = attach(live, "-d", "1500ms").report()
    assert {"read lavfi", "filter testsrc2", "filter hflip", "encode libx264",
            "write null"} < stages_of(report).keys()
    with timing():
        assert report["verdict"]["status"] == "clean"
        assert report["pipelines"][0]["rate"] == approx(30, rel=0.05)


def test_two_encoders_of_ffmpeg_are_told_apart(ffmpeg, attach):
    live = ffmpeg("-re", *PICTURES, *2 * [*X264, "-f", "null", "-"])
    assert {"read lavfi", "encode libx264 #1", "encode libx264 #2"} < stages_of(
        attach(live, "-d", "1s").report()).keys()


@pytest.mark.parametrize("live", [[], ["-re"], ["--period", "30fps"]], ids=str)
def test_a_slow_ffmpeg_is_overloaded_only_if_it_is_live(ffmpeg, attach, live):
    slow = ffmpeg(*(live if "-re" in live else []), *PICTURES, *SLOW_FILTER, *X264,
                  "-f", "null", "-")
    tracer = attach(slow, "-f", "summary", *(live if "--period" in live else []))
    began, before = time.monotonic(), slow.seconds()
    time.sleep(4)
    speed = (slow.seconds() - before) / (time.monotonic() - began)
    report = tracer.finish()
    assert causes(report) == ([("overload", "filter nlmeans")] if live else [])
    assert report["verdict"]["status"] == ("glitched" if live else "unknown")
    assert "filter nlmeans needs" in report.output
    with timing():
        assert report["pipelines"][0]["speed"] == approx(speed, rel=0.1)


def test_an_ffmpeg_filter_with_a_storm_of_syscalls_pays_for_few_stacks(ffmpeg, attach):
    """Its threads wake one another for each of its 225 offsets."""
    busy = ffmpeg("-re", *PICTURES, "-filter_threads", "2", "-vf", "scale=64:36,nlmeans=r=15",
                  "-f", "null", "-")
    report = attach(busy, "-d", "2s").report()
    calls = [finding for finding in report["findings"] if finding["kind"] == "syscall" and
             finding["node"] == stages_of(report)["filter nlmeans"]["node"]]
    with_stack = sum(finding["count"] for finding in calls if finding["stack"])
    assert 0 < with_stack < 4000 * report["elapsed_ns"] / 1e9
    with timing():
        assert sum(finding["count"] for finding in calls) > 2 * with_stack
        assert "stacks" not in report["lost_by_reason"]


def test_what_ffmpegs_encoder_gives_out_after_its_input_has_ended_counts(tmp_path):
    with Tracer(["--", "ffmpeg", "-nostdin", "-v", "error", "-re", "-t", "1.5", *PICTURES, "-vf",
                 "scale=1920:1080", "-c:v", "libx264", "-threads", "2", "-preset", "veryslow",
                 "-progress", str(tmp_path / "progress"), "-f", "null", "-"], tmp_path) as tracer:
        report = tracer.report()
    theirs = float(re.findall(r"fps=([\d.]+)", (tmp_path / "progress").read_text())[-1])
    with timing():
        assert causes(report) == [("overload", "encode libx264")]
        assert "libx264.so" in report["verdict"]["problems"][0]["summary"]
        assert report["pipelines"][0]["rate"] == approx(theirs, rel=0.15)


def test_an_ffmpeg_that_a_filter_paces_has_no_cycles(ffmpeg, attach):
    paced = ffmpeg(*PICTURES, "-vf", "realtime", *X264, "-f", "null", "-")
    report = attach(paced, "-d", "1500ms").report()
    assert report["pipelines"][0]["live"] == "realtime keeps time"
    with timing():
        assert {root["kind"] for root in report["roots"]} == {"stage"}
        assert report["verdict"]["status"] == "clean"


def test_a_player_on_ffmpeg_that_keeps_time_by_leaving_frames_out_is_overloaded(cleanup, attach):
    player = cleanup.enter_context(Process(
        ["ffplay", "-v", "error", *PICTURES, "-framedrop", "-sync", "ext", *SLOW_FILTER],
        {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "SDL_RENDER_DRIVER": "software"},
        stdin=subprocess.DEVNULL))
    time.sleep(2)
    report = attach(player, "-d", "3s").report()
    filtered = stages_of(report)["filter nlmeans"]
    with timing():
        assert causes(report)[0] == ("overload", "filter nlmeans")
        assert report["pipelines"][0]["rate"] == approx(filtered["calls"] / 3, rel=0.25)


def test_an_ffmpeg_that_catches_up_after_a_stall_is_not_cleared(ffmpeg, attach):
    sender = ffmpeg("-re", *PICTURES, "-f", "rawvideo", "-", stdout=subprocess.PIPE,
                    preexec_fn=lambda: fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20))
    time.sleep(1.5)
    tracer = attach(sender, "--preset", "ffmpeg")
    time.sleep(1.2)
    end = time.monotonic() + 2
    while time.monotonic() < end:
        sender.stdout.read(1 << 16)
    report = tracer.finish()
    with timing():
        assert report["verdict"]["status"] != "clean"
        assert "catching up after a stall" in " ".join(report["verdict"]["unchecked"])


def test_a_gstreamer_element_that_leaves_too_few_frames_for_a_rate_is_named(play, attach):
    app = play(f"{VIDEO} ! identity name=slow ! fakesink")
    app.ask("set slow sleep-time 2000000")
    report = attach(app, "-d", "4s").report()
    assert [name for _, name in causes(report)] == ["slow"]


def test_ffmpegs_blocked_network_write_is_no_computing(ffmpeg, attach):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
        live = ffmpeg("-re", *PICTURES, "-c:v", "rawvideo", "-f", "nut",
                      f"tcp://127.0.0.1:{server.getsockname()[1]}?send_buffer_size=200000")
        with server.accept()[0] as receiver:
            receiver.recv(1 << 20)
            tracer = attach(live, "-d", "2s")
            while tracer.poll() is None:
                receiver.recv(16384)
                time.sleep(0.02)
    report = tracer.report()
    assert causes(report) == [("waiting", "write nut")]
    assert "blocked in writing" in report["verdict"]["problems"][0]["summary"]


def test_a_network_that_clogs_halfway_is_blamed_on_ffmpegs_write(ffmpeg, attach):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        live = ffmpeg("-re", *PICTURES, "-c:v", "rawvideo", "-f", "nut",
                      f"tcp://127.0.0.1:{server.getsockname()[1]}?send_buffer_size=200000")
        with server.accept()[0] as receiver, ThreadPoolExecutor() as pool:
            def read_slowly_once(clogged, over):
                while not over.is_set() and receiver.recv(16384):
                    time.sleep(0.015 if clogged.is_set() else 0)
            clogged, over = Event(), Event()
            pool.submit(read_slowly_once, clogged, over)
            try:
                tracer = attach(live)
                time.sleep(2)
                clogged.set()
                time.sleep(4)  # the sockets' buffers hide half of that
                report = tracer.finish()
            finally:
                over.set()
    with timing():
        assert causes(report) == [("waiting", "write nut")]


def test_ffmpegs_late_input_is_no_stages_fault(ffmpeg, attach, cleanup):
    sender = cleanup.enter_context(Process(
        ["ffmpeg", "-nostdin", "-v", "error", "-readrate", "0.5", *PICTURES, "-f", "yuv4mpegpipe",
         "-"], stdout=subprocess.PIPE))
    live = ffmpeg("-re", "-i", "-", *X264, "-f", "null", "-", stdin=sender.stdout)
    report = attach(live, "-d", "2s", "-f", "summary").report()
    assert causes(report) == [("waiting", "read yuv4mpegpipe")]
    assert "Its input comes late" in report.output


def test_a_player_on_ffmpeg_is_live(cleanup, attach, tmp_path):
    subprocess.run(["ffmpeg", "-v", "error", *PICTURES, "-t", "20", *X264, tmp_path / "a.mp4"],
                   check=True)
    player = cleanup.enter_context(Process(
        ["mpv", "--no-config", "--vo=null", "--ao=null", "--framedrop=no", "--quiet",
         "--vf=lavfi=[scale=1280:720,nlmeans=s=1:p=3:r=5]", tmp_path / "a.mp4"],
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True))
    while "VO:" not in player.stdout.readline():
        assert player.poll() is None
    report = attach(player, "-d", "2s").report()
    assert report["pipelines"][0]["live"] == "it is a player"
    assert "decode h264" in stages_of(report)
    assert causes(report)[0] == ("overload", "filter nlmeans")


def test_a_short_clip_in_a_loop_keeps_ffmpegs_rate(cleanup, attach, tmp_path):
    subprocess.run(["ffmpeg", "-v", "error", *PICTURES, "-t", "1", *X264, tmp_path / "a.mp4"],
                   check=True)
    player = cleanup.enter_context(Process(
        ["mpv", "--no-config", "--really-quiet", "--vo=null", "--loop", tmp_path / "a.mp4"],
        stdin=subprocess.DEVNULL))
    time.sleep(1.5)
    pipeline, = attach(player, "-d", "3s").report()["pipelines"]
    assert pipeline["expected_rate"] == approx(30, rel=0.05)


def test_a_seek_in_a_player_on_ffmpeg_loses_no_frames(cleanup, attach, tmp_path):
    subprocess.run(["ffmpeg", "-v", "error", *PICTURES, "-t", "30", *X264, "-g", "15",
                    tmp_path / "a.mp4"], check=True)
    player = cleanup.enter_context(Process(
        ["mpv", "--no-config", "--really-quiet", "--vo=null", f"--input-ipc-server={tmp_path}/mpv",
         tmp_path / "a.mp4"], stdin=subprocess.DEVNULL))
    time.sleep(1.5)
    tracer = attach(player)
    with socket.socket(socket.AF_UNIX) as remote:
        remote.connect(f"{tmp_path}/mpv")
        for _ in range(3):
            remote.sendall(b"seek 5\n")
            time.sleep(0.8)
    pipeline, = tracer.finish()["pipelines"]
    assert pipeline["expected_rate"] == approx(30, rel=0.05)
    with timing():
        assert pipeline["speed"] == approx(1, rel=0.3)


@pytest.mark.parametrize("pause_ms, limit", [(0, ""), (100, ""), (100, "max-buffers=1 drop=true"),
                                             (100, "max-buffers=1")])
def test_a_program_that_pulls_too_slowly_is_behind(play, attach, pause_ms, limit):
    app = play(f"{VIDEO} ! appsink name=frames {limit}")
    app.ask(f"pull frames {pause_ms}")
    time.sleep(0.3)
    report = attach(app, "-d", "2s").report()
    with timing():
        assert stages_of(report)["frames"]["requests"] == approx(20 if pause_ms else 60, rel=0.2)
        assert [name for _, name in causes(report)] == ["frames"] * bool(pause_ms)
        assert not pause_ms or "pulls from it" in report["verdict"]["problems"][0]["advice"]


def test_an_element_that_is_made_anew_keeps_its_time_per_frame(play, attach):
    app = play(f"{VIDEO} ! identity name=effect sleep-time=10000 ! fakesink")
    tracer = attach(app)
    for _ in range(4):
        time.sleep(0.6)
        app.ask("rebuild")
    pipelines = tracer.finish()["pipelines"]
    effects = [stage for pipeline in pipelines for stage in pipeline["stages"]
               if stage["name"].startswith("effect") and stage["calls"] >= 10]
    with timing():
        assert "camera" in {pipeline["name"] for pipeline in pipelines}
        assert effects and all(stage["media_ns"] == approx(stage["calls"] * 1e9 / 30, rel=0.25)
                               for stage in effects)


@pytest.mark.parametrize("pause, kinds", [("1 / 30", ["overload"]),
                                          ("-time.monotonic() % (1 / 30)", [])])
def test_a_loop_is_held_to_the_rate_that_was_given(cleanup, attach, pause, kinds):
    loop = cleanup.enter_context(Process([sys.executable, "-c", f"""
import time
while True:
    end = time.monotonic() + 0.008
    while time.monotonic() < end:
        pass
    time.sleep({pause})"""]))
    time.sleep(0.3)
    report = attach(loop, "--period", "30fps", "-d", "2s").report()
    with timing():
        assert [kind for kind, _ in causes(report)] == kinds


def record_with_obs(cleanup, attach, folder, during, **env):
    """Its report from before its start to its end, and a count from its log."""
    obs = cleanup.enter_context(App("obs", folder, OBS_HOLD=1, **env))
    pid = obs.pid_of("HELD")
    tracer = attach(pid, "-f", "summary")
    os.kill(pid, signal.SIGCONT)
    obs.pid_of("PID")
    during(pid)
    assert obs.stop() == 0
    log = (folder / "obs.log").read_text()
    return tracer.report(), lambda words: int((re.findall(rf"{words}: (\d+)", log) or [0])[0])


def test_obs_skips_as_many_frames_as_it_logs(cleanup, attach, tmp_path):
    report, logged = record_with_obs(cleanup, attach, tmp_path, lambda _: time.sleep(10),
                                     OBS_PRESET="placebo")
    pipeline, = report["pipelines"]
    periods = {root["name"].partition("(")[0]: root["period_ns"] for root in report["roots"]}
    assert periods["video_thread"] == periods["obs_graphics_thread"]
    assert max(map(float, re.findall(r"([\d.]+)% (?:in|on average)", report.output))) <= 100
    with timing():
        assert causes(report)[0] == ("overload", "encode(simple_video_stream)")
        assert 0 < pipeline["skipped"] == logged("encoding lag")
        assert pipeline["lagged"] == approx(logged("rendering lag/stalls"), rel=0.02, abs=5)


def only_child(pid):
    child, = (int(child) for children in Path(f"/proc/{pid}/task").glob("*/children")
              for child in children.read_text().split())
    return child


def test_obs_skips_frames_because_its_muxer_was_stopped(cleanup, attach, tmp_path):
    def stop_muxer(obs):
        muxer = only_child(only_child(obs))  # through a shell
        for number, seconds in (signal.SIGCONT, 1), (signal.SIGSTOP, 3), (signal.SIGCONT, 1):
            os.kill(muxer, number)
            time.sleep(seconds)
    report, logged = record_with_obs(cleanup, attach, tmp_path, stop_muxer, OBS_PRESET="ultrafast")
    with timing():
        assert 0 < report["pipelines"][0]["skipped"] == logged("encoding lag")
        problem = report["verdict"]["problems"][0]
        assert problem["kind"] == "stopped" and "obs-ffmpeg-mux" in problem["summary"]


@pytest.fixture
def rtmp_server(cleanup):
    """The process that takes one stream, and its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"rtmp://127.0.0.1:{free.getsockname()[1]}/live"
    server = cleanup.enter_context(Process(
        ["ffmpeg", "-nostdin", "-v", "fatal", "-listen", "1", "-i", f"{address}/test", "-c", "copy",
         "-f", "null", "-"]))
    return server, address


def test_obs_is_not_cleared_when_its_connection_breaks(cleanup, attach, tmp_path, rtmp_server):
    server, address = rtmp_server

    def kill_server(_):
        time.sleep(2)
        server.kill()
        time.sleep(1)
    report, _ = record_with_obs(cleanup, attach, tmp_path, kill_server, OBS_SERVER=address)
    assert report["verdict"]["status"] in ("unknown", "glitched")
    assert "simple_stream failed with an error" in " ".join(report["verdict"]["unchecked"])
    assert "None lagged" not in report.output


def test_obs_drops_as_many_frames_as_it_logs(cleanup, attach, tmp_path, rtmp_server):
    server, address = rtmp_server

    def stall_server(_):
        for number, seconds in (signal.SIGSTOP, 4), (signal.SIGCONT, 2):
            server.send_signal(number)
            time.sleep(seconds)
    report, logged = record_with_obs(cleanup, attach, tmp_path, stall_server, OBS_SERVER=address)
    server.wait(PATIENCE)
    with timing():
        assert causes(report)[0] == ("waiting", "simple_stream")
        dropped = report["pipelines"][0]["dropped"]
        assert dropped > 0 and dropped == approx(logged("connection stalls"), rel=0.02)


@pytest.fixture
def unread_pipe(cleanup, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    cleanup.callback(os.close, os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK))
    return tmp_path / "pipe"


def test_a_gstreamer_sink_that_was_stuck_before_the_trace_is_no_all_clear(
        play, attach, unread_pipe):
    app = play(f"{VIDEO} ! queue name=line leaky=downstream ! filesink location={unread_pipe}")
    time.sleep(0.5)
    report = attach(app, "-d", "1s", "--fail-on", "glitch", "-f", "summary").report(status=3)
    assert "Nothing came out of line" in " ".join(report["verdict"]["unchecked"])
    assert "None was late" not in report.output


def test_a_gstreamer_sink_that_sticks_behind_a_leaky_queue_is_named(unread_pipe):
    result = cbtrace("-d", "3s", "-f", "summary", "--", "gst-launch-1.0", "-q", *VIDEO.split(), "!",
                     "queue", "leaky=downstream", "!", "filesink", f"location={unread_pipe}",
                     status=None)
    with timing():
        assert re.search(r"waiting: The stream has stopped. filesink0 .*write", result.stdout)


def test_a_gstreamer_element_that_hangs_behind_a_leaky_queue_is_named(play, attach):
    app = play(f"{VIDEO} ! queue name=line leaky=downstream max-size-buffers=3 ! identity "
               "name=effect ! fakesink")
    tracer = attach(app, "-f", "summary")
    time.sleep(1)
    app.ask("set effect sleep-time 30000000")
    time.sleep(2)
    report = tracer.finish()
    with timing():
        assert causes(report) == [("waiting", "effect")]
        assert re.search(r"^  line .* held up by effect", report.output, re.MULTILINE)


@pytest.fixture(params=["gstreamer", "ffmpeg"])
def piped(request, cleanup):
    """A live stream's writer, the program that reads its pipe, and the stage between them."""
    command, stage = {
        "gstreamer": (["gst-launch-1.0", "-q", *VIDEO.split(), "!", "fdsink"], "fdsink0"),
        "ffmpeg": (["ffmpeg", "-nostdin", "-v", "quiet", "-re", *PICTURES, "-c:v", "rawvideo", "-f",
                    "nut", "-"], "write nut")}[request.param]
    writer = cleanup.enter_context(Process(command, stdout=subprocess.PIPE))
    with writer.stdout:
        writer.stdout.read(1)
        reader = cleanup.enter_context(Process(["cat"], stdin=writer.stdout,
                                               stdout=subprocess.DEVNULL))
    return writer, reader, stage


def test_a_stream_whose_reader_dies_is_no_all_clear(piped, attach):
    writer, reader, stage = piped
    tracer = attach(writer)
    time.sleep(1.5)
    reader.kill()
    writer.wait(PATIENCE)
    report = tracer.report()
    with timing():
        assert stages_of(report)[stage]["errors"] == 1
        assert report["verdict"]["status"] == "unknown"


def test_a_stream_that_is_killed_in_a_blocked_write_names_that(piped, attach):
    writer, reader, stage = piped
    tracer = attach(writer)
    time.sleep(1)
    reader.send_signal(signal.SIGSTOP)
    time.sleep(2)
    writer.kill()
    report = tracer.report()
    with timing():
        assert [kind for kind, _ in causes(report)] == ["killed", "waiting"]
        summary = report["verdict"]["problems"][1]["summary"]
        assert re.search(rf"{stage} .* writev?\(pipe\)", summary)


def test_an_ffmpeg_that_reads_from_another_has_no_cycle(tmp_path):
    ffmpeg = "ffmpeg -nostdin -v error"
    with Tracer(["--", "sh", "-c",
                 f"{ffmpeg} -re {' '.join(PICTURES)} -t 4 -c:v rawvideo -f nut - | "
                 f"{ffmpeg} -f nut -i - -f null -"], tmp_path) as tracer:
        report = tracer.report()
    with timing():
        assert {root["kind"] for root in report["roots"]} == {"stage"}


def test_an_ffmpeg_that_was_stuck_before_the_trace_is_not_called_idle(cleanup, unread_pipe):
    stuck = cleanup.enter_context(Process(
        ["ffmpeg", "-nostdin", "-v", "error", "-y", "-re", *PICTURES, "-f", "rawvideo",
         unread_pipe]))
    threads = Path(f"/proc/{stuck.pid}/task")
    wait_until(lambda: any("pipe_write" in path.read_text() for path in threads.glob("*/wchan")),
               "the write")
    time.sleep(1.5)  # until the queues between its threads are full
    result = cbtrace("-p", stuck.pid, "-d", "1s", status=None)
    with timing():
        assert "blocked in writing" in result.stderr


def test_a_gstreamer_element_that_drops_in_silence_is_named(play, attach):
    app = play(f"{VIDEO} ! identity name=sieve drop-probability=0.5 ! fakesink sync=true")
    report = attach(app, "-d", "2s").report()
    stages = stages_of(report)
    with timing():
        assert stages["sieve"]["dropped"] == approx(
            stages["sieve"]["calls"] - stages["fakesink0"]["calls"], abs=8)
        assert report["verdict"]["status"] == "glitched"


def test_an_ffmpeg_stream_that_outruns_its_time_stamps_is_not_cleared(cleanup, attach):
    mpv = cleanup.enter_context(Process(
        ["mpv", "--no-config", "--really-quiet", "--vo=null", "--speed=3",
         "av://lavfi:testsrc2=size=160x120:rate=30"], stdin=subprocess.DEVNULL))
    time.sleep(1.5)
    report = attach(mpv, "-d", "2s").report()
    with timing():
        assert report["verdict"]["status"] == "unknown"
        assert "faster than its time stamps" in " ".join(report["verdict"]["unchecked"])
