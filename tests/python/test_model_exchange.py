"""Models and synthetic rows move both ways between Python and the command line."""

import json
import pickle
import subprocess
from pathlib import Path

import batchsvm
import numpy as np
import pandas as pd
import pytest
from batchsvm import LinearSVC

X, Y = batchsvm.make_synthetic("blobs", 300, 3, classes=3, dtype=np.float64)
TABLE = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=np.array(["ant", "bee", "cat"])[Y])


@pytest.fixture
def run(batchsvm_program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: subprocess.check_output([batchsvm_program, *line.split()], text=True)


def test_both_make_the_same_rows_and_the_same_model(run):
    run("generate --kind correlated --rows 5000 --cols 7 --seed 4 -o X.npy --labels y.npy")
    rows, labels = batchsvm.make_synthetic("correlated", 5000, 7, seed=4)
    np.testing.assert_array_equal(np.load("X.npy"), rows)
    np.testing.assert_array_equal(np.load("y.npy"), labels)
    run("train X.npy --labels y.npy -o model.json")
    loaded, fitted = batchsvm.load_model("model.json"), LinearSVC().fit(rows, labels)
    np.testing.assert_array_equal(loaded.coef_, fitted.coef_)
    np.testing.assert_array_equal(loaded.predict(rows), fitted.predict(rows))


@pytest.mark.parametrize("options", [{}, {"kernel": "rbf", "scale": "minmax"}])
def test_the_program_applies_a_python_model_by_column_name(run, options):
    features = TABLE[["a", "b", "c"]]
    model = LinearSVC(**options).fit(features, TABLE["kind"])
    model.save("model.json")
    TABLE[["c", "kind", "a", "b"]].to_csv("table.csv", index=False)
    assert run("predict table.csv -m model.json").split() == model.predict(features).tolist()
    metrics = json.loads(run("evaluate table.csv -m model.json --json"))
    assert metrics["accuracy"] == pytest.approx(model.score(features, TABLE["kind"]))


@pytest.mark.filterwarnings("ignore:missing cells")
@pytest.mark.parametrize("messy", [False, True])
def test_python_applies_a_table_model_to_the_raw_frame(run, messy):
    table = TABLE.copy()
    if messy:
        table.insert(1, "colour", np.array(["red", "green, pale", "blue"])[np.arange(300) % 3])
        table.loc[::7, "a"] = np.nan
    table.to_csv("table.csv", index=False)
    run("train table.csv -C 0.5 --calibrate -o model.json")
    model = batchsvm.load_model("model.json")
    assert (model.C, model.classes_.tolist()) == (0.5, ["ant", "bee", "cat"])
    shuffled = table.iloc[:, ::-1]
    assert model.predict(shuffled).tolist() == run("predict table.csv -m model.json").split()
    lines = run("predict table.csv -m model.json --scores --probabilities").splitlines()
    ours = np.c_[model.decision_function(shuffled), model.predict_proba(shuffled)]
    np.testing.assert_allclose(ours, np.loadtxt(lines, usecols=range(1, 7)), atol=1e-5)
    with pytest.raises(ValueError, match=r"\bb\b"):
        model.predict(table.drop(columns="b"))


@pytest.mark.parametrize(
    "classes",
    [
        *map(np.array, [(-1, 1), (0.2, 0.7), (1.0, 2.0), (False, True), ("no", "yes")]),
        *map(
            np.array,
            [("01", "02"), ("1", "2"), ("False", "True"), ("1.1", "1.10"), (b"a", b"\xff")],
        ),
        np.array([3, 200], np.uint8),
        np.array([0.1, 0.3], np.float32),
        np.array([1, 2], object),
        np.array(["1", "2"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
    ids=repr,
)
def test_labels_keep_their_type_in_a_file(tmp_path, classes):
    model = LinearSVC().fit(X, classes[Y % 2])
    model.save(tmp_path / "model.json")
    predicted = batchsvm.load_model(tmp_path / "model.json").predict(X)
    np.testing.assert_array_equal(predicted, model.predict(X), strict=True)
    assert type(predicted[0]) is type(classes[0])


@pytest.mark.parametrize(
    ("written", "loaded"), [(("+1", "-1"), [-1, 1]), (("01", "02"), ["01", "02"])]
)
def test_the_programs_labels_are_numbers_unless_they_are_codes(run, written, loaded):
    TABLE.assign(kind=np.array(written)[Y % 2]).to_csv("table.csv", index=False)
    run("train table.csv --label kind -o model.json")
    assert batchsvm.load_model("model.json").classes_.tolist() == loaded


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickle_of_version_0_1_opens():
    model = pickle.loads(Path(__file__).with_name("version_0_1.pickle").read_bytes())
    assert model.predict([[0], [3]]).tolist() == ["low", "high"]
    np.testing.assert_allclose(model.coef_, [[-2]], 1e-3)
    assert model.fit(X, Y).loss_ == "hinge"


def test_file_errors_are_ordinary_ones(tmp_path):
    with pytest.raises(FileNotFoundError):
        batchsvm.load_model(tmp_path / "absent.json")
    with pytest.raises(OSError, match="absent"):
        LinearSVC().fit(X, Y).save(tmp_path / "absent" / "model.json")
    (tmp_path / "cut.json").write_bytes(b'{"format_version": 1, "classes": ["\xff')
    with pytest.raises(ValueError, match="cut.json"):
        batchsvm.load_model(tmp_path / "cut.json")
