"""The chapter's experiment: error against the number of literals, for three kinds of predicate.

Alonso González and Rodríguez Diez, "Boosting interval-based literals: variable length and early
classification". The data is Cylinder-Bell-Funnel, under stratified cross-validation. It takes a few minutes.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import StratifiedKFold

from ilpboost import LiteralAdaBoostClassifier, RuleSet, make_cbf

KINDS = {
    "point": ["point_le"],
    "relative": ["increases", "decreases", "stays"],
    "region": ["always", "sometimes", "true_percentage"],
    "all": None,
}
SIZES = range(10, 101, 10)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--examples", type=int, default=798)
parser.add_argument("--folds", type=int, default=10)
parser.add_argument("--plot", default="chapter.png")
arguments = parser.parse_args()

X, y = make_cbf(arguments.examples, random_state=0)
table_1 = RuleSet.load(Path(__file__).with_name("table1.rules"))
print(f"Error of the chapter's Table 1: {(table_1.predict(X) != y).mean():.1%}\n")

figure = Figure(figsize=(6, 4), layout="constrained")
axes = figure.subplots()
print("literals", *(f"{size:5}" for size in SIZES))
for kind, predicates in KINDS.items():
    mistakes = np.zeros(len(SIZES))
    for train, test in StratifiedKFold(arguments.folds, shuffle=True, random_state=0).split(X, y):
        learner = LiteralAdaBoostClassifier(max(SIZES), predicates=predicates, random_state=0)
        rules = learner.fit(X[train], y[train]).rules_
        # The first k rules are the model after k rounds, so one fit serves every size.
        mistakes += [(rules[:size].predict(X[test]) != y[test]).sum() for size in SIZES]
    print(f"{kind:8}", *(f"{error:5.1%}" for error in mistakes / len(y)), flush=True)
    axes.plot(SIZES, 100 * mistakes / len(y), marker="o", label=kind)
axes.set(xlabel="literals", ylabel="error (%)", ylim=0, title="Cylinder-Bell-Funnel, cross-validated")
axes.legend(title="predicates")
figure.savefig(arguments.plot, dpi=120)
