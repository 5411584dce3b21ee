"""Accuracy, calibration and speed on a folder of archive data, beside aeon's QUANT and MiniRocket."""

import argparse
from pathlib import Path

from common import RESULTS, archive, peer, save, timed

# isort: split
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import ilpboost

OURS = {
    "boost": ilpboost.LiteralBoostClassifier,
    "clauses": ilpboost.LiteralClauseClassifier,
    "capped": lambda per_class, **more: ilpboost.LiteralBoostClassifier(per_class=per_class, **more),
    "adaboost": ilpboost.LiteralAdaBoostClassifier,
    "bayes": ilpboost.LiteralNaiveBayes,
    "tree": ilpboost.LiteralTreeClassifier,
    "forest": ilpboost.LiteralForestClassifier,
}
PEERS = ("quant", "minirocket")
METHODS = [
    "boost",
    "boost-10",
    "boost-20",
    "boost-100",
    "clauses",
    "capped-10",
    "capped-20",
    "adaboost",
    "bayes",
    "tree",
    "forest",
    *PEERS,
]


def estimator(method, seed):
    """A method is a learner's name, and perhaps its first parameter, as in boost-20 or capped-10."""
    name, *size = method.split("-")
    return peer(name, seed) if name in PEERS else OURS[name](*map(int, size), random_state=seed)


def size_of(model):
    """The tests that a reader would have to go through: literals, splits or features."""
    if hasattr(model, "rules_"):
        return sum(len(rule.literals) for rule in model.rules_)
    if type(model).__name__.startswith("MiniRocket"):
        return model.pipeline_[-1].coef_.shape[-1]
    return sum(tree.tree_.node_count // 2 for tree in model.estimator_.estimators_)


def calibration(probabilities, is_actual):
    """The log loss, and the gap between confidence and accuracy over ten bins of confidence."""
    confidence = probabilities.max(axis=1)
    right = is_actual[np.arange(len(confidence)), probabilities.argmax(axis=1)]
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), right - confidence)
    likelihoods = np.maximum((probabilities * is_actual).sum(axis=1), 1e-6)
    return {"log_loss": -np.log(likelihoods).mean(), "calibration_error": np.abs(gaps).sum() / len(right)}


def measure(method, seed, train, test):
    X, X_test = np.asarray(train.X), np.asarray(test.X)
    model, fit_seconds = timed(estimator(method, seed).fit, X, train.y)
    predicted, predict_seconds = timed(model.predict, X_test)
    row = {"accuracy": (predicted == test.y).mean(), "fit_s": fit_seconds, "predict_s": predict_seconds}
    row |= {"size": size_of(model), "oob_accuracy": getattr(model, "oob_score_", np.nan)}
    if method != "minirocket":  # whose probabilities are all 0 or 1
        row |= calibration(model.predict_proba(X_test), test.y[:, None] == model.classes_)
    return row


def run(folder, methods, seeds):
    warm_up = ilpboost.Dataset(*ilpboost.make_cbf(30, random_state=0))
    for method in methods:  # so that imports and compilation are left out
        measure(method, 0, warm_up, warm_up)
    rows = []
    for name, train, test in archive(folder):
        regular = not (np.isnan(train.X).any() or np.isnan(test.X).any())
        for seed in seeds:
            # The methods take turns, so that a busy moment of the machine falls on all of them.
            for method in (method for method in methods if regular or method not in PEERS):
                rows.append(
                    {"dataset": name, "method": method, "seed": seed} | measure(method, seed, train, test)
                )
        print(name, flush=True)
    return pd.DataFrame(rows)


def summary(results):
    by_set = results.groupby(["method", "dataset"], sort=False).mean().drop(columns="seed")
    how = dict.fromkeys(by_set.columns, "mean") | {"fit_s": "sum", "predict_s": "sum", "size": "median"}
    table = by_set.groupby("method", sort=False).agg(how)
    table.insert(0, "sets", by_set.groupby("method").size())
    for column, other in (("fit_s", "quant"), ("predict_s", "minirocket")):
        if other in table.index and table["sets"].nunique() == 1:
            table[f"{column[:-2]}/{other}"] = table[column] / table.loc[other, column]
    return table


def plot(table, path):
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    boost = table[table.index.str.startswith("boost-")].sort_values("size")
    axes.plot(boost["size"], boost["accuracy"], marker="o", label="the default learner, with a given size")
    table = table.rename(index={"boost": "default"})
    for method, row in table.drop(boost.index).iterrows():
        colour = "black" if method in PEERS else "tab:blue" if method == "default" else "tab:orange"
        axes.plot(row["size"], row["accuracy"], "s", color=colour)
        offset = (0, 8 if method == "default" else -13)
        axes.annotate(method, (row["size"], row["accuracy"]), offset, textcoords="offset points", ha="center")
    axes.set(
        xscale="log", xlabel="literals, splits or features in the model (median)", ylabel="mean test accuracy"
    )
    axes.margins(0.1)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds NAME_TRAIN.tsv and NAME_TEST.tsv, or .ts, at any depth"
    )
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--out", type=Path, help="by default benchmarks/results/FOLDER.csv")
    parser.add_argument("--plot", type=Path, help="draw accuracy against size")
    arguments = parser.parse_args()
    results = run(arguments.folder, arguments.methods, arguments.seeds)
    save(results, arguments.out or RESULTS / f"{arguments.folder.resolve().name}.csv")
    print(summary(results).round(4).to_string())
    if arguments.plot:
        plot(summary(results), arguments.plot)
