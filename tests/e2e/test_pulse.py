"""Underruns on both Pulse servers, against what the clients were told."""
import os
import signal
import subprocess
import time

import pytest

from helpers import CBTRACE, PATIENCE, Tracer, cbtrace, timing, wait_until
from helpers.pulse import PulseStudio
from helpers.studio import HOME, SANDBOX, pids_of, stall

pytestmark = [pytest.mark.apps, pytest.mark.bpf, pytest.mark.timing]
BOTH = ["pulseaudio", "pipewire-pulse"]


@pytest.fixture
def studio():
    with PulseStudio() as studio:
        yield studio


@pytest.fixture
def watch(studio, cleanup, tmp_path):
    """watch(OPTION...) starts cbtrace in the studio, and gives what ends it with its report."""
    def watch(*options):
        tracer = cleanup.enter_context(Tracer(options, tmp_path, studio.inside))
        tracer.wait_for("cbtrace: tracing")

        def finish():
            os.kill(pids_of(tracer)[0], signal.SIGINT)
            report = tracer.report()
            report.output = cbtrace("report", tracer.json_path).stdout
            print(report.output)
            return report
        return finish
    return watch


def pulse_graph(report):
    [graph] = [graph for graph in report["graphs"] if graph["server"] == "pulseaudio"]
    return graph


def blamed(report):
    return {member["name"]: member["blamed"] for member in pulse_graph(report)["members"]}


def causes(report):
    return {(problem["kind"], problem["blame"]["name"]): problem
            for problem in report["verdict"]["problems"]}


def start_paplay(studio, name, **options):
    process = studio.add_paplay(name, **options)
    wait_until(lambda: studio.said(name, "Stream started"), f"{name} to play")
    return process


@pytest.mark.parametrize("server", [*BOTH, "pulseaudio-socket"])
def test_a_stalled_paplay_is_named_and_its_neighbour_is_not(studio, watch, server):
    studio.start_pulse(server)
    start_paplay(studio, "Radio")
    finish = watch("-a")
    before = studio.said("Radio", "underrun")
    outside, inside = pids_of(start_paplay(studio, "Music"))
    time.sleep(0.4)
    stall(outside, 3)
    report = finish()
    with timing():
        assert pulse_graph(report)["xruns"] + before == sum(
            studio.said(name, "underrun") for name in ("Music", "Radio"))
        assert blamed(report) == {"Radio": 0, "Music": 3}
        [problem] = [problem for problem in report["verdict"]["problems"]
                     if problem["kind"] == "stopped"]
        assert problem["count"] == 3 and f"Music (pid {inside})" in problem["summary"]
    assert report["verdict"]["status"] == "glitched" and not report["lost_by_reason"]
    assert "underruns in" in report.output


@pytest.mark.parametrize("server, style", [("pulseaudio", "blocking"),
                                           ("pipewire-pulse", "callback")])
def test_the_cause_is_carried_on(studio, watch, server, style):
    studio.start_pulse(server)
    player = studio.add_player("Player", style)
    finish = watch("-a")
    before = player.ask("nothing")
    for fault in "spike", "sleep", "read", "lock":
        told = player.ask(fault)
    report = finish()
    with timing():
        assert pulse_graph(report)["xruns"] == told - before == 4
        found = causes(report)
        assert found["slow_code", "Player"]["blame"]["function"] == "rebuild_filter"
        assert "wait_for_network" in found["waiting", "Player"]["summary"]
        assert ("waiting", "file-server") in found
        assert "rebuild_filter" in found["lock", "Player"]["summary"]


def test_a_client_without_priority_loses_its_core(studio, watch):
    studio.start_pulse("pulseaudio")
    core = max(os.sched_getaffinity(0))
    for thread in os.listdir(f"/proc/{pids_of(studio.pulse)[0]}/task"):
        os.sched_setaffinity(int(thread), os.sched_getaffinity(0) - {core})
    os.sched_setaffinity(pids_of(start_paplay(studio, "Music"))[0], [core])
    finish = watch("-a")
    time.sleep(0.2)
    studio.spawn("taskset", "-c", str(core), "chrt", "-f", "1", "/usr/bin/python3", "-c", "import "
                 "time\nend = time.time() + 0.3\nwhile time.time() < end: pass").wait(PATIENCE)
    time.sleep(0.2)
    report = finish()
    with timing():
        assert ("no_realtime", "Music") in causes(report)


@pytest.mark.parametrize("server", BOTH)
def test_a_stream_that_pauses_or_ends_has_no_underrun(studio, watch, server):
    studio.start_pulse(server)
    player = studio.add_player("Player", "callback")
    finish = watch("-a")
    before = player.ask("nothing")
    for reason in "cork", "flush", "drain":
        told = player.ask(reason)
    (studio.home / "beep").write_bytes(bytes(96000))
    assert studio.add_paplay("Beep", source=f"{HOME}/beep").wait(PATIENCE) == 0
    report = finish()
    assert told > before
    with timing():
        assert pulse_graph(report)["xruns"] == 0 and "Player" in blamed(report)
        assert not any(blamed(report).values())
        if server == "pulseaudio":
            assert report["verdict"]["status"] == "clean"


def test_a_stream_that_plays_from_a_deep_buffer_is_audio(studio):
    studio.start_pulse("pulseaudio")
    start_paplay(studio, "Radio", buffering="--latency-msec=4000 --process-time-msec=1000")
    result = subprocess.run([*studio.inside, CBTRACE, "-a", "-f", "summary", "-i", "250ms", "-d",
                             "6s"], capture_output=True, text=True, timeout=PATIENCE)
    _, _, since_first_request = result.stdout.partition("(PulseAudio)")
    assert "played from their buffers" in since_first_request
    assert "No audio was running" not in since_first_request


def test_a_stream_without_a_start_threshold(studio, watch):
    """As GStreamer's: the server never says that it has started again."""
    studio.start_pulse("pulseaudio")
    player = studio.add_player("Player", "blocking", "nostart")
    finish = watch("-a")
    before = player.ask("nothing")
    told = player.ask("sleep")
    report = finish()
    with timing():
        assert blamed(report) == {"Player": told - before} and told > before


def test_alsas_plug_in_recovers_with_a_new_stream(studio, watch):
    studio.start_pulse("pulseaudio")
    aplay = studio.spawn("sh", "-c", f"exec aplay -D pulse -f dat -B 120000 /dev/zero 2>{HOME}/a")
    wait_until(lambda: studio.said("a", "Playing"), "aplay to play")
    finish = watch("-a")
    time.sleep(0.3)
    stall(pids_of(aplay)[0], 2)
    report = finish()
    with timing():
        assert blamed(report) == {"ALSA plug-in [aplay]": studio.said("a", "underrun!!!")}
        assert pulse_graph(report)["xruns"] == 2


def test_a_stalled_server_is_not_its_clients_fault(studio, watch):
    studio.start_pulse("pipewire-pulse")
    start_paplay(studio, "Music")
    finish = watch("-a")
    time.sleep(0.5)
    server = pids_of(studio.pulse)
    stall(server[0], 2)
    report = finish()
    with timing():
        assert blamed(report)["Music"] == 0
        assert f"(pid {server[1]}) was stopped" in report["verdict"]["problems"][0]["summary"]
    assert report["verdict"]["status"] == "glitched"


@pytest.mark.parametrize("server", BOTH)
def test_one_client_is_told_only_of_its_own_stream(studio, watch, server):
    studio.start_pulse(server)
    other, traced = (pids_of(start_paplay(studio, name)) for name in ("Radio", "Music"))
    finish = watch("-p", traced[1])
    stall(other[0], 1)
    stall(traced[0], 2)
    report = finish()
    with timing():
        assert blamed(report) == {"Music": 2}
        assert report["verdict"]["problems"][0]["kind"] == "stopped"
        assert report["verdict"]["problems"][0]["count"] == 2


def test_a_sandboxed_client_that_waits_for_its_input(studio, watch):
    """It says that it is process 1, and its server comes after cbtrace."""
    finish = watch("-a")
    studio.start_pulse("pulseaudio")
    client = studio.add_paplay("Sandboxed", SANDBOX, source="", stdin=subprocess.PIPE)
    for seconds in 1.5, 0.5:
        client.stdin.write("\0" * int(192000 * seconds))
        client.stdin.flush()
        if seconds > 1:
            wait_until(lambda: studio.said("Sandboxed", "underrun"), "it to run dry")
            time.sleep(0.2)
    wait_until(lambda: studio.said("Sandboxed", "underrun") == 2, "its end")
    report = finish()
    with timing():
        assert blamed(report) == {"Sandboxed": 1}
        assert report["verdict"]["problems"][0]["kind"] == "waiting"
    assert pulse_graph(report)["members"][0]["pid"] > 1


def test_a_player_that_recovers_by_a_cork_has_still_run_dry(studio, watch):
    studio.start_pulse("pulseaudio")
    mpv = studio.spawn("mpv", "--no-config", "--really-quiet", "--ao=pulse", "av://lavfi:sine",
                       stdin=subprocess.DEVNULL)
    wait_until(lambda: studio.said("log", "due to uncorking"), "mpv to play")
    finish = watch("-a")
    time.sleep(2.5)  # for the null sink to take the stream's latency
    before = studio.said("log", "Implicit underrun")
    for _ in range(2):
        stall(pids_of(mpv)[0], 1, seconds=0.7)
        time.sleep(0.5)
    report = finish()
    with timing():
        assert pulse_graph(report)["xruns"] == studio.said("log", "Implicit underrun") - before == 2


def test_a_stop_of_pipewire_is_not_the_fault_of_its_pulse_server(studio, watch):
    studio.start_pulse("pipewire-pulse")
    start_paplay(studio, "Music")
    finish = watch("-a")
    time.sleep(0.5)
    daemon = pids_of(studio.server)
    stall(daemon[0], 3, seconds=0.4)
    report = finish()
    with timing():
        assert not any(blamed(report).values())
        assert f"waited for pipewire (pid {daemon[1]}), which was stopped" in report.output


@pytest.mark.parametrize("server", BOTH)
def test_a_server_that_is_still_stopped_has_an_underrun(studio, watch, server):
    studio.start_pulse(server)
    start_paplay(studio, "Music")
    finish = watch("-a")
    time.sleep(1)
    os.kill(pids_of(studio.pulse)[0], signal.SIGSTOP)
    time.sleep(1.5)
    report = finish()
    assert pulse_graph(report)["xruns"] >= 1
    with timing():
        assert ("stopped", server) in causes(report) and not blamed(report)["Music"]
