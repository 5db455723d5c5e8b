"""Regression, and several labels a row."""

import subprocess
import tracemalloc

import batchsvm
import numpy as np
import pytest
from batchsvm import LinearSVC, LinearSVCCV, LinearSVR
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_diabetes, make_multilabel_classification
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier

ROWS, PRICES = load_diabetes(return_X_y=True)
X, TAGS = make_multilabel_classification(200, 12, n_classes=4, random_state=0)


def test_the_default_regression_is_ridge_in_any_unit():
    expected = Ridge(alpha=0.5).fit(ROWS, PRICES).predict(ROWS)
    for unit in (1, 1000):
        model = LinearSVR(tol=1e-12).fit(ROWS, PRICES * unit)
        np.testing.assert_allclose(model.predict(ROWS) / unit, expected, rtol=1e-5)
    assert (model.loss_, model.coef_.shape) == ("squared_epsilon_insensitive", (10,))


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_scikit_learns_parameters_give_its_regressor(loss):
    theirs = svm.LinearSVR(C=20, epsilon=5, loss=loss, tol=1e-10, max_iter=10**6).fit(ROWS, PRICES)
    ours = LinearSVR(**theirs.get_params(), intercept="penalized").fit(ROWS, PRICES)
    np.testing.assert_allclose(ours.predict(ROWS), theirs.predict(ROWS), rtol=1e-3)


def test_a_regressor_moves_through_a_file(batchsvm_program, tmp_path):
    model = LinearSVR(epsilon=3).fit(ROWS, PRICES)
    model.save(tmp_path / "model.json")
    loaded = batchsvm.load_model(tmp_path / "model.json")
    assert (type(loaded), loaded.epsilon) == (LinearSVR, 3)
    np.testing.assert_array_equal(loaded.predict(ROWS), model.predict(ROWS))
    np.save(tmp_path / "X.npy", ROWS)
    command = [batchsvm_program, "predict", "X.npy", "-m", "model.json"]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    np.testing.assert_allclose(np.array(lines, float), model.predict(ROWS), rtol=1e-5)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_target_that_is_not_finite_is_refused(value):
    with pytest.raises(ValueError, match="NaN|finite|infinity"):
        LinearSVR().fit(ROWS, np.r_[value, PRICES[1:]])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_array, np.bool_, list])
@pytest.mark.parametrize("labels", [2, 4])
def test_several_labels_are_one_model_each(form, labels, tmp_path):
    tags = TAGS[:, :labels]
    expected = OneVsRestClassifier(LinearSVC(loss="squared_hinge", tol=1e-12)).fit(X, tags)
    model = LinearSVC(tol=1e-12).fit(X, form(tags))
    np.testing.assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-4)
    assert model.score(X, form(tags)) == expected.score(X, tags)
    model.save(tmp_path / "model.json")
    for predicted in (model.predict(X), batchsvm.load_model(tmp_path / "model.json").predict(X)):
        assert sparse.issparse(predicted) == sparse.issparse(form(tags))
        assert predicted.dtype == (bool if form is np.bool_ else np.int64)
        np.testing.assert_array_equal(sparse.csr_array(predicted).toarray(), expected.predict(X))


@pytest.mark.filterwarnings("ignore:the best C")
@pytest.mark.parametrize("scoring", [None, "f1_micro", "f1_macro"])
def test_several_labels_are_tuned_and_calibrated(scoring):
    model = LinearSVCCV([1e-6, 0.1], scoring=scoring, probability=True).fit(
        X, sparse.csr_array(TAGS)
    )
    assert model.C_ == 0.1
    np.testing.assert_allclose(model.predict_proba(X).mean(axis=0), TAGS.mean(axis=0), atol=0.05)


@pytest.mark.filterwarnings("ignore::batchsvm.DataWarning")
def test_a_sparse_y_is_never_made_dense():
    rows = sparse.identity(2000, format="csr")
    tracemalloc.start()
    model = LinearSVC(C=100).fit(rows, rows)
    assert (model.predict(rows) != rows).nnz == 0 and model.score(rows, rows) == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 2000 / 2


def test_a_matrix_of_other_numbers_is_refused():
    with pytest.raises(ValueError, match="only 0 and 1"):
        LinearSVC().fit(X, 2 * TAGS)


def test_the_synthetic_regression_has_targets_that_can_be_learnt():
    rows, targets = batchsvm.make_synthetic("regression", 2000, 5)
    assert targets.dtype == np.float64
    assert LinearSVR().fit(rows[:1000], targets[:1000]).score(rows[1000:], targets[1000:]) > 0.5
