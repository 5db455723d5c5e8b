""".npy files, folders of them, and the commands that write data: generate and convert."""

import gzip
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def arrays(svm):
    """Small whole numbers, which every type holds exactly, saved as X.npy and y.npy."""
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 50)
    x = (random.integers(0, 5, (50, 3)) + y[:, None]).astype(np.float64)
    np.save("X.npy", x)
    np.save("y.npy", y)
    return x, y


def objective(svm, line, **options):
    return svm.json(f"train --tol 1e-7 {line}", **options)["objective"]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f4", ">f8", "i1", ">i2", "<i8", "u1", "<u4"])
def test_each_type_and_order_gives_the_same_fit(svm, arrays, dtype, order):
    np.save("other.npy", arrays[0].astype(dtype, order=order))
    expected = objective(svm, "X.npy --labels y.npy -o model.json")
    assert objective(svm, "other.npy --labels y.npy") == pytest.approx(expected)
    assert svm.scores("other.npy") == pytest.approx(svm.scores("X.npy"), abs=1e-5)


@pytest.mark.parametrize(
    "names", [[-1, 1], [0.2, 0.7], [9, 10], [70000, 2**40], ["no", "sí"], [b"a", b"bc"]]
)
def test_labels_come_back_as_they_were(svm, arrays, names):
    svm.train("X.npy --labels y.npy")
    numbers = [int(row[0]) for row in svm.predict("X.npy")]
    np.save("y.npy", np.array(names)[arrays[1]].reshape(-1, 1))
    texts = [name.decode() if isinstance(name, bytes) else str(name) for name in names]
    assert svm.train("X.npy --labels y.npy")["classes"] == texts
    assert svm.predict("X.npy") == [[texts[k]] for k in numbers]


def test_a_pipe_gzip_and_shards_give_the_fit_of_one_file(svm, write, arrays):
    expected = objective(svm, "X.npy --labels y.npy -o model.json")
    raw = Path("X.npy").read_bytes()
    assert objective(svm, "- --labels y.npy", stdin=raw) == pytest.approx(expected)
    write(gzip.compress(raw), "X.npy.gz")
    assert objective(svm, "X.npy.gz --labels y.npy") == pytest.approx(expected)
    Path("shards").mkdir()
    for number, rows in ((2, slice(0, 7)), (10, slice(7, 50))):
        np.save(f"shards/X_{number}.npy", arrays[0][rows])
        np.save(f"shards/y_{number}.npy", arrays[1][rows])
    assert objective(svm, "shards") == pytest.approx(expected)
    assert svm.scores("shards") == pytest.approx(svm.scores("X.npy"))


def test_weights_are_repeated_rows(svm, arrays):
    weights = np.arange(50) % 3
    np.save("w.npy", weights)
    expected = objective(svm, "X.npy --labels y.npy --weight w.npy")
    np.savetxt("repeated.csv", np.repeat(np.column_stack(arrays), weights, axis=0), delimiter=",")
    assert objective(svm, "repeated.csv") == pytest.approx(expected)
    np.savetxt(
        "weighted.csv", np.column_stack([*arrays, weights]), delimiter=",", header="a,b,c,y,w"
    )
    assert objective(svm, "weighted.csv --weight w") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("X.npy", np.zeros(50), "1 dimension"),
        ("X.npy", np.zeros((50, 2, 2)), "3 dimensions"),
        ("X.npy", np.zeros((50, 0)), "no columns"),
        ("X.npy", np.zeros((50, 3), complex), "type is '<c16'"),
        ("X.npy", np.zeros((50, 3), object), "type is '|O'"),
        ("X.npy", np.full((50, 3), "a"), "holds text"),
        ("X.npy", np.full((50, 3), np.nan), "NaN"),
        ("y.npy", np.zeros(49), "49 labels for the 50 rows"),
        ("y.npy", np.full((50, 2), 2), "2 must be 0 or 1"),
        ("y.npy", np.full(50, np.nan), "row 1: nan cannot be a label"),
        ("y.npy", np.linspace(0, 1, 50), "a measurement"),
    ],
)
def test_a_bad_array_is_refused_with_the_cause(svm, arrays, name, array, cause):
    np.save(name, array)
    message = svm.error("train X.npy --labels y.npy")
    assert f"{name}: " in message and cause in message


def test_a_cut_array_or_one_of_another_width_is_refused(svm, write, arrays):
    svm.train("X.npy --labels y.npy")
    assert "--labels" in svm.error("train X.npy", status=2)
    write(Path("X.npy").read_bytes()[:-1], "cut.npy")
    assert "cut off" in svm.error("predict cut.npy -m model.json")
    np.save("X.npy", arrays[0][:, :2])
    assert "has 2 columns, but the model takes 3" in svm.error("predict X.npy -m model.json")


@pytest.mark.parametrize(
    "kind", ["noisy", "separable", "imbalanced", "correlated", "unscaled", "sparse", "blobs"]
)
def test_generated_files_hold_the_synthetic_rows(svm, kind):
    shape = f"{kind} --rows 600 --cols 8 --seed 4"
    svm.train(f"--synthetic {shape}")
    expected = svm.json(f"evaluate -m model.json --synthetic {shape}")["confusion"]
    for files in ("X.npy --labels y.npy", "rows.csv", "rows.tsv", "rows.svm"):
        svm.run(f"generate --kind {shape} -o {files}")
        assert svm.json(f"evaluate -m model.json {files}")["confusion"] == expected
    written = np.loadtxt("rows.csv", np.float32, delimiter=",", skiprows=1)
    assert np.array_equal(written, np.column_stack([np.load("X.npy"), np.load("y.npy")]))


def test_generate_follows_the_seed_and_not_the_threads(svm):
    line = "generate --kind noisy --rows 3000 --cols 3 -o -"
    one = svm.run(line, "--threads", 1).stdout
    assert one == svm.run(line, "--threads", 3).stdout != svm.run(line, "--seed", 2).stdout


@pytest.mark.parametrize("limit", ["1G", "1M"])
@pytest.mark.parametrize("rows", ["noisy --cols 4 -o rows.csv", "sparse --cols 900 -o rows.svm"])
def test_a_converted_file_gives_the_same_model(svm, rows, limit):
    text = rows.split()[-1]
    svm.run(f"generate --rows 5000 --kind {rows}")
    assert "5000 rows" in svm.run(f"convert {text} -o rows.bsvm --memory-limit {limit}").stdout
    assert svm.train("rows.bsvm") == svm.train(text)
    assert svm.scores("rows.bsvm") == pytest.approx(svm.scores(text))
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "rows.bsvm", text]


def test_a_converted_table_keeps_names_categories_and_weights(svm, write, table):
    rows = [["w", "job", *table[0]]]
    rows += [[i % 3, "abc?"[i % 7 % 4], *row] for i, row in enumerate(table[1:])]
    rows[5][2] = "?"
    svm.run("convert -o data.bsvm --weight w", write(rows))
    assert svm.train("data.bsvm") == svm.train("data.csv --weight w")
    for flag in ("--test-size 0.2", "--cv 3"):
        assert "none can be held out" in svm.error(f"train data.bsvm {flag}")
    svm.run("convert -o other.bsvm --drop w", write([row for row in rows if row[1] != "a"]))
    assert "converted with other columns" in svm.error("predict other.bsvm -m model.json")
    assert "cut off" in svm.error("train", write(Path("data.bsvm").read_bytes()[:-99], "cut.bsvm"))


def test_libsvm_text_shows_a_model_of_an_array_where_its_indices_start(svm, write, arrays):
    svm.train("X.npy --labels y.npy")
    expected = svm.scores("X.npy")
    for base in (0, 1):
        lines = [" ".join(f"{j + base}:{v}" for j, v in enumerate(row)) for row in arrays[0]]
        text = "0 1:0\n" * 200_000 + "".join(f"0 {line}\n" for line in lines)
        assert svm.scores("-", stdin=text.encode())[-50:] == pytest.approx(expected)
    assert "--index-base" in svm.error("predict -m model.json", write("0 1:1 2:1\n", "new.svm"))
    assert svm.scores("new.svm --index-base 0") == svm.scores(write("0 2:1 3:1\n", "other.svm"))


def test_a_mapped_file_that_is_cut_short_ends_the_fit_with_one_line(svm):
    svm.run("generate --kind noisy --rows 50000 --cols 20 -o X.npy --labels y.npy")
    line = "train X.npy --labels y.npy --solver sgd --epochs 1e9 --early-stop 0 --device cpu"
    with subprocess.Popen([svm.path, *line.split()], stderr=subprocess.PIPE, text=True) as fit:
        try:
            while "X.npy" not in Path(f"/proc/{fit.pid}/maps").read_text():
                assert fit.poll() is None
            os.truncate("X.npy", 4096)
            message = fit.communicate(timeout=60)[1]
        finally:
            fit.kill()
    assert fit.returncode == 1 and message.count("\n") == 1
    assert message.startswith("batchsvm: X.npy: the file was cut short")
