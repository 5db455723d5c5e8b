"""Runs the program in a folder of its own, as a user would."""

import json
import random
import subprocess
from pathlib import Path

import pytest


class Program:
    """Each method takes a command line without the program's name; `stdin` is bytes."""

    def __init__(self, path):
        self.path = path

    def run(self, line, *words, stdin=b"", status=0, **options):
        command = [self.path, *line.split(), *map(str, words)]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def json(self, line, *words, **options):
        return json.loads(self.run(line, *words, "--json", **options).stdout)

    def error(self, line, *words, status=1, **options):
        """The one line that a failed command prints."""
        done = self.run(line, *words, status=status, **options)
        assert done.stdout == ""
        assert done.stderr.startswith("batchsvm: ") and done.stderr.count("\n") == 1
        return done.stderr

    def train(self, line, *words, **options):
        """Writes model.json, and returns what it holds."""
        self.run(f"train -o model.json {line}", *words, **options)
        return json.loads(Path("model.json").read_text())

    def weights(self, line, *words, **options):
        model = self.train(line, *words, **options)
        return model["coef"], model["intercept"]

    def predict(self, line, *words, **options):
        """The cells of each line that model.json gives."""
        done = self.run(f"predict -m model.json {line}", *words, **options)
        return [row.split("\t") for row in done.stdout.splitlines()]

    def scores(self, line, *words, **options):
        return [float(row[1]) for row in self.predict(line, *words, "--scores", **options)]


@pytest.fixture
def svm(batchsvm_program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Program(batchsvm_program)


@pytest.fixture
def write(svm):
    """Saves text, bytes or rows of cells, with no change to line ends, and returns the name."""

    def save(content, name="data.csv"):
        if isinstance(content, list):
            content = "".join(",".join(map(str, row)) + "\n" for row in content)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return save


@pytest.fixture
def table():
    """A header and 60 rows of text cells: three numbers, and a label that overlaps."""
    draw = random.Random(1)
    rows = [["height", "mass", "age", "sick"]]
    for i in range(60):
        numbers = [f"{draw.gauss(i % 2 * shift, 1):.2f}" for shift in (2, -1, 0)]
        rows.append([*numbers, ["no", "yes"][i % 2]])
    return rows


@pytest.fixture
def trained(svm, write, table):
    """The model of `table`, with both saved: model.json and data.csv."""
    return svm.train(write(table))
