"""How time and memory grow with ten times the examples, the length or the variables. Needs Linux."""

import resource
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

from common import RESULTS, save, timed

# isort: split
import numpy as np
import pandas as pd

from ilpboost import LiteralBoostClassifier, make_cbf

# The examples, variables and points of a smaller and a larger problem.
GROWTH = {
    "examples": [(10_000, 1, 128), (100_000, 1, 128)],
    "length": [(500, 1, 1000), (500, 1, 10_000)],
    "variables": [(1000, 3, 128), (1000, 30, 128)],
}


def problem(n_examples, n_variables, n_points, seed):
    """Cylinder-Bell-Funnel in the first variable, and noise in the rest."""
    X = np.random.default_rng(seed + 2).normal(size=(n_examples, n_variables, n_points))
    X[:, 0], y = make_cbf(n_examples, n_points=n_points, random_state=seed)
    return X, y


def measure(shape):
    learner, fit_seconds = timed(LiteralBoostClassifier(random_state=0).fit, *problem(*shape, seed=0))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    X, y = problem(*shape, seed=1)
    predicted, predict_seconds = timed(learner.rules_.predict, X)
    tracemalloc.start()
    learner.rules_.predict(X)
    extra = (tracemalloc.get_traced_memory()[1] - predicted.nbytes) / 2**20
    times = {"fit_s": fit_seconds, "predict_s": predict_seconds}
    return times | {"fit_peak_mb": peak, "predict_extra_mb": extra, "accuracy": (predicted == y).mean()}


if __name__ == "__main__":
    rows = []
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:  # so that each peak is its own
        for axis, shapes in GROWTH.items():
            small, large = fresh.map(measure, shapes)
            large |= {f"{name}_ratio": large[f"{name}_s"] / small[f"{name}_s"] for name in ("fit", "predict")}
            for shape, row in zip(shapes, (small, large), strict=True):
                rows.append({"axis": axis, "shape": "x".join(map(str, shape))} | row)
    save(pd.DataFrame(rows), RESULTS / "scale.csv")
    print(pd.DataFrame(rows).round(3).to_string(index=False))
