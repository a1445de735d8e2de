"""Sources of pictures, and what a report says of a pipeline."""
import subprocess

VIDEO = "videotestsrc name=camera is-live=true ! video/x-raw,width=160,height=120,framerate=30/1"
PICTURES = ["-f", "lavfi", "-i", "testsrc2=size=320x180:rate=30"]


def make_clip(path, *args):
    subprocess.run(["ffmpeg", "-v", "error", *args, path], check=True)


def stages_of(report):
    pipeline, = report["pipelines"]
    return {stage["name"]: stage for stage in pipeline["stages"]}


def causes(report):
    return [(problem["kind"], problem["blame"]["name"])
            for problem in report["verdict"]["problems"]
            if problem["kind"] not in ("steal", "idle_exit")]
