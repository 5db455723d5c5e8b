"""Columns of free text."""

import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

WORDS = [["lost", "Stolen", "café", "it's"], ["refund", "MONEY", "naïve", "2nd_try"]]
COMMON = ["my", "card", "a", "the", "is", "help!", "¿qué?", *(f"w{i}" for i in range(200))]


def messages(count, seed=0):
    draw = random.Random(seed)
    return [
        [" ".join(draw.choices(COMMON + 30 * WORDS[i % 2], k=draw.randint(3, 12))), i % 2]
        for i in range(count)
    ]


def text_column(model):
    return model["schema"]["columns"][0]


def test_features_are_those_of_scikit_learn(svm, write):
    rows, new = messages(300), [*messages(50, seed=1), ["never seen", 0]]
    model = svm.train(write([["message", "y"], *rows]))
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit([row[0] for row in rows])
    assert text_column(model)["terms"] == list(words.get_feature_names_out())
    write("".join(f"0 {j + 1}:1\n" for j in range(len(words.vocabulary_))), "unit.svm")
    weights = np.array(svm.scores("unit.svm")) - model["intercept"]
    expected = words.transform([row[0] for row in new]) @ weights + model["intercept"]
    assert svm.scores(write([["message", "y"], *new], "new.csv")) == pytest.approx(
        expected, abs=1e-5
    )


def test_terms_come_from_the_training_rows_alone(svm, write):
    write([["message", "y"], *([f"{text} only{i}", y] for i, (text, y) in enumerate(messages(80)))])
    column = text_column(svm.train("data.csv --test-size 0.25"))
    assert column["rows"] == sum(term.startswith("only") for term in column["terms"]) == 60
    svm.run("convert data.csv -o data.bsvm")
    assert "none can be a test row" in svm.error("train data.bsvm --test-size 0.25")


def test_text_stands_beside_other_columns_and_streams(svm, write):
    rows = [
        [text, "ab"[i % 3 == 0], i % 7 or "", y] for i, (text, y) in enumerate(messages(30_000))
    ]
    write([["message", "channel", "age", "y"], *rows])
    expected = svm.train("data.csv --threads 1")
    assert [column["name"] for column in expected["schema"]["columns"]][1:] == ["channel", "age"]
    for flags in ("--threads 3", "--memory-limit 4M"):
        model = svm.train(f"data.csv {flags}")
        assert model["schema"] == expected["schema"]
        assert model["training"]["objective"] == pytest.approx(
            expected["training"]["objective"], rel=2e-4
        )


def test_text_without_spaces_gets_pairs_of_characters(svm, write):
    draw = random.Random(0)
    noise = "的一是在不了有和人这中大为上个国我以要他"
    rows = [["".join(draw.choices(noise, k=8)) + ["银行", "行银"][i % 2], i % 2] for i in range(60)]
    assert "银 行" in text_column(svm.train(write([["文本", "y"], *rows])))["terms"]
    assert svm.predict(write("文本\n我要去银行\n我要去行银\n", "new.csv")) == [["0"], ["1"]]


def test_few_phrases_are_categories_unless_they_are_called_text(svm, write):
    answers = ["very happy with it", "not happy at all", "no view either way"]
    write([["answer", "y"], *([answers[i % 3], i % 3 == 0] for i in range(30))])
    assert text_column(svm.train("data.csv"))["categories"] == sorted(answers)
    assert "not happy" in text_column(svm.train("data.csv --text answer"))["terms"]


def test_plain_lines_are_predicted_whatever_marks_they_have(svm, write):
    svm.train(write([["message", "y"], *messages(200)]))
    lines = ["my card, lost, is stolen", "", '"refund" my money; help', "refund\tmoney"]
    predicted = svm.predict("-", stdin="\n".join(lines).encode())
    assert len(predicted) == 4 and [predicted[i] for i in (0, 2, 3)] == [["0"], ["1"], ["1"]]
    for line in (b"lost, refund money refund\n", b"lost; refund money refund\n"):
        assert svm.predict("-", stdin=line) == [["1"]]


def test_quotes_between_tabs_may_be_part_of_the_text(svm, write):
    rows = messages(40)
    rows[3][0], rows[20][0] = '"lost" is what it is', '"never closed money'
    write("".join(f"{y}\t{text}\n" for text, y in rows), "data.tsv")
    assert svm.json("train data.tsv --label 1")["rows"] == 40
