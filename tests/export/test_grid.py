"""The grid that a query makes of a table: uneven times, outages, zones, and cells that are no number."""

import math
import random
import sqlite3
import struct

import numpy as np
import pandas as pd
import pytest
from random_alarms import START, RandomModels, comparable, fleet_rows, random_logs, table_of

from ilpboost import RuleSet

HEAT = "step 60\nwindow 5\nconfirm 2\nhold 3\nhot :- always(E, heat, above(80), now-1, now).\notherwise ok\n"
NIGHT = """
step 3600
window 2
hold always
burglary :- always(E, door, above(0), now, now), always(E, time_of_day, below(6), now, now).
weekend :- always(E, day_of_week, at_least(6), now, now).
otherwise ok
"""


def query_rows(database, rules, table=None):
    if table is not None:
        database.load("readings", table)
    return comparable(database.rows(rules.to_sql(database.dialect.name)), rules)


def at_minutes(minutes, **columns):
    return pd.DataFrame({"id": "m", "time": START + np.array(minutes, dtype="m8[m]"), **columns})


@pytest.mark.parametrize("seed", range(6))
def test_rows_at_uneven_times_go_to_the_steps_of_fleet(seed, database):
    """The readings are halves, whose mean is the same in any order."""
    rng = np.random.default_rng(seed)
    rules = RandomModels(rng, is_plain=True, step=[600, 0.25][seed % 2]).model()
    table = table_of(random_logs(rng), rules.step)
    gaps = rng.choice([0.1, 0.3, 0.5, 0.9, 1, 1, 1.1, 1.4, 2.6], len(table)) * rules.step
    table["time"] = START + np.rint(np.cumsum(gaps) * 1000).astype("m8[ms]")
    table[["a", "b", "c"]] = (table[["a", "b", "c"]] * 2).round() / 2
    assert query_rows(database, rules, table) == fleet_rows(rules, table, step=f"{rules.step}s")


def test_an_outage_of_centuries_is_passed_over(database):
    rules = RuleSet.from_table(HEAT.replace("step 60", "step 1"))
    seconds = np.array([0, 1, 2, 3, 4, 5])
    table = pd.DataFrame(
        {"id": "m", "time": START + np.append(seconds - 6 * 10**9, seconds).astype("m8[s]"), "heat": 90.0}
    )
    rows = query_rows(database, rules, table)
    assert rows == fleet_rows(rules, table)
    assert [row[2:] for row in rows] == [("hot", "hot"), (None, "hot"), ("hot", "hot")]


def test_the_calendar_runs_on_while_no_rows_come(database):
    rules = RuleSet.from_table(NIGHT)
    table = at_minutes([0, 60, 60 * 24 * 9, 60 * 24 * 9 + 60], door=[0, 1, 1, 0.0])
    rows = query_rows(database, rules, table)
    assert rows == fleet_rows(rules, table)
    assert [row[2] for row in rows].count("burglary") == 9


def test_plain_numbers_serve_as_times(database):
    rules = RuleSet.from_table(HEAT.replace("step 60", "step 0.5\nread unit: cycle"))
    table = pd.DataFrame(
        {"id": "m", "time": [7, 7.5, 8, 8.5, 20, 20.5, 21.1], "heat": [90.0] * 4 + [70.0] * 3}
    )
    rows = query_rows(database, rules, table)
    assert rows == fleet_rows(rules, table)
    assert [row[1] for row in rows] == [8, 11, 20.5]


def test_a_table_with_no_rows_gives_none(database):
    assert query_rows(database, RuleSet.from_table(HEAT), at_minutes([0], heat=[1.0])[:0]) == []


def test_a_column_that_the_table_lacks_is_an_error(database):
    with pytest.raises(Exception, match="heat"):
        query_rows(database, RuleSet.from_table(HEAT), at_minutes([0], hat=[1.0]))


def replace_table(database, columns, rows):
    database.connection.execute("DROP TABLE IF EXISTS readings")
    database.connection.execute(f"CREATE TABLE readings ({columns})")
    database.connection.execute(f"INSERT INTO readings VALUES {', '.join(rows)}")


def test_whole_numbers_and_a_null_id_and_time_are_taken(database):
    rows = [f"(NULL, '2025-01-01 00:0{minute}:00', 90)" for minute in range(3)] + ["(NULL, NULL, 0)"]
    replace_table(database, 'id INTEGER, "time" TIMESTAMP, heat INTEGER', rows)
    assert query_rows(database, RuleSet.from_table(HEAT)) == [
        (None, pd.Timestamp("2025-01-01 00:02"), "hot", "hot")
    ]


def test_dates_serve_as_times(database):
    replace_table(
        database, 'id TEXT, "time" DATE, heat REAL', [f"('m', '2025-01-0{day}', 90)" for day in (1, 2, 4)]
    )
    rules = RuleSet.from_table(HEAT.replace("step 60", "step 86400"))
    assert query_rows(database, rules) == [("m", pd.Timestamp("2025-01-03"), "hot", "hot")]


def test_a_blank_row_at_the_present_time_shows_that_a_machine_has_fallen_silent(database):
    table = at_minutes([0, 1, 2, 10**6], heat=[70, 70, 70, np.nan])
    assert [row[2] for row in query_rows(database, RuleSet.from_table(HEAT), table)] == ["ok", None]


def test_a_time_in_the_future_or_at_infinity_is_not_used(database):
    strays = [
        "2999-01-01 00:00:00",
        "9999-12-31 00:00:00",
        "" if database.dialect.name == "sqlite" else "infinity",
    ]
    rows = [f"('m', '2025-01-01 00:0{minute}:00', 90)" for minute in range(3)]
    rows += [f"('{machine}', '{time}', 70)" for machine in ("m", "never") for time in strays]
    replace_table(database, 'id TEXT, "time" TIMESTAMP, heat REAL', rows)
    rules = RuleSet.from_table(HEAT.replace("confirm 2", "confirm 1"))
    hot, never = database.rows(rules.to_sql(database.dialect.name))
    assert (str(hot[1]), hot[2]) == ("2025-01-01 00:01:00", "hot")
    assert never == ("never", None, None, "")


@pytest.mark.parametrize("time", ["'2025/03/01 10:00'", "'2025-03-01 10:00:00+01'", "1740823200000"])
def test_sqlite_refuses_a_time_that_it_cannot_read(time, databases):
    replace_table(
        databases("sqlite"), "id, time, heat", ["('m', '2025-03-01 09:00', 70)", f"('m', {time}, 90)"]
    )
    with pytest.raises(sqlite3.OperationalError, match="or in Unix seconds, unlike"):
        query_rows(databases("sqlite"), RuleSet.from_table(HEAT))


@pytest.mark.parametrize("hold", ["0", "always"])
@pytest.mark.parametrize("words", [("open", "shut"), ("shut", "open"), ("open", "open")])
def test_states_of_one_time_count_only_if_they_agree(words, hold, database):
    rules = RuleSet.from_table(
        f"states valve: shut open\nstep 60\nwindow 1\nhold {hold}\n"
        "leak :- always(E, valve, equals(open), now, now).\notherwise ok"
    )
    rows = query_rows(database, rules, at_minutes([0, 1, 1], valve=["shut", *words]))
    assert [row[2] for row in rows] == ["ok", None if "shut" in words else "leak"]


def test_nan_is_no_reading_and_ends_no_hold(database):
    """Two of the databases take NaN for larger than any number. SQLite has blank text in its place."""
    gap = "''" if database.dialect.name == "sqlite" else "'NaN'"
    rows = [f"('m', '2025-01-01 00:0{minute}:00', {gap if minute else 70})" for minute in range(9)]
    replace_table(database, 'id TEXT, "time" TIMESTAMP, heat DOUBLE PRECISION', rows)
    rules = RuleSet.from_table(HEAT.replace("hold 3", "hold always"))
    assert [row[2] for row in query_rows(database, rules)] == ["ok"]


@pytest.mark.parametrize("times", ["'2025-01-01T00:0{}:00Z'", "1735689600 + 60 * {}"])
def test_sqlite_reads_numbers_in_text_but_takes_no_word_for_zero(times, databases):
    cells = ["'90'", "'90.5'", "'9e1'", *["'Bad'"] * 6]
    rows = [f"('m', {times.format(minute)}, {cell})" for minute, cell in enumerate(cells)]
    replace_table(databases("sqlite"), "id, time, heat TEXT", rows)
    found = databases("sqlite").rows(RuleSet.from_table(HEAT).to_sql("sqlite"))
    assert [row[2] for row in found] == ["hot", None]
    assert found[0][1] == ("2025-01-01 00:02:00" if "Z" in times else 1735689720)


def test_the_time_of_day_is_local_through_a_change_of_clocks(database):
    rules = RuleSet.from_table(NIGHT)
    stamps = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Madrid")
    is_sqlite = database.dialect.name == "sqlite"
    rows = [f"('m', '{stamp.isoformat()}', 1)" for stamp in stamps]
    replace_table(database, f'id TEXT, "time" {"TEXT" if is_sqlite else "TIMESTAMPTZ"}, door REAL', rows)
    # DuckDB would need another package to give times with a zone to Python.
    query = (
        f'SELECT CAST("time" AS TEXT), predicted FROM (\n{rules.to_sql(database.dialect.name)}) AS changes'
    )
    if not is_sqlite:
        database.connection.execute("SET TimeZone = 'Europe/Madrid'")
    found = [(pd.to_datetime(time, utc=True), label) for time, label in database.rows(query)]
    table = pd.DataFrame({"id": "m", "time": [stamp.isoformat() for stamp in stamps], "door": 1.0})
    assert found == [(time, label) for _, time, label, _ in fleet_rows(rules, table)]
    assert (pd.Timestamp("2024-03-31 04:00Z"), "weekend") in found


def test_every_double_is_read_back_exactly(database):
    rng = random.Random(0)
    any_bits = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(300)]
    short = [round(rng.uniform(-1000, 1000), rng.randrange(15)) for _ in range(600)]
    numbers = [0.0, 5e-324, 1e150, 1e22, 2.0**53, -math.inf, *filter(math.isfinite, any_bits), *short]
    assert database.rows(f"SELECT {', '.join(map(database.dialect.double, numbers))}") == [tuple(numbers)]


@pytest.mark.parametrize("signal", ["mean(x, 2)", "x * y", "x / y", "x * 1e-200", "x / 1e-200", "x / 7"])
def test_a_result_that_is_too_small_or_too_large_for_a_double_raises_no_error(signal, database):
    sizes = [0, 5e-324, 1e-323, 2e-323, 1e-200, 2.5e-124, 0.5, 2, 1e150]
    x, y = (grid.ravel() for grid in np.meshgrid(sizes, sizes))
    rules = RuleSet.from_table(
        f"step 60\nwindow 2\nup :- always(E, {signal}, above(0), now, now).\notherwise ok"
    )
    table = at_minutes(range(len(x)), x=x, y=y)
    assert query_rows(database, rules, table) == fleet_rows(rules, table)
