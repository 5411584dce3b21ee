"""Models with a cap on the rules of each class."""

import re

import numpy as np
import pandas as pd
import pytest

from ilpboost import LiteralBoostClassifier, ModelError, Resembles, make_cbf, read_dataset, write_report


def pump_log(path, seed, modes=(32,)):
    """The flow is read in whole units with a little noise, and falls by two in a fault."""
    rng, runs = np.random.default_rng(seed), []
    for run in range(9):
        fault = (np.arange(300) >= 150) & (np.arange(300) < 230)
        flow = np.round(modes[run % len(modes)] - 2 * fault + rng.normal(0, 0.6, 300))
        columns = {"flow": flow + rng.normal(0, 0.003, 300), "voltage": rng.normal(230, 5, 300)}
        runs.append(
            pd.DataFrame(
                {"id": f"p{run}", "time": range(300), **columns, "label": np.where(fault, "leak", "ok")}
            )
        )
    pd.concat(runs).to_csv(path, index=False)
    return read_dataset(path, window=20, stride=2)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return pump_log(tmp_path_factory.mktemp("capped") / "log.csv", 0)


@pytest.fixture(scope="module")
def rules(log):
    return LiteralBoostClassifier(random_state=0).fit(log).rules_


def test_a_log_gets_a_few_plain_rules_on_the_sensor_that_matters(rules, tmp_path):
    test = pump_log(tmp_path / "test.csv", 1)
    assert 1 <= len(rules) <= 12 and (rules.predict(test) == test.y).mean() > 0.95
    assert rules.used_variables == ("flow",)
    assert not any(isinstance(literal, Resembles) for rule in rules for literal in rule.literals)


def test_a_threshold_on_readings_lies_between_the_sensors_steps(rules):
    texts = [str(rule.condition) for rule in rules if rule.condition.signal == "flow"]
    thresholds = [
        float(each)
        for text in texts
        for each in re.findall(r"[ (](\d\d(?:\.\d+)?)\)", text)
        if 25 < float(each) < 40
    ]
    assert thresholds and all(each % 1 == 0.5 for each in thresholds)


def test_the_seed_changes_nothing_for_a_log(rules, log):
    assert LiteralBoostClassifier(random_state=7).fit(log).rules_ == rules


def test_a_fault_in_one_mode_is_told_from_another_mode(tmp_path):
    train, test = (pump_log(tmp_path / f"{seed}.csv", seed, (32, 77, 120)) for seed in (0, 1))
    model = LiteralBoostClassifier().fit(train)
    assert model.score(test, test.y) > 0.93
    bands = [rule.condition.region for rule in model.rules_ if "between" in str(rule.condition)]
    assert bands and not any(band.low < flow <= band.high for band in bands for flow in (45, 65, 90, 105))


def test_nothing_hides_under_other_rules(log, tmp_path):
    given = [f"point_le(E, mean(flow, {width}), now, 31)" for width in range(2, 8)]
    rules = LiteralBoostClassifier(background=given).fit(log).rules_
    assert len(rules) > 5
    assert "other rule" not in str(rules.explain(log[80])) and "weaker" not in rules.describe()
    assert "other rule" in rules.explain(log[80]).report(2)
    write_report(rules, log, path=tmp_path / "report.html")
    assert "Not shown" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("parameters", [{"per_class": None}, {"n_literals": 20}])
def test_the_cap_can_be_lifted(log, parameters):
    assert not LiteralBoostClassifier(random_state=0, **parameters).fit(log).rules_.is_sparse


def test_each_class_of_series_gets_its_few_rules_with_their_own_signs():
    (X, y), (X_test, y_test) = make_cbf(90, random_state=0), make_cbf(300, random_state=1)
    model = LiteralBoostClassifier(per_class=3, random_state=0).fit(X, y)
    weights = np.array([rule.weights for rule in model.rules_])
    assert np.count_nonzero(weights, axis=0).max() <= 3 and model.score(X_test, y_test) > 0.93
    for rule in model.rules_:
        truths = rule.condition.evaluate(X)
        for label, weight in zip(model.classes_, rule.weights, strict=True):
            assert weight * (truths[y == label].mean() - truths[y != label].mean()) >= 0


def test_both_caps_hold_together_and_the_background_is_kept():
    X, y = make_cbf(90, random_state=0)
    given = "increases(E, x, 30, 60, 1)"
    rules = LiteralBoostClassifier(4, per_class=3, background=given, random_state=0).fit(X, y).rules_
    assert len(rules) == 4 and given in [str(rule.condition) for rule in rules]
    with pytest.raises(ModelError, match="the background has 2 rules, and `per_class=` allows 1"):
        LiteralBoostClassifier(per_class=1, background=[given, "point_le(E, x, 3, 0)"]).fit(X, y)


def test_a_cap_is_a_whole_number():
    with pytest.raises(ModelError, match="`per_class=`, unless it is 'auto' or None, must be a whole number"):
        LiteralBoostClassifier(per_class=0).fit(*make_cbf(9, random_state=0))


def test_no_rule_only_tells_a_healthy_log_from_the_one_with_the_faults(tmp_path):
    rng, fault = np.random.default_rng(0), np.arange(2000) % 200 > 160
    columns = {"time": range(2000), "flow": rng.normal(size=2000) - fault, "volts": rng.normal(size=2000)}
    faulty = pd.DataFrame(columns).assign(id="a", label=fault * 1)
    healthy = faulty.assign(id="b", label=0, flow=rng.normal(size=2000), volts=rng.normal(9, size=2000))
    pd.concat([faulty, healthy]).to_csv(tmp_path / "log.csv", index=False)
    rules = LiteralBoostClassifier().fit(read_dataset(tmp_path / "log.csv", window=10, stride=2)).rules_
    assert "volts" not in rules.used_variables


def test_healthy_running_is_no_alarm_in_a_record_that_is_mostly_fault():
    rng, step = np.random.default_rng(0), np.arange(3000) % 300
    # The fault shows only in its second part, so most of the quiet readings are labelled as faults.
    fault, showing = step >= 60, step >= 150
    columns = {"time": range(3000), "flow": rng.normal(size=3000) - 8 * showing, "label": fault * 1}
    log = read_dataset(pd.DataFrame(columns), window=4, stride=2)
    predicted = LiteralBoostClassifier().fit(log).predict(log)
    is_healthy = log.y == log.y[0]
    assert (predicted == log.y)[is_healthy].mean() > 0.85 and (predicted == log.y)[~is_healthy].mean() > 0.55


def test_no_rule_repeats_another(rules, log):
    truths = np.array([rule.condition.evaluate(log) for rule in rules])
    assert np.abs(np.corrcoef(truths) - np.eye(len(rules))).max() < 0.85


def test_the_note_says_what_a_cap_costs_only_if_it_clearly_does():
    rng, fault = np.random.default_rng(0), np.arange(1200) % 40 >= 20
    # Each of six sensors shows its own sixth of the faults, so that two rules cannot find them all.
    showing = np.arange(1200) // 40 % 6
    columns = {f"s{sensor}": rng.normal(size=1200) + 6 * fault * (showing == sensor) for sensor in range(6)}
    log = read_dataset(pd.DataFrame({"time": range(1200), **columns, "label": fault * 1}), window=2, stride=2)
    tight = LiteralBoostClassifier(per_class=1).fit(log)
    assert tight.cap_cost_.uncapped > 0.95 and tight.cap_cost_.capped < 0.9
    assert (
        f"it had {tight.cap_cost_.capped:.2f}" in tight.size_note_ and "`per_class=None`" in tight.size_note_
    )
    roomy = LiteralBoostClassifier().fit(log)
    assert roomy.cap_cost_ is None and "None" not in roomy.size_note_
