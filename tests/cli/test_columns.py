"""What each column of a table becomes: keys, dates, missing cells and the rule for types."""

import datetime
import gzip
import json
import random
from pathlib import Path

import pytest

EPOCH = datetime.datetime(1970, 1, 1)


def table_of(**columns):
    """The columns, then a measurement and a label that is sorted."""
    count = len(next(iter(columns.values())))
    draw = random.Random(count)
    labels = ["no" if 2 * i < count else "yes" for i in range(count)]
    columns |= {"x": [f"{draw.gauss(y == 'yes', 1):.3f}" for y in labels], "y": labels}
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def shuffled(rows):
    return [rows[0], *random.Random(0).sample(rows[1:], len(rows) - 1)]


def columns_of(model):
    return {column["name"]: column for column in model["schema"]["columns"]}


def draws(count, make):
    draw = random.Random(1)
    return [make(draw) for _ in range(count)]


KEYS = {
    "PassengerId": range(1, 301),
    "Unnamed: 0.1": [i % 150 for i in range(300)],
    "n": range(100_000, 100_300),
    "backwards": range(3000, 0, -10),
    "with gaps": sorted(random.Random(0).sample(range(600), 300)),
    "with a repeated row": [*range(299), 7],
    "account_id": [i // 3 * 7919 for i in range(300)],
    "email": [f"user{i}@example.org" for i in range(300)],
    "customer": [f"Customer {i}" for i in range(300)],
}
MEASUREMENTS = {
    "age": sorted(draws(300, lambda draw: draw.randint(18, 90))),
    "income": sorted(random.Random(0).sample(range(20_000, 90_000), 300)),
    "dose": [i / 4 for i in range(300)],
    "paid": draws(300, lambda draw: draw.randint(0, 400)),
    "store_id": draws(300, lambda draw: draw.randint(1, 5)),
}


@pytest.mark.parametrize("order", [list, shuffled])
def test_counters_and_keys_are_left_out_and_measurements_stay(svm, write, order):
    write(order(table_of(**KEYS, **MEASUREMENTS)))
    assert list(columns_of(svm.train("data.csv --scale standard"))) == [*MEASUREMENTS, "x"]
    summary = svm.run("convert data.csv -o data.bsvm").stdout
    assert all(f"{name} (a" in summary for name in KEYS)


def test_any_column_can_be_kept(svm, write):
    write(table_of(id=range(40), n=range(40), email=[f"u{i}@x.org" for i in range(40)]))
    columns = columns_of(svm.train("data.csv --numeric id,n --categorical email"))
    assert columns["id"]["fill"] == columns["n"]["fill"] == 19.5
    assert len(columns["email"]["categories"]) == 40


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%d-%b-%Y %H:%M",
        '"%A, %B %d, %Y %H:%M"',
    ],
)
@pytest.mark.parametrize("count", [30, 3000])
def test_a_date_is_one_number_in_any_form(svm, write, form, count):
    times = draws(count, lambda d: EPOCH + datetime.timedelta(19_000, 60 * d.randrange(10**6)))
    days = [(time - EPOCH) / datetime.timedelta(1) for time in times]
    expected = svm.train(write(table_of(when=days), "days.csv"), "--scale", "standard")
    scores = svm.scores("days.csv")
    model = svm.train(write(table_of(when=[f"{t:{form}}" for t in times])), "--scale", "standard")
    assert columns_of(model)["when"]["fill"] == pytest.approx(columns_of(expected)["when"]["fill"])
    assert svm.scores("data.csv") == pytest.approx(scores, abs=0.02)
    assert svm.scores(write(table_of(when=times), "iso.csv")) == svm.scores("data.csv")


def test_an_order_of_day_and_month_is_never_guessed(svm, write):
    dates = [f"{1 + i % 12:02}/{1 + i % 5:02}/2024" for i in range(40)]
    assert "--date-order" in svm.error("train", write(table_of(when=dates)))
    assert columns_of(svm.train("data.csv --date-order mdy"))["when"]["date_order"] == "mdy"
    write(table_of(when=["13/01/2024", *dates, "01/13/2024"]), "both.csv")
    assert "day first in '13/01/2024', and the month first" in svm.error("train both.csv")
    svm.train(write(table_of(when=["2024-01-02", "2024-03-04"] * 9), "iso.csv"))
    assert "line 7: column 1 ('when'): '06/01/2024' may have" in svm.error(
        "predict data.csv -m model.json"
    )
    assert len(svm.predict("data.csv --date-order dmy")) == 40


LONG = 150_000  # rows, which fill more than the megabyte that is sampled
LATE = {
    "numbers": ["none"] * LONG + [f"{i / 7:.2f}" for i in range(5000)],
    "categories": ["1", "2"] * (LONG // 2) + ["many", "few"] * (LONG // 2 + 1),
    "dates": ["01/02/2024"] * LONG + ["13/02/2024"],
    "late dates": [""] * 2 * LONG + ["2024-02-13", "2024-02-14"],
    "text": [""] * 2 * LONG + [f"the parcel came on day {i}" for i in range(200)],
}


@pytest.mark.parametrize("kind", LATE)
def test_a_type_does_not_depend_on_the_order_of_the_rows(svm, write, kind):
    def described(path, **options):
        svm.run(f"convert {path} -o data.bsvm", **options)
        head = Path("data.bsvm").read_bytes()[192:].decode(errors="replace")
        column = json.JSONDecoder().raw_decode(head)[0]["schema"]["columns"][0]
        return column | {"fill": round(column.get("fill") or 0, 6)}

    rows = [["c", "y"], *([cell, ["left", "right"][i % 2]] for i, cell in enumerate(LATE[kind]))]
    column = described(write(rows))
    assert column == described("-", stdin=gzip.compress(Path("data.csv").read_bytes(), 1))
    assert column == described(write(shuffled(rows)))
    field = {"categories": "categories", "text": "terms"}.get(kind, "date_order")
    assert (field in column) == (kind != "numbers") and ("categories" in column) <= (field == kind)


def test_one_message_names_every_unusable_column(svm, write):
    rows = table_of(a=[0.5] * 39 + ["oops"], b=["01/02/2024"] * 40, c=["2024-01-01", "soon"] * 20)
    message = svm.error("train", write(rows))
    assert "line 41: column 1 ('a'): 'oops'" in message and "column 2 ('b') has dates" in message
    assert "line 3: column 3 ('c'): 'soon' is not a date" in message


def test_a_word_beside_many_numbers_is_not_a_category(svm, write):
    write(table_of(mass=["unknown"] * 90 + [i / 3 for i in range(30)]))
    assert "'unknown' is not a number" in svm.error("train data.csv")
    mass = columns_of(svm.train("data.csv --missing unknown"))["mass"]
    assert mass["fill"] == pytest.approx(29 / 6)


def test_missing_is_a_category_of_its_own(svm, write):
    write(table_of(claim=["", "NA", "?"] * 20 + ["fire", "flood"] * 30))
    assert columns_of(svm.train("data.csv"))["claim"]["categories"] == ["", "fire", "flood"]
    assert svm.json("evaluate data.csv -m model.json")["accuracy"] == 1


def test_na_in_quotes_is_a_text(svm, write):
    write(table_of(region=["NA", "EU"] * 15 + ['"NA"'] * 30))
    assert columns_of(svm.train("data.csv"))["region"]["categories"] == ["", "EU", "NA"]
    assert svm.json("evaluate data.csv -m model.json")["accuracy"] == 1


def test_missing_tokens_replace_the_usual_ones_and_stay_with_the_model(svm, write):
    write(table_of(mass=["-999", "-999.0", "", 1, 2, 6] * 4, region=["NA", "EU", "gone"] * 8))
    columns = columns_of(svm.train("data.csv --missing=-999,gone"))
    assert columns["mass"]["fill"] == 3 and columns["region"]["categories"] == ["", "EU", "NA"]
    first, second = svm.scores(write("mass,region,x\n-999,gone,0\n3,,0\n", "new.csv"))
    assert first == second


@pytest.mark.parametrize("cell", ["#NULL!", "#DIV/0!", " ", "."])
def test_spreadsheets_and_statistics_programs_mark_missing_numbers(svm, write, cell):
    assert svm.json("train", write(table_of(a=[cell, 0.5, 1.5] * 9)))["cells_filled"] == 9


def test_a_category_is_found_by_its_value_where_that_is_unique(svm, write):
    write(table_of(code=["007", "2", "1.10", "01.1", "2.0"] * 8))
    model = svm.train("data.csv --categorical code")
    assert columns_of(model)["code"]["categories"] == ["007", "01.1", "1.10", "2"]
    [w], [b] = model["coef"], model["intercept"]
    write("code,x\n7,0\n2.00,0\n1.10,0\n1.1,0\n", "new.csv")
    assert svm.scores("new.csv") == pytest.approx([w[0] + b, w[3] + b, w[2] + b, b])


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_another_encoding_is_read_once_it_is_named(svm, write, encoding):
    write(table_of(town=["Z\u00fcrich", "Besan\u00e7on", "Bern"] * 30_000))
    expected = svm.train("data.csv")
    write(Path("data.csv").read_text().encode(encoding), "other.csv")
    assert "--encoding" in svm.error("train other.csv")
    assert svm.train("other.csv --encoding", encoding) == expected
    assert "is not ascii" in svm.error("train other.csv --encoding ascii")
    assert "iconv -l" in svm.error("train other.csv --encoding klingon", status=2)


def test_a_group_is_no_feature(svm, write):
    write(table_of(ward=["a", "b", "c", "d"] * 10))
    assert list(columns_of(svm.train("data.csv --group ward"))) == ["x"]
    write(table_of(ward=["a", "b", "c", ""] * 10))
    assert "line 5: the group is missing" in svm.error("train data.csv --group ward")


def test_a_category_is_the_same_in_any_case_unless_it_is_a_short_code(svm, write):
    write(table_of(plan=["plus", "PLUS", "Plus.", "pro", "a", "A"] * 5))
    assert columns_of(svm.train("data.csv"))["plan"]["categories"] == ["A", "PLUS", "a", "pro"]
    first, second, other = svm.scores(write("plan,x\npro,0\nPro,0\n\uff50lus,0\n", "new.csv"))
    assert first == second and svm.scores(write("plan,x\nplus,0\n", "new.csv")) == [other]


def test_rare_values_in_a_column_that_is_mostly_missing_are_no_keys(svm, write):
    write(table_of(cabin=[""] * 80 + [f"C{i}" for i in range(20)]))
    assert columns_of(svm.train("data.csv"))["cabin"]["categories"][:2] == ["", "C0"]
