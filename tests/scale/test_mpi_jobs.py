"""Real mpirun jobs, held against one process."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

SYNTHETIC = ["--synthetic", "noisy", "--rows", 30_000, "--cols", 12]


def write_shards(folder, sizes, nan_row=None):
    """Sorted by class, so the first and the last rank each see one class only."""
    random = np.random.default_rng(0)
    rows = sum(sizes)
    y = (np.arange(rows) >= rows // 2).astype(np.int64)
    x = ((random.normal(size=(rows, 8)) + 0.5 * y[:, None]) * np.arange(1, 9)).astype(np.float32)
    if nan_row is not None:
        x[nan_row, 3] = np.nan
    for name, array in {"x": x, "y": y}.items():
        (folder / name).mkdir()
        for number, part in enumerate(np.split(array, np.cumsum(sizes)[:-1])):
            np.save(folder / name / f"{number}.npy", part)
    return [folder / "x", "--labels", folder / "y"]


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_uneven_sorted_shards_reach_the_optimum_of_one_process(train, mpirun, tmp_path, ranks):
    job = [*write_shards(tmp_path, [5000, 7, 0, 1200]), "--scale", "standard", "--test-size", 0.2]
    job += ["--class-weight", "balanced", "--tol", 1e-8]
    alone = train(*job, "-o", tmp_path / "alone.json")
    shared = train(*job, "-o", tmp_path / "shared.json", launcher=mpirun(ranks))
    assert shared["converged"]
    assert shared["objective"] == pytest.approx(alone["objective"], rel=1e-8)
    np.testing.assert_allclose(shared["test"]["confusion"], alone["test"]["confusion"], atol=1)
    assert (shared["ranks"], shared["rows"]) == (ranks, alone["rows"])
    assert (shared["all_reduces"] > 0) == (shared["all_reduce_bytes"] > 0) == (ranks > 1)
    models = [json.loads((tmp_path / name).read_text()) for name in ("alone.json", "shared.json")]
    assert models[1]["classes"] == models[0]["classes"]
    np.testing.assert_allclose(models[1]["coef"], models[0]["coef"], atol=1e-3)


def test_a_rank_may_be_empty(train, mpirun, tmp_path):
    job = write_shards(tmp_path, [9, 11])
    shared = train(*job, launcher=mpirun(3))
    assert shared["objective"] == pytest.approx(train(*job)["objective"], rel=1e-4)


def test_sgd_nears_the_optimum_where_ranks_have_one_class(train, mpirun, tmp_path):
    job = write_shards(tmp_path, [4000, 2000])
    shared = train(*job, "--solver", "sgd", "--epochs", 8, launcher=mpirun(3))
    assert shared["objective"] == pytest.approx(train(*job)["objective"], rel=0.01)


@pytest.mark.parametrize(
    "job",
    [
        [*SYNTHETIC, "--memory-limit", "1M"],
        [*SYNTHETIC, "--solver", "sgd", "--learning-rate", 0.1, "--no-shuffle", "--epochs", 2],
        ["--synthetic", "sparse", "--rows", 2000, "--cols", 3000],
        ["--synthetic", "blobs", "--classes", 4, "--rows", 2000, "--cols", 2, "--cv", 3],
        [*SYNTHETIC, "--kernel", "rbf", "--components", 30],
    ],
    ids=["streamed", "textbook-sgd", "sparse", "classes", "kernel"],
)
def test_two_ranks_agree_with_one_process(train, mpirun, job):
    shared = train(*job, launcher=mpirun(2))
    assert shared["objective"] == pytest.approx(train(*job)["objective"], rel=1e-4)


def test_bad_input_on_one_rank_ends_the_job_with_the_cause(
    batchsvm_program, mpirun, start, tmp_path
):
    job = write_shards(tmp_path, [3000, 3000], nan_row=5990)
    process = start(*mpirun(3), batchsvm_program, "train", *job, "-o", tmp_path / "model.json")
    _, errors = process.communicate(timeout=30)
    assert process.returncode == 1
    assert errors.count("NaN") == 1
    assert not (tmp_path / "model.json").exists()


def test_a_file_that_one_rank_cannot_read_ends_the_job(batchsvm_program, mpirun, start, tmp_path):
    (tmp_path / "rows.csv").write_text("1,a\n2,b\n3,a\n4,b\n")
    (tmp_path / "empty").mkdir()
    job = [batchsvm_program, "train", "rows.csv", "-o", tmp_path / "model.json"]
    second = [":", "-n", 1, "--wdir", tmp_path / "empty", *job]
    process = start(*mpirun(1), "--wdir", tmp_path, *job, *second)
    _, errors = process.communicate(timeout=30)
    assert process.returncode == 1
    assert "rank 1" in errors
    assert "rows.csv" in errors
    assert not (tmp_path / "model.json").exists()


def test_a_killed_rank_ends_the_job_and_leaves_the_earlier_model(
    batchsvm_program, mpirun, start, wait_for_progress, tmp_path
):
    model = tmp_path / "model.json"
    model.write_text("earlier")
    job = ["--synthetic", "noisy", "--rows", 10**8, "--cols", 8, "--device", "cpu", "-o", model]
    job += ["--memory-limit", "100M", "--checkpoint", tmp_path / "saved"]
    process = start(*mpirun(2), batchsvm_program, "train", *job)
    wait_for_progress(process, tmp_path / "saved")
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    ranks = [int(pid) for task in threads for pid in (task / "children").read_text().split()]
    os.kill(max(ranks), signal.SIGKILL)
    _, errors = process.communicate(timeout=30)
    assert process.returncode != 0
    assert "signal 9" in errors
    assert model.read_text() == "earlier"


def test_the_program_does_not_link_mpi(batchsvm_program):
    assert "libmpi" not in subprocess.check_output(["ldd", batchsvm_program], text=True)
