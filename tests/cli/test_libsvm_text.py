"""libsvm text, as tools write it and as people edit it."""

import gzip

import pytest

CLEAN = "1 1:2 3:0.5\n-1 1:-1 2:1\n1 2:-2 3:1.5\n-1 1:0.25 3:-3\n-1\n"

FORMS = {
    "blank lines": "\n" + CLEAN.replace("\n", "\n  \n"),
    "comment lines": "# made by hand, 1:2\n" + CLEAN.replace("\n", "\n# 9:9\n"),
    "trailing comments": CLEAN.replace("\n", " # 9:9, too\n"),
    "qid": CLEAN.replace("1 ", "1 qid:7 "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no last line end": CLEAN.rstrip(),
    "tabs and runs of spaces": CLEAN.replace(" ", " \t "),
    "unsorted": "1 3:0.5 1:2\n-1 2:1 1:-1\n1 3:1.5 2:-2\n-1 3:-3 1:0.25\n-1\n",
    "other spellings": "+1 1:2. 3:.5\n-1 1:-1e0 2:+1\n1.0 2:-2 3:15E-1\n-1 1:0.25 3:-3\n-1 2:0\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_model_of_the_clean_file(svm, write, form):
    assert svm.weights(write(FORMS[form], "form")) == svm.weights(write(CLEAN, "clean"))


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_is_read(svm, write, path, pack):
    assert svm.weights(path, stdin=pack(CLEAN.encode())) == svm.weights(write(CLEAN, "clean"))


def test_a_label_without_features_is_a_row_of_zeros(svm, write):
    model = svm.train(write(CLEAN, "clean"))
    assert model["training"]["rows"] == 5
    assert svm.scores(write("1\n-1\n", "test")) == model["intercept"] * 2


def test_index_zero_in_training_only_shifts_nothing(svm, write):
    [w], [b] = svm.weights(write("1 0:2 2:0.5\n-1 0:-1 1:1\n1 1:-2 2:1.5\n-1 2:-3\n", "train"))
    assert svm.scores(write("1 1:1\n1 2:1\n", "test")) == pytest.approx([w[1] + b, w[2] + b])


def test_index_zero_in_testing_only_shifts_nothing(svm, write):
    [w], [b] = svm.weights(write(CLEAN, "train"))
    assert svm.scores(write("1 0:9 1:1\n1 3:1\n", "test")) == pytest.approx([w[0] + b, w[2] + b])


def test_fewer_features_are_read_and_unknown_ones_count_as_zero(svm, write):
    [w], [b] = svm.weights(write(CLEAN, "train"))
    assert svm.scores(write("1 1:1\n", "fewer")) == pytest.approx([w[0] + b])
    assert svm.scores(write("1 1:1 4:5 90000:7\n", "more")) == pytest.approx([w[0] + b])
    assert "count as zero: 2" in svm.run("predict more -m model.json").stderr


def test_rows_without_labels_are_predicted(svm, write):
    svm.train(write(CLEAN, "train"))
    assert svm.scores(write("1:2 3:0.5\n", "test")) == svm.scores("train")[:1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 2:1 2:3", "index 2 is repeated"),
        ("1 2:1 1:1 2:3", "index 2 is repeated"),
        ("1 4294967297:1", "above the limit of 100000000"),
        ("1 99999999999999999999999:1", "above the limit"),
        ("1 2:nan", "not a finite number"),
        ("1 2:-inf", "not a finite number"),
        ("1 2:1e999", "not a finite number"),
        ("1 2:", "not a finite number"),
        ("1 2:1,5", "not a finite number"),
        ("1 1:1 0.5", "'0.5' is not index:value"),
        ("1 -2:1", "is not index:value"),
        ("a:b 1:1", "is not a label"),
        ("1:1 2:1", "has no label"),
        ("nan 1:1", "the label is missing"),
    ],
)
def test_a_bad_line_is_named(svm, write, line, cause):
    message = svm.error("train", write(f"{CLEAN}\n{line}\n{CLEAN}", "bad.txt"))
    assert "bad.txt: line 7: " in message and cause in message


def test_the_line_number_holds_far_into_a_file(svm, write):
    write((CLEAN * 50_000 + "1 2:x\n" + CLEAN * 10_000 + "1 y\n").replace("\n", "\r\n"), "long")
    for threads in (1, 3):
        assert "line 250001: '2:x'" in svm.error("train long --threads", threads)
