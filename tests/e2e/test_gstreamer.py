"""GStreamer's elements are timed, and the one that cannot keep up is named."""
import os
import re
import signal
import socket
import subprocess
import sys
import time

import pytest
from pytest import approx

from helpers import ROOT, Process, Tracer, cbtrace, timing
from helpers.pipelines import PICTURES, VIDEO, causes, make_clip, stages_of

pytestmark = [pytest.mark.bpf, pytest.mark.apps, pytest.mark.timing]

MS = 1_000_000
AUDIO = "audiotestsrc name=microphone is-live=true samplesperbuffer=480 ! audio/x-raw,rate=48000"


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
    make_clip(tmp_path / "a.wav", "-f", "lavfi", "-i", "sine=d=60")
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


def test_a_gstreamer_element_that_leaves_too_few_frames_for_a_rate_is_named(play, attach):
    app = play(f"{VIDEO} ! identity name=slow ! fakesink")
    app.ask("set slow sleep-time 2000000")
    report = attach(app, "-d", "4s").report()
    assert [name for _, name in causes(report)] == ["slow"]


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


def test_a_gstreamer_element_that_drops_in_silence_is_named(play, attach):
    app = play(f"{VIDEO} ! identity name=sieve drop-probability=0.5 ! fakesink sync=true")
    report = attach(app, "-d", "2s").report()
    stages = stages_of(report)
    with timing():
        assert stages["sieve"]["dropped"] == approx(
            stages["sieve"]["calls"] - stages["fakesink0"]["calls"], abs=8)
        assert report["verdict"]["status"] == "glitched"


def test_a_few_silent_drops_are_counted_too(play, attach):
    app = play(f"{AUDIO} ! identity name=sieve drop-probability=0.07 ! fakesink name=out")
    report = attach(app, "-d", "5s", "-f", "summary").report()
    stages = stages_of(report)
    lost = stages["sieve"]["calls"] - stages["out"]["calls"]
    # By chance, they may be as few as the 3% that are not counted.
    assert lost < 22 or stages["sieve"]["dropped"] == approx(lost, abs=3)
    assert lost < 22 or "None was late or dropped" not in report.output


@pytest.mark.parametrize("speed, sleep_ms, found", [(0.25, 45, []),
                                                    (2, 25, [("overload", "effect")])])
def test_a_frame_lasts_as_long_as_the_playback_speed_says(play, attach, speed, sleep_ms, found):
    app = play("videotestsrc ! video/x-raw,width=160,height=120,framerate=30/1 ! identity "
               f"name=effect sleep-time={sleep_ms * 1000} ! fakesink name=out sync=true")
    app.ask(f"speed out {speed}")
    report = attach(app, "-d", "2s").report()
    assert report["pipelines"][0]["expected_rate"] == approx(30 * speed, rel=0.01)
    with timing():
        assert causes(report) == found


def test_pictures_beside_sound_are_counted_at_another_playback_speed(play, attach, tmp_path):
    make_clip(tmp_path / "a.mov", *PICTURES, "-f", "lavfi", "-i", "sine", "-t", "30",
              "-c:v", "mjpeg", "-c:a", "pcm_s16le")
    app = play(f"filesrc location={tmp_path}/a.mov ! qtdemux name=file file.video_0 ! queue ! "
               "identity name=effect sleep-time=25000 ! fakesink name=out sync=true "
               "file.audio_0 ! queue ! fakesink sync=true")
    app.ask("speed out 2")
    report = attach(app, "-d", "2s").report()
    assert report["pipelines"][0]["expected_rate"] == approx(60, rel=0.01)
    with timing():
        assert causes(report) == [("overload", "effect")]


def test_an_element_that_sleeps_for_most_of_each_frame_is_a_risk(play, attach):
    app = play(f"{VIDEO} ! queue ! identity name=effect sleep-time=28000 ! fakesink")
    report = attach(app, "-d", "2s").report()
    with timing():
        assert [risk["blame"]["name"] for risk in report["verdict"]["risks"]] == ["effect"]


def test_an_element_that_is_only_just_too_slow_is_overloaded(play, attach):
    app = play(f"{VIDEO} ! queue ! identity name=effect sleep-time=34000 ! fakesink")
    assert causes(attach(app, "-d", "9s").report()) == [("overload", "effect")]


def test_each_lost_packet_of_a_frame_is_a_break(play, attach):
    """A frame takes some twenty packets, which share its time stamp."""
    app = play(f"{VIDEO},format=I420 ! rtpvrawpay ! identity name=sieve drop-probability=0.02 ! "
               "rtpjitterbuffer latency=20 ! fakesink name=out")
    stages = stages_of(attach(app, "-d", "3s").report())
    assert stages["out"]["breaks"] > 12


def test_a_mixers_stream_has_the_rate_of_its_output(play, attach):
    def source(rate):
        return (f"videotestsrc is-live=true ! video/x-raw,width=32,height=32,framerate={rate}/1 ! "
                "mixer.")
    app = play("compositor name=mixer ! video/x-raw,width=1280,height=720,framerate=25/1 ! "
               f"fakesink {source(10)} {source(15)}")
    pipeline, = attach(app, "-d", "2s").report()["pipelines"]
    assert max(pipeline["stages"], key=lambda stage: stage["own_ns"])["name"] == "mixer"
    assert pipeline["expected_rate"] == approx(25, rel=0.02)


def test_b_frames_that_pass_a_sink_in_decoding_order_are_not_late(play, attach, tmp_path):
    make_clip(tmp_path / "a.mkv", *PICTURES, "-t", "20", "-c:v", "libx264", "-preset", "veryfast",
              "-x264-params", "b-adapt=0:bframes=3")
    app = play(f"filesrc location={tmp_path}/a.mkv ! matroskademux ! fakesink sync=true")
    report = attach(app, "-d", "2s").report()
    with timing():
        assert (causes(report), report["pipelines"][0]["late"]) == ([], 0)
