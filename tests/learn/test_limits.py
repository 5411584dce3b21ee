"""Limits from healthy logs."""

import re
from graphlib import TopologicalSorter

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
    """The comment of the clause that is broken furthest in the last window."""
    window = read_dataset(frame[-WINDOW:], model=rules).X[0]
    return rules.clauses[true_clauses(rules, np.asarray(window))[0]].comment.text


def formulas(rules):
    return {let.name.removesuffix("_expected"): let.signal for let in rules.lets if "_expected" in let.name}


def alarms_at_the_end(rules, frame):
    fleet = Fleet(rules)
    return set(pd.concat([fleet.update(frame), fleet.finish()])["alarms"].iloc[-1].split(", ")) - {""}


def assert_quiet(rules, frame):
    found = events(rules, frame)
    assert found.n_alarms == 0 and found.n_unclassified == found.n_starting


@pytest.fixture(scope="module")
def limits():
    return learn_limits(pump(0), window=WINDOW)


def test_the_model_is_plain_clauses_that_are_quiet_on_new_healthy_data(limits):
    assert {name: str(formula) for name, formula in formulas(limits).items()} == {"flow": "0.05 * speed"}
    assert [head.name for head in limits.heads] == ["speed", "flow", "level", "heat", "several"]
    assert [clear.name for clear in limits.clears] == ["speed", "flow", "level", "heat"]
    assert len(limits) <= 3.5 * 4
    assert limits.used_variables == ("speed", "flow", "level", "heat") and not limits.warnings
    assert all(clause.comment.text for clause in limits.clauses)
    assert not re.search(r"[0-9.]{8}", " ".join(map(str, [*limits.clauses, *limits.clears])))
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
    later = pump(1, 200)
    assert first_named(limits, later.assign(flow=later.flow - 3)).startswith("flow does not follow speed")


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
    assert_quiet(rules, switching(2, spell=40))
    slow = switching(3)[400:500]
    assert last_class(rules, slow) == "normal"
    assert last_class(rules, slow.assign(power=slow.power + 25)) == "abnormal"
    assert last_class(rules, slow.assign(speed=slow.speed + 300, power=slow.power + 51)) == "abnormal"
    assert last_class(rules, slow.assign(power=21.6)) != "normal"
    fast = switching(3)[700:800]
    assert first_named(rules, fast.assign(speed=fast.speed + 150)) == "speed is off its usual level"


def test_a_generous_budget_is_not_spent_on_a_mode():
    rules = learn_limits(switching(0), window=WINDOW, false_alarms="1/500")
    assert events(rules, switching(1)).healthy_in_alarm_share < 0.05


def test_a_machine_that_is_off_now_and_then_may_be_off_again():
    def sometimes_off(seed):
        frame = pump(seed).assign(volts=np.random.default_rng(seed).normal(400, 1, 3000))
        frame.loc[frame.index % 1400 // 100 == 1, ["speed", "flow", "volts"]] = 0
        return frame

    assert_quiet(learn_limits(sometimes_off(0), window=WINDOW), sometimes_off(1))


@pytest.mark.parametrize(("level", "flicker", "sag"), [(3.3, 3.4, 2.9), (230, 231, 221), (0, 0.01, 1)])
def test_a_constant_may_flicker_but_neither_jump_nor_stay_off(level, flicker, sag):
    rules = learn_limits(pump(0).assign(rail=float(level)), window=WINDOW)

    def n_alarms(value, n_steps):
        later = pump(1, 200).assign(rail=float(level))
        later.loc[100 : 99 + n_steps, "rail"] = value
        return events(rules, later).n_alarms

    assert [n_alarms(flicker, 1), n_alarms(sag, 1), n_alarms(flicker, 2 * WINDOW)] == [0, 1, 1]


@pytest.mark.parametrize("glitches", [[700], [700, 2100], [300, 900, 1500, 2700]])
def test_glitches_do_not_blind_a_constant(glitches):
    frame = pump(0).assign(rail=24.01)
    frame.loc[glitches, "rail"] = 0
    assert last_class(learn_limits(frame, window=WINDOW), pump(1, 100).assign(rail=22.5)) == "abnormal"


def test_a_command_that_was_given_once_may_be_given_again():
    def commanded(seed, steps):
        return pump(seed).assign(purge=np.isin(np.arange(3000), steps).astype(int))

    rules = learn_limits(commanded(0, [500]), window=WINDOW)
    assert_quiet(rules, commanded(1, [100, 900, 2000]))
    assert last_class(rules, commanded(1, range(2900, 3000))) == "abnormal"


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
    assert list(formulas(rules)) == ["flow"] and "not watched: spare" in rules.warnings[0]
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
    shifted = read_dataset(spiky(1).assign(delay=spiky(1).delay + sign * 10)[:500], model=rules)
    assert set(rules.classify(shifted)) == {"abnormal"}


def test_what_had_not_settled_is_named_and_explains_nothing():
    rng, warming = np.random.default_rng(0), np.linspace(0, 1, 3000) ** 0.5
    frame = pump(0).assign(
        oil=20 + 30 * warming + rng.normal(0, 0.1, 3000),
        tank=np.linspace(9, 8, 3000) + rng.normal(0, 0.01, 3000),
    )
    rules = learn_limits(frame, window=100)
    assert re.search("had not settled.*: oil, tank", rules.warnings[0])
    assert list(formulas(rules)) == ["flow"]


def test_the_background_is_watched_and_kept():
    background = (
        "let ratio = flow / speed\ntrip :- sometimes(E, heat, above(310), now, now). % too hot\notherwise ok"
    )
    rules = learn_limits(pump(0), window=WINDOW, background=background)
    assert rules.classes == ("trip", "abnormal", "normal") and rules.clauses[0].comment.text == "too hot"
    assert "ratio is off its usual level" in str(rules)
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
    assert last_class(rules, noon.assign(heat=60.0)) == "abnormal"
    for drop in range(12, 33, 4):
        assert last_class(rules, noon.assign(heat=noon.heat - drop)) == "abnormal"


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


def mill(seed, n=6000):
    """Its output is a steep curve of the wind, and is exactly 0 in a calm."""
    rng = np.random.default_rng(seed)
    wind = np.abs(7 + 4 * wander(rng, n, 0.97))
    gusty = wind + rng.normal(0, 0.4, n)
    return log(output=np.interp(gusty, [3, 6, 9, 12], [0, 150, 600, 900]).round(), wind=wind.round(2))


def test_a_curve_is_learned_in_the_direction_of_its_cause_and_a_stop_rings_at_any_real_load():
    rules = learn_limits(mill(0), window=WINDOW)
    [curve] = formulas(rules).values()
    assert list(formulas(rules)) == ["output"] and curve.base == "wind"
    assert np.interp([2, 6, 9, 15], *zip(*curve.knots, strict=True)) == pytest.approx(
        [0, 150, 600, 900], abs=40
    )
    assert events(rules, mill(1)).n_alarms == 0
    breezy = mill(1, 100).assign(wind=lambda frame: 6 + frame.wind / 50, output=0)
    assert last_class(rules, breezy) == "abnormal"


def test_frequent_standstills_are_named_as_what_widens_a_band():
    frame = mill(0)
    frame.loc[frame.index % 1000 // 60 == 5, "output"] = 0
    widened, advice, blind = learn_limits(frame, window=WINDOW).warnings
    assert re.match("The band of output is widened by .* too low, typically at 0. .* 2024-01-0", widened)
    assert (
        "delete its rows" in advice
        and "fall to zero in normal running without an alarm: output (while" in blind
    )


@pytest.mark.parametrize(("first", "last"), [(1000, 1000), (1000, 1030), (1000, 1120), (0, 30), (2980, 2999)])
@pytest.mark.parametrize("name", ["flow", "speed"])
def test_a_lone_incident_is_named_and_widens_no_band(limits, name, first, last):
    frame = pump(0)
    frame.loc[first:last, name] *= 40
    rules = learn_limits(frame, window=WINDOW)
    begin, end = pd.to_datetime(re.findall(r"2024-[-\dT:]+", rules.warnings[0]), format="ISO8601")[[0, -1]]
    assert begin <= frame.time[max(first, WINDOW)] and abs(end - frame.time[last]) <= pd.Timedelta("40min")
    later = pump(1, 300)
    assert_quiet(rules, later)
    assert last_class(rules, later.assign(flow=later.flow - 4)) == "abnormal"


def office(seed, days=21):
    """Three meters follow the working day, and each other."""
    rng = np.random.default_rng(seed)
    times = pd.date_range("2024-01-01", periods=days * 96, freq="15min")
    busy = np.exp(-(((times.hour + times.minute / 60 - 13) / 4) ** 2)) * np.where(
        times.day_of_week < 5, 1, 0.2
    )
    people = (20 + 400 * busy.to_numpy()) * rng.lognormal(0, 0.05, len(times))
    noise = rng.normal(size=(2, len(times)))
    return pd.DataFrame(
        {"time": times, "people": people, "water": 2 * people + 6 * noise[0], "power": people / 4 + noise[1]}
    )


def test_sensors_that_fall_together_ring_since_one_follows_the_calendar():
    rules = learn_limits(office(0), window="2h")
    leaders = {name: set(formula.variables) for name, formula in formulas(rules).items()}
    assert len(list(TopologicalSorter(leaders).static_order())) == 5
    assert {"time_of_day", "day_of_week"} in leaders.values()
    later = office(1, 7)
    assert_quiet(rules, later)
    wednesday_noon, sunday_noon = later[: 2 * 96 + 52].copy(), later[6 * 96 + 32 : 6 * 96 + 52]
    wednesday_noon.iloc[-20:, 1:] = sunday_noon.iloc[:, 1:].to_numpy()
    assert alarms_at_the_end(rules, wednesday_noon)


def test_a_model_with_a_profile_takes_logs_that_were_read_without_it():
    logs = read_dataset(office(0).assign(label=0), window="2h")
    rules = learn_limits(logs)
    assert "time_of_day" in rules.used_variables and set(rules.classify(logs)) == {"normal"}
    assert evaluate(rules, logs).events.n_alarms == 0


def test_each_word_of_a_state_gets_a_step():
    def geared(seed):
        gear = np.resize(np.repeat(["low", "top", "mid", "top"], 70), 3000)
        noise = np.random.default_rng(seed).normal(0, 0.3, 3000)
        return log(gear=gear, torque=pd.Series(gear).map({"low": 30, "mid": 20, "top": 10}) + noise)

    rules = learn_limits(geared(0), window=WINDOW, states="gear")
    assert "inside(gear, equals(" in str(formulas(rules)["torque"])
    assert_quiet(rules, geared(1))
    assert alarms_at_the_end(rules, geared(1)[:60].assign(gear="mid")) == {"abnormal(torque)"}


def test_inputs_explain_others_and_get_no_alarm_but_no_all_clear_when_wild():
    rules = learn_limits(pump(0), window=WINDOW, inputs="flow")
    assert list(formulas(rules)) == ["speed"] and "flow" not in [head.name for head in rules.heads]
    later = pump(1, 100)
    assert last_class(rules, later.assign(flow=later.flow + 100, speed=later.speed + 2000)) is None
    with pytest.raises(DataError, match="`inputs=` names 'sped'"):
        learn_limits(pump(0), window=WINDOW, inputs=["sped"])
    with pytest.raises(DataError, match="leaves none to watch"):
        learn_limits(mill(0), window=WINDOW, inputs=["wind", "output"])


def test_a_fan_that_runs_out_of_hours_raises_one_alarm_and_not_a_flood():
    def ventilation(seed, n, overrides=()):
        schedule = np.resize(np.repeat([1.0, 0.0], 150), n)
        fan = schedule.copy()
        fan[list(overrides)] = 1
        noise = np.random.default_rng(seed).normal(size=(2, n))
        return log(
            pressure=1.4 * fan + 0.02 * noise[0], draught=fan + 0.1 * noise[1], fan=fan, schedule=schedule
        )

    rules = learn_limits(ventilation(0, 3000), window=WINDOW, inputs="schedule")
    assert formulas(rules)["fan"].variables == ("schedule",)
    assert formulas(rules)["pressure"].variables == ("fan",)
    assert_quiet(rules, ventilation(1, 3000))
    later = ventilation(1, 280, overrides=range(200, 280))
    assert alarms_at_the_end(rules, later) == {"abnormal(fan)"}
    assert "abnormal(pressure)" in alarms_at_the_end(
        rules, ventilation(1, 100).assign(pressure=later.draught - 1)
    )
    # A feedback that may be absent must not take the command's place.
    rules = learn_limits(ventilation(0, 3000), window=WINDOW, inputs="schedule", optional="fan")
    assert formulas(rules)["pressure"].variables == ("schedule",)


def test_an_optional_sensor_explains_no_other():
    rules = learn_limits(pump(0), window=WINDOW, optional="speed")
    assert "flow" not in formulas(rules)
    later = pump(1, 100).assign(speed=np.nan)
    assert [last_class(rules, later.assign(flow=later.flow + shift)) for shift in (0, 40)] == [
        "normal",
        "abnormal",
    ]


def test_angles_are_compared_the_short_way_round():
    def vanes(seed):
        rng = np.random.default_rng(seed)
        heading = rng.normal(0, 8, 3000).cumsum()
        noise = rng.normal(0, 2, (3, 3000))
        return log(
            vane=(heading + noise[0]) % 360, boom=(heading + 170 + noise[1]) % 360, mast=noise[2] % 360
        )

    rules = learn_limits(vanes(0), window=WINDOW, angles=["vane", "boom", "mast"])
    assert str(formulas(rules)["boom"]) == "vane + 170"
    later = vanes(1)
    assert_quiet(rules, later)
    for name in ("boom", "mast"):
        assert alarms_at_the_end(rules, later[:99].assign(**{name: (later[name] - 30) % 360})) == {
            f"abnormal({name})"
        }


def test_many_sensors_that_are_a_little_off_ring_together():
    def bank(seed, n):
        return log(
            **{
                f"cell{number}": row
                for number, row in enumerate(np.random.default_rng(seed).normal(0, 1, (12, n)))
            }
        )

    rules, later = learn_limits(bank(0, 4000), window=60), bank(1, 400)
    assert_quiet(rules, later)
    later.iloc[200:, 1:] += 0.45
    fleet = Fleet(rules)
    assert next(filter(None, fleet.update(later)["alarms"])) == "abnormal(several)"


def test_a_relation_does_not_lean_on_digits_that_a_later_export_may_lack():
    def gauged(seed):
        frame = pump(seed)
        return frame.assign(suction=3 - frame.speed / 50_000)[["time", "suction", "flow"]]

    rules = learn_limits(gauged(0), window=WINDOW)
    assert "flow" not in formulas(rules) and events(rules, gauged(1).round({"suction": 2})).n_alarms == 0


def test_hundreds_of_sensors_fit_in_one_model():
    rows = np.random.default_rng(0).normal(size=(170, 400))
    rules = learn_limits(log(**{f"s{number}": row for number, row in enumerate(rows)}), window=10)
    assert RuleSet.from_table(str(rules)) == rules and len(rules.heads) == 171


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_the_unit_changes_nothing_but_the_numbers(limits, scale):
    frame = pump(0)
    frame[["speed", "flow", "level"]] *= scale
    rules = learn_limits(frame, window=WINDOW)
    assert [clause.comment for clause in rules.clauses] == [clause.comment for clause in limits.clauses]


def _running(rng, steps):
    """On and off for random spells, and on throughout the fault."""
    return (np.cumsum(rng.random(len(steps)) < 1 / 100) % 2 == 0) | (steps > 4700)


def _with(values, steps, value):
    return np.where(np.isin(np.arange(len(values)), steps), value, values)


# For each kind, the readings of a lone sensor given some noise and the steps, and what a fault makes of them.
GROSS_FAULTS = {
    "half its load": (lambda rng, noise, steps: _running(rng, steps) * (12 + noise / 5), lambda x: x / 2),
    "after glitches": (lambda rng, noise, steps: _with(40 + noise, [500, 1700, 2900], 9000), lambda x: 2 * x),
    "after an outage": (lambda rng, noise, steps: _with(40 + noise, range(900, 1020), 0), lambda x: 0 * x),
    "after a freeze": (
        lambda rng, noise, steps: _with(40 + noise, range(900, 990), 40),
        lambda x: 0 * x + 40,
    ),
    "hunting": (
        lambda rng, noise, steps: 60 + 5 * wander(rng, len(steps), 0.98),
        lambda x: x + 4 * np.sin(x.index),
    ),
    "stopped counter": (
        lambda rng, noise, steps: rng.poisson(5, len(steps)).cumsum() % 9000,
        lambda x: x.iloc[0],
    ),
    "burst of errors": (lambda rng, noise, steps: rng.poisson(0.01, len(steps)), lambda x: x + 3),
    "heavy tail": (lambda rng, noise, steps: np.exp(3 + noise), lambda x: 5 * x),
    "overflow": (
        lambda rng, noise, steps: 20 + abs(steps % 240 - 120) / 2 + noise / 5,
        lambda x: 105 + x / 99,
    ),
    "stuck defrost": (lambda rng, noise, steps: noise / 2 - 18 + 12 * (steps % 410 < 12), lambda x: x + 11),
}


@pytest.mark.filterwarnings("ignore:.*far outside its training range")
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", GROSS_FAULTS)
def test_a_fault_that_anyone_would_see_rings_within_two_windows(kind, seed):
    healthy, faulty = GROSS_FAULTS[kind]
    rng = np.random.default_rng(seed)
    frame = log(sensor=healthy(rng, rng.normal(size=5000), np.arange(5000)).astype(float))
    rules = learn_limits(frame[:3500], window=WINDOW)
    assert events(rules, frame[3500:]).n_alarms <= 1
    frame.loc[4800:, "sensor"] = faulty(frame.sensor[4800:])
    assert alarms_at_the_end(rules, frame[4750 : 4800 + 2 * WINDOW]) == {"abnormal(sensor)"}


def cooled(seed, days=9):
    """It runs by day, and its heat is the weather's plus that of its load. A damper opens at random."""
    rng = np.random.default_rng(seed)
    hours = np.arange(days * 1440) / 60
    load = (abs(hours % 24 - 13) < 8) * (60 + 5 * wander(rng, len(hours)))
    weather = 15 + 6 * np.sin(hours * np.pi / 12) + 2 * wander(rng, len(hours), 0.999)
    noise = rng.normal(0, 0.3, (2, len(hours)))
    return log(
        load=load,
        weather=weather,
        lamp=np.resize([0, 0, 1], len(hours)),
        heat=weather + pd.Series(load / 3).ewm(span=10).mean() + noise[0],
        flow=load + (load > 0) * noise[1],
        damper=(0.5 + wander(rng, len(hours), 0.99)).clip(0, 1),
    )


def test_inputs_come_before_the_clock_and_one_that_explains_nothing_is_named():
    rules = learn_limits(cooled(0), window=WINDOW, inputs=["load", "weather", "lamp"])
    assert set(formulas(rules)["heat"].variables) == {"load", "weather"}
    assert "inputs explain no sensor, so the model does not read them: lamp." in rules.warnings[0]
    noon = cooled(1, 1)[700:800]
    # Being off at night does not blunt the band by day.
    assert alarms_at_the_end(rules, noon.assign(flow=noon.flow * 0.94)) == {"abnormal(flow)"}
    assert [clause.comment.text for clause in rules.clauses if clause.name == "damper"] == [
        "damper moves more than usual"
    ]


def test_a_sensor_on_which_no_limit_could_ring_is_named():
    frame = pump(0).assign(blink=np.random.default_rng(0).integers(0, 2, 3000))
    assert (
        "No limit could ever ring for these, so they are not watched: blink."
        in learn_limits(frame, window=3).warnings
    )
    with pytest.raises(DataError, match="no limit could ever ring"):
        learn_limits(frame[["time", "blink"]], window=3)


def test_the_background_may_read_the_calendar():
    background = "let by_night = flow * inside(time_of_day, below(6))"
    rules = learn_limits(pump(0), window=WINDOW, background=background)
    assert "time_of_day" in rules.used_variables and events(rules, pump(1)).n_alarms == 0
