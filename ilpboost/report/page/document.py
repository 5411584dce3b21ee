"""Putting the page together."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from ilpboost.arrays import Floats
from ilpboost.errors import IlpboostError
from ilpboost.explain.description import signs_of, what_it_reads
from ilpboost.explain.explanation import Explanation
from ilpboost.explain.wording import timeline_of
from ilpboost.files import FilePath, check_writable, write_text
from ilpboost.limits import ALWAYS
from ilpboost.model.model import Model
from ilpboost.prose import class_name, counted, listed, plain_name
from ilpboost.report import plots
from ilpboost.report.arguments import rules_of
from ilpboost.report.evaluation import evaluate
from ilpboost.report.importance import importance
from ilpboost.report.metrics import Evaluation
from ilpboost.report.page.exhibits import JudgedExamples, shown_classes
from ilpboost.report.plots.alarm_timeline import chosen_logs
from ilpboost.report.plots.canvas import embedded
from ilpboost.report.plots.examples import Line, keyed, plot_marks, short_weight
from ilpboost.spelling import decimal, printable

_N_RIGHT, _N_MISTAKES = 2, 4
_N_TIMELINES, _TIMELINES_ON_A_SHEET = 18, 6
_MOST_TABLE_TEXT = 200_000  # characters; a forest has millions


class Decision(NamedTuple):
    name: str
    actual: str
    given: str
    explanation: Explanation
    lines: list[tuple[str, list[Line]]]
    footnotes: list[str]
    picture: str


def write_report(
    model: Any, X: Any, path: FilePath, y: Any = None, *, title: str | None = None, source: str | None = None
) -> None:
    """Write one self-contained HTML page on a model: its input, its signs, its results and its mistakes.

    Args:
        model: A `RuleSet` or a fitted estimator.
        X: Labelled examples that the model was not learned from. A `Dataset` may stand for both X and y.
        path: A file that ends in .html. It is written whole or not at all.
        y: The labels.
        title: The name of the model on the page; by default its own, if it has one.
        source: The name of the data on the page.
    """
    check_page_path(path)
    rules = rules_of(model)
    result, cases, signs = evaluate(rules, X, y), JudgedExamples(rules, X, y), signs_of(rules)
    has_means = not rules.window and rules.horizon > 1
    table = str(rules)
    page = _template().render(
        title=printable(title or rules.name or "A model"),
        source=source and printable(source),
        rules=rules,
        reads=what_it_reads(rules),
        noun=cases.noun,
        inputs=inputs_of(rules, importance(rules, cases.data).sum(axis=1)),
        expectations=list(expectations(rules)),
        signs=signs,
        means=has_means and embedded(plots.plot_model(rules, X, y, strongest=0)),
        classes=list(shown_classes(cases, signs)),
        result=result,
        figures=[embedded(picture) for picture in _figures(result)],
        timelines=[embedded(picture) for picture in _timelines(result)],
        right=[_decision(cases, row) for row in _right(cases)],
        mistakes=[_decision(cases, row) for row in cases.worst(_N_MISTAKES)],
        table=table if len(table) <= _MOST_TABLE_TEXT else None,
    )
    write_text(path, page)


def check_page_path(path: FilePath) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise IlpboostError(f"{path}: a report's name ends in .html")
    check_writable(path)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (class_name, counted, listed, percent, plain_name, short_weight)
    environment.filters.update({each.__name__: each for each in filters})
    return environment.get_template("page.html.jinja")


def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return "-"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"


def _figures(result: Evaluation) -> Iterator[plots.Picture]:
    yield from (plots.plot_confusion(result), plots.plot_roc(result))
    if result.by_share_seen:
        yield plots.plot_share_seen(result)


def _timelines(result: Evaluation) -> Iterator[plots.Picture]:
    """Several pictures, since a printer would cut through a tall one."""
    names = [str(log.name) for log in chosen_logs(result.events, most=_N_TIMELINES)] if result.events else []
    for first in range(0, len(names), _TIMELINES_ON_A_SHEET):
        yield plots.plot_timeline(result, names[first : first + _TIMELINES_ON_A_SHEET])


def _right(cases: JudgedExamples) -> list[int]:
    """A typical right decision for each of the commonest classes, with alarms before the normal class."""
    right = cases.predicted == cases.actual
    classes = np.argsort(-np.bincount(cases.actual[right]), kind="stable").tolist()
    classes.sort(key=lambda index: cases.classes[index] == cases.rules.normal)
    rows = (cases.typical(right & (cases.actual == index)) for index in classes)
    return [row for row in rows if row is not None][:_N_RIGHT]


def _decision(cases: JudgedExamples, row: int) -> Decision:
    one = cases.data[row]
    explanation = cases.rules.explain(one)
    # The heaviest rules often hold in both classes, and then say nothing of why this example differs.
    rival = -1 if explanation.runner_up is None else cases.classes.index(explanation.runner_up)
    other = cases.typical((cases.actual == rival) & (cases.predicted == rival), cases.logs == cases.logs[row])
    sections = explanation.sections(unlike=None if other is None else cases.rules.explain(cases.data[other]))
    lines = keyed(sections)
    return Decision(
        name=plain_name(str(one.ids[0])),
        actual=class_name(cases.classes[cases.actual[row]]),
        given="no class" if explanation.winner is None else class_name(explanation.winner),
        explanation=explanation,
        lines=lines,
        footnotes=explanation.footnotes(sections),
        picture=embedded(plot_marks(explanation, lines)),
    )


class Input(NamedTuple):
    """A variable that the rules read. share: its part of the importance."""

    name: str
    share: float
    values: str
    gaps: str


def inputs_of(model: Model, shares: Floats) -> list[Input]:
    """The most important first. shares: one for each of the model's variables."""
    inputs = [
        Input(plain_name(name), share, _values(model, name), _gaps(model, name))
        for name, share in zip(model.variables, shares.tolist(), strict=True)
        if name in model.used_variables
    ]
    return sorted(inputs, key=lambda each: -each.share)


def expectations(model: Model) -> Iterator[str]:
    """Sentences on the shape of the data, and on how it is read."""
    timeline = timeline_of(model)
    spacing = f", {decimal(model.step)} apart in time" if model.step else ""
    if timeline.seconds or timeline.unit != "point":
        spacing = f", one every {timeline.spacing}"
    if model.window:
        yield (
            f"The model follows a log. At each step it judges a window, which is the latest "
            f"{counted(model.window, 'point')}{spacing}."
        )
    elif model.horizon > 1:
        yield f"An example is a series of points{spacing}. The rules read positions 0 to {model.horizon - 1}."
    else:
        yield "An example has one value for each variable."
    if model.normal is not None:
        change = f"after {counted(model.confirm, 'window')} in a row" if model.confirm > 1 else "at once"
        yield f"Anything but {class_name(model.normal)} is an alarm. An alarm starts or ends {change}."
    yield "Where missing readings leave too little evidence, the model gives no class."
    if unused := [plain_name(name) for name in model.variables if name not in model.used_variables]:
        yield f"No rule reads {listed(unused, 'or')}."
    if flags := [f"{name}={', '.join(texts)}" for name, texts in model.inputs.flags.items()]:
        yield printable(f"Files are read with the options that training had: {listed(flags)}.")


def _values(model: Model, name: str) -> str:
    if name in model.states:
        return listed([plain_name(word) for word in model.states[name]], "or")
    known = model.inputs.ranges.get(name)
    return "not recorded" if known is None else f"{known.low:.5g} to {known.high:.5g}"


def _gaps(model: Model, name: str) -> str:
    remarks = ["may be absent"] * (name in model.optional)
    if hold := model.holds.get(name):
        length = "until the next" if hold == ALWAYS else f"for up to {timeline_of(model).length(hold)}"
        remarks.append(f"a reading stands {length}")
    return "; ".join(remarks)
