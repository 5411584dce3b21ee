"""The statistics that several learners share."""

import numpy as np
import pytest

from ilpboost.learn.search.forward import forward_selection
from ilpboost.learn.search.modes import find_modes
from ilpboost.learn.search.resolution import resolution_of


@pytest.mark.parametrize("seed", range(5))
def test_forward_selection_adds_the_feature_whose_refit_has_the_least_error(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(12, 12)) @ rng.normal(size=(12, 80))
    targets = rng.normal(size=(80, 2))
    expected = []
    for _ in range(5):
        others = [row for row in range(12) if row not in expected]
        errors = [np.linalg.lstsq(features[[*expected, row]].T, targets)[1].sum() for row in others]
        expected.append(others[np.argmin(errors)])
    picked = forward_selection(features @ features.T, features @ targets, 5, min_variance=1e-6)
    assert picked.tolist() == expected


def test_forward_selection_passes_over_a_feature_that_others_add_up_to():
    first, second, target = np.random.default_rng(0).normal(size=(3, 50))
    features = np.array([first, second, first + second])
    assert (
        len(forward_selection(features @ features.T, features @ target[:, None], 3, min_variance=1e-6)) == 2
    )


@pytest.mark.parametrize("levels", [[5], [32, 77], [0, 20, 50]])
def test_each_crowd_of_values_is_a_mode(levels):
    rng = np.random.default_rng(0)
    values = rng.choice(levels, 3000) + rng.normal(size=3000)
    values[::10] = np.nan
    modes = find_modes(values)
    assert len(modes) == len(levels)
    assert all(
        level - 5 < low < level < high < level + 5 for (low, high), level in zip(modes, levels, strict=True)
    )


@pytest.mark.parametrize("shape", [(2000,), (20, 100)])
def test_the_resolution_shows_through_noise_in_one_series_or_in_several(shape):
    rng = np.random.default_rng(0)
    smooth = rng.normal(0, 0.25, shape).cumsum(axis=-1)
    stepped = (smooth / 0.5).round() * 0.5 + rng.normal(0, 0.002, shape)
    assert resolution_of(stepped) == pytest.approx(0.5, rel=0.03)
    assert resolution_of(smooth) == 0
