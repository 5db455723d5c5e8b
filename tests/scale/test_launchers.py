"""Under any launcher, several processes make one job or an error, unless told not to join."""

import json
import subprocess

import pytest

JOB = ["--synthetic", "noisy", "--rows", "2000", "--cols", "5"]
SRUN = "SLURM_STEP_NUM_TASKS=2"


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("announcement", [[SRUN], []], ids=["srun", "prun"])
def test_a_launcher_that_speaks_only_pmix_makes_one_job(train, mpirun, announcement):
    launcher = [*mpirun(2), "env", "-u", "OMPI_COMM_WORLD_SIZE", *announcement]
    assert train(*JOB, launcher=launcher)["ranks"] == 2


@pytest.mark.usefixtures("mpirun")
@pytest.mark.parametrize(
    ("variables", "advice"),
    [([SRUN], "--mpi=pmix"), (["PMI_SIZE=2", "PMI_RANK=1"], "use the mpirun of")],
    ids=["srun-without-mpi", "another-mpi"],
)
def test_ranks_that_cannot_meet_write_no_model(batchsvm_program, tmp_path, variables, advice):
    command = ["env", *variables, batchsvm_program, "train", *JOB, "-o", tmp_path / "model.json"]
    refused = run(*command)
    assert refused.returncode == 1
    assert advice in refused.stderr
    assert not (tmp_path / "model.json").exists()
    assert run(*command, "--no-mpi").returncode == 0


@pytest.mark.parametrize(
    "variables", [["SLURM_NTASKS=2"], [SRUN, "SLURM_PTY_PORT=1"]], ids=["sbatch", "shell"]
)
def test_one_process_in_a_larger_allocation_fits_alone(train, variables):
    assert train(*JOB, launcher=["env", *variables])["ranks"] == 1


def test_separate_fits_are_refused_until_told_not_to_join(batchsvm_program, mpirun, tmp_path):
    def two_fits(*flags):
        first, second = (
            [batchsvm_program, "train", *JOB, "--tol", tol, "-o", tmp_path / f"{tol}.json", *flags]
            for tol in (0.1, 0.01)
        )
        return run(*mpirun(1), *first, ":", "-n", 1, *second)

    refused = two_fits()
    assert refused.returncode == 2
    assert all(words in refused.stderr for words in ("--tol 0.1", "--tol 0.01", "--no-mpi"))
    assert not list(tmp_path.iterdir())
    assert two_fits("--no-mpi").returncode == 0
    assert len(list(tmp_path.iterdir())) == 2


def test_ranks_may_differ_in_their_resources(batchsvm_program, mpirun):
    job = [batchsvm_program, "train", *JOB, "--json"]
    done = run(*mpirun(1), *job, "--threads", 1, ":", "-n", 1, *job, "--threads", 2)
    assert json.loads(done.stdout)["ranks"] == 2
