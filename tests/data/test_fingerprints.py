import numpy as np
import pytest

from ilpboost import LiteralTreeClassifier, RuleSet, make_folds, refit
from ilpboost.data.dataset import cut_windows
from ilpboost.data.fingerprints import copies, fingerprints_of, joined_fingerprints, overlaps, seen_logs
from ilpboost.data.layout import Layout
from ilpboost.data.logs import Log, normal_class
from ilpboost.learn.training import inner_folds, training_set


def dataset(logs, variables=("a", "b", "c")):
    def log(number, values):
        steps = np.arange(values.shape[1])
        return Log(f"m{number}", values, steps + 7.0 * number, steps // 50 % 2, steps >= 0)

    return cut_windows(
        [log(number, values) for number, values in enumerate(logs)], Layout(variables, 1.0, window=10), 5
    )


def noise(seed, length=300):
    return np.random.default_rng(seed).normal(size=(3, length)).round(3)


def test_a_hundred_logs_are_known_from_a_few_lines():
    prints = fingerprints_of(dataset([noise(seed) for seed in range(100)]))
    assert len("".join(prints)) < 1000
    assert seen_logs(prints, dataset([noise(seed) for seed in range(50, 150)])) == list(range(50))


def test_no_log_is_forgotten_however_many_are_added():
    logs = [noise(seed, 40) for seed in range(300)]
    prints = fingerprints_of(dataset(logs[150:]), earlier=fingerprints_of(dataset(logs[:150])))
    assert seen_logs(prints, dataset(logs)) == list(range(300))


def test_logs_are_added_even_if_the_earlier_variables_are_absent_or_flat_in_them():
    first, flat = dataset([noise(0)]), noise(1)
    flat[0] = 0
    later = [dataset([flat]), dataset([noise(2)], ("d", "e", "f"))]
    prints = fingerprints_of(first, used=["a"])
    joined = joined_fingerprints([prints, *map(fingerprints_of, later)])
    for data in later:
        prints = fingerprints_of(data, ["a"], prints)
    assert [seen_logs(known, data) for known in (prints, joined) for data in (first, *later)] == [[0]] * 6
    assert fingerprints_of(first, ["a"], prints) == prints


def test_a_log_is_known_in_part_in_single_precision_and_by_the_sensors_in_use():
    prints, log = fingerprints_of(dataset([noise(0)]), used=["a", "c"]), noise(0)
    logs = [noise(1), log[:, 200:], log.astype(np.float32).astype(float), np.hstack([noise(2), log])]
    assert seen_logs(prints, dataset(logs)) == [1, 2, 3]
    assert seen_logs(prints, dataset([log[[2, 0]]], ("c", "a"))) == [0]
    assert seen_logs((), dataset(logs)) == seen_logs([prints[0], "edited"], dataset(logs)) == []


def test_switches_ramps_and_a_shared_sensor_make_no_two_logs_one():
    dull = np.array([np.arange(300) // 20 % 2, np.arange(300) * 0.1, np.ones(300)])
    assert fingerprints_of(dataset([dull])) == () and overlaps([dull, dull]) == []
    first, second = noise(0), noise(1)
    second[:2] = first[:2]
    assert seen_logs(fingerprints_of(dataset([first])), dataset([second])) == overlaps([first, second]) == []


def test_overlapping_logs_are_found_with_their_lag():
    assert overlaps([noise(0)[:, :200], noise(1), noise(0)[:, 150:]]) == [(0, 2, 150)]


def test_a_saved_model_knows_only_the_logs_that_it_learned_from(tmp_path):
    data = dataset([noise(0), noise(1)])
    LiteralTreeClassifier(random_state=0).fit(data[data.groups == "m1"]).rules_.save(tmp_path / "m.pl")
    assert seen_logs(RuleSet.load(tmp_path / "m.pl").inputs.fingerprints, data) == [1]


def test_refit_adds_to_what_a_model_has_seen_and_keeps_warnings_only_on_the_same_data():
    old, new = dataset([noise(0)]), dataset([noise(1)])
    rules = refit("sometimes(E, a, above(1), 0, 9)", old).replace(warnings=["Beware."])
    assert (refit(rules, old).warnings, refit(rules, new).warnings) == (("Beware.",), ())
    assert seen_logs(refit(rules, new).inputs.fingerprints, dataset(map(noise, range(3)))) == [0, 1]


@pytest.mark.parametrize("n_others", [0, 3])
def test_no_fold_has_a_reading_of_overlapping_logs_on_both_sides(n_others):
    parts = [noise(0)[:, 103:], noise(0)[:, :150], noise(0), noise(0)[:, 57:260]]
    data = dataset([*map(noise, range(1, 1 + n_others)), *parts])
    learned = training_set(data.batch, data.y)
    for values, folds in [
        (np.asarray(data.X), make_folds(data.X, data.y)),
        (learned.values, inner_folds(learned)),
    ]:
        assert len(folds) >= 4
        for fold in folds:
            train, test = ({tuple(row) for window in values[rows] for row in window.T} for rows in fold)
            assert not train & test


def test_inner_folds_cut_a_long_healthy_log_and_no_fault():
    def log(name, labels):
        return Log(name, noise(len(labels), len(labels)), np.arange(len(labels)), labels, labels >= 0)

    logs = [log("healthy", np.zeros(2000, dtype=int)), log("faults", (np.arange(900) % 130 >= 90) * 1)]
    data = cut_windows(logs, Layout(("a", "b", "c"), 1.0, window=10), 5)
    data = training_set(data.batch, data.y)
    folds, faults = inner_folds(data), (data.layout.places[:, 1] + 9) // 130
    assert len(folds) == 5
    for train, test in folds:
        assert set(data.layout.places[test, 0]) == {0, 1}
        assert not set(faults[train][data.targets[train] == 1]) & set(faults[test][data.targets[test] == 1])


def test_series_are_copies_unless_chance_could_repeat_them():
    series, rows = noise(0)[:, None], np.random.default_rng(0).integers(2, size=(90, 3, 1)).astype(float)
    assert copies(series[1:].astype(np.float32), series[:2]).tolist() == [True, False]
    assert copies(rows[20:40], rows[:60]).all() and not copies(rows[60:], rows[:60]).any()


@pytest.mark.parametrize(
    ("counts", "normal"),
    [
        ({"ball": 40, "inner": 35, "outer": 30}, None),
        ({"ball": 90, "OK": 5}, "OK"),
        ({1: 90, 0: 5}, 0),
        ({"run": 90, "jam": 20}, "run"),
    ],
)
def test_the_normal_class_has_a_healthy_name_or_is_clearly_the_commonest(counts, normal):
    assert normal_class(list(counts), list(counts.values())) == normal
