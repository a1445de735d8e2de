"""OBS's lost frames are counted as its own log counts them, and traced to their stage."""
import os
import re
import signal
import time
from pathlib import Path

import pytest
from pytest import approx

from helpers import PATIENCE, timing
from helpers.apps import App
from helpers.pipelines import causes, stages_of, start_rtmp_server

pytestmark = [pytest.mark.bpf, pytest.mark.apps, pytest.mark.timing]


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


def test_obs_lags_as_many_frames_as_it_logs(cleanup, attach, tmp_path):
    report, logged = record_with_obs(cleanup, attach, tmp_path, lambda _: time.sleep(10),
                                     OBS_HEAVY=1)
    pipeline, = report["pipelines"]
    with timing():
        problem = report["verdict"]["problems"][0]
        assert "lagged in rendering" in problem["summary"] and "canvas" in problem["advice"]
        # The count can differ by the frames of one call of the graphics thread.
        one_call = stages_of(report)["rendering"]["longest_ns"] / pipeline["frame_ns"]
        assert pipeline["lagged"] == approx(logged("rendering lag/stalls"), rel=0.02, abs=one_call)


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


def test_obs_is_not_cleared_when_its_connection_breaks(cleanup, attach, tmp_path):
    server, address = start_rtmp_server(cleanup)

    def kill_server(_):
        time.sleep(2)
        server.kill()
        time.sleep(1)
    report, _ = record_with_obs(cleanup, attach, tmp_path, kill_server, OBS_SERVER=address)
    assert report["verdict"]["status"] in ("unknown", "glitched")
    assert "simple_stream failed with an error" in " ".join(report["verdict"]["unchecked"])
    assert "None lagged" not in report.output


def test_obs_drops_as_many_frames_as_it_logs(cleanup, attach, tmp_path):
    server, address = start_rtmp_server(cleanup)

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
