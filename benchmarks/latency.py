"""The time for one answer: in SWI-Prolog beside numpy, and on the command line beside importing numpy."""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import timed

# isort: split
from ilpboost import Dataset, LiteralBoostClassifier, make_cbf, to_facts
from ilpboost.io.writing import write_dataset

REPEATS = 9
GOAL = (
    "findall(V, series(_, x, V), Vs), statistics(cputime, Start), forall(member(V, Vs), m_classify(V, _)), "
    "statistics(cputime, End), length(Vs, N), Each is (End - Start) / N, print(Each)"
)


def command_seconds(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(title, ours, name, theirs):
    pairs = [(ours(), theirs()) for _ in range(REPEATS)]
    first, second = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{title}: {first:.1f} ms, which is {first / second:.1f} times {name} ({second:.1f} ms)")


rules = LiteralBoostClassifier(random_state=0).fit(*make_cbf(90, n_points=500, random_state=0)).rules_
X, y = make_cbf(50, n_points=500, random_state=1)
with tempfile.TemporaryDirectory() as scratch:
    model, facts, table = (Path(scratch, name) for name in ("m.pl", "facts.pl", "test.tsv"))
    rules.save(model)
    facts.write_text(to_facts(X), encoding="utf-8")
    write_dataset(Dataset(X, y), table)
    compare(
        f"SWI-Prolog, {len(rules)} literals on one series of 500 points",
        lambda: float(subprocess.check_output(["swipl", "-g", GOAL, "-t", "halt", model, facts])),
        "numpy on one series",
        lambda: timed(lambda: [rules.predict([series]) for series in X])[1] / len(X),
    )
    compare(
        f"ilpboost predict on {len(X)} such series",
        lambda: command_seconds(Path(sys.executable).with_name("ilpboost"), "predict", model, table),
        "importing numpy",
        lambda: command_seconds(sys.executable, "-c", "import numpy"),
    )
