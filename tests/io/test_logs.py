"""Several files, groups, holds, states and events, and what a model recalls of how they were read."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from ilpboost import DataError, RuleSet, read_dataset
from ilpboost.model.inputs import Inputs


def log(values, label="ok", header="time,v,label"):
    return header + "\n" + "".join(f"{60 * row},{value},{label}\n" for row, value in enumerate(values))


def model_of(data, head="", literal="point_le(E, v, 1, 0)"):
    """A model that has recorded how the data was read."""
    rules = RuleSet.from_table(f"{head}\nLiteral ok worn\n{literal} 1 -1")
    return rules.replace(inputs=Inputs(data.layout.flags), step=data.step, window=data.layout.window)


def test_a_folder_a_pattern_and_a_list(write, tmp_path):
    paths = [
        write(log([1, 3]), "runs/run_2.csv"),
        write("label;v;time\nworn;5,5;0\nworn;7;60\n", "runs/run_10.csv"),
    ]
    (
        write("All rights reserved", "runs/LICENSE"),
        write("About", "runs/README.txt"),
        write("x", "runs/.hidden.csv"),
    )
    for source in (tmp_path / "runs", str(tmp_path / "runs/*"), paths):
        data = read_dataset(source)
        assert (data.ids.tolist(), data.y.tolist()) == (["run_2", "run_10"], ["ok", "worn"])
        assert data.X.tolist() == [[[1, 3]], [[5.5, 7]]]
    windows = read_dataset(paths, window=1)
    assert windows.groups.tolist() == ["run_2"] * 2 + ["run_10"] * 2 and windows.ids[1] == "run_2@60"


@pytest.mark.parametrize("text", ["{}\n2.5\n", "v\n{}\n2.5\n", "time,v\n0,{}\n1,2.5\n", "t0,t1\n{},2.5\n"])
def test_the_folder_is_the_label(write, tmp_path, text):
    write(text.format(0.5), "ok/a.csv"), write(text.format(1.5), "worn/a.csv")
    data = read_dataset(tmp_path, label="folder")
    assert (data.ids.tolist(), data.y.tolist()) == (["ok/a", "worn/a"], ["ok", "worn"])
    assert data.X.tolist() == [[[0.5, 2.5]], [[1.5, 2.5]]]


def test_files_that_disagree(write, tmp_path):
    write(log([1, 2]), "a.csv"), write("time,v,w,label\n0,1,2,ok\n60,Bad,2,ok\n", "b.csv")
    with pytest.raises(DataError, match="file 'b', line 3, column 'v'"):
        read_dataset(tmp_path, ignore="w")
    with pytest.raises(DataError, match="'a' has no column 'w'"):
        read_dataset(tmp_path, missing="Bad")
    assert read_dataset(tmp_path, missing="Bad", ignore="w").variables == ("v",)
    with pytest.raises(DataError, match="no data files"):
        read_dataset(tmp_path / "*.tsv")


def test_an_id_in_two_files_is_two_logs_of_one_group(write):
    data = read_dataset(
        [write("id,time,v\np,0,1\np,1,3\n", name) for name in ("may.csv", "june.csv")], window=2
    )
    assert (data.ids.tolist(), data.groups.tolist()) == (["may/p@0", "june/p@0"], ["p", "p"])


def test_groups(read, refusal):
    wide = read("subject,t0,t1,label\n7,0.5,1,a\n7,1.5,2,b\n8,2.5,3,a\n", group="subject")
    assert (wide.groups.tolist(), wide.ids.tolist()) == ([7, 7, 8], [0, 1, 2])
    text = "id,site,time,v\np,n,0,1\np,n,1,3\nq,n,0,2\nr,s,0,5\n"
    assert read(text, group="site").groups.tolist() == ["n", "n", "s"]
    assert read(text, group="site", window=1).groups.tolist() == ["n", "n", "n", "s"]
    assert "two groups" in refusal(text.replace("p,n,1", "p,s,1"), group="site")


@pytest.mark.parametrize(
    ("hold", "points"),
    [
        (0, [1, nan, nan, nan, 5]),
        (1, [1, 1, nan, nan, 5]),
        ("2min", [1, 1, 1, nan, 5]),
        ("always", [1, 1, 1, 1, 5]),
    ],
)
def test_a_hold(read, hold, points):
    text = log([1, "", "", "", 5], header="time_s,v,label")
    data = read(text, window=5, hold=hold)
    assert_array_equal(data.X[0, 0], points)
    model = model_of(data).replace(holds=data.layout.holds)
    assert_array_equal(read(text, model=model).X[0, 0], points)
    assert_array_equal(read(text, model=model, hold=0).X[0, 0], [1, nan, nan, nan, 5])


def test_states(read, refusal):
    text = "time,valve,v\n0,shut,1\n30,open,1\n60,,1\n120,shut,1\n"
    data = read(text, states="valve", step=60)
    assert data.states == {"valve": ("open", "shut")}
    assert_array_equal(data.X[0, 0], [0, nan, 1])  # a step has its last word
    model = model_of(
        data, "variables valve v\nstates valve: shut open", "always(E, valve, equals(open), 0, 0)"
    )
    assert_array_equal(read(text, model=model).X[0, 0], [1, nan, 0])
    assert "line 3, column 'valve': 'ajar' is not one of" in refusal(
        text.replace("open", "ajar"), model=model
    )
    table = read("colour,size,label\nred,1.5,a\nblue,2,b\n", states="colour")
    assert (table.states, table.X[:, :, 0].tolist()) == ({"colour": ("blue", "red")}, [[1, 1.5], [0, 2]])


def test_events(write, refusal):
    minutes = pd.date_range("2024-05-14 08:00", periods=6, freq="min")
    logs = [
        write(pd.DataFrame({"time": minutes, "v": 1.5}).to_csv(index=False), f"{name}.csv") for name in "pq"
    ]
    events = write("id,start,end,label\nq,14/05/2024 08:03,14/05/2024 08:04,leak\n", "events.csv")

    def leaks(**options):
        data = read_dataset(logs, window=1, **options)
        assert set(data.y) == {"normal", "leak"}
        return [name[0] + name[-1] for name in data.ids[data.y == "leak"]]

    assert leaks(events=events) == ["q3", "q4"]
    assert leaks(events=events, ahead="2min") == leaks(events=events, ahead=2) == ["q1", "q2"]
    with pytest.raises(DataError, match="'pump' holds names of logs; call it id"):
        leaks(events=pd.read_csv(events).rename(columns={"id": "pump"}))
    assert leaks(events=pd.DataFrame({"start": minutes[:1], "end": minutes[1:2], "label": "leak"})) == [
        "p0",
        "p1",
        "q0",
        "q1",
    ]
    assert len(read_dataset(events.parent, window=1, events=events)) == 12
    assert read_dataset(logs[1], window=1, events=events).y.tolist().count("leak") == 2
    with pytest.raises(DataError, match="the log has none and is not named in them"):
        read_dataset(logs[0], window=1, events=events)
    late = pd.DataFrame({"start": [0, 70], "end": [1, 80], "label": "leak"})
    with pytest.warns(UserWarning, match="no figure counts 1 event that fell in a gap"):
        read_dataset(write(log([1, 2, 3])), window=1, events=late)
    assert "no row lies in" in refusal(log([1, 2]), window=1, events=late[1:])
    overlapping = pd.DataFrame({"start": [0, 60], "end": [60, 90], "label": ["a", "b"]})
    assert "line 3 lies in two events" in refusal(log([1, 2]), window=1, events=overlapping)
    assert "needs `events=`" in refusal(log([1]), window=1, ahead=2)


def test_a_second_column_named_like_an_id_is_no_sensor(read, refusal):
    text = "id,time,v,subject\n1,0,1.5,7\n1,1,2.5,7\n2,0,1.5,8\n2,1,3.5,8\n"
    assert "pass `group='subject'`" in refusal(text)
    assert read(text, group="subject").groups.tolist() == [7, 8]
    assert read(text, variables="v,subject").variables == ("v", "subject")


def test_machines_that_share_their_times_are_not_averaged(read, refusal):
    text = "time,device,temp\n0,1,20.5\n0,2,70.5\n1,1,21.5\n1,2,71.5\n"
    assert "'device' takes turns" in refusal(text, step=1)
    assert read(text, step=1, id=False, ignore="device").X.tolist() == [[[45.5, 46.5]]]


def test_a_hint_for_a_new_marker_of_gaps_keeps_the_models_own(read, refusal):
    model = model_of(read(log([1, -999, 3]), missing=-999))
    assert "`missing='Bad'` and `missing='-999'`" in refusal(log([1, "Bad", -999]), model=model)


def test_compact_stamps_may_end_with_the_hour(read):
    assert read("time,v\n2024013122,1\n2024013123,2\n2024020100,4\n").step == 3600


def test_only_files_about_the_data_are_passed_over_in_a_folder(write, tmp_path):
    for name in ("license_plate.csv", "run.csv", "README.txt"):
        write(log([1, 3]), f"runs/{name}")
    assert read_dataset(tmp_path / "runs").ids.tolist() == ["license_plate", "run"]


def test_a_model_recalls_its_flags(read):
    text = "unit,tick,spare,v,state\np,0,x,-999,ok\np,1,x,2,ok\np,2,x,4,worn\np,3,x,-999,worn\n"
    model = model_of(
        read(text, id=1, time="tick", label="last", ignore="spare", missing=-999, step=2, window=2)
    )
    data = read(text, model=model, need_labels=True)
    assert (data.X.tolist(), data.y.tolist(), data.ids.tolist()) == ([[[2, 4]]], ["worn"], ["p@0"])
    assert read("v,tick\n1,0\n3,1\n5,2\n", model=model).X.tolist() == [[[2, 5]]]
    assert read(text, model=model, missing=4, genuine=-999).X.tolist() == [[[-498.5, -999]]]
    with pytest.raises(DataError, match="no labels"):
        read("v,tick\n1,0\n", model=model, need_labels=True)


def test_a_recalled_label_column_does_not_take_a_point(read):
    model = model_of(read("0.5,1.5,ok\n2.5,0.5,worn\n", label="last"), literal="point_le(E, x, 1, 0)")
    for text in ("0.5,1.5\n", "t0,t1\n0.5,1.5\n"):
        assert read(text, model=model).X.tolist() == [[[0.5, 1.5]]]


def test_a_recalled_label_may_be_a_tag(read):
    text = "time,tag,value\n0,v,1\n0,mode,ok\n1,v,3\n1,mode,worn\n"
    model = model_of(read(text, label="mode", window=1))
    assert read(text, model=model, need_labels=True).y.tolist() == ["ok", "worn"]


def test_a_variable_that_no_rule_uses_need_not_be_there(read, refusal):
    model = model_of(read(log([1, 2]), window=2), "variables w v")
    assert_array_equal(read("time,v\n0,1\n60,2\n", model=model).X, [[[nan, nan], [1, 2]]])
    assert "needs a column 'v'" in refusal("time,w\n0,1\n60,2\n", model=model)


def test_the_last_window_ends_at_the_newest_row(read):
    data = read(log([3, 1, 4, 1, 5]), window=2)
    assert read(log([3, 1, 4, 1, 5]), model=model_of(data)).X[:, 0].tolist() == [[3, 1], [4, 1], [1, 5]]


def test_columns_with_words_for_names_are_attributes(read, write):
    text = "width,height,label\n0.5,1.5,a\n"
    assert (read(text).variables, read(text).X.tolist()) == (("width", "height"), [[[0.5], [1.5]]])
    data = read(text, attributes=False)
    assert (data.layout.columns, data.X.tolist()) == (("width", "height"), [[[0.5, 1.5]]])
    model = model_of(data, literal="point_le(E, width, 0, 1)")
    assert len(read_dataset([write("width\n1\n2\n", name) for name in ("a.csv", "b.csv")], model=model)) == 4
    assert np.shape(read("t0,t1\n0.5,1.5\n", attributes=True).X) == (1, 2, 1)


@pytest.mark.parametrize("window", [None, 2])
def test_a_machine_whose_clock_starts_again_has_two_numbered_series(window):
    hours = [0, 1, 2, 2, 3, 4]
    times = [f"2024-10-27 0{hour}:{minute:02}" for hour in hours for minute in (0, 15, 30, 45)]
    frame = pd.DataFrame({"id": "p1", "time": times, "x": np.sin(np.arange(len(times))), "label": "ok"})
    with pytest.warns(UserWarning):
        data = read_dataset(frame, bad_rows="skip", window=window)
    assert ([log.name for log in data.logs] if window else data.ids.tolist()) == ["p1/0", "p1/1"]
