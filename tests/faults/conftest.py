"""Fixtures of the fault tests."""

import os
import subprocess

import pytest

from support import db


@pytest.fixture(scope="session")
def every():
    """every(n): one fault in n is tried, or each one under `make test-faults`."""
    return lambda usual: 1 if os.environ.get("PROFIMPORT_EXHAUSTIVE") else usual


@pytest.fixture(scope="session")
def host():
    """host(name, lines, *arguments): runs a program of this folder; returns the numbers that it
    prints."""

    def host(name, lines, *arguments):
        done = subprocess.run(
            [db.EXTENSION.parent / "tests/faults" / name, db.EXTENSION, *map(str, arguments)],
            input="\n".join(lines),
            env={**os.environ, "ASAN_OPTIONS": "detect_leaks=1"},
            capture_output=True,
            text=True,
            errors="replace",
        )
        assert done.returncode == 0, done.stderr[:6000]
        return [int(word) for word in done.stdout.split()]

    return host
