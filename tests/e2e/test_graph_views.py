"""A graph and its glitches in each export, and in diff and merge, from a capture."""
import gzip
import json
import re

import pytest

from helpers import ROOT, cbtrace
from helpers.documents import MS, US, export, member, studio, xrun
from helpers.readers import check_metrics, metrics, run_script, trace_events

GRAPH = 'process="(all)",server="jack",graph="default"'
HOSTILE = "</script><img src=x>\\\"{{data}}"


def stored(folder, name, source):
    (folder / name).write_text(json.dumps(source))
    return folder / name


def merged(folder, *sources):
    paths = [stored(folder, f"{index}.json", source) for index, source in enumerate(sources)]
    cbtrace("merge", *paths, "-o", folder / "merged.json")
    return json.loads((folder / "merged.json").read_text())


def page_glitches(folder, source):
    page = export(folder, source, ".html").read_text()
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])["glitches"]


def with_hostile_names():
    return json.loads(re.sub(r'"(reverb|limiter|default)"',
                             lambda name: json.dumps(name[1] + HOSTILE), json.dumps(studio())))


def crowded(count):
    """COUNT more members, which each had one xrun, and which all run in the worst glitch."""
    source = studio()
    [graph], path = source["graphs"], source["glitches"][0]["path"]
    for index in range(count):
        graph["members"].append(member(f"client{index}", 1000 + index, (US, 1), blamed=1))
        graph["by_culprit"].append({"culprit": f"client{index}", "cause": "cpu", "count": 1})
        path.insert(1, {**path[0], "name": f"client{index}", "critical": False})
    graph["xruns"] += count
    source["glitches"][0]["culprit"] += count
    return source


def test_wake_ups_are_flows_between_the_members_work(tmp_path):
    events = json.loads(export(tmp_path, studio(), ".trace.json").read_text())["traceEvents"]

    def bound(flow):
        [name] = [event["name"] for event in events if event["ph"] == "X"
                  and (event["pid"], event["tid"]) == (flow["pid"], flow["tid"])
                  and event["ts"] <= flow["ts"] < event["ts"] + event["dur"]]
        return name
    starts = {event["id"]: bound(event) for event in events if event["ph"] == "s"}
    assert [(starts[event["id"]], bound(event)) for event in events if event["ph"] == "f"] == 2 * [
        ("system", "synth"), ("system", "meter"), ("synth", "lost the time: reverb"),
        ("lost the time: reverb", "limiter")]


@pytest.mark.apps
def test_devtools_reads_a_track_for_each_member(tmp_path):
    events = trace_events(export(tmp_path, studio(), ".trace.json"))
    assert [(event["track"], event["name"], event["ts"], event["dur"]) for event in events
            if event["ph"] == "X" and event["ts"] < 600000
            and event["track"].startswith(("cycle", "reverb"))] == [
        ("cycle", "xrun", 490000, 12680), ("cycle", "past the deadline", 500000, 2680),
        ("reverb", "waiting", 492140, 20), ("reverb", "lost the time: reverb", 492160, 7500),
        ("reverb: usual", "usual", 492160, 1000)]


@pytest.mark.apps
def test_the_page_draws_the_cycle(tmp_path):
    run_script("scenarios.js", "glitches", export(tmp_path, studio(), ".html"))


@pytest.mark.apps
def test_the_page_opens_with_the_verdict_of_the_text(tmp_path):
    page = run_script("scenarios.js", "survey", export(tmp_path, studio(), ".html"))
    text = cbtrace("report", tmp_path / "source.json", "-f", "summary").stdout
    assert page["sections"][:3] == ["verdict", "glitches", "graphs"]
    for words in ["2 xruns in 422 cycles (JACK, 480 frames at 48 kHz).",
                  "2 by reverb (pid 12): it took 7.5 ms, usually 1 ms, in rebuild_filter."]:
        assert words in text and words in page["text"]
    assert "Xruns in JACK default\n2\nin 422 cycles\nPeriod\n10 ms\n" in page["text"]


def test_a_member_that_was_held_up_is_not_at_fault(tmp_path):
    source = studio()
    source["glitches"][0]["stolen_ns"] = 6 * MS
    assert [(glitch["kind"], glitch["atFault"]) for glitch in page_glitches(tmp_path, source)] == [
        ("steal", False), ("slow_code", True)]


@pytest.mark.parametrize("change, status, words", [
    ({}, 3, "reverb (pid 12) took 7.5 ms"),
    ({"unheard": 2}, 0, "Gate passed: no violation in 422 cycles"),
    ({"xruns": 0}, 0, "Gate passed"),
    (None, 3, "Gate failed: no evidence in 0 cycles")])
def test_the_gate(tmp_path, change, status, words):
    source = studio()
    source["graphs"] = [] if change is None else [{**source["graphs"][0], **change}]
    source["glitches"] = [{**glitch, "heard": not graph.get("unheard")}
                          for graph in source["graphs"] if graph["xruns"]
                          for glitch in source["glitches"]]
    result = cbtrace("check", stored(tmp_path, "run.json", source), "--fail-on", "glitch",
                     status=status)
    assert words in result.stdout + result.stderr


@pytest.mark.apps
def test_the_page_keeps_names_text(tmp_path):
    page = run_script("scenarios.js", "survey", export(tmp_path, with_hostile_names(), ".html"))
    assert "img" not in page["tags"] and page["scripts"] == 3
    assert f"reverb{HOSTILE} (at fault)" in page["text"] and f"default{HOSTILE}" in page["text"]
    assert not re.search(r"\b(NaN|undefined|null|Infinity)\b|\[object", page["text"])


def test_the_page_keeps_the_critical_path_of_a_long_cycle(tmp_path):
    [glitch, _] = page_glitches(tmp_path, crowded(200))
    assert (len(glitch["steps"]), glitch["stepCount"]) == (64, 205)
    assert [step["name"] for step in glitch["steps"] if step["critical"]] == [
        "system", "synth", "reverb", "limiter"]


def test_the_metrics(tmp_path):
    assert metrics(export(tmp_path, studio(), ".prom")).items() >= {
        'cbtrace_up{process="(all)"}': 1,
        f"cbtrace_graph_cycles_total{{{GRAPH}}}": 422,
        f"cbtrace_graph_xruns_total{{{GRAPH}}}": 2,
        f"cbtrace_graph_unheard_xruns_total{{{GRAPH}}}": 0,
        f'cbtrace_xruns_total{{{GRAPH},culprit="reverb",kind="xrun",cause="cpu"}}': 2,
        f"cbtrace_graph_period_seconds{{{GRAPH}}}": 0.01,
        f'cbtrace_graph_cycle_seconds_bucket{{{GRAPH},le="0.01"}}': 420,
    }.items()


@pytest.mark.apps
def test_promtool_accepts_them(tmp_path):
    check_metrics(export(tmp_path, with_hostile_names(), ".prom"))


def test_culprits_past_the_limit_are_counted_together(tmp_path):
    series = metrics(export(tmp_path, merged(tmp_path, studio(), crowded(100)), ".prom"))
    xruns = {re.search('culprit="(.*?)"', name)[1]: count for name, count in series.items()
             if name.startswith("cbtrace_xruns_total")}
    assert (len(xruns), xruns["reverb"], xruns["(others)"]) == (33, 4, 69)
    assert sum(xruns.values()) == series[f"cbtrace_graph_xruns_total{{{GRAPH}}}"]


def test_merge_adds_graphs_and_keeps_the_worst_glitches(tmp_path):
    first, second = {**studio(), "keep_late": 3}, {**studio(), "keep_late": 3}
    second["glitches"][0] = xrun(500, 9)
    second["graphs"][0]["members"][3]["pid"] = 99
    second["graphs"][0]["members"].append(member("reverb", 98, (MS, 5)))
    result = merged(tmp_path, first, second)
    [graph] = result["graphs"]
    assert (graph["cycles"], graph["xruns"], graph["duration_ns"]["count"]) == (844, 4, 844)
    assert [(each["pid"], each["blamed"], each["busy_ns"]["count"]) for each in graph["members"]
            if each["name"] == "reverb"] == [(0, 4, 844), (98, 0, 5)]
    assert [(glitch["at_ns"] / MS, glitch["path"][0]["start_ns"] / MS)
            for glitch in result["glitches"]] == [(4720, 4710), (500, 490), (900, 890)]
    assert result["glitches"][0]["chain"][0]["stack"][0]["function"] == "rebuild_filter"
    assert result["whole_machine"]
    assert sum(problem["count"] for problem in result["verdict"]["problems"]) == 4


def test_merge_keeps_another_quantum_apart(tmp_path):
    other = studio()
    other["graphs"][0]["quantum"] = 960
    result = merged(tmp_path, studio(), other)
    assert [graph["quantum"] for graph in result["graphs"]] == [480, 960]
    assert [glitch["graph"] for glitch in result["glitches"]] == [0, 1, 0, 1]


def test_diff_pairs_graphs_and_members_by_name(tmp_path):
    new = {**studio(), "glitches": []}
    [graph] = new["graphs"]
    graph.update(pid=77, xruns=0, quantum=960, by_culprit=[])
    graph["members"][2:4] = [member("reverb", 78, (1500 * US, 422)), member("eq", 79, (MS, 422))]
    new["graphs"].append({**graph, "server": "pipewire"})
    text = cbtrace("diff", stored(tmp_path, "old.json", studio()),
                   stored(tmp_path, "new.json", new)).stdout
    for line in [r"JACK default +old +new", r"period +10 ms +20 ms", r"xruns +2 +0",
                 r"xruns per cycle +0.47% +0% +-100.0%", r"reverb\n +median +1 ms +1.5 ms +\+50.0%",
                 "meter: only in the old run", "eq: only in the new run",
                 "PipeWire default: only in the new run, 0 xruns in 422 cycles"]:
        assert re.search(line, text), text
    assert "Callbacks" not in text


def test_a_culprit_that_is_a_new_process_each_time_is_one_problem(tmp_path):
    capture = ROOT / "tests/corpus/captures/chain-hog.cbt"
    source = json.loads(gzip.decompress(capture.read_bytes()))
    hogs = [link for glitch in source["glitches"] for link in glitch["chain"]
            if link["comm"] == "hog"]
    for pid, link in enumerate(hogs, 900000):
        link["pid"] = link["tid"] = pid
    report = json.loads(export(tmp_path, source, ".json").read_text())
    blamed = [problem for problem in report["verdict"]["problems"]
              if problem["blame"] and problem["blame"]["name"] == "hog"]
    assert len(hogs) > 1 and len(blamed) == 1
    assert blamed[0]["count"] >= len(hogs) and not blamed[0]["blame"]["pid"]
