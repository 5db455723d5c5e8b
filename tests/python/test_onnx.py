"""ONNX Runtime gives our predictions, from skl2onnx's graph and from the program's."""

import subprocess

import batchsvm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from batchsvm import LinearSVC, LinearSVCCV, LinearSVR
from skl2onnx import to_onnx
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

X, Y = batchsvm.make_synthetic("blobs", 300, 4, classes=3)
LABELS = {
    "numbers": Y * 10 - 10,
    "words": np.array(["ant", "bée", "cat"])[Y],
    "codes": np.array(["01", "2"])[Y % 2],
    "fractions": np.array([0.2, 0.7])[Y % 2],
    "booleans": Y == 1,
    "several": np.c_[Y == 0, X[:, 0] > 0].astype(int),
}


def run(graph, inputs):
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


@pytest.fixture
def program(batchsvm_program, tmp_path):
    return lambda line: subprocess.run(
        [batchsvm_program, *line.split()], cwd=tmp_path, capture_output=True
    )


@pytest.fixture(params=["skl2onnx", "program"])
def export(request, program, tmp_path):
    def by_program(model, rows):
        model.save(tmp_path / "model.json")
        done = program(f"export -m model.json --format onnx --precision {rows.dtype}")
        assert done.returncode == 0, done.stderr
        return onnx.load_model_from_string(done.stdout)

    return to_onnx if request.param == "skl2onnx" else by_program


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("probability", [False, True])
def test_a_classifier(export, labels, probability):
    model = LinearSVC(probability=probability, scale="standard").fit(X, LABELS[labels])
    rows = np.r_[X, 1e6 * X[:5]]
    outputs = run(export(model, rows), {"X": rows})
    assert outputs["label"].tolist() == model.predict(rows).tolist()
    np.testing.assert_allclose(outputs["scores"].squeeze(), model.decision_function(rows), 1e-6)
    assert ("probabilities" in outputs) == probability
    if probability:
        np.testing.assert_allclose(outputs["probabilities"], model.predict_proba(rows), atol=1e-6)


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-6), (np.float64, 1e-12)])
def test_a_regressor(export, dtype, error):
    rows = X.astype(dtype)
    model = LinearSVR().fit(rows, Y + 5.0)
    predicted = run(export(model, rows), {"X": rows})["prediction"]
    assert predicted.dtype == dtype
    np.testing.assert_allclose(predicted[:, 0], model.predict(rows), error)


def test_a_pipeline_and_a_frame():
    pipeline = make_pipeline(StandardScaler(), LinearSVCCV([1])).fit(X, Y)
    assert run(to_onnx(pipeline, X), {"X": X})["label"].tolist() == pipeline.predict(X).tolist()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = LinearSVC().fit(frame, Y)
    outputs = run(to_onnx(model, frame), {name: frame[[name]].to_numpy() for name in frame})
    assert outputs["label"].tolist() == model.predict(frame).tolist()


def test_a_tables_gaps_are_filled(program, tmp_path):
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    pd.DataFrame(rows, columns=list("abcd")).assign(y=Y).to_csv(tmp_path / "t.csv", index=False)
    program("train t.csv -o model.json")
    program("export -m model.json --format onnx -o model.onnx")
    labels = run(onnx.load(tmp_path / "model.onnx"), {"X": rows})["label"]
    assert labels.tolist() == list(map(int, program("predict t.csv -m model.json").stdout.split()))


@pytest.mark.parametrize(("flags", "reason"), [("--drop b --kernel rbf", b"rbf"), ("", b"'b'")])
def test_what_needs_more_than_numbers_is_refused(program, tmp_path, flags, reason):
    pd.DataFrame({"a": X[:, 0], "b": LABELS["words"], "y": Y}).to_csv(
        tmp_path / "t.csv", index=False
    )
    program(f"train t.csv {flags} -o model.json")
    refused = program("export -m model.json --format onnx -o model.onnx")
    assert refused.returncode == 1
    assert reason in refused.stderr
    assert not (tmp_path / "model.onnx").exists()
