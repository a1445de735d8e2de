"""FFmpeg's codecs, filters and formats are timed, and the one that cannot keep up is named."""
import fcntl
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from pytest import approx

from helpers import Process, Tracer, cbtrace, timing, wait_until
from helpers.pipelines import PICTURES, causes, make_clip, stages_of

pytestmark = [pytest.mark.bpf, pytest.mark.apps, pytest.mark.timing]

X264 = ["-c:v", "libx264", "-threads", "1", "-preset", "ultrafast", "-tune", "zerolatency"]
SLOW_FILTER = ["-filter_threads", "1", "-vf", "scale=1280:720,nlmeans=s=1:p=3:r=5"]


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
    make_clip(tmp_path / "a.mp4", *PICTURES, "-t", "20", *X264)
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
    make_clip(tmp_path / "a.mp4", *PICTURES, "-t", "1", *X264)
    player = cleanup.enter_context(Process(
        ["mpv", "--no-config", "--really-quiet", "--vo=null", "--loop", tmp_path / "a.mp4"],
        stdin=subprocess.DEVNULL))
    time.sleep(1.5)
    pipeline, = attach(player, "-d", "3s").report()["pipelines"]
    assert pipeline["expected_rate"] == approx(30, rel=0.05)


def test_a_seek_in_a_player_on_ffmpeg_loses_no_frames(cleanup, attach, tmp_path):
    make_clip(tmp_path / "a.mp4", *PICTURES, "-t", "30", *X264, "-g", "15")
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


def test_an_ffmpeg_stream_that_outruns_its_time_stamps_is_not_cleared(cleanup, attach):
    mpv = cleanup.enter_context(Process(
        ["mpv", "--no-config", "--really-quiet", "--vo=null", "--speed=3",
         "av://lavfi:testsrc2=size=160x120:rate=30"], stdin=subprocess.DEVNULL))
    time.sleep(1.5)
    report = attach(mpv, "-d", "2s").report()
    with timing():
        assert report["verdict"]["status"] == "unknown"
        assert "faster than its time stamps" in " ".join(report["verdict"]["unchecked"])


@pytest.fixture
def play_at(cleanup, tmp_path):
    """play_at(SPEED, FILTER) gives an mpv that plays pictures with sound."""
    def play_at(speed, filters):
        make_clip(tmp_path / "a.mp4", *PICTURES, "-f", "lavfi", "-i", "sine", "-t", "30", *X264)
        player = cleanup.enter_context(Process(
            ["mpv", "--no-config", "--vo=null", "--ao=null", "--quiet", f"--speed={speed}",
             f"--vf=lavfi=[{filters}]", tmp_path / "a.mp4"],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True))
        while "VO:" not in player.stdout.readline():
            assert player.poll() is None
        time.sleep(0.5)
        return player
    return play_at


def test_pictures_that_fall_behind_a_fast_players_sound_are_not_cleared(play_at, attach):
    report = attach(play_at(1.45, "realtime=speed=1.05"), "-d", "4s").report()
    with timing():
        assert report["pipelines"][0]["expected_rate"] == approx(1.45 * 30, rel=0.07)
        assert report["verdict"]["status"] == "unknown"


def test_a_time_lapse_is_judged_by_the_rate_of_its_output(ffmpeg, attach):
    live = ffmpeg("-readrate", "1.0", *PICTURES, "-vf", "fps=3", *X264, "-f", "null", "-")
    report = attach(live, "-d", "3s").report()
    assert report["pipelines"][0]["live"] == "it was started with -readrate 1"
    assert report["pipelines"][0]["expected_rate"] == approx(3, rel=0.01)
    with timing():
        assert causes(report) == []


def test_pictures_that_ffmpeg_stamps_by_the_clock_keep_their_stated_length(cleanup, ffmpeg, attach,
                                                                           tmp_path):
    """MJPEG has a fine time base, as a screen capture has. A coarse one would round the stamps."""
    make_clip(tmp_path / "a.jpg", *PICTURES, "-s", "16x16", "-frames:v", "1")
    camera = cleanup.enter_context(Process([sys.executable, "-c", f"""
import os, time
while True:
    os.write(1, {(tmp_path / "a.jpg").read_bytes()})
    time.sleep(-time.monotonic() % (1 / 32))"""], stdout=subprocess.PIPE))
    live = ffmpeg("-use_wallclock_as_timestamps", "1", "-probesize", "32", "-f", "mjpeg",
                  "-framerate", "30", "-i", "-", "-vf", "realtime", "-f", "null", "-",
                  stdin=camera.stdout)
    pipeline, = attach(live, "-d", "3s").report()["pipelines"]
    # FFmpeg 7 states no true length here, so the stamps give the rate.
    states_length = subprocess.check_output(["ffmpeg", "-version"]).startswith(b"ffmpeg version 5")
    with timing():
        assert pipeline["expected_rate"] == approx(30 if states_length else 32, rel=0.03)


def test_packets_that_ffmpeg_never_got_are_no_all_clear(cleanup, ffmpeg, attach, tmp_path):
    make_clip(tmp_path / "a.ts", *PICTURES, "-t", "20", *X264, "-qp", "10")
    packets = re.findall(rb"(?s).{188}", (tmp_path / "a.ts").read_bytes())
    (tmp_path / "a.ts").write_bytes(b"".join(
        packet for number, packet in enumerate(packets, 1) if number % 499))
    live = ffmpeg("-re", "-i", tmp_path / "a.ts", "-f", "null", "-", stderr=subprocess.DEVNULL)
    report = attach(live, "-d", "3s", "-f", "summary").report()
    assert report["verdict"]["status"] != "clean" and "breaks in its input" in report.output


def test_ffmpeg_is_not_accused_of_waiting_for_the_next_segment(cleanup, ffmpeg, attach, tmp_path):
    cleanup.enter_context(Process(
        ["ffmpeg", "-nostdin", "-v", "error", "-re", *PICTURES, *X264, "-g", "60", "-hls_time", "2",
         tmp_path / "a.m3u8"]))
    wait_until((tmp_path / "a.m3u8").exists, "a segment")
    live = ffmpeg("-analyzeduration", "1", "-i", tmp_path / "a.m3u8", "-f", "null", "-")
    report = attach(live, "--period", "30fps", "-d", "7s").report()
    with timing():
        assert causes(report) == []
        assert "segments" in report["verdict"]["risks"][0]["advice"]


def test_frames_that_ffmpeg_decodes_with_errors_are_no_all_clear(ffmpeg, attach, tmp_path):
    make_clip(tmp_path / "a.mkv", *PICTURES, "-t", "20", *X264, "-bsf:v", "noise=amount=2000")
    live = ffmpeg("-re", "-i", tmp_path / "a.mkv", "-f", "null", "-", stderr=subprocess.DEVNULL)
    report = attach(live, "-d", "3s").report()
    assert report["verdict"]["status"] != "clean" and stages_of(report)["decode h264"]["breaks"] > 2


def test_a_still_that_ffmpeg_repeats_has_the_rate_of_the_output(ffmpeg, attach):
    live = ffmpeg("-re", "-f", "lavfi", "-i", "testsrc2=rate=2", "-vf", "fps=30", *X264, "-f",
                  "matroska", "-", stdout=subprocess.DEVNULL)
    report = attach(live, "-d", "5s").report()
    with timing():
        assert report["pipelines"][0]["expected_rate"] == approx(30, rel=0.03)
        assert causes(report) == []
