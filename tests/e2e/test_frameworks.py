"""Our own clients of the real frameworks, and several processes in one launch."""
import shlex
import subprocess

import pytest
from pytest import approx

from helpers import Process, Report, build, build_library, cbtrace, timing, total, wait_until
from helpers.apps import App, environment_of, jack_environment

pytestmark = pytest.mark.bpf
MS = 1_000_000


@pytest.mark.timing
def test_launched_processes_have_their_own_cycles_and_frameworks(tmp_path):
    scopes = build("obs_scopes.c", libs=[build_library("obs_profiler.c", name="libobs.so")])
    scopes, player = shlex.quote(str(scopes)), shlex.quote(str(build("discovery.c")))
    # A byte on its input makes the second player double its period.
    script = (f"(echo; sleep 4) | {scopes} & sleep 4 | {player} steady &"
              f"(echo; sleep 4) | {player} resized; wait")
    cbtrace("-o", tmp_path / "run.json", "--", "sh", "-c", script)
    report = Report((tmp_path / "run.json").read_text())
    assert report.node("encoder")["count"] == 25
    with timing():
        periods = sorted(node["period_ns"] for node in report.nodes("audio"))
        assert periods == approx([10 * MS, 20 * MS], rel=0.05)


@pytest.mark.apps
@pytest.mark.timing
@pytest.mark.parametrize("shared_memory", ["yes", "no"])
def test_libpulses_calls_are_told_from_its_callbacks(start, attach, cleanup, tmp_path,
                                                     shared_memory):
    server = cleanup.enter_context(App("pulseaudio")).pid_of("PID")
    (tmp_path / "client.conf").write_text(f"enable-shm = {shared_memory}\n")
    env = {**environment_of(server, "PULSE_", "HOME", "XDG_RUNTIME_DIR"),
           "PULSE_CLIENTCONFIG": str(tmp_path / "client.conf")}
    client = start("pulse_client.c", libs=["-lpulse"], env=env)
    report = attach(client, "-c", "cycle:threaded-ml", "--audit", "syscalls,locks",
                    "-d", "2s").report()
    assert report.findings(scope="callback") == report.findings(under="on_write")
    assert total(report.findings(name="pthread_mutex_lock", scope="framework")) > 0
    if shared_memory == "no":
        assert total(report.findings(name="recvmsg", scope="framework")) > 0
    with timing():
        for name in "recvfrom", "pthread_mutex_lock":
            assert total(report.findings(name=name, scope="callback")) > 20


@pytest.mark.apps
def test_a_portaudio_callback_is_known_once_its_stream_is_open(start, attach, cleanup):
    server = cleanup.enter_context(App("jack")).pid_of("PID")
    client = start("portaudio_client.c", libs=["-lportaudio"],
                   env=environment_of(server, "JACK_", "ALSA_"))
    tracer = attach(client, "--preset", "portaudio")
    client.run()
    tracer.wait_for("following render in portaudio_client, the PortAudio callback")
    client.run()
    report = tracer.finish()
    assert total(report.nodes("render")) == client.truth["calls"] > 0
    assert "refused" not in report.messages


@pytest.mark.apps
@pytest.mark.timing
def test_a_jack_loop_of_the_application_wakes_the_next_client_for_jack(attach, cleanup, tmp_path):
    env = jack_environment(cleanup.enter_context(App("jack")).pid_of("PID"))
    program = build("jack_client.c", flags=["-DOWN_LOOP"], libs=["-ljack"])
    client = cleanup.enter_context(Process([program, 60], env))
    wait_until(lambda: b"test:out" in subprocess.check_output(["jack_lsp"], env=env), "its port")
    next_client = ["jack_rec", "-f", tmp_path / "out.wav", "-d", 60, "test:out"]
    cleanup.enter_context(Process(next_client, env))
    report = attach(client, "-d", "2s").report()
    assert report.findings(kind="syscall", scope="callback") == []
    with timing():
        assert total(report.findings(name="futex", scope="framework", under="own_loop")) > 100
