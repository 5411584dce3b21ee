"""Limits from healthy logs, beside PCA's T² and Q. It needs a folder that holds the logs."""

import argparse
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

from common import RESULTS, save, timed

# isort: split
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.decomposition import PCA

from ilpboost import learn_limits, read_dataset
from ilpboost.data.dataset import cut_windows
from ilpboost.data.layout import Layout
from ilpboost.data.logs import Log
from ilpboost.model.state import NO_CLASS, NO_VERDICT, State, judge_steps, runs_of
from ilpboost.report.events import labelled_logs, log_events, summed

ABNORMAL, NORMAL = 0, 1  # their places among the classes of a model of limits
SKAB_ROWS = 400


def plant(folder):
    train = read_dataset(folder / "plant/train/run_00.csv", window="1h")
    yield train, read_dataset(folder / "plant/test", window="1h"), 0


def split(frame, n_rows):
    """The first rows to learn from, the whole log, and the first step of it that counts."""
    train, whole = (read_dataset(rows, label="anomaly", window="30s") for rows in (frame[:n_rows], frame))
    return train, whole, len(train.logs[0])


def pump(folder):
    for path in sorted(folder.glob("pump/*/*.csv")):
        frame = pd.read_csv(path, sep=";").drop(columns="changepoint")
        _, whole, first = split(frame, SKAB_ROWS)
        yield split(frame.assign(anomaly=0), SKAB_ROWS)[0], whole, first  # SKAB learns without labels


def water(folder):
    flags = {"label": "ATT_FLAG", "time_format": "%d/%m/%y %H", "window": "12h"}
    yield *(read_dataset(folder / f"water/{name}.csv", **flags) for name in ("healthy", "attacks")), 0


def pump_first_half(folder, backwards=False):
    frame = pd.read_csv(folder / "pump/healthy.csv", sep=";").assign(anomaly=0)
    halves = frame[: len(frame) // 2], frame[len(frame) // 2 :]
    yield (
        *(read_dataset(half, label="anomaly", window="30s") for half in halves[:: -1 if backwards else 1]),
        0,
    )


def pump_second_half(folder):
    return pump_first_half(folder, backwards=True)


TASKS = {task.__name__: task for task in (plant, pump, water, pump_first_half, pump_second_half)}


def pca_verdicts(train, values):
    """The textbook monitor: components for 90% of the variance, and 99.9% limits on T² and on Q."""
    healthy = train.held_logs.values(0).T
    healthy = healthy[~np.isnan(healthy).any(axis=1)]
    centre, spread = healthy.mean(axis=0), np.where(healthy.std(axis=0) > 0, healthy.std(axis=0), 1)
    pca = PCA(0.9).fit((healthy - centre) / spread)

    def statistics(rows):
        rows = np.nan_to_num((rows - centre) / spread)
        scores = pca.transform(rows)
        rest = rows - pca.inverse_transform(scores)
        return (scores**2 / pca.explained_variance_).sum(axis=1), (rest**2).sum(axis=1)

    n, k, own = len(healthy), pca.n_components_, statistics(healthy)[1]
    t2_limit = k * (n * n - 1) / (n * (n - k)) * stats.f.ppf(0.999, k, n - k)
    q_limit = own.var() / (2 * own.mean()) * stats.chi2.ppf(0.999, 2 * own.mean() ** 2 / own.var())  # Box
    t2, q = statistics(values.T)
    return np.where((t2 > t2_limit) | (q > q_limit), ABNORMAL, NORMAL)


def figures(runs):
    """Each run is a model, a log, its verdicts and the first step that counts. A row takes its state."""
    events, actual, states = [], [], []
    for rules, log, verdicts, first in runs:
        changes = State(rules.confirm, rules).follow(runs_of(verdicts))
        events.append(log_events(log, changes, rules))
        state = np.full(log.n_steps, NO_VERDICT)
        for step, label, _ in changes:
            state[step:] = label
        rows = first + np.flatnonzero(log.labels[first:] >= 0)
        actual.append(log.labels[rows] == ABNORMAL)
        states.append(state[rows])
    fault, state, total = np.concatenate(actual), np.concatenate(states), summed(events)
    rings = state == ABNORMAL
    return {
        "found": rings[fault].mean() if fault.any() else None,
        "false": rings[~fault].mean(),
        "f1": 2 * (rings & fault).sum() / (rings.sum() + fault.sum()) if fault.any() else None,
        "no_class": (state == NO_CLASS).mean(),
        **{
            name: getattr(total, name)
            for name in ("n_faults", "n_caught", "median_delay", "n_false_alarms", "healthy_in_alarm_share")
        },
    }


def compare(name, splits):
    """Both methods change their state after the same number of steps in a row."""
    ours, theirs, seconds = [], [], 0
    for train, test, first in splits:
        rules, spent = timed(learn_limits, train)
        seconds += spent
        for log in labelled_logs(rules, test):
            verdicts = judge_steps([rules.scorer], log.values, np.arange(log.n_steps)).verdicts[0]
            ours.append((rules, log, verdicts, first))
            theirs.append((rules, log, pca_verdicts(train, log.values), first))
    yield {"task": name, "method": "limits", **figures(ours), "clauses": len(rules), "fit_s": seconds}
    yield {"task": name, "method": "pca", **figures(theirs)}


def scale(n_rows, n_variables=200):
    """The cost of learning from generated logs, in which each variable follows one of twenty others."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_variables, n_rows))
    for row in range(20, n_variables):
        values[row] += 3 * values[row % 20]
    layout = Layout(tuple(f"v{row}" for row in range(n_variables)), step=1.0, window=60)
    _, seconds = timed(learn_limits, cut_windows([Log(None, values, np.arange(n_rows))], layout, 60))
    return {"rows": n_rows, "fit_s": seconds, "peak_gb": getrusage(RUSAGE_SELF).ru_maxrss / 1e6}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="holds plant/, pump/ and water/")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--scale", action="store_true", help="time generated logs instead")
    parser.add_argument("--out")
    given = parser.parse_args()
    if given.scale:
        table = pd.DataFrame(map(scale, (10_000, 100_000, 1_000_000)))
    elif given.folder:
        table = pd.DataFrame(
            [row for name in given.tasks for row in compare(name, TASKS[name](given.folder))]
        )
    else:
        parser.error("give the folder, or --scale")
    save(table, given.out or RESULTS / ("limits_scale.csv" if given.scale else "limits.csv"))
    print(table.round(3).to_string(index=False))
