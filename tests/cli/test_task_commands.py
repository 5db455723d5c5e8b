"""Regression, several labels and sparse penalties, from a file to a report."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from sklearn.svm import l1_min_c

X = np.random.default_rng(0).normal(size=(240, 6)).round(3)
NOISE = np.random.default_rng(1).normal(size=240)
PRICE = (200 + 30 * X[:, 0] - 20 * X[:, 1] + 5 * NOISE).round(2)
TAGS = X[:, :3] + 0.3 * NOISE[:, None] > 0.5


def with_labels(labels, x=X):
    header = [[*(f"x{j}" for j in range(x.shape[1])), "y"]]
    return header + [[*row, label] for row, label in zip(x.tolist(), labels, strict=True)]


def saved_scores(x=X):
    model = json.loads(Path("model.json").read_text())
    coef = np.array(model["coef"])
    return coef, x @ coef.T + model["intercept"]


def report(svm):
    svm.run("report data.csv -m model.json -o report.html")
    return Path("report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "power", "epsilon", "ratio"),
    [
        ("", 2, 0, 0),
        ("--loss epsilon-insensitive --epsilon 3", 1, 3, 0),
        ("--epsilon 3 --penalty elastic-net --l1-ratio 0.25", 2, 3, 0.25),
        ("--penalty l1 --memory-limit 1K", 2, 0, 1),
    ],
)
def test_a_regressions_objective_and_metrics_are_those_of_its_model(
    svm, write, flags, power, epsilon, ratio
):
    summary = svm.json(f"train --regression -o model.json {flags}", write(with_labels(PRICE)))
    w, scores = saved_scores()
    loss = (np.maximum(0, abs(PRICE - scores[:, 0]) - epsilon) ** power).sum()
    penalty = ratio * abs(w).sum() + (1 - ratio) / 2 * (w**2).sum()
    assert summary["converged"] and summary["objective"] == pytest.approx(penalty + loss)
    judged = svm.json("evaluate data.csv -m model.json")
    assert [judged[name] for name in ("rmse", "mae", "r2", "baseline_rmse")] == pytest.approx(
        [
            metrics.mean_squared_error(PRICE, scores) ** 0.5,
            metrics.mean_absolute_error(PRICE, scores),
            metrics.r2_score(PRICE, scores),
            PRICE.std(),
        ]
    )


@pytest.mark.parametrize("flags", ["", "--tune", "--tune --metric mae"])
def test_prices_in_dollars_and_in_thousands_give_the_same_predictions(svm, write, flags):
    predictions = []
    for unit in (1, 1000):
        svm.train(write(with_labels(PRICE * unit)), "--regression", *flags.split())
        predictions.append(saved_scores()[1] / unit)
    np.testing.assert_allclose(*predictions, rtol=1e-3)


def test_a_regression_is_held_out_tuned_and_reported(svm, write):
    write(with_labels(PRICE))
    summary = svm.json("train data.csv --regression --test-size 0.25 --cv 4 --tune -o model.json")
    assert (summary["task"], summary["metric"], summary["test"]["rows"]) == ("regression", "r2", 60)
    assert min(summary["test"]["r2"], *summary["cv"]["fold_scores"]) > 0.95
    page = report(svm)
    for part in ("on 60 test rows: RMSE", "Predicted against true", "Residuals", "validated R²"):
        assert part in page


def test_synthetic_targets_are_the_same_in_memory_streamed_and_in_a_file(svm):
    size = "--rows 40000 --cols 8"
    svm.run(f"generate --kind regression {size} -o X.npy --labels y.npy")
    results = [
        svm.json(f"train {rows} --test-size 0.25")["test"]["r2"]
        for rows in (
            f"--synthetic regression {size}",
            f"--synthetic regression {size} --memory-limit 1M",
            "X.npy --labels y.npy --regression",
        )
    ]
    assert results == pytest.approx([results[0]] * 3, abs=1e-3)
    assert results[0] == pytest.approx(1 / 1.16, abs=0.01)


def test_several_labels_are_separate_fits_with_joint_metrics(svm, write):
    lists = ['"' + ",".join(np.array(["a", "b", "c"])[row]) + '"' for row in TAGS]
    summary = svm.json("train --multilabel --cv 3 -o model.json", write(with_labels(lists)))
    assert (summary["classes"], summary["loss"]) == (["a", "b", "c"], "squared-hinge")
    assert summary["cv"]["micro_f1"] > 0.75
    alone = [
        svm.json("train --loss squared-hinge", write(with_labels(column), "one.csv"))["objective"]
        for column in TAGS.T
    ]
    assert summary["objective"] == pytest.approx(sum(alone), rel=1e-4)
    scores = saved_scores()[1]
    judged = svm.json("evaluate data.csv -m model.json")
    for average in ("micro", "macro"):
        expected = metrics.f1_score(TAGS, scores > 0, average=average)
        assert judged[f"{average}_f1"] == pytest.approx(expected)
    assert judged["precision_at"]["1"] == pytest.approx(TAGS[range(240), scores.argmax(1)].mean())
    assert "micro F1" in report(svm)


def test_a_sparse_search_starts_where_the_first_weight_appears(svm, write):
    write(with_labels(TAGS[:, 0]))
    flags = "data.csv --penalty l1 --loss squared-hinge --intercept none"
    first = svm.json(f"train {flags} --tune -o model.json")["tuning"][0]["C"]
    assert first == pytest.approx(l1_min_c(X, TAGS[:, 0], fit_intercept=False), rel=0.1)
    assert "Regularisation path" in report(svm)
    assert svm.json(f"train {flags} -C {first}")["nonzeros"] >= 1
    assert "every weight is zero" in svm.run(f"train {flags} -C {first / 1.2}").stderr


def test_a_group_is_never_on_both_sides(svm, write):
    # Each of 24 people has ten like rows and a label by chance, which only a leak can predict.
    people = np.repeat(np.arange(24), 10)
    x = np.eye(24)[people]
    rows = with_labels(people % 2, np.column_stack([x, people]))
    write(rows)
    assert svm.json("train data.csv --cv 4 --drop x24")["cv"]["accuracy"] == 1
    summary = svm.json("train data.csv --cv 4 --test-size 0.25 --group x24")
    assert summary["columns"] == 24 and summary["test"]["rows"] % 10 == 0
    assert max(summary["cv"]["accuracy"], summary["test"]["accuracy"]) <= 0.5


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--regression --loss hinge", "the loss hinge is not for regression"),
        ("--loss epsilon-insensitive", "only for regression"),
        ("--epsilon 1", "only for regression"),
        ("--tune --metric r2", "the metric r2 is only for regression"),
        ("--regression --calibrate", "no probabilities"),
        ("--regression --multilabel", "not both"),
        ("--multilabel --class-weight balanced", "one class a row"),
        ("--penalty l1 --l1-ratio 0.5", "needs the elastic-net"),
        ("--penalty elastic-net --l1-ratio 2", "--l1-ratio must be from 0 to 1"),
    ],
)
def test_options_that_contradict_the_task_are_named(svm, write, flags, cause):
    write(with_labels(TAGS[:, 0].astype(int)))
    assert cause in svm.error(f"train data.csv {flags}", status=2)
