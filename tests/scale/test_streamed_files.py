"""Files that are larger than --memory-limit, through the program."""

import subprocess

import pytest


@pytest.mark.parametrize(("kind", "cols"), [("unscaled", 20), ("sparse", 5000)])
def test_a_streamed_file_gives_the_optimum_of_a_resident_one(
    batchsvm_program, train, tmp_path, kind, cols
):
    def run(*arguments):
        subprocess.run(list(map(str, [batchsvm_program, *arguments, "--quiet"])), check=True)

    run("generate", "--kind", kind, "--rows", 20_000, "--cols", cols, "-o", tmp_path / "text.svm")
    run("convert", tmp_path / "text.svm", "-o", tmp_path / "data.bsvm")
    job = [tmp_path / "data.bsvm", "--test-size", 0.2, "--class-weight", "1=2"]
    resident, streamed = train(*job), train(*job, "--memory-limit", "1M")
    assert (resident["streamed"], streamed["streamed"]) == (False, True)
    assert streamed["converged"]
    assert streamed["objective"] == pytest.approx(resident["objective"], rel=1e-4)
    assert streamed["test"]["accuracy"] == pytest.approx(resident["test"]["accuracy"], abs=0.005)


def test_a_file_of_four_times_the_limit_is_trained_within_it(batchsvm_program, train, tmp_path):
    x, y, peak = tmp_path / "x.npy", tmp_path / "y.npy", tmp_path / "peak"
    shape = ["--kind", "noisy", "--rows", "2000000", "--cols", "32"]
    subprocess.run([batchsvm_program, "generate", *shape, "-o", x, "--labels", y], check=True)
    limit = x.stat().st_size // 4
    measured = ["time", "--format=%M", f"--output={peak}"]
    fit = train(x, "--labels", y, "--memory-limit", limit, launcher=measured)
    x.unlink()
    assert fit["converged"]
    assert int(peak.read_text()) * 1024 <= limit
