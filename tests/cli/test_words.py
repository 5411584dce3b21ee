"""The commands that speak to people: show, explain and report."""

import json
import shlex
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from ilpboost import RuleSet
from ilpboost.cli.explain import pick_window
from ilpboost.data.dataset import cut_windows
from ilpboost.data.layout import Layout
from ilpboost.data.logs import Log

WINDOWS = "step 60\nwindow 2\nLiteral low high\npoint_le(E, x, now, 0) 1 -1"


@pytest.fixture
def say(run):
    Path("m.rules").write_text(WINDOWS)
    for name, hour in (("m", 10), ("n", 11)):
        rows = (f"2024-03-01 {hour}:0{m},{int(m == 2)},{'high' if m == 2 else 'low'}\n" for m in range(5))
        Path(f"{name}.csv").write_text("time,x,label\n" + "".join(rows))
    return lambda line, status=0: run(*shlex.split(line), status=status)


@pytest.mark.parametrize(
    ("choice", "start", "winner"),
    [
        ("", "10:03", "low"),
        ("--example '2024-03-01 10:02'", "10:02", "low"),
        ("--example 2024-03-01T10:01:00.000 --stride 1", "10:01", "high"),
        ("--points 3", "10:01", "high"),
        ("--points 1", "10:00", "low"),
        ("--at '2024-03-01 10:02'", "10:01", "high"),
        ("--at 10:02:59", "10:01", "high"),
        ("n.csv --at 11:02", "11:01", "high"),
        ("n.csv --example n --points 3", "11:01", "high"),
        ("n.csv --example n@2024-03-01T11:01", "11:01", "high"),
    ],
)
def test_explain_finds_a_window(say, choice, start, winner):
    printed = json.loads(say(f"explain m.rules m.csv {choice} --json"))
    assert printed["example"].endswith(f"2024-03-01T{start}") and printed["winner"] == winner
    assert printed["label"] == (winner or "low")


def test_explain_gives_the_class_that_watch_gave_before_the_window_was_full(say):
    Path("m.rules").write_text(
        "step 60\nwindow 4\nLiteral low high\npoint_le(E, x, 0, 0) 1 -1\npoint_le(E, x, now, 0) 5 -5"
    )
    assert json.loads(say("explain m.rules m.csv --points 1 --json"))["winner"] == "low"


def test_a_time_of_day_that_comes_twice_is_refused_with_a_way_out(say):
    Path("m.rules").write_text(WINDOWS.replace("step 60", "step 86400"))
    Path("m.csv").write_text("time,x\n2024-03-01 10:00,0\n2024-03-02 10:00,1\n")
    assert "--points 1, --points 2" in say("explain m.rules m.csv --at 10:00", status=2)


def test_explain_speaks_and_draws(say):
    text = " ".join(say("explain m.rules m.csv --at 10:02 --plot why.png").split())
    assert "labelled high high beats low by a margin of 2." in text
    assert "For high: +2 x was 1 at 10:02, which is above 0 [rule 1]" in text
    assert Path("why.png").read_bytes().startswith(b"\x89PNG")


def test_explain_finds_an_example_by_its_id(say):
    assert json.loads(say("explain sign.rules few.csv --example a --json"))["winner"] == "low"
    assert "No class" in say("explain sign.rules few.csv --example a --points 1")


def test_one_moment_of_a_long_log_costs_one_window():
    log = Log(None, np.arange(1e6)[None], np.arange(1e6))
    dataset = cut_windows([log], Layout(("x",), 1.0, window=600), stride=600)
    tracemalloc.start()
    one, _ = pick_window(dataset, None, "777777", None)
    rules = RuleSet.from_table("window 600\nLiteral a b\npoint_le(E, x, now, 0) 1 -1")
    sentence, peak = rules.explain(one).reasons[0].sentence, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sentence.startswith("x was 777777 at time 777777")
    assert peak < 20 * log.values.nbytes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain sign.rules few.csv --example 7", "few.csv: no example has the id '7'; the ids are a, b"),
        ("explain sign.rules few.csv", "name an example with --example"),
        ("explain sign.rules few.csv --example a --at 1", "--at is for a log"),
        ("explain m.rules m.csv --points 6", "no window ends after 6 points"),
        ("explain m.rules m.csv --at 10:05", "from 2024-03-01T10:00 to 2024-03-01T10:04"),
        ("explain m.rules m.csv --at noon", "--at takes a time such as 2024-03-01T10:04"),
        ("explain m.rules m.csv --at 10:02 --points 2", "give only one"),
        ("explain m.rules m.csv n.csv", "name a log with --example; there are m, n"),
        ("show m.rules --class hot", "the classes are low, high"),
        ("show m.rules --clauses", "only a single tree"),
        ("report m.rules m.csv -o m.csv", "ends in .html"),
        ("report sign.rules few.csv -o few.html", "label"),
    ],
)
def test_a_mistake_is_one_line(say, line, message):
    [error] = say(line, status=2).splitlines()
    assert message in error


def test_show_gives_words_for_all_classes_or_one(say):
    assert say("show m.rules --words").strip() == RuleSet.load("m.rules").describe()
    assert say("show m.rules --class high").endswith("wins.\n\nSigns of high:\n  2.00  x is above 0 now\n")


def test_show_gives_a_tree_as_clauses(say):
    Path("t.rules").write_text("Literal a b\nif point_le(E, x, 0, 1) share 0.5\n  then 1 0\n  else 0 1")
    assert "b :- not point_le(E, x, 0, 1)." in say("show t.rules --clauses")


def test_report_writes_a_page_that_names_no_folder(say):
    say(f"report m.rules {Path('m.csv').resolve()} -o out.html")
    page = Path("out.html").read_text(encoding="utf-8")
    assert "m.csv" in page and str(Path.cwd()) not in page
