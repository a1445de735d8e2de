"""Grades cbtrace's verdicts on programs whose faults are known; see docs/score.md."""
import argparse
import contextlib
import gzip
import json
import signal
import sys
import tempfile
from pathlib import Path

import grades
import helpers
import stage
from cases import CASES

CAPTURES = Path(__file__).resolve().parent / "captures"
RECORDING_TRIES = 5
SETUP_TRIES = 4
GUEST_STRETCH = 5


def parse_arguments():
    parser = argparse.ArgumentParser("scripts/score", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="by default, all")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="print the cases and their truths")
    mode.add_argument("--record", action="store_true", help="keep each capture and its truth")
    mode.add_argument("--recorded", action="store_true",
                      help="grade those, and fail if any is wrong or under 90%% are right")
    parser.add_argument("--captures", type=Path, default=CAPTURES, metavar="FOLDER",
                        help="where they are kept")
    parser.add_argument("--portable", action="store_true",
                        help="only the cases that do not depend on speed, slowed for an emulator")
    options = parser.parse_args()
    for name in options.cases:
        if name not in CASES:
            parser.error(f"no case is called '{name}'; --list names them")
        if options.portable and not CASES[name].portable:
            parser.error(f"'{name}' depends on the machine's speed")
    options.cases = [CASES[name] for name in options.cases or CASES
                     if CASES[name].portable or not options.portable]
    return options


def run_once_set_up(case, capture, stretch):
    """Real programs fail to start at times, before cbtrace has any part in it."""
    for _ in range(SETUP_TRIES - 1):
        with contextlib.suppress(stage.Unavailable):
            return stage.run(case, capture, stretch)
    return stage.run(case, capture, stretch)


def run_case(case, folder, stretch, tries):
    """Whether to try again depends on the program's own count, never on the verdict."""
    capture = folder / f"{case.name}.cbt"
    for _ in range(tries):
        truth = run_once_set_up(case, capture, stretch)
        if grades.went_as_planned(case, truth["misses"]):
            break
    capture.with_suffix(".truth").write_text(json.dumps(truth) + "\n")


def keep(case, source, folder):
    """Moves what a run left in SOURCE to FOLDER, unless it tells where it was made."""
    files = {path: path.read_bytes() for path in source.glob(f"{case.name}.*")}
    for path, data in files.items():
        text = (gzip.decompress(data) if path.suffix == ".cbt" else data).decode()
        for private in helpers.ROOT, Path.home():
            if len(private.parts) > 1 and f"{private}/" in text:
                sys.exit(f"score: {path.name} names {private}, and is not kept")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{case.name}.cbt").unlink(missing_ok=True)
    for path, data in files.items():
        (folder / path.name).write_bytes(data)


def first_line(report):
    verdict = report["verdict"]
    line = verdict["status"]
    for problem in (verdict["problems"] or verdict["risks"])[:1]:
        name = (problem["blame"] or {}).get("name")
        line += f", {problem['kind']}{f' ({name})' if name else ''}: {problem['summary']}"
    return line


def judge(case, folder):
    """The grade of the case's capture in FOLDER, and what to say beside it."""
    capture = folder / f"{case.name}.cbt"
    if not capture.with_suffix(".truth").exists():
        sys.exit(f"score: {folder} lacks {case.name}; run scripts/score --record {case.name}")
    truth = json.loads(capture.with_suffix(".truth").read_text())
    report = None
    if "refusal" not in truth:
        report = json.loads(helpers.cbtrace("report", capture, "-f", "json").stdout)
    grade = grades.grade(case, truth, report)
    said = first_line(report) if report else truth["refusal"]
    if grade == grades.UNGRADED:
        why = "the fault did not bite" if case.kinds else "something else disturbed it"
        said = f"({why}) {said}"
    elif report and not case.kinds and grade == grades.PARTLY:
        periods = ", ".join(f"{period:.2f}" for period in grades.periods_ms(report))
        said = f"(a period of {periods} ms, for {case.periods[0]:.2f}) {said}"
    return grade, f"{truth['misses']:4} missed  {said}"


def score_case(case, options):
    if options.recorded:
        return judge(case, options.captures)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            run_case(case, folder, GUEST_STRETCH if options.portable else 1,
                     RECORDING_TRIES if options.record else 1)
        except (stage.Unavailable, AssertionError) as error:
            return grades.UNGRADED, f"(it could not run: {error})"
        if options.record:
            keep(case, folder, options.captures)
        return judge(case, folder)


def list_cases(cases):
    for case in cases:
        truth = f"{' or '.join(case.kinds)}: {case.blame}" if case.kinds else "healthy"
        print(f"{case.name:24} {truth}  {case.report}".rstrip())


def main():
    options = parse_arguments()
    if options.list:
        return list_cases(options.cases)
    if not options.recorded and not helpers.can_trace():
        sys.exit("score: a live run needs root; --recorded does not")
    # So that a case's cgroups and processes go with it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    given, false_alarms = [], []
    for case in options.cases:
        grade, said = score_case(case, options)
        print(f"{case.name:24} {grade:13} {said}", flush=True)
        given.append(grade)
        if grade == grades.WRONG and not case.kinds:
            false_alarms.append(case.name)
    counts = [f"{given.count(grade)} {grade}" for grade in [*grades.GRADES, grades.UNGRADED]]
    print(f"\nOf {len(given)}: {', '.join(counts)}.")
    print(f"False alarms: {', '.join(false_alarms) or 'none'}.")
    if options.recorded and not grades.passes(given):
        sys.exit("score: none may be wrong, and 90% must be right")


if __name__ == "__main__":
    main()
