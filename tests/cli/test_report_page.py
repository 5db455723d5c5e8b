"""The report as a headless browser lays it out."""

import html
import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs chromium")

# The report forbids scripts, so a page around it does the measuring.
MEASURING_PAGE = """<iframe src="report.html" style="width:%dpx;height:900px"></iframe><pre></pre>
<script>onload = () => {
  const page = frames[0].document, box = (element) => element.getBoundingClientRect();
  const cards = [...page.querySelectorAll("section")];
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  document.querySelector("pre").textContent = JSON.stringify({
    lead: page.querySelector("body > p").innerText,
    cards: Object.fromEntries(cards.map((card) => [card.firstChild.innerText, card.innerText])),
    tags: [...page.querySelectorAll("body *")].map((element) => element.localName),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    overlaps: cards.filter((a) => cards.some((b) => a != b && overlap(box(a), box(b)))).length,
    cut: cards.filter((card) => card.children[1].scrollWidth > card.children[1].clientWidth + 1)
      .map((card) => card.firstChild.innerText),
    charts: [...page.querySelectorAll("div > svg")].map((svg) => box(svg).height),
  });
}</script>"""

TOPICS = {
    "<img src=x>cards": ["card", "pin"],
    "loans_and_credit_and_everything_else_to_do_with_borrowing": ["loan", "rate"],
    "travel": ["abroad", "flight"],
}


def shown(svm, width=1400):
    """What the browser makes of the report on model.json and data.csv."""
    svm.run("report data.csv -m model.json -o report.html")
    Path("measure.html").write_text(MEASURING_PAGE % width)
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking"
    flags += " --allow-file-access-from-files --user-data-dir=profile --dump-dom"
    command = [BROWSER, *flags.split(), Path("measure.html").resolve().as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    page = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.S)[1]))
    assert page["overflow"] == page["overlaps"] == 0
    assert set(page["cut"]) <= {"Confusion matrix"}
    assert min(page["charts"]) > 100
    assert not {"script", "img", "a"} & set(page["tags"])
    return page


def test_a_text_model_shows_its_words_and_confusions_on_a_narrow_screen(svm, write):
    draw = random.Random(1)
    filler = ["my", "the", "please", "help", "with", "about", "today", "again", "why", "is"]
    rows = [["message", "topic"]]
    for i in range(300):
        topic = list(TOPICS)[i % 3]
        said = topic if i % 10 else draw.choice(list(TOPICS))
        rows.append([" ".join([*draw.choices(filler, k=6), draw.choice(TOPICS[said])]), topic])
    svm.train(write(rows), "--test-size", 0.3, "--calibrate")
    page = shown(svm, width=480)
    assert page["lead"].startswith("Held-out results, on 90 test rows: accuracy 0.")
    assert next(iter(page["cards"])) == "Held out: 90 test rows"
    for topic, words in TOPICS.items():
        strongest = re.search(f"{topic}\t(\\w+), (\\w+)", page["cards"]["Strongest words"])
        assert sorted(strongest.groups()) == words
    assert {"Commonest confusions", "Calibration"} <= page["cards"].keys()


def test_each_threshold_gives_the_precision_and_recall_beside_it(svm, write, table):
    svm.train(write(table), "--cv", 3)
    lines = re.findall(r"^(-?[\d.]+)\t\S+\t(\S+)\t(\S+)", shown(svm)["cards"]["Thresholds"], re.M)
    assert len(lines) >= 5
    scored = list(zip(svm.scores("data.csv"), table[1:], strict=True))
    for threshold, precision, recall in lines:
        flagged = [row[3] == "yes" for score, row in scored if score > float(threshold)]
        expected = [sum(flagged) / len(flagged), sum(flagged) / 30]
        assert [float(precision), float(recall)] == pytest.approx(expected, abs=1e-4)
