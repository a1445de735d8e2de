"""What holds for any stream, whatever library moves its frames."""
import re
import signal
import subprocess
import sys
import time

import pytest

from helpers import PATIENCE, Process, timing
from helpers.pipelines import PICTURES, VIDEO, causes, stages_of

pytestmark = [pytest.mark.bpf, pytest.mark.apps, pytest.mark.timing]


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


@pytest.fixture
def screen(cleanup):
    """An X server, with the name of its `display`."""
    server = cleanup.enter_context(Process(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "320x240x24", "-nolisten", "tcp"],
        stdout=subprocess.PIPE, text=True))
    server.display = f":{int(server.stdout.readline())}"
    return server


def test_a_late_screen_capture_keeps_the_rate_that_it_was_asked_for(cleanup, attach, screen):
    capture = cleanup.enter_context(Process(
        ["gst-launch-1.0", "-q", *f"ximagesrc display-name={screen.display} ! "
         "video/x-raw,framerate=30/1 ! identity name=slow sleep-time=73000 ! fakesink".split()]))
    time.sleep(1)
    report = attach(capture, "-d", "4s").report()
    with timing():
        assert causes(report) == [("overload", "slow")]
        assert 29.5 < report["pipelines"][0]["expected_rate"] < 38


def test_a_screen_capture_that_makes_up_for_stalls_in_bursts_is_not_clean(cleanup, attach, screen):
    capture = cleanup.enter_context(Process(
        ["ffmpeg", "-nostdin", "-v", "error", "-f", "x11grab", "-framerate", "30", "-i",
         screen.display, "-f", "null", "-"]))
    time.sleep(1)
    tracer = attach(capture, "-d", "3s")
    for number, seconds in [(signal.SIGSTOP, 0.13), (signal.SIGCONT, 0.02)] * 20:
        screen.send_signal(number)
        time.sleep(seconds)
    report = tracer.report()
    with timing():
        assert report["pipelines"][0]["rate"] < 24 and report["verdict"]["status"] != "clean"
