"""The commands and links of the README and the manual work as they are written."""
import os
import re
import shlex
import shutil
import signal
import subprocess
import time

import pytest

from helpers import CBTRACE, PATIENCE, ROOT, timing
from helpers.studio import Studio, pids_of
from helpers.terminal import Terminal

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
CAPTURE = "tests/data/synthetic.cbt"
OBS = ".config/obs-studio"
FILES = {"run.cbt": CAPTURE, "before.cbt": CAPTURE, "after.cbt": CAPTURE, "bug.cbt": CAPTURE,
         "perf.folded": "tests/fuzz/seeds/folded/plain",
         f"{OBS}/profiler_data/2024-05-01 20-15-00.csv.gz": "tests/data/obs/obs-29.0.2.csv.gz",
         f"{OBS}/logs/2024-05-01 20-15-00.txt": "tests/data/obs/obs-29.0.2.txt"}


def commands_in(text):
    blocks = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)).replace("\\\n", "")
    return re.findall(r"^(?:sudo )?cbtrace\b.*", blocks, re.M)


COMMANDS = sorted({line for page in PAGES for line in commands_in(page.read_text())})


@pytest.fixture
def home(tmp_path):
    """A folder with the files that the manual speaks of."""
    for name, source in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / source, tmp_path / name)
    for name in "build/debug", "builds/2.4.1":
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "realtime.supp").write_text("alloc:make_buffer\n")
    return tmp_path


def in_shell(line, home):
    line = re.sub(r"^(sudo )?cbtrace", f"exec {shlex.quote(str(CBTRACE))}", line)
    return ["env", "-C", home, f"HOME={home}", f"DEBUGINFOD_URLS=file://{home}/builds", "bash",
            "-o", "pipefail", "-c", line]


@pytest.mark.parametrize("line", [
    pytest.param(line, marks=[pytest.mark.apps] if "/usr/lib/lv2" in line else [])
    for line in COMMANDS if not line.startswith("sudo")])
def test_a_command_that_needs_no_privilege_succeeds(line, home):
    result = subprocess.run(in_shell(line, home), capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode in ((0, 3) if "--fail-on" in line else (0,)), result.stderr


@pytest.mark.bpf
@pytest.mark.parametrize("line", [line for line in COMMANDS if re.match(r"sudo cbtrace +-", line)])
def test_a_command_that_traces_is_understood(line, home):
    """It has no capabilities and sees no process, so it must stop there, after its options."""
    alone = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "setpriv",
             "--bounding-set=-all", "--inh-caps=-all"]
    line = line.replace("/var/lib/prometheus/node-exporter/", "")
    result = subprocess.run([*alone, *in_shell(line, home)], capture_output=True, text=True,
                            timeout=PATIENCE)
    assert result.returncode not in (0, 2), result.stderr
    assert re.search("no such process|not found|no privilege|cannot trace", result.stderr)


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


@pytest.fixture
def follow(cleanup, home):
    """follow(HEADING) types the tutorial's first command there, beside the programs of `studio`."""
    def follow(heading):
        line = commands_in(TUTORIAL.read_text().split(f"## {heading}\n")[1])[0]
        return cleanup.enter_context(
            Terminal([*follow.studio.inside, *in_shell(line, home)], {"NO_COLOR": "1"}))
    follow.studio = cleanup.enter_context(Studio())
    return follow


def shown(terminal, status):
    assert terminal.finish() == status, terminal.screen
    print(terminal.screen)
    return " ".join(terminal.screen.split())


@pytest.mark.apps
@pytest.mark.bpf
@pytest.mark.timing
def test_the_tutorial_finds_the_guilty_client(follow):
    follow.studio.start_server("pipewire")
    _, reverb, _ = follow.studio.add_chain("synth", "reverb", "limiter")
    terminal = follow("My audio crackles")
    terminal.expect("cbtrace: tracing")
    for _ in range(4):
        time.sleep(0.5)
        reverb.ask("spike")
    time.sleep(0.5)
    os.kill(pids_of(terminal)[0], signal.SIGINT)
    text = shown(terminal, 0)
    with timing():
        assert re.search(r"4 by reverb \(pid \d+\): it took", text)
        assert "docs/problems/slow-code.md#slow_code" in text
    assert "0 late" not in text


@pytest.mark.apps
@pytest.mark.bpf
@pytest.mark.timing
def test_the_tutorial_finds_the_slow_element(follow):
    pipeline = re.search(r"^gst-launch-1.0 .*?[^\\]$", TUTORIAL.read_text(), re.M | re.S)[0]
    player = follow.studio.spawn(*pipeline.replace("\\\n", "").split(), stdout=subprocess.PIPE)
    assert any("PLAYING" in line for line in player.stdout)
    text = shown(follow("My stream drops frames"), 0)
    with timing():
        assert re.search(r"runs at [\d.]+ of 60 frames a second. x264enc0 needs", text)


@pytest.mark.apps
@pytest.mark.bpf
def test_the_tutorial_finds_the_unsafe_plug_in(follow, home):
    for bundle in "amp-swh.lv2", "tuna.lv2":
        (home / "build" / bundle).symlink_to(f"/usr/lib/lv2/{bundle}")
    text = shown(follow("Keep my plug-in real-time safe in CI"), 3)
    # Its first call may take a page fault, which the table shows and the rule allows.
    assert re.search(r"Simple amplifier +- +100 ", text) and "in Simple amplifier" not in text
    assert re.search(r"malloc.* in x42 Instrument Tuner", text)
