"""Two classic synthetic problems, for demos and tests."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.sizes import whole

# Draws one example of a class at the given times, which count from 1.
Formula = Callable[[str, Floats, np.random.Generator], Floats]


def make_cbf(
    n_examples: int = 300, *, n_points: int = 128, unequal_lengths: bool = False, random_state: Any = None
) -> tuple[Floats, Array]:
    """Saito's Cylinder-Bell-Funnel: a plateau, a rising ramp or a falling ramp in noise.

    Returns X (n_examples, n_points) and the labels, which take turns. With `unequal_lengths` each example
    is drawn on between half and all of the points, and padded with NaN.
    """
    labels = ("Cylinder", "Bell", "Funnel")
    return _generate(_cbf, labels, 128, n_examples, n_points, unequal_lengths, random_state)


def make_control_charts(
    n_examples: int = 600, *, n_points: int = 60, unequal_lengths: bool = False, random_state: Any = None
) -> tuple[Floats, Array]:
    """Alcock and Manolopoulos's six patterns of a control chart. The arguments are those of `make_cbf`."""
    labels = ("Normal", "Cyclic", "Increasing trend", "Decreasing trend", "Upward shift", "Downward shift")
    return _generate(_control_chart, labels, 60, n_examples, n_points, unequal_lengths, random_state)


def _cbf(label: str, t: Floats, rng: np.random.Generator) -> Floats:
    a = rng.integers(16, 32, endpoint=True)
    b = a + rng.integers(32, 96, endpoint=True)
    shape = {"Cylinder": np.ones(len(t)), "Bell": (t - a) / (b - a), "Funnel": (b - t) / (b - a)}[label]
    height = (6 + rng.standard_normal()) * shape
    return np.asarray(height * ((a <= t) & (t <= b)) + rng.standard_normal(len(t)))


def _control_chart(label: str, t: Floats, rng: np.random.Generator) -> Floats:
    normal: Floats = 30 + 2 * rng.uniform(-3, 3, len(t))
    sign = 1 if label.startswith(("Increasing", "Upward")) else -1
    if label == "Cyclic":
        return np.asarray(normal + rng.uniform(10, 15) * np.sin(2 * np.pi * t / rng.uniform(10, 15)))
    if label.endswith("trend"):
        return normal + sign * rng.uniform(0.2, 0.5) * t
    if label.endswith("shift"):
        return normal + sign * rng.uniform(7.5, 20) * (t >= rng.uniform(20, 40))
    return normal


def _generate(
    formula: Formula,
    labels: tuple[str, ...],
    duration: int,
    n_examples: int,
    n_points: int,
    unequal_lengths: bool,
    random_state: Any,
) -> tuple[Floats, Array]:
    rng = np.random.default_rng(random_state)
    y = np.resize(labels, whole(n_examples, "n_examples", least=1))
    X = np.full((n_examples, whole(n_points, "n_points", least=1)), np.nan)
    for series, label in zip(X, y, strict=True):
        length = rng.integers((n_points + 1) // 2, n_points, endpoint=True) if unequal_lengths else n_points
        series[:length] = formula(label, np.linspace(1, duration, length), rng)
    return X, y
