import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from ilpboost import RuleSet

QUICK = ["--learner", "bayes", "-o", "m.pl"]


def write_log(name, seed, shift=0.0, labels=("ok", "leak"), fault=15, **columns):
    faulty = np.arange(400) % 80 >= 80 - fault
    flow = np.random.default_rng(seed).normal(shift * faulty).round(3)
    table = {"time": np.arange(400), "flow": flow, **columns, "label": np.array(labels)[faulty * 1]}
    pd.DataFrame(table).to_csv(name, index=False)


def test_fit_reports_what_was_held_out(run):
    write_log("a.csv", 0, shift=9)
    printed = run("fit", "a.csv", "--window", "5", "-o", "m.pl", both=True)
    assert "Classes: ok (321), leak (75)." in printed and "Training" not in printed
    assert re.search(r"caught 5 of 5 faults, 0 false alarms, in alarm for 0.0% of the healthy time", printed)
    assert RuleSet.load("m.pl").warnings == ()
    assert "Held" not in run("fit", "a.csv", "--window", "5", "--no-held-out", *QUICK)
    Path("tiny.tsv").write_text("1\t0\t1\n2\t5\t6\n" * 2)
    assert "too little data to hold any out" in run("fit", "tiny.tsv", *QUICK, both=True)


def test_a_model_of_noise_keeps_its_warnings_until_it_is_refitted_on_better_data(run):
    write_log("noise.csv", 0)
    write_log("clear.csv", 1, shift=9)
    assert "try --learner limits" in run("fit", "noise.csv", "--window", "5", "-o", "m.pl", both=True)
    chance, few = warnings = RuleSet.load("m.pl").warnings
    assert "better than chance" in chance and re.search("caught [012] of 5 faults", few)
    assert "Nothing can be held out" in run("refit", "m.pl", "noise.csv", "-o", "m.pl")
    assert RuleSet.load("m.pl").warnings == warnings
    assert "Held-out alarm" in run("refit", "m.pl", "clear.csv", "-o", "m.pl")
    assert chance not in RuleSet.load("m.pl").warnings


def test_twin_classes_are_warned_of_and_none_is_normal_without_a_reason(run):
    write_log("a.csv", 0, shift=9, labels=("Inner race", "innerrace"), fault=40)
    printed = run("fit", "a.csv", "--window", "5", *QUICK, both=True)
    rules = RuleSet.load("m.pl")
    assert rules.normal is None and "there is no normal class" in printed and "Held-out alarm" not in printed
    assert "differ only by case or a space" in rules.warnings[0]


def test_training_data_is_no_test(run):
    for seed, name in enumerate("abc"):
        write_log(f"{name}.csv", seed)
    shutil.copy("a.csv", "copy.csv")
    shutil.copy("train.tsv", "copy.tsv")
    quick = [*QUICK, "--no-held-out"]
    logs = ["fit", "a.csv", "b.csv", "--window", "5", *quick, "--test"]
    assert "among the files to learn from" in run(*logs, "b.csv", status=2)
    assert run(*logs, "copy.csv").startswith("This is no test")
    assert run(*logs, "copy.csv", "c.csv") == run(*logs, "c.csv")
    for name in ("train.tsv", "copy.tsv"):
        assert run("fit", "train.tsv", *quick, "--test", name).startswith("This is no test")


def test_a_variable_of_windows_is_optional_only_on_request(run):
    write_log("a.csv", 0, shift=9, heat=np.where(np.arange(400) < 200, np.nan, np.arange(400) % 7))
    Path("s.rules").write_text(
        "window 5\nLiteral ok leak\nsometimes(E, heat, above(3), 0, 4)\nsometimes(E, flow, above(4), 4, 4)\n"
    )
    refit = ["refit", "s.rules", "a.csv", "--no-held-out", "-o", "m.pl"]
    assert "lack heat. To give a class without it, pass --optional heat" in run(*refit, both=True)
    assert RuleSet.load("m.pl").optional == ()
    assert "lack heat" not in run(*refit, "--optional", "heat", both=True)
    assert RuleSet.load("m.pl").optional == ("heat",)
    assert "the variables are" in run(*refit, "--optional", "hot", status=2)
