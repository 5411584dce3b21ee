"""Learn a short model of control charts, read it, ask it why, and save it."""

from sklearn.model_selection import train_test_split

from ilpboost import LiteralBoostClassifier, RuleSet, make_control_charts

X, y = make_control_charts(600, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

classifier = LiteralBoostClassifier(n_literals=15, random_state=0).fit(X_train, y_train)
rules = classifier.rules_
print(rules)
print(f"Test accuracy: {classifier.score(X_test, y_test):.3f}\n")
print(rules.explain(X_test[0]))

rules.save("charts.pl")
same = RuleSet.load("charts.pl") == rules
print(f"\ncharts.pl is a Prolog program, and loads back as the same model: {same}")
