"""The rows of a healthy GStreamer pipeline of 1,000 buffers a second."""
import subprocess
import time
from pathlib import Path
from statistics import median

from contenders import Cbtrace
from helpers import Process
from mixxx import usage
from results import Result, versus

BUFFERS_A_SECOND = 1000
FEW, MANY = 5, 50
SECONDS = 0.5


def busy_share(pid):
    return usage(SECONDS, *Path(f"/proc/{pid}/task").iterdir())[0] / SECONDS / 1e9


def added_share(elements):
    """Shares of a core: what tracing adds to the pipeline, what it takes itself, and untraced."""
    command = ["gst-launch-1.0", "-q", "audiotestsrc", "is-live=true", "samplesperbuffer=48", "!",
               "audio/x-raw,rate=48000", *["!", "identity"] * (elements - 3), "!", "fakesink",
               "sync=true"]
    cbtrace = Cbtrace()
    with Process(command, stdout=subprocess.DEVNULL) as pipeline:
        time.sleep(1)
        untraced = busy_share(pipeline.pid)
        with cbtrace.tracing(pipeline):
            time.sleep(1)
            traced = busy_share(pipeline.pid)
            own = busy_share(cbtrace.process.pid)
    stream, = cbtrace.report["pipelines"]
    assert len(stream["stages"]) == elements and stream["rate"] > 0.95 * BUFFERS_A_SECOND
    return traced - untraced, own, untraced


def median_shares(elements, repeats):
    """Of pairs that lie close in time, since a shared host's speed drifts within seconds."""
    return [median(shares) for shares in zip(*(added_share(elements) for _ in range(repeats)))]


def pipelines(repeats):
    (few, own, untraced), (many, *_) = median_shares(FEW, repeats), median_shares(MANY, repeats)
    yield Result(f"GStreamer, {FEW} elements at {BUFFERS_A_SECOND} buffers a second",
                 f"in its threads, which take {untraced:.2%} untraced; and {own:.2%} in cbtrace",
                 100 * few, "% of a core", 2)
    yield versus(f"{MANY} elements: one element's buffer", many * 1e9 / BUFFERS_A_SECOND / MANY,
                 f"with {FEW}", few * 1e9 / BUFFERS_A_SECOND / FEW, 1.1)
