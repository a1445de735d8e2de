"""The command line: bad input, outputs, signals, windows, the terminal and --follow."""
import json
import os
import re
import signal
import subprocess

import pytest

from helpers import CBTRACE, PATIENCE, ROOT, Process, Report, build, cbtrace, wait_until
from helpers.machine import open_fifo
from helpers.terminal import Terminal

CAPTURE = ROOT / "tests/data/synthetic.cbt"
SUBCOMMANDS = ["top", "list", "report", "diff", "merge", "check", "doctor"]
ME = os.getpid()


@pytest.fixture
def target(start):
    """It calls process() 200 times for each go."""
    return start("launched.c", "serve", 200)


def calls(report):
    return sum(root["count"] for root in report["roots"])


def assert_one_line(result, *words):
    assert result.stdout == ""
    assert re.fullmatch(r"cbtrace: [^\n\x1b]+\n", result.stderr)
    for word in words:
        assert word in result.stderr


@pytest.mark.parametrize("line, hint", [
    ("-d 1s", "-p PID|NAME"),
    ("-a -p 1", "drop -p"),
    ("reprot x", "did you mean 'report'"),
    ("./program --its-option", "-- CMD"),
    (str(CAPTURE), "cbtrace report"),
    ("-p 1 -o -", "-f FORMAT"),
    ("-p 1 -d 0", "cannot be 0"),
    ("-p 1 list", "comes first"),
    ("--calback f", "did you mean --callback"),
    ("-follow", "did you mean --follow"),
    ("--\x1b[2J", "unknown option"),
    ("-p", "needs a value"),
    ("-p 1 -o -d 1s", "-o needs a value"),
    ("-p 1 -p 2", "only once"),
    ("-p 1 --events=no", "takes no value"),
    ("-p 1 -d soon", "soon"),
    ("-p 1 -d 0s", "-d"),
    ("-p 1 -i 1ms", "10ms"),
    ("-p 1 --cumulative", "-i"),
    ("-p 1 --follow", "NAME"),
    ("-p 1 -c lib:", "lib:"),
    ("-p 1 --deadline 1ms", "-c"),
    ("-p 1 -f jsno", "jsno"),
    ("-p 1 -f svg -i 1s", "-o FILE"),
    ("-p 1 -o out.doc", ".json"),
    ("-p 1 --cwd /", "launched command"),
    ("-p 1 --only f", "cbtrace report"),
    ("-p 1 -- true", "running process"),
    ("-p 1 --suppress x", "--fail-on"),
    ("-p 1 --fail-on p99", "quot"),
    ("-p 1 --fail-on lock --exit=uretprobe", "--exit=ret"),
    ("-c f --", "command is missing"),
    ("top -p 1 -o x.json", "does not apply to top"),
    ("list", "-p PID|NAME"),
    ("list -p 1 a b", "unexpected 'b'"),
    ("report", "missing"),
    ("report x -d 1s", "does not apply to report"),
    ("diff x", "OLD NEW"),
    ("merge x y", "-o OUT"),
    ("check x", "--fail-on"),
    ("doctor now", "unexpected"),
])
def test_a_usage_error_is_one_line_with_a_remedy(line, hint):
    assert_one_line(cbtrace(*line.split(), status=2), hint)


@pytest.mark.parametrize("line, cause", [
    ("-p 4194304", "4194304"),
    ("-p no-such-program", "no-such-program"),
    (f"-p {ME} -o /no/such/folder/out.json", "/no/such/folder"),
    (f"-p {ME} --fail-on lock --suppress /no/such/file", "/no/such/file"),
    (f"-p {ME} --fail-on lock --baseline /no/such/file", "/no/such/file"),
    ("report /no/such/file", "/no/such/file"),
])
def test_an_error_comes_before_tracing(line, cause):
    assert_one_line(cbtrace(*line.split(), status=1), cause)


def test_a_relative_path_or_a_link_names_the_process(start, tmp_path):
    target = start("launched.c", "serve", 1, name=f"linked{ME}")
    (tmp_path / "link").symlink_to(target.args[0])
    assert f"list -p {target.pid} " in cbtrace("list", "-p", "./link", cwd=tmp_path).stdout


def test_a_name_that_matches_several_lists_them(start):
    twins = [start("launched.c", "serve", 1, name=f"twin{ME}") for _ in range(2)]
    assert_one_line(cbtrace("-p", f"twin{ME}", status=1), *(str(twin.pid) for twin in twins))


@pytest.mark.bpf
def test_a_library_without_its_prefix_gets_the_whole_name(target):
    result = cbtrace("-p", target.pid, "-c", "c.so:getppid", "-d", "10ms")
    assert "did you mean libc.so.6?" in result.stderr


@pytest.mark.bpf
def test_an_unknown_function_gets_the_nearest_names(target):
    assert_one_line(cbtrace("-p", target.pid, "-c", "procss", status=1), "procss", "process")


@pytest.mark.bpf
@pytest.mark.parametrize("options", [[], ["--follow"]])
def test_without_privilege_it_says_sudo(start, options):
    start("launched.c", "serve", 1, name=f"plain{ME}")
    result = subprocess.run(["setpriv", "--bounding-set=-all", "--inh-caps=-all", CBTRACE, "-p",
                             f"plain{ME}", "-c", "process", *options],
                            capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert_one_line(result, "sudo")


@pytest.mark.parametrize("subcommand", [[]] + [[name] for name in SUBCOMMANDS])
def test_help_leads_with_examples_and_fits_a_terminal(subcommand):
    text = cbtrace(*subcommand, "--help").stdout
    assert text.splitlines()[2] == "Examples"
    assert max(map(len, text.splitlines())) <= 80
    assert cbtrace("help", *subcommand).stdout == text


def test_version():
    assert re.fullmatch(r"cbtrace \d+\.\d+\.\d+\n", cbtrace("--version").stdout)


def options_in_help(*subcommand):
    rows = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", cbtrace(*subcommand, "-h").stdout, re.M)
    return {option for row in rows for option in row if option}


@pytest.mark.parametrize("page", ["docs/command-line.md", "docs/cbtrace.1",
                                  "packaging/completion/_cbtrace"])
def test_every_option_and_subcommand_is_described(page):
    words = set(re.findall(r"[\w-]+", (ROOT / page).read_text().replace("\\-", "-")))
    options = options_in_help().union(*map(options_in_help, SUBCOMMANDS))
    assert len(options) > 40
    assert (options | set(SUBCOMMANDS)) - words == set()


def test_the_manuals_and_completions_are_what_the_option_table_gives():
    subprocess.run(["make", "-sC", ROOT, "check-reference"], check=True)


def test_a_stale_manual_is_found_and_rewritten(tmp_path):
    page, good = tmp_path / "page.md", (ROOT / "docs/command-line.md").read_text()
    page.write_text(good.replace("`--skip N`", "`--skipped N`"))

    def make(goal):
        return subprocess.run(["make", "-sC", ROOT, goal, f"REFERENCE_FILES={page}"],
                              capture_output=True, text=True)
    stale = make("check-reference")
    assert stale.returncode != 0 and f"{page} is stale" in stale.stderr
    assert make("reference").returncode == 0 and page.read_text() == good


def complete(*words):
    script = ('source "$0"; COMP_WORDS=(cbtrace "$@"); COMP_CWORD=$#; _cbtrace; '
              'echo "${COMPREPLY[@]}"')
    return set(subprocess.run(["bash", "-c", script, ROOT / "packaging/completion/cbtrace.bash",
                               *words], capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.parametrize("subcommand", [[]] + [[name] for name in SUBCOMMANDS])
def test_bash_completes_exactly_the_options_that_apply(subcommand):
    assert complete(*subcommand, "-") == options_in_help(*subcommand)


def test_bash_completes_subcommands_and_values():
    assert complete("") == set(SUBCOMMANDS)
    assert complete("--audit", "faults,a") == {"faults,all", "faults,alloc"}
    assert complete("--exit", "=", "r") == {"ret"}


@pytest.mark.parametrize("option", ["--preset", "--audit", "--exit", "--key", "--client", "--bytes",
                                    "--instance", "--format", "--hist", "--fail-on"])
def test_every_value_that_is_offered_is_accepted(option):
    values = complete(option, "")
    assert len(values) >= 3
    for value in values:
        cbtrace("--dry-run", "-c", "f", option, value, "--", "true")


def test_zsh_completes_subcommands_options_and_values(cleanup):
    shell = cleanup.enter_context(Terminal(["zsh", "-f"]))
    shell.type(f"fpath+=({ROOT}/packaging/completion); autoload compinit; compinit -uD; "
               "cbtrace() { echo \"<$*>\" }; echo read''y\n")
    shell.expect("ready")
    for typed, completed in [("doc\t", "doctor"), ("--pres\tpipe\t", "--preset=pipewire"),
                             ("check x --base\ty", "check x --baseline=y"),
                             ("top --hist\t", "top --hist"),
                             ("-c f --inst\targ2", "-c f --instance=arg2"),
                             ("-f tree,quan\t", "-f tree,quantize"),
                             ("report /dev/zer\t", "report /dev/zero"),
                             ("--then whoam\t", "--then whoami"),
                             ("-d 1s -- whoam\t", "-d 1s -- whoami")]:
        shell.type(f"cbtrace {typed}\n")
        shell.expect(f"<{completed}>")


def test_report_merge_diff_and_check_read_captures(tmp_path):
    once = json.loads(cbtrace("report", CAPTURE, "-f", "json").stdout)
    assert cbtrace("merge", CAPTURE, CAPTURE, "-o", tmp_path / "twice.cbt").stdout == ""
    twice = json.loads(cbtrace("report", tmp_path / "twice.cbt", "-fjson").stdout)
    assert calls(twice) == 2 * calls(once) > 0
    name = once["roots"][0]["name"]
    only = json.loads(cbtrace("report", CAPTURE, "--only", name, "--format=json").stdout)
    assert [root["name"] for root in only["roots"]] == [name]
    assert name in cbtrace("diff", CAPTURE, tmp_path / "twice.cbt").stdout
    assert "syscall:" in cbtrace("check", CAPTURE, "--fail-on", "syscall", status=3).stdout


def test_loss_is_warned_of_whatever_the_format():
    result = cbtrace("report", CAPTURE, "-f", "json")
    assert f"warning: {json.loads(result.stdout)['lost']} lost" in result.stderr


@pytest.mark.parametrize("redirection, status", [(">/dev/full", 1), (">&-", 1), ("| true", 0)])
def test_a_broken_stdout_does_not_lose_the_files(tmp_path, redirection, status):
    script = f'set -o pipefail; "$0" report "$1" -f tree -o "$2" {redirection}'
    result = subprocess.run(["bash", "-c", script, CBTRACE, CAPTURE, tmp_path / "out.json"],
                            capture_output=True, text=True)
    assert result.returncode == status
    assert ("standard output" in result.stderr) == bool(status)
    assert calls(json.loads((tmp_path / "out.json").read_text())) > 0


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False),
                                           ({"TERM": "dumb"}, False)])
def test_colour_needs_a_willing_terminal(cleanup, env, coloured):
    terminal = cleanup.enter_context(Terminal([CBTRACE, "report", CAPTURE], env))
    assert terminal.finish() == 0
    assert ("\x1b[" in terminal.screen) == coloured
    assert "\x1b" not in cbtrace("report", CAPTURE).stdout


def test_binary_formats_stay_off_the_terminal(cleanup):
    terminal = cleanup.enter_context(Terminal([CBTRACE, "report", CAPTURE, "-f", "capture"]))
    assert terminal.finish() == 2
    assert "redirect" in terminal.screen


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_with_the_report(target, attach, number):
    tracer = attach(target, "-c", "process", "-f", "tree")
    target.run()
    tracer.send_signal(number)
    report = tracer.report()
    assert calls(report) == 200
    assert "process" in report.output
    assert report.messages.count("cbtrace: tracing") == 1
    assert "\r" not in report.messages


def test_the_targets_exit_ends_with_the_report(target, attach):
    tracer = attach(target, "-c", "process")
    target.run()
    target.finish()
    report = tracer.report()
    assert (calls(report), report.output) == (200, "")


def test_a_duration_ends_it_and_silence_is_warned_of(target, attach):
    report = attach(target, "-c", "never_called", "-d", "200ms").report()
    assert report["elapsed_ns"] >= 200e6
    assert "never_called never ran" in report.messages


def test_sigusr1_reports_and_sigusr2_resets(target, attach):
    tracer = attach(target, "-c", "process", "-f", "json")
    target.run()
    tracer.send_signal(signal.SIGUSR1)
    wait_until(lambda: tracer.output, "the report")
    assert calls(Report(tracer.json_path.read_text())) == 200
    tracer.send_signal(signal.SIGUSR2)
    tracer.wait_for("reset")
    target.run()
    assert calls(tracer.finish()) == 200


def test_ctrl_c_ends_a_start_up_that_hangs(cleanup, tmp_path):
    os.mkfifo(tmp_path / "baseline")
    tracer = cleanup.enter_context(Process(
        [CBTRACE, "-p", ME, "--fail-on", "lock", "--baseline", tmp_path / "baseline"],
        stderr=subprocess.PIPE, text=True))
    with open_fifo(tmp_path / "baseline"):
        tracer.send_signal(signal.SIGINT)
        assert tracer.wait(PATIENCE) == 1
    assert "interrupted" in tracer.stderr.read()


def windows_of_three_rounds(target, attach, *options):
    tracer = attach(target, "-c", "process", "-i", "30ms", "-f", "json", *options)
    for _ in range(3):
        target.run()
        seen = tracer.output.count("\n")
        wait_until(lambda: tracer.output.count("\n") > seen, "the next window")
    report = tracer.finish()
    assert calls(report) == 600
    counts = [calls(json.loads(line)) for line in report.output.splitlines()]
    assert len(set(counts)) > 1
    return counts


def test_windows_add_up_and_files_cover_the_whole_run(target, attach):
    assert sum(windows_of_three_rounds(target, attach)) == 600


def test_cumulative_windows_grow_to_the_whole_run(target, attach):
    counts = windows_of_three_rounds(target, attach, "--cumulative")
    assert counts == sorted(counts) and counts[-1] == 600


def test_the_last_partial_window_is_printed(target, attach):
    tracer = attach(target, "-c", "process", "-i", "3600s", "-f", "json")
    target.run()
    assert calls(json.loads(tracer.finish().output)) == 200


@pytest.mark.bpf
def test_a_reader_that_leaves_ends_the_windows(target, cleanup):
    tracer = cleanup.enter_context(Process([CBTRACE, "-p", target.pid, "-c", "process", "-i",
                                            "20ms", "-f", "json"], stdout=subprocess.PIPE))
    assert calls(json.loads(tracer.stdout.readline())) == 0
    tracer.stdout.close()
    assert tracer.wait(PATIENCE) == 0


@pytest.mark.bpf
def test_a_reader_that_stalls_holds_up_neither_the_end_nor_the_files(target, cleanup, tmp_path):
    tracer = cleanup.enter_context(Process(
        [CBTRACE, "-p", target.pid, "-c", "process", "-i", "10ms", "-f", "json", "-o",
         tmp_path / "out.json"], stdout=subprocess.PIPE, pipesize=4096))
    wait_until((tmp_path / "out.json").exists, "the first window")
    target.run()
    tracer.terminate()
    assert tracer.wait(PATIENCE) == 1
    assert calls(Report((tmp_path / "out.json").read_text())) == 200


@pytest.mark.parametrize("form, stream", [("tree", "output"), ("json", "messages")])
def test_events_stay_out_of_a_machine_format(start, attach, form, stream):
    target = start("launched.c", "serve", 3)
    tracer = attach(target, "-c", "libc:clock_nanosleep", "--events", "-f", form)
    target.run()
    wait_until(lambda: "`repeat" in getattr(tracer, stream), "an event's stack")
    report = tracer.finish()
    assert form != "json" or calls(json.loads(report.output)) == 3


@pytest.mark.bpf
def test_a_terminal_shows_progress_and_ctrl_c_reports(target, cleanup):
    terminal = cleanup.enter_context(Terminal([CBTRACE, "-p", target.pid, "-c", "process"]))
    terminal.expect("  (Ctrl-C reports)")
    target.run()
    terminal.expect(" 200 calls")
    terminal.type("\x03")
    assert terminal.finish() == 0
    assert "process" in terminal.screen.rpartition("Ctrl-C")[2]


@pytest.mark.bpf
def test_follow_covers_every_life_and_says_when_the_target_is_down(start, tmp_path):
    metrics, name = tmp_path / "cbtrace.prom", f"comeback{ME}"
    program = build("launched.c", name=name)

    def wait_until_up(value):
        wait_until(lambda: metrics.exists() and re.search(
            rf"^cbtrace_up\S* {value}$", metrics.read_text(), re.M), f"up to be {value}")

    with Process([CBTRACE, "-p", name, "--follow", "-c", "process", "-i", "50ms", "-o", metrics,
                  "-o", tmp_path / "out.json"]) as tracer:
        wait_until_up(0)
        for _ in range(2):
            life = start(program, "serve", 50)
            wait_until_up(1)
            life.run()
            life.finish()
            wait_until_up(0)
        tracer.terminate()
        assert tracer.wait(PATIENCE) == 0
    assert calls(Report((tmp_path / "out.json").read_text())) == 100
