import csv
import re
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import openpyxl
import pytest
from samples import ROOT, SIGN

from ilpboost import IlpboostError, RuleSet, parse_literal, read_dataset
from ilpboost.cli import commands
from ilpboost.cli.shared.terminal import with_flags
from ilpboost.syntax.prolog_file import RUNTIME_END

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


@pytest.mark.parametrize(
    ("flags", "shape"),
    [([], "2 attributes (width, height)"), (["--no-attributes"], "1 variable (x) and up to 2 points")],
)
def test_fit_says_what_it_read(run, flags, shape):
    Path("table.csv").write_text("width,height,label\n1.5,2.5,a\n3.5,0.5,b\n")
    printed = run("fit", "table.csv", "-o", "m.pl", "--learner", "tree", *flags, both=True)
    assert f"Read 2 examples of 2 classes, with {shape}" in printed


def test_logs_go_through_fit_and_need_no_flags_after_it(run):
    Path("logs").mkdir()
    for number, name in enumerate(["logs/a.csv", "logs/b.csv", "c.csv", "d.csv"]):
        flow = [
            -999 if minute % 7 == 3 else 5 - 3 * (minute >= 40) + (minute * minute + number) % 5 / 10
            for minute in range(60)
        ]
        rows = (
            f"{minute},2024-03-14 10:{minute:02},{flow[minute]},{'leak' if minute >= 40 else 'fine'}"
            for minute in range(60)
        )
        Path(name).write_text("\n".join(["RECORD,time,flow,verdict", *rows]))
    flags = (
        "--label verdict --missing -999 --window 10min --normal leak --confirm 3min --learner tree --module"
    )
    printed = run("fit", "logs", "--test", "c.csv", "d.csv", "-o", "m.pl", *flags.split(), both=True)
    assert "Read 2 logs with 1 variable (flow)" in printed and "Cut 102 windows" in printed
    assert "Left out the column RECORD" in printed and "Test accuracy: 1.000 (102 of 102)" in printed
    rules = RuleSet.load("m.pl")
    assert (rules.normal, rules.confirm, rules.holds) == ("leak", 3, {"flow": 1})
    assert ":- module(m," in Path("m.pl").read_text()
    predicted = [row["predicted"] for row in csv.DictReader(run("predict", "m.pl", "c.csv").splitlines())]
    assert predicted == ["fine"] * 4 + ["leak"] * 2
    run("refit", "m.pl", "logs/*.csv", "--hold", "4", "-o", "m.pl")
    assert RuleSet.load("m.pl").holds == {"flow": 4} and RuleSet.load("m.pl").inputs == rules.inputs
    assert "among the files to learn from" in run(
        "fit", "logs", "--test", "logs/a.csv", "-o", "m.pl", status=2
    )


def test_the_test_file_may_come_first(run):
    rest = ["--learner", "tree", "-o", "m.pl"]
    assert run("fit", "--test", "test.tsv", "train.tsv", *rest) == run(
        "fit", "train.tsv", "--test=test.tsv", *rest
    )


@pytest.mark.parametrize(
    ("message", "flags"),
    [
        ("`id=`, `step=60` or `time=False`", "--id, --step 60 or --time none"),
        ("`header=False`, `day_first=True`, `day_first=False`", "--no-header, --day-first, --month-first"),
        ("`ignore=['a b', 'c']` and `variables=['a', 'b']`", "--ignore 'a b' --ignore c and --variables a,b"),
        ("`n_literals=`, `n_estimators=9`, `random_state=1`", "--literals, --trees 9, --seed 1"),
        ("`derived=False`, `force=True`, `decimal=','`", "--no-derived, --force, --decimal ,"),
        ("`pruning='none'`, `derived=True`", "`pruning='none'`, `derived=True`"),
    ],
)
def test_messages_name_flags(message, flags):
    assert with_flags(message) == flags


def test_every_argument_in_the_source_becomes_a_real_flag_or_stays(run):
    helps = "".join(run(name, "--help") for name in commands.commands)
    flags = set(re.findall(r"(?m)(?:^  |^  -\w, | / )(--[a-z-]+)", helps))
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "ilpboost").rglob("*.py"))
    named = set(re.findall(r"`([a-z_]+)=(True|False|)[^`]*`", source))
    assert {("n_literals", ""), ("force", "True")} <= named
    for name, value in named:
        if (reworded := with_flags(f"`{name}={value}`")) == f"`{name}={value}`":
            assert f"--{name.replace('_', '-')}" not in flags
        else:
            assert reworded.split()[0] in flags


def test_an_argument_has_one_flag_in_all_commands():
    options = {
        (option.name, option.opts[-1]) for command in commands.commands.values() for option in command.params
    }
    names = [name for name, flag in options if flag.startswith("-")]
    assert len(names) == len(set(names))


def test_too_many_literals_are_refused_by_the_flag_that_asked_for_them(run):
    assert "--literals, unless" in run("fit", "train.tsv", "-o", "m.pl", "--literals", "5001", status=2)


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
        "id,predicted,p_low,p_=cmd(),rules_decided,note",
        "a,low,0.880797,0.119203,1,",
        "b,'=cmd(),0.119203,0.880797,1,",
        "'@dead,,0.5,0.5,0,no readings of x after position 0",
    ]
    early = run("predict", "sign.rules", "few.csv", "--early").splitlines()
    assert early[1::2] == ["a,low,2,", "'@dead,,1,no readings of x after position 0"]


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


def test_nothing_of_the_users_is_overwritten(run):
    run("convert", "sign.rules", "m.pl")
    run("convert", "train.tsv", "facts.pl")
    model, facts = Path("m.pl").read_text(), Path("facts.pl").read_text()
    users_texts = [
        "alarm_classes([high, low]).\n",
        "alarm_classes([high, low]).\nalarm_variables([x]).\n",
        "series(E, x, Values) :- findall(V, reading(E, V), Values).\n",
        ":- consult(m).\n",
        "% To do: everything\n",
        model + "stop(P) :- m_classify(P, low).\n",
        model + "m_rule(E, point_le(E, x, 0, 1.0), [1.0, -1.0]).\n",
        model + "% Approved in March\n",
        model.replace(f"\n{RUNTIME_END}", f"\nm_alarm(pump).\n{RUNTIME_END}"),
        facts + "class(dog, kind(mammal)).\n",
        facts + "% From the east hall\n",
    ]
    cases = [(text, source) for text in users_texts for source in ("sign.rules", "few.csv")]
    for text, source in [*cases, (model, "few.csv"), (facts, "sign.rules")]:
        Path("own.pl").write_text(text)
        assert "or pass --force" in run("convert", source, "own.pl", status=2), text
        assert Path("own.pl").read_text() == text
    assert "Read" not in run("fit", "train.tsv", "-o", "own.pl", status=2)
    with pytest.raises(IlpboostError, match="force=True"):
        RuleSet.load("sign.rules").save("own.pl")
    run("convert", "sign.rules", "own.pl", "--force")
    assert RuleSet.load("own.pl") == RuleSet.load("sign.rules")


def test_what_we_wrote_is_replaced(run):
    for flags in (["--module"], [], ["--name", "other"]):
        run("convert", "sign.rules", "m.pl", *flags)
    Path("noted.rules").write_text(f"% Approved in March\n{SIGN}")
    for source, target in [("noted.rules", "m.pl"), ("few.csv", "facts.pl")] * 2:
        run("convert", source, target)
    assert "Approved in March" in Path("m.pl").read_text()


@pytest.mark.parametrize(("source", "target"), [("sign.rules", "m.rules"), ("few.csv", "copy.csv")])
def test_a_read_only_file_needs_force(run, source, target):
    Path(target).touch(0o444)
    assert "read-only" in run("convert", source, target, status=2)
    run("convert", source, target, "--force")
    assert Path(target).stat().st_size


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
        ("fit train.tsv -o m.rules --module", "--module is for a .pl file"),
        ("fit train.tsv -o m.pl --normal 1", "for a model of windows"),
        ("convert sign.rules m.pl --window 5", "--window is for data"),
        ("convert sign.rules m.pl --no-header", "--no-header is for data"),
        ("convert sign.rules m.rules --name pump", "--name is for a .pl file"),
        ("convert few.csv m.pl --module", "--module is for models"),
        ("convert few.csv few.csv --force", "would overwrite itself"),
        ("convert train.tsv few.csv test.tsv", "the last name is the output"),
        ("fit few.csv -o m.pl", "--label"),
        ("fit train.tsv", "--output"),
        ("predict train.tsv sign.rules", "a model file ends in"),
        ("show .", "is a folder"),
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
    Path("m.rules").write_text(old := str(RuleSet.from_table(SIGN)))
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
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as fit:
        progress = next(line for line in fit.stderr if not line.startswith(("Read", "Classes")))
        fit.send_signal(signal.SIGINT)
        assert fit.stderr.read().split() == ["Interrupted."]
    assert progress.startswith("Learning: ") and fit.returncode == 130
    assert Path("m.rules").read_text() == old


def test_predict_imports_no_slow_library(run):
    command = [sys.executable, "-X", "importtime", "-m", "ilpboost", "predict", "sign.rules", "few.csv"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert not {"sklearn", "scipy", "matplotlib", "pyswip"} & set(imports)


def gappy_log(path):
    rows = (f"{t},{20 - 6 * (t % 100 > 60) + t % 3},{int(t % 100 > 60)}\n" for t in range(400) if t % 7 != 3)
    Path(path).write_text("time,flow,label\n" + "".join(rows))


def test_rules_by_hand_get_a_hold_when_they_are_refitted_on_a_log(run):
    gappy_log("log.csv")
    Path("hand.rules").write_text("step 1\nwindow 10\nalways(E, flow, below(18), 0, now)\n")
    run("refit", "hand.rules", "log.csv", "-o", "new.rules")
    assert RuleSet.load("new.rules").holds == {"flow": 1}


@pytest.mark.parametrize("name", ["terms.rules", "terms.txt"])
def test_a_model_may_be_replaced_if_its_comments_come_from_the_background(run, name):
    Path(name).write_text("stays(E, x, 0, 3, 1)  % it starts level\n")
    for _ in range(2):
        run("fit", "train.tsv", "--literals", "1", "--no-held-out", "--background", name, "-o", "m.rules")
    assert "it starts level" in Path("m.rules").read_text()


def test_a_background_literal_may_count_from_now(run):
    gappy_log("log.csv")
    literal = "always(E, flow, below(18), now-2, now)"
    run("fit", "log.csv", "--window", "10", "--literals", "1", "--background", literal, "-o", "new.rules")
    assert literal in Path("new.rules").read_text()


def test_notes_events_and_a_workbook_of_several_sheets_are_not_replaced(run):
    gappy_log("log.csv")
    Path("notes.rules").write_text("my notes")
    Path("events.csv").write_text("start,end,label\n5,30,1\n")
    book = openpyxl.Workbook()
    book.create_sheet("second")
    book.save("book.xlsx")
    assert "text that is not a model" in run("convert", "sign.rules", "notes.rules", status=2)
    assert "itself" in run("convert", "log.csv", "events.csv", "--events", "events.csv", status=2)
    assert "several sheets" in run("convert", "few.csv", "book.xlsx", status=2)
