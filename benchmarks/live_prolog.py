"""The cost of a row through NAME_step in SWI-Prolog, beside judging each window afresh, and as the log grows.

It needs the folder of the pump's logs, from which it learns clauses and limits.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from common import RESULTS, save

# isort: split
import pandas as pd

from ilpboost import LiteralClauseClassifier, learn_limits, read_dataset
from ilpboost.spelling import atom, decimal

FLAGS = {"label": "anomaly", "ignore": "changepoint", "window": "60s"}
N_ROWS, N_TIMED = 100_000, 1_000
# The rows of one log come round again and again. `late` starts at the same row of it as `early`.
DRIVER = f"""
run(Time, End, State0, State) :-
    (   Time =:= End -> State = State0
    ;   Number is Time mod {N_TIMED}, row(Number, Readings), m_step(State0, Time, Readings, State1, _),
        Next is Time + 1, run(Next, End, State1, State)
    ).
timed(Goal) :- statistics(cputime, A), call(Goal), statistics(cputime, B), Seconds is B - A, writeln(Seconds).
memory :- garbage_collect, statistics(globalused, G), statistics(localused, L), B is G + L, writeln(B).
window(Last, Example) :-
    m_variables(Variables), First is Last - 59,
    findall(V-Values, ( member(V, Variables), values(V, First, Last, Values) ), Example).
values(V, First, Last, Xs) :- findall(X, ( between(First, Last, N), row(N, Row), memberchk(V-X, Row) ), Xs).
series(Last, Variable, Values) :- stored(Last, Example), member(Variable-Values, Example).
main :-
    forall(( between(59, {N_TIMED - 1}, Last), window(Last, Example) ), assertz(stored(Last, Example))),
    timed(forall(m_classify(_, _), true)),
    m_start(S0), run(0, {N_TIMED}, S0, S1),
    timed(run({N_TIMED}, {2 * N_TIMED}, S1, S2)), memory,
    run({2 * N_TIMED}, {N_ROWS}, S2, S3),
    timed(run({N_ROWS}, {N_ROWS + N_TIMED}, S3, S4)), memory, nonvar(S4).
"""


def row_facts(log, variables):
    """The first rows of a log as row(Number, Readings)."""
    for number, row in enumerate(log[list(variables)].to_numpy()[:N_TIMED]):
        cells = zip(variables, row, strict=True)
        pairs = (f"{atom(name, True)}-({decimal(value, True)})" for name, value in cells)
        yield f"row({number}, [{', '.join(pairs)}]).\n"


def measured(rules, log, scratch):
    rules.save(scratch / "m.pl", "m", force=True)
    (scratch / "driver.pl").write_text(DRIVER + "".join(row_facts(log, rules.variables)))
    command = ["swipl", "-f", "none", "-g", "main", "-t", "halt", "m.pl", "driver.pl"]
    printed = subprocess.check_output(command, cwd=scratch, text=True)
    afresh, early, early_bytes, late, late_bytes = map(float, printed.split())
    return {
        "clauses": len(rules),
        "afresh_us": 1e6 * afresh / (N_TIMED - 59),
        "step_us": 1e6 * early / N_TIMED,
        "late_step_us": 1e6 * late / N_TIMED,
        "bytes": early_bytes,
        "late_bytes": late_bytes,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    train = read_dataset(folder / "train", **FLAGS)
    log = pd.read_csv(folder / "test" / "valve2_2.csv", sep=";")
    models = {
        "clauses": LiteralClauseClassifier().fit(train.overlapping()).rules_,
        "limits": learn_limits(train),
    }
    with tempfile.TemporaryDirectory() as scratch:
        rows = [{"model": name, **measured(rules, log, Path(scratch))} for name, rules in models.items()]
    table = pd.DataFrame(rows)
    print(table.to_string(index=False))
    save(table, RESULTS / "live_prolog.csv")


if __name__ == "__main__":
    main()
