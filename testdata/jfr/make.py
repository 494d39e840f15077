"""Writes the small recordings beside it. Those of a real JVM are in recorded/."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(1, str(HERE.parents[1] / "tests"))

from support import jfr  # noqa: E402

later = jfr.varied(start=jfr.START + 10**9, ticks_per_second=10**6, first_id=200, first_key=2**40)
(HERE / "two_chunks.jfr").write_bytes(bytes(jfr.varied()) + bytes(later))
(HERE / "unfinished.jfr").write_bytes(jfr.varied().encoded(finished=False, described_first=True))
