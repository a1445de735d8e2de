"""`-a` counts each overrun that a client injects, and names that client and the cause."""
import os
import signal
import subprocess
import time

import pytest

from helpers import CBTRACE, PATIENCE, Tracer, wait_until
from helpers.studio import Studio, glitches_at, pids_of

pytestmark = [pytest.mark.bpf, pytest.mark.apps]

KINDS = {"spike": "slow_code", "sleep": "waiting", "lock": "lock", "hog": "preempted"}
# What a busy machine adds to any run.
OUTSIDE = {"steal", "idle_exit", "kernel", "preempted", "no_realtime", "tracer", "unexplained"}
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
    assert len(wrong) <= 1, wrong  # the host may take a core in the very same cycle
    graph, = report["graphs"]
    assert graph["pid"] == pids_of(studio.server)[1]
    assert (graph["rate"], graph["quantum"]) == (48000, 1024)
    assert blamed(graph).keys() == {client.name for client in clients}
    assert abs(sum(blamed(graph).values()) - len(faults)) <= 1
    members = {member["name"]: member["pid"] for member in graph["members"]}
    assert tuple(name for name in members if name in CHAIN) == CHAIN
    assert all(members[client.name] == pids_of(client.process)[1] for client in clients)
    functions = {problem["blame"]["function"] for problem in report["verdict"]["problems"]
                 if problem["kind"] == "slow_code"}
    assert "rebuild_filter" in functions


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_client_that_reaches_no_output_is_only_a_risk(studio, watch, server):
    studio.start_server(server)
    studio.add_chain(*CHAIN)
    meter = studio.add_client("meter")
    finish = watch("-a")
    began_at = meter.ask("sleep")
    report = finish()
    assert verdict_on(report, began_at) == [("meter", "unheard")]
    assert blamed(report["graphs"][0]) == {"meter": 1}
    assert ("waiting", "meter") in [(risk["kind"], risk["blame"]["name"])
                                    for risk in report["verdict"]["risks"]]
    assert {problem["kind"] for problem in report["verdict"]["problems"]} <= OUTSIDE


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_sum_that_does_not_fit_is_nobodys_fault(studio, watch, server):
    studio.start_server(server, quantum=256)
    studio.add_chain(*CHAIN, work_us=1900)
    report = watch("-a")()
    problem = report["verdict"]["problems"][0]
    assert problem["kind"] == "chain" and all(name in problem["summary"] for name in CHAIN)
    assert {item["name"]: item["value"] for item in problem["evidence"]}["smallest_quantum"] >= 512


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
    assert [(blamed(graph), graph["quantum"]) for graph in graphs] == [
        ({"synth1": 1}, 1024), ({"synth2": 1}, 1024)]


def test_each_driver_has_its_own_graph(studio, watch):
    studio.start_server("pipewire", sinks=("sink", "phones"))
    studio.add_chain("synth", "limiter")
    cue, _ = studio.add_chain("cue", "monitor", output="phones:playback_FL")
    finish = watch("-a")
    cue.ask("sleep")
    graphs = {graph["name"]: graph for graph in finish()["graphs"]}
    assert {name: blamed(graph) for name, graph in graphs.items()} == {
        "sink": {}, "phones": {"cue": 1}}
    assert [member["name"] for member in graphs["phones"]["members"]] == [
        "phones", "cue", "monitor"]


@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_a_victim_is_told_who_is_to_blame(studio, watch, server):
    studio.start_server(server)
    _, reverb, limiter = studio.add_chain(*CHAIN)
    finish = watch("-p", str(pids_of(limiter.process)[1]), "-f", "summary")
    for _ in range(3):
        reverb.ask("spike")
    report = finish()
    problems = [(problem["kind"], problem["blame"]["name"], problem["count"])
                for problem in report["verdict"]["problems"] if problem["kind"] not in OUTSIDE]
    assert problems == [("slow_code", "reverb", 3)]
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
