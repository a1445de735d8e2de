"""Our exports, as the programs that people open them with see them."""
import collections
import json
import re
import shutil
import subprocess

from .machine import ROOT

READERS = ROOT / "tests/readers"


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, timeout=300, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()
    return result.stdout.decode()


def run_script(name, *args):
    assert (READERS / "node_modules").exists(), "run scripts/readers npm"
    output = output_of("node", READERS / name, *args)
    return json.loads(output) if output else None


def prometheus_program(name):
    path = shutil.which(name, path=READERS / "unpacked/usr/bin") or shutil.which(name)
    assert path, "run scripts/readers prometheus"
    return path


def folded_stacks(path):
    """{"outer;inner": weight}"""
    lines = [line.rsplit(" ", 1) for line in path.read_text().splitlines()]
    stacks = {frames: int(weight) for frames, weight in lines}
    assert len(stacks) == len(lines)
    return stacks


def pprof_stacks(path, sample_type):
    """The same, from `go tool pprof`."""
    unit = [] if sample_type in ("calls", "samples") else ["-unit=ns"]
    text = output_of("go", "tool", "pprof", "-traces", f"-sample_index={sample_type}", *unit, path)
    stacks = collections.Counter()
    for trace in re.split(r"^-+\+-+\n", text, flags=re.M)[1:-1]:
        weight, frames = trace.split(None, 1)
        names = [line.strip().removesuffix(" (inline)") for line in frames.splitlines()]
        stacks[";".join(reversed(names))] += int(weight.removesuffix("ns"))
    return dict(+stacks)


def speedscope_stacks(path):
    """The same, from speedscope."""
    exported = run_script("speedscope.js", path)
    stacks, names, since = collections.Counter(), [], 0
    for event in exported["profiles"][0]["events"]:
        stacks[";".join(names)] += event["at"] - since
        since = event["at"]
        if event["type"] == "O":
            names.append(exported["shared"]["frames"][event["frame"]]["name"])
        else:
            names.pop()
    return dict(+stacks)


def trace_events(path):
    """The events that Chrome DevTools' engine finds, each with the name of its `track`."""
    return [{**event, "track": thread["name"]} for thread in run_script("trace_events.js", path)
            for event in thread["events"]]


def metrics(path):
    """{'name{labels}': value}, with no series twice."""
    lines = [line.rsplit(" ", 1) for line in path.read_text().splitlines() if line[0] != "#"]
    series = {name: float(value) for name, value in lines}
    assert len(series) == len(lines)
    return series


def check_metrics(path):
    output_of(prometheus_program("promtool"), "check", "metrics", input=path.read_bytes())
