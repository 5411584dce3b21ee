"""Limits from healthy logs, beside PCA and nearest neighbours. It needs a folder that holds the logs.

By default it counts the real faults that each method catches. `--planted` plants faults in the later healthy
rows of each log instead, and `--scale` times the learner on generated logs.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from typing import NamedTuple

from common import RESULTS, save, timed

# isort: split
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from ilpboost import learn_limits, read_dataset
from ilpboost.data.calendar import CALENDAR, calendar_values
from ilpboost.data.dataset import cut_windows
from ilpboost.data.layout import Layout
from ilpboost.data.logs import Log
from ilpboost.model.state import NO_CLASS, State, judge_steps, runs_of, state_of

SKAB_ROWS = 400  # SKAB's own protocol learns from so many rows of each run.
N_NEIGHBOURS = 5
MOST_STORED = 4000  # windows, among which the neighbours are sought
N_PLANTED = 6  # times for each sensor and each kind of fault
HEALTHY_LABELS = ("0", "0.0", "ok", "normal")
WATER = {"label": "ATT_FLAG", "time_format": "%d/%m/%y %H", "window": "12h"}


class Split(NamedTuple):
    """Logs to learn from, logs to judge, and the first step of those that counts."""

    train: object
    test: object
    first: int = 0


def machines(folder, window):
    for path in sorted(folder.glob("healthy/*.csv")):
        yield Split(
            *(read_dataset(folder / part / path.name, window=window) for part in ("healthy", "later"))
        )


def servers(folder):
    return machines(folder / "servers", "1h")


def spacecraft(folder):
    return machines(folder / "spacecraft", 30)


def turbine(folder):
    train = read_dataset(folder / "turbine/healthy.csv", window="1h")
    yield Split(train, read_dataset(folder / "turbine/test.csv", window="1h", ignore="direction"))


def plant(folder):
    yield Split(
        *(read_dataset(folder / path, window="1h") for path in ("plant/train/run_00.csv", "plant/test"))
    )


def pump(folder):
    for path in sorted(folder.glob("pump/*/*.csv")):
        frame = pd.read_csv(path, sep=";").drop(columns="changepoint")
        train = read_dataset(frame[:SKAB_ROWS].drop(columns="anomaly"), window="30s")
        yield Split(train, read_dataset(frame, label="anomaly", window="30s"), len(train.logs[0]))


def water(folder):
    yield Split(*(read_dataset(folder / f"water/{name}.csv", **WATER) for name in ("healthy", "attacks")))


def pump_halves(folder):
    frame = pd.read_csv(folder / "pump/healthy.csv", sep=";")
    return [read_dataset(half, window="30s") for half in (frame[: len(frame) // 2], frame[len(frame) // 2 :])]


def pump_first_half(folder):
    yield Split(*pump_halves(folder))


def pump_second_half(folder):
    yield Split(*reversed(pump_halves(folder)))


TASKS = {
    task.__name__: task
    for task in (servers, turbine, spacecraft, plant, pump, water, pump_first_half, pump_second_half)
}

# For each kind of log, the files that give one model each, and how they are read.
HEALTHY_LOGS = {
    "servers": ("servers/healthy/*.csv", {"window": "1h"}),
    "turbine": ("turbine/healthy.csv", {"window": "1h"}),
    "spacecraft": ("spacecraft/healthy/*.csv", {"window": 30}),
    "plant": ("plant/test/run_00.csv", {"window": "1h"}),
    "pump": ("pump/healthy.csv", {"window": "30s"}),
    "water": ("water/healthy.csv", WATER),
    "air": ("air/*_healthy.csv", {"window": "60min", "ignore": "Fault Detection Ground Truth"}),
    "office": ("office/datatest2.txt", {"window": "30min", "step": "1min", "ignore": "Occupancy"}),
    "turbofan": ("turbofan/test.csv", {"window": 30, "id": "unit", "time": "cycle"}),
    "wells": ("wells/train", {"window": "5min", "step": "5s"}),
    "gait": ("gait/train.csv", {"window": 128}),
}


class Alarms(NamedTuple):
    """For each step of a log: whether an alarm begins, whether one stands, and whether there is no class."""

    begins: np.ndarray
    stands: np.ndarray
    no_class: np.ndarray


def faults_in(log, window):
    """Return which steps of a log are labelled as a fault. A label bridges a gap of a sixth of the window."""
    labels = log.standing_labels()
    if labels is None:
        return np.zeros(len(log), dtype=bool)
    is_known = pd.Series(log.labelled).rolling(window // 6 + 1, min_periods=1).max().to_numpy() > 0
    return is_known & ~np.isin(labels.astype(str), HEALTHY_LABELS)


def rows_in(log):
    """Return which steps of a log have a reading of their own."""
    return ~np.isnan(log.values).all(axis=0)


def values_for(variables, data, number):
    """Return one log after the hold, with a row for each of the variables."""
    rows = dict(zip(data.variables, data.held_logs.values(number), strict=True))
    times = data.logs[number].times
    return np.array([rows[name] if name in rows else calendar_values(name, times) for name in variables])


def alarms_of(rules, values):
    """Follow a model along a log, as `watch` does."""
    judged = judge_steps([rules.scorer], values, np.arange(values.shape[1]))
    alarms = Alarms(*np.zeros((3, values.shape[1]), dtype=bool))
    standing = set()
    for change in state_of(rules).follow(runs_of(judged.verdicts[0], judged.calls)):
        alarms.begins[change.step] = bool(set(change.alarms) - standing)
        alarms.stands[change.step :] = bool(change.alarms) and change.state != NO_CLASS
        alarms.no_class[change.step :] = change.state == NO_CLASS
        standing = set(change.alarms)
    return alarms


def confirmed(rings, confirm):
    """Return the alarms of a peer, whose state changes after as many steps in a row as ours."""
    stands = np.zeros(len(rings), dtype=bool)
    for change in State(confirm).follow(runs_of(rings.astype(int))):
        stands[change.step :] = change.state
    return Alarms(np.diff(stands, prepend=False) & stands, stands, np.zeros_like(stands))


def standardiser(rows):
    """Return a function that gives rows the scale of these, in which a gap is the mean."""
    centre, spread = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)
    return lambda later: np.nan_to_num((later - centre) / np.where(spread > 1e-9, spread, 1))


def pca_monitor(healthy, window):
    """The textbook monitor: components for 90% of the variance, and 99.9% limits on T² and on Q."""
    healthy = healthy.T[~np.isnan(healthy).any(axis=0)]
    scaled = standardiser(healthy)
    pca = PCA(0.9).fit(scaled(healthy) + np.random.default_rng(0).normal(0, 1e-6, healthy.shape))

    def statistics(rows):
        scores = pca.transform(scaled(rows))
        rest = scaled(rows) - pca.inverse_transform(scores)
        return (scores**2 / pca.explained_variance_).sum(axis=1), (rest**2).sum(axis=1)

    n, k, healthy_q = len(healthy), pca.n_components_, statistics(healthy)[1]
    t2_limit = k * (n * n - 1) / (n * (n - k)) * stats.f.ppf(0.999, k, n - k)
    q_limit = np.inf  # Components that span every sensor leave nothing for Q.
    if healthy_q.mean() > 1e-9:  # This is Box's approximation.
        scale, degrees = healthy_q.var() / (2 * healthy_q.mean()), 2 * healthy_q.mean() ** 2 / healthy_q.var()
        q_limit = scale * stats.chi2.ppf(0.999, degrees)

    def rings(values):
        t2, q = statistics(values.T)
        return (t2 > t2_limit) | (q > q_limit)

    return rings


def neighbours_monitor(healthy, window):
    """The distance of a window's means and deviations to the nearest healthy windows.

    The first three quarters of the healthy log are stored, and the limit is the largest distance in the last.
    """

    def features(values):
        windows = pd.DataFrame(values.T).rolling(window)
        return np.hstack([windows.mean(), windows.std()])

    rows = features(healthy)
    rows = rows[~np.isnan(rows).any(axis=1)]
    scaled, n_stored = standardiser(rows), 3 * len(rows) // 4
    stored = NearestNeighbors(n_neighbors=N_NEIGHBOURS).fit(
        scaled(rows[: n_stored : 1 + n_stored // MOST_STORED])
    )

    def distances(rows):
        is_whole = ~np.isnan(rows).any(axis=1)
        return stored.kneighbors(scaled(rows))[0].mean(axis=1) * is_whole

    limit = distances(rows[n_stored:]).max()
    return lambda values: distances(features(values)) > limit


PEERS = {"pca": pca_monitor, "neighbours": neighbours_monitor}


def tally(alarms, is_fault, is_row, window):
    """Count what the alarms of one log got right and wrong.

    A fault is caught by an alarm that begins from a window before it to half a window after it. Healthy time
    is more than a window away from every fault. False alarms within a window of each other count once.
    The shares of rows leave out the steps at which the file has no row.
    """
    is_healthy = pd.Series(is_fault).rolling(2 * window + 1, center=True, min_periods=1).max().to_numpy() == 0
    firsts, ends = np.flatnonzero(np.diff(is_fault, prepend=False, append=False)).reshape(-1, 2).T
    begun_before = np.append(0, np.cumsum(alarms.begins))
    earliest, latest = np.maximum(firsts - window, 0), np.minimum(ends + window // 2, len(is_fault))
    false_steps = np.flatnonzero(alarms.begins & is_healthy)
    return {
        "faults": len(firsts),
        "caught": np.count_nonzero(begun_before[latest] > begun_before[earliest]),
        "false_alarms": len(false_steps) - np.count_nonzero(np.diff(false_steps) <= window),
        "healthy_steps": is_healthy.sum(),
        "healthy_steps_in_alarm": (alarms.stands & is_healthy).sum(),
        "rows": is_row.sum(),
        "fault_rows": is_fault[is_row].sum(),
        "rows_in_alarm": alarms.stands[is_row].sum(),
        "fault_rows_in_alarm": (alarms.stands & is_fault)[is_row].sum(),
        "no_class": alarms.no_class[is_row].sum(),
    }


def figures(tallies):
    """Sum the counts of some logs up. A row with no class counts as quiet."""
    total = pd.DataFrame(tallies).sum()
    has_faults = total.fault_rows > 0
    return {
        **total[["caught", "faults", "false_alarms"]],
        "healthy_time_in_alarm": total.healthy_steps_in_alarm / total.healthy_steps,
        "fault_rows_found": total.fault_rows_in_alarm / total.fault_rows if has_faults else None,
        "other_rows_in_alarm": (total.rows_in_alarm - total.fault_rows_in_alarm)
        / (total.rows - total.fault_rows),
        "f1": 2 * total.fault_rows_in_alarm / (total.rows_in_alarm + total.fault_rows)
        if has_faults
        else None,
        "no_class": total.no_class / total.rows,
    }


def compare(name, splits, peers=PEERS):
    """Yield a row of figures for the limits, and one for each peer."""
    tallies = {method: [] for method in ("limits", *peers)}
    n_clauses = n_sensors = seconds = 0
    for train, test, first in splits:
        rules, spent = timed(learn_limits, train)
        n_clauses, n_sensors, seconds = (
            n_clauses + len(rules),
            n_sensors + len(train.variables),
            seconds + spent,
        )
        monitors = {peer: PEERS[peer](train.held_logs.values(0), rules.window) for peer in peers}
        for number, log in enumerate(test.logs):
            found = {"limits": alarms_of(rules, values_for(rules.variables, test, number))}
            for peer, rings in monitors.items():
                found[peer] = confirmed(rings(values_for(train.variables, test, number)), rules.confirm)
            for method, alarms in found.items():
                counted = Alarms(*(steps[first:] for steps in alarms))
                tallies[method].append(
                    tally(counted, faults_in(log, rules.window)[first:], rows_in(log)[first:], rules.window)
                )
    ours = {"clauses_per_sensor": n_clauses / n_sensors, "fit_s": seconds}
    for method, counts in tallies.items():
        yield {"task": name, "method": method, **figures(counts), **(ours if method == "limits" else {})}


def healthy_parts(data):
    """Return the first two thirds of some logs' healthy rows and the last third, with gaps for the faults."""
    logs = [
        Log(log.name, np.where(faults_in(log, data.n_points), np.nan, log.values), log.times)
        for log in data.logs
    ]
    if len(logs) > 1:
        parts = logs[: 2 * len(logs) // 3], logs[2 * len(logs) // 3 :]
    else:
        [log] = logs
        cut = np.quantile(np.flatnonzero(~np.isnan(log.values).all(axis=0)), 2 / 3, method="lower")
        spans = slice(cut), slice(cut, None)
        parts = [[replace(log, values=log.values[:, span], times=log.times[span])] for span in spans]
    return Split(*(cut_windows(part, data.held_logs.layout, data.n_points) for part in parts))


def healthy_splits(folder, name):
    pattern, flags = HEALTHY_LOGS[name]
    return [healthy_parts(read_dataset(path, **flags)) for path in sorted(folder.glob(pattern))]


def spoiled(readings, kind, spread, sign):
    """Return a sensor's readings (n_stretches, n_steps) as they are under a kind of fault."""
    if kind == "freeze":
        return np.broadcast_to(readings[:, :1], readings.shape)
    return np.zeros_like(readings) if kind == "zero" else readings + 3 * spread * sign


def plant_faults(rules, train, values, alarms):
    """Yield quiet stretches of three windows, in each of which one sensor is faulty for the last two."""
    window, rng = rules.window, np.random.default_rng(0)
    is_busy = pd.Series(alarms.stands | alarms.no_class | np.isnan(values).any(axis=0))
    ends = np.flatnonzero(is_busy.rolling(3 * window).max() == 0)
    if not len(ends):
        return
    steps = rng.choice(ends, N_PLANTED)[:, None] + np.arange(1 - 3 * window, 1)
    signs = np.resize([1, -1], (N_PLANTED, 1))
    warned = " ".join(warning for warning in rules.warnings if "without an alarm" in warning)
    for row, sensor in enumerate(name for name in train.variables if name not in CALENDAR):
        history = pd.Series(train.held_logs.points[row])
        is_flat = history.rolling(window).max() == history.rolling(window).min()
        for kind in ("freeze", "zero", "shift"):
            stretches = values[:, steps]
            faulty = spoiled(stretches[row, :, window:], kind, history.std(), signs)
            # A fault does not count if the sensor stood at that very value for a window in health.
            counts = (
                ~np.isin(faulty[:, 0], history[is_flat])
                if kind != "shift"
                else [history.std() > 1e-9] * len(steps)
            )
            stretches[row, :, window:] = faulty
            for stretch in stretches.transpose(1, 0, 2)[counts]:
                yield kind, sensor, stretch, any(f" {sensor}{end}" in warned for end in (",", ".", " ("))


def noticed(rules, stretches):
    """Return for each stretch of three windows whether it rings, and whether it rings or has no class."""
    window, confirm = rules.window, rules.confirm
    joined = np.concatenate(stretches, axis=1)
    verdicts = judge_steps([rules.scorer], joined, np.arange(joined.shape[1])).verdicts[0]
    during = verdicts.reshape(len(stretches), -1)[:, window:]
    masks = during == rules.classes.index("abnormal"), during != rules.classes.index("normal")
    runs = (np.lib.stride_tricks.sliding_window_view(mask, confirm, axis=1) for mask in masks)
    return [run.all(axis=2).any(axis=1) for run in runs]


def planted(name, splits):
    """Return the false alarms on later healthy rows, and what became of the faults planted there."""
    tallies, outcomes, own_no_class = [], [], []
    for train, test, _ in splits:
        rules = learn_limits(train)
        for number in range(len(train.logs)):
            values = values_for(rules.variables, train, number)
            is_whole = pd.Series(np.isnan(values).any(axis=0)).rolling(2 * rules.window).max() == 0
            own_no_class += alarms_of(rules, values).no_class[is_whole].tolist()
        logs = [values_for(rules.variables, test, number) for number in range(len(test.logs))]
        followed = [alarms_of(rules, values) for values in logs]
        for log, alarms in zip(test.logs, followed, strict=True):
            tallies.append(tally(alarms, faults_in(log, rules.window), rows_in(log), rules.window))
        longest = np.argmax([values.shape[1] for values in logs])
        faults = pd.DataFrame(plant_faults(rules, train, logs[longest], followed[longest]))
        if len(faults):
            faults.columns = ["kind", "sensor", "stretch", "is_named"]
            faults["rings"], faults["is_noticed"] = noticed(rules, faults.pop("stretch").tolist())
            outcomes.append(faults)
    outcomes, healthy = pd.concat(outcomes), figures(tallies)
    gross = outcomes[outcomes.kind != "shift"]
    return {
        "log": name,
        **{key: healthy[key] for key in ("false_alarms", "healthy_time_in_alarm")},
        "no_class_on_own_log": np.mean(own_no_class),
        **outcomes.groupby("kind").is_noticed.mean(),
        "shift_rings": outcomes[outcomes.kind == "shift"].rings.mean(),
        "n_freezes_and_zeros": len(gross),
        "n_missed": (~gross.is_noticed).sum(),
        "n_missed_and_not_named": (~gross.is_noticed & ~gross.is_named).sum(),
    }


def scale(n_rows, n_variables):
    """Return the cost of learning from generated logs, in which most variables follow one of a tenth."""
    values = np.random.default_rng(0).normal(size=(n_variables, n_rows))
    n_leaders = n_variables // 10
    for row in range(n_leaders, n_variables):
        values[row] += 3 * values[row % n_leaders]
    layout = Layout(tuple(f"v{row}" for row in range(n_variables)), step=60.0, window=60)
    times = np.datetime64("2024-01-01") + np.arange(n_rows) * np.timedelta64(1, "m")
    _, seconds = timed(learn_limits, cut_windows([Log(None, values, times)], layout, 60))
    peak_gb = getrusage(RUSAGE_SELF).ru_maxrss / 1e6
    return {"rows": n_rows, "variables": n_variables, "fit_s": seconds, "peak_gb": peak_gb}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="holds a folder for each kind of log")
    parser.add_argument("--tasks", nargs="+", choices=sorted({*TASKS, *HEALTHY_LOGS}))
    parser.add_argument("--planted", action="store_true", help="plant faults in healthy rows")
    parser.add_argument("--scale", action="store_true", help="time generated logs")
    parser.add_argument("--out")
    given = parser.parse_args()
    if given.scale:
        rows, file = [scale(24_000, 38), scale(100_000, 200), scale(1_000_000, 200)], "limits_scale.csv"
    elif not given.folder:
        parser.error("give the folder, or --scale")
    elif given.planted:
        names, file = given.tasks or HEALTHY_LOGS, "limits_planted.csv"
        rows = [planted(name, healthy_splits(given.folder, name)) for name in names]
    else:
        names, file = given.tasks or TASKS, "limits.csv"
        rows = [row for name in names for row in compare(name, TASKS[name](given.folder))]
    table = pd.DataFrame(rows)
    save(table, given.out or RESULTS / file)
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
