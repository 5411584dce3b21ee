import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ilpboost import Above, AtMost, Dataset, Variable
from ilpboost.data.batch import as_batch
from ilpboost.learn.search.candidates import draw_families
from ilpboost.learn.search.measures import MeasureReader
from ilpboost.learn.search.responses import Response
from ilpboost.learn.search.rounding import short_decimal
from ilpboost.learn.search.vocabulary import make_vocabulary
from ilpboost.learn.training import training_set
from ilpboost.logic.truth import truth_table


def check_truths(data, words, measures, rng):
    """The kinds of measure whose literals were compared with their readings."""
    reader, kinds = MeasureReader(data, words), set()
    readings, min_gaps = reader.read(measures), reader.min_gaps(measures)
    for row, (measure, ends) in enumerate(zip(measures, readings.ends(), strict=True)):
        ends = np.unique(ends[np.isfinite(ends)])
        if len(gaps := np.flatnonzero(np.diff(ends) > min_gaps[row])):
            low, high = ends[(at := rng.choice(gaps)) : at + 2]
            literal = measure.literal(low, high, words)
            [truth] = truth_table([literal], data.values, data.columns, words.regions)
            assert truth.tolist() == readings.take([row]).truths(np.array([low]))[0].tolist(), measure
            assert len(literal.literals) == measure.n_literals
            kinds.add(type(measure).__name__)
    return kinds


def rounded_noise(rng, gaps, **layout):
    X = rng.normal(size=(20, 3, 40)).round(1)
    X[:, 2] = rng.integers(3, size=(20, 40))
    X[rng.random(X.shape) < gaps] = np.nan
    X[0, :, 30:] += np.nan if gaps else 0
    data = Dataset(
        X, np.arange(20) % 2, ["a", "b", "valve"], states={"valve": ("shut", "ajar", "open")}, **layout
    )
    return training_set(as_batch(data), data.y)


@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize("regions", [None, 4])
@pytest.mark.parametrize(
    ("predicates", "kinds"),
    [
        (
            None,
            {"PointValue", "Rise", "ValueRange", "Outside", "LongestRun", "EpisodeCount", "ShapeDistance"},
        ),
        (["sometimes", "increases"], {"Outside", "Rise"}),
        (["always", "decreases"], {"Outside", "Rise"}),
        (["true_percentage", "lasts", "episodes"], {"Outside", "LongestRun", "EpisodeCount"}),
    ],
)
def test_a_literal_has_the_truths_that_its_readings_promised(gaps, regions, predicates, kinds):
    rng = np.random.default_rng(0)
    data = rounded_noise(rng, gaps, window=40 if gaps else None)
    words = make_vocabulary(data, predicates, regions, derived=True)
    measures = [each for group in draw_families(data, words, 600, rng) for each in group.measures]
    checked = check_truths(data, words, measures, rng)
    assert checked == kinds | (set() if regions else {"Percentile"})


@pytest.mark.parametrize("gaps", [0, 0.02])
def test_so_has_a_response(gaps):
    rng = np.random.default_rng(0)
    data = rounded_noise(rng, gaps)
    measures = [
        Response(Variable("a"), 0, 39, Variable("b"), region, *delays, sign, 0.05)
        for region in (Above(1.5), AtMost(-2))
        for delays in ((0, 0), (2, 8), (5, 6))
        for sign in (1, -1)
    ]
    assert check_truths(data, make_vocabulary(data, None, None, True), measures, rng) == {"Response"}


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (1.17, 1.26, 1.2),
        (-0.3, 0.5, 0),
        (1, 2, 1.5),
        (940, 1070, 1000),
        (2.61e-7, 3.3e-7, 3e-7),
        (1e9 + 0.22, 1e9 + 0.37, 1e9 + 0.3),
    ],
)
def test_thresholds_have_few_digits(low, high, expected):
    assert short_decimal(low, high) == expected


@given(st.sets(st.floats(-1e151, 1e151), min_size=2, max_size=2))
def test_a_threshold_always_parts_its_neighbours(pair):
    low, high = sorted(pair)
    assert low <= short_decimal(low, high) < high
