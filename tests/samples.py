"""Text that several tests share."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
TABLE_1 = ROOT / "examples" / "chapter" / "table1.rules"

EVERY_FORM = """\
% Each declaration, and each form of rule.
format 1
variables heat 'Oil Flow'
step 60
window 40
regions heat: 30 50 70
region heat hot: above(80)
probabilities softmax
stop at 10 lead 3.5

Literal                                                             fine   'Worn seal'
bias                                                                0.5    -0.5
always(E, heat, hot, 0, 3)                                          -1.25  1.25
sometimes(E, heat, 3_4, 0, 5), not stays(E, 'Oil Flow', 1, 4, 0.5)  −0.75  0.75
point_le(E, slope(heat, 2), 4, 0.25)                                -0.1   -2   else -2.5 -0.1
if decreases(E, 'Oil Flow', 2, 5, 1.5) share 0.25
  then 0.1 0.9
  else if true_percentage(E, mean(heat, 3), between(20, 40), 2, 5, 50) share 0.6
    then 1 0
    else 0.5 0.5
"""

SIGN = "Literal low '=cmd()'\npoint_le(E, x, 1, 0) 1 -1\n"
