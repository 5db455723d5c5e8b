"""Helpers for tests that run whole jobs."""

import json
import os
import shutil
import subprocess
import time

import pytest


@pytest.fixture(scope="session")
def train(batchsvm_program):
    """Runs `batchsvm train` to its end, behind any launcher, and returns its JSON."""

    def run(*arguments, launcher=()):
        command = [*launcher, batchsvm_program, "train", *arguments, "--json", "--device", "cpu"]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=100)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def mpirun(batchsvm_program):
    """Gives the launcher for that many ranks, which talk through shared memory alone."""
    if not shutil.which("mpirun") or not (batchsvm_program.parent / "batchsvm_mpi.so").exists():
        if os.environ.get("BATCHSVM_REQUIRE_MPI"):
            pytest.fail("MPI is required, but mpirun or the program's MPI module is missing")
        pytest.skip("needs Open MPI")
    settings = {
        "pml": "ob1",
        "btl": "self,vader",
        "mpi_yield_when_idle": "1",
        "odls_base_sigkill_timeout": "0",
    }
    flags = [word for setting in settings.items() for word in ("--mca", *setting)]
    return lambda ranks: ["mpirun", "--allow-run-as-root", "--oversubscribe", *flags, "-n", ranks]


@pytest.fixture
def start():
    """Starts a command, and ends it after the test if it is still running."""
    processes = []

    def run(*command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen(list(map(str, command)), text=True, **pipes))
        return processes[-1]

    yield run
    for process in processes:
        process.terminate()
        process.communicate(timeout=30)


@pytest.fixture(scope="session")
def wait_for_progress():
    """Waits until a running job's checkpoint holds more than its header."""

    def wait(process, checkpoint):
        deadline = time.monotonic() + 60
        while not (checkpoint.exists() and checkpoint.stat().st_size > 100):
            assert process.poll() is None, process.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.001)

    return wait
