"""What predict writes: kept columns, the best classes and thresholds."""

import csv
import random
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def three(svm, write):
    """A calibrated model of three classes, with its rows in data.csv."""
    draw = random.Random(0)
    rows = [
        [f"r{i}", draw.gauss(i % 3, 1), draw.gauss(i % 3 == 1, 1), "abc"[i % 3]] for i in range(90)
    ]
    svm.train(write([["id", "u", "v", "y"], *rows]), "--calibrate")


def test_kept_columns_come_first_under_a_header(svm, three):
    plain = svm.predict("data.csv --scores --probabilities")
    header, *lines = svm.predict("data.csv --scores --probabilities --keep y,id,2")
    names = [f"{kind}_{label}" for kind in ("score", "probability") for label in "abc"]
    assert header == ["y", "id", "u", "prediction", *names]
    rows = [line.split(",") for line in Path("data.csv").read_text().splitlines()[1:]]
    assert lines == [[r[3], r[0], r[1], *line] for r, line in zip(rows, plain, strict=True)]
    assert "no column 'name'" in svm.error("predict data.csv -m model.json --keep name")


def test_kept_cells_stay_with_their_rows_over_many_chunks(svm, write, trained):
    write(
        [["n", "height", "mass", "age"], *([i, i % 5 - 1, 0, 0] for i in range(99_999))], "new.csv"
    )
    header, *lines = svm.predict("new.csv --keep n --scores --threads 3")
    assert header == ["n", "prediction", "score"]
    assert lines == [[str(i), *lines[i % 5][1:]] for i in range(99_999)]


def test_kept_text_stays_text_in_a_spreadsheet(svm, write, table, trained):
    notes = ["=1+1", "@home", 'say "hi",\nthen go', "-2.5", "007"]
    with open("new.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [n, *row] for n, row in zip(["+note", *notes], table, strict=False)
        )
    svm.run("predict new.csv -m model.json --keep +note -o out.csv")
    with open("out.csv", newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["'+note", "'=1+1", "'@home", *notes[2:]]
    assert len(svm.predict("new.csv --keep +note")) == 6


def test_top_gives_the_best_classes_with_their_scores_and_probabilities(svm, three):
    every = svm.predict("data.csv --scores --probabilities")
    header, *best = svm.predict("data.csv --scores --probabilities --top 2 --keep id")
    assert header[1:] == [
        f"{n}_{k}" for n in ("prediction", "score", "probability") for k in (1, 2)
    ]
    for line, top in zip(every, best, strict=True):
        order = sorted(range(3), key=lambda k, line=line: -float(line[1 + k]))[:2]
        assert top[1:] == [cells[k] for cells in ("abc", line[1:4], line[4:]) for k in order]
    assert {len(line) for line in svm.predict("data.csv --top 9")} == {3}
    assert "two classes" in svm.error("predict data.csv -m model.json --threshold 1", status=2)


def test_a_threshold_moves_the_line_between_two_classes(svm, trained):
    scores = svm.scores("data.csv")
    for threshold in (-1.5, 0, 2):
        expected = [["yes" if score > threshold else "no"] for score in scores]
        assert svm.predict(f"data.csv --threshold={threshold}") == expected
    assert svm.predict("data.csv --top 1") == svm.predict("data.csv")


def test_dev_stdout_is_standard_output(svm, trained):
    for line in ("train data.csv", "convert data.csv"):
        outputs = []
        for name in ("-", "/dev/stdout"):
            with open("out", "wb") as file:
                subprocess.run([svm.path, *line.split(), "-o", name], stdout=file, check=True)
            outputs.append(Path("out").read_bytes())
        assert outputs[0] == outputs[1]
