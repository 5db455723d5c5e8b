"""scikit-learn's own checks, and its meta-estimators."""

import copy
import pickle

import numpy as np
import pytest
from batchsvm import LinearSVC, LinearSVCCV, LinearSVR, LinearSVRCV
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks


@parametrize_with_checks(
    [
        LinearSVC(),
        LinearSVC(loss="squared_hinge", intercept="penalized"),
        LinearSVCCV(Cs=[0.1, 1]),
        LinearSVR(),
        LinearSVRCV(Cs=[0.1, 1]),
    ]
)
@pytest.mark.filterwarnings("ignore::batchsvm.DataWarning")
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_grid_search_in_processes_matches_one_process():
    X, y = load_breast_cancer(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), LinearSVC())
    grid = {"linearsvc__C": [1e-4, 0.1]}
    serial, parallel = (GridSearchCV(pipeline, grid, n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    assert parallel.best_params_ == {"linearsvc__C": 0.1}
    assert parallel.best_score_ == serial.best_score_ > 0.96


def test_calibrated_classifier():
    X, y = load_iris(return_X_y=True)
    probabilities = CalibratedClassifierCV(LinearSVC()).fit(X, y).predict_proba(X)
    assert (probabilities.argmax(axis=1) == y).mean() > 0.9


def test_recursive_elimination_finds_the_column_that_matters():
    X = np.random.default_rng(0).normal(size=(200, 5))
    assert RFE(LinearSVC(), n_features_to_select=1).fit(X, X[:, 3] > 0).support_.argmax() == 3


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "rbf", "scale": "standard", "probability": True}]
)
def test_copies_score_the_same_bits(options):
    X, y = load_iris(return_X_y=True)
    model = LinearSVC(**options).fit(X, y)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        np.testing.assert_array_equal(twin.decision_function(X), model.decision_function(X))
        assert (twin.gap_, twin.device_) == (model.gap_, model.device_)
