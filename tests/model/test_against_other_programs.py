"""Metrics, kernels and exported models, checked against scikit-learn and LIBLINEAR."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from sklearn import datasets, metrics, svm


@pytest.fixture
def run(batchsvm_program, tmp_path):
    def run_in_folder(command, program=batchsvm_program):
        done = subprocess.run(
            [program, *command.split()], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run_in_folder


def save_libsvm(path, rows, labels):
    datasets.dump_svmlight_file(rows, labels, str(path), zero_based=False)


def save_classification(folder, classes):
    rows, labels = datasets.make_classification(
        600, 8, n_informative=4, n_classes=classes, flip_y=0.1, random_state=classes
    )
    rows = np.round(rows) * np.logspace(-2, 3, 8) + np.arange(8)
    labels = 3 * labels - 1
    save_libsvm(folder / "data.svm", rows, labels)
    return labels


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_equal_scikit_learns(run, tmp_path, classes):
    labels = save_classification(tmp_path, classes)
    run("train data.svm -o model.json --scale standard")
    ours = json.loads(run("evaluate data.svm -m model.json --json"))
    model = json.loads((tmp_path / "model.json").read_text())
    rows, _ = datasets.load_svmlight_file(str(tmp_path / "data.svm"))
    scores = rows @ np.transpose(model["coef"]) + model["intercept"]
    predicted = np.array(run("predict data.svm -m model.json").split(), dtype=int)

    names = np.unique(labels)
    average = {"pos_label": names[1], "average": "binary"} if classes == 2 else {"average": "macro"}
    expected = metrics.precision_recall_fscore_support(labels, predicted, **average)
    areas = [
        metrics.roc_auc_score(labels == name, column)
        for name, column in zip(names[1:] if classes == 2 else names, scores.T, strict=True)
    ]
    assert ours["confusion"] == metrics.confusion_matrix(labels, predicted).tolist()
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert [ours["precision"], ours["recall"], ours["f1"]] == pytest.approx(expected[:3])
    assert ours["auc"] == pytest.approx(np.mean(areas))
    by_class = metrics.precision_recall_fscore_support(labels, predicted)
    for key, values in zip(["precision", "recall", "f1", "rows"], by_class, strict=True):
        assert [one[key] for one in ours["per_class"]] == pytest.approx(values)
    assert [one["auc"] for one in ours["per_class"]][-len(areas) :] == pytest.approx(areas)


@pytest.mark.skipif(not shutil.which("liblinear-predict"), reason="needs liblinear-tools")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--scale minmax --intercept none",
        "--scale standard --loss squared-hinge --drop-insignificant 0.01",
        "--scale standard --class-weight 2=0",
    ],
)
def test_liblinear_gives_our_predictions(run, tmp_path, classes, options):
    save_classification(tmp_path, classes)
    run(f"train data.svm -o model.json {options}")
    run("export -m model.json --format liblinear -o model.txt")
    run("data.svm model.txt theirs.txt", program="liblinear-predict")
    assert (tmp_path / "theirs.txt").read_text() == run("predict data.svm -m model.json")


@pytest.mark.skipif(not shutil.which("liblinear-train"), reason="needs liblinear-tools")
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("-s 2", "--loss squared-hinge --intercept none"),
        ("-s 3 -B 1 -c 0.1", "--loss hinge --intercept penalized -C 0.1"),
        ("-s 5 -B 1", "--loss squared-hinge --penalty l1 --intercept penalized"),
        ("-s 11 -B 1", "--regression --epsilon 0.1 --intercept penalized"),
        ("-s 13 -p 0.5", "--regression --loss epsilon-insensitive --epsilon 0.5 --intercept none"),
    ],
)
def test_liblinears_flags_and_ours_give_one_model(run, tmp_path, theirs, ours):
    rows, labels = datasets.make_classification(200, 5, flip_y=0.2, random_state=0)
    save_libsvm(tmp_path / "data.svm", rows, 2 * labels - 1)
    run(f"-q -e 1e-8 {theirs} data.svm theirs.txt", program="liblinear-train")
    run(f"train data.svm -o model.json --tol 1e-10 {ours}")
    run("export -m model.json -o ours.txt")
    predictions = []
    for model in ("theirs.txt", "ours.txt"):
        run(f"data.svm {model} out.txt", program="liblinear-predict")
        predictions.append(np.loadtxt(tmp_path / "out.txt"))
    np.testing.assert_allclose(*predictions, atol=1e-2)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernels_come_close_to_the_exact_svc(run, tmp_path, kernel):
    rows, labels = datasets.make_moons(3000, noise=0.25, random_state=1)
    save_libsvm(tmp_path / "train.svm", rows[:1000], labels[:1000])
    save_libsvm(tmp_path / "test.svm", rows[1000:], labels[1000:])
    run(f"train train.svm -o model.json --kernel {kernel}")
    predicted = np.array(run("predict test.svm -m model.json").split(), dtype=int)
    exact = svm.SVC(kernel=kernel, coef0=1).fit(rows[:1000], labels[:1000])
    assert np.mean(predicted == exact.predict(rows[1000:])) > 0.995
