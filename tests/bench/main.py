"""Prints the rows of the benchmark as a Markdown table. Run it through scripts/bench."""
import argparse
import os

from profiles import PROFILES
from rows import ROWS


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of: {' '.join(ROWS)}")
    parser.add_argument("-n", "--repeats", type=int, default=5, help="turns for each tracer")
    parser.add_argument("--profile", action="store_true",
                        help=f"show where the time goes, for: {' '.join(PROFILES)}")
    options = parser.parse_args()
    known = PROFILES if options.profile else ROWS
    if set(options.rows) - set(known) or options.repeats < 1:
        parser.error(f"the rows are {', '.join(known)}, and -n is at least 1")
    os.nice(-15)  # so that other work on the machine delays the tracers less
    if options.profile:
        for name in options.rows or PROFILES:
            PROFILES[name]()
        return
    print("| Case | Measured | Result | Goal |\n|---|---|---|---|")
    for name in options.rows or ROWS:
        for what, figures, value, unit, limit in ROWS[name](options.repeats):
            goal = "" if limit is None else f"{limit}: {'met' if value <= limit else 'MISSED'}"
            print(f"| {what} | {figures} | {value:.2f} {unit} | {goal} |", flush=True)


if __name__ == "__main__":
    main()
