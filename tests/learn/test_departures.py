"""Rules that hold on another machine: a sensor against its own recent past, or against another sensor."""

import numpy as np
import pandas as pd
import pytest

from ilpboost import LiteralBoostClassifier, LiteralClauseClassifier, read_dataset

LEARNERS = [LiteralBoostClassifier, LiteralClauseClassifier]
STEPS = np.arange(1500)


def log_of(fault, window, **columns):
    frame = pd.DataFrame({"time": STEPS, **columns, "label": np.where(fault, "fault", "ok")})
    return read_dataset(frame, window=window, stride=2)


def dips(level, seed):
    """The temperature drops by three degrees for a short while, so its level and its departure both tell."""
    fault = STEPS % 60 >= 52
    noise = np.random.default_rng(seed).normal(0, 0.2, len(STEPS))
    return log_of(fault, 20, temperature=level - 3 * fault + noise)


def turbine(seed):
    """The power follows the wind along an S, and a fault loses a sixth of the rated power."""
    rng, fault = np.random.default_rng(seed), STEPS % 100 >= 80
    wind = np.repeat(rng.uniform(2, 16, len(STEPS) // 5), 5) + rng.normal(0, 0.1, len(STEPS))
    power = 3000 / (1 + np.exp(-1.5 * (wind - 9))) - 500 * fault + rng.normal(0, 30, len(STEPS))
    return log_of(fault, 4, wind=wind, power=power)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_departure_wins_over_an_equally_good_level_and_holds_on_other_machines(learner):
    model = learner().fit(dips(80, 0))
    for other in (dips(60, 1), dips(95, 2)):
        assert model.score(other, other.y) > 0.97


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_loss_is_found_against_the_curve_of_another_sensor(learner):
    model, other = learner().fit(turbine(0)), turbine(1)
    assert "let power_vs_wind_curve = power - curve(wind, " in str(model.rules_)
    assert model.score(other, other.y) > 0.97


@pytest.mark.parametrize("learner", LEARNERS)
def test_no_departure_is_computed_without_derived_signals(learner):
    rules = learner(derived=False).fit(turbine(0)).rules_
    assert {str(literal.signal) for rule in rules for literal in rule.literals} <= {"wind", "power"}
