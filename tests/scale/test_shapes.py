"""Very many of one thing, under a cap on memory and time. The benchmarks run all at full size."""

import pytest

from support import bulk
from support.db import SANITIZED

AT_FULL_SIZE = [] if SANITIZED else ["mappings", "forks", "jit-loads", "jit-lines"]


@pytest.mark.parametrize("name", bulk.SHAPES)
def test_the_answer_is_right(capped, tmp_path, name):
    build, count = bulk.SHAPES[name]
    trace = build(tmp_path, count if name in AT_FULL_SIZE else count // 10)
    assert capped(trace.path, trace.query, megabytes=600, **trace.options) == trace.rows
