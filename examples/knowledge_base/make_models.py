"""Write two models, and the series of three machines, for plant.pl to reason about."""

from pathlib import Path

from ilpboost import LiteralBoostClassifier, make_cbf, make_control_charts, to_facts

machines = ["press", "lathe", "kiln"]
facts = ""
for name, variable, make in [("pulse", "current", make_cbf), ("chart", "diameter", make_control_charts)]:
    learner = LiteralBoostClassifier(20, variables=[variable], random_state=0)
    learner.fit(*make(300, random_state=0)).rules_.save(f"{name}.pl")
    facts += to_facts(make(len(machines), random_state=1)[0], variables=[variable], ids=machines)
Path("readings.pl").write_text(facts, encoding="utf-8")
