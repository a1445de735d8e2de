"""What a case is set up with. Each of these returns a function of the Stage."""
import os
import platform
import signal
import time
from pathlib import Path

from helpers.apps import jack_environment
from helpers.pipelines import start_rtmp_server
from stage import Unavailable


def own(program, scenario):
    def step(stage):
        if program == "ia32" and platform.machine() != "x86_64":
            raise Unavailable("it needs x86")
        if program == "computing":
            stage.install("reverb", "libreverb.so")
        stage.play(program, scenario)
    return step


def app(script, **env):
    """In ENV, {} stands for the stage's folder."""
    return lambda stage: stage.start_app(
        script, **{name: str(value).format(stage.folder) for name, value in env.items()})


def jack_server():
    def step(stage):
        stage.start_app("jack")
        stage.env = jack_environment(stage.pid)
    return step


def beside(name, scenario, count=1):
    """A scenario of neighbour.c, in COUNT processes called NAME."""
    def step(stage):
        for _ in range(count):
            stage.spawn("neighbour", name, scenario, stage.pid)
    return step


def stalling_reader(name, fifo):
    def step(stage):
        os.mkfifo(stage.folder / fifo)
        stage.spawn("neighbour", name, "upload", fifo)
    return step


def obs_to_stalled_server():
    def step(stage):
        server, address = start_rtmp_server(stage)
        stage.start_app("obs", OBS_SERVER=address)
        server.send_signal(signal.SIGSTOP)
        stage.on_end.append(lambda: server.send_signal(signal.SIGCONT))
    return step


def on_last_core():
    """Where the neighbours run."""
    def step(stage):
        for thread in os.listdir(f"/proc/{stage.pid}/task"):
            os.sched_setaffinity(int(thread), [max(os.sched_getaffinity(0))])
    return step


def typed(program, lines):
    """On the cue, PROGRAM of an app's script reads LINES."""
    return lambda stage: stage.on_cue.append(
        lambda: (stage.folder / f"{program}.in").write_text(lines))


def enter_cgroup(stage, controller):
    """Moves the target to a new cgroup, of version 1 if the controller is mounted there."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    old = [path for _, path, kind, options, *_ in mounts
           if kind == "cgroup" and controller in options.split(",")]
    new = [path for _, path, kind, *_ in mounts if kind == "cgroup2"]
    if not old + new:
        raise Unavailable(f"no cgroup has the {controller} controller")
    group = Path((old + new)[0]) / stage.folder.name

    def leave():
        for pid in (group / "cgroup.procs").read_text().split():
            (group.parent / "cgroup.procs").write_text(pid)
        group.rmdir()

    group.mkdir()
    stage.callback(leave)
    (group / "cgroup.procs").write_text(str(stage.pid))
    return group


def quota(percent):
    def step(stage):
        if os.path.isdir("/run/vmrun"):  # whose guests are ours to set up
            Path("/sys/fs/cgroup/cgroup.subtree_control").write_text("+cpu")
        group = enter_cgroup(stage, "cpu")
        period = 100_000 * stage.stretch
        if (group / "cpu.max").exists():
            (group / "cpu.max").write_text(f"{period * percent // 100} {period}")
        elif (group / "cpu.cfs_quota_us").exists():
            (group / "cpu.cfs_period_us").write_text(str(period))
            (group / "cpu.cfs_quota_us").write_text(str(period * percent // 100))
        else:
            raise Unavailable("the root cgroup does not hand down the cpu controller")
    return step


def frozen_at_times():
    def step(stage):
        group = enter_cgroup(stage, "freezer")
        switch, on, off = group / "cgroup.freeze", "1", "0"
        if not switch.exists():
            switch, on, off = group / "freezer.state", "FROZEN", "THAWED"

        def freeze():
            if int(time.monotonic() * 10 / stage.stretch) % 4 == 0:
                switch.write_text(on)
                time.sleep(0.06 * stage.stretch)
                switch.write_text(off)

        stage.callback(switch.write_text, off)
        stage.on_poll.append(freeze)
    return step
