"""A JSON report, checked against the schema and the invariants that every report must keep."""
import json

import jsonschema

from .machine import ROOT

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/schema.json").read_text()))
MAX_VALIDATED_ITEMS = 50


def functions(holder):
    """The function names in the stack of a finding, call or culprit, innermost first."""
    return [frame.get("function") for frame in holder.get("stack") or []]


def total(findings, field="count"):
    return sum(finding[field] for finding in findings)


class Report(dict):
    """`output` and `messages` are the standard output and error of the run that made it."""

    def __init__(self, text, output="", messages=""):
        super().__init__(json.loads(text))
        self.output, self.messages = output, messages
        check_report(self)

    def __repr__(self):
        return f"<report of {len(self.nodes())} nodes, lost {self['lost_by_reason']}>"

    def nodes(self, name=None):
        """All nodes, or all of that name, parents first."""
        found, pending = [], self["roots"][::-1]
        while pending:
            found.append(pending.pop())
            pending += found[-1]["children"][::-1]
        return [node for node in found if name in (None, node["name"])]

    def node(self, *path):
        """The one node at a path of names from a root."""
        siblings = self["roots"]
        for name in path:
            matches = [node for node in siblings if node["name"] == name]
            assert len(matches) == 1, f"{name} among {[node['name'] for node in siblings]}"
            siblings = matches[0]["children"]
        return matches[0]

    def findings(self, under=None, **fields):
        """The findings with these values of fields, and the function UNDER in their stack."""
        return [finding for finding in self["findings"]
                if all(finding.get(field) == value for field, value in fields.items())
                and (under is None or under in functions(finding))]


def check_histogram(histogram):
    assert histogram["count"] == sum(count for _, count in histogram["log2"])
    if count := histogram["count"]:
        assert histogram["min"] <= histogram["p50"] <= histogram["p99"] <= histogram["max"]
        assert histogram["min"] * count <= histogram["sum"] <= histogram["max"] * count


def check_node(node):
    assert node["count"] == (node["duration_ns"]["count"] + node["abandoned"] + node["untimed"]
                             + node["in_flight"])
    assert node["late"] == sum(n for cause, n in node["late_by_cause"].items() if cause != "gap")
    for field in "duration_ns", "oncpu_ns", "offcpu_count", "interval_ns", "wakeup_ns":
        check_histogram(node[field])


def check_call(call):
    breakdown = call["breakdown_ns"]
    assert sum(breakdown.values()) == call["duration_ns"]
    assert breakdown[call["cause"]] == max(breakdown.values())


def thinned(value):
    """VALUE with its long lists sampled evenly, since jsonschema takes minutes over the largest."""
    if isinstance(value, dict):
        return {name: thinned(item) for name, item in value.items()}
    if isinstance(value, list):
        return [thinned(item) for item in value[::1 + len(value) // MAX_VALIDATED_ITEMS]]
    return value


def check_report(report):
    SCHEMA.validate(thinned(report))
    assert report["lost"] == sum(report["lost_by_reason"].values())
    ids = {node["id"] for node in report.nodes()}
    assert len(ids) == len(report.nodes())
    for node in report.nodes():
        check_node(node)
    for finding in report["findings"]:
        assert finding["node"] in ids
        assert max(finding["blocked"], finding["errors"]) <= finding["count"]
        check_histogram(finding["duration_ns"])
    for call in report["late_calls"] + report["slowest_calls"]:
        assert call["node"] in ids
        check_call(call)
