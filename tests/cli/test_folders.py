"""A model for each machine: `fit --each`, and the commands and classes that take its folder."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ilpboost import DataError, Fleet, ModelError, ModelFolder, RuleSet, evaluate, read_dataset

FIT = ("--each", "-o", "models", "--window", "4", "--learner", "tree", "--no-held-out")


def log_of(machine, level, n=60, start="2025-01-01", faults=True):
    """A fault adds 10 to the machine's own level."""
    faulty = (np.arange(n) % 30 >= 20) & faults
    heat = level + 10 * faulty + np.random.default_rng(level).random(n).round(2)
    times = pd.date_range(start, periods=n, freq="min")
    return pd.DataFrame({"id": machine, "time": times, "heat": heat, "label": np.where(faulty, "hot", "ok")})


def saved(path, *logs):
    pd.concat(logs).sort_values("time", kind="stable").to_csv(path, index=False)
    return Path(path).read_text()


def frame_of(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def test_each_machine_is_judged_by_its_own_model_in_every_command(run):
    saved("train.csv", log_of("a", 0), log_of("b", 10))
    assert [line[:3] for line in run("fit", "train.csv", *FIT).splitlines()] == ["a: ", "b: "]
    later = saved("later.csv", log_of("a", 0, 30), log_of("b", 10, 30), log_of("new", 5, 30))
    watched = frame_of(run("watch", "models", stdin=later))
    states = watched.groupby("id")["predicted"].agg(list).to_dict()
    assert states == {"a": ["ok", "hot"], "b": ["ok", "hot"], "new": [""]}
    assert watched[watched["id"] == "new"]["note"].tolist() == ["this machine has no model"]

    predicted = frame_of(run("predict", "models", "later.csv", "--stride", "13"))
    assert predicted["predicted"].tolist() == ["ok", "ok", "hot"] * 2 + [""] * 3
    assert predicted["note"].iloc[-1] == "this machine has no model"

    result = json.loads(run("evaluate", "models", "later.csv", "--json", "--plot", "all.png"))
    assert [result["events"][key] for key in ("n_faults", "n_caught", "n_false_alarms")] == [3, 2, 0]
    assert (result["caveats"]["no_model"], result["n_unclassified"]) == (["new"], 27)

    for name in ("b", predicted["id"][4]):
        assert run("explain", "models", "later.csv", "--example", name) == run(
            "explain", "models/b.rules", "later.csv", "--example", name
        )
    assert "'new' has no model" in run("explain", "models", "later.csv", "--example", "new", status=2)
    assert "name a machine" in run("explain", "models", "later.csv", status=2)
    assert "name the file of one model" in run("show", "models", status=2)


def test_any_name_comes_back_exactly_and_stays_within_the_folder(run):
    names = [
        "a/b",
        "..",
        "../up",
        ".x",
        "Pump",
        "pump",
        "PUMP",
        "NUL",
        "Süd 泵",
        "a%2Fb",
        "b.pl",
        "c:\\d",
        "7",
    ]
    names += ["é" * 200 + "1", "é" * 200 + "2", "/" * 78]
    text = saved("train.csv", *(log_of(name, 20 * number) for number, name in enumerate(names)))
    run("fit", "train.csv", *FIT)
    files = [path.name for path in Path("models").iterdir()]
    assert len({name.casefold() for name in files}) == len(names) and "NUL.rules" not in files
    assert {"Pump.rules", "Süd 泵.rules", "a%2Fb.rules"} <= set(files)
    rows = [json.loads(line) for line in run("watch", "models", "--json", stdin=text).splitlines()]
    for name in names:
        assert [row["predicted"] for row in rows if row["id"] == name] == ["ok", "hot"] * 2
    run("fit", "train.csv", *FIT)
    assert sorted(path.name for path in Path("models").iterdir()) == sorted(files)


def test_machines_are_named_by_their_id_across_files_or_else_by_their_file(run):
    saved("jan.csv", log_of("a", 0, faults=False), log_of("b", 10))
    saved("feb.csv", log_of("a", 0, start="2025-02-01"))
    assert "from 120 steps" in run("fit", "jan.csv", "feb.csv", *FIT).splitlines()[0]
    assert "Caught 4 of 4" in run("evaluate", "models", "jan.csv", "feb.csv")
    assert "feb/a@" in run("explain", "models", "jan.csv", "feb.csv", "--example", "feb/a")
    text = saved("c.csv", log_of("", 30).drop(columns="id").rename(columns={"heat": "oil"}))
    run("fit", "c.csv", *FIT)
    assert sorted(ModelFolder("models").models) == ["a", "b", "c"]
    assert "Caught 2 of 2" in run("evaluate", "models", "c.csv")
    assert "--id" in run("watch", "models", stdin=text, status=2)


def test_a_machine_that_fails_loses_its_old_model_and_nothing_is_lost(run):
    saved("train.csv", log_of("a", 0), log_of("b", 10), log_of("c", 20))
    run("fit", "train.csv", *FIT)
    Path("models/notes.txt").write_text("mine")
    Path("models/mine.pl").write_text("mine(1).")
    old = {name: Path(f"models/{name}.rules").read_text() for name in "abc"}
    saved("train.csv", log_of("a", 0, faults=False), log_of("b", 40), log_of("c", 20, 2))

    Path("models/b.rules").write_text(old["b"] + "% checked by Ann\n")
    assert "checked by Ann" in run("fit", "train.csv", *FIT, status=2)
    Path("models/b.rules").write_text(old["b"])
    lines = run("fit", "train.csv", *FIT).splitlines()
    assert "learning needs two" in lines[0] and "shorter than the window" in lines[2]
    assert list(ModelFolder("models").models) == ["b"]
    assert {name: Path(f"models/earlier/{name}.1.rules").read_text() for name in "abc"} == old
    assert Path("models/mine.pl").read_text() == "mine(1)."

    saved("train.csv", log_of("b", 0, faults=False))
    assert "nothing in models has changed" in run("fit", "train.csv", *FIT, status=2)
    assert list(ModelFolder("models").models) == ["b"]


def model(declarations, condition, label="bad"):
    return RuleSet.from_table(f"step 60\nnormal ok\n{declarations}\n{label} :- {condition}.\notherwise ok")


UNLIKE = {
    "a": model("window 2\nhold x: 1", "always(E, x, above(0.5), now-1, now)"),
    "b": model(
        "variables y x\nwindow 5\nconfirm 2\nhold x: always", "always(E, x, above(0.3), now-2, now)", "hot"
    ),
    "c": model("states door: open shut\nwindow 1", "always(E, door, equals(open), now, now)"),
    "d": model("states door: shut open ajar\nwindow 3", "sometimes(E, door, equals(ajar), now-1, now)"),
}


def unlike_logs():
    rng, logs = np.random.default_rng(0), []
    for name in UNLIKE:
        x = rng.choice([0.1, 0.4, 0.9, 0.9, np.nan, -999], 80)
        door = rng.choice(["open", "shut", "ajar"][: 2 + (name != "c")], 80)
        log = log_of(name, 0, 80).drop(columns="heat").assign(x=x, y=1.0, door=door)
        logs.append(log.replace({"hot": "hot" if name == "b" else "bad"}))
    return pd.concat(logs).sort_values("time", kind="stable")


@pytest.mark.parametrize("flags", [{}, {"every": True}, {"hold": 3}, {"from_": "2025-01-01T00:30"}])
def test_a_fleet_of_unlike_models_gives_what_each_gives_alone(flags):
    def rows(rules, log, size):
        fleet = Fleet(rules, missing=-999, **flags)
        parts = [fleet.update(log[start : start + size]) for start in range(0, len(log), size)]
        return pd.concat([*parts, fleet.finish()])

    log = unlike_logs()
    together = rows(UNLIKE, log, 50)
    for name, rules in UNLIKE.items():
        alone = rows(rules, log[log["id"] == name], 80)
        assert (
            len(alone) > 3
            and together[together["id"] == name].to_numpy().tolist() == alone.to_numpy().tolist()
        )


def test_the_evaluation_of_unlike_models_is_that_of_each():
    log = unlike_logs()
    together = evaluate(UNLIKE, read_dataset(log, model=ModelFolder(UNLIKE), missing=-999))
    alone = [
        evaluate(rules, read_dataset(log[log["id"] == name], model=rules, missing=-999))
        for name, rules in UNLIKE.items()
    ]
    assert [machine.changes for machine in together.events.logs] == [
        result.events.logs[0].changes for result in alone
    ]
    assert together.n_correct == sum(result.n_correct for result in alone)
    assert together.per_class["hot"].recall == alone[1].per_class["hot"].recall
    assert [clause.machine for clause in together.clauses] == list(UNLIKE)
    assert "at most 2 windows" in str(together)


def test_each_machine_has_the_silence_of_its_own_model():
    rules = {"a": UNLIKE["a"], "b": UNLIKE["b"], "e": UNLIKE["a"]}
    log = pd.concat([log_of(name, 0, 40 if name == "e" else 9) for name in rules]).sort_values("time")
    rows = Fleet(rules).update(log.rename(columns={"heat": "x"}))
    assert rows[rows["note"].str.contains("silent")]["id"].tolist() == ["a"]


def test_models_that_cannot_be_read_for_together_are_refused(tmp_path):
    with pytest.raises(ModelError, match="'a' and 'b' differ in their step"):
        Fleet({"a": UNLIKE["a"], "b": UNLIKE["a"].replace(step=1)})
    with pytest.raises(ModelError, match="no model for any machine"):
        Fleet(tmp_path)
    UNLIKE["a"].save(tmp_path / "a.pl")
    UNLIKE["a"].save(tmp_path / "a.rules")
    with pytest.raises(ModelError, match="models of one machine"):
        Fleet(tmp_path)
    with pytest.raises(DataError, match="whole logs"):
        evaluate(UNLIKE, [[1, 2]], ["ok"])


def test_a_sketch_with_no_header_takes_labels_of_any_kind(run):
    saved("train.csv", log_of("a", 0))
    Path("sketch.rules").write_text("step 60\nwindow 4\nalways(E, heat, above(5), now, now)\n")
    run("refit", "sketch.rules", "train.csv", "-o", "refitted.rules")
    assert RuleSet.load("refitted.rules").classes == ("hot", "ok")


def test_limits_for_each_machine_come_from_the_label_that_is_healthy_for_all(run):
    healthy = [log_of(name, level, 400, faults=False) for name, level in (("a", 0), ("b", 10))]
    saved("train.csv", *healthy, log_of("sick", 5, 400).assign(label="hot"))
    for _ in range(2):
        run("fit", "train.csv", *FIT[:5], "--learner", "limits")
    assert sorted(path.name for path in Path("models").iterdir()) == ["a.rules", "b.rules"]
    saved("later.csv", *(log_of(name, level) for name, level in (("a", 0), ("b", 10), ("sick", 5))))
    text = run("evaluate", "models", "later.csv")
    assert "Caught 4 of 6 faults" in text and "b, clause 1 (" in text


def test_a_sensor_that_one_machine_lacks_is_told_of(run):
    saved("train.csv", log_of("a", 0).assign(oil=np.arange(60) % 7), log_of("b", 10).assign(oil=np.nan))
    lines = run("fit", "train.csv", *FIT).splitlines()
    assert ["no readings of oil" in line for line in lines] == [False, True]


def test_models_that_would_disagree_with_the_folder_are_not_written(run):
    saved("a.csv", log_of("a", 0)[::2])
    run("fit", "a.csv", *FIT)
    saved("b.csv", log_of("b", 10))
    assert "pass --step 120" in run("fit", "b.csv", *FIT, status=2)
    words = log_of("b", 10)[::2]
    saved("words.csv", words.assign(heat=np.where(words["label"] == "ok", "low", "high")))
    assert "whether heat holds words" in run("fit", "words.csv", *FIT, "--states", "heat", status=2)
    assert list(ModelFolder("models").models) == ["a"]
    run("fit", "b.csv", *FIT, "--step", "120")
    assert list(ModelFolder("models").models) == ["a", "b"]


def test_a_marker_is_a_true_reading_for_the_machine_whose_range_has_it():
    rule = "always(E, heat, above(2000), now, now)"
    rules = {
        "big": model("window 1\nrange heat: 0 5000 may_be_flat", rule),
        "small": model("window 1\nrange heat: 0 10 may_be_flat", rule),
    }
    fleet = Fleet(rules)
    fleet.update(pd.concat([log_of(name, 0, 1).assign(heat=999) for name in rules]))
    assert fleet.finish()["predicted"].tolist() == ["ok", None]
