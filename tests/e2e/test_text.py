"""The text reports of a real trace agree with its JSON."""
import re

from helpers import ROOT, cbtrace, total, wait_until

SPECS = "-c", "process", "--period", "10ms", "-c", "*_part"


def test_obs_csv_gives_the_tree_that_obs_logged():
    folder = ROOT / "tests/data/obs"
    output = cbtrace("report", folder / "obs-29.0.2.csv.gz").stdout
    assert output == (folder / "obs-29.0.2.txt").read_text()


def test_sections_agree_with_the_json(start, attach):
    target = start("watched.c")
    tracer = attach(target, *SPECS, "--events")
    target.go()
    wait_until(lambda: "nanosleep" in tracer.output + tracer.messages, "a sleep")
    wait_until(lambda: (tracer.output + tracer.messages).count("light_part+") > 1, "more calls")
    target.finish()
    report = tracer.report()
    node = report.node("process")

    def section(name):
        return cbtrace("report", tracer.json_path, "-f", name).stdout

    summary = section("summary")
    assert f"process: {node['count']} calls" in summary
    assert "getppid 1 per call, from light_part" in summary
    assert re.search(rf"^{node['late']} of {node['count']} calls (was|were) late", summary, re.M)
    assert "runs without a real-time policy" in summary
    assert "\033" not in summary
    assert re.search(r"It was blocked .* in clock_nanosleep.*, under heavy_part", section("late"))
    assert re.search(r"^process: min=.*\n ┣light_part: .*\n ┗heavy_part: ", section("tree"), re.M)
    assert re.search(rf"^process +{node['count']} ", section("stats"), re.M)
    assert re.search(rf"callback duration max ns +{node['duration_ns']['max']}\n",
                     section("quantize"))
    syscalls = total(report.findings(kind="syscall"))
    assert re.search(rf"^100.00 +\S+ +\d+ +{syscalls} +total$", section("syscalls"), re.M)
