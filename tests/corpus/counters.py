"""Where the truth comes from. Each turns a Stage into a function that counts the misses so far."""
import math
import re
import signal
import time


def tally(stage):
    return lambda: stage.counts()[1]


def killed(stage):
    return lambda: int(stage.process.poll() == -signal.SIGKILL)


def logged(child, pattern):
    return lambda stage: lambda: len(re.findall(
        pattern, (stage.folder / f"{child}.log").read_text(errors="replace")))


def behind(file, count_frames, rate, slack_seconds=0.12):
    """The most frames by which FILE's writer has fallen behind RATE, beyond some slack."""
    def counter(stage):
        least, most = math.inf, 0

        def count():
            nonlocal least, most
            # Each reading of the clock is the one that a stall of ours cannot make a miss of.
            before = time.monotonic()
            frames = count_frames((stage.folder / file).read_bytes())
            least = min(least, time.monotonic() * rate - frames)
            most = max(most, int((before - slack_seconds) * rate - frames - least))
            return most
        return count
    return counter


def obs(stage):
    """It tells its lagged, skipped and dropped frames only as it closes."""
    def count_at_end():
        stage.app.stop()
        log = (stage.folder / "obs.log").read_text()
        return sum(map(int, re.findall(r"(?:encoding lag|stalls): (\d+)", log)))
    stage.count_at_end = count_at_end
    return lambda: 0


jack = logged("jackd", "Process error|Process XRun")
pipewire = logged("pipewire", "too slow|not finished|missed|(?i:xrun)")
injected = logged("eq", r"(?m)^[1-9]\d*$")  # graph_client.c answers an overrun with its time
pulse = logged("pulseaudio", "end of underrun")
paplay = logged("client", "Stream underrun")
liquidsoap = logged("liquidsoap", "must catchup|stalled the stream")
opus = behind("stream", lambda data: len(data) // 80, 100)
h264 = behind("stream", lambda data: data.count(b"\0\0\0\1\x09"), 30)
mpv = behind("mpv.log", lambda data: int(re.findall(rb"frame=(\d+);", data)[-1]), 30)
ffmpeg = behind("progress", lambda data: int(re.findall(rb"frame=(\d+)\n", data)[-1]), 30)
