from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from ilpboost import DataError
from ilpboost.data.columns import are_positions, column_positions


@pytest.mark.parametrize(
    ("names", "positions"),
    [
        ("t0 t1 t2", [0, 1, 2]),
        ("t10 t9 t8", [2, 1, 0]),
        ("T30 t31 t35", [0, 1, 5]),
        ("0.1 0.2 0.3 0.5", [0, 1, 2, 4]),
        ("t-2 t-1 t0", [0, 1, 2]),
        ("t-1 t-3 t-2", [2, 0, 1]),
        ("day-1 day-3 day-2", [0, 2, 1]),
        ("day-3 day-2 day-1", [0, 1, 2]),
        ("flag1 flag2 flag3", [0, 1, 2]),
        ("4000 3998 3996", [0, 1, 2]),
        ("400.0 401.1 402.1 403.2 404.4", [0, 1, 2, 3, 4]),
        ("ch1_t5 ch1_t6", [0, 1]),
        ("202311 202312 202401", [0, 1, 2]),
        ("0930 0945 1000", [0, 1, 2]),
        ("9:30 9:45 10:00 10:30", [0, 1, 2, 4]),
        ("2024-01-31 2024-02-29 2024-03-31", [0, 1, 2]),
        ("2024-02-28 2024-03-01 2024-02-29", [0, 2, 1]),
        ("30/01/2024 31/01/2024 01/02/2024", [0, 1, 2]),
        ("20240130 20240131 20240201", [0, 1, 2]),
        ("Jan Feb Apr", [0, 1, 3]),
        ("Dec-23 Jan-24 Feb-24", [0, 1, 2]),
    ],
)
def test_names_give_positions(names, positions):
    assert are_positions(names.split())
    assert column_positions(names.split()).tolist() == positions


@pytest.mark.parametrize(
    "oldest_first",
    [
        "2024-03-01 2024-03-02 2024-03-03",
        "20240301 20240302 20240303",
        "13-03-2024 14-03-2024 15-03-2024",
        "2023-12 2024-01 2024-02",
        "202312 202401 202402",
        "2022 2023 2024",
        "Jan-24 Feb-24 Mar-24",
        "0930 0945 1000",
        "-3 -2 -1",
        "-2 -1 0",
        "t-3 t-2 t-1",
        "flow(t-3) flow(t-2) flow(t-1)",
        "lag3 lag2 lag1",
        "flow_lag_3 flow_lag_2 flow_lag_1",
        "3_days_ago 2_days_ago 1_days_ago",
    ],
)
def test_times_run_forward_in_any_order_of_the_columns(oldest_first):
    names = oldest_first.split()
    for order in permutations(range(3)):
        assert column_positions([names[index] for index in order]).tolist() == list(order)


@pytest.mark.parametrize("stamps", [pd.date_range, pd.timedelta_range])
def test_the_stamps_of_pandas_are_positions(stamps):
    names = [str(stamp) for stamp in stamps(0, periods=30, freq="h")]
    order = np.random.default_rng(0).permutation(30)
    assert (column_positions([names[index] for index in order]) == order).all()


@pytest.mark.parametrize("names", ["age size", "t0 t1 age", "T24 P30", "a1_b1 a2_b2", "T50", "march margin"])
def test_other_names_are_attributes(names):
    assert not are_positions(names.split())


@pytest.mark.parametrize(
    ("names", "message"),
    [("1 2 4 8.5 19 40", "unevenly"), ("t0 t1 t2 t9999999", "unevenly"), ("t1 T1 t2", "the same position")],
)
def test_names_with_no_spacing_are_refused(names, message):
    with pytest.raises(DataError, match=message):
        column_positions(names.split())
