"""`watch`, `Fleet`, `Monitor` and `evaluate` on long logs, each beside a peer or a smaller job, on Linux.

It needs the folder of the pump's logs, from which it learns 100 literals, and the packages reelay and rtamt.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import RESULTS, save, timed

# isort: split
import numpy as np
import pandas as pd
import reelay
import rtamt

from ilpboost import Fleet, LiteralBoostClassifier, Monitor, RuleSet, evaluate, read_dataset

N_ROWS = 1_000_000
ALARM = """
step 1
window 60
alarm :- always(E, heat, above(1), now-9, now).
alarm :- sometimes(E, flow, below(-2), now-59, now), always(E, pressure, above(0), now-4, now).
otherwise ok
"""
FORMULA = "(historically[0:9]{heat > 1}) or ((once[0:59]{flow < -2}) and (historically[0:4]{pressure > 0}))"
# One of each kind of condition, which stretch with the window.
STRETCHING = """
step 1s
window {window}
Literal 0 1
true_percentage(E, mean(Current, {tenth}), above(1), {tenth}, now, 50)                  1 -1
stays(E, Temperature, 0, now, 1)                                                        1 -1
lasts(E, Pressure, above(0), 0, now, {tenth})                                           1 -1
episodes(E, Voltage, above(240), 0, now, {tenth})                                       1 -1
decreases(E, slope(Thermocouple, {tenth}), now-{tenth}, now, 0)                         1 -1
resembles(E, Voltage, shape({tenth}, [0, 3, 1, 4]), 0, now, 0.9)                        1 -1
somewhere(T, {tenth}, now, increases(E, Temperature, T-{tenth}, T, 0.3))                1 -1
"""


def long_log(folder, n_rows):
    """The pump's test runs, end to end and over again, with a row each second."""
    runs = pd.concat(pd.read_csv(path, sep=";") for path in sorted((folder / "test").rglob("*.csv")))
    log = runs.drop(columns="changepoint").iloc[np.arange(n_rows) % len(runs)].reset_index(drop=True)
    return log.assign(datetime=pd.date_range("2025-01-01", periods=n_rows, freq="s"))


def watch(model, log):
    """The CPU seconds and the peak megabytes of the command, from its start to its end."""
    # A small parent in between, since a child's peak starts from that of its parent.
    parent = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])"
    )
    command = [sys.executable, "-c", parent, sys.executable, "-m", "ilpboost", "watch", model]
    with log.open() as rows, Path(os.devnull).open("w") as nowhere:
        user, system, peak = map(float, subprocess.check_output(command, stdin=rows, stderr=nowhere).split())
    return user + system, peak / 2**10


def recorded(rules, log, scratch):
    rules.save(model := scratch / "pump.rules")
    peaks = []
    for n_rows in (N_ROWS // 4, N_ROWS):
        log[:n_rows].to_csv(path := scratch / "log.csv", index=False)
        seconds, peak = watch(model, path)
        peaks.append(peak)
    yield "watch, beside pandas.read_csv", seconds, timed(lambda: pd.read_csv(path, parse_dates=[0]))[1]
    yield "watch's peak in MB, beside a quarter of the rows", peaks[1], peaks[0]


def step_of(rules, log, n_machines, n_steps=100):
    fleet, names, seconds = Fleet(rules), [f"pump{number}" for number in range(n_machines)], []
    for step in range(2 * rules.window + n_steps):
        rows = log.iloc[step + 97 * np.arange(n_machines)].assign(id=names, datetime=log["datetime"][step])
        seconds.append(timed(fleet.update, rows)[1])
    return np.mean(seconds[-n_steps:])


def evaluation(log, window):
    rules = RuleSet.from_table(STRETCHING.format(window=window, tenth=window // 10))
    return timed(evaluate, rules, read_dataset(log, model=rules, label="anomaly"))[1]


def beside_monitors():
    rules, rng = RuleSet.from_table(ALARM), np.random.default_rng(0)
    # Noise that drifts, so that the alarm rings now and then.
    frame = (
        pd.DataFrame(rng.normal(size=(N_ROWS, 3)), columns=["heat", "flow", "pressure"]).ewm(span=60).mean()
        * 5
    )
    rows, frame["time"] = frame.to_dict("records"), pd.date_range("2025-01-01", periods=N_ROWS, freq="s")
    theirs, fleet = reelay.discrete_timed_monitor(pattern=FORMULA, semantics="boolean"), Fleet(rules)
    blocks = [frame[start : start + 50_000] for start in range(0, N_ROWS, 50_000)]
    yield (
        "Fleet on blocks, beside Reelay",
        *(timed(each, call, given)[1] for call, given in [(fleet.update, blocks), (theirs.update, rows)]),
    )

    rows, theirs = rows[:50_000], rtamt.StlDiscreteTimeSpecification()
    for name in rules.variables:
        theirs.declare_var(name, "float")
    theirs.spec = FORMULA.replace("{", "(").replace("}", ")")
    theirs.parse()
    pairs = [(step, list(row.items())) for step, row in enumerate(rows)]
    ours = timed(each, Monitor(rules).update, rows)[1]
    yield "Monitor, beside RTAMT", ours, timed(each, lambda pair: theirs.update(*pair), pairs)[1]


def each(call, arguments):
    for argument in arguments:
        call(argument)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the pump's train/ and test/")
    parser.add_argument("--model", type=Path, help="of the pump, in place of a new one")
    parser.add_argument("--out", default=RESULTS / "streams.csv")
    given = parser.parse_args()
    if given.model:
        rules = RuleSet.load(given.model)
    else:
        train = read_dataset(given.folder / "train", label="anomaly", ignore="changepoint", window="60s")
        rules = LiteralBoostClassifier(n_literals=100, random_state=0).fit(train.overlapping()).rules_
    log = long_log(given.folder, N_ROWS)
    with tempfile.TemporaryDirectory() as scratch:
        found = list(recorded(rules, log, Path(scratch)))
    found.append(("a step of 1,000 machines, beside one", step_of(rules, log, 1000), step_of(rules, log, 1)))
    evaluation(log[:2000], 120)  # loads the libraries
    found.append(("evaluate at a window of 1,200, beside 120", evaluation(log, 1200), evaluation(log, 120)))
    table = pd.DataFrame([*found, *beside_monitors()], columns=["job", "ours", "beside"])
    save(table := table.assign(ratio=table["ours"] / table["beside"]), given.out)
    print(table.round(4).to_string(index=False))
