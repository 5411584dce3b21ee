import numpy as np
import pytest

from ilpboost import RuleSet
from ilpboost.model.firing import clause_title, true_clauses

LIMITS = RuleSet.from_table("""
window 4
variables a b c
trip :- sometimes(E, a, above(1000), now, now).
odd :- always(E, a, above(1), now, now), not always(E, a, between(0, 100), now, now).
odd :- not always(E, b, between(-1, 1), now, now).  % b is level
odd :- not always(E, mean(abs(slope(c, 1)), 3), between(0.02, 0.3), now, now).
odd :- always(E, c, above(50), now, now).
otherwise fine
""")


@pytest.mark.parametrize(
    ("a", "b", "c", "order"),
    [
        (50, 0, [0, 0.1, 0, 0.1], []),
        (150, 3, [0, 0.1, 0, 0.1], [2, 1]),
        (250, 3, [0, 0.1, 0, 0.1], [1, 2]),
        (250, 3, [0, 0, 0, 0], [3, 1, 2]),
        (250, 3, [0, 0.019, 0, 0.019], [1, 2, 3]),
        (101, 3, [60, 60.1, 60, 60.1], [2, 4, 1]),
        (1001, 1000, [0, 0.1, 0, 0.1], [0, 2, 1]),
        (np.nan, 3, [0, 0.1, 0, 0.1], [2]),
    ],
)
def test_true_clauses_come_by_class_and_then_worst_first(a, b, c, order):
    assert true_clauses(LIMITS, np.array([[a] * 4, [b] * 4, c], dtype=float)) == order


def test_a_title_has_the_comment_or_else_the_text():
    assert clause_title(LIMITS, 2) == "clause 3 (b is level)"
    assert clause_title(LIMITS, 0) == "clause 1 (sometimes(E, a, above(1000), now, now))"
