"""The HTML report and the flame graph, in headless Chromium. See tests/readers/scenarios.js."""
import json
import re
from xml.etree import ElementTree

import pytest

from helpers import cbtrace
from helpers.documents import MS, US, document, export, synth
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


@pytest.mark.apps
@pytest.mark.parametrize("scenario, extension", [
    ("flame", ".svg"), ("flame", ".html"), ("lateCalls", ".html"), ("treeAndFindings", ".html"),
    ("themes", ".html")])
def test_using(tmp_path, scenario, extension):
    run_script("scenarios.js", scenario, export(tmp_path, synth(), extension))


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
