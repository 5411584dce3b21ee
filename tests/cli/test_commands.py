import csv
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from samples import SIGN

from ilpboost import RuleSet, parse_literal, read_dataset

ILPBOOST = [sys.executable, "-m", "ilpboost"]


@pytest.mark.parametrize("learner", ["boost", "adaboost", "tree", "forest", "bayes", "early"])
def test_fit_reports_the_accuracy_of_the_model_that_it_saves(run, learner):
    out = run("fit", "train.tsv", "--learner", learner, "--test", "test.tsv", "-o", "My Gun.pl")
    rows = list(csv.DictReader(run("predict", "My Gun.pl", "test.tsv").splitlines()))
    right = sum(
        row["predicted"] == str(label) for row, label in zip(rows, read_dataset("test.tsv").y, strict=True)
    )
    assert right > 30 and f"Test accuracy: {right / 45:.3f} ({right} of 45)" in out
    assert RuleSet.load("My Gun.pl").name == "my_gun"


def test_fit_says_what_it_read(run):
    Path("table.csv").write_text("width,height,label\n1.5,2.5,a\n3.5,0.5,b\n")
    for flags, shape in (
        ([], "1 variable (x) and up to 2 points"),
        (["--attributes"], "2 variables (width, height)"),
    ):
        done = subprocess.run(
            [*ILPBOOST, "fit", "table.csv", "-o", "m.pl", *flags], capture_output=True, text=True, check=True
        )
        assert f"Read 2 examples of 2 classes, with {shape}" in done.stderr
        assert ("--attributes" in done.stderr) == (not flags)


def test_the_flags_of_fit_reach_the_learner(run):
    Path("regions.rules").write_text("region x high: above(4)\n")
    flags = [
        "--literals",
        "4",
        "--predicates",
        "always,sometimes",
        "--regions",
        "regions.rules",
        "--no-derived",
    ]
    flags += ["--background", "stays(E, x, 0, 3, 1)", "--class-weight", "1=2", "--name", "shape"]
    run("fit", "train.tsv", "-o", "a.pl", *flags)
    run("fit", "train.tsv", "-o", "b.pl", *flags, "--costs", "2=20", "--costs", "3=2")
    rules = RuleSet.load("a.pl")
    learned = {rule.condition for rule in rules} - {parse_literal("stays(E, x, 0, 3, 1)")}
    assert len(learned) == len(rules) - 1 == 3 and rules.name == "shape"
    assert {str(literal.region) for literal in learned} == {"high"}
    assert RuleSet.load("b.pl") == rules.with_costs({2: 20, 3: 2})


def test_refit_weighs_a_list_of_literals(run):
    Path("sketch.rules").write_text("sometimes(E, x, above(4), 3, 7)\nsometimes(E, x, above(4), 10, 18)\n")
    run("refit", "sketch.rules", "train.tsv", "-o", "m.rules")
    rules, test = RuleSet.load("m.rules"), read_dataset("test.tsv")
    assert (len(rules), rules.classes) == (2, (1, 2, 3)) and (rules.predict(test) == test.y).mean() > 0.6


def test_predict_writes_text_as_text_and_a_blank_for_no_class(run):
    assert run("predict", "sign.rules", "few.csv").splitlines() == [
        "id,predicted,p_low,p_=cmd(),rules_decided",
        "a,low,0.880797,0.119203,1",
        "b,'=cmd(),0.119203,0.880797,1",
        "'@dead,,0.5,0.5,0",
    ]
    assert run("predict", "sign.rules", "few.csv", "--early").splitlines()[1::2] == ["a,low,2", "'@dead,,1"]


def test_the_prolog_engine_writes_the_same(run, swipl):
    assert run("predict", "sign.rules", "few.csv", "--engine", "prolog") == run(
        "predict", "sign.rules", "few.csv"
    )


def test_convert_show_and_runtime(run):
    run("convert", "sign.rules", "m.pl", "--costs", "=cmd()=3")
    assert RuleSet.from_table(run("show", "m.pl")) == RuleSet.from_table(SIGN).with_costs([1, 3])
    run("convert", "train.tsv", "facts.pl")
    run("convert", "facts.pl", "again.csv")
    assert (read_dataset("again.csv").X == read_dataset("train.tsv").X).all()
    assert "ts_truth(Condition, Truth) :-" in run("runtime", "--name", "ts")


def test_one_kind_of_prolog_file_never_overwrites_another(run):
    Path("own.pl").write_text("stop(P) :- m_classify(P, low).\n")
    run("convert", "sign.rules", "m.pl")
    run("convert", "train.tsv", "facts.pl")
    before = {path: path.read_text() for path in Path().glob("*.pl")}
    for target in ("own.pl", "facts.pl"):
        assert "a model would overwrite" in run("fit", "train.tsv", "-o", target, status=2)
        assert "a model would overwrite" in run("convert", "sign.rules", target, status=2)
    for target in ("own.pl", "m.pl"):
        assert "data would overwrite" in run("convert", "train.tsv", target, status=2)
    assert {path: path.read_text() for path in before} == before


def test_demo_shows_that_prolog_agrees(run, swipl):
    out = run("demo")
    assert "Test accuracy: 0.9" in out or "Test accuracy: 1.0" in out
    assert "300 of 300 test series" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit absent.tsv -o m.pl", "absent.tsv: No such file"),
        ("fit train.tsv -o m.json", "m.json: a model file ends in .pl"),
        ("fit train.tsv -o nowhere/m.pl", "nowhere: No such file"),
        ("fit train.tsv -o m.pl --test absent.tsv", "absent.tsv: No such file"),
        ("fit train.tsv -o m.pl --name Gun", "starts with a small letter"),
        ("fit train.tsv -o m.pl --literals 0", "--literals"),
        ("fit train.tsv -o m.pl --learner tree --literals 5", "--literals does not apply"),
        ("fit train.tsv -o m.pl --class-weight fault=20", "the classes are 1, 2, 3"),
        ("fit train.tsv -o m.pl --costs 20", "pairs such as"),
        ("fit train.tsv -o m.pl --background stays(E,x,5,2,1)", "--background: line 1, column 1: End"),
        ("fit few.csv -o m.pl", "--label"),
        ("fit train.tsv", "--output"),
        ("predict train.tsv sign.rules", "a model file ends in"),
        ("show .", "a model file ends in"),
        ("fti", "fit"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, arguments, message):
    before = set(Path().iterdir())
    error = run(*arguments.split(), status=2)
    assert message in error and error.count("\n") == 1
    assert set(Path().iterdir()) == before


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_long_fit_shows_progress_and_ctrl_c_ends_it_cleanly(run):
    Path("m.rules").write_text(SIGN)
    command = [
        *ILPBOOST,
        "fit",
        "train.tsv",
        "--learner",
        "adaboost",
        "--literals",
        "1000000",
        "-o",
        "m.rules",
    ]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  a background job ignores it
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as fit:
        progress = next(line for line in fit.stderr if not line.startswith("Read"))
        fit.send_signal(signal.SIGINT)
        assert fit.stderr.read().split() == ["Interrupted."]
    assert progress.startswith("Learning: ") and fit.returncode == 130
    assert Path("m.rules").read_text() == SIGN


def test_predict_imports_no_slow_library(run):
    command = [sys.executable, "-X", "importtime", "-m", "ilpboost", "predict", "sign.rules", "few.csv"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert not {"sklearn", "pandas", "scipy", "matplotlib", "pyswip", "rich"} & set(imports)
