"""Write rules by hand, as text and as objects, and then let the data set their weights."""

from ilpboost import Above, Rule, RuleSet, TruePercentage, make_cbf, refit

rules = RuleSet.from_table("""
region x high: above(3)

Literal                                   Cylinder  Bell  Funnel
% A bell is the only shape that starts low.
true_percentage(E, x, high, 28, 44, 30)    1        -2     1
% A funnel has sunk by the middle of the series.
true_percentage(E, x, high, 48, 80, 50)    1         0    -1
""")
X, y = make_cbf(900, random_state=1)
print(f"Two rules: {(rules.predict(X) == y).mean():.3f}")

plateau = TruePercentage("x", Above(4.5), 16, 127, 25)
rules = rules.replace(rules=[*rules, Rule(plateau, [1, -0.5, -0.5])])
print(f"With a third: {(rules.predict(X) == y).mean():.3f}")

rules = refit(rules, *make_cbf(300, random_state=0))
print(f"With learned weights: {(rules.predict(X) == y).mean():.3f}\n\n{rules}")
