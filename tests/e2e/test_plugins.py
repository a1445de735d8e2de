"""Plug-ins: a node for each instance, under the name that its user knows."""
import collections
import re
import shutil

import pytest

from helpers import Report, build, build_library, cbtrace, timing
from helpers.apps import App

CYCLES = 40
PRESET = ("--preset", "plugins")
# As people save it: with a byte order mark and CRLF.
MANIFEST = """\ufeff@prefix lv2: <http://lv2plug.in/ns/lv2core#> .\r
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\r
<urn:test:frugal> a lv2:Plugin ; lv2:binary <effects.so> ; rdfs:seeAlso <all%20names.ttl> .\r
<urn:test:greedy> a lv2:Plugin ; lv2:binary <effects.so> ; rdfs:seeAlso <all%20names.ttl> .\r
"""
NAMES = """@prefix doap: <http://usefulinc.com/ns/doap#> .
<urn:test:frugal> doap:name "Sparsam"@de, "Frugal" ; doap:maintainer [ doap:name "Someone" ] .
<urn:test:greedy> doap:name "Greedy\\u001b" .
"""
ZAM = {
    "lv2": ("/usr/lib/lv2/ZamEQ2.lv2/ZamEQ2_dsp.so", "urn:zamaudio:ZamEQ2", "ZamEQ2"),
    "ladspa": ("/usr/lib/ladspa/ZamEQ2-ladspa.so", "ZamEQ2", "ZamEQ2"),
    "clap": ("/usr/lib/clap/ZamEQ2.clap", "com.zamaudio.ZamEQ2", "ZamEQ2"),
    "vst2": ("/usr/lib/vst/ZamEQ2-vst.so", "ZEQ2", "ZamEQ2-vst"),
    "vst3": ("/usr/lib/vst3/ZamEQ2.vst3/Contents/x86_64-linux/ZamEQ2.so", None, "ZamEQ2"),
}


@pytest.fixture
def effects(tmp_path, request):
    """The stripped library of effects.cpp, as a link in an LV2 bundle."""
    bundle = tmp_path / "my effects.lv2"
    bundle.mkdir()
    flags = ["-s", "-fvisibility=hidden", *getattr(request, "param", [])]
    shutil.copy(build_library("effects.cpp", flags=flags), tmp_path / "effects.so")
    (bundle / "effects.so").symlink_to("../effects.so")
    (bundle / "manifest.ttl").write_text(MANIFEST, newline="")
    (bundle / "all names.ttl").write_text(NAMES)
    return bundle / "effects.so"


def instances(report, field="count"):
    """By format, name and number; an instance has a node under each parent."""
    found = collections.Counter()
    for node in report.nodes():
        if plugin := node["plugin"]:
            assert node["name"] == plugin["name"]
            found[plugin["format"], plugin["name"], plugin["instance"]] += node[field]
    return dict(found)


def launch(folder, *command, options=(), status=0, **more):
    result = cbtrace(*PRESET, "--keep-root", "-f", "summary", "-o", folder / "out.json", *options,
                     "--", *command, status=status, **more)
    return Report((folder / "out.json").read_text(), result.stdout, result.stderr)


def slowest_code(report):
    """A busy machine adds problems of other kinds."""
    return next((problem["blame"]["name"] for problem in report["verdict"]["problems"]
                 if problem["kind"] == "slow_code" and problem["blame"]["module"] != "[kernel]"),
                None)


def host(*steps):
    return build("plugin_host.c"), CYCLES, *steps


@pytest.mark.bpf
@pytest.mark.vm
@pytest.mark.parametrize("effects", [[], ["-fno-exceptions", "-fno-asynchronous-unwind-tables"]],
                         ids=["usual", "no unwind tables"], indirect=True)
def test_a_launch_counts_every_call_of_each_instance(effects, tmp_path):
    """The last instance gets the address of one that was destroyed."""
    frugal, greedy, gain = f"lv2:0:{effects}", f"lv2:1:{effects}", f"vst3:0:{effects}"
    report = launch(tmp_path, *host(frugal, greedy, frugal, gain, gain, "play", greedy, "play"),
                    options=["--fail-on", "alloc"], status=3)
    assert instances(report) == {
        ("lv2", "Frugal", 1): CYCLES, ("lv2", "Greedy?", 1): CYCLES - 1,
        ("lv2", "Frugal", 2): CYCLES - 2, ("vst3", "Gain", 1): CYCLES - 3,
        ("vst3", "Gain", 2): CYCLES - 4, ("lv2", "Greedy?", 2): CYCLES - 5}
    assert set(instances(report, "untimed").values()) == {0}
    table = cbtrace("report", "-f", "summary", tmp_path / "out.json").stdout
    assert re.search(r"^Frugal \[2\] .* 38 .* none$", table, re.M)
    assert f"no violation in {2 * CYCLES - 2} calls" in cbtrace(
        "check", tmp_path / "out.json", "--fail-on", "Frugal:alloc").stdout
    assert re.search(r"^Greedy\? \[1\] .* 39 .*malloc \(39\)", table, re.M)


@pytest.mark.bpf
def test_a_vst3_instance_has_its_class_and_a_node_of_its_own_at_a_used_address(effects, tmp_path):
    gain, trim, hall = (f"vst3:{index}:{effects}" for index in range(3))
    report = launch(tmp_path, *host(gain, "play", trim, "play", gain, hall, "play"))
    assert instances(report) == {("vst3", "Gain", 1): CYCLES, ("vst3", "Trim", 1): CYCLES - 1,
                                 ("vst3", "Gain", 2): CYCLES - 2,
                                 ("vst3", "Hall é♪𝄞", 1): CYCLES - 3}
    assert report.node("Trim")["plugin"]["id"] == b"trim".hex().upper().ljust(32, "0")


@pytest.mark.bpf
def test_a_tail_call_is_timed_from_its_first_call_when_it_is_named(effects, tmp_path):
    spec = re.search(r"frugal +(\S+)", cbtrace("list", effects).stdout)[1]
    cbtrace("-c", spec, "--keep-root", "-o", tmp_path / "out.json", "--",
            *host(f"lv2:0:{effects}", "play"))
    node, = Report((tmp_path / "out.json").read_text())["roots"]
    assert node["duration_ns"]["count"] == CYCLES


@pytest.mark.bpf
def test_the_gate_judges_the_plug_ins_and_not_their_host(effects, tmp_path):
    command = build("plugin_host.c"), 300, f"lv2:0:{effects}", "play"
    report = launch(tmp_path, *command,
                    options=["--fail-on", "syscall,alloc,lock", "--junit", tmp_path / "gate.xml"])
    assert instances(report) == {("lv2", "Frugal", 1): 300}
    assert (tmp_path / "gate.xml").read_text().count('name="Frugal"') == 1


@pytest.mark.bpf
def test_a_host_without_plug_ins_does_not_pass_the_gate(tmp_path):
    report = launch(tmp_path, build("plugin_host.c"), 300, "play", options=["--fail-on", "alloc"],
                    status=3)
    assert "plug-ins never ran" in report.output


@pytest.mark.timing
def test_a_running_tail_call_is_timed_from_the_start_of_the_trace(effects, start, attach):
    target = start("plugin_host.c", 100000, f"lv2:0:{effects}", "wait", "play")
    target.go()
    report = attach(target, *PRESET, "-d", "300ms").report()
    with timing():
        assert instances(report, "untimed") == {("lv2", "Frugal", 1): 0}


@pytest.mark.parametrize("effects", [[], ["-fno-rtti"]], ids=["usual", "no RTTI"], indirect=True)
def test_a_late_attach_tells_plug_ins_apart_that_share_their_code(effects, start, trace):
    target = start("plugin_host.c", 200, f"lv2:1:{effects}", f"lv2:0:{effects}",
                   f"lv2:1:{effects}", f"vst3:0:{effects}", "wait", "play")
    assert instances(trace(target, *PRESET)) == {
        ("lv2", "Greedy?", 1): 200, ("lv2", "Frugal", 1): 199, ("lv2", "Greedy?", 2): 198,
        ("vst3", "effects", 1): 197}


def test_a_late_attach_names_instances_whose_handles_are_in_arrays(effects, start, trace):
    target = start("plugin_host.c", 200, f"lv2-channels:1:{effects}", f"lv2-channels:0:{effects}",
                   "wait", "play")
    assert instances(trace(target, *PRESET)) == {("lv2", "Greedy?", 1): 200,
                                                 ("lv2", "Frugal", 1): 199}


def test_an_instance_between_two_descriptors_gets_neither_name(effects, start, trace):
    target = start("plugin_host.c", 200, f"lv2-packed:1:{effects}", "wait", "play")
    (_, name, _), = instances(trace(target, *PRESET))
    assert name not in ("Frugal", "Greedy?")


def test_a_plug_in_that_is_not_found_still_breaks_the_gate(effects, start, attach):
    flags = ["-s", "-fvisibility=hidden", "-fno-rtti", "-DSECRET"]
    secret = build_library("effects.cpp", flags=flags)
    target = start("plugin_host.c", 100000, f"lv2:0:{effects}", f"vst3:0:{secret}", "wait", "play")
    target.go()
    report = attach(target, *PRESET, "--audit", "alloc", "-d", "1s").report()
    assert set(instances(report)) == {("lv2", "Frugal", 1)}
    scopes = {each["scope"] for each in report["findings"] if each["name"] == "malloc"}
    assert scopes == {"callback"}


def test_names_come_from_the_targets_own_files(effects, start, trace):
    other = effects.parent.parent / "other.ttl"
    other.write_text(NAMES.replace("Frugal", "Inside"))
    hide = ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" "$1"; shift; exec "$@"', other,
            effects.parent / "all names.ttl"]
    target = start("plugin_host.c", 200, f"lv2:0:{effects}", "wait", "play", prefix=hide)
    assert instances(trace(target, *PRESET)) == {("lv2", "Inside", 1): 200}


def test_a_file_is_listed_without_running_it(effects):
    listing = cbtrace("list", "./effects.so", cwd=effects.parent).stdout
    assert re.search(r"lv2 +Frugal +urn:test:frugal +effects.so:0x", listing)
    assert re.search(r"lv2 +Greedy\? +urn:test:greedy", listing)
    assert re.search(r"vst3 +effects +effects.so:0x", listing)
    assert "effects.so:lv2_descriptor" in listing
    assert "lv2_descriptor" not in cbtrace("list", effects, "Module*").stdout
    assert "not an ELF file" in cbtrace("list", effects.parent / "manifest.ttl", status=1).stderr
    assert "library inside" in cbtrace("list", effects.parent, status=1).stderr


@pytest.mark.apps
@pytest.mark.bpf
@pytest.mark.parametrize("when", ["launched", "attached", "loaded later"])
def test_each_format_is_found_in_debians_zam_plugins(start, trace, tmp_path, when):
    steps = [f"{name}:0:{path}" for name, (path, _, _) in ZAM.items() for _ in range(2)]
    if when == "launched":
        report = launch(tmp_path, *host(*steps, "play"))
    elif when == "attached":
        report = trace(start("plugin_host.c", CYCLES, *steps, "wait", "play"), *PRESET)
    else:
        report = trace(start("plugin_host.c", 400, "wait", *steps, "play"), *PRESET)
    plugins = [node["plugin"] for node in report.nodes() if node["plugin"]]
    for plugin in plugins:
        # A VST3 class shows its id only as an instance is created.
        if plugin["format"] == "vst3" and (when == "launched" or plugin["id"]):
            assert re.fullmatch("[0-9A-F]{32}", plugin.pop("id"))
    assert {(plugin["format"], plugin.get("id"), plugin["name"]) for plugin in plugins} == {
        (name, id, title) for name, (_, id, title) in ZAM.items()}
    counts = sorted(instances(report).values(), reverse=True)
    assert len(counts) == len(steps)
    if when != "loaded later":
        assert counts == [CYCLES - i for i in range(len(steps))]


@pytest.mark.apps
@pytest.mark.bpf
def test_lv2bench_gives_each_plug_in_a_cost_and_a_verdict(tmp_path):
    for bundle in "mda.lv2", "amp-swh.lv2", "tuna.lv2":
        (tmp_path / bundle).symlink_to(f"/usr/lib/lv2/{bundle}")
    report = launch(tmp_path, "env", f"LV2_PATH={tmp_path}", "lv2bench", "-n", 5120,
                    options=["--fail-on", "syscall,alloc,lock"], status=None)
    timed = {node["plugin"]["id"]: node["duration_ns"]["count"] for node in report.nodes()}
    assert timed == dict.fromkeys(re.findall(r"^[\d.]+ (http\S+)$", report.output, re.M), 10)
    assert len(timed) > 36 and report.node("MDA Delay")["untimed"] == 0


@pytest.mark.apps
@pytest.mark.timing
def test_ardours_spike_is_blamed_on_its_plug_in(cleanup, attach):
    pid = cleanup.enter_context(App("ardour", SPIKE=1)).pid_of("PID")
    plain = attach(pid, "-d", "6s").report()
    preset = attach(pid, "-d", "5s", *PRESET).report()
    assert not instances(plain)
    assert {"Calf Reverb", "LSP Limiter Mono"} < {name for _, name, _ in instances(preset)}
    # The guilty one computes for 600 µs in every call, and its twin for 50.
    twins = {node["instance"]: node["duration_ns"]["p50"] for node in preset.nodes("Burn")}
    assert len(twins) == 2
    with timing():
        assert slowest_code(plain) == "Burn"
        assert slowest_code(preset) == f"Burn [{max(twins, key=twins.get)}]"
        # Each spike is one xrun of one problem, and its chain leads on to the worker.
        spikes = [glitch for glitch in preset["glitches"] if glitch["over_ns"] > 2_500_000]
        assert len(spikes) >= 4 and len({glitch["problem"] for glitch in spikes}) == 1
        assert all(glitch["chain"][1]["comm"].startswith("RT-") for glitch in spikes)
