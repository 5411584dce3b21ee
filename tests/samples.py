"""Text that several tests share."""

from pathlib import Path

from ilpboost.model.notes import judged_blocks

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

FORMAT_2 = """\
% A cooling circuit.
format 4
variables inlet outlet flow valve
states valve: closed open
optional inlet
step 60
window 20
hold inlet outlet flow: 2
hold valve: always  % logged when it changes
normal ok
confirm 4
let rise = outlet - inlet
% From the maker's manual.
define overheating: lasts(E, rise, above(8), now-9, now, 3)

Literal ok fault
bias 0.25 0
overheating(E), always(E, valve, equals(open), now-4, now) -2 2  % the main sign
episodes(E, mean(abs(slope(flow, 1)), 2), at_least(3), now-15, now, 2) -1 1
not (sometimes(E, flow / 2, below(1), now-19, now) ; stays(E, flow, now-19, now, 0)) 0.5 -0.5
resembles(E, flow, shape(2, [7, 0, 7]), now-19, now, 0.9) -0.8 0.8
% A dip after a spike.
if somewhere(T, now-19, now-2, (sometimes(E, inlet, above(90), T, T), decreases(E, flow, T, T+2, 2))) share 0
  then 0 1
  else if everywhere(T, now-1, now, point_le(E, flow, T-1, 9)) share 0.5  % seldom false
    then 0.1 0
    else 0 0.1

read missing: '-999'
columns t0 .. t19
range flow: 0.5 9 varies
% The end.
"""

CLAUSE_FORM = """\
format 4
variables pressure flow

% The usual sign.
leak :- decreases(E, pressure, 0, 2, 1.2), not always(E, flow, above(3), 0, 2).
leak :- always(E, pressure, below(2), 1, 2).  % once it is empty
blockage :- increases(E, pressure, 0, 2, 2) ; always(E, flow, below(1), 0, 2).
otherwise normal
"""


def notes(rules, X):
    """A note for each example, or "" where there is nothing to say."""
    return [note for _, _, block in judged_blocks(rules.scorer, X) for note in block]
