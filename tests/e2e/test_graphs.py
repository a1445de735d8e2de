"""`-a` counts each overrun that a client injects, and names that client and the cause."""
import ctypes
import os
import signal
import shutil
import struct
import subprocess
import time

import pytest

from helpers import CBTRACE, PATIENCE, ROOT, Process, Tracer, build_library, timing, wait_until
from helpers.flatpak import add_flatpak_client
from helpers.machine import limit_cpu
from helpers.studio import Client, Studio, glitches_at, pids_of, stall

pytestmark = [pytest.mark.bpf, pytest.mark.apps, pytest.mark.timing]

KINDS = {"spike": "slow_code", "sleep": "waiting", "lock": "lock", "hog": "preempted"}
# What a busy machine adds to any run.
OUTSIDE = {"steal", "idle_exit", "kernel", "preempted", "no_realtime", "tracer", "unexplained"}
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
CHAIN = ("synth", "reverb", "limiter")


@pytest.fixture
def studio():
    with Studio() as made:
        yield made


@pytest.fixture
def watch(studio, cleanup, tmp_path):
    """watch(OPTION...) gives a function that ends the run and returns its report."""
    def watch(*options):
        tracer = cleanup.enter_context(Tracer(options, tmp_path, studio.inside))
        tracer.wait_for("cbtrace: tracing")
        time.sleep(0.5)  # for the members' usual times

        def finish():
            os.kill(pids_of(tracer)[0], signal.SIGINT)
            return tracer.report()
        finish.tracer = tracer
        return finish
    return watch


def verdict_on(report, began_at):
    """The culprit and the kind of each glitch that a fault can have caused."""
    problems = report["verdict"]["problems"]
    found = [(None if glitch["culprit"] is None else glitch["path"][glitch["culprit"]]["name"],
              "unheard" if glitch["problem"] is None else problems[glitch["problem"]]["kind"])
             for glitch in glitches_at(report, began_at)]
    return found[:1] if all(kind in OUTSIDE for _, kind in found[1:]) else found


def own_problems(report):
    return [(problem["kind"], problem["blame"]["name"], problem["count"])
            for problem in report["verdict"]["problems"] if problem["kind"] not in OUTSIDE]


def blamed(graph):
    return {member["name"]: member["blamed"] for member in graph["members"] if member["blamed"]}


@pytest.mark.parametrize("server", ["jack", "jack-sync", "pipewire"])
def test_each_fault_is_one_xrun_of_its_client(studio, watch, server):
    studio.start_server(server)
    clients = studio.add_chain(*CHAIN) + studio.add_chain("drums")
    finish = watch("-a")
    faults = [(client.name, kind, client.ask(fault))
              for fault, kind in KINDS.items() for client in clients]
    report = finish()
    wrong = [(name, kind, verdict_on(report, at)) for name, kind, at in faults
             if verdict_on(report, at) != [(name, kind)]]
    graph, = report["graphs"]
    assert graph["pid"] == pids_of(studio.server)[1]
    assert (graph["rate"], graph["quantum"]) == (48000, 1024)
    members = {member["name"]: member["pid"] for member in graph["members"]}
    assert all(members[client.name] == pids_of(client.process)[1] for client in clients)
    assert graph["xruns"] >= len([at for _, _, at in faults if at])
    with timing():
        assert not wrong
        assert blamed(graph) == {client.name: len(KINDS) for client in clients}
        assert tuple(name for name in members if name in CHAIN) == CHAIN
        assert "rebuild_filter" in {problem["blame"]["function"]
                                    for problem in report["verdict"]["problems"]
                                    if problem["kind"] == "slow_code"}


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_client_that_reaches_no_output_is_only_a_risk(studio, watch, server):
    studio.start_server(server)
    studio.add_chain(*CHAIN)
    meter = studio.add_client("meter")
    finish = watch("-a")
    began_at = meter.ask("sleep")
    report = finish()
    with timing():
        assert verdict_on(report, began_at) == [("meter", "unheard")]
        assert blamed(report["graphs"][0]) == {"meter": 1}
        assert ("waiting", "meter") in [(risk["kind"], risk["blame"]["name"])
                                        for risk in report["verdict"]["risks"]]
        assert {problem["kind"] for problem in report["verdict"]["problems"]} <= OUTSIDE


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_sum_that_does_not_fit_is_nobodys_fault(studio, watch, server):
    studio.start_server(server)
    studio.add_chain(*CHAIN, work_us=7600)
    report = watch("-a")()
    problem = report["verdict"]["problems"][0]
    with timing():
        assert problem["kind"] == "chain" and all(name in problem["summary"] for name in CHAIN)
        evidence = {item["name"]: item["value"] for item in problem["evidence"]}
        assert evidence["smallest_quantum"] >= 2048


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_steady_client_that_joins_a_full_chain_is_late_in_each_run(studio, watch, server):
    studio.start_server(server)
    synth, = studio.add_chain("synth", work_us=13000)
    finish = watch("-a")
    studio.add_chain("reverb", work_us=13000)
    synth.ask("connect synth:out reverb:in")
    time.sleep(1.5)
    report = finish()
    graph, = report["graphs"]
    # The newer PipeWire leaves a node out of the cycle after a late one.
    runs, = [each["busy_ns"]["count"] for each in graph["members"] if each["name"] == "reverb"]
    with timing():
        assert graph["xruns"] > 0.7 * runs > 15
        assert graph["missed_cycles"] > 0.8 * 1.5 * 48000 / 1024
        assert sum(blamed(graph).values()) < 5
        assert report["verdict"]["problems"][0]["kind"] == "chain"


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_sleep_of_over_a_second_is_one_xrun_with_its_cause(studio, watch, server):
    studio.start_server(server)
    client, = studio.add_chain("sampler")
    finish = watch("-a")
    client.ask("hang")
    time.sleep(1.8)
    report = finish()
    with timing():
        assert own_problems(report) == [("waiting", "sampler", 1)]
        assert blamed(report["graphs"][0]) == {"sampler": 1}


def test_a_jack_client_that_never_sleeps_is_no_all_clear(studio, watch):
    studio.start_server("jack")
    studio.add_chain("drums")
    heavy = studio.add_client("heavy", work_us=26000)
    time.sleep(0.3)
    report = watch("-a", "-f", "summary")()
    with timing():
        assert report["verdict"]["status"] != "clean" and "No xrun in" not in report.output
        assert (f"(pid {pids_of(heavy.process)[1]}), a client of JACK, never sleeps"
                in " ".join(report["warnings"]) or "heavy" in blamed(report["graphs"][0]))


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_it_waits_for_audio_and_follows_a_restart_and_a_new_quantum(studio, watch, server):
    finish = watch("-a")
    assert "no audio server is running; waiting" in finish.tracer.messages
    for life in (1, 2):
        studio.start_server(server, quantum=512)
        wait_until(lambda: finish.tracer.messages.count("watching") == life, "the server")
        client, = studio.add_chain(f"synth{life}")
        studio.set_quantum(1024)
        time.sleep(1)
        client.ask("spike")
        client.close()
        os.kill(pids_of(studio.server)[0], signal.SIGTERM)
        studio.server.wait(PATIENCE)
    graphs = finish()["graphs"]
    with timing():
        assert [(blamed(graph), graph["quantum"]) for graph in graphs] == [
            ({"synth1": 1}, 1024), ({"synth2": 1}, 1024)]


def test_a_server_that_a_script_starts_late_is_found_at_once(studio, watch):
    finish = watch("-a")
    studio.start_server("jack", prefix=["sh", "-c", 'sleep 4; exec "$@"', "sh"])
    ready_at = time.monotonic()
    wait_until(lambda: "watching JACK" in finish.tracer.messages, "the server")
    waited = time.monotonic() - ready_at
    finish()
    with timing():
        assert waited < 1.5


def test_a_lock_that_the_daemon_inherited_is_not_its_sockets(studio, watch):
    studio.start_server("pipewire", prefix=["flock", "--no-fork", "/run/studio/mine.lock"])
    studio.add_chain("synth")
    graph, = watch("-a")()["graphs"]
    assert {member["name"] for member in graph["members"]} == {"sink", "synth"}


def test_a_client_that_has_left_is_not_blamed_for_the_one_in_its_place(studio, watch):
    """PipeWire gives the new node the id and the address of the old one."""
    studio.start_server("pipewire")
    studio.add_chain("drums")
    names = [f"take{number}" for number in range(5)]
    one_command_each = """for name; do
        { read -r line; echo "$line"; sleep 0.2; } | pw-jack /run/studio/client "$name" 300
    done"""
    finish = watch("-a")
    script = studio.spawn("sh", "-c", one_command_each, "sh", *names, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE)
    for name in names:
        client = Client(script, name)
        time.sleep(0.5)
        client.ask("spike")
    graph, = finish()["graphs"]
    takes = [member for member in graph["members"] if member["name"] not in ("sink", "drums")]
    with timing():
        assert [member["blamed"] for member in takes] == [1] * len(names)


def test_each_driver_has_its_own_graph(studio, watch):
    studio.start_server("pipewire", sinks=("sink", "phones"))
    studio.add_chain("synth", "limiter")
    cue, _ = studio.add_chain("cue", "monitor", output="phones:playback_FL")
    finish = watch("-a")
    cue.ask("sleep")
    graphs = {graph["name"]: graph for graph in finish()["graphs"]}
    with timing():
        assert {name: blamed(graph) for name, graph in graphs.items()} == {
            "sink": {}, "phones": {"cue": 1}}
    assert {member["name"] for member in graphs["phones"]["members"]} == {
        "phones", "cue", "monitor"}


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_victim_is_told_who_is_to_blame(studio, watch, server):
    studio.start_server(server)
    _, reverb, limiter = studio.add_chain(*CHAIN)
    finish = watch("-p", str(pids_of(limiter.process)[1]), "-f", "summary")
    for _ in range(3):
        reverb.ask("spike")
    report = finish()
    assert report["graphs"][0]["xruns"] >= 3
    with timing():
        assert own_problems(report) == [("slow_code", "reverb", 3)]
        assert f"3 by reverb (pid {pids_of(reverb.process)[1]}): it took" in finish.tracer.output
        assert "None of them was traced to this process" in finish.tracer.output
    assert "probably not this process" not in finish.tracer.output


def test_options_that_ask_for_probes_trace_each_member(studio, watch):
    studio.start_server("jack")
    studio.add_chain(*CHAIN)
    report = watch("-a", "-c", "process")()
    assert not report["passive"] and report["roots"][0]["count"] > 10


def test_no_argument_means_all_audio_but_only_with_privilege(studio):
    result = subprocess.run([*studio.inside, "timeout", "--preserve-status", "-sINT", "6", CBTRACE],
                            capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0 and "No audio was running" in result.stdout
    (studio.home / "cbtrace").write_bytes(CBTRACE.read_bytes())
    (studio.home / "cbtrace").chmod(0o755)
    result = subprocess.run(studio.as_user("/run/studio/cbtrace"), capture_output=True, text=True)
    assert result.returncode == 2 and "sudo" in result.stderr


@pytest.mark.parametrize("server", ["jack", "jack-sync", "pipewire"])
def test_an_export_has_no_deadline(studio, watch, server):
    studio.start_server(server)
    daw, reverb = studio.add_chain("daw", "reverb", work_us=2000)
    finish = watch("-a")
    daw.ask("freewheel 1")
    time.sleep(0.3)
    in_export = [daw.ask(fault) for fault in ("spike", "sleep")]
    daw.ask("freewheel 0")
    time.sleep(0.5)
    afterwards = reverb.ask("spike")
    report = finish()
    assert [verdict_on(report, at) for at in in_export] == [[], []]
    assert glitches_at(report, afterwards)
    with timing():
        assert [blamed(graph) for graph in report["graphs"] if graph["cycles"]] == [{"reverb": 1}]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_traced_server_names_its_client(studio, watch, server):
    studio.start_server(server)
    _, reverb, _ = studio.add_chain(*CHAIN)
    finish = watch("-p", str(pids_of(studio.server)[1]))
    began_at = reverb.ask("spike")
    report = finish()
    assert glitches_at(report, began_at) and report["verdict"]["problems"]
    with timing():
        assert own_problems(report) == [("slow_code", "reverb", 1)]


def test_nodes_that_share_a_thread_are_told_apart(studio, watch):
    """Both ends of a loopback run on its one data thread."""
    studio.start_server("pipewire")
    ports = "adapter.auto-port-config = { mode = dsp position = preserve }"
    ends = [f"{{ node.name = {name} node.autoconnect = false audio.rate = 48000 {ports} }}"
            for name in ("take", "give")]
    studio.spawn("pw-loopback", "--capture-props", ends[0], "--playback-props", ends[1])
    synth = studio.add_client("synth")
    studio.run("pw-link", "synth:out", "take:input_FL")
    studio.run("pw-link", "give:output_FL", studio.output)
    finish = watch("-a")
    began_at = synth.ask("sleep")
    report = finish()
    graph, = report["graphs"]
    members = {member["name"]: member for member in graph["members"]}
    assert members["take"]["pid"] == members["give"]["pid"] != graph["pid"]
    with timing():
        assert verdict_on(report, began_at) == [("synth", "waiting")]
        assert blamed(graph) == {"synth": 1}
        assert graph["missed_cycles"] < graph["cycles"] / 3
        assert all(members[name]["busy_ns"]["count"] > 0.8 * graph["cycles"]
                   for name in ("take", "give"))


@pytest.mark.pipewire_1
def test_an_async_node_holds_nobody_up(studio, watch):
    studio.start_server("pipewire")
    # In series, the two would not fit in a period.
    player = studio.add_client("player", 12000, "node.async = true")
    studio.add_chain("limiter", work_us=12000)
    player.ask("connect player:out limiter:in")
    graph, = watch("-a")()["graphs"]
    assert [member["name"] for member in graph["members"] if member["async"]] == ["player"]
    with timing():
        assert graph["xruns"] < graph["cycles"] / 4 and not blamed(graph)


def start_unknown_server(studio, server):
    if server == "pipewire":
        shutil.copy(build_library("longer_activations.c"), studio.home / "longer.so")
        return studio.start_server(server, prefix=["env", "LD_PRELOAD=/run/studio/longer.so"])
    studio.start_server(server)
    # Its settings are known by a period that fits the quantum and the rate.
    settings = min((studio.home / "../../dev/shm").glob("jack-65534-*"),
                   key=lambda path: path.stat().st_size)
    with open(settings, "r+b") as file:
        file.seek(file.read().index(struct.pack("Q", 21333)))
        file.write(struct.pack("Q", 21340))


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_an_unknown_layout_falls_back_to_the_scheduler(studio, watch, server):
    start_unknown_server(studio, server)
    _, reverb, _ = studio.add_chain(*CHAIN)
    finish = watch("-a")
    time.sleep(1.5)  # for the period to be inferred
    began_at = reverb.ask("spike")
    report = finish()
    graph, = report["graphs"]
    assert graph["from_scheduler"] and "its period was inferred" in str(report["verdict"])
    assert all(glitch["period_ns"] == pytest.approx(1024e9 / 48000, rel=0.2)
               for glitch in report["glitches"])
    with timing():
        assert [kind for _, kind in verdict_on(report, began_at)] == ["slow_code"]
        assert {member["pid"]: member["blamed"] for member in graph["members"]
                if member["blamed"]} == {pids_of(reverb.process)[1]: 1}
        assert graph["xruns"] <= 3  # a stall of the machine may add one or two


def test_a_healthy_daw_is_a_member_and_is_not_accused(studio, watch, cleanup):
    subprocess.run([*studio.inside, "mkdir", "/run/lock"], check=True)
    script = cleanup.enter_context(Process(
        [*studio.inside, ROOT / "tests/apps/ardour.sh", 60], {"PERIOD": "1024"},
        stdout=subprocess.PIPE))
    pid = int(script.stdout.readline().split()[1])
    report = watch("-a")()
    graph, = report["graphs"]
    assert pid in [member["pid"] for member in graph["members"]]
    os.kill(pids_of(script)[0], signal.SIGTERM)
    script.wait(PATIENCE)
    with timing():
        assert not own_problems(report)


def threads_of(process):
    return [int(tid) for tid in os.listdir(f"/proc/{pids_of(process)[0]}/task")]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_parallel_clients_that_share_a_core_are_a_chain(studio, watch, server):
    studio.start_server(server)
    clients = [studio.add_chain(name, work_us=8000)[0] for name in CHAIN]
    finish = watch("-a", "-f", "summary")
    for cores in {max(os.sched_getaffinity(0))}, os.sched_getaffinity(0):
        for tid in (tid for client in clients for tid in threads_of(client.process)):
            os.sched_setaffinity(tid, cores)
        time.sleep(0.7)
    report = finish()
    graph, = report["graphs"]
    with timing():
        assert graph["xruns"] >= 8
        assert report["verdict"]["problems"][0]["kind"] == "chain"
        assert "by turns on one core" in report.output
        # Two calls without a sleep between them are not one long one.
        assert server != "jack" or all(member["busy_ns"]["p50"] < 12e6
                                       for member in graph["members"])


def test_a_flatpak_client_is_blamed_with_its_code(studio, watch):
    studio.start_server("pipewire")
    client = add_flatpak_client(studio, "synth")
    client.ask(f"connect synth:out {studio.output}")
    finish = watch("-a")
    client.ask("spike")
    report = finish()
    with timing():
        assert own_problems(report) == [("slow_code", "synth", 1)]
        assert "in rebuild_filter" in str(report["verdict"]["problems"])


def test_each_spike_of_a_burst_is_blamed_on_pipewire(studio, watch):
    studio.start_server("pipewire")
    client, = studio.add_chain("synth")
    finish = watch("-a")
    client.ask("burst")
    time.sleep(0.8)
    report = finish()
    with timing():
        assert own_problems(report) == [("slow_code", "synth", 5)]


def test_an_unheard_stall_hides_no_overrun_of_another_client(studio, watch):
    studio.start_server("jack")
    unlinked, (linked,) = studio.add_client("meter"), studio.add_chain("synth")
    finish = watch("-a")
    unlinked.ask("hang")
    linked.ask("spike")
    time.sleep(1.5)
    report = finish()
    with timing():
        assert ("slow_code", "synth", 1) in own_problems(report)
        spike, = [each for each in report["verdict"]["problems"] if each["kind"] == "slow_code"]
        assert "2048 frames" in spike["advice"]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_page_faults_are_not_slow_code(studio, watch, server):
    studio.start_server(server)
    client, = studio.add_chain("sampler")
    finish = watch("-a")
    client.ask("faults")
    report = finish()
    with timing():
        assert own_problems(report) == [("page_faults", "sampler", 1)]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_quota_is_not_a_slow_core(studio, watch, cgroup, server):
    studio.start_server(server)
    client, = studio.add_chain("synth", work_us=5000)
    finish = watch("-a")
    for tid in threads_of(client.process):
        os.sched_setscheduler(tid, os.SCHED_OTHER, os.sched_param(0))
    limit_cpu(cgroup("cpu"), pids_of(client.process)[0], 10000, 100000)
    time.sleep(1.5)
    report = finish()
    with timing():
        assert report["verdict"]["problems"][0]["kind"] == "cpu_quota"


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_what_only_a_recorder_gets_is_heard(studio, watch, server):
    studio.start_server(server)
    client = studio.add_client("synth")
    studio.add_chain("drums")[0].ask("connect drums:out synth:in")  # which gives it a clock
    studio.add_client("recorder", records=True).ask("connect synth:out recorder:in")
    finish = watch("-a")
    client.ask("spike")
    report = finish()
    assert report["glitches"] and all(glitch["heard"] for glitch in report["glitches"])


def test_a_move_to_another_sink_is_no_xrun(studio, watch):
    studio.start_server("pipewire", sinks=("sink", "usb"))
    studio.add_chain("synth", "reverb")
    finish = watch("-a")
    for old, new in [("sink", "usb"), ("usb", "sink")] * 2:
        studio.run("pw-link", "-d", "reverb:out", f"{old}:playback_FL")
        studio.run("pw-link", "reverb:out", f"{new}:playback_FL")
        time.sleep(0.7)
    report = finish()
    assert {graph["name"] for graph in report["graphs"]} == {"sink", "usb"}
    with timing():
        assert not [glitch for glitch in report["glitches"] if glitch["culprit"] is None]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
@pytest.mark.parametrize("victim", ["server", "client"])
def test_a_stop_is_an_xrun_of_that_kind(studio, watch, server, victim):
    studio.start_server(server)
    client, = studio.add_chain("synth")
    finish = watch("-a")
    stall(pids_of(studio.server if victim == "server" else client.process)[0], 2, seconds=0.15)
    report = finish()
    with timing():
        assert [(kind, count) for kind, _, count in own_problems(report)] == [("stopped", 2)]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
@pytest.mark.parametrize("ending", [None, signal.SIGKILL, signal.SIGCONT],
                         ids=["left", "killed", "continued"])
def test_a_long_stop_of_the_server_is_one_xrun(studio, watch, server, ending):
    studio.start_server(server)
    studio.add_chain("synth")
    finish = watch("-a")
    daemon = pids_of(studio.server)[0]
    os.kill(daemon, signal.SIGSTOP)
    time.sleep(1.5)
    if ending:
        os.kill(daemon, ending)
        time.sleep(0.5)
    report = finish()
    assert report["glitches"][0]["over_ns"] > 1e9
    with timing():
        assert [(kind, count) for kind, _, count in own_problems(report)] == [("stopped", 1)]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
@pytest.mark.parametrize("victim", ["server", "client"])
@pytest.mark.parametrize("thaws", [False, True], ids=["left", "thawed"])
def test_a_freeze_is_a_stop(studio, watch, frozen, server, victim, thaws):
    studio.start_server(server)
    client, = studio.add_chain("synth")
    finish = watch("-a")
    with frozen(pids_of(studio.server if victim == "server" else client.process)[0]):
        time.sleep(0.7 if thaws else 1.5)
        report = None if thaws else finish()
    if thaws:
        time.sleep(0.3)
        report = finish()
    assert max(glitch["over_ns"] for glitch in report["glitches"]) > 0.4e9
    with timing():
        assert [kind for kind, _, _ in own_problems(report)] == ["stopped"]
        assert "was frozen" in report["verdict"]["problems"][0]["summary"]


def test_a_jack_driver_that_hangs_is_no_all_clear(studio, watch, cleanup):
    """One thread of a process can be held without a stop of the rest."""
    studio.start_server("jack")
    studio.add_chain("synth")
    finish = watch("-a")
    driver, = [tid for tid in threads_of(studio.server) if os.sched_getparam(tid).sched_priority]
    ptrace = ctypes.CDLL(None).ptrace
    assert ptrace(PTRACE_SEIZE, driver, 0, 0) == ptrace(PTRACE_INTERRUPT, driver, 0, 0) == 0
    cleanup.callback(ptrace, PTRACE_DETACH, driver, 0, 0)
    time.sleep(2.5)
    report = finish()
    assert report["glitches"][0]["over_ns"] > 2e9 and ") hangs" in finish.tracer.messages


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_client_that_is_killed_in_its_stall_is_blamed_for_it(studio, watch, server):
    studio.start_server(server)
    studio.add_chain("drums")
    sampler, = studio.add_chain("sampler")
    finish = watch("-a")
    sampler.ask("hang")
    time.sleep(0.2)
    os.kill(pids_of(sampler.process)[0], signal.SIGKILL)
    time.sleep(0.6)
    report = finish()
    with timing():
        assert own_problems(report) == [("waiting", "sampler", 1)]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_client_that_is_still_stopped_is_called_so(studio, watch, server):
    studio.start_server(server)
    client, = studio.add_chain("synth")
    finish = watch("-a")
    os.kill(pids_of(client.process)[0], signal.SIGSTOP)
    time.sleep(2.5)
    report = finish()
    with timing():
        assert [(kind, name) for kind, name, _ in own_problems(report)] == [("stopped", "synth")]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_buffer_that_is_now_large_enough_is_kept(studio, watch, server):
    studio.start_server(server)
    client, = studio.add_chain("synth")
    finish = watch("-a")
    client.ask("spike")
    studio.set_quantum(4096)
    time.sleep(0.5)
    problems = finish()["verdict"]["problems"]
    with timing():
        assert [problem["advice"].split(".")[0] for problem in problems
                if problem["kind"] == "slow_code"] == ["Keep the present buffer size"]
