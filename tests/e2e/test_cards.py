"""Xruns of a sound card, against aplay's own count. Only a guest has a card to spare."""
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers import PATIENCE, Process, Tracer, cbtrace, wait_until

pytestmark = [pytest.mark.bpf, pytest.mark.vm, pytest.mark.guest]
MODULES = Path("/run/vmrun/control/sound")
STATUS = "/proc/asound/Dummy/pcm0{}/sub0/status"


def modules():
    return (MODULES / "order").read_text().split()


@pytest.fixture
def plug_in_card():
    def plug_in():
        for name in modules():
            subprocess.run(["busybox", "insmod", MODULES / name], check=True)
    yield plug_in
    for name in reversed(modules()):
        subprocess.run(["busybox", "rmmod", name.removesuffix(".ko")], check=False)


@pytest.fixture
def watch(cleanup, tmp_path):
    def watch(*options, prefix=()):
        tracer = cleanup.enter_context(Tracer(options, tmp_path, prefix))
        tracer.wait_for("cbtrace: tracing")
        return tracer
    return watch


def wait_until_running(direction):
    wait_until(lambda: "RUNNING" in Path(STATUS.format(direction)).read_text(), "the card to run")
    time.sleep(0.7)


def start(cleanup, program, *options):
    """With periods of 100 ms. It runs as another user."""
    process = cleanup.enter_context(Process(
        ["setpriv", "--reuid=65534", "--inh-caps=+dac_override", "--ambient-caps=+dac_override",
         program, "-D", "hw:Dummy", "-t", "raw", "-f", "S16_LE", "-r", 8000, "-F", 100000, "-B",
         400000, *options], stderr=subprocess.PIPE, text=True))
    wait_until_running("p" if program == "aplay" else "c")
    return process


def stall(process, direction, times):
    for _ in range(times):
        os.kill(process.pid, signal.SIGSTOP)
        time.sleep(1)
        os.kill(process.pid, signal.SIGCONT)
        wait_until_running(direction)


def own_count(process):
    process.terminate()
    return process.communicate(timeout=PATIENCE)[1].count("run!!!")


def graph_of(report, direction):
    [graph] = [graph for graph in report["graphs"] if graph["name"] == f"hw:0,0,0 {direction}"]
    assert (graph["server"], graph["rate"], graph["quantum"]) == ("alsa", 8000, 800)
    return graph


def test_counts_are_the_programs_own_on_a_card_that_comes_later(plug_in_card, watch, cleanup):
    tracer = watch("-a")
    plug_in_card()
    tracer.wait_for("watching the sound cards")
    player = start(cleanup, "aplay", "/dev/zero")
    recorder = start(cleanup, "arecord", "--mmap", "/dev/null")
    stall(player, "p", 3)
    stall(recorder, "c", 1)
    underruns, overruns = own_count(player), own_count(recorder)
    report = tracer.finish()
    assert underruns >= 3 and overruns >= 1
    for direction, process, count in [("playback", player, underruns),
                                      ("capture", recorder, overruns)]:
        graph = graph_of(report, direction)
        assert graph["xruns"] == count
        assert [(member["pid"], member["blamed"]) for member in graph["members"]] == [
            (process.pid, count)]
    print(cbtrace("report", tracer.json_path).stdout)
    assert any(problem["kind"] == "stopped" and problem["count"] == 3
               and f"aplay (pid {player.pid})" in problem["summary"]
               for problem in report["verdict"]["problems"])


def test_one_program_whose_card_never_stops(plug_in_card, watch, cleanup):
    """With the stop threshold out of reach, neither the kernel nor aplay counts an xrun."""
    plug_in_card()
    player = start(cleanup, "aplay", "--stop-delay=2000000000", "/dev/zero")
    tracer = watch("-p", player.pid, "--passive")
    wait_until_running("p")
    stall(player, "p", 2)
    report = tracer.finish()
    assert graph_of(report, "playback")["xruns"] >= 2 and own_count(player) == 0


def test_a_kernel_that_does_not_describe_alsa(plug_in_card, watch):
    def unchecked():
        hide = "[ ! -e {0} ] || mount --bind /dev/null {0}".format("/sys/kernel/btf/snd_pcm")
        tracer = watch("-a", "-d", "1s",
                       prefix=["unshare", "--mount", "sh", "-c", f'{hide}; exec "$@"', "sh"])
        return " ".join(tracer.report()["verdict"]["unchecked"])

    assert "sound cards" not in unchecked()
    plug_in_card()
    assert "sound cards" in unchecked()
