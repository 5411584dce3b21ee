"""Learners use a variable in degrees only through the turn between two angles."""

import numpy as np
import pandas as pd
import pytest

import ilpboost
from ilpboost import read_dataset
from ilpboost.learn.search.angles import reads_level

ANGLES = ["wind", "nacelle"]
LEARNERS = [
    ilpboost.LiteralBoostClassifier(),
    ilpboost.LiteralBoostClassifier(10),
    ilpboost.EarlyLiteralClassifier(10),
    ilpboost.LiteralClauseClassifier(),
    ilpboost.LiteralTreeClassifier(),
    ilpboost.LiteralForestClassifier(5),
    ilpboost.LiteralNaiveBayes(),
]


def yaw_log(heading, seed):
    """In a fault the nacelle points 30 degrees off the wind, which wanders about a heading."""
    rng, steps = np.random.default_rng(seed), np.arange(1200)
    fault = steps % 120 >= 80
    wind = heading + 8 * np.sin(steps / 9) + rng.normal(0, 2, len(steps))
    nacelle = wind + 30 * fault + rng.normal(0, 2, len(steps))
    columns = {"wind": wind % 360, "nacelle": nacelle % 360, "power": rng.normal(size=len(steps))}
    frame = pd.DataFrame({"time": steps, **columns, "label": np.where(fault, "yaw", "ok")})
    return read_dataset(frame, window=6, stride=3, angles=ANGLES)


def reads_an_angles_level(rules):
    literals = (literal for rule in rules for literal in rule.literals)
    return any(reads_level(literal.signal, ANGLES) for literal in literals)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_yaw_error_that_was_learned_in_the_south_is_found_across_north(learner):
    model, north = learner.set_params(random_state=0).fit(yaw_log(180, 0)), yaw_log(350, 1)
    assert not reads_an_angles_level(model.rules_)
    assert model.score(north, north.y) > 0.9


@pytest.mark.parametrize(
    "learner",
    [ilpboost.LiteralAdaBoostClassifier(5), ilpboost.LiteralBoostClassifier(derived=False)],
    ids=repr,
)
def test_a_learner_that_computes_no_signal_leaves_angles_alone(learner):
    assert not set(learner.set_params(random_state=0).fit(yaw_log(180, 0)).rules_.used_variables) & {*ANGLES}


def test_a_template_takes_an_angle_only_inside_a_wrap():
    background = """
        define high(S, L): always(E, S, above(L), now, now)
        define askew(A, B, L): always(E, wrap(A - B), above(L), now, now)
    """
    rules = ilpboost.LiteralClauseClassifier(background=background).fit(yaw_log(180, 0)).rules_
    assert "askew" in str(rules.clauses[0].condition) and not reads_an_angles_level(rules)
