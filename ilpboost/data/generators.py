"""Two classic synthetic problems, for demos and tests. The numbers in their formulas are as published."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.sizes import whole

# Draws one example of a class at the given times, which count from 1.
Formula = Callable[[str, Floats, np.random.Generator], Floats]

# The last time in each published problem. An example of another length samples the same span of time.
_CBF_DURATION = 128
_CONTROL_CHART_DURATION = 60


def make_cbf(
    n_examples: int = 300, *, n_points: int = 128, unequal_lengths: bool = False, random_state: Any = None
) -> tuple[Floats, Array]:
    """Saito's Cylinder-Bell-Funnel: a plateau, a rising ramp or a falling ramp in noise.

    Returns X (n_examples, n_points) and the labels, which take turns. With `unequal_lengths` each example
    is drawn on between half and all of the points, and padded with NaN.
    """
    labels = ("Cylinder", "Bell", "Funnel")
    return _generate(_cbf, labels, _CBF_DURATION, n_examples, n_points, unequal_lengths, random_state)


def make_control_charts(
    n_examples: int = 600, *, n_points: int = 60, unequal_lengths: bool = False, random_state: Any = None
) -> tuple[Floats, Array]:
    """Alcock and Manolopoulos's six patterns of a control chart. The arguments are those of `make_cbf`."""
    labels = ("Normal", "Cyclic", "Increasing trend", "Decreasing trend", "Upward shift", "Downward shift")
    return _generate(
        _control_chart, labels, _CONTROL_CHART_DURATION, n_examples, n_points, unequal_lengths, random_state
    )


def _cbf(label: str, times: Floats, rng: np.random.Generator) -> Floats:
    """One example of Cylinder-Bell-Funnel: noise, with the class's shape between two random times."""
    start = rng.integers(16, 32, endpoint=True)
    end = start + rng.integers(32, 96, endpoint=True)
    shapes = {
        "Cylinder": np.ones(len(times)),
        "Bell": (times - start) / (end - start),
        "Funnel": (end - times) / (end - start),
    }
    height = 6 + rng.standard_normal()
    event = np.where((start <= times) & (times <= end), height * shapes[label], 0)
    return np.asarray(event + rng.standard_normal(len(times)))


def _control_chart(label: str, times: Floats, rng: np.random.Generator) -> Floats:
    """One control chart: noise around a level of 30, plus the class's cycle, trend or shift."""
    normal: Floats = 30 + 2 * rng.uniform(-3, 3, len(times))
    sign = 1 if label.startswith(("Increasing", "Upward")) else -1
    if label == "Cyclic":
        amplitude = rng.uniform(10, 15)
        period = rng.uniform(10, 15)
        return np.asarray(normal + amplitude * np.sin(2 * np.pi * times / period))
    if label.endswith("trend"):
        slope = sign * rng.uniform(0.2, 0.5)
        return normal + slope * times
    if label.endswith("shift"):
        shift = sign * rng.uniform(7.5, 20)
        onset = rng.uniform(20, 40)
        return np.asarray(normal + np.where(times >= onset, shift, 0))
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
    """Examples X (n_examples, n_points) from a formula, and their labels, which take turns.

    Each example spreads its points evenly over the times from 1 to `duration`, however many it has.
    """
    rng = np.random.default_rng(random_state)
    y = np.resize(labels, whole(n_examples, "n_examples", least=1))
    X = np.full((n_examples, whole(n_points, "n_points", least=1)), np.nan)
    for series, label in zip(X, y, strict=True):
        length = rng.integers((n_points + 1) // 2, n_points, endpoint=True) if unequal_lengths else n_points
        series[:length] = formula(label, np.linspace(1, duration, length), rng)
    return X, y
