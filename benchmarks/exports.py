"""Exported C and SQL, each beside a peer, the library or a smaller job, on Linux.

It needs the folder of the pump's logs, from which it learns the default model. It also needs gcc,
arm-none-eabi-gcc, PostgreSQL's server, and the packages reelay, duckdb and psycopg.
"""

import argparse
import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

from common import RESULTS, save

# isort: split
import numpy as np
import pandas as pd
import reelay
from streams import (
    ALARM,
    FORMULA,
    N_ROWS,
    ROWS_IN_FRAME,
    STRETCHING,
    feeding_seconds,
    long_log,
    seconds_of,
    watch,
)

from ilpboost import Fleet, LiteralBoostClassifier, RuleSet, read_dataset
from ilpboost.export.databases import scratch_database

N_MACHINES = 100
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os"]
# The loop is in a file of its own, so that the model is called for each row as a controller would call it.
LOOP = """
#include "model.h"
void follow(const double *rows, long n_rows, int *states)
{
    static model_state state;
    model_start(&state);
    for (long row = 0; row < n_rows; row++) states[row] = model_step(&state, rows + row * model_N_VARIABLES);
}
"""
FIRMWARE = """
#include "model.h"
static model_state state;
double readings[model_N_VARIABLES];
volatile int output;
void reset(void)
{
    model_start(&state);
    for (;;) output = model_step(&state, readings) + model_stands(&state, output);
}
"""


def c_seconds(rules, frame):
    """The least of three times for the model in C to take the rows of a frame, one at a time."""
    rows = np.ascontiguousarray(frame[list(rules.variables)], dtype=np.float64)
    states = np.empty(len(rows), dtype=np.intc)
    with tempfile.TemporaryDirectory() as scratch:
        rules.save(Path(scratch, "model.c"), "model")
        Path(scratch, "loop.c").write_text(LOOP)
        build = ["gcc", "-std=c99", "-O2", "-shared", "-fPIC", "model.c", "loop.c", "-lm", "-o", "model.so"]
        subprocess.run(build, cwd=scratch, check=True)
        follow = ctypes.CDLL(f"{scratch}/model.so").follow
    return min(seconds_of(follow, rows.ctypes, ctypes.c_long(len(rows)), states.ctypes) for _ in range(3))


def c_jobs(rules, log):
    """Yield each job of C with its time, and the time beside it."""
    noise = np.random.default_rng(0).normal(size=(N_ROWS, 3))
    drifting = pd.DataFrame(noise, columns=["heat", "flow", "pressure"]).ewm(span=60).mean() * 5
    monitor = reelay.discrete_timed_monitor(pattern=FORMULA, semantics="boolean")
    theirs = feeding_seconds(monitor.update, drifting.to_dict("records"))
    yield "C, three literals, beside Reelay", c_seconds(RuleSet.from_table(ALARM), drifting), theirs

    frames = [log[first : first + ROWS_IN_FRAME] for first in range(0, N_ROWS, ROWS_IN_FRAME)]
    yield "C, the pump, beside Fleet", c_seconds(rules, log), feeding_seconds(Fleet(rules).update, frames)

    long, short = (
        RuleSet.from_table(STRETCHING.format(window=size, tenth=size // 10)) for size in (1200, 120)
    )
    yield "C at a window of 1,200, beside 120", c_seconds(long, log), c_seconds(short, log)


def fleet_table(log, n_rows):
    """Rows of many machines in the order of their times. Each machine has its own stretch of the log."""
    n_steps = n_rows // N_MACHINES
    steps, machines = np.divmod(np.arange(n_rows), N_MACHINES)
    table = log.iloc[machines * n_steps + steps].drop(columns=["datetime", "anomaly"]).reset_index(drop=True)
    return table.assign(id=[f"pump{machine}" for machine in machines], time=log["datetime"].to_numpy()[steps])


def query_seconds(database, rules, table):
    """The CPU seconds of the query, once its table is loaded. For PostgreSQL they are the server's."""
    database.load("readings", table)
    query = rules.to_sql(database.dialect.name)
    if database.dialect.name != "postgres":
        return seconds_of(database.rows, query)
    database.connection.execute("SET max_parallel_workers_per_gather = 0")
    [(process,)] = database.rows("SELECT pg_backend_pid()")
    before = process_seconds(process)
    database.rows(query)
    return process_seconds(process) - before


def process_seconds(process):
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def sql_jobs(rules, log, dialects):
    """Yield each job of the databases with its time, and the time beside it."""
    large, small = fleet_table(log, N_ROWS), fleet_table(log, N_ROWS // 10)
    for dialect in dialects:
        with scratch_database(dialect) as database:
            small_seconds = query_seconds(database, rules, small)
            large_seconds = query_seconds(database, rules, large)
        yield f"{dialect} on a million rows, beside a tenth of them", large_seconds, small_seconds
        if dialect == "duckdb":
            with tempfile.TemporaryDirectory() as scratch:
                rules.save(Path(scratch, "pump.rules"))
                large.to_csv(Path(scratch, "rows.csv"), index=False)
                watch_seconds, _ = watch(Path(scratch, "pump.rules"), Path(scratch, "rows.csv"))
            yield "duckdb on a million rows, beside watch", large_seconds, watch_seconds


def controller_sizes(rules):
    """Yield the bytes that the model takes on a Cortex-M4, with the arithmetic that it links in."""
    with tempfile.TemporaryDirectory() as scratch:
        rules.save(Path(scratch, "model.c"), "model")
        Path(scratch, "firmware.c").write_text(FIRMWARE)
        build = [
            "arm-none-eabi-gcc",
            "-std=c99",
            *CORTEX_M4,
            "-fstack-usage",
            "-nostartfiles",
            "-Wl,--entry=reset",
        ]
        subprocess.run([*build, "model.c", "firmware.c", "-lm", "-o", "firmware"], cwd=scratch, check=True)
        sizes = subprocess.check_output(["arm-none-eabi-size", "firmware"], cwd=scratch, text=True)
        frames = [
            line.split("\t")[1]
            for path in Path(scratch).glob("*.su")
            for line in path.read_text().splitlines()
        ]
    code, initialised, zeroed = map(int, sizes.splitlines()[1].split()[:3])
    yield "flash on a Cortex-M4, beside 16 kB", code + initialised, 16_000
    # No function calls itself, so the sum of all their frames bounds the stack.
    yield "RAM on a Cortex-M4, beside 16 kB", initialised + zeroed + sum(map(int, frames)), 16_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the pump's train/ and test/")
    parser.add_argument("--model", type=Path, help="of the pump, in place of a new one")
    parser.add_argument("--dialects", nargs="*", default=["duckdb", "postgres", "sqlite"])
    parser.add_argument("--out", default=RESULTS / "exports.csv")
    given = parser.parse_args()
    if given.model:
        rules = RuleSet.load(given.model)
    else:
        train = read_dataset(given.folder / "train", label="anomaly", ignore="changepoint", window="60s")
        rules = LiteralBoostClassifier(random_state=0).fit(train.overlapping()).rules_
    log = long_log(given.folder, N_ROWS)
    jobs = [*c_jobs(rules, log), *controller_sizes(rules), *sql_jobs(rules, log, given.dialects)]
    table = pd.DataFrame(jobs, columns=["job", "ours", "beside"])
    table["ratio"] = table["ours"] / table["beside"]
    save(table, given.out)
    print(table.round(4).to_string(index=False))


if __name__ == "__main__":
    main()
