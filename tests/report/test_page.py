import re
from html.parser import HTMLParser

import numpy as np
import pytest

from ilpboost import Dataset, IlpboostError, PointLe, Rule, RuleSet, read_dataset, write_report
from ilpboost.report.page import JudgedExamples

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self._texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self._texts.append(data)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    low, high, name = "<script>low</script>", '"><iframe src=x>', "<u>{{ 7 * 7 }}"
    rules = RuleSet([low, high], [Rule(PointLe(name, 0, 0), [1, -1], comment="</p><marquee>")])
    X = [[-1], [-1], [-1], [5], [2], [2], [2], [2]]
    data = Dataset(X, [low] * 4 + [high] * 4, [name], [f"<s>{number}" for number in range(8)])
    write_report(rules, data, path, title="</title><blink>", source="<form>")
    return Page(path)


def test_names_that_hold_html_stay_text(hostile):
    assert not hostile.tags & {"script", "iframe", "u", "marquee", "s", "blink", "form"}
    for text in ("<script>low</script>", '"><iframe src=x>', "<u>{{ 7 * 7 }}", "</p><marquee>", "<s>3"):
        assert text in hostile.text


def test_the_page_needs_nothing_else(hostile):
    assert {re.match("#|data:image/png;base64,|.*", address)[0] for address in hostile.addresses} == {
        "#",
        "data:image/png;base64,",
    }
    assert "url(" not in hostile.text and "@import" not in hostile.text


def test_a_sign_has_its_rates_and_a_mistake_its_reason(hostile):
    assert "holds in 75% of <script>low</script> holds in 0% of the others" in hostile.text
    mistakes = hostile.text.rpartition("5. The worst mistakes")[2]
    assert "Example <s>3 is labelled <script>" in mistakes and "was 5, which is above 0" in mistakes


ALARM = "step 60\nwindow 4\nnormal ok\nleak :- always(E, flow, below(3), now-1, now).\notherwise ok"


@pytest.fixture
def log(tmp_path):
    flows = [5] * 8 + [1] * 8 + [5] * 8 + [2] * 3 + [5] * 3
    rows = (f"2024-03-01 10:{m:02},{flow},{'leak' if flow == 1 else 'ok'}\n" for m, flow in enumerate(flows))
    (tmp_path / "log.csv").write_text("time,flow,label\n" + "".join(rows))
    return read_dataset(tmp_path / "log.csv", model=RuleSet.from_table(ALARM))


def test_a_log_has_its_events_and_a_timeline(log, tmp_path):
    write_report(RuleSet.from_table(ALARM), log, tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert "1 of 1 faults caught" in text and "1 false alarm in" in text
    assert "flow is below 3 throughout the last 2 minutes holds in 88% of leak" in text
    assert "Timelines of the logs" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_page_opens_with_what_speaks_against_the_model(log, tmp_path):
    rules = RuleSet.from_table(ALARM.replace("below(3)", "below(9)")).replace(warnings=["<i>chance"])
    write_report(rules, log, tmp_path / "report.html")
    opening, _, rest = Page(tmp_path / "report.html").text.partition("The model reads")
    assert "Warning: an alarm stood for 94.7% of the healthy time" in opening and "<i>chance" in opening
    assert "0 of 1 faults caught 94.7% of the healthy time in alarm" in rest


def test_the_worst_mistakes_are_of_different_kinds_and_not_at_the_edge_of_a_fault(log):
    cases = JudgedExamples(RuleSet.from_table(ALARM), log, None)
    assert cases.data.ids[cases.worst(4)].tolist() == ["2024-03-01T10:22", "2024-03-01T10:05"]


def test_the_surest_mistake_comes_first():
    rules = RuleSet("ab", [Rule(PointLe("x", 0, limit), [1, -1]) for limit in (1, 2, 3)])
    assert JudgedExamples(rules, np.array([[0], [2.5], [9], [2.5]]), list("aaaa")).worst(2) == [2, 1]


def test_a_failed_report_keeps_the_old_file(tmp_path):
    rules, path = RuleSet("ab", [Rule(PointLe("x", 0, 1), [1, -1])]), tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(IlpboostError, match="no labels"):
        write_report(rules, [[0]], path)
    with pytest.raises(IlpboostError, match=r"ends in \.html"):
        write_report(rules, [[0]], tmp_path / "data.csv", ["a"])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_decision_spells_out_what_differs_from_the_other_class(tmp_path):
    always = [Rule(PointLe("x", 0, limit), [3, -3] if limit % 2 else [-3, 3]) for limit in range(10, 16)]
    rules = RuleSet(["a", "b"], [*always, Rule(PointLe("x", 0, 1.5), [1, -1])])
    write_report(rules, Dataset([[1], [2]], ["a", "b"]), tmp_path / "page.html")
    assert Page(tmp_path / "page.html").text.count("[rule 7]") == 2
    assert "[rule 7]" not in str(rules.explain([1]))
