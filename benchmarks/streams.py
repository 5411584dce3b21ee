"""`watch`, `Fleet`, `Monitor` and `evaluate` on long logs, each beside a peer or a smaller job, on Linux.

It needs the folder of the pump's logs, from which it learns 100 literals, and the packages reelay and rtamt.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import RESULTS, save, timed

# isort: split
import numpy as np
import pandas as pd
import reelay
import rtamt

from ilpboost import Fleet, LiteralBoostClassifier, Monitor, RuleSet, evaluate, read_dataset

N_ROWS = 1_000_000
ROWS_IN_FRAME = 50_000
ROWS_ONE_BY_ONE = 50_000  # A row at a time is slow on both sides, and so gets fewer.
SECONDS_IN_DAY = 86_400
# The same alarm follows as a model, and as a formula for the two peers.
ALARM = """
step 1
window 60
alarm :- always(E, heat, above(1), now-9, now).
alarm :- sometimes(E, flow, below(-2), now-59, now), always(E, pressure, above(0), now-4, now).
otherwise ok
"""
FORMULA = "(historically[0:9]{heat > 1}) or ((once[0:59]{flow < -2}) and (historically[0:4]{pressure > 0}))"
# This model has one condition of each kind, and they all stretch with the window.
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


class Result(NamedTuple):
    """A job's cost, and that of the peer or the smaller job beside it. Both are CPU seconds or MB."""

    job: str
    ours: float
    beside: float


def long_log(folder, n_rows):
    """The pump's test runs, end to end and over again, with a row each second."""
    runs = pd.concat(pd.read_csv(path, sep=";") for path in sorted((folder / "test").rglob("*.csv")))
    log = runs.drop(columns="changepoint").iloc[np.arange(n_rows) % len(runs)].reset_index(drop=True)
    return log.assign(datetime=pd.date_range("2025-01-01", periods=n_rows, freq="s"))


def watch(model, log):
    """The CPU seconds and the peak megabytes of the command, from its start to its end."""
    # A small parent stands in between, since a child's peak starts from that of its parent.
    parent = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])"
    )
    command = [sys.executable, "-c", parent, sys.executable, "-m", "ilpboost", "watch", model]
    with log.open() as rows, Path(os.devnull).open("w") as nowhere:
        user, system, peak = map(float, subprocess.check_output(command, stdin=rows, stderr=nowhere).split())
    return user + system, peak / 2**10


def recorded_log(rules, log, scratch):
    """Yield the time and the memory of `watch` on a file. Its memory should not grow with the rows."""
    model, path = scratch / "pump.rules", scratch / "log.csv"
    rules.save(model)
    log[: N_ROWS // 4].to_csv(path, index=False)
    _, short_peak = watch(model, path)
    log.to_csv(path, index=False)
    seconds, peak = watch(model, path)
    yield Result(
        "watch, beside pandas.read_csv", seconds, seconds_of(lambda: pd.read_csv(path, parse_dates=[0]))
    )
    yield Result("watch's peak in MB, beside a quarter of the rows", peak, short_peak)


def step_seconds(rules, log, n_machines, n_steps=100):
    """The mean time for a frame with one row of each machine, once their windows are full."""
    fleet = Fleet(rules)
    names = [f"pump{number}" for number in range(n_machines)]
    starts = 97 * np.arange(n_machines)  # Each machine replays another part of the log.
    seconds = []
    for step in range(2 * rules.window + n_steps):
        rows = log.iloc[starts + step].assign(id=names, datetime=log["datetime"][step])
        seconds.append(seconds_of(fleet.update, rows))
    return np.mean(seconds[-n_steps:])


def evaluation_seconds(log, window):
    rules = RuleSet.from_table(STRETCHING.format(window=window, tenth=window // 10))
    return seconds_of(evaluate, rules, read_dataset(log, model=rules, label="anomaly"))


def sweep_seconds(signal, width):
    """The least of three times for a moving signal, such as `highest`, along a million steps."""
    clause = f"high :- always(E, {signal}(x, {width}), above(3), now, now)."
    rules = RuleSet.from_table(f"window {width}\n{clause}\notherwise ok")
    log = np.random.default_rng(0).normal(size=(1, N_ROWS + width - 1))
    return min(seconds_of(exhaust, rules.scorer.along(log, np.arange(N_ROWS))) for _ in range(3))


def beside_smaller_jobs(rules, log):
    """Yield the jobs whose cost should grow far more slowly than their size."""
    many, one = step_seconds(rules, log, 1000), step_seconds(rules, log, 1)
    yield Result("a step of 1,000 machines, beside one", many, one)
    evaluation_seconds(log[:2000], 120)  # This loads the libraries.
    long, short = evaluation_seconds(log, 1200), evaluation_seconds(log, 120)
    yield Result("evaluate at a window of 1,200, beside 120", long, short)
    for signal in ("highest", "lowest", "total"):
        day, minute = sweep_seconds(signal, SECONDS_IN_DAY), sweep_seconds(signal, 60)
        yield Result(f"{signal} of a day, beside a minute", day, minute)


def beside_monitors():
    """Yield the times of one alarm in `Fleet` and `Monitor`, beside two monitors of temporal logic."""
    rules = RuleSet.from_table(ALARM)
    noise = pd.DataFrame(
        np.random.default_rng(0).normal(size=(N_ROWS, 3)), columns=["heat", "flow", "pressure"]
    )
    log = 5 * noise.ewm(span=60).mean()  # It drifts, so that the alarm rings now and then.
    rows = log.to_dict("records")
    log["time"] = pd.date_range("2025-01-01", periods=N_ROWS, freq="s")
    frames = [log[start : start + ROWS_IN_FRAME] for start in range(0, N_ROWS, ROWS_IN_FRAME)]
    monitor = reelay.discrete_timed_monitor(pattern=FORMULA, semantics="boolean")
    ours, theirs = feeding_seconds(Fleet(rules).update, frames), feeding_seconds(monitor.update, rows)
    yield Result("Fleet on blocks, beside Reelay", ours, theirs)

    specification = rtamt.StlDiscreteTimeSpecification()
    for name in rules.variables:
        specification.declare_var(name, "float")
    specification.spec = FORMULA.replace("{", "(").replace("}", ")")
    specification.parse()
    rows = rows[:ROWS_ONE_BY_ONE]
    timed_rows = [(step, list(row.items())) for step, row in enumerate(rows)]
    ours = feeding_seconds(Monitor(rules).update, rows)
    theirs = feeding_seconds(lambda timed_row: specification.update(*timed_row), timed_rows)
    yield Result("Monitor, beside RTAMT", ours, theirs)


def seconds_of(function, *arguments):
    _, seconds = timed(function, *arguments)
    return seconds


def feeding_seconds(update, inputs):
    """The time to call `update` with each input in turn. No result is kept."""
    return seconds_of(exhaust, map(update, inputs))


def exhaust(results):
    for _ in results:
        pass


def main():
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
        results = list(recorded_log(rules, log, Path(scratch)))
    table = pd.DataFrame([*results, *beside_smaller_jobs(rules, log), *beside_monitors()])
    table["ratio"] = table["ours"] / table["beside"]
    save(table, given.out)
    print(table.round(4).to_string(index=False))


if __name__ == "__main__":
    main()
