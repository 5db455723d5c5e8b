"""Fixtures for every pytest folder."""

import os
import signal
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_configure():
    # The module of the default build, unless PYTHONPATH or an installed package offers one first.
    sys.path.append(str(ROOT / "build" / "python"))
    # A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def batchsvm_program():
    """The program under test: $BATCHSVM_PROGRAM, or else build/batchsvm."""
    program = Path(os.environ.get("BATCHSVM_PROGRAM", ROOT / "build" / "batchsvm")).resolve()
    if not program.is_file():
        pytest.fail(f"{program} does not exist: run ./dev build, or set BATCHSVM_PROGRAM")
    return program
