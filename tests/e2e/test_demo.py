"""scripts/demo finds the sins that examples/engine commits."""
import subprocess

import pytest

from helpers import ROOT, Report, functions, timing, total


@pytest.mark.timing
@pytest.mark.bpf
def test_the_demo_finds_each_sin(tmp_path):
    text = subprocess.check_output([ROOT / "scripts/demo", "-o", "demo.json"], cwd=tmp_path,
                                   text=True)
    report = Report((tmp_path / "demo.json").read_text())
    reverb = report.node("Engine::process", "Reverb::render")
    with timing():
        assert reverb["count"] > 400
    assert total(report.findings(name="operator new", node=reverb["id"])) == pytest.approx(
        reverb["count"], abs=1)
    assert report.findings(name="write", under="Engine::logPeak")
    assert any("Sampler::voiceFor" in functions(call) and call["priority_inversion"]
               and "Bank::reload" in functions(call["culprit"]) for call in report["late_calls"])
    assert "priority inversion" in " ".join(text.split())
