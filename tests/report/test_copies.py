"""What several logs share counts once."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilpboost import LiteralTreeClassifier, RuleSet, cross_validate, evaluate, tune, write_report
from ilpboost.data.dataset import cut_windows
from ilpboost.data.layout import Layout
from ilpboost.data.logs import Log

RULES = RuleSet.from_table(
    "step 60\nwindow 5\nnormal ok\nconfirm 2\nLiteral ok hot\npoint_le(E, mean(x, 2), now, 1.2) 1 -1\n"
)
STEPS = np.arange(600)
LABELS = np.where(STEPS % 150 >= 120, "hot", "ok")
READINGS = np.random.default_rng(0).normal(size=600) + 2 * (LABELS == "hot")
READINGS[200:203] = np.nan


def part(name, first=0, stop=600, readings=READINGS, labels=LABELS):
    times = np.datetime64("2025-01-01T00:00") + STEPS[first:stop]
    return Log(name, readings[None, first:stop], times, labels[first:stop], np.full(stop - first, True))


def windows(*logs):
    return cut_windows(logs, Layout(("x",), 60.0, window=5), 5, newest=True)


def figures(result):
    """All of an evaluation but what depends on the logs' names."""
    plain = result.to_dict()
    del plain["caveats"]["copies"]
    for log in plain["events"]["logs"]:
        del log["name"]
    return plain


WHOLE = evaluate(RULES, windows(part("a")))


def test_a_renamed_copy_counts_once_and_is_told_of(tmp_path):
    data = windows(part("a"), part("b", readings=READINGS.astype(np.float32).astype(float)))
    result = evaluate(RULES, data)
    assert figures(result) == figures(WHOLE) and result.caveats.copies == [["a", "b"]]
    assert "counts once: a, b" in str(result).splitlines()[1]
    write_report(RULES, data, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "counts once: a, b" in page and "<b>4 of 4</b>" in page


@settings(max_examples=40)
@given(st.sets(st.integers(30, 570), max_size=5), st.randoms(use_true_random=False))
def test_overlapping_parts_in_any_order_give_the_figures_of_the_whole(cuts, random):
    edges = [0, *sorted(cuts), 600]
    parts = [part(f"p{first}", max(first - 25, 0), stop) for first, stop in pairwise(edges)]
    parts.append(part("inner", 100, 190))
    random.shuffle(parts)
    assert figures(evaluate(RULES, windows(*parts))) == figures(WHOLE)


def test_a_fault_that_was_added_to_a_copy_counts_and_the_rest_does_not():
    added = (STEPS >= 350) & (STEPS < 370)
    edited = part("b", readings=READINGS + 4 * added, labels=np.where(added, "hot", LABELS))
    result = evaluate(RULES, windows(part("a"), edited))
    assert (result.events.n_faults, result.events.n_caught) == (5, 5)
    assert result.events.n_false_alarms == WHOLE.events.n_false_alarms
    assert result.n_examples == WHOLE.n_examples + 20 + 15  # until the two have agreed for 16 steps again


def test_tuning_gets_no_larger_budget_from_copies():
    with pytest.warns(UserWarning, match="counts once: a, b, c"):
        tuning = tune(RULES, windows(part("a"), part("b"), part("c", 50, 400)), "1/100")
    alone = tune(RULES, windows(part("a")), "1/100")
    assert (tuning.allowed, tuning.to_dict()["chosen"]) == (alone.allowed, alone.to_dict()["chosen"])


def test_cross_validation_counts_a_copy_once():
    other = part("c", readings=READINGS + np.random.default_rng(1).normal(size=600))
    result = cross_validate(LiteralTreeClassifier(), windows(part("a"), part("b"), other))
    assert (result.events.n_faults, result.caveats.copies) == (8, [["a", "b"]])
