"""Sources of pictures, a server for them, and what a report says of a pipeline."""
import socket
import subprocess

from helpers import Process

VIDEO = "videotestsrc name=camera is-live=true ! video/x-raw,width=160,height=120,framerate=30/1"
PICTURES = ["-f", "lavfi", "-i", "testsrc2=size=320x180:rate=30"]


def make_clip(path, *args):
    subprocess.run(["ffmpeg", "-v", "error", *args, path], check=True)


def start_rtmp_server(cleanup):
    """The process that takes one stream, and its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"rtmp://127.0.0.1:{free.getsockname()[1]}/live"
    server = cleanup.enter_context(Process(
        ["ffmpeg", "-nostdin", "-v", "fatal", "-listen", "1", "-i", f"{address}/test", "-c", "copy",
         "-f", "null", "-"]))
    return server, address


def stages_of(report):
    pipeline, = report["pipelines"]
    return {stage["name"]: stage for stage in pipeline["stages"]}


def causes(report):
    return [(problem["kind"], problem["blame"]["name"])
            for problem in report["verdict"]["problems"]
            if problem["kind"] not in ("steal", "idle_exit")]
