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
    found = json.loads(
        run("evaluate pump.rules log.csv --json --plot a.png --plot-model b.png --plot-importance c.png")
    )
    assert (found["confusion"], found["unclassified"]) == ([[1, 0], [0, 1]], [1, 0])
    assert len({Path(name).read_bytes() for name in ("a.png", "b.png", "c.png")}) == 3


def test_cross_validate_compares_learners(run):
    found = json.loads(run("cross-validate cbf.tsv --learner adaboost --learner boost --literals 2 --json"))
    assert (found["n_folds"], list(found["learners"])) == (6, ["adaboost", "boost"])
    assert [each["n_examples"] for each in found["learners"].values()] == [18, 18]


def test_cross_validate_uses_the_default_learner(run):
    assert run("cross-validate cbf.tsv --folds 2 --literals 2 --plot cv.svg").startswith(
        "== boost ==\nAccuracy"
    )
    assert Path("cv.svg").read_text().startswith("<?xml")


@pytest.mark.parametrize(
    ("choice", "start", "winner"),
    [
        ("--example '2024-03-01 10:02'", "10:02", "low"),
        ("--example 2024-03-01T10:02:00", "10:02", "low"),
        ("--example '2024-03-01 10:01:00.000' --stride 1", "10:01", "high"),
        ("--points 3", "10:01", "high"),
        ("--points 1", "10:00", None),
    ],
)
def test_explain_finds_a_window_by_its_start_or_by_the_row_of_watch(run, choice, start, winner):
    Path("m.rules").write_text("step 60\nwindow 2\nLiteral low high\npoint_le(E, x, 1, 0) 1 -1")
    Path("m.csv").write_text("time,x\n" + "".join(f"2024-03-01 10:0{m},{int(m == 2)}\n" for m in range(4)))
    found = json.loads(run(f"explain m.rules m.csv --json {choice}"))
    assert (found["example"], found["winner"]) == (f"2024-03-01T{start}", winner)
    assert "after 5 points" in run("explain m.rules m.csv --points 5", status=2)


def test_explain_speaks_in_clock_time(run):
    text = " ".join(run("explain pump.rules log.csv --example p1 --plot why.png").split())
    assert text.startswith("Example p1, labelled leak leak beats [red]ok by a margin of 2.")
    assert (
        "pressure fell by 2.31, from 5.10 at 09:34 to 2.79 at 09:50 (the rule asks for at least 1.2)" in text
    )
    assert Path("why.png").read_bytes().startswith(b"\x89PNG")


def test_explain_gives_json(run):
    found = json.loads(run("explain pump.rules log.csv --example 007 --json"))
    assert (found["example"], found["label"], found["winner"]) == ("007", "[red]ok", "[red]ok")
    assert json.loads(run("explain pump.rules log.csv --example short --json"))["winner"] is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain pump.rules log.csv --example 7", "log.csv: no example has the id '7'; the ids are"),
        ("explain pump.rules log.csv", "name an example with --example"),
        ("cross-validate absent.tsv --plot cv.txt", "cv.txt: a picture's name ends in .png"),
        ("cross-validate absent.tsv --plot absent/cv.png", "there is no folder absent"),
        ("cross-validate cbf.tsv --folds 1", "--folds"),
        ("cross-validate cbf.tsv --learner adaboost --trees 3", "--trees does not apply"),
        ("evaluate pump.rules log.csv --plot a.png --plot-model ./a.png", "a file of its own"),
    ],
)
def test_a_mistake_is_one_line(run, line, message):
    [error] = run(line, status=2).splitlines()
    assert message in error
