"""Metrics: their text, and their way through a real node_exporter into a real Prometheus."""
import json
import os
import re
import urllib.error
import urllib.parse
import urllib.request

import pytest

from helpers import CBTRACE, ROOT, Process, wait_until
from helpers.documents import MS, US, document, export, hist, node, synth
from helpers.readers import check_metrics, metrics, output_of, prometheus_program

PROCESS = 'process="synth",callback="process",module="synth"'


def namesakes():
    rows = [{"key": key, "label": label, "count": 1, "duration_ns": hist((5, 1))}
            for key, label in [(6, "RECEIVE"), (-1, None)]]
    return document([node(id, 'a"\\b', (5, 2), module=module, by_key=rows, keys_signed=True)
                     for id, module in enumerate([None, "", "eq.so"])])


def test_the_figures_are_the_reports(tmp_path):
    assert metrics(export(tmp_path, synth(), ".prom")).items() >= {
        'cbtrace_up{process="synth"}': 1,
        'cbtrace_lost_total{process="synth"}': 0,
        'cbtrace_verdict{process="synth",status="glitched"}': 1,
        'cbtrace_verdict{process="synth",status="clean"}': 0,
        'cbtrace_problem_glitches{process="synth",kind="lock",blame="loader"}': 1,
        'cbtrace_risks{process="synth",kind="waiting",blame="process"}': 1,
        f'cbtrace_calls_total{{{PROCESS}}}': 100,
        'cbtrace_calls_total{process="synth",callback="process/mix",module="synth"}': 100,
        f'cbtrace_late_calls_total{{{PROCESS},cause="blocked"}}': 1,
        f'cbtrace_late_calls_total{{{PROCESS},cause="cpu"}}': 0,
        f'cbtrace_findings_total{{{PROCESS},kind="syscall",name="write",scope="callback"}}': 100,
        f'cbtrace_period_seconds{{{PROCESS}}}': 0.01,
        f'cbtrace_call_duration_seconds_bucket{{{PROCESS},le="0.00025"}}': 0,
        f'cbtrace_call_duration_seconds_bucket{{{PROCESS},le="0.001"}}': 98,
        f'cbtrace_call_duration_seconds_bucket{{{PROCESS},le="+Inf"}}': 100,
        f'cbtrace_call_duration_seconds_sum{{{PROCESS}}}': 0.1,
    }.items()


def test_namesakes_add_up(tmp_path):
    labels = r'process="synth",callback="a\"\\b"'
    assert metrics(export(tmp_path, namesakes(), ".prom")).items() >= {
        f'cbtrace_calls_total{{{labels}}}': 4,
        f'cbtrace_calls_total{{{labels},module="eq.so"}}': 2,
        f'cbtrace_calls_by_key_total{{{labels},key="RECEIVE"}}': 2,
        f'cbtrace_calls_by_key_total{{{labels},key="-1"}}': 2,
    }.items()


def test_counters_only_grow(tmp_path):
    early = document([node(0, "process", (999 * US, 5), in_flight=3, count=8)])
    later = document([node(0, "process", (999 * US, 5), (30 * MS, 1))])
    before, after = (metrics(export(tmp_path, source, ".prom")) for source in (early, later))
    assert [name for name in before if after[name] < before[name]] == [
        f"cbtrace_calls_in_flight{{{PROCESS}}}"]


@pytest.mark.parametrize("target", [{"pid": 7, "exited": True}, {"pid": 0}])
def test_no_target_is_down(tmp_path, target):
    source = document([], target={"comm": "synth", **target})
    assert metrics(export(tmp_path, source, ".prom"))['cbtrace_up{process="synth"}'] == 0


@pytest.mark.apps
@pytest.mark.parametrize("source", [synth(), namesakes(), document([])])
def test_promtool_accepts_the_metrics(tmp_path, source):
    check_metrics(export(tmp_path, source, ".prom"))


@pytest.mark.apps
def test_the_example_alerts():
    assert "SUCCESS" in output_of(prometheus_program("promtool"), "test", "rules",
                                  ROOT / "tests/data/alerts_test.yml")


@pytest.mark.bpf
def test_the_units_command_reports_a_missing_target(tmp_path):
    name = f"no-such-{os.getpid()}"
    unit = (ROOT / "packaging/prometheus/cbtrace@.service").read_text()
    command = re.search("^ExecStart=cbtrace (.*)", unit, re.M)[1]
    # As systemd does: %I is the instance unescaped, where a dash stands for a slash.
    command = command.replace("%i", name).replace("%I", name.replace("-", "/"))
    path = tmp_path / f"cbtrace-{name}.prom"
    with Process(["sh", "-c", f'exec "$0" {command}', CBTRACE], {"TEXTFILE_DIR": str(tmp_path)},
                 umask=0o022):
        wait_until(path.exists, "the file")
    assert metrics(path)[f'cbtrace_up{{process="{name}"}}'] == 0
    assert path.stat().st_mode & 0o777 == 0o644


@pytest.fixture
def serve(cleanup, tmp_path):
    """Starts a server on a loopback port of the kernel's choice, and gives its address."""
    def serve(program, *options):
        log = tmp_path / f"{program}.log"
        with open(log, "wb") as output:
            cleanup.enter_context(Process(
                [prometheus_program(program), "--web.listen-address=127.0.0.1:0", *options],
                stdout=output, stderr=output))

        def address():
            return re.search(r"Listening on.*(127\.0\.0\.1:[1-9]\d*)", log.read_text())
        wait_until(address, f"{program} to listen")
        return address()[1]
    return serve


def query(server, expression):
    url = f"http://{server}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            return [float(series["value"][1]) for series in json.load(response)["data"]["result"]]
    except urllib.error.HTTPError as error:
        assert error.code == 503  # still starting
        return []


@pytest.mark.apps
def test_promql_returns_the_late_count(start, trace, serve, tmp_path):
    exporter = serve("prometheus-node-exporter", "--collector.disable-defaults",
                     "--collector.textfile", f"--collector.textfile.directory={tmp_path}")
    config = tmp_path / "prometheus.yml"
    config.write_text(json.dumps({"scrape_configs": [{
        "job_name": "node", "scrape_interval": "500ms",
        "static_configs": [{"targets": [exporter]}]}]}))
    server = serve("prometheus", f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/db")

    report = trace(start("late.c", "lock"), "-c", "process", "--period", "25ms",
                   "-i", "200ms", "-o", tmp_path / "cbtrace.prom")
    root = report.node("process")
    assert root["late"] > 0
    wait_until(lambda: query(server, 'cbtrace_calls_total{callback="process"}') == [root["count"]],
               "the last figures to be scraped")
    assert query(server, "sum(cbtrace_late_calls_total)") == [root["late"]]
    assert query(server, "node_textfile_scrape_error") == [0]
    assert query(server, 'count(node_textfile_mtime_seconds{file=~".*cbtrace.*"})') == [1]
