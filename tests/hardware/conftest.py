import pytest

from support import hardware


@pytest.fixture
def open_with_program(open_trace):
    """As open_trace, with the traced program at hand."""
    return lambda source: open_trace(source, symbols=hardware.FOLDER)
