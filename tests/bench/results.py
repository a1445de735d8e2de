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


def estimate(what, cbtrace, measured, limit=None):
    """The factor by which the report's own figure is off, in either direction."""
    result = versus(f"{what}: own estimate", min(cbtrace.estimates), "measured", measured, limit)
    return result._replace(value=max(abs(result.value), abs(1 / result.value)), unit="× off")
