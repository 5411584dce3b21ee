import json

import numpy as np
import pytest
from samples import notes

from ilpboost import (
    DataError,
    Dataset,
    IlpboostError,
    LiteralAdaBoostClassifier,
    LiteralTreeClassifier,
    RuleSet,
    cross_validate,
    evaluate,
)
from ilpboost.data.dataset import cut_windows
from ilpboost.data.fingerprints import fingerprints_of
from ilpboost.data.layout import Layout
from ilpboost.data.logs import Log
from ilpboost.model.inputs import Inputs
from ilpboost.report import plots
from ilpboost.report.tuning import tune
from ilpboost.sizes import ALWAYS

HEAT = RuleSet.from_table(
    """
    step 60
    window 3
    normal ok
    Literal                  ok  hot  cold
    point_le(E, x, now, 0.5)  1  -2   0
    point_le(E, x, now, -0.5) -1 0    1  else 0 0 0
    """
)
VALUES = {".": 0, "h": 1, "c": -1, " ": np.nan}
LABELS = {".": "ok", "h": "hot", "c": "cold", " ": ""}


def log_of(values, labels, name=None):
    times = np.datetime64("2025-01-01T00:00") + np.arange(len(labels))
    return Log(name, np.array([values], dtype=float), times, np.array(labels), np.array(labels) != "")


def windows(logs, window=3, stride=None):
    return cut_windows(logs, Layout(("x",), 60.0, window=window), stride or window, newest=True)


def drawn(*pairs):
    """Logs from pairs of texts, the readings and the labels, with a character for each minute."""
    return windows(
        [
            log_of([VALUES[char] for char in readings], [LABELS[char] for char in labels], f"m{number}")
            for number, (readings, labels) in enumerate(pairs)
        ]
    )


@pytest.mark.parametrize(
    ("readings", "labels", "delays", "n_faults", "n_false"),
    [
        (".......hh...", ".....hhhh...", (2,), 1, 0),
        (".......hh...", ".....h  h...", (2,), 1, 0),  # steps with no row do not split a fault
        ("..hhhhhhh...", ".....hhhh...", (0,), 1, 0),  # a window before the fault is early
        ("..h.........", ".....hhhh...", (), 1, 0),
        (".hhhhhhhh...", ".....hhhh...", (), 1, 1),  # any sooner is false, and catches nothing
        (".hhhhh.hh...", ".....hhhh...", (2,), 1, 1),  # until it rings anew
        ("hhhhhhhhhhhh", "h.....h.....", (0, 0), 2, 0),  # two steps clear the window, and three are healthy
        ("hhhhhhhhhhhh", "h......h....", (0,), 2, 0),
        ("........h...", ".....hh.....", (), 1, 0),  # the fault is still within the window
        (".........h..", ".....hh.....", (), 1, 1),
        (".....cc.....", ".....hh.....", (), 1, 0),
        (".....hhcc...", ".....hhcc...", (0, 0), 2, 0),
        ("...h h.h....", "............", (), 0, 2),  # those within a window of each other count once
        ("h.h.h.h.h.h.", "............", (), 0, 3),  # but chatter that goes on counts again and again
        ("hh   hh.....", "hh   hh.....", (0,), 1, 0),  # a gap of a window does not split a fault
        ("hh    hh....", "hh    hh....", (0, 0), 2, 0),  # and a longer one does
        ("hh    ......", "hh    hh....", (0,), 2, 0),
        ("......h.....", "..       ...", (), 0, 0),  # with no label near, an alarm is neither true nor false
        ("h", "h", (0,), 1, 0),  # shorter than a window
    ],
)
def test_faults_and_alarms(readings, labels, delays, n_faults, n_false):
    events = evaluate(HEAT, drawn((readings, labels))).events
    assert (events.delays, events.n_faults, events.n_false_alarms) == (delays, n_faults, n_false)


def test_the_figures_in_all_and_for_each_log():
    data = drawn(("...hh....hhhh.", "........hhhhh."), ("....        ....", "....        ..cc"))
    result = evaluate(HEAT.replace(confirm=2), data)
    plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))["events"]
    assert [plain[name] for name in ("n_faults", "n_caught", "median_delay")] == [2, 1, 120]
    assert plain["false_alarms_per_day"] == 1440 / (14 + 8)  # half of the second log has no class
    assert plain["unclassified_share"] == (1 + 1 + 8) / 30
    first = plain["logs"][0]
    assert first["faults"][0]["caught"] == "2025-01-01T00:10"
    assert [(change["points"], change["class"], change["false"]) for change in first["changes"]] == [
        (2, "ok", False),
        (5, "hot", True),
        (7, "ok", False),
        (11, "hot", False),
    ]
    assert (result.n_examples, result.by_share_seen) == (12 + 8, ())
    assert "Caught 1 of 2 faults, with a median delay of 2 min; an alarm stood for 14.3% of" in str(result)
    assert "1 false alarm in 22 min of watching, or 65.5 a day" in str(result)


def test_a_log_that_is_mostly_fault_says_how_little_of_it_was_healthy():
    mostly_fault = drawn(("......hhhhhhhhhhhhhh", "......hhhhhhhhhhhhhh"))
    assert "only 6 min of the watching was healthy" in str(evaluate(HEAT, mostly_fault))
    mostly_healthy = drawn(("..............hhhhhh", "..............hhhhhh"))
    assert "of the watching was healthy" not in str(evaluate(HEAT, mostly_healthy))


def test_the_stride_plays_no_part():
    data = drawn(("hhhhhhh...h", "hhhhhh....h"))
    assert evaluate(HEAT, data).to_dict() == evaluate(HEAT, data.with_stride(1)).to_dict()


def labelled(*logs):
    return windows(
        [log_of([0] * len(labels), list(labels), f"m{number}") for number, labels in enumerate(logs)]
    )


@pytest.mark.parametrize(
    ("classes", "logs", "normal"),
    [
        ("0ab", ["aaaaaa0"], "0"),  # by its name
        ("abc", ["bbbbbba"], "b"),
        ("abc", ["bbbbbb", "aaa", "ccc"], "b"),
        ("abc", ["aaaa", "bbbb", "ccc"], None),
        ("abc", ["bbbbbb"], None),  # which may be the log of a fault
    ],
)
def test_a_fault_is_not_taken_for_the_normal_class(classes, logs, normal):
    rules, data = HEAT.replace(normal=None, classes=list(classes)), labelled(*logs)
    result = evaluate(rules, data)
    assert (result.events and result.events.normal) == normal
    assert result.n_examples == sum(len(log) - 2 for log in logs)
    assert ("--normal" in str(result).splitlines()[1]) == (normal is None)
    if normal is None:
        with pytest.raises(IlpboostError, match="`normal=`"):
            tune(rules, data, "1/day")


def test_cross_validation_with_no_normal_class_has_no_events():
    result = cross_validate(LiteralTreeClassifier(), labelled(*["a" * 12, "b" * 12] * 2), folds=2)
    assert (result.events, result.n_examples) == (None, 40) and "--normal" in str(result)


def test_unsound_readings_and_the_warnings_of_a_model_follow_the_headline():
    rules = HEAT.replace(inputs=Inputs(ranges={"x": (-1, 1, True)}), warnings=["do not rely on it"])
    lively = [0.1, 0.2] * 5
    values = [*lively, *[0.3] * 10, *lively, -9999, *lively, *[np.nan] * 9]
    data = windows([log_of(values, ["ok"] * 50)])
    result = evaluate(rules, data)
    assert (result.caveats.suspect, result.caveats.absent) == ({"x": (8 + 3) / 50}, {"x": 9 / 50})
    assert str(result).splitlines()[1:4] == [
        "Caveat: suspect readings, stuck or far outside the training range: x for 22.0% of the time",
        "Caveat: absent readings: x for 18.0% of the time",
        "Caveat: fit warned of this model: do not rely on it",
    ]
    with pytest.warns(UserWarning) as told:
        tuning = tune(rules, data, "1/5")
    assert [str(warning.message) for warning in told[:3]] == list(result.warnings())
    assert json.loads(json.dumps(tuning.to_dict()))["caveats"] == result.to_dict()["caveats"]
    bare = evaluate(rules, [[0.1, 0.2, 0.1], [0.1, 99, 0.1], [0, 0, 0], [np.nan] * 3], ["ok"] * 4)
    assert "x for 50.0% of the examples" in str(bare) and bare.caveats.absent == {"x": 0.25}
    assert rules.describe().startswith("Warning: do not rely on it\n")


def test_a_long_log_has_its_unsound_readings_counted_across_blocks():
    values = np.arange(70_000) % 2 / 10
    values[30_000:40_000] = 0.3
    rules = HEAT.replace(inputs=Inputs(ranges={"x": (-1, 1, True)}))
    assert evaluate(rules, windows([log_of(values, ["ok"] * 70_000)])).caveats.suspect["x"] == 9998 / 70_000


def test_only_whole_logs_are_judged_by_events():
    data = drawn(("......hhh", "......hhh"), ("......ccc", "......ccc"))
    assert [log.name for log in evaluate(HEAT, data[data.groups == "m1"]).events.logs] == ["m1"]
    for X, y, n_examples in [(data[1:], None, 5), (data, data.y[::-1], 6), (data.X, data.y, 6)]:
        result = evaluate(HEAT, X, y)
        assert (result.events, result.n_examples) == (None, n_examples)
    with pytest.raises(DataError, match="has a timeline"):
        plots.plot_timeline(result)


def test_a_timeline_has_a_panel_for_each_log_or_for_the_worst():
    result = evaluate(
        HEAT, drawn(("....hh", "....hh"), ("......", "....cc"), ("   ", "..."), ("..h...", "......"))
    )

    def titles(picture):
        return [title for axes in picture.axes if (title := axes.get_title("left")).startswith("m")]

    assert len(titles(plots.plot_evaluation(result))) == 4
    assert titles(plots.plot_timeline(result, most=2)) == [
        "m1: caught 0 of 1, 0.0% in alarm, 0 false",
        "m3: no fault, 16.7% in alarm, 1 false",
    ]
    with pytest.raises(DataError, match="no log 'm7'"):
        plots.plot_timeline(result, ["m7"])


def noisy(seed, n_steps=1500, name=None):
    """Every 250 minutes the level is higher for 25."""
    faulty = np.arange(n_steps) % 250 >= 225
    values = np.random.default_rng(seed).normal(size=n_steps) + 2 * faulty
    return log_of(values, np.where(faulty, "hot", "ok"), name)


def test_cross_validation_judges_every_step_of_whole_logs():
    data = windows([noisy(seed, 500, f"m{seed}") for seed in range(3)], window=5)
    tree = LiteralAdaBoostClassifier(n_literals=2, random_state=0)
    result = cross_validate(tree, data, confirm=3)
    assert (result.n_examples, result.events.confirm) == (3 * 496, 3)
    assert "3 whole groups" in str(result)
    alone = tree.fit(data[data.groups != "m1"]).rules_.replace(confirm=3)
    assert result.events.logs[1].changes == evaluate(alone, data[data.groups == "m1"]).events.logs[0].changes


def test_a_log_that_is_cut_along_time_is_not_judged_across_the_cuts():
    result = cross_validate(LiteralAdaBoostClassifier(n_literals=2), windows([noisy(0)], window=5), folds=3)
    assert (result.n_examples, result.events.n_faults) == (1496 - 2 * 4, 6)
    assert "cut along time" in result.folds


def test_groups_keep_a_subject_from_being_recognised():
    rng = np.random.default_rng(0)
    subjects = np.arange(200) // 10
    X, y = rng.normal(size=(20, 6))[subjects] + 0.01 * rng.normal(size=(200, 6)), subjects % 2
    tree = LiteralTreeClassifier()
    grouped = cross_validate(tree, X, y, folds=4, groups=subjects)
    assert grouped.accuracy < 0.75 < 0.9 < cross_validate(tree, X, y, folds=4).accuracy
    assert cross_validate(tree, Dataset(X, y, groups=subjects), folds=4).folds == grouped.folds


LEVELS = RuleSet.from_table(
    "step 60\nwindow 5\nLiteral ok hot\n"
    + "".join(f"point_le(E, mean(x, 2), now, {t / 2}) 1 -1\n" for t in range(7))
)
AS_SHARES = RuleSet.from_table(
    "step 60\nwindow 5\nprobabilities shares\nLiteral ok hot\n"
    + "".join(f"point_le(E, mean(x, 2), now, {t / 2}) 1 0 else 0 1\n" for t in range(7))
)


@pytest.mark.parametrize(
    "rules", [LEVELS, LEVELS.replace(bias=[-30, 30]), LEVELS.replace(bias=[9, -9]), AS_SHARES]
)
def test_tuning_keeps_to_the_budget_and_catches_the_faults_from_any_start(rules):
    data = windows([noisy(1)], window=5)
    strict, loose = (tune(rules, data, budget) for budget in ("3/day", "2/h"))
    for tuning, budget in ((strict, 3), (loose, 48)):
        events = evaluate(tuning.rules, data).events
        assert events.to_dict() == tuning.events.to_dict()
        assert (events.delays, events.n_false_alarms) == (
            tuning.chosen.events.delays,
            tuning.chosen.events.n_false_alarms,
        )
        assert events.n_caught == 6 and events.false_alarms_per_day <= budget
        assert events.healthy_in_alarm_share <= 0.1
        assert tuning.rules.replace(bias=rules.bias, confirm=1, normal=None, inputs=rules.inputs) == rules
    assert loose.events.mean_delay < strict.events.mean_delay


def test_blind_time_does_not_dilute_false_alarms():
    short, long = (evaluate(HEAT, drawn(("...hh..." + " " * n, "." * (8 + n)))).events for n in (0, 500))
    assert short.false_alarms_per_day == long.false_alarms_per_day == 1440 / 8
    assert short.healthy_in_alarm_share == long.healthy_in_alarm_share == 2 / 8


def test_tuning_never_silences_a_model_for_good():
    with pytest.raises(DataError, match="no setting that can still ring"):
        tune(HEAT, drawn(("." * 50 + "h" * 50 + "." * 50, "." * 150)), "1/week")


@pytest.mark.filterwarnings("ignore:.*cannot show")
def test_tuning_does_not_buy_speed_with_chatter():
    fault = "hh." * 10 + "h" * 10
    data = drawn(("." * 20 + fault + "." * 20, "." * 20 + "h" * 40 + "." * 20))
    assert "it rang 11 times for it" in str(evaluate(HEAT, data).events)
    events = tune(HEAT.replace(confirm=4), data, "1/day").events
    assert (events.n_caught, events.n_alarms, events.delays) == (1, 1, (1,))


def test_outages_in_training_do_not_make_a_sensor_optional():
    def learned(n_dead):
        labels = np.where(np.arange(200) % 20 < 10, "ok", "hot")
        values = np.array([labels == "hot", np.ones(200)], dtype=float)
        values[0, :n_dead] = np.nan
        log = Log(None, values, np.arange(200), labels, np.full(200, True))
        data = cut_windows([log], Layout(("heat", "speed"), 1.0, window=2), 1, newest=False)
        return LiteralTreeClassifier(random_state=0).fit(data).rules_

    assert (learned(40).optional, learned(100).optional) == ((), ())
    rules = learned(100).replace(optional=["heat"])
    assert "judged without heat, which is optional" in notes(rules, [[[np.nan] * 2, [1, 1]]])[0]


def test_tuning_says_what_its_logs_cannot_show():
    log = noisy(1)
    with pytest.warns(
        UserWarning, match="25 h of logs cannot show that the budget holds; that takes 21 days"
    ):
        tune(LEVELS, windows([log], 5), "1/week")


def test_the_logs_that_a_model_learned_from_are_named():
    data = windows([noisy(seed, 500, f"m{seed}") for seed in range(3)], window=5)
    rules = LEVELS.replace(inputs=Inputs(fingerprints=fingerprints_of(data[data.groups != "m1"])))
    assert "learned from 2 logs here (m0, m2)" in str(evaluate(rules, data)).splitlines()[1]
    assert evaluate(rules, data[data.groups == "m1"]).caveats.seen_logs == []
    with pytest.warns(UserWarning, match=r"learned from 2 logs here \(m0, m2\)"):
        tune(rules, data, "9/day")


@pytest.mark.parametrize("bias", [-30, 0, 30])
def test_tuning_on_healthy_logs_spends_the_budget(bias):
    rules = RuleSet.from_table(
        "step 60\nwindow 5\nconfirm 2\nLiteral ok hot\n"
        + "".join(f"point_le(E, x, now, {t / 20}) 0.1 -0.1\n" for t in range(60))
    ).replace(bias=[bias, -bias])
    healthy = windows([log_of(np.random.default_rng(0).normal(size=5000), ["ok"] * 5000)], 5)
    with pytest.warns(UserWarning, match="hold no fault"):
        tuning = tune(rules, healthy, "1/100")
    assert 35 <= tuning.events.n_false_alarms <= 50
    assert evaluate(tuning.rules, windows([noisy(1)], 5)).events.n_caught == 6


@pytest.mark.filterwarnings("ignore:.*hold no fault")
def test_tuning_leaves_clauses_as_clauses():
    rules = RuleSet.from_table(
        "step 60\nwindow 5\nconfirm 3\nhot :- not point_le(E, x, now, 9).\notherwise ok"
    )
    tuned = tune(rules, windows([noisy(1, 200)], 5), "1/10").rules
    assert tuned.replace(inputs=rules.inputs) == rules.replace(normal="ok", confirm=1)


@pytest.mark.parametrize(
    ("rules", "labels", "budget", "message"),
    [
        (HEAT, "......", "often", "such as 2/day"),
        (HEAT, "......", "2/fortnight", "such as 2/day"),
        (HEAT, "......", "-1/day", "such as 2/day"),
        (HEAT, "hhhhhh", "2/day", "free of faults"),
        (HEAT.replace(window=None, normal=None), "......", "2/day", "model of windows"),
    ],
)
def test_tuning_refuses(rules, labels, budget, message):
    with pytest.raises(IlpboostError, match=message):
        tune(rules, drawn((labels, labels)), budget)


def test_every_fold_has_the_normal_class_and_so_doubts_an_all_clear():
    data = windows([noisy(seed) for seed in range(3)], window=5)
    result = cross_validate(LiteralTreeClassifier(), data, folds=3, normal="hot")
    assert [log.rules.normal for log in result.events.logs] == ["hot"] * 3


@pytest.mark.parametrize(("hold", "n_faults"), [(0, 2), (2, 2), (3, 1), (ALWAYS, 1)])
def test_a_gap_splits_a_fault_only_if_it_outlasts_the_hold_and_the_window(hold, n_faults):
    text = "hh      hh"
    log = log_of([VALUES[char] for char in text], [LABELS[char] for char in text])
    data = cut_windows([log], Layout(("x",), 60.0, window=3, holds={"x": hold}), 3, newest=True)
    assert evaluate(HEAT, data).events.n_faults == n_faults


def test_time_with_readings_and_no_label_is_not_watched():
    result = evaluate(HEAT, drawn(("h" + "." * 19, "....." + " " * 13 + "..")))
    assert (result.events.n_watched, result.events.n_healthy, result.caveats.unlabelled) == (10, 10, 0.5)
    assert "Caveat: 50.0% of the time has readings but no label" in str(result)


def test_a_tuned_model_knows_the_logs_that_it_was_tuned_on(tmp_path):
    data = windows([noisy(seed, 500, f"m{seed}") for seed in range(4)], window=5)
    learned = LEVELS.replace(inputs=Inputs(fingerprints=fingerprints_of(data[data.groups == "m0"])))
    with pytest.warns(UserWarning, match="cannot show"):
        tune(learned, data[data.groups == "m1"], "1/day").rules.save(tmp_path / "tuned.pl")
    with pytest.warns(UserWarning) as told:
        again = tune(RuleSet.load(tmp_path / "tuned.pl"), data[np.isin(data.groups, ["m1", "m2"])], "1/day")
    assert not any("flatter" in str(warning.message) for warning in told)
    result = evaluate(again.rules, data)
    assert (result.caveats.seen_logs, result.caveats.tuned_logs) == (["m0", "m1", "m2"], ["m1", "m2"])
    assert "learned from 1 log here (m0)" in str(result) and "was tuned on 2 logs here (m1, m2)" in str(
        result
    )
