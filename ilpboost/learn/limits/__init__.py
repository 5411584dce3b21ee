"""An alarm from healthy logs alone: what each sensor should read, and how far off it may be.

`learning.py` leads through the stages. `healthy.py` holds the logs, and `sensors.py` sorts their variables
into kinds. `expected.py` chooses each sensor's expected value from the terms in `terms.py`. `bands.py` sets a
band on one measure, `alarms.py` gives each sensor its limits, and `watches.py` writes those as clauses.
`several.py` adds the alarm for many sensors at once, and `budget.py` scales them all for a rate of
false alarms. `caveats.py` words what the user should know, and `widening.py` adapts a saved model.
"""

from ilpboost.learn.limits.learning import learn_limits

__all__ = ["learn_limits"]
