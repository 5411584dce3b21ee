"""Forward selection for least squares, also known as orthogonal least squares.

It works on the features' products with each other, so its cost does not depend on the number of examples.
Each step is one step of a Cholesky factorisation, whose pivot is the feature that lowers the error most.
"""

import math

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints


def forward_selection(
    gram: Floats,
    moments: Floats,
    most: int,
    *,
    min_variance: float,
    min_gain: float = 0,
    preferences: Floats | None = None,
    excludes: Bools | None = None,
) -> Ints:
    """Pick up to `most` features, each the one that most lowers the squared error given those before it.

    Args:
        gram: The products (n_features, n_features) of the centred features. For a ridge regression, add
            the penalty to its diagonal.
        moments: The products (n_features, n_targets) of the features with the targets.
        min_variance: A feature is passed over if the picked ones leave no more than this of its square.
        min_gain: The selection stops when no feature takes more than this off the squared error.
        preferences: For each feature, a factor on its gain.
        excludes: Shape (n_features, n_features). Picking feature i rules out those marked in row i.

    Returns:
        The indices of the features, in the order in which they were picked.
    """
    preferences = np.ones(len(gram)) if preferences is None else preferences.copy()
    moments = np.array(moments, order="F")  # numpy is slow along an axis of only a few targets
    variances = gram.diagonal().copy()
    factor = np.empty((max(most, 0), len(gram)))
    picked: list[int] = []
    for step in range(min(most, len(gram))):
        gains = least_squares_gains(moments, variances, preferences, min_variance)
        best = int(gains.argmax())
        if gains[best] <= min_gain:
            break
        # Take what the new feature explains out of the moments and the variances of all the others.
        norm = math.sqrt(variances[best])
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / norm
        moments -= np.outer(moments[best] / norm, factor[step]).T
        variances -= factor[step] ** 2
        if excludes is not None:
            preferences[excludes[best]] = 0
        picked.append(best)
    return np.array(picked, dtype=np.int64)


def least_squares_gains(
    moments: Floats, variances: Floats, preferences: Floats, min_variance: float
) -> Floats:
    """Return what adding each feature would take off the squared error, times its preference.

    `moments` and `variances` are those of the part of each feature that the picked ones leave unexplained.
    """
    squares = np.einsum("ij,ij->i", moments, moments)
    is_new = variances > min_variance
    return np.asarray(squares * (preferences * is_new) / np.maximum(variances, min_variance))
