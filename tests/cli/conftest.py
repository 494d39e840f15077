"""Fixtures for the command's tests."""

import pytest

from support.program import Program

SECOND = 10**9


@pytest.fixture
def shop(tmp_path):
    """A trace of two processes over ten seconds, in which every sample weighs a millisecond."""
    program = Program(tmp_path)
    data = program.data
    data.event("cpu-clock:u")
    faults = data.event("page-faults", config=2)
    data.comm("server", pid=100, time=0)
    data.comm("worker-1", pid=100, tid=101, time=0)
    data.comm("backup", pid=200, time=0)
    for second, count, stack, where in [
        (0, 50, "main serve parse", {}),
        (2, 30, "main serve render alloc", {}),
        (4, 15, "start work alloc", {"tid": 101}),
        (10, 5, "main copy", {"pid": 200}),
    ]:
        for _ in range(count):
            program.run(stack, period=10**6, time=second * SECOND, **where)
    program.run("main copy", pid=200, event=faults, period=7, time=10 * SECOND)
    (tmp_path / "shop.data").write_bytes(bytes(program))
    return tmp_path / "shop.data"
