import subprocess
import sys

import numpy as np
import pytest
from matplotlib.dates import date2num
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.text import Text

from ilpboost import (
    Between,
    Dataset,
    Decreases,
    IlpboostError,
    PointLe,
    Rule,
    RuleSet,
    Slope,
    Sometimes,
    evaluate,
)
from ilpboost.report import plots

# matplotlib warns of a missing glyph and of a layout that does not fit.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def texts(picture):
    picture.draw_without_rendering()
    return [text.get_text().replace("\n", " ") for text in picture.findobj(Text) if text.get_visible()]


def panel(picture, title):
    return next(axes for axes in picture.axes if axes.get_title("left") == title)


def patches(axes, kind):
    return [patch for patch in axes.patches if isinstance(patch, kind)]


def test_boxes_arrows_and_derived_panels_lie_where_the_literals_say():
    literals = [Sometimes("x", Between(1, 3), 2, 6), Decreases("x", 5, 9, 1), PointLe(Slope("x", 1), 4, 2)]
    series = [0, 1, 2, 3, 4, 5, 4, 3, 2, 1.5]
    picture = plots.plot_explanation(
        RuleSet("ab", [Rule(literal, [1, 0]) for literal in literals]).explain(series)
    )
    [box, limit], [arrow] = (patches(panel(picture, "x"), kind) for kind in (Rectangle, FancyArrowPatch))
    assert box.get_bbox().extents == pytest.approx([1.6, 1, 6.4, 3])
    assert limit.get_bbox().extents[[0, 2, 3]] == pytest.approx([8.6, 9.4, 4])
    ends = arrow.get_path().vertices
    assert ends[0] == pytest.approx([5, 5]) and ends[:, 0].max() == pytest.approx(9, abs=0.1)
    slope = panel(picture, "1-point trend of x").lines[0].get_ydata()
    np.testing.assert_array_equal(slope, np.diff(series, prepend=np.nan))


def test_a_shape_is_drawn_over_the_stretch_that_matched():
    rules = RuleSet.from_table("Literal a b\nresembles(E, x, shape(2, [0, 4, 1]), 0, 11, 0.9) 1 -1")
    axes = panel(plots.plot_explanation(rules.explain([5] * 3 + [10, 10, 18, 18, 12, 12] + [5] * 3)), "x")
    assert axes.lines[-1].get_xydata() == pytest.approx(np.array([[3.5, 10], [5.5, 18], [7.5, 12]]))


def test_an_example_is_drawn_in_clock_time(pump_rules, pumps):
    picture = plots.plot_explanation(pump_rules.explain(pumps.X[21]))
    times = panel(picture, "temp").lines[0].get_xdata()
    expected = date2num(np.array(["2024-03-22T09:24", "2024-03-22T09:55"], "M8[m]"))
    assert times[[0, -1]] == pytest.approx(expected, abs=1e-7)
    assert "09:40" in texts(picture)


def test_an_example_with_no_class_says_so(pump_rules, pumps):
    assert any(
        text.startswith("No class") for text in texts(plots.plot_explanation(pump_rules.explain(pumps.X[-1])))
    )


def test_class_means_pass_over_gaps(pump_rules, pumps):
    picture = plots.plot_model(pump_rules, pumps, strongest=20)
    expected = np.nanmean(np.asarray(pumps.X)[pumps.y == "ok", 0], axis=0)
    assert panel(picture, "temp").lines[0].get_ydata() == pytest.approx(expected)
    assert "The class means, and the model's 9 literals" in texts(picture)


def test_labels_stay_text_in_every_picture():
    classes = ["$\\frac{$", "_a", "故障", "\x1b[31m", "long " * 30]
    rules = RuleSet(classes, [Rule(PointLe("$v_{$", 1, 0), [2, 1, 0, 0, 0])])
    data = Dataset(np.random.default_rng(0).normal(size=(10, 3)), classes * 2, ["$v_{$"])
    for picture in (plots.plot_model(rules, data), plots.plot_evaluation(evaluate(rules, data))):
        written = set(texts(picture))
        assert {"$\\frac{$", "_a", "\\x1b[31m"} <= written
        assert {"故障", "\\u6545\\u969c"} & written
    assert "$v_{$" in texts(plots.plot_importance(rules, data))
    assert "$v_{$" in texts(plots.plot_explanation(rules.explain(data.X[0])))


def test_the_confusion_matrix_has_actual_rows_and_a_column_for_no_class():
    rules = RuleSet(["a", "b"], [Rule(PointLe("x", 0, 0), [1, -1])])
    [axes] = plots.plot_confusion(evaluate(rules, [[1], [1], [np.nan]], ["a", "a", "b"])).axes
    assert {text.get_position(): text.get_text() for text in axes.texts if text.get_text() != "0"} == {
        (1, 0): "2",
        (2, 1): "1",
    }
    assert [label.get_text() for label in axes.get_xticklabels()] == ["a", "b", "(no class)"]


def test_curves_show_the_figures_of_the_evaluation(pump_rules, pumps):
    result = evaluate(pump_rules, pumps)
    assert (
        list(plots.plot_roc(result).axes[0].lines[1].get_ydata())
        == result.per_class["ok"].roc.true_positive_rate
    )
    lines = plots.plot_share_seen({"one": result, "two": result}).axes[0].lines
    assert [list(line.get_ydata()) for line in lines] == [
        [prefix.accuracy for prefix in result.by_share_seen]
    ] * 2


def test_many_classes_name_the_worst_curves():
    rules = RuleSet(range(25), [Rule(PointLe("x", 0, 0), np.arange(25) / 10)])
    result = evaluate(rules, np.random.default_rng(0).normal(size=(50, 2)), np.arange(50) % 25)
    assert "20 others, no worse" in texts(plots.plot_evaluation(result))


@pytest.mark.parametrize("shape", [(1, 30), (3, 30), (9, 30), (4, 1), (70, 1)])
def test_given_importances_are_drawn(shape):
    written = texts(plots.plot_importance(importances=np.random.default_rng(0).normal(size=shape)))
    assert "importance" in written
    assert sum(text.startswith("x") for text in written) == min(shape[0], 40)


def test_importances_of_the_wrong_shape_are_refused(pump_rules):
    with pytest.raises(IlpboostError, match=r"shape \(2, n_points\)"):
        plots.plot_importance(pump_rules, importances=np.ones((3, 5)))


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_the_extension_picks_the_format(tmp_path, name, start):
    plots.plot_importance(importances=[1, 2]).save(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path = tmp_path / "a.svg"
    path.write_text("old")
    picture = plots.plot_importance(importances=[1, 2])
    picture.text(0, 0, "$\\frac{$")
    with pytest.raises(ValueError, match="frac"):
        picture.save(path)
    with pytest.raises(IlpboostError, match=r"ends in \.png"):
        picture.save(tmp_path / "a.txt")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_notebook_gets_a_png_without_pyplot():
    code = (
        "import sys; from ilpboost.report import plots;"
        "png = plots.plot_importance(importances=[1, 2])._repr_png_();"
        "print(png[1:4], 'matplotlib.pyplot' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "b'PNG' False\n"
    )
