"""Compares a verdict with the truth. docs/score.md gives the rules in words."""
import re

RIGHT, PARTLY, UNKNOWN, WRONG = GRADES = "right", "partly right", "unknown", "wrong"
UNGRADED = "not graded"

HOST = {"steal", "idle_exit"}
# What can befall a healthy program without a fault of its own.
OUTSIDE = HOST | {"tracer", "preempted", "no_realtime", "irq", "kernel", "rt_throttling",
                  "unexplained"}
# As risks, these say that something is already amiss.
ALARMING_RISKS = {"starved", "denormals"}
# Kinds that are true of a fault, but say less.
BROADER = {
    "denormals": {"slow_code"},
    "lock": {"waiting"},
    "overload": {"slow_code", "waiting"},
}
PERIOD_TOLERANCE = 0.02


def went_as_planned(case, misses):
    """By the program's own count alone."""
    return misses >= case.bites if case.kinds else misses == 0


def grade_problem(case, problem):
    blame = problem["blame"] or {}
    named = " ".join(filter(None, map(blame.get, ["name", "comm", "module", "function"])))
    exact = re.search(case.blame, named)
    if problem["kind"] in case.kinds:
        if exact:
            return RIGHT
        return PARTLY if not named or case.around and re.search(case.around, named) else WRONG
    broader = any(problem["kind"] in BROADER.get(kind, ()) for kind in case.kinds)
    return PARTLY if broader and exact else WRONG


def grade_faulty(case, verdict):
    def has_right(problems):
        return any(grade_problem(case, problem) == RIGHT for problem in problems)

    problems = [problem for problem in verdict["problems"] if problem["kind"] not in HOST]
    if not problems:
        if has_right(verdict["risks"]):
            return RIGHT if case.risk_suffices else PARTLY
        return UNKNOWN if verdict["status"] == "unknown" else WRONG
    if problems[0]["kind"] == "unexplained":
        return PARTLY if has_right(problems) else UNKNOWN
    grade = grade_problem(case, problems[0])
    return PARTLY if grade == RIGHT and problems[0] is not verdict["problems"][0] else grade


def periods_ms(report):
    found = {entry["period_ns"] for root in report["roots"] for entry in [root, *root["periods"]]}
    found |= {pipeline["frame_ns"] for pipeline in report["pipelines"]}
    return sorted(period / 1e6 for period in found if period)


def grade_healthy(case, report, misses, stretch):
    verdict = report["verdict"]
    kinds = {problem["kind"] for problem in verdict["problems"]}
    if kinds - (OUTSIDE if misses else HOST):
        return WRONG
    if misses and (kinds - HOST or not kinds):
        return UNGRADED
    if any(risk["kind"] in ALARMING_RISKS for risk in verdict["risks"]):
        return WRONG
    found = periods_ms(report)
    if not case.periods or any(abs(period / (true * stretch) - 1) <= PERIOD_TOLERANCE
                               for period in found for true in case.periods):
        return RIGHT
    return PARTLY if found else UNKNOWN


def grade_refusal(case, message):
    if case.refusal and re.search(case.refusal, message):
        return RIGHT
    return WRONG if "idle" in message else UNKNOWN


def grade(case, truth, report):
    """REPORT is cbtrace's JSON, or None if it made none."""
    misses = truth["misses"]
    if case.kinds and not went_as_planned(case, misses):
        return UNGRADED
    if report is None:
        return grade_refusal(case, truth["refusal"])
    if case.kinds:
        return grade_faulty(case, report["verdict"])
    return grade_healthy(case, report, misses, truth["stretch"])


def passes(grades):
    """A run that could not be graded counts against the 90%."""
    return WRONG not in grades and 10 * grades.count(RIGHT) >= 9 * len(grades)
