"""The time for one answer in SWI-Prolog and on the command line, and how each kind of literal grows."""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import timed

# isort: split
import numpy as np

from ilpboost import Dataset, LiteralBoostClassifier, RuleSet, make_cbf, to_facts
from ilpboost.io.writing import write_dataset

REPEATS = 5
# This goal scores every series among the facts, and prints the CPU seconds that one took.
GOAL = (
    "findall(V, series(_, x, V), Vs), statistics(cputime, Start), forall(member(V, Vs), m_scores(V, _)), "
    "statistics(cputime, End), length(Vs, N), Seconds is (End - Start) / N, print(Seconds)"
)
SHORT = 2_000  # So many points are enough for the fixed costs not to count.
LONG = 10 * SHORT
# N and the spans are fixed shares of the series, so work that also grew with them would show as 100.
LITERALS = {
    "arithmetic": "always(E, abs(x * x - mean(x, {span})) / x, below(1e9), {span}, {end})",
    "lasts": "lasts(E, x, above(0), 0, {end}, {span})",
    "episodes": "episodes(E, x, above(0), 0, {end}, {span})",
    "resembles": "resembles(E, x, shape(4, [7, 7, 3, 0, 2, 5, 6, 1]), 0, {end}, 1)",
    "somewhere true_percentage": "somewhere(T, 0, {last}, true_percentage(E, x, above(0), T, T+{span}, 90))",
    "somewhere increases": "somewhere(T, 0, {last}, increases(E, x, T, T+{span}, 99))",
    "somewhere stays": "somewhere(T, 0, {last}, stays(E, x, T, T+{span}, 5))",
    "somewhere lasts": "somewhere(T, 0, {last}, lasts(E, x, above(-3), T, T+{span}, {span}))",
    "everywhere episodes": "everywhere(T, 0, {last}, episodes(E, x, above(0), T, T+{span}, {third}))",
}


def command_seconds(*command):
    """The CPU seconds that a command takes, from its start to its end."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def prolog_seconds(rules, X, folder):
    """The mean CPU seconds that SWI-Prolog takes to score one of the series in X."""
    rules.save(folder / "m.pl")
    (folder / "facts.pl").write_text(to_facts(X), encoding="utf-8")
    command = ["swipl", "-f", "none", "-g", GOAL, "-t", "halt", "m.pl", "facts.pl"]
    return float(subprocess.check_output(command, cwd=folder))


def compare(title, ours, name, theirs):
    """Print the median times of two functions that each return seconds, which are called in turn."""
    pairs = [(ours(), theirs()) for _ in range(REPEATS)]
    first, second = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{title}: {first:.1f} ms, which is {first / second:.1f} times {name} ({second:.1f} ms)")


def one_answer(folder):
    """Print the time to classify one series in Prolog, and a file of them on the command line."""
    training = make_cbf(90, n_points=500, random_state=0)
    rules, larger = (
        LiteralBoostClassifier(size, random_state=0).fit(*training).rules_ for size in ("auto", 100)
    )
    X, y = make_cbf(50, n_points=500, random_state=1)
    for title, model in (("the default model", rules), ("a larger model", larger)):
        literals = [literal for rule in model for literal in rule.literals]
        n_shapes = sum(literal.predicate == "resembles" for literal in literals)
        compare(
            f"SWI-Prolog, {title} ({len(literals)} literals, {n_shapes} of them shapes) on 500 points",
            lambda model=model: prolog_seconds(model, X, folder),
            "numpy on one series",
            lambda model=model: timed(lambda: [model.predict([series]) for series in X])[1] / len(X),
        )
    rules.save(folder / "m.pl")
    write_dataset(Dataset(X, y), folder / "test.tsv")
    predict = [sys.executable, "-m", "ilpboost", "predict", folder / "m.pl", folder / "test.tsv"]
    compare(
        f"ilpboost predict on {len(X)} such series",
        lambda: command_seconds(*predict),
        "importing numpy",
        lambda: command_seconds(sys.executable, "-c", "import numpy"),
    )


def seconds_for(literal, n_points, folder):
    """The CPU seconds for a literal on one series, as an array: in numpy, and in SWI-Prolog."""
    span = n_points // 4
    text = literal.format(span=span, third=span // 3, end=n_points - 1, last=n_points - 1 - span)
    rules = RuleSet.from_table(f"Literal a b\n{text} 1 -1")
    X = np.random.default_rng(0).normal(size=(50, n_points))
    in_numpy = min(timed(rules.scores, X)[1] for _ in range(REPEATS)) / len(X)
    return np.array([in_numpy, prolog_seconds(rules, X[: 100_000 // n_points], folder)])


def growth(folder):
    """Print by how much each kind of literal slows down on a longer series."""
    print(f"\nTime for {LONG:,} points over that for {SHORT:,}. Linear growth gives {LONG // SHORT}.")
    print(f"{'':28}{'numpy':>8}{'SWI':>8}")
    for name, literal in LITERALS.items():
        ratios = seconds_for(literal, LONG, folder) / seconds_for(literal, SHORT, folder)
        print(f"{name:28}{ratios[0]:8.1f}{ratios[1]:8.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        one_answer(Path(scratch))
        growth(Path(scratch))
