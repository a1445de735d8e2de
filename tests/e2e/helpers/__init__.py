"""What the end-to-end tests share: building programs, running them, and reading reports."""
from .code import probed_addresses, symbols
from .machine import CBTRACE, IN_GUEST, PATIENCE, ROOT, can_trace, wait_until
from .processes import Process, Target, Tracer, cbtrace
from .programs import PROGRAMS, build, build_library
from .report import SCHEMA, Report, functions, total
from .timing import timing

__all__ = [
    "CBTRACE", "IN_GUEST", "PATIENCE", "PROGRAMS", "ROOT", "SCHEMA", "Process", "Report", "Target",
    "Tracer", "build", "build_library", "can_trace", "cbtrace", "functions", "probed_addresses",
    "symbols", "timing", "total", "wait_until",
]
