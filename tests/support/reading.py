"""How much a piece of work reads, as the kernel counts it."""

import re
from pathlib import Path


def _so_far(counter):
    return int(re.search(rf"{counter}: (\d+)", Path("/proc/self/io").read_text())[1])


def _counted(counter, work):
    before = _so_far(counter)
    return work(), _so_far(counter) - before


def bytes_read_by(work):
    """What `work()` returns, and the bytes that the process read meanwhile."""
    return _counted("rchar", work)


def reads_by(work):
    """The same with the number of its calls to read."""
    return _counted("syscr", work)
