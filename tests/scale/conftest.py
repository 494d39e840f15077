"""Fixtures of the scale tests."""

import resource
import shutil

import pytest

from support import db


@pytest.fixture
def capped(tmp_path):
    """capped(path, sql, megabytes=, seconds=, **options): the shell's rows, or else its error.

    The caps are on address space and CPU time. They catch a blow-up, and are no measure of speed.
    """

    def capped(path, sql, megabytes=300, seconds=30, stack=None, descriptors=None, **options):
        def set_caps():
            resource.setrlimit(resource.RLIMIT_CPU, [seconds * (5 if db.SANITIZED else 1)] * 2)
            if not db.SANITIZED:  # AddressSanitizer needs its whole address space.
                resource.setrlimit(resource.RLIMIT_AS, [megabytes << 20] * 2)
            if stack:
                resource.setrlimit(resource.RLIMIT_STACK, [stack] * 2)
            if descriptors:
                resource.setrlimit(resource.RLIMIT_NOFILE, [descriptors] * 2)

        create = db.create_statement(path, **options)
        done = db.shell(create, sql, preexec_fn=set_caps, check=False)
        assert done.returncode >= 0 and "Sanitizer" not in done.stderr, done.stderr
        if done.returncode:
            return done.stderr
        return [
            tuple(int(cell) if cell.isdigit() else cell for cell in line.split("|"))
            for line in done.stdout.splitlines()
        ]

    yield capped
    shutil.rmtree(tmp_path)  # pytest would keep these large files.
