"""Exported files: names that stay text, refusals, overwriting, what C promises, and `convert --check`."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ilpboost import Above, Always, Clause, Equals, RuleSet
from ilpboost.cli import main
from ilpboost.data.logs import Log
from ilpboost.errors import IlpboostError, ModelError
from ilpboost.export import c
from ilpboost.export.checking import check_c, check_sql
from ilpboost.model.comments import Comment

HOSTILE = [
    *[
        "it's",
        'a "b"',
        "*/",
        "/* x",
        "-- y",
        "??/",
        "end\\",
        "x\ny",
        "\x1b[31m",
        "\u202e",
        "'; DROP TABLE readings; --",
    ],
    *[
        "int",
        "select",
        "NAN",
        "a b",
        "a_b",
        "a-b",
        "a b 2",
        "故障",
        "température",
        "{0}",
        "{{ x }}",
        "%s",
        "$1",
        "?",
        ":x",
    ],
    *["step", "r0", "x" * 40 + "1", "x" * 40 + "2"],
]
HEAT = "step 60\nwindow 5\nconfirm 2\nhold 3\nhot :- always(E, heat, above(80), now-1, now).\notherwise ok\n"
WARNINGS = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]


def hostile_model():
    """Each text is a variable, a class, the name of an alarm, the word of a state, and a comment."""
    clauses = [
        Clause(
            text,
            Always(text, Above(0), 0, 0) | Always("mode", Equals(text), 0, 0),
            text,
            comment=Comment([text], text),
        )
        for text in HOSTILE
    ]
    return RuleSet([], clauses, otherwise="\r", states={"mode": HOSTILE}, window=1, step=60)


def log_that_raises_each_alarm(rules):
    n_texts = len(HOSTILE)
    values = np.hstack([np.eye(len(rules.variables)), np.zeros((len(rules.variables), n_texts))])
    values[rules.columns["mode"]] = np.arange(values.shape[1]) % n_texts
    return Log(None, values, np.arange(values.shape[1]))


def built_and_run(tmp_path, rules, main_function, *flags):
    rules.save(tmp_path / "model.c")
    (tmp_path / "main.c").write_text(
        f'#include <stdio.h>\n#include "model.c"\nint main(void) {{{main_function}}}\n'
    )
    subprocess.run(["gcc", *WARNINGS, *flags, "main.c", "-lm", "-o", "main"], cwd=tmp_path, check=True)
    return subprocess.check_output(tmp_path / "main")


def test_names_stay_text_in_c(tmp_path, gcc):
    rules = hostile_model()
    assert not check_c(rules, [log_that_raises_each_alarm(rules)], "model")
    lists = "model_variable_names, model_class_names, model_alarm_names"
    printed = built_and_run(
        tmp_path,
        rules,
        f"const char *const *lists[] = {{{lists}}};"
        'for (int n = 0; n < 3; n++) for (; *lists[n]; lists[n]++) printf("%s%c", *lists[n], 0);',
    )
    assert printed.decode().split("\0")[:-1] == [*rules.variables, *rules.classes, *map(str, rules.heads)]


def test_names_stay_text_in_sql(database):
    rules = hostile_model()
    assert not check_sql(rules, [log_that_raises_each_alarm(rules)], database, 'plant.it\'s "all" --')


@pytest.mark.parametrize("labels", [[-3, 2**59], [0.1, 2.0], [False, True]])
def test_a_label_that_is_no_text_keeps_its_value(labels, database):
    rules = RuleSet([], [Clause(labels[0], Always("x", Above(0), 0, 0))], otherwise=labels[1], window=1)
    assert not check_sql(rules, [Log(None, np.array([[0, 1.0]]), np.arange(2))], database, "readings")


@pytest.mark.parametrize(
    ("dialect", "names"),
    [
        ("duckdb", ["Flow", "flow"]),
        ("sqlite", ["x", "Time"]),
        ("postgres", ["id", "x"]),
        ("postgres", ["x" * 64, "x" * 65]),
    ],
)
def test_names_that_a_database_cannot_tell_apart_are_refused(dialect, names):
    rules = RuleSet(
        [], [Clause("on", Always(name, Above(0), 0, 0)) for name in names], otherwise="ok", window=1
    )
    with pytest.raises(ModelError, match=r"would take the variable .* for the column"):
        rules.to_sql(dialect)


def test_a_table_that_a_part_of_the_query_would_hide_is_refused():
    with pytest.raises(ModelError, match="put the table's schema before its name"):
        RuleSet.from_table(HEAT).to_sql("sqlite", "_Steps")


def test_a_wrong_ending_is_refused_with_all_that_can_be_saved(tmp_path):
    with pytest.raises(ModelError, match=r"m\.txt: .* \.pl .* \.rules .* \.sql or \.c"):
        RuleSet.from_table(HEAT).save(tmp_path / "m.txt")
    assert not list(tmp_path.iterdir())


def test_a_model_that_is_too_wide_for_a_database_is_refused():
    clauses = [Clause("on", Always("x", Above(limit), 0, 1), f"n{limit}") for limit in range(900)]
    with pytest.raises(ModelError, match=r"too large for postgres: its query needs [\d,]+ columns"):
        RuleSet([], clauses, otherwise="ok", window=2).to_sql("postgres")


def test_a_model_of_too_many_operations_is_refused():
    """Each moment at which the window's end cuts the interval needs operators of its own."""
    text = "window 90000\nup :- somewhere(T, 0, now, sometimes(E, x, above(0), T, T+50000)).\notherwise ok"
    with pytest.raises(ModelError, match="over 100,000 operations a step"):
        RuleSet.from_table(text).to_c()


def test_c_includes_only_the_allowed_headers_and_has_no_global_that_changes(tmp_path, gcc):
    files = RuleSet.from_table(HEAT).to_c("model")
    assert set(re.findall(r"#include <(.*)>", "".join(files))) == {
        "float.h",
        "math.h",
        "stdbool.h",
        "stdint.h",
    }
    hostile_model().save(tmp_path / "model.c")
    subprocess.run(["gcc", *WARNINGS, "-fno-pic", "-c", "model.c"], cwd=tmp_path, check=True)
    symbols = subprocess.check_output(["nm", "model.o"], cwd=tmp_path, text=True)
    assert {line.split()[-2].upper() for line in symbols.splitlines()} == {"T", "R"}  # code and constants


@pytest.mark.parametrize("reading", ["90", "NAN"])
@pytest.mark.parametrize("hold", ["3", "always"])
def test_no_counter_in_c_grows_for_ever(reading, hold, tmp_path, gcc):
    """Under a steady input, the whole state comes back to what it was. The windows disagree all the while."""
    rules = RuleSet.from_table(
        HEAT.replace("hold 3", f"hold {hold}").replace(
            "otherwise", "clear hot :- point_le(E, heat, now, 0).\notherwise"
        )
        + "range heat: 0 100 varies\n"
    )
    main_function = f"""
        static model_state state, saved;
        double heat = 90;
        model_start(&state);
        for (int step = 0; step < 60 + 6000; step++) {{
            if (step == 10) heat = {reading};
            if (step == 60) saved = state;
            model_step(&state, &heat);
        }}
        printf("%d", __builtin_memcmp(&state, &saved, sizeof state));
    """
    assert built_and_run(tmp_path, rules, main_function) == b"0"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-ffast-math"], "without -ffast-math"),
        (["-U__DBL_MANT_DIG__", "-D__DBL_MANT_DIG__=24"], "a double of 64 bits"),
    ],
)
def test_c_does_not_compile_where_its_arithmetic_would_differ(flags, message, tmp_path, gcc):
    RuleSet.from_table(HEAT).save(tmp_path / "model.c")
    result = subprocess.run(["gcc", *flags, "-c", "model.c"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and message in result.stderr


def test_c_builds_for_arm_with_no_fused_multiplication(tmp_path, arm_gcc):
    """A Cortex-M7 has that instruction for doubles, and gcc uses it by default."""
    text = "window 1\nup :- always(E, curve(x, [[0, 1], [3, 7]]), above(2), now, now).\notherwise ok"
    RuleSet.from_table(text).save(tmp_path / "model.c")
    flags = ["-mcpu=cortex-m7", "-mfloat-abi=hard", "-O2", "-Wall", "-Wextra", "-Werror", "-S", "-o", "-"]
    assembly = subprocess.check_output([arm_gcc, *flags, "model.c"], cwd=tmp_path, text=True)
    assert "vdiv.f64" in assembly and "vfma" not in assembly


@pytest.fixture
def convert(tmp_path, monkeypatch, capsys):
    """Runs `convert` in a folder that has heat.rules and log.csv, and gives what it says."""
    monkeypatch.chdir(tmp_path)
    Path("heat.rules").write_text(HEAT)
    rows = (
        f"2025-01-01 10:{minute:02},{70 if minute < 8 else 90}\n" for minute in [*range(15), *range(30, 40)]
    )
    Path("log.csv").write_text("time,heat\n" + "".join(rows))

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["convert", *arguments])
        said = capsys.readouterr().err
        assert stop.value.code == status, said
        return said

    return run


@pytest.mark.parametrize(
    ("target", "edited"), [("heat.c", "heat.c"), ("heat.c", "heat.h"), ("heat.sql", "heat.sql")]
)
def test_an_export_replaces_an_export_but_not_one_that_was_edited(target, edited, convert):
    command = ["heat.rules", target, *(["--dialect", "sqlite"] if target.endswith("sql") else [])]
    convert(*command)
    Path(edited).write_bytes(Path(edited).read_bytes().replace(b"\n", b"\r\n"))  # as git may check it out
    convert(*command, "--confirm", "3")
    Path(edited).write_text(Path(edited).read_text().replace("above(80)", "above(85)"))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert f"{edited}: the export would overwrite a file that was written or edited" in convert(
        *command, status=2
    )
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
    convert(*command, "--force")
    assert "above(85)" not in Path(edited).read_text()


def test_check_says_that_c_agrees(convert, gcc):
    said = convert("heat.rules", "my heat.c", "--check", "log.csv")
    assert said == "my heat.c gives numpy's class and alarms at all 40 steps of 1 log.\n"


def test_check_says_that_a_query_agrees(convert):
    said = convert("heat.rules", "heat.sql", "--dialect", "sqlite", "--table", "a.b", "--check", "log.csv")
    assert said == "heat.sql gives numpy's class and alarms at all 40 steps of 1 log.\n"


def test_check_names_the_first_step_that_differs(convert, gcc, monkeypatch):
    monkeypatch.setitem(c._FUNCTIONS, "greater", "{0} > {1} + 20")
    said = convert("heat.rules", "heat.c", "--check", "log.csv", status=1)
    assert "heat.c differs from numpy at" in said
    assert "at 2025-01-01T10:10" in said and "numpy gives hot with hot standing" in said


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        ("Literal a b\npoint_le(E, x, 1, 0) 1 -1", ["out.c"], "this model classifies whole series"),
        (
            "window 2\nLiteral a b\nif point_le(E, x, 1, 0) share 0.5\n then 1 0\n else 0 1",
            ["out.c"],
            "but not trees",
        ),
        (HEAT, ["out.sql"], "SQL needs --dialect, which is duckdb, postgres or sqlite"),
        (HEAT, ["out.c", "--table", "t"], "--dialect and --table are for a .sql file"),
        (HEAT, ["out.pl", "--check", "log.csv"], "--check is for C and SQL"),
        (HEAT, ["out.c", "--time", "time"], "--time is for data"),
        (HEAT, ["math.c"], "math.h would hide C's own header"),
        (HEAT, ["out.h"], "and an export in .sql or .c"),
        (HEAT, ["out.c", "--check", "absent.csv"], "absent.csv"),
        (HEAT, ['a"b.c'], "C cannot include a file that is called"),
    ],
)
def test_what_is_not_covered_is_refused_and_nothing_is_written(model, arguments, message, convert):
    Path("heat.rules").write_text(model)
    assert message in convert("heat.rules", *arguments, status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["heat.rules", "log.csv"]


def test_a_folder_of_models_is_refused(convert):
    assert "of a folder of models, export each by itself" in convert(".", "out.c", status=2)


def test_a_model_that_was_read_with_a_quality_says_that_the_export_reads_none(convert):
    Path("heat.rules").write_text(HEAT + "read quality: status\n")
    assert "heat.c reads no quality, unlike the model (status)" in convert("heat.rules", "heat.c")


def test_a_table_may_be_named_in_the_quotes_of_sql():
    rules = RuleSet.from_table(HEAT)
    assert rules.to_sql("postgres", '"plant"."Readings"') == rules.to_sql("postgres", "plant.Readings")
    assert 'FROM "a.""b"."c" AS source' in rules.to_sql("postgres", '"a.""b".c')


def test_a_check_says_that_a_cross_compiler_will_not_do(convert, arm_gcc, monkeypatch):
    monkeypatch.setenv("CC", arm_gcc)
    assert "set CC to a compiler for this computer" in convert(
        "heat.rules", "heat.c", "--check", "log.csv", status=2
    )


def test_a_log_of_the_future_can_be_checked(convert):
    Path("log.csv").write_text(Path("log.csv").read_text().replace("2025", "2200"))
    assert "at all 40 steps" in convert("heat.rules", "heat.sql", "--dialect", "sqlite", "--check", "log.csv")


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(IlpboostError, match="there is no C compiler no-such-compiler"):
        check_c(RuleSet.from_table(HEAT), [], "model")
