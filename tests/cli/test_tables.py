"""Tables as spreadsheets and scripts save them."""

import gzip
import statistics
import unicodedata

import pytest


def joined(rows, separator=",", end="\n", cell=str):
    return "".join(separator.join(map(cell, row)) + end for row in rows)


def with_comma(cell):
    return cell.replace(".", ",")


def with_column(rows, name, value_of_row):
    return [[name, *rows[0]]] + [[value_of_row(i), *row] for i, row in enumerate(rows[1:])]


FORMS = {
    "tabs": lambda rows: joined(rows, "\t"),
    "semicolons": lambda rows: joined(rows, ";"),
    "bars": lambda rows: joined(rows, "|"),
    "aligned with spaces": lambda rows: joined(rows, " ", cell="{:>8}".format),
    "decimal commas": lambda rows: joined(rows, ";", cell=with_comma),
    "decimal commas and tabs": lambda rows: joined(rows, "\t", cell=with_comma),
    "quoted decimal commas": lambda rows: joined(rows, cell=lambda c: f'"{with_comma(c)}"'),
    "quotes": lambda rows: joined(rows, cell='"{}"'.format),
    "spaces after commas": lambda rows: joined(rows, ", "),
    "spaces before quotes": lambda rows: joined(rows, ", ", cell='"{}"'.format),
    "cr": lambda rows: joined(rows, end="\r"),
    "crlf": lambda rows: joined(rows, end="\r\n"),
    "byte-order mark": lambda rows: "\ufeff" + joined(rows),
    "no last line end": lambda rows: joined(rows).rstrip(),
    "no header": lambda rows: joined(rows[1:]),
    "title": lambda rows: "Survey of patients\n\n" + joined(rows),
    "title with a comma": lambda rows: "Patients, north wing\n" + joined(rows),
    "padded title": lambda rows: "Survey of patients,,,\n,,,\n" + joined(rows),
    "title and no header": lambda rows: "Survey of patients\n" + joined(rows[1:]),
    "separator hint": lambda rows: "sep=;\n" + joined(rows, ";"),
    "blank lines": lambda rows: joined(rows, end="\n\n \n"),
    "empty rows at the end": lambda rows: joined(rows) + ",,,\n" * 99_999,
    "padded gzip": lambda rows: gzip.compress(joined(rows).encode()) + bytes(512),
    "separator after the header": lambda rows: joined(rows[:1], end=",\n") + joined(rows[1:]),
    "separator after each row": lambda rows: joined(rows, end=",\n"),
    "gzip": lambda rows: gzip.compress(joined(rows).encode()),
    "gzip in parts": lambda rows: b"".join(gzip.compress(joined([r]).encode()) for r in rows),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_model_and_scores_of_the_clean_file(svm, write, table, trained, form):
    write(FORMS[form](table), "form.txt")
    assert svm.scores("form.txt") == svm.scores("data.csv")
    assert svm.weights("form.txt") == (trained["coef"], trained["intercept"])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_is_read(svm, table, trained, pack):
    assert svm.train("-", stdin=pack(joined(table).encode())) == trained


@pytest.mark.parametrize("name", ["id", "ID", "", "Unnamed: 0"])
def test_an_identifier_is_left_out_and_reported(svm, write, table, trained, name):
    write(with_column(table, name, lambda i: i), "indexed.csv")
    assert svm.weights("indexed.csv") == (trained["coef"], trained["intercept"])
    assert f"left out   {name or 'column 1'} (" in svm.run("train indexed.csv").stdout


def test_row_names_without_a_header_cell_are_left_out(svm, write, table, trained):
    write([table[0], *with_column(table, "", lambda i: f'"{i}"')[1:]])
    assert svm.weights("data.csv") == (trained["coef"], trained["intercept"])


def test_a_measurement_as_the_last_column_gets_a_suggestion(svm, write, table, trained):
    message = svm.error("train", write([[row[3], *row[:3]] for row in table]))
    assert "--label" in message and "look like labels: 'sick')" in message
    for label in ("sick", "SICK", "1"):
        assert svm.weights("data.csv --label", label) == (trained["coef"], trained["intercept"])


def test_an_unknown_column_is_named_beside_the_real_ones(svm, trained):
    for flag in ("--label", "--drop", "--weight", "--categorical"):
        message = svm.error("train data.csv", flag, "ill")
        assert f"{flag}: there is no column 'ill'" in message and "'height', 'mass'" in message


def test_drop_takes_names_and_numbers(svm, write, table, trained):
    expected = svm.weights(write([row[::3] for row in table], "narrow.csv"))
    assert svm.weights("data.csv --drop mass,3") == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda row: row[::-1],
        lambda row: ["a note", *row, "more"] if row[3] != "sick" else ["note", *row, "other"],
        lambda row: row[:3],
        lambda row: row[2::-1],
    ],
    ids=["reversed", "extra columns", "no label", "reversed without a label"],
)
def test_prediction_matches_columns_by_name(svm, write, table, trained, change):
    assert svm.scores(write([change(row) for row in table], "new.csv")) == svm.scores("data.csv")


def test_one_row_without_header_or_label_is_predicted(svm, write, table, trained):
    assert svm.scores(write([table[1][:3]], "new.csv")) == pytest.approx(svm.scores("data.csv")[:1])


def test_an_absent_column_is_named(svm, write, table, trained):
    write([[row[0], *row[2:]] for row in table], "new.csv")
    assert "needs the column 'mass'" in svm.error("predict new.csv -m model.json")
    write([row[:3] for row in table], "new.csv")
    assert "lacks the label column 'sick'" in svm.error("evaluate new.csv -m model.json")


def test_missing_cells_get_the_training_mean_and_are_counted(svm, write, table):
    mean = statistics.fmean(float(row[1]) for row in table[4:])
    for row in table[1:4]:
        row[1] = repr(mean)
    expected = svm.json("train", write(table, "filled.csv"))["objective"]
    for row, gap in zip(table[1:4], ["", "NA", "?"], strict=True):
        row[1] = gap
    summary = svm.json("train -o model.json", write(table))
    assert summary["cells_filled"] == 3
    assert summary["objective"] == pytest.approx(expected, rel=1e-4)
    assert "3 missing cells" in svm.run("train data.csv").stdout
    write([table[0], [1, "NA", 2, "no"], [1, repr(mean), 2, "no"], [1, 500, 2, "no"]], "new.csv")
    first, second, _ = svm.scores("new.csv")
    assert first == pytest.approx(second)


def test_test_rows_give_no_fill_value_and_no_category(svm, write, table):
    rows = with_column(table, "ward", lambda i: f"ward {i}")
    rows[1][2] = ""
    model = svm.train(write(rows), "--test-size", 0.5, "--categorical", "ward")
    ward, _, mass, _ = model["schema"]["columns"]
    seen = [row for row in rows[1:] if row[0] in ward["categories"]]
    assert len(seen) == 30
    assert mass["fill"] == pytest.approx(statistics.fmean(float(r[2]) for r in seen if r[2]))


def test_categories_are_one_hot_and_a_new_one_is_all_zeros(svm, write, table):
    jobs = ['"cook, head"', "farmer", '"the ""boss""\nhimself"']
    by_hand = [[int(i % 3 == k) for k in range(3)] + row for i, row in enumerate(table[1:])]
    expected = svm.json("train", write(by_hand, "by_hand.csv"))["objective"]
    rows = with_column(table, "job", lambda i: jobs[i % 3])
    model = svm.train(write(rows))
    assert model["training"]["objective"] == pytest.approx(expected, rel=1e-4)
    assert "categories job (3)" in svm.run("train data.csv").stdout
    categories = model["schema"]["columns"][0]["categories"]
    assert categories == ["cook, head", "farmer", 'the "boss"\nhimself']
    [w], [b] = model["coef"], model["intercept"]
    write([rows[0], ["farmer", 0, 0, 0, "no"], ["pilot", 0, 0, 0, "no"]], "new.csv")
    assert svm.scores("new.csv") == pytest.approx([w[1] + b, b])


def test_accents_may_be_stored_either_way(svm, write, table):
    rows = with_column(table, "r\u00e9gion", lambda i: ["Qu\u00e9bec", "Z\u00fcrich"][i % 4 == 1])
    text = joined(rows).replace("yes", "s\u00ed")
    svm.train(write(text))
    write(unicodedata.normalize("NFD", text.replace("r\u00e9gion", "R\u00c9GION")), "saved.csv")
    assert svm.scores("saved.csv") == svm.scores("data.csv")
    line = "evaluate -m model.json"
    assert svm.json(line, "saved.csv") == svm.json(line, "data.csv")


def test_a_spreadsheet_may_change_the_case_of_booleans(svm, write, table):
    rows = with_column(table, "smokes", lambda i: i % 4 == 1)
    text = joined(rows).replace("yes", "True").replace(",no", ",False")
    assert svm.train(write(text))["classes"] == ["False", "True"]
    write(text.replace("True", "TRUE").replace("False", "FALSE"), "saved.csv")
    assert svm.scores("saved.csv") == svm.scores("data.csv")
    line = "evaluate -m model.json"
    assert svm.json(line, "saved.csv") == svm.json(line, "data.csv")


@pytest.mark.parametrize("line", [2, 30, 61])
@pytest.mark.parametrize("typo", ["1.2.3", "1O", "12 kg", "inf", '"1.5'])
def test_a_typo_is_an_error_with_line_and_column(svm, write, table, line, typo):
    table[line - 1][1] = typo
    assert f"data.csv: line {line}: column 2 ('mass'): " in svm.error("train", write(table))


def test_a_typo_in_the_first_row_does_not_make_it_a_header(svm, write, table):
    table[1][1] = "1O"
    assert "line 1: column 2: '1O' is not a number" in svm.error("train", write(table[1:]))


def test_a_typo_past_the_sample_is_an_error(svm, write, table):
    write(joined(table) + joined(table[1:]) * 1500 + "1,x,3,no\n")
    assert "line 90062: column 2 ('mass'): 'x' is not a number" in svm.error("train data.csv")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([1, 2], "column 3 ('age') is absent"),
        ([1, 2, 3], "column 4 ('sick') is absent"),
        ([1, 2, 3, "no", 5], "column 5 is extra"),
        ([1, 2, 3, ""], "the label is missing"),
    ],
)
@pytest.mark.parametrize("line", [2, 20, 61])
def test_a_row_of_the_wrong_shape_is_an_error(svm, write, table, row, cause, line):
    table[line - 1] = row
    assert f"line {line}: {cause}" in svm.error("train", write(table))


def test_an_ambiguous_number_asks_for_the_decimal_mark(svm, write, table):
    table[5][0] = "1234"
    expected = svm.weights(write(table))
    table[5][0] = '"1,234"'
    assert "line 6: column 1 ('height'): '1,234' is ambiguous" in svm.error("train", write(table))
    assert svm.weights("data.csv --decimal point") == expected


def test_flags_override_the_guesses(svm, write, table, trained):
    expected = (trained["coef"], trained["intercept"])
    assert svm.weights(write(joined(table, ":")), "--delimiter", ":") == expected
    assert svm.weights(write(table, "table.svm"), "--format", "csv") == expected
    assert svm.weights(write([[7, 3, 5, 1], *table[1:]]), "--header") == expected
    write([[0, 1, 2, 3, 4, 5, 6], [1, 0, 0, 0, 0, 0, 2], [2, 0, 0, 0, 0, 1, 6]])
    assert svm.json("train data.csv --no-header")["rows"] == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (b"\n \n", "no rows"),
        (b"a,b,c\n", "no rows"),
        (b"1\n2\n", "only one column"),
        (b"a,y\n1,no\n2,no\n", "one class"),
        (b"a,y\n1,caf\xe9\n2,tea\n", "line 2: 'caf?' is not UTF-8"),
        ("a,y\n1,0\n2,1\n".encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04\x14\x00\x00\x00", "save it as CSV"),
        (gzip.compress(b"a,y\n1,0\n2,1\n")[:-6], "damaged or cut off"),
        (gzip.compress(b"a,y\n1,0\n2,1\n") + b"\0" + gzip.compress(b"3,0\n")[1:], "damaged"),
        (b"PAR1\x15\x04\x00", "Parquet; in Python"),
        (b"PK\x03\x04\x00xl/workbook.xml", "(xlsx); save it as CSV"),
        (b"% a note\n@RELATION iris\n@data\n1,a\n", "ARFF"),
        (b"soil\ty\ndiscrete\tdiscrete\n\tclass\nclay\tyes\nsand\tno\n", "Orange"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(svm, write, content, cause):
    message = svm.error("train", write(content))
    assert "data.csv: " in message and cause in message


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: "1," * 1_000_001 + "0\n", "more columns than the limit of 1000000"),
        (lambda: "1" * (65 << 20), "longer than the limit of 64 MiB"),
        (lambda: "a,y\n" + "1" * (65 << 20) + ",0\n", "line 2: the line is longer than the limit"),
        (lambda: joined([f"w{i}", i % 2] for i in range(100_009)), "100000 distinct texts"),
        (lambda: joined([i, f"c{i}"] for i in range(10_009)), "limit on classes"),
    ],
    ids=["columns", "line", "second line", "categories", "classes"],
)
def test_input_past_a_limit_is_refused(svm, make, cause):
    assert cause in svm.error("train -", stdin=make().encode())


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_row_of_empty_cells_is_predicted_and_not_trained_on(svm, write, table, trained, end):
    write(joined(table, end=f"{end},,,{end}"), "spaced.csv")
    assert svm.weights("spaced.csv") == (trained["coef"], trained["intercept"])
    [of_gaps] = svm.scores(write([table[0], ["NA"] * 4], "gaps.csv"))
    full = svm.scores("data.csv")
    assert svm.scores("spaced.csv") == pytest.approx([s for row in full for s in (of_gaps, row)])
    write(joined(table[:2], end=end) + f",,,{end}" * 99_999 + joined(table[1:2]), "long.csv")
    assert len(svm.predict("long.csv")) == 100_001


@pytest.mark.parametrize("times", ["2024-03-01 09:{:02}:00", "3/13/2024 9:{:02}"])
def test_an_index_of_times_does_not_make_it_libsvm_text(svm, write, table, trained, times):
    write(with_column(table, "", times.format))
    assert svm.weights("data.csv") == (trained["coef"], trained["intercept"])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1.10", "1.2", "1.1"], ["1.1", "1.10", "1.2"]),
        (['"2,10"', "3", '"2,1"'], ["2,1", "2,10", "3"]),
        (["1", "01", "2"], ["01", "1", "2"]),
        (["+1", "1", "1.0", "-1"], ["-1", "+1"]),
        (['"NA"', "EU"], ["EU", "NA"]),
    ],
)
def test_labels_come_back_as_written(svm, write, labels, classes):
    rows = [[f"{10 * (i % len(labels))}.125", labels[i % len(labels)]] for i in range(24)]
    assert svm.train(write([["x", "y"], *rows]), "--kernel", "rbf")["classes"] == classes
    assert {row[0] for row in svm.predict("data.csv")} == set(classes)


def test_a_measurement_as_the_label_points_to_regression(svm, write):
    write([["x", "price"], *([i % 7, 1000 + 100 * (i % 300)] for i in range(1500))])
    assert "add --regression" in svm.error("train data.csv --label price")
    assert "300 classes" in svm.run("convert data.csv -o c.bsvm --multiclass").stdout
    write([["x", "topic"], *([i % 7, i % 300] for i in range(900))])
    assert "300 classes" in svm.run("convert data.csv -o c.bsvm --label topic").stdout
