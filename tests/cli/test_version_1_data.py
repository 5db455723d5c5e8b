"""Converted files and models of tables that the first release wrote."""

from pathlib import Path

import pytest

FILES = Path(__file__).parent.parent / "data" / "version_1"


def test_a_model_encodes_a_table_as_it_did(svm):
    # It has a row counter, dates as categories, and the commonest category for a missing one.
    lines = (FILES / "scores.tsv").read_text().splitlines()
    expected = [float(line.split("\t")[1]) for line in lines]
    Path("model.json").write_bytes((FILES / "model.json").read_bytes())
    assert svm.scores("", FILES / "table.csv") == pytest.approx(expected)
    assert svm.scores("", FILES / "table.bsvm") == pytest.approx(expected)


def test_a_converted_table_keeps_its_schema_classes_and_weights(svm):
    model = svm.train("--loss hinge", FILES / "table.bsvm")
    assert model["classes"] == ["no", "yes"]
    assert [c["name"] for c in model["schema"]["columns"]] == ["row", "mass", "job", "day"]
    assert model["training"]["objective"] == pytest.approx(6.16361, rel=2e-4)


def test_converted_sparse_rows_are_those_of_their_text(svm):
    assert svm.train("", FILES / "rows.bsvm") == svm.train("", FILES / "rows.svm")
