"""--events, the metrics and the gate, on a real server's graph."""
import datetime
import os
import re
import signal

import pytest

from helpers import CBTRACE, ROOT, Process, Tracer, cbtrace, timing, wait_until
from helpers.readers import check_metrics, metrics
from helpers.studio import Studio, pids_of

pytestmark = [pytest.mark.apps, pytest.mark.bpf]


@pytest.fixture
def studio(cleanup):
    return cleanup.enter_context(Studio())


def play(studio, server):
    studio.start_server(server)
    return studio.add_chain("synth", "reverb", "limiter")


@pytest.mark.timing
def test_each_xrun_is_logged_and_trips_the_gate(studio, cleanup, tmp_path):
    synth, reverb, _ = play(studio, "jack")
    options = ["-a", "--events", "--keep-late", "1", "--fail-on", "glitch", "-f", "summary"]
    tracer = cleanup.enter_context(Tracer(options, tmp_path, studio.inside))
    tracer.wait_for("cbtrace: tracing")
    wait_until(lambda: reverb.ask("spike") and " reverb (pid" in tracer.output, "the first event")
    began = datetime.datetime.fromtimestamp(synth.ask("sleep") / 1e9)
    event = wait_until(lambda: re.search(r"^\[(\S+)\] xrun in JACK studio, .*: synth \(pid \d+\) "
                                         r"took .*It was asleep", tracer.output, re.M), "its event")
    os.kill(pids_of(tracer)[0], signal.SIGINT)
    [graph] = tracer.report(status=3)["graphs"]
    assert tracer.output.count("] xrun in ") == graph["xruns"]
    assert sum(tally["count"] for tally in graph["by_culprit"]) == graph["xruns"]
    assert re.search(r"Gate failed: \d+ violations? in \d+ cycles", tracer.output)
    cbtrace("check", tracer.json_path, "--fail-on", "glitch", status=3)
    logged = datetime.datetime.combine(began.date(), datetime.time.fromisoformat(event[1]))
    with timing():
        assert abs((logged - began).total_seconds()) < 0.1


@pytest.mark.timing
@pytest.mark.parametrize("server", ["jack", "pipewire"])
def test_the_units_counters_outlast_their_culprit(studio, cleanup, tmp_path, server):
    unit = (ROOT / "packaging/prometheus/cbtrace.service").read_text()
    command = re.search("^ExecStart=cbtrace (.*)", unit, re.M)[1].replace("15s", "200ms")
    cleanup.enter_context(Process(
        [*studio.inside, "setpriv", "--no-new-privs", "sh", "-c", f'exec "$0" {command}', CBTRACE],
        {"TEXTFILE_DIR": str(tmp_path), "CBTRACE_OPTIONS": "--keep-late 1"}))
    path, counters = tmp_path / "cbtrace.prom", {}
    wait_until(path.exists, "the file")
    assert metrics(path)['cbtrace_up{process="(all)"}'] == 1

    def total(pattern):
        # A graph goes by a number until the server has told its name.
        latest = {name: value for name, value in metrics(path).items()
                  if "_total{" in name and not re.search(r'graph="node \d+"', name)}
        assert all(latest[name] >= value for name, value in counters.items())
        counters.update(latest)
        return sum(value for name, value in latest.items() if re.search(pattern, name))

    def let_cycles_pass():
        cycles = total("graph_cycles")
        wait_until(lambda: total("graph_cycles") > cycles + 20, "cycles")

    _, reverb, _ = play(studio, server)
    for fault in ["", "", "spike", "spike", "sleep"]:
        if fault:
            reverb.ask(fault)
        let_cycles_pass()
    reverb.close()
    let_cycles_pass()
    assert total("cbtrace_xruns_total") == total("graph_xruns_total") >= 3
    check_metrics(path)
    with timing():
        assert total('culprit="reverb",kind="xrun",cause="cpu"') == 2
        assert total('culprit="reverb",kind="xrun",cause="blocked"') == 1
