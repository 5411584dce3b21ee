import numpy as np
import pytest

from ilpboost import Dataset, RuleSet

EVERY_FORM = """
variables temp 'Flow Rate'
step 60
regions temp: 40 60 80
region temp hot: above(85)

Literal                                                                ok     'Worn seal'  leak
bias                                                                   0.4    -0.4         0.1
always(E, temp, hot, 0, 9)                                             -1.2   1.2          0
sometimes(E, temp, 3_4, 0, 30), not stays(E, 'Flow Rate', 5, 20, 0.5)  -0.7   0.7          0.333333
point_le(E, slope(temp, 4), 12, 0.25)                                  -0.1   -2.3  1  else -2.35 -0.1 -1
increases(E, bend('Flow Rate', 2), 8, 20, 0.1)                         0.5    0.01         -0.2
true_percentage(E, mean(temp, 3), at_most(86), 4, 28, 40)              0.25   -0.125       0.3
not point_le(E, 'Flow Rate', 3, 5)                                     0.9    0.2          -0.6
if decreases(E, 'Flow Rate', 10, 26, 0.5) share 0.333333
  then 0.1 0.9 0.777777
  else if stays(E, temp, 0, 16, 2) share 0.6
    then 1 0 0
    else 0.5 0.5 2
"""


@pytest.fixture(scope="session")
def pump_rules():
    return RuleSet.from_table(EVERY_FORM)


@pytest.fixture(scope="session")
def pumps():
    """Examples with clock times, gaps and early ends. The last is a dead sensor's."""
    rng = np.random.default_rng(0)
    X = np.array([[86.0], [5.0]]) + 0.4 * rng.normal(size=(60, 2, 32)).cumsum(axis=2)
    X[20:][rng.random(X[20:].shape) < 0.08] = np.nan
    X[50:, :, 14:] = X[-1] = np.nan
    y = np.resize(["ok", "Worn seal", "leak"], 60)
    starts = np.datetime64("2024-03-01T09:24") + np.arange(60) * np.timedelta64(1, "D")
    return Dataset(X, y, ["temp", "Flow Rate"], step=60, starts=starts)
