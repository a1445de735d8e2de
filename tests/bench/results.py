"""A line of the benchmark's table."""
from typing import NamedTuple


class Result(NamedTuple):
    what: str
    figures: str
    value: float
    unit: str
    limit: float = None


def versus(what, ours, name, theirs, limit):
    return Result(what, f"{ours / 1000:.2f} µs; {name} {theirs / 1000:.2f} µs", ours / theirs,
                  f"× {name}", limit)


def estimate(what, cbtrace, measured):
    return versus(f"{what}: own estimate", min(cbtrace.estimates), "measured", measured, None)
