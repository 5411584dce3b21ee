"""Limits from healthy logs."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from ilpboost import (
    DataError,
    Dataset,
    Fleet,
    IlpboostError,
    RuleSet,
    evaluate,
    learn_limits,
    read_dataset,
    tune,
    write_report,
)
from ilpboost.model.firing import true_clauses

WINDOW = 20


def log(**columns):
    n = len(next(iter(columns.values())))
    return pd.DataFrame({"time": pd.date_range("2024-01-01", periods=n, freq="min"), **columns})


def wander(rng, n, memory=0.9):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=n + 200))[200:]


def pump(seed, n=3000):
    rng = np.random.default_rng(seed)
    speed = 1000 + 100 * wander(rng, n)
    noise = rng.normal(size=(3, n))
    return log(
        speed=speed,
        flow=0.05 * speed + 0.3 * noise[0],
        level=5 + 0.2 * wander(rng, n, 0.5),
        heat=300 + 0.1 * noise[2],
    )


def switching(seed, n=6000, spell=300, ramp=5):
    """Off, slow and fast in turn."""
    rng = np.random.default_rng(seed)
    speed = pd.Series(np.resize(np.repeat([0, 600, 1200, 600], spell), n)).rolling(ramp, min_periods=1).mean()
    noise = rng.normal(size=(2, n)) * (speed > 0).to_numpy()
    return log(speed=speed + 5 * noise[0], power=(speed / 100) ** 3 / 10 + 0.5 * noise[1])


def events(rules, frame):
    return evaluate(rules, read_dataset(frame.assign(label=0), model=rules, need_labels=True)).events


def last_class(rules, frame):
    return rules.classify(read_dataset(frame[-WINDOW:], model=rules))[0]


def first_named(rules, frame):
    window = frame[list(rules.variables)][-WINDOW:].to_numpy().T
    return rules.clauses[true_clauses(rules, window)[0]].comment.text


def assert_quiet(rules, frame):
    found = events(rules, frame)
    assert found.n_alarms == 0 and found.n_unclassified == found.n_starting


@pytest.fixture(scope="module")
def limits():
    return learn_limits(pump(0), window=WINDOW)


def test_the_model_is_plain_clauses_that_are_quiet_on_new_healthy_data(limits):
    assert [f"{let} = {let.signal}" for let in limits.lets] == ["flow_vs_speed = flow - 0.05 * speed"]
    assert limits.used_variables == ("speed", "flow", "level", "heat") and not limits.warnings
    assert all(each.comment.text for each in limits.clauses)
    assert all(len(f"{bound:.12g}") <= 7 for each in limits.clauses for bound in each.condition.region.bounds)
    assert RuleSet.from_table(str(limits)) == RuleSet.from_prolog(limits.to_prolog()) == limits
    assert_quiet(limits, pump(1, 10_000))


def test_it_records_its_input(limits):
    assert (limits.step, limits.window, limits.confirm, limits.holds["flow"]) == (60, WINDOW, 4, 2)
    assert limits.inputs.ranges["heat"] == (pump(0).heat.min(), pump(0).heat.max(), True)
    assert evaluate(limits, read_dataset(pump(0).assign(label=0), window=WINDOW)).caveats.seen_logs


@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.parametrize("name", ["flow", "level", "heat"])
def test_a_sensor_that_sticks_or_drifts_is_named_first(limits, name, seed):
    stuck, drifting = pump(seed, 200), pump(seed, 200)
    stuck.loc[150:, name] = stuck[name][150]
    drifting[name] += np.linspace(0, 6 * pump(0)[name].std(), 200)
    assert first_named(limits, stuck).startswith(f"{name} ")
    assert first_named(limits, drifting).startswith(f"{name} ")


def test_a_sensor_that_stops_following_is_named_first(limits):
    assert first_named(limits, pump(1, 200).assign(flow=pump(2, 200).flow)).startswith("flow follows speed")


@pytest.mark.parametrize("heavy", [False, True])
@pytest.mark.parametrize("one_in", [400, 5000])
def test_a_budget_is_kept_within_a_factor_of_two(one_in, heavy):
    def stationary(seed, n):
        rng = np.random.default_rng(seed)
        return pump(seed, n).assign(load=rng.standard_t(3, n) if heavy else rng.normal(size=n))

    rules = learn_limits(stationary(0, 40_000), window=WINDOW, false_alarms=f"1/{one_in}")
    assert 0.5 < events(rules, stationary(1, 150_000)).false_alarms_in(one_in) < 2


def test_a_budget_that_the_logs_cannot_show_is_said():
    rules = learn_limits(pump(0), window=WINDOW, false_alarms="1/30d")
    assert "that takes 129,600 steps (90 days)" in rules.warnings[0]
    with pytest.raises(IlpboostError, match="a budget above 0"):
        learn_limits(pump(0), window=WINDOW, false_alarms=0)


def test_modes_and_their_changeovers_are_quiet_but_not_what_lies_between_or_within():
    rules = learn_limits(switching(0), window=WINDOW)
    assert_quiet(rules, switching(1))
    assert_quiet(rules, switching(2, spell=12))
    slow = switching(3)[400:500]
    assert last_class(rules, slow) == "normal"
    assert last_class(rules, slow.assign(power=slow.power + 5)) == "abnormal"
    assert last_class(rules, slow.assign(speed=slow.speed + 300, power=slow.power + 51)) == "abnormal"
    assert last_class(rules, slow.assign(power=21.6)) == "abnormal"


def test_a_generous_budget_is_not_spent_on_a_mode():
    rules = learn_limits(switching(0), window=WINDOW, false_alarms="1/500")
    assert events(rules, switching(1)).healthy_in_alarm_share < 0.05


def test_a_machine_that_was_off_once_may_be_off_again():
    def once_off(seed):
        frame = pump(seed).assign(volts=np.random.default_rng(seed).normal(400, 1, 3000))
        frame.loc[1000:1100, ["speed", "flow", "volts"]] = 0
        return frame

    assert_quiet(learn_limits(once_off(0), window=WINDOW), once_off(1))


def test_what_never_changed_must_not_change_even_for_a_step():
    rules = learn_limits(pump(0).assign(trip=0), window=WINDOW)
    blip = pump(1, 200).assign(trip=0)
    blip.loc[100, "trip"] = 1
    assert events(rules, blip).n_alarms == 1


def test_a_state_must_be_a_word_that_was_seen_in_health():
    frame = pump(0).assign(valve=np.resize(["open", "open", "shut"], 3000), label="ok")
    frame.loc[2900:, ["valve", "label"]] = "jammed", "fault"
    rules = learn_limits(frame, window=WINDOW, states="valve")
    later = pump(1, 100)
    assert [last_class(rules, later.assign(valve=word)) for word in ("shut", "jammed")] == [
        "normal",
        "abnormal",
    ]
    unseen = later.assign(valve=["open"] * 60 + ["gone"] * 40)
    with pytest.raises(DataError, match="'gone' is not one of the model's states"):
        events(rules, unseen)
    with pytest.warns(UserWarning, match="gone"):
        assert rules.classify(read_dataset(unseen[41:61], model=rules, bad_rows="skip")).tolist() == [None]
    fleet = Fleet(rules)
    with pytest.warns(UserWarning, match="gone|could not be used"):
        classes = pd.concat([fleet.update(unseen), fleet.finish()])["predicted"]
    assert classes.iloc[0] == "normal" and pd.isna(classes.iloc[-1])


def test_gaps_are_learned_around_and_give_no_all_clear():
    frame = pump(0).assign(spare=np.nan)
    frame.loc[:5, "spare"] = 1
    frame.loc[np.random.default_rng(0).random(3000) < 0.05, "flow"] = np.nan
    rules = learn_limits(frame.drop(range(1000, 1400)), window=WINDOW)
    assert rules.lets[0].name == "flow_vs_speed" and "not watched: spare" in rules.warnings[0]
    later = pump(1).assign(spare=1)
    assert_quiet(rules, later)
    later.loc[2990:, "level"] = np.nan
    assert last_class(rules, later) is None
    assert last_class(rules, later.assign(heat=later.heat + 1)) == "abnormal"


def test_cycles_spikes_coarse_steps_and_counters_are_quiet():
    def server(seed, n=10_000):
        rng = np.random.default_rng(seed)
        day = 50 + 30 * np.sin(np.arange(n) * 2 * np.pi / 1440)
        requests = rng.poisson(day)
        return log(
            requests=requests,
            served=seed * 10**6 + np.cumsum(requests),
            latency=rng.lognormal(3, 0.7, n),
            errors=rng.poisson(0.01, n),
            heat=np.round(40 + 0.4 * wander(rng, n, 0.99)),
        )

    rules, later = learn_limits(server(0), window=WINDOW), server(1)
    found = events(rules, later)
    assert found.n_alarms <= 1 and found.unclassified_share < 0.01
    later.loc[9950:, "served"] = later.served[9950]
    assert first_named(rules, later).startswith("served")


def test_a_daily_cycle_has_settled_and_gets_a_close_band():
    def daily(seed, n=7 * 1440):
        return log(
            load=50 + 30 * np.sin(np.arange(n) * 2 * np.pi / 1440) + wander(np.random.default_rng(seed), n)
        )

    rules = learn_limits(daily(0), window=WINDOW)
    assert not rules.warnings
    assert_quiet(rules, daily(1))
    assert last_class(rules, daily(1, 360).assign(load=daily(1, 360).load + 50)) == "abnormal"


@pytest.mark.parametrize("sign", [1, -1])
def test_spikes_do_not_hide_a_small_lasting_shift(sign):
    def spiky(seed, n=5000):
        rng = np.random.default_rng(seed)
        return log(delay=sign * (rng.normal(10, 1, n) + (rng.random(n) < 0.005) * rng.exponential(100, n)))

    rules = learn_limits(spiky(0), window=WINDOW)
    assert_quiet(rules, spiky(1))
    assert first_named(rules, spiky(1).assign(delay=spiky(1).delay + sign * 10)).endswith("only in spikes")


def test_what_had_not_settled_is_named_and_explains_nothing():
    rng, warming = np.random.default_rng(0), np.linspace(0, 1, 3000) ** 0.5
    frame = pump(0).assign(
        oil=20 + 30 * warming + rng.normal(0, 0.1, 3000),
        tank=np.linspace(9, 8, 3000) + rng.normal(0, 0.01, 3000),
    )
    rules = learn_limits(frame, window=100)
    assert "had not settled, so their bands are wide: oil, tank." in rules.warnings[0]
    assert [let.name for let in rules.lets] == ["flow_vs_speed"]


def test_the_background_is_watched_and_kept():
    background = (
        "let ratio = flow / speed\ntrip :- sometimes(E, heat, above(310), now, now). % too hot\notherwise ok"
    )
    rules = learn_limits(pump(0), window=WINDOW, background=background)
    assert rules.classes == ("trip", "abnormal", "normal") and rules.clauses[0].comment.text == "too hot"
    assert "ratio keeps its usual level" in str(rules)
    with pytest.raises(DataError, match="the background reads oil"):
        learn_limits(pump(0), window=WINDOW, background="let warm = oil - heat")


def test_several_logs_and_only_the_windows_that_are_given_count(limits):
    parts = [
        read_dataset(frame, window=WINDOW) for frame in (pump(0), pump(1).assign(level=pump(1).level + 9))
    ]
    assert last_class(learn_limits(parts), pump(2).assign(level=pump(2).level + 9)) == "normal"
    assert learn_limits(Dataset.concat(parts)[: len(parts[0])]).clauses == limits.clauses


@pytest.mark.parametrize(
    ("healthy", "faults"),
    [
        (0, [1, 2]),
        (0.0, [1.0, 1.0]),
        (False, [True, True]),
        ("ok", ["leak", "worn"]),
        ("running", ["leak"] * 2),
    ],
)
def test_any_label_but_the_normal_one_is_abnormal(limits, healthy, faults, tmp_path):
    frame = pump(1, 1000).assign(label=healthy)
    for start, label in zip((300, 700), faults, strict=True):
        frame.loc[start : start + 50, "flow"] += 8
        frame.loc[start : start + 50, "label"] = label
    frame.to_csv(tmp_path / "log.csv", index=False)
    for rules in (limits, RuleSet.from_prolog(learn_limits(frame, window=WINDOW).to_prolog())):
        for flags in ({"model": rules}, {"window": WINDOW}):
            data = read_dataset(tmp_path / "log.csv", **flags)
            found = evaluate(rules, data).events
            assert (found.n_faults, found.n_caught, found.n_false_alarms) == (2, 2, 0)
            assert evaluate(rules, data[:17]).accuracy == 1


@pytest.mark.filterwarnings("ignore:suspect readings")
def test_tune_and_the_report_take_such_labels_too(limits, tmp_path):
    frame = pump(1, 1000).assign(label=0)
    frame.loc[900:, ["flow", "label"]] = 0, 7
    data = read_dataset(frame, window=WINDOW)
    assert tune(limits, data, "1/100").events.n_caught == 1
    write_report(limits, data, tmp_path / "page.html")
    assert "Caught 1 of 1 fault" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_labels_that_do_not_say_which_is_healthy_are_asked_about(limits):
    frame = pump(1).assign(label=np.repeat(["red", "blue"], 1500))
    with pytest.raises(DataError, match="`normal=`"):
        learn_limits(frame, window=WINDOW)
    with pytest.raises(DataError, match="which of red, blue is healthy"):
        evaluate(limits, read_dataset(frame, window=WINDOW))
    rules = learn_limits(frame, window=WINDOW, normal="blue")
    assert evaluate(rules, read_dataset(frame, window=WINDOW)).events.logs[0].faults[0][:3] == (
        "abnormal",
        0,
        1499,
    )
    assert evaluate(limits, read_dataset(frame[:1500], window=WINDOW)).events.n_faults == 1
    with pytest.raises(DataError, match="`normal=`"):
        learn_limits(frame.assign(label=np.repeat(["ok", "blue"], 1500)), window=WINDOW, normal="bleu")


def test_too_little_data_says_how_much_is_needed():
    with pytest.raises(DataError, match=r"need 160 steps \(2.67 h\) .* have 100 steps \(100 min\)"):
        learn_limits(pump(0, 100), window=WINDOW)
    with pytest.raises(DataError, match="window="):
        learn_limits(pump(0))


@pytest.mark.parametrize("window", [1, 2, 3])
def test_the_shortest_windows_work(window):
    rules = learn_limits(pump(0).assign(total=np.cumsum(pump(0).flow)), window=window)
    assert events(rules, pump(1).assign(total=np.cumsum(pump(1).flow))).n_alarms <= 2


def shifts(seed, days=7, lag=15):
    """It runs for two thirds of each day, and its heat follows slowly."""
    rng = np.random.default_rng(seed)
    on = np.resize(np.repeat([0, 1, 0], [360, 960, 120]), days * 1440)
    heat = 20 + 40 * lfilter([1 / lag], [1, 1 / lag - 1], on)
    return log(pressure=1 + 3 * on + rng.normal(0, 0.05, len(on)), heat=heat + rng.normal(0, 0.3, len(on)))


@pytest.mark.parametrize("lag", [4, 8, 15, 25])
def test_a_slow_sensor_must_not_stick_or_stay_between_its_modes(lag):
    rules = learn_limits(shifts(0, lag=lag)[["time", "heat"]], window=WINDOW)
    assert rules.inputs.ranges["heat"].varies
    assert_quiet(rules, shifts(1, lag=lag)[["time", "heat"]])
    noon = shifts(2, 1, lag)[["time", "heat"]][700:800]
    assert first_named(rules, noon.assign(heat=45.0)) == "heat does not stay between its modes"
    assert {last_class(rules, noon.assign(heat=noon.heat - drop)) for drop in range(8, 33)} == {"abnormal"}


def test_a_mode_that_is_still_may_be_so_only_at_its_own_level():
    on = np.resize(np.repeat([1, 0], [5 * WINDOW, 3 * WINDOW]), 3000)
    rules = learn_limits(log(current=on * np.random.default_rng(0).normal(12, 0.2, 3000)), window=WINDOW)
    assert rules.inputs.rests == {"current": ((0, 0),)}


def test_a_budget_is_not_spent_on_changeovers():
    rules, later = learn_limits(shifts(0), window=30, false_alarms="2/day"), shifts(1, 20)
    ringing = np.flatnonzero(rules.classify(read_dataset(later, model=rules, stride=1)) == "abnormal") + 29
    for change in (360, 1320):
        days = ringing[(ringing - change) % 1440 < 90] // 1440
        assert np.count_nonzero(np.bincount(days) >= rules.confirm) <= 4
    assert 0.5 < events(rules, later).false_alarms_in(1440) < 4
