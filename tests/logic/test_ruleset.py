import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
import strategies
from hypothesis import given, settings
from samples import EVERY_FORM, FORMAT_2, ROOT, TABLE_1

from ilpboost import ModelError, RuleSet, make_cbf

SIGN = "Literal low high\npoint_le(E, x, 0, 0) 1 -1\n"


@given(strategies.models)
@settings(max_examples=100)
def test_scores_are_those_of_the_plain_definition_in_any_order_of_rules(model):
    rules, X = model
    expected = [reference.scores(rules, example) for example in X]
    assert rules.scores(X).tolist() == expected
    assert rules.clauses or rules[::-1].scores(X).tolist() == expected
    assert np.allclose(rules.predict_proba(X).sum(axis=1), 1)
    assert rules.classify(X).tolist() == [reference.classify(rules, example) for example in X]


def test_table_1_classifies_generated_data():
    X, y = make_cbf(3000, random_state=0)
    assert (RuleSet.load(TABLE_1).predict(X) == y).mean() >= 0.92


def test_an_example_that_decides_no_rule_has_no_class():
    rules = RuleSet.from_table(SIGN + "bias 0 0.5")
    assert rules.classify([[-1], [np.nan], []]).tolist() == ["low", None, None]
    assert rules.predict([[-1], [np.nan], []]).tolist() == ["low", "high", "high"]


def test_the_class_listed_first_wins_a_tie():
    rules = RuleSet.from_table("Literal z a\nbias 0.3 0.1\npoint_le(E, x, 0, 0) 0 0.2")
    assert rules.predict([[0]]) == ["z"]


def test_probabilities():
    assert RuleSet.from_table(SIGN).predict_proba([[0]])[0] == pytest.approx([0.880797, 0.119203], abs=1e-6)
    shares = RuleSet.from_table("probabilities shares\nLiteral a b\npoint_le(E, x, 0, 0) 1 3 else 0 0")
    assert shares.predict_proba([[0], [1]]).tolist() == [[0.25, 0.75], [0.5, 0.5]]


def test_no_examples_give_empty_results():
    rules = RuleSet.from_table(EVERY_FORM)
    assert rules.scores([]).shape == (0, 2)
    assert len(rules.predict([])) == len(rules.is_final([])) == len(rules.predict_early([])[1]) == 0


@pytest.mark.parametrize(
    "text", [SIGN, "probabilities shares\nLiteral low high\npoint_le(E, x, 0, 0) 3 1 else 1 3"]
)
def test_costs_multiply_the_odds(text):
    rules = RuleSet.from_table(text)
    costly = rules.with_costs({"high": 20})
    before, after = rules.predict_proba([[0]])[0], costly.predict_proba([[0]])[0]
    assert after[1] / after[0] == pytest.approx(20 * before[1] / before[0], rel=1e-5)
    assert (rules.predict([[0]]), costly.predict([[0]])) == ("low", "high")
    assert costly == rules.with_costs([1, 20])
    for wrong in ({"hihg": 2}, {"high": 0}, [1]):
        with pytest.raises(ModelError, match="cost"):
            rules.with_costs(wrong)


def test_a_rule_set_is_an_immutable_value():
    rules = RuleSet.from_table(EVERY_FORM)
    assert len({rules, rules.replace(name="other"), pickle.loads(pickle.dumps(rules)), rules[:]}) == 1
    assert list(rules[:2]) == [rules[0], rules[1]] and rules[:2] != rules
    assert len({RuleSet([0, 1]), RuleSet([0.0, 1.0]), RuleSet([False, True]), RuleSet(["0", "1"])}) == 4
    assert rules[:0] and len(rules[:0]) == 0
    with pytest.raises(AttributeError, match="immutable"):
        rules.bias = (0, 0)


@pytest.mark.parametrize("classes", [[], [1, "a"], [True, 2], ["a", "a"], [np.nan], ["a\0"], [2**62], [None]])
def test_unusable_labels_are_refused(classes):
    with pytest.raises(ModelError, match="class"):
        RuleSet(classes)


@pytest.mark.parametrize(
    ("stem", "name"),
    [("gun", "gun"), ("My Pump-2.v1", "my_pump_2_v1"), ("2024", "model_2024"), ("故障", "model")],
)
def test_a_new_model_is_named_after_its_file_and_a_loaded_one_keeps_its_name(tmp_path, stem, name):
    RuleSet.from_table(SIGN).save(tmp_path / f"{stem}.pl")
    RuleSet.load(tmp_path / f"{stem}.pl").save(tmp_path / "copy.pl")
    assert RuleSet.load(tmp_path / "copy.pl").name == name


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(path, text, **options):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    RuleSet.from_table(SIGN).save(tmp_path / "m.rules")
    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(OSError, match=r"m\.rules"):
        RuleSet.from_table(EVERY_FORM).save(tmp_path / "m.rules")
    assert [RuleSet.load(path) for path in tmp_path.iterdir()] == [RuleSet.from_table(SIGN)]


@pytest.mark.parametrize("name", ["format1.pl", "format1.rules"])
def test_a_model_saved_in_format_1_opens_whole(name):
    rules = RuleSet.load(ROOT / "tests" / "saved" / name)
    assert not rules.comments
    assert rules == RuleSet.from_table(EVERY_FORM)
    assert rules.scores([[[90, 90, 90, 90, 90], [1, 1, 2, 1, 1]]]).tolist() == [[-1.2, 0.1]]


@pytest.mark.parametrize("name", ["format2.pl", "format2.rules"])
def test_a_model_saved_in_format_2_opens_whole(name):
    rules = RuleSet.load(ROOT / "tests" / "saved" / name)
    assert str(rules) == str(RuleSet.from_table(FORMAT_2))
    hot = [[50] * 20, [60] * 20, [5] * 10 + [1, 1] + [5] * 8, [1] * 20]
    assert rules.scores([hot]).tolist() == [[-1.95, 2.3]]


FORMAT_3 = """
% Two bearings.
warning 'Only two faults were held out.'
step 60
window 30
normal ok
let limit = 80
let hottest = max(left, right)
define stays_above(V, L): always(E, V, above(L), now-4, now)
trip :- sometimes(E, hottest, above(110), now, now).  % from the maker
hot :- stays_above(E, left, limit).
hot :- not always(E, min(left, right) - limit, between(-limit, 0), now-1, now).
clear hot :- always(E, hottest, below(75), now-2, now).
otherwise ok
read quality: status
range left: 20 120 may_be_flat
unit left: '°C'
seen '9c90219d' agf54uqv
"""


@pytest.mark.parametrize("name", ["format3.pl", "format3.rules"])
def test_a_model_saved_in_format_3_opens_whole(name):
    rules = RuleSet.load(ROOT / "tests" / "saved" / name)
    assert str(rules) == str(RuleSet.from_table(FORMAT_3))
    assert rules.classify([[[left] * 30, [60] * 30] for left in (60, 85, 115)]).tolist() == [
        "ok",
        "hot",
        "trip",
    ]


FORMAT_4 = """\
% A fan and its drive.
variables fan power wind yaw time_of_day
states fan: off on
step 60
window 1h
hold 2
confirm 2
let power_expected = curve(wind, [[3, 0], [9, 2100]]) * inside(fan, equals(on))
define has_been(V, S, D): always(E, V, equals(S), now-D, now)

abnormal(power) :- not always(E, power - power_expected, between(-500, 500), now, now).  % off its curve
abnormal('fan starts') :- enters(E, fan, equals(on), 1, now, 7),
    always(E, time_of_day, above(8), now, now).
abnormal(yaw) :- always(E, abs(wrap(yaw - lag(yaw, 5))), above(90), now, now), has_been(E, fan, on, 10).
worn :- always(E, highest(power, 10) - lowest(power, 10) + total(wind, 3), above(3000), now, now).
clear abnormal(power) :- always(E, power - power_expected, between(-300, 300), now, now).
otherwise normal

read genuine: '999'
range power: 0 2200 flat_at 0 2090 .. 2110
"""


@pytest.mark.parametrize("name", ["format4.pl", "format4.rules"])
def test_a_model_saved_in_format_4_opens_whole(name):
    rules = RuleSet.load(ROOT / "tests" / "saved" / name)
    assert rules == RuleSet.from_table(FORMAT_4) and rules.time_base.needs_clock
    assert rules.clauses[0].comment.text == "power is off its curve"
    windows = [
        [[value] * 60 for value in (1, power, wind, 10, 12)] for power, wind in [(2100, 9), (0, 9), (1050, 6)]
    ]
    assert rules.classify(windows).tolist() == ["normal", "abnormal", None]


def test_a_notebook_shows_labels_as_text():
    page = RuleSet(["<b>", "a&b"])._repr_html_()
    assert "<table>" in page and "&lt;b&gt;" in page and "<b>" not in page


def test_predicting_imports_no_slow_library():
    code = (
        f"import sys, ilpboost; ilpboost.RuleSet.load({str(TABLE_1)!r}).predict([[1]]); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "pandas", "scipy", "matplotlib", "pyswip"} & set(modules.split())
