"""The rows of a gate on all of Debian's swh, mda, Calf and x42 plug-ins, under lv2bench."""
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

from helpers import CBTRACE, Process
from mixxx import megabytes
from results import Result

PACKAGES = ["swh-lv2", "mda-lv2", "calf-plugins", "x42-plugins"]


def run(folder, *prefix):
    """Its seconds, the plug-ins that lv2bench ran, and the first process's most megabytes."""
    began, most = time.monotonic(), 0
    with open(folder / "out", "w") as out, Process(
            [*prefix, "env", f"LV2_PATH={folder / 'lv2'}", "lv2bench"], stdout=out,
            stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            most = max(most, megabytes(process.pid))
            time.sleep(0.25)
    ran = re.findall(r"^[\d.]+ (\w+:\S+)$", (folder / "out").read_text(), re.MULTILINE)
    return time.monotonic() - began, set(ran), most


def plugins(_repeats):
    """It is long, so it runs once."""
    files = subprocess.check_output(["dpkg", "-L", *PACKAGES], text=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lv2").mkdir()
        for bundle in re.findall(r"^/usr/lib/lv2/[^/\n]+\.lv2$", files, re.MULTILINE):
            (folder / "lv2" / Path(bundle).name).symlink_to(bundle)
        alone, ran, _ = run(folder)
        traced, _, memory = run(folder, CBTRACE, "--preset", "plugins", "--fail-on", "realtime",
                                "--keep-root", "-o", folder / "out.json", "--")
        report = json.loads((folder / "out.json").read_text())
    timed = {root["plugin"]["id"] for root in report["roots"] if root["duration_ns"]["count"]}
    assert timed == ran, timed ^ ran
    unsafe = {finding["node"] for finding in report["findings"] if finding["kind"] != "fault"}
    yield Result(f"A gate on {len(ran)} plug-ins, {len(unsafe)} unsafe",
                 f"{traced:.1f} s; untraced {alone:.1f} s", traced / alone, "× untraced")
    yield Result("Its memory", "process and maps, at most", memory, "MB")
