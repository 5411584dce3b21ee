import csv
import json
import shlex
from pathlib import Path

import pytest

from ilpboost import make_cbf
from ilpboost.cli import main

MODEL = """
variables pressure
Literal                            '[red]ok'  leak
decreases(E, pressure, 0, 2, 1.2)  -1         1
"""
LOG = """id,time,pressure,label
p1,2024-03-01 09:34,5.1,leak
p1,2024-03-01 09:42,4,leak
p1,2024-03-01 09:50,2.79,leak
007,2024-03-01 10:00,5,[red]ok
007,2024-03-01 10:08,5,[red]ok
007,2024-03-01 10:16,5.2,[red]ok
short,2024-03-01 11:00,5,[red]ok
short,2024-03-01 11:08,5,[red]ok
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("pump.rules").write_text(MODEL)
    Path("log.csv").write_text(LOG)
    rows = zip(*make_cbf(18, n_points=16, random_state=0), strict=True)
    Path("cbf.tsv").write_text(
        "".join("\t".join([label, *map(str, series)]) + "\n" for series, label in rows)
    )

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def test_evaluate_prints_the_same_tables_on_a_narrow_screen(run, monkeypatch):
    wide = run("evaluate pump.rules log.csv")
    assert wide.startswith("Accuracy 0.6667 (2 of 3 examples)")
    assert ["[red]ok", "1", "0", "1"] in [line.split() for line in wide.splitlines()]
    monkeypatch.setenv("COLUMNS", "20")
    assert run("evaluate pump.rules log.csv") == wide


def test_evaluate_gives_json_and_pictures(run):
    printed = json.loads(
        run("evaluate pump.rules log.csv --json --plot a.png --plot-model b.png --plot-importance c.png")
    )
    assert (printed["confusion"], printed["unclassified"]) == ([[1, 0], [0, 1]], [1, 0])
    assert len({Path(name).read_bytes() for name in ("a.png", "b.png", "c.png")}) == 3


def test_cross_validate_compares_learners(run):
    printed = json.loads(run("cross-validate cbf.tsv --learner adaboost --learner boost --literals 2 --json"))
    assert (printed["n_folds"], list(printed["learners"])) == (6, ["adaboost", "boost"])
    assert [learner["n_examples"] for learner in printed["learners"].values()] == [18, 18]


def test_cross_validate_uses_the_default_learner(run):
    assert run("cross-validate cbf.tsv --folds 2 --literals 2 --plot cv.svg").startswith(
        "== boost ==\nAccuracy"
    )
    assert Path("cv.svg").read_text().startswith("<?xml")


ALARM = """
window 3
Literal ok hot
point_le(E, heat, now, 2) 1 -1
point_le(E, heat, now, 4) 1 -1
point_le(E, flow, now, 0) 0.5 -0.5  % a minor sign
range heat: 0 6 varies
"""


@pytest.fixture
def logs(run):
    """In each of three logs the heat is 3 or more for 5 minutes in 20, and once for 1 with no fault."""
    Path("alarm.rules").write_text("step 60" + ALARM)
    Path("logs").mkdir()
    for name in "abc":
        rows = [
            (m, 3 + m % 3 if m % 20 >= 15 or m == 7 else m % 2, "hot" if m % 20 >= 15 else "ok")
            for m in range(59)
        ]
        lines = (f"2025-03-01 10:{m:02},{heat},{m % 2 + 1},{label}\n" for m, heat, label in rows)
        Path(f"logs/{name}.csv").write_text("time,heat,flow,label\n" + "".join(lines))


@pytest.mark.parametrize("engine", ["numpy", "prolog"])
def test_predict_ends_with_the_newest_window_and_says_what_is_wrong(run, request, engine):
    request.getfixturevalue("swipl") if engine == "prolog" else None
    Path("alarm.rules").write_text(ALARM)
    heat = [0, 1, 0, 1, 1, 1, "", "", "", 5, 99]
    Path("one.csv").write_text(
        "time,heat,flow\n" + "".join(f"{t},{value},0\n" for t, value in enumerate(heat))
    )
    rows = csv.DictReader(run(f"predict alarm.rules one.csv --engine {engine}").splitlines())
    assert rows.fieldnames == ["id", "predicted", "p_ok", "p_hot", "rules_decided", "note"]
    assert [(row["id"], row["predicted"], row["note"]) for row in rows] == [
        ("0", "ok", ""),
        ("3", "ok", "heat is stuck at 1.0"),
        ("6", "", "no readings of heat since 5"),
        ("8", "hot", "heat reaches 99.0, far outside its training range of 0 to 6"),
    ]


def test_evaluate_reports_each_log_of_a_folder(run, logs):
    text = run("evaluate alarm.rules logs --plot logs.png")
    assert text.startswith(
        "Caught 9 of 9 faults, with a median delay of 0 s; an alarm stood for 2.4% of the healthy time\n"
        "3 false alarms in 2.95 h of watching, or 24.4 a day"
    )
    assert ["b", "59", "min", "3", "3", "2.4%", "0", "s", "1", "24.4", "0.0%"] in [
        line.split() for line in text.splitlines()
    ]
    assert (
        run("evaluate alarm.rules logs/a.csv logs/b.csv logs/c.csv")
        == run("evaluate alarm.rules 'logs/*.csv'")
        == text
    )
    assert "\n0 false alarms" in run("evaluate alarm.rules logs --confirm 2min")


def test_tune_writes_a_model_that_keeps_to_the_budget(run, logs):
    printed = json.loads(run("tune alarm.rules logs --false-alarms 1/day -o tuned.pl --json"))
    events = json.loads(run("evaluate tuned.pl logs --json"))["events"]
    assert (printed["before"]["n_false_alarms"], events["n_false_alarms"], events["n_caught"]) == (3, 0, 9)
    assert printed["chosen"]["mean_delay"] == events["mean_delay"] <= 60
    assert "a minor sign" in Path("tuned.pl").read_text()
    assert "chosen" in run("tune alarm.rules logs --false-alarms 1/day -o tuned.pl")


def test_a_rate_is_for_a_day_only_where_the_stamps_are_in_seconds(run):
    Path("alarm.rules").write_text(ALARM)
    for name, stamp in (("time", "00:00:0{}"), ("cycle", "{}")):
        rows = "".join(f"{stamp.format(n)},{5 * (n == 5)},0,ok\n" for n in range(10))
        Path(f"{name}.csv").write_text(f"{name},heat,flow,label\n{rows}")
    assert "1 false alarm in 10 s of watching, or 8,640 a day" in run("evaluate alarm.rules time.csv")
    assert "in 10 steps of watching, or 100 in 1,000 steps" in run(
        "evaluate alarm.rules cycle.csv --time cycle"
    )
    refusal = run("tune alarm.rules cycle.csv --time cycle --false-alarms 2/day -o t.pl", status=2)
    assert "--false-alarms 1/5000" in refusal


@pytest.fixture
def plain_stamps(run):
    Path("ms.rules").write_text("step 100" + ALARM)
    rows = "".join(f"{100 * n},{n * n % 7},{n % 3},{'hot' if n % 50 > 44 else 'ok'}\n" for n in range(400))
    Path("ms.csv").write_text(f"time_ms,heat,flow,label\n{rows}")


@pytest.mark.parametrize(
    "line",
    [
        "evaluate ms.rules ms.csv --confirm 5min",
        "tune ms.rules ms.csv --false-alarms 1/5min -o out.rules",
        "tune ms.rules ms.csv --false-alarms 2 -o out.rules",
        "refit ms.rules ms.csv --confirm 5min -o out.rules",
        "predict ms.rules ms.csv --stride 5min",
        "predict ms.rules ms.csv --hold 5min",
        "fit ms.csv --window 3 --confirm 5min -o out.rules",
        "fit ms.csv --window 5min -o out.rules",
        "fit ms.csv --window 3 --learner limits --false-alarms 1/day -o out.rules",
        "cross-validate ms.csv --window 3 --confirm 5min",
    ],
)
def test_a_duration_is_refused_where_the_stamps_are_plain_numbers(run, plain_stamps, line):
    assert "no clock times" in run(f"{line} --time time_ms", status=2)


def test_a_duration_in_a_background_is_refused_there_too(run, plain_stamps):
    background = "--background 'always(E, heat, above(1), now-5min, now)'"
    refusal = run(f"fit ms.csv --time time_ms --window 4 {background} -o out.rules", status=2)
    assert "--background: line 1, column 31: the duration '5min'" in refusal


def test_a_duration_takes_the_step_of_the_data_if_the_model_has_none(run, logs):
    Path("alarm.rules").write_text(ALARM)
    assert "after 2 windows in a row" in run("evaluate alarm.rules logs --confirm 2min")


def test_clauses_get_no_probabilities_and_no_roc_areas(run, logs):
    Path("hot.rules").write_text(
        "step 60\nwindow 3\nhot :- always(E, heat, above(2), now, now).\notherwise ok"
    )
    assert run("predict hot.rules logs").startswith("id,predicted,rules_decided,note\n")
    assert "ROC" not in run("evaluate hot.rules logs --plot hot.svg") + Path("hot.svg").read_text()
    figures = json.loads(run("evaluate hot.rules logs --json"))
    assert {figures["auc"], *(row[name] for row in figures["per_class"] for name in ("auc", "roc"))} == {None}
    assert "ROC" not in run("cross-validate cbf.tsv --folds 2 --learner clauses")
    assert "probabilit" not in run("explain hot.rules logs/a.csv") + run(
        "explain hot.rules logs/a.csv --json"
    )


def test_cross_validate_keeps_logs_whole_and_reports_events(run, logs):
    text = run("cross-validate logs --window 3 --learner tree --learner adaboost --literals 2 --confirm 2")
    assert text.count("3 folds of 3 whole groups") == text.count("after 2 windows in a row") == 2
    assert text.splitlines()[-3].endswith("caught  in alarm  delay  false alarms")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cross-validate absent.tsv --plot cv.txt", "cv.txt: a picture's name ends in .png"),
        ("cross-validate absent.tsv --plot absent/cv.png", "there is no folder absent"),
        ("cross-validate cbf.tsv --folds 1", "--folds"),
        ("cross-validate cbf.tsv --learner adaboost --trees 3", "--trees does not apply"),
        ("evaluate pump.rules log.csv --confirm 2", "model of windows"),
        ("tune pump.rules log.csv --false-alarms 2/day -o tuned.pl", "--window"),
        ("evaluate pump.rules log.csv --plot a.png --plot-model ./a.png", "a file of its own"),
    ],
)
def test_a_mistake_is_one_line(run, line, message):
    [error] = run(line, status=2).splitlines()
    assert message in error
