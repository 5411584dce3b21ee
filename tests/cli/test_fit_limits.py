"""`fit --learner limits`, and its models in the other commands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ilpboost import RuleSet, read_dataset
from ilpboost.swi import PrologEngine

FIT = "fit", "healthy.csv", "--window", "10min", "-o", "pump.pl"


@pytest.fixture(autouse=True)
def logs(run):
    rng = np.random.default_rng(0)
    speed = rng.normal(1000, 50, 1200) * np.resize(np.repeat([1, 0], 100), 1200)
    frame = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=1200, freq="min"), "speed": speed})
    frame["flow"] = speed / 20 + rng.normal(0, 0.2, 1200)
    frame["valve"] = np.where(speed > 0, "open", "shut")
    frame[:1000].to_csv("healthy.csv", index=False)
    frame["status"] = np.where(frame.index.isin(range(1030, 1090)), "leak", "running")
    frame.loc[frame.status == "leak", "flow"] -= 4
    frame[1000:].to_csv("later.csv", index=False)
    frame[1000:1100].drop(columns="status").to_csv("live.csv", index=False)


def test_from_a_healthy_log_to_an_alarm_that_names_its_cause(run):
    printed = run(*FIT, "--learner", "limits", "--states", "valve", both=True)
    assert "Took every row for healthy, and set limits on 3 variables." in printed
    rows = run("watch", "pump.pl", stdin=Path("live.csv").read_text()).splitlines()[1:]
    assert [row.split(",")[2] for row in rows] == ["normal", "abnormal", "normal"]
    assert "(flow does not follow speed" in rows[1]
    judged = run("evaluate", "pump.pl", "later.csv", "--label", "status")
    assert "Caught 1 of 1 fault" in judged and "0 false alarms" in judged
    assert "of 2 faults" in run("evaluate", "pump.pl", "later.csv", "--label", "status", "--normal", "leak")


def test_prolog_gives_the_same_classes(run, swipl):
    run(*FIT, "--learner", "limits", "--states", "valve")
    rules = RuleSet.load("pump.pl")
    data = read_dataset("later.csv", model=rules, label="status")
    assert set(rules.classify(data)) == {"normal", "abnormal"}
    assert (PrologEngine(rules).scores(data) == rules.scores(data)).all()


def test_it_is_offered_and_never_picked(run):
    assert "--learner limits" in run(*FIT, "--states", "valve", status=2)
    pd.read_csv("healthy.csv").assign(label="ok").to_csv("healthy.csv", index=False)
    assert "--learner limits" in run(*FIT, "--states", "valve", status=2)
    assert not Path("pump.pl").exists()


def test_its_flags(run):
    Path("known.rules").write_text("let spare = speed - 20 * flow\n")
    flags = "--learner", "limits", "--states", "valve"
    run(*FIT, *flags, "--background", "known.rules", "--confirm", "3min", "--false-alarms", "12/day")
    rules = RuleSet.load("pump.pl")
    assert rules.confirm == 3 and "spare is off its usual level" in str(rules)
    assert "--literals does not apply" in run(*FIT, *flags, "--literals", "3", status=2)
    assert "--false-alarms takes a budget" in run(*FIT, *flags, "--false-alarms", "few", status=2)
    assert "is for --learner limits" in run(*FIT, "--false-alarms", "1/day", status=2)


@pytest.mark.parametrize("path", ["pump.pl", "pump.rules"])
def test_a_new_fit_replaces_learned_comments_but_not_those_of_a_user(run, path):
    fit = *FIT[:-1], path, "--learner", "limits", "--states", "valve"
    run(*fit)
    run(*fit, "--ignore", "flow")
    Path(path).write_text(Path(path).read_text().replace("than usual", "than usual, says Ann", 1))
    assert "would overwrite the comment" in run(*fit, status=2)


def test_a_log_with_no_labels_is_judged_only_if_it_is_said_to_be_healthy(run):
    run(*FIT, "--learner", "limits", "--states", "valve")
    for command, *flags in [("evaluate",), ("tune", "--false-alarms", "10/day", "-o", "tuned.pl")]:
        assert "--healthy says that" in run(command, "pump.pl", "healthy.csv", *flags, status=2)
        assert "false alarms" in run(command, "pump.pl", "healthy.csv", *flags, "--healthy")
    judged = run("evaluate", "pump.pl", "live.csv", "--healthy")
    assert "1 false alarm" in judged and "flow does not follow speed" in judged
    labelled = "later.csv", "--label", "status", "--healthy"
    assert "these have some" in run("evaluate", "pump.pl", *labelled, status=2)


def test_a_word_that_was_never_seen_does_not_pass_for_a_dead_signal(run):
    run(*FIT, "--learner", "limits", "--states", "valve")
    rows = pd.read_csv("healthy.csv")[:60]
    rows.loc[30:, "valve"] = "tripped"
    assert "or only words that the model does not know" in run(
        "watch", "pump.pl", stdin=rows.to_csv(index=False)
    )


def test_inputs_get_no_limits_and_the_words_say_so(run):
    flags = "--learner", "limits", "--states", "valve"
    assert "set limits on 2 variables" in run(*FIT, *flags, "--inputs", "speed", both=True)
    words = " ".join(run("show", "pump.pl", "--words").split())
    assert "have no limits: speed." in words and "flow 0.05 times speed" in words
    assert "--inputs names 'sped'" in run(*FIT, *flags, "--inputs", "sped", status=2)
    assert "is for --learner limits" in run(*FIT, "--inputs", "speed", status=2)


def test_a_false_alarm_is_accepted_and_only_its_lines_change(run):
    run(*FIT, "--learner", "limits", "--states", "valve")
    before = str(RuleSet.load("pump.pl")).splitlines()
    changes = run("refit", "pump.pl", "live.csv", "--healthy", "-o", "pump.pl").splitlines()
    after = str(RuleSet.load("pump.pl")).splitlines()
    assert changes and all("abnormal(flow)" in line for line in changes)
    assert [f"- {line}" for line in before if line not in after] == [
        line for line in changes if line[0] == "-"
    ]
    assert "0 false alarms" in run("evaluate", "pump.pl", "live.csv", "--healthy")
    assert "as it was" in run("refit", "pump.pl", "live.csv", "--healthy", "-o", "pump.pl", both=True)
    assert "--costs does not go" in run(
        "refit", "pump.pl", "live.csv", "--healthy", "--costs", "a=2", "-o", "m.pl", status=2
    )


def test_the_report_has_a_row_and_a_picture_for_each_sensor(run):
    run(*FIT, "--learner", "limits", "--states", "valve")
    run("report", "pump.pl", "later.csv", "--label", "status", "-o", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert page.count("<td>flow</td><td>0.05 times speed</td>") == 1
    assert page.count("Sensors against their expected values and bands") == 1
