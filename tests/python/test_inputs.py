"""Each kind of array, label and weight that the estimator takes."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from batchsvm import DataWarning, LinearSVC
from batchsvm._arrays import as_matrix
from batchsvm._labels import encode
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

RNG = np.random.default_rng(0)
X = RNG.integers(0, 9, size=(120, 6)) * (RNG.random((120, 6)) < 0.6)
Y = (X @ [1, -1, 2, 0, -2, 1] + RNG.normal(size=120) > 2).astype(int)


def with_wide_indices(x):
    csr = sparse.csr_array(x)
    csr.indices, csr.indptr = csr.indices.astype(np.int64), csr.indptr.astype(np.int64)
    return csr


def with_repeats_in_reverse(x):
    """Each row lists all its columns twice, falling, with half the value each time."""
    rows, cols = x.shape
    halves = np.tile(x[:, ::-1] / 2, 2).ravel()
    indices = np.tile(np.arange(cols)[::-1], 2 * rows)
    return sparse.csr_matrix((halves, indices, np.arange(rows + 1) * 2 * cols), shape=x.shape)


def misaligned(x):
    view = np.empty(x.size * 8 + 1, np.uint8)[1:].view(np.float64).reshape(x.shape)
    view[:] = x
    return view


FORMS = {
    "float32": lambda x: x.astype(np.float32),
    "float16": lambda x: x.astype(np.float16),
    "int64": lambda x: x,
    "uint8": lambda x: x.astype(np.uint8),
    "big-endian": lambda x: x.astype(">f8"),
    "misaligned": misaligned,
    "fortran": lambda x: np.asfortranarray(x, float),
    "strided": lambda x: np.repeat(x.astype(float), 2, axis=1)[:, ::2],
    "list": lambda x: x.tolist(),
    "csr": sparse.csr_matrix,
    "csr-float32": lambda x: sparse.csr_array(x, dtype=np.float32),
    "csr-int64": with_wide_indices,
    "csr-repeats": with_repeats_in_reverse,
    "csc": sparse.csc_array,
    "coo": sparse.coo_matrix,
    "frame": pd.DataFrame,
    "frame-mixed": lambda x: pd.DataFrame(x).astype({0: "float32", 1: "int8", 2: "float64"}),
    "frame-nullable": lambda x: pd.DataFrame(x).astype("Int64"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_matrix_gives_one_model(form):
    expected = LinearSVC(tol=1e-10).fit(X.astype(float), Y)
    model = LinearSVC(tol=1e-10).fit(FORMS[form](X), Y)
    assert model.objective_ == pytest.approx(expected.objective_, rel=1e-9)
    scores = X @ model.coef_[0] + model.intercept_[0]
    np.testing.assert_allclose(model.decision_function(FORMS[form](X)), scores, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_row_major_floats_are_not_copied(dtype):
    dense = X.astype(dtype)
    dense.flags.writeable = False
    assert as_matrix(dense, 1).address == dense.ctypes.data
    assert as_matrix(pd.DataFrame(dense, copy=False), 1).address == dense.ctypes.data
    csr = sparse.csr_array(dense)
    assert as_matrix(csr, 1).address == csr.data.ctypes.data


@pytest.mark.parametrize("form", ["fortran", "int64", "frame", "frame-mixed"])
def test_other_layouts_are_copied_once(form):
    tall = np.tile(X, (14_000, 1))
    given_rows = FORMS[form](tall)
    tracemalloc.start()
    matrix = as_matrix(given_rows, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * tall.size * 8
    model = LinearSVC().fit(X, Y)
    scores = model._model.scores(matrix, "cpu", 2)
    np.testing.assert_allclose(scores, np.tile(model.decision_function(X), 14_000), atol=1e-9)


def test_an_unsorted_matrix_is_left_as_it_was():
    csr = with_repeats_in_reverse(X)
    indices, values = csr.indices.copy(), csr.data.copy()
    LinearSVC().fit(csr, Y).predict(csr)
    np.testing.assert_array_equal(csr.indices, indices)
    np.testing.assert_array_equal(csr.data, values)


@pytest.mark.parametrize(
    ("array", "position", "value"),
    [("indices", 5, 6), ("indices", 0, -1), ("indices", 5, 2**32), ("indptr", 3, 10**9)]
    + [("indptr", -1, 10**9), ("indptr", 0, -1)],
)
def test_a_damaged_sparse_matrix_is_refused(array, position, value):
    csr = with_wide_indices(X)
    getattr(csr, array)[position] = value
    with pytest.raises(ValueError, match="column index|row offsets"):
        LinearSVC().fit(csr, Y)


@pytest.mark.parametrize("solver", ["auto", "sgd"])
@pytest.mark.parametrize("value", [np.float32(5e19), np.float32(1e-44), 1e100, 1e-310])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_extreme_value_gives_a_finite_model_or_an_error(value, solver):
    rows = X.astype(type(value))
    rows[3, 1] = value
    try:
        model = LinearSVC(solver=solver).fit(rows, Y)
    except ValueError as error:
        assert value > 1 and "scale" in str(error)
    else:
        assert np.isfinite(model.decision_function(rows)).all()


@pytest.mark.parametrize("form", ["float32", "fortran", "csr", "frame"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named(form, value):
    rows = X.astype(float)
    rows[-1, 2] = value
    is_a_gap = form == "frame" and np.isnan(value)
    refused = pytest.raises(ValueError, match="NaN|infinity")
    with pytest.warns(DataWarning, match="missing cells") if is_a_gap else refused:
        LinearSVC().fit(FORMS[form](rows), Y)
    with pytest.raises(ValueError, match="row 120 holds NaN, infinity"):
        LinearSVC().fit(X, Y).predict(FORMS[form](rows))


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_bare_texts_are_pointed_to_a_table(container):
    with pytest.raises(ValueError, match="DataFrame"):
        LinearSVC().fit(container(["lost card", "no cash"] * 60), Y)


def test_frames_keep_their_column_names():
    frame = pd.DataFrame(X, columns=list("abcdeé"))
    model = LinearSVC().fit(frame, Y)
    assert model.feature_names_in_.tolist() == list("abcdeé")
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.iloc[:, ::-1])
    with pytest.warns(UserWarning, match="feature names"):
        assert model.partial_fit(X, Y).feature_names_in_.tolist() == list("abcdeé")
    assert not hasattr(model.fit(X, Y), "feature_names_in_")


@pytest.mark.parametrize(
    "classes", [(1, 2), (-1.0, 1.0), (0.2, 0.7), (False, True), ("no", "yes"), ("10", "9")]
)
@pytest.mark.parametrize(
    "container",
    [np.array, list, pd.Series, pd.Categorical, pa.array, lambda x: pa.chunked_array([x])],
)
def test_labels_come_back_as_given(classes, container):
    expected = LinearSVC().fit(X, Y)
    labels = container([classes[code] for code in Y])
    model = LinearSVC().fit(X, labels)
    assert model.classes_.tolist() == list(classes)
    np.testing.assert_array_equal(model.coef_, expected.coef_)
    assert model.predict(X).tolist() == [classes[code] for code in expected.predict(X)]
    assert model.score(X, labels) == expected.score(X, Y)


WHOLE_FLOATS = st.sampled_from([-0.0, 0.0, 1.0, -3.0])
LENGTHS = st.integers(1, 40)


@settings(derandomize=True, database=None, deadline=None)
@given(
    arrays.arrays(arrays.integer_dtypes() | arrays.unicode_string_dtypes(max_len=3), LENGTHS)
    | arrays.arrays(arrays.floating_dtypes(), LENGTHS, elements=WHOLE_FLOATS)
    | arrays.arrays(object, LENGTHS, elements=st.text(max_size=2))
)
def test_encoding_agrees_with_numpy(labels):
    classes, codes = encode(labels[::-1])
    expected_classes, expected_codes = np.unique(labels[::-1], return_inverse=True)
    assert classes.tolist() == expected_classes.tolist()
    np.testing.assert_array_equal(codes, expected_codes)


@pytest.mark.parametrize(
    ("labels", "weights", "message"),
    [
        (np.zeros(120), None, "two classes"),
        ([[1, 2], [1]] * 60, None, "MultiLabelBinarizer"),
        (Y[:-1], None, "inconsistent numbers"),
        (pd.Series(["a", "b", None] * 40), None, "missing labels"),
        (pd.array([0, 1, None] * 40, dtype="Int64"), None, "missing labels|NaN"),
        (pa.array(["a", "b", None] * 40), None, "missing labels"),
        (RNG.normal(size=120), None, "continuous"),
        (Y, -np.ones(120), "negative"),
        (Y, np.full(120, np.nan), "finite"),
        (Y, np.ones(7), "shape"),
    ],
)
def test_a_refused_fit_names_the_cause_and_keeps_the_model(labels, weights, message):
    model = LinearSVC().fit(X[:, :3], Y)
    before = model.decision_function(X[:, :3])
    with pytest.raises(ValueError, match=message):
        model.fit(X, labels, weights)
    np.testing.assert_array_equal(model.decision_function(X[:, :3]), before)
