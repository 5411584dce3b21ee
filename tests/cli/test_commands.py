import csv
import io
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ilpboost import Monitor, RuleSet, make_cbf, parse_literal, read_dataset
from ilpboost.cli import main
from ilpboost.io.options import Options
from ilpboost.io.stream import read_points

SIGN = "Literal low '=cmd()'\npoint_le(E, x, 1, 0) 1 -1\n"
ILPBOOST = [sys.executable, "-m", "ilpboost"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("train.tsv", 0), ("test.tsv", 1)):
        X, y = make_cbf(45, n_points=24, random_state=seed)
        np.savetxt(name, np.column_stack([np.unique(y, return_inverse=True)[1] + 1, X]), "%.5g", "\t")
    Path("sign.rules").write_text(SIGN)
    Path("few.csv").write_text("id,t0,t1\na,0,-1\nb,0,1\n@dead,0,\n")

    def run(*arguments, stdin="", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status else out

    return run


@pytest.mark.parametrize("learner", ["boost", "adaboost", "tree", "forest", "bayes", "early"])
def test_fit_reports_the_accuracy_of_the_model_that_it_saves(run, learner):
    out = run("fit", "train.tsv", "--learner", learner, "--test", "test.tsv", "-o", "My Gun.pl")
    rows = list(csv.DictReader(run("predict", "My Gun.pl", "test.tsv").splitlines()))
    right = sum(
        row["predicted"] == str(label) for row, label in zip(rows, read_dataset("test.tsv").y, strict=True)
    )
    assert right > 30 and f"Test accuracy: {right / 45:.3f} ({right} of 45)" in out
    assert RuleSet.load("My Gun.pl").name == "my_gun"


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
    run("fit", "train.tsv", "-o", "b.pl", *flags, "--costs", "2=20")
    rules = RuleSet.load("a.pl")
    learned = {rule.condition for rule in rules} - {parse_literal("stays(E, x, 0, 3, 1)")}
    assert len(learned) == len(rules) - 1 == 3 and rules.name == "shape"
    assert {str(literal.region) for literal in learned} == {"high"}
    assert RuleSet.load("b.pl") == rules.with_costs({2: 20})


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
    assert "overwrite a model" in run("convert", "train.tsv", "m.pl", status=2)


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


@pytest.mark.parametrize(
    ("stdin", "row"),
    [
        ("5\n-1\nnot read\n", "2,,low,yes"),
        ("\n-1\n", "2,,low,yes"),
        ("\ufeffvalue\r\n?\r\n-1\r\n", "2,,low,yes"),
        ("time;level\n1;0,5\n2;-0,5\n", "2,2,low,yes"),
        ("5\n\n3\n", "3,,,no"),
        ("", "0,,,no"),
    ],
)
def test_watch_writes_the_decision_or_else_the_best_class_at_the_end(run, stdin, row):
    assert run("watch", "sign.rules", stdin=stdin).splitlines() == ["points,time,predicted,decided", row]


@pytest.mark.parametrize(
    ("stdin", "message"),
    [
        ("1\nBad\n", "line 2, column 1: 'Bad' is not a number"),
        ("1,2\n", "line 1 has 2 cells"),
        ("a,b\n", "header"),
    ],
)
def test_watch_refuses_what_it_might_misread(run, stdin, message):
    assert message in run("watch", "sign.rules", stdin=stdin, status=2)


def test_watch_slides_the_window_and_reports_each_change(run):
    Path("m.rules").write_text("window 2\nLiteral low high\npoint_le(E, x, 1, 0) 1 -1")
    rows = run("watch", "m.rules", stdin="0\n0\n0\n1\n1\nNaN\n0\n").splitlines()[1:]
    assert rows == ["2,,low,yes", "4,,high,yes", "6,,,no", "7,,low,yes"]


@pytest.mark.parametrize("seconds_apart", [60, 20])
def test_a_stream_falls_on_the_same_grid_as_its_file(tmp_path, seconds_apart):
    rng = np.random.default_rng(0)
    seconds = np.delete(np.arange(90) * seconds_apart + rng.integers(-2, 3, 90), [30, 31, 32, 33, 50])
    stamps = np.datetime64("2024-03-14T10:00:00") + seconds
    lines = ["timestamp,b,a\n", *(f"{stamp},{rng.normal():.2f},{rng.normal():.2f}\n" for stamp in stamps)]
    (tmp_path / "log.csv").write_text("".join(lines))
    rules = RuleSet.from_table("variables a b\nstep 60\nLiteral ok")
    points = np.array([values for _, values in read_points(lines, rules, Options())])
    np.testing.assert_array_equal(points.T[::-1], read_dataset(tmp_path / "log.csv", step=60).X[0])
    assert Monitor(rules).update(points[0]).n_points == 1


def test_watch_answers_before_its_input_ends(run):
    with subprocess.Popen(
        [*ILPBOOST, "watch", "sign.rules"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as watch:
        watch.stdin.write(b"0\n-1\n")
        watch.stdin.flush()
        assert watch.wait(timeout=60) == 0
        assert watch.stdout.read().endswith(b"2,,low,yes\n")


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
        progress = fit.stderr.readline()
        fit.send_signal(signal.SIGINT)
        assert fit.stderr.read().split() == ["Interrupted."]
    assert progress.startswith("Learning: ") and fit.returncode == 130
    assert Path("m.rules").read_text() == SIGN


def test_predict_imports_no_slow_library(run):
    command = [sys.executable, "-X", "importtime", "-m", "ilpboost", "predict", "sign.rules", "few.csv"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert not {"sklearn", "pandas", "scipy", "matplotlib", "pyswip", "rich"} & set(imports)
