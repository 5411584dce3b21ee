"""Sensor logs: the default learner beside a random forest, or the clause learner beside RIPPER.

It needs a folder that holds the logs.
"""

import argparse
import warnings
from pathlib import Path

from common import RESULTS, save, timed

# isort: split
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

from ilpboost import LiteralBoostClassifier, LiteralClauseClassifier, evaluate, read_dataset
from ilpboost.model.state import NO_CLASS, NO_VERDICT, State, runs_of
from ilpboost.report.events import log_events, summed
from ilpboost.report.logs import labelled_logs

OFFICE = ["office/datatraining.txt"], ["office/datatest.txt", "office/datatest2.txt"]
OFFICE_FLAGS = {"label": "Occupancy", "step": "1min", "window": "30min"}
# The files to learn from, the files to test on, and how to read both.
LOGS = {
    "pump": (["pump/train"], ["pump/test"], {"label": "anomaly", "ignore": ["changepoint"], "window": "60s"}),
    "turbofan": (
        ["turbofan/train.csv"],
        ["turbofan/test.csv"],
        {"id": "unit", "time": "cycle", "window": 30},
    ),
    "plant": (["plant/train"], ["plant/test"], {"window": "1h"}),
    "dark": (*OFFICE, OFFICE_FLAGS | {"ignore": ["Light"]}),  # the office without its light sensor
    "wells": (["wells/train"], ["wells/test"], {"window": "5min", "step": "5s", "stride": "1min"}),
    "turbine": (
        ["turbine/train.csv"],
        ["turbine/test.csv"],
        {"window": "1h", "ignore": ["direction"], "stride": 2},
    ),
    "gait": (["gait/train.csv"], ["gait/test.csv"], {"window": 128, "stride": 16}),
}
EVENT_FIGURES = [
    "n_faults",
    "n_caught",
    "healthy_in_alarm_share",
    "median_delay",
    "n_false_alarms",
    "false_alarms_per_day",
    "unclassified_share",
]


def statistics(data):
    """Eight for each variable of each window. The forest takes NaN, where a window has too few points."""
    X = np.asarray(data.batch.dense())
    quarter = max(1, X.shape[2] // 4)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        first, last = np.nanmean(X[:, :, :quarter], axis=2), np.nanmean(X[:, :, -quarter:], axis=2)
        spread = [summary(X, axis=2) for summary in (np.nanmean, np.nanstd, np.nanmin, np.nanmax)]
        return np.hstack([*spread, X[:, :, -1], last, last - first, np.nanmean(np.abs(np.diff(X)), axis=2)])


def events_of(predicted, rules, test):
    """The events of any classifier's windows, with the normal class and the confirm count of `rules`."""
    logs = labelled_logs(rules, test)
    events = []
    for number, log in zip(test.whole_logs, logs, strict=True):
        in_log = test.layout.places[:, 0] == number
        verdicts = np.where(np.arange(log.n_steps) < rules.window - 1, NO_VERDICT, NO_CLASS)
        ends = np.minimum(test.layout.places[in_log, 1] + rules.window, log.n_steps) - 1
        verdicts[ends] = [log.classes.index(label) for label in predicted[in_log]]
        events.append(log_events(log, State(rules.confirm, rules).follow(runs_of(verdicts)), rules))
    return summed(events)


def windows(folder, name):
    """Every method learns from the windows that `fit` cuts, or at the log's stride, and judges every step."""
    train_files, test_files, flags = LOGS[name]
    train = read_dataset([folder / file for file in train_files], **flags)
    test = read_dataset([folder / file for file in test_files], **flags | {"stride": 1})
    return train if "stride" in flags else train.overlapping(), test


def compare(folder, name, seeds, **parameters):
    """A row for each method and seed."""
    train, test = windows(folder, name)
    train_table, test_table = statistics(train), statistics(test)
    for seed in seeds:
        ours, our_seconds = timed(LiteralBoostClassifier(random_state=seed, **parameters).fit, train)
        forest, seconds = timed(RandomForestClassifier(200, random_state=seed).fit, train_table, train.y)
        rules, theirs = ours.rules_, forest.predict(test_table)
        for method, predicted, events, size, fit_seconds in [
            ("ilpboost", ours.predict(test), evaluate(rules, test).events, len(rules), our_seconds),
            ("forest", theirs, events_of(theirs, rules, test), None, seconds),
        ]:
            row = {"log": name, "method": method, "seed": seed}
            row["macro_f1"] = f1_score(test.y, predicted, average="macro")
            row |= {figure: getattr(events, figure) for figure in EVENT_FIGURES}
            yield row | {"rules": size, "fit_s": fit_seconds}


def compare_clauses(folder, name, seeds):
    """The default learner is there for its time. RIPPER takes two classes only, and no gaps."""
    from wittgenstein import RIPPER

    train, test = windows(folder, name)

    def row(method, seed, predicted, size, seconds):
        figures = {
            "macro_f1": f1_score(test.y, predicted, average="macro"),
            "literals": size,
            "fit_s": seconds,
        }
        return {"log": name, "method": method, "seed": seed} | figures

    for method, learner in {"clauses": LiteralClauseClassifier, "default": LiteralBoostClassifier}.items():
        ours, seconds = timed(learner(random_state=seeds[0]).fit, train)
        yield row(
            method, seeds[0], ours.predict(test), sum(len(rule.literals) for rule in ours.rules_), seconds
        )
    classes, tables = np.unique(train.y), [pd.DataFrame(statistics(data)) for data in (train, test)]
    train_table, test_table = (table.fillna(tables[0].median()).add_prefix("x") for table in tables)
    for seed in seeds if len(classes) == 2 else ():
        ripper = RIPPER(random_state=seed)
        _, seconds = timed(ripper.fit, train_table, train.y == classes[1])
        predicted = classes[np.array(ripper.predict(test_table), dtype=int)]
        yield row("ripper", seed, predicted, ripper.ruleset_.count_conds(), seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the files that LOGS names")
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=list(LOGS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--clauses", action="store_true", help="the clause learner beside RIPPER")
    parser.add_argument("--out", help="by default benchmarks/results/logs.csv, or clauses.csv")
    given = parser.parse_args()
    rows_of, stem = (compare_clauses, "clauses") if given.clauses else (compare, "logs")
    table = pd.DataFrame([row for name in given.logs for row in rows_of(given.folder, name, given.seeds)])
    save(table, given.out or RESULTS / f"{stem}.csv")
    print(table.drop(columns="seed").groupby(["log", "method"], sort=False).mean().round(3).to_string())
