"""The timeline of late calls, in Chrome's trace-event format."""
import json

import pytest

from helpers.documents import document, export, node, span, synth
from helpers.readers import trace_events


def slices_of(tmp_path, source):
    events = json.loads(export(tmp_path, source, ".trace.json").read_text())["traceEvents"]
    return [event for event in events if event["ph"] == "X"]


@pytest.mark.apps
def test_devtools_reads_the_timeline(tmp_path):
    events = trace_events(export(tmp_path, synth(), ".trace.json"))
    assert sorted((event["track"], event["name"], event["ts"], event["dur"])
                  for event in events if event["ph"] == "X") == [
        ("audio (101)", "futex(WAIT)", 500400, 17200),
        ("audio (101)", "mix", 500200, 17600),
        ("audio (101)", "process", 490000, 500),
        ("audio (101)", "process", 500000, 18000),
        ("audio (101)", "process", 700000, 13000),
        ("audio (101): explained", "late: process (blocked)", 500000, 18000),
        ("audio (101): explained", "late: process (preempted)", 700000, 13000),
        ("audio (101): kept from work", "blocked", 500500, 17000),
        ("audio (101): kept from work", "preempted", 700500, 12000),
        ("hog (200)", "held the CPU", 700500, 12000),
        ("loader (102)", "was waited for", 500500, 17000),
    ]
    assert [event["ts"] for event in events if event["name"] == "xrun"] == [520000]


def test_the_culprit_has_its_stack(tmp_path):
    [culprit] = [event for event in slices_of(tmp_path, synth()) if event["tid"] == 102]
    assert "Bank::reload" in culprit["args"]["stack"][0]
    assert culprit["args"]["priority_inversion"]


def test_nothing_is_before_zero_or_straddles(tmp_path):
    source = synth()
    source["late_calls"][0]["spans"] = [span("call", -2, 3, "a"), span("syscall", 0, 4, "b")]
    by_name = {event["name"]: event for event in slices_of(tmp_path, source)}
    assert (by_name["a"]["ts"], by_name["b"]["ts"], by_name["b"]["dur"]) == (0, 2000, 4000)
    assert by_name["a"]["tid"] != by_name["b"]["tid"]


def test_a_run_with_no_recorded_call(tmp_path):
    assert slices_of(tmp_path, document([node(0, "process", (5, 1))])) == []
