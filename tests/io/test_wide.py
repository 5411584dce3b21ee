import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ilpboost import DataError, PointLe, Rule, read_dataset
from ilpboost.model.model import Model

X = [[0.5, 1200.25, -3.0], [2.5, 0.125, 4.0], [7.5, -1.5, 0.75], [1.5, 9.5, 8.25]]
PLAIN = (
    "id,t0,t1,t2,label\na,0.5,1200.25,-3,Up\nb,2.5,0.125,4,down\nc,7.5,-1.5,0.75,Up\nd,1.5,9.5,8.25,down\n"
)
HEADER, BODY = PLAIN.split("\n", 1)
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")


def tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("\n", "\n\n,,,,\n"),
        PLAIN.replace(",", ", "),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "   "),
        PLAIN.replace("-", "−"),
        PLAIN.replace("1200.25", '"1,200.25"'),
        PLAIN.replace("id", "Patient ID").replace("label", "Class"),
        PLAIN.replace("id", ""),
        PLAIN.replace("t0,t1,t2", "400,402,404"),
        PLAIN.replace("\n", ",checked\n").replace("checked", "Remarks", 1),
        EUROPEAN,
        "sep=;\n" + EUROPEAN.replace("1200", "1.200"),
        "Pump trials, spring\nExported,2024-03-01\nRate,60\n\n" + PLAIN,
        f"{HEADER}\n,mV,mV,mV,\n{BODY}",
        f"{HEADER}\n,TI1,TI2,TI3,\n-,mV,mV,mV,-\n{BODY}",
        "# " + PLAIN,
        BODY,
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, text):
    data = read(text)
    assert data.X[:, 0].tolist() == X
    assert (data.ids.tolist(), data.y.tolist()) == (["a", "b", "c", "d"], ["Up", "down", "Up", "down"])
    assert data.layout.variables is None


def test_a_delimiter_within_cells_is_text(read):
    assert read("t0,t1,label\n" + "1,2,x;y\n" * 9).y.tolist() == ["x;y"] * 9


def test_floats_are_exact(read):
    values = np.random.default_rng(0).normal(size=(40, 30)) * 10.0 ** np.arange(-15, 15)
    data = read(tsv([row % 2, *series] for row, series in enumerate(values.tolist())), "a.tsv")
    assert_array_equal(data.X[:, 0], values)
    assert data.ids.tolist() == list(range(40))


def test_gaps_and_short_rows_shift_nothing(read):
    data = read("label,t0,t1,t2\na,,2,Bad\nb,1\na,-999,NaN,3\n", missing=["Bad", -999])
    assert_array_equal(data.X[:, 0], [[np.nan, 2, np.nan], [1, np.nan, np.nan], [np.nan, np.nan, 3]])


def test_a_late_long_row_widens_the_table(read):
    data = read("a,0.5\nb,1.5\n" * 30 + "a,0.5,1.5,2.5\n")
    assert_array_equal(data.X[-2:, 0], [[1.5, np.nan, np.nan], [0.5, 1.5, 2.5]])


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "1.0", "1.0000000e+00", "-2"], [1, 1, 1, -2]),
        (["TRUE", "false", "True"], [True, False, True]),
        (["007", "7", "010"], ["007", "7", "010"]),
        (["NA", "EU", "None"], ["NA", "EU", "None"]),
        (["1", "1.0", "2a"], ["1", "1", "2a"]),
        (["1_2", "12"], ["1_2", "12"]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["é", "e\u0301", "E"], ["é", "é", "E"]),
    ],
)
def test_labels_keep_their_type_and_spelling(read, cells, labels):
    y = read("label,t0,t1\n" + "".join(f"{cell},0.5,1.5\n" for cell in cells)).y.tolist()
    assert [(type(label), label) for label in y] == [(type(label), label) for label in labels]


@pytest.mark.parametrize(
    ("classes", "cell", "label"),
    [(["1", "2a"], "1.0", "1"), ([1.0, 2.5], "1", 1.0), ([True, False], "TRUE", True), ([1, 2], "0.0", 0)],
)
def test_labels_follow_the_model(read, classes, cell, label):
    [found] = read(f"label,t0,t1\n{cell},0.5,1.5\n", model=Model(classes), need_labels=True).y.tolist()
    assert (type(found), found) == (type(label), label)


def test_counts_keep_their_first_point_or_ask(read, refusal):
    counts = np.random.default_rng(0).poisson(2, size=(60, 12))
    for model in (None, Model([0, 1, 2])):
        assert "`label=1`, or `label=False`" in refusal(tsv(counts), "a.tsv", model=model)
    assert_array_equal(read(tsv(counts), "a.tsv", label=False).X[:, 0], counts)
    assert_array_equal(read(tsv(counts), "a.tsv", model=Model(["ok", "bad"])).X[:, 0], counts)
    labelled = np.column_stack([np.arange(60) % 2 + 1, counts + 10])
    assert_array_equal(read(tsv(labelled), "a.tsv").y, labelled[:, 0])


def test_series_that_all_start_alike_are_not_labelled(refusal):
    for start in (0, 1):
        rows = [[start, *(start + np.sin([0.1 * k, 0.2 * k, 0.3 * k]))] for k in range(1, 6)]
        assert "label=False" in refusal(tsv(rows), model=Model([0, 1]))


def test_unlabelled_series_are_whole(read, refusal):
    data = read(tsv(X), model=Model([1, 2]))
    assert data.y is None and data.X[:, 0].tolist() == X
    assert "label=" in refusal(tsv(X), need_labels=True)


def test_a_header_of_numbers_is_no_example(read):
    for index in (True, False):
        assert read(pd.DataFrame(X).to_csv(index=index)).X[:, 0].tolist() == X


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        (tsv([100 + index, *row] for index, row in enumerate(X)), "id=1", {"id": 1}),
        (tsv([*row, index % 2] for index, row in enumerate(X)), "label=4", {"label": "last"}),
        (tsv([["age", "t0", "t1", "t2"], *([31.5, *row] for row in X)]), "ignore=", {"ignore": "age"}),
    ],
)
def test_an_id_or_label_is_never_a_point(read, refusal, text, question, answer):
    assert question in refusal(text)
    assert read(text, **answer).X[:, 0].tolist() == X


def test_ragged_rows_that_end_with_labels(read, refusal):
    text = "0.5,1.5,1\n2.5,2\n0.25,0.5,0.75,1\n4.5,3.5,2\n"
    assert "label='last'" in refusal(text)
    data = read(text, label="last")
    assert data.y.tolist() == [1, 2, 1, 2]
    assert_array_equal(data.X[1, 0], [2.5, np.nan, np.nan])


def test_numbered_columns_are_put_in_order(read):
    assert read("t10,t8,t9,label\n10.5,8.5,9.5,a\n").X.tolist() == [[[8.5, 9.5, 10.5]]]
    assert read("lag2,lag1,label\n1.5,2.5,a\n").X.tolist() == [[[1.5, 2.5]]]


@pytest.mark.parametrize(
    ("names", "positions"),
    [
        ("t0,t1,t3,t4", [0, 1, 3, 4]),
        ("t-4,t-3,t-1,t0", [0, 1, 3, 4]),
        ("ch1_t0,ch1_t1,ch1_t3", [0, 1, 3]),
        ("0,10,20,60,120,600", [0, 1, 2, 6, 12, 60]),
        ("0.0s,0.1s,0.3s", [0, 1, 3]),
        ("0,1.02,1.98,4.01,5", [0, 1, 2, 4, 5]),
        ("09:30,09:45,10:00,10:30", [0, 1, 2, 4]),
        ("0930,0945,1000,1030", [0, 1, 2, 4]),
        ("202311,202312,202401,202403", [0, 1, 2, 4]),
        ("2024-02-28,2024-02-29,2024-03-02", [0, 1, 3]),
        ("400,403,407,410,413", range(5)),
        (",".join(f"{1e7 / wave:.1f}" for wave in range(9000, 4000, -100)), range(50)),
    ],
)
def test_a_step_that_the_names_skip_is_a_missing_point(read, names, positions):
    text = f"id,{names}\na" + ",0.5" * len(positions)
    assert np.flatnonzero(read(text).X[0, 0] == 0.5).tolist() == list(positions)
    assert read(text, time="none").X.shape[2] == len(positions)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("id,0,7,10,45,120,600\na" + ",0.5" * 6, ["unevenly", "time=False"]),
        ("id,t0,t1,t99999999999\na,0.5,0.5,0.5", ["unevenly"]),
        ("temp_0,temp_1,flow_0,flow_1\n0.5,1.5,2.5,3.5", ["'temp_0' and 'flow_0'", "long table"]),
        (PLAIN.replace("0.125", "Bad"), ["line 3, column 't1'", "missing='Bad'"]),
        (BODY.replace("0.5", "oops", 1), ["line 1, column 2"]),
        (PLAIN.replace("0.125", "1_2"), ["line 3, column 't1'"]),
        (PLAIN.replace("0.125", "inf"), ["line 3", "infinite"]),
        (PLAIN.replace("4,down", "4,"), ["line 3, column 'label'", "missing"]),
        (PLAIN.replace("4,down", "down"), ["line 3 ends after 4 cells"]),
        (PLAIN.replace("4,down", "4,down,5"), ["line 3", "past the 5 columns"]),
        (PLAIN.replace("\nb", "\na"), ["line 3", "time="]),
        (PLAIN.replace("\nb", '\n"b'), ["line 3", "quote"]),
        ("target,t0,t1\n0.11,1,2\n0.52,1,2\n0.73,1,2\n", ["line 2", "regression"]),
        ("label;t0;t1\na;1,234;5\nb;2,500;7\n", ["line 2", "decimal="]),
        (tsv([[400, 402, 404, 406], [0.5, 0.1, 0.7, 0.2], [0.3, 0.9, 0.1, 0.4]]), ["header=False"]),
        ("country,2019,2020,2021\nES,1.5,2,3\nFR,3,2.5,1\n", ["header="]),
        (PLAIN.replace("0.5,1200.25,-3,Up", "Bad,Bad,Bad,rare"), ["line 2", "missing="]),
        ("1.5\n2.5\n3.5\n", ["one column"]),
        (HEADER, ["no rows"]),
        ("", ["no rows"]),
    ],
)
def test_a_mistake_gets_its_place_and_its_flag(refusal, text, parts):
    message = refusal(text)
    assert all(part in message for part in ["data.csv: ", *parts]), message


def test_attributes_are_named_variables(read):
    data = read("petal width,age,class\n0.5,3,a\n1.5,4,b\n", attributes=True)
    assert data.variables == ("petal width", "age") and data.X.tolist() == [[[0.5], [3]], [[1.5], [4]]]
    model = Model(["a", "b"], [Rule(PointLe("age", 0, 3.5), (1, -1))], variables=data.variables)
    data = read("owner,age,kind,petal width\nKim,3,b,0.5\n", model=model)
    assert data.X.tolist() == [[[0.5], [3]]] and data.y.tolist() == ["b"]


def test_a_wide_frame():
    data = read_dataset(pd.DataFrame(X, index=list("abcd")).assign(label=["1", "2", "1", "2"]))
    assert (data.X[:, 0].tolist(), data.ids.tolist(), data.y.tolist()) == (
        X,
        list("abcd"),
        ["1", "2", "1", "2"],
    )


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("trials")
    for row in [["Spring"], [], [None, "label", "t0", "t1"], [None, "a", 1.234, "2,5"], [None, "b", None, 3]]:
        sheet.append(row)
    book.save(path)
    assert_array_equal(read_dataset(path).X[:, 0], [[1.234, 2.5], [np.nan, 3]])
    book.copy_worksheet(sheet)
    sheet["C5"] = "=1+1"
    book.save(path)
    with pytest.raises(DataError, match="sheet="):
        read_dataset(path)
    with pytest.raises(DataError, match="C5 is a formula"):
        read_dataset(path, sheet="trials")
    path.write_text(PLAIN)
    with pytest.raises(DataError, match="not a readable"):
        read_dataset(path)
