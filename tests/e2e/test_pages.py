"""The HTML report and the flame graph, in headless Chromium. See tests/readers/tour.js."""
import json
import re
from xml.etree import ElementTree

import pytest

from helpers import cbtrace
from helpers.documents import MS, US, document, export, hist, node, span, stack, studio, synth
from helpers.machine import ROOT
from helpers.readers import run_script

HOSTILE = "</script></style>]]><!--<img src=x>{{data}}&amp;\"'"


def survey(path):
    page = run_script("scenarios.js", "survey", path)
    assert not re.search(r"\b(NaN|undefined|null|Infinity)\b|\[object", page["text"])
    return page


def static_boxes(path):
    return {box.findtext("{*}text"): box.attrib for box in ElementTree.parse(path).iter()
            if box.get("class") == "box"}


def test_the_flame_graph_needs_no_script(tmp_path):
    boxes = static_boxes(export(tmp_path, synth(), ".svg"))
    assert [(boxes[name]["x"], boxes[name]["width"]) for name in ("process", "log_line", "mix")] \
        == [("0%", "100%"), ("0%", "5%"), ("5%", "40%")]
    assert "main" not in boxes


def woken_late():
    """Short calls, of which two were late for their wake-ups. One of those and a gap were kept."""
    bins = [[10, 10 * MS, MS, int(index in (3, 8))] for index in range(10)]
    process = node(0, "process", (MS, 100), period_ns=10 * MS, deadline_ns=10 * MS, late=2, gaps=1,
                   late_by_cause={"wakeup": 2}, series={"bin_ns": 100 * MS, "bins": bins})
    common = {"node": 0, "tid": 101, "deadline_ns": 10 * MS}
    return document([process], keep_late=2, late_calls=[
        {**common, "start_ns": 600 * MS, "duration_ns": 30 * MS, "cause": "gap",
         "breakdown_ns": {"gap": 30 * MS}},
        {**common, "start_ns": 390 * MS, "duration_ns": 15 * MS, "cause": "wakeup",
         "breakdown_ns": {"wakeup": 14 * MS, "cpu": MS},
         "spans": [span("wakeup", 390, 14), span("call", 404, 1, "process")]}])


def with_extras():
    source = {**synth(), "lost": 7, "lost_by_reason": {"made_up": 7},
              "warnings": ["The disk was full."],
              "open_calls": [{"node": 0, "tid": 101, "age_ns": 250 * MS, "waiting_in": "read",
                              "stack": stack("load_sample", "process")}]}
    source["roots"][0]["by_key"] = [
        {"key": key, "count": count, "duration_ns": hist((ns, count))}
        for key, ns, count in [(64, 500 * US, 58), (128, MS, 40)]]
    return source


def on_ties():
    """Figures that lie halfway between two that can be printed."""
    return document([node(0, "process", (1125 * US, 125), period_ns=9 * MS, deadline_ns=9 * MS)],
                    elapsed_ns=2000 * MS)


def stream(framework, *stages):
    """10 of 30 frames a second, by STAGES of (name, role, milliseconds a frame, more fields)."""
    series = {"bin_ns": 1000 * MS, "bins": [[10, MS, MS, 0]]}
    roots = [node(id, name, (round(ms * MS), 10), kind="stage", series=series)
             for id, (name, _, ms, _) in enumerate(stages)]
    return document(roots, pipelines=[{
        "framework": framework, "name": "video", "pid": 100, "live": "camera is a live source",
        "media": "video", "frame_ns": 33333333, "frames": 10, "media_ns": 333 * MS,
        "observed_ns": 1000 * MS, "run_ns": 1000 * MS,
        "stages": [{"name": name, "role": role, "node": id, "tid": 101, "calls": 10,
                    "own_ns": round(10 * ms * MS), "cpu_ns": round(10 * ms * MS),
                    "longest_ns": round(1.5 * ms * MS), **fields}
                   for id, (name, role, ms, fields) in enumerate(stages)]}])


def gstreamer():
    return stream("gstreamer", ("camera", "source", 1.125, {}), ("x264enc0", "work", 96, {}),
                  ("queue0", "queue", 0.02, {"held_ns": 33 * MS, "most_held_ns": 66 * MS}),
                  ("sink0", "sink", 0.2, {"late": 6, "most_late_ns": 700 * MS, "dropped": 2}))


def obs():
    return stream("obs", ("rendering", "rendering", 13, {"dropped": 1}),
                  ("encode(simple_video_stream)", "encoder", 65, {"dropped": 4}))


def obs_profile():
    return ROOT / "tests/data/obs/obs-29.0.2.csv.gz"


USES = [
    ("flame", synth, ".svg"), ("flame", synth, ".html"), ("flameSearch", synth, ".svg"),
    ("flameSearch", synth, ".html"), ("darkFlame", synth, ".svg"), ("darkFlame", synth, ".html"),
    ("lateCalls", synth, ".html"), ("treeAndFindings", synth, ".html"), ("themes", synth, ".html"),
    ("copy", synth, ".html"), ("lateBars", woken_late, ".html"), ("gaps", woken_late, ".html"),
    ("extras", with_extras, ".html"), ("phone", with_extras, ".html"),
    ("phone", gstreamer, ".html"), ("phone", studio, ".html"), ("phone", obs_profile, ".html")]
FIRST_SCREENS = [("firstScreen", source, ".html")
                 for source in (synth, woken_late, on_ties, studio, gstreamer, obs)]


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    """Makes all visits in one browser. Gives a function for one's result and its source file."""
    visits = USES + FIRST_SCREENS
    folders = [tmp_path_factory.mktemp("page") for _ in visits]
    paths = [export(folder, source(), extension)
             for folder, (_, source, extension) in zip(folders, visits)]
    outcomes = run_script("tour.js", *(word for visit, path in zip(visits, paths)
                                       for word in (visit[0], path)))

    def outcome_of(*visit):
        index = visits.index(visit)
        assert "fault" not in outcomes[index], outcomes[index]["fault"]
        return outcomes[index].get("result"), folders[index] / "source.json"
    return outcome_of


@pytest.mark.apps
@pytest.mark.parametrize("scenario, source, extension", USES)
def test_using(tour, scenario, source, extension):
    tour(scenario, source, extension)


@pytest.mark.apps
@pytest.mark.parametrize("source, words", [
    (synth, "Not audited: page faults and locks (--audit all)."),
    (studio, "No probe was placed, so no callback inside a cycle was seen. Not audited: syscalls, "
             "page faults, allocations and locks.")])
def test_the_first_screen_says_what_was_not_audited(tour, source, words):
    screen, _ = tour("firstScreen", source, ".html")
    assert words in screen["lines"]


@pytest.mark.apps
@pytest.mark.parametrize("source", [synth, woken_late, on_ties])
def test_the_first_screen_has_the_figures_of_the_text(tour, source):
    screen, path = tour("firstScreen", source, ".html")
    text = cbtrace("report", path, "-f", "summary").stdout
    calls, load, median, p99, worst, late, _ = screen["tiles"]
    assert f"process: {calls[1]} calls, {calls[2]}\n" in text
    assert f"{load[1]} on average and {load[2]}\n" in text
    assert f"median {median[1]}, 99th percentile {p99[1]}, worst {worst[1]}\n" in text
    judged = late[2].split(" · ")[0]
    assert ("No call was" if late[1] == "0" else f"{late[1]} {judged} were late") in text
    assert worst[2] == ("15 ms from the wake-up" if source is woken_late else "")


@pytest.mark.apps
@pytest.mark.parametrize("source, misses", [
    (gstreamer, {"Late": "6", "Dropped": "2"}),
    (obs, {"Dropped": "0", "Lagged": "1", "Skipped": "4"})])
def test_the_first_screen_has_the_pipeline(tour, source, misses):
    screen, path = tour("firstScreen", source, ".html")
    text = cbtrace("report", path, "-f", "summary").stdout
    rate, *tiles = screen["tiles"]
    assert rate[1].endswith(" of 30") and f"runs at {rate[1]} {rate[2]}." in text
    assert {title: figure for title, figure, _ in tiles} == misses
    rows = re.search(r"Worst\n(.*?)\n\n", text, re.S)[1].splitlines()
    assert screen["stages"] == [re.split(r"  +", row.strip()) for row in rows]
    assert screen["charts"] == []


@pytest.mark.apps
@pytest.mark.parametrize("extension, scripts", [(".html", 3), (".svg", 1)])
def test_names_stay_text(tmp_path, extension, scripts):
    names = r'"(synth|process|mix|grow|write|eventfd|loader|audio|xrun|6.1.0-rt|Bank::reload)"'
    source = re.sub(names, lambda name: json.dumps(name[1] + HOSTILE), json.dumps(synth()))
    page = survey(export(tmp_path, json.loads(source), extension))
    assert "img" not in page["tags"]
    assert page["scripts"] == scripts
    for name in ["synth", "mix", "grow"] + ["loader", "xrun", "6.1.0-rt"] * (extension == ".html"):
        assert name + HOSTILE in page["text"]


@pytest.mark.apps
def test_the_page_gives_the_figures_of_the_text(tmp_path):
    source = synth()
    source["roots"][0]["overhead_ns"] = 2 * US
    source["roots"][0]["children"][0]["overhead_ns"] = 18 * US
    page = survey(export(tmp_path, source, ".html"))["text"]
    text = cbtrace("report", tmp_path / "source.json", "-f", "summary").stdout
    assert "about 20 µs of overhead" in text and "tracing adds about 20 µs" in page
    assert "100 a second" in text and "100 a second" in page
    assert "10% on average" in text and "\n10%\n" in page


@pytest.mark.apps
def test_obs_csv(tmp_path):
    source = tmp_path / "obs.csv"
    source.write_text(
        "id,parent_id,name_id,parent_name_id,name,time_between_calls,time_delta_µs,count\n"
        "0x1,(nil),0xa,(nil),video,0,20000,2\n0x1,(nil),0xa,(nil),video,0,3000,98\n"
        "0x1,(nil),0xa,(nil),video,16667,16667,99\n0x2,0x1,0xb,0xa,render,0,1000,100\n")
    page = survey(export(tmp_path, source, ".html"))
    assert page["sections"] == ["verdict", "tree", "histograms", "flame"]
    assert "2 of 100 calls" in page["text"]
    assert "On CPU" not in page["text"]
    assert page["weights"][1] == 334 * MS


@pytest.mark.apps
def test_an_empty_run(tmp_path):
    assert "Nothing was timed" in survey(export(tmp_path, document([]), ".html"))["text"]


@pytest.mark.apps
def test_100000_stacks_open_in_a_browser(tmp_path):
    source = tmp_path / "many.folded"
    source.write_text("".join(f"main;a{i % 10};b{i % 100};c{i % 1000};d{i} {1 + i % 3}\n"
                              for i in range(100000)))
    path = export(tmp_path, source, ".html")
    assert path.stat().st_size < 4 << 20
    page = survey(path)
    assert page["sections"] == ["verdict", "flame"]
    assert (page["boxes"], page["weights"][0]) == (1112, 199999)
    assert "are left out" in page["text"]
