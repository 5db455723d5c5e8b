"""pandas, Polars and Arrow tables go through the encoder that files do."""

import json
import subprocess
import warnings

import batchsvm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from batchsvm import DataWarning, LinearSVC

ROWS = 300
KINDS = {
    "pandas": lambda frame: frame,
    "pandas objects": lambda frame: frame.astype({"plan": object, "note": object}),
    "pandas categories": lambda frame: frame.astype({"plan": "category"}),
    "pandas nullable": lambda frame: frame.convert_dtypes(),
    "pandas arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "pandas zone": lambda frame: frame.assign(
        joined=frame.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "polars": pl.from_pandas,
    "polars categories": lambda frame: pl.from_pandas(frame).cast({"plan": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "arrow in parts": lambda frame: pa.concat_tables(
        pa.Table.from_pandas(part.astype({"plan": "category"}), preserve_index=False)
        for part in (frame[:3], frame[3:])
    ),
}


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, ROWS)
    words = ["late", 'so "good"', "parcel", "broken", "déjà", "thanks", "again", "fine"]
    frame = pd.DataFrame(
        {
            "spend": random.normal(y, 1).round(3),
            "plan": np.array(["basic", "plus", "pro"])[random.integers(0, 2, ROWS) + y],
            "joined": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 999, ROWS), "h"),
            "note": [" ".join(random.choice(words[k : 6 + 2 * k], 5)) for k in y],
            "member": random.random(ROWS) < 0.5,
        }
    )
    gaps = ["spend", "plan", "joined", "note"]
    frame[gaps] = frame[gaps].mask(random.random((ROWS, 4)) < 0.1)
    return frame, y


@pytest.fixture
def train(batchsvm_program, tmp_path):
    def run(text, *flags):
        path = tmp_path / "model.json"
        command = [batchsvm_program, "train", "-", "-o", path, "-q", *flags]
        subprocess.run(command, input=text.encode(), check=True)
        return path

    return run


@pytest.mark.filterwarnings("ignore::batchsvm.DataWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_table_gives_the_model_of_the_file(table, train, tmp_path, kind):
    frame, y = table
    path = train(frame.assign(y=y).to_csv(index=False), "--scale", "standard", "--tol", "1e-8")
    expected = batchsvm.load_model(path).decision_function(frame)
    X = KINDS[kind](frame)
    assert batchsvm.load_model(path).decision_function(X) == pytest.approx(expected)
    model = LinearSVC(scale="standard", tol=1e-8).fit(X, y)
    assert model.decision_function(X) == pytest.approx(expected, abs=0.01)
    model.save(tmp_path / "frame.json")
    ours, theirs = (json.loads(p.read_text())["schema"] for p in (tmp_path / "frame.json", path))
    for column, other in zip(ours["columns"], theirs["columns"], strict=True):
        assert column == other | ({"fill": pytest.approx(other["fill"])} if "fill" in other else {})


def test_codes_that_pandas_read_as_numbers_or_gaps_are_still_found(train):
    areas = ["007", "012", '"NA"'] * 10
    path = train("area,y\n" + "".join(f"{a},{a == '012'}\n" for a in areas), "--categorical", "1")
    model = batchsvm.load_model(path)
    expected = model.decision_function(pd.DataFrame({"area": ["007", "012", "NA"]}))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        scores = model.decision_function(pd.DataFrame({"area": [7, 12, np.nan]}))
    assert scores == pytest.approx(expected)
    with pytest.warns(DataWarning, match="new, and count as zero: 1"):
        model.predict(pd.DataFrame({"area": [7, 8]}))


def test_a_counter_is_left_out_with_a_warning(table):
    frame, y = table
    with pytest.warns(DataWarning, match="row"):
        model = LinearSVC().fit(frame[["plan"]].assign(row=range(ROWS)), y)
    assert model.coef_.shape == (1, 4)


def test_columns_are_found_by_name_or_else_by_position(table):
    frame, y = table[0][["spend", "plan"]].fillna({"spend": 0}), table[1]
    model = LinearSVC().fit(frame, y)
    expected = model.decision_function(frame)
    assert model.decision_function(frame.assign(more="x").iloc[:, ::-1]) == pytest.approx(expected)
    numbered = frame.set_axis([0, 1], axis=1)
    assert LinearSVC().fit(numbered, y).decision_function(numbered) == pytest.approx(expected)
    with pytest.raises(ValueError, match="needs the column 'plan'"):
        model.predict(frame[["spend"]])


@pytest.mark.parametrize(
    ("cells", "error", "cause"),
    [
        ([1.5, np.inf], ValueError, "'inf' is not a finite number"),
        (["1.5", "2.5", "3", "oops"], ValueError, "'oops' is not a number"),
        ([[1], [2]], TypeError, "neither strings nor numbers"),
        (["01/02/2024", "03/04/2024"], ValueError, "day or the month"),
    ],
)
def test_an_unusable_column_is_named(cells, error, cause):
    frame = pd.DataFrame({"odd": cells * 4, "plan": ["a", "b"] * 2 * len(cells)})
    with pytest.raises(error, match=f"'odd'.*{cause}"):
        LinearSVC().fit(frame, frame.plan)
