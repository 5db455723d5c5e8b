"""scikit-learn's habits with coef_ and intercept_."""

import copy
import pickle

import batchsvm
import numpy as np
import pytest
from batchsvm import LinearSVC, LinearSVR
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel

X, Y = batchsvm.make_synthetic("blobs", 300, 6, classes=3, dtype=np.float64)


def assign(model):
    model.coef_ = model.coef_[::-1]


def shift(model):
    model.intercept_ -= 2


def prune(model):
    model.coef_[abs(model.coef_) < np.median(abs(model.coef_))] = 0


def prune_sparse(model):
    model.sparsify().coef_.data[::2] = 0
    model.densify()


@pytest.mark.parametrize("change", [assign, shift, prune, prune_sparse])
def test_changed_weights_are_used_saved_and_pickled(change, tmp_path):
    model = LinearSVC().fit(X, Y)
    before = model.decision_function(X)
    change(model)
    pickled = pickle.loads(pickle.dumps(model))
    model.save(tmp_path / "model.json")
    loaded = batchsvm.load_model(tmp_path / "model.json")
    expected = X @ model.coef_.T + model.intercept_
    assert not np.allclose(expected, before)
    for twin in (model, pickled, loaded):
        np.testing.assert_allclose(twin.decision_function(X), expected, atol=1e-12)
    assert loaded.gap_ is None


def test_looking_at_the_weights_keeps_the_proof(tmp_path):
    model = LinearSVC().fit(X, Y)
    dense = model.coef_
    assert sparse.issparse(model.sparsify().coef_)
    np.testing.assert_array_equal(model.coef_.toarray(), dense)
    assert sparse.issparse(pickle.loads(pickle.dumps(model)).coef_)
    np.testing.assert_array_equal(model.densify().coef_, dense)
    model.save(tmp_path / "model.json")
    assert batchsvm.load_model(tmp_path / "model.json").gap_ == model.gap_


def test_an_array_that_is_kept_stays_live_across_predictions():
    model = LinearSVC().fit(X, Y)
    first_row = model.coef_[0]
    for _ in range(2):
        model.predict(X)
        first_row += 1
        expected = X @ first_row + model.intercept_[0]
        np.testing.assert_allclose(model.decision_function(X)[:, 0], expected)


def test_assigning_to_a_shallow_copy_leaves_the_original():
    model = LinearSVC().fit(X, Y)
    before = model.decision_function(X)
    assign(copy.copy(model))
    np.testing.assert_array_equal(model.decision_function(X), before)


def test_weights_may_be_assigned_without_a_fit():
    classifier, regressor = LinearSVC(), LinearSVR()
    classifier.coef_ = [[1, -1]]
    with pytest.raises(NotFittedError):
        classifier.predict([[1, 2]])
    classifier.intercept_, classifier.classes_ = 0.5, np.array(["no", "yes"])
    assert classifier.predict([[1, 2], [2, 2]]).tolist() == ["no", "yes"]
    regressor.coef_, regressor.intercept_ = [2, 3], 1
    assert regressor.predict([[1, 10]]).tolist() == [33]


@pytest.mark.parametrize("coef", [np.ones((2, 6)), np.full((3, 6), np.nan)])
def test_weights_that_cannot_serve_are_refused(coef):
    model = LinearSVC().fit(X, Y)
    model.coef_ = coef
    with pytest.raises(ValueError, match="weights"):
        model.predict(X)


def test_selectors_can_rank_the_scaled_columns():
    rows = np.random.default_rng(0).normal(size=(300, 4))
    labels = rows[:, 1] + 0.2 * rows[:, 3] > 0
    rows[:, 1] *= 1000
    model = LinearSVC(scale="standard").fit(rows, labels)
    np.testing.assert_allclose(model.scaled_coef_, model.coef_ * rows.std(axis=0))
    selector = RFE(model, n_features_to_select=1, importance_getter="scaled_coef_")
    assert selector.fit(rows, labels).support_.argmax() == 1


def test_l1_selects_the_columns_that_matter():
    rows = np.random.default_rng(0).normal(size=(300, 40))
    selector = SelectFromModel(LinearSVC(C=0.02, penalty="l1", dual=False))
    selector.fit(rows, rows[:, 5] > rows[:, 17])
    assert selector.get_support(indices=True).tolist() == [5, 17]
    assert np.count_nonzero(selector.estimator_.coef_) == 2
