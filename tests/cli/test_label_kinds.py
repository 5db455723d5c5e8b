"""Targets, several labels a row and groups, from each kind of file."""

import csv
import random

import numpy as np
import pytest

DRAW = random.Random(0)
X = np.array([[round(DRAW.gauss(0, 1), 3) for _ in range(3)] for _ in range(80)])
TARGETS = (X @ [1, -2, 0.5] + 10).round(4)
ON = X > 0.3


def pairs(row, base=1):
    return " ".join(f"{j + base}:{value}" for j, value in enumerate(row))


def listed(on, between=","):
    return between.join(str(label) for label in np.flatnonzero(on))


def libsvm(labels, base=1):
    return "".join(f"{label} {pairs(row, base)}\n" for label, row in zip(labels, X, strict=True))


def table(labels):
    return [["a", "b", "c", "y"], *([*row, label] for row, label in zip(X, labels, strict=True))]


@pytest.fixture
def targets(write):
    np.save("X.npy", X)
    np.save("y.npy", TARGETS)
    return [write(table(TARGETS)), write(libsvm(TARGETS), "data.svm"), "X.npy --labels y.npy"]


@pytest.fixture
def lists(write):
    np.save("X.npy", X)
    np.save("y.npy", ON)
    return [
        write(libsvm(map(listed, ON)), "data.txt"),
        write(libsvm(listed(on, ", ") for on in ON), "spaced.txt"),
        write("80 3 3\n" + libsvm(map(listed, ON), 0), "header.txt"),
        write(table(f'"{listed(on)}"' for on in ON)) + " --multilabel",
        write(table(f'"[{listed(on, ", ")}]"' for on in ON), "python.csv") + " --multilabel",
        "X.npy --labels y.npy",
    ]


def test_targets_are_read_from_every_format(svm, targets):
    for source in targets:
        svm.run(f"convert {source} --regression -o data.bsvm")
        for data in (f"{source} --regression", "data.bsvm"):
            svm.train(f"{data} -C 100")
            rows = data.removesuffix(" --regression")
            assert [float(p) for [p] in svm.predict(rows)] == pytest.approx(TARGETS, abs=0.01)
            assert svm.json(f"evaluate {rows} -m model.json")["rmse"] < 0.01
    assert "predicts a number" in svm.error("predict data.csv -m model.json --top 2", status=2)


@pytest.mark.parametrize("bad", ["inf", "nan", "cheap"])
def test_a_target_that_is_not_finite_is_an_error_with_its_line(svm, write, bad):
    labels = [*TARGETS[:9], bad, *TARGETS[10:]]
    assert "line 11: " in svm.error("train --regression", write(table(labels)))
    assert "line 10: " in svm.error("train --regression", write(libsvm(labels), "data.svm"))


def test_several_labels_are_read_from_every_format(svm, lists):
    for source in lists:
        svm.run(f"convert {source} -o data.bsvm")
        for data in (source, "data.bsvm"):
            assert svm.train(f"{data} -C 1000")["classes"] == ["0", "1", "2"]
            rows = data.removesuffix(" --multilabel")
            assert svm.predict(rows) == [[listed(on)] for on in ON]
            assert svm.json(f"evaluate {rows} -m model.json")["micro_f1"] == 1
    scores = np.array([line[1:] for line in svm.predict("data.bsvm --scores")], float)
    assert svm.predict("data.bsvm --threshold 9") == [[listed(row > 9)] for row in scores]
    assert svm.predict("data.bsvm --top 1") == [[str(row.argmax())] for row in scores]


def test_a_header_must_have_its_rows(svm, write):
    write("81 3 3\n" + libsvm(map(listed, ON), 0), "cut.txt")
    assert "promises 81 rows, but it has 80" in svm.error("train cut.txt")


def test_groups_stay_together_from_a_table_an_array_and_a_converted_file(svm, write):
    # The label is that of the group, and the only feature names the group.
    groups = np.arange(200) // 10
    write([["g", "name", "y"], *([g, f"g{g}", g % 2] for g in groups)])
    np.save("X.npy", np.eye(20)[groups])
    np.save("y.npy", groups % 2)
    np.save("g.npy", groups)
    svm.run("convert data.csv --group g -o data.bsvm")
    assert svm.json("train data.csv --drop g --cv 4")["cv"]["accuracy"] == 1
    for data in ("data.csv --group g", "X.npy --labels y.npy --group g.npy", "data.bsvm"):
        assert svm.json(f"train {data} --cv 4")["cv"]["accuracy"] < 0.7


def test_lists_in_a_table_are_not_taken_for_classes(svm, write):
    write(table(f'"{listed([i >> k & 1 for k in range(5)]) or 0}"' for i in range(80)))
    assert "add --multilabel" in svm.error("train data.csv --label y")


def test_a_row_with_no_label_keeps_its_line_in_a_csv_file(svm, lists):
    svm.train("data.txt -C 1000")
    svm.run("predict data.txt -m model.json -o out.csv")
    with open("out.csv", newline="") as file:
        assert list(csv.reader(file)) == [[listed(on)] for on in ON]
