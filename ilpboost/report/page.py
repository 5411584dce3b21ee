"""The report page: one HTML file that shows a reviewer what a model looks for, and how it did.

This module gathers the page's parts, and page.html.jinja lays them out. Pictures are embedded in the page.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from ilpboost.arrays import Floats
from ilpboost.errors import IlpboostError
from ilpboost.explain.bands import HEADINGS, Bands, bands_of
from ilpboost.explain.description import timeline_of, what_it_reads
from ilpboost.explain.explanation import Explanation
from ilpboost.explain.sections import alarm_name
from ilpboost.explain.signs import signs_of
from ilpboost.files import FilePath, check_writable, write_text
from ilpboost.model.inputs import Rest
from ilpboost.model.model import Model
from ilpboost.prose import class_name, counted, listed, plain_name
from ilpboost.report import plots
from ilpboost.report.evaluation import evaluate
from ilpboost.report.events import share_text
from ilpboost.report.importance import importance
from ilpboost.report.metrics import Evaluation
from ilpboost.report.page_examples import JudgedExamples
from ilpboost.report.page_signs import shown_classes
from ilpboost.report.plots.alarm_timeline import chosen_logs
from ilpboost.report.plots.canvas import embedded
from ilpboost.report.plots.examples import Line, keyed, plot_marks, short_weight
from ilpboost.report.plots.sensors import plot_sensors
from ilpboost.ruleset import rules_of
from ilpboost.sizes import ALWAYS
from ilpboost.spelling import decimal, printable

_N_RIGHT = 2  # right decisions that are explained, which take about a printed sheet
_N_MISTAKES = 4  # wrong ones, from which there is more to learn
_MOST_TIMELINES = 18  # which bounds the size of the page
_TIMELINES_ON_A_SHEET = 6  # as many as a printer fits on one
_MOST_NAMED_ALARMS = 4  # in a sentence
_MOST_SENSORS = 60  # that are drawn against their bands, which bounds it too
_SENSORS_ON_A_SHEET = 6
_MOST_TABLE_TEXT = 200_000  # characters of the model's table; a forest has millions


class Decision(NamedTuple):
    """One example as the page explains it: its id, its label, the class that it got, and the reasons."""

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
    result = evaluate(rules, X, y)
    cases = JudgedExamples(rules, X, y)
    signs = signs_of(rules)
    has_means = not rules.window and rules.horizon > 1
    table = str(rules)
    bands = bands_of(rules, timeline_of(rules))
    page = _template().render(
        title=printable(title or rules.name or "A model"),
        source=source and printable(source),
        rules=rules,
        reads=what_it_reads(rules),
        noun=cases.noun,
        inputs=inputs_of(rules, importance(rules, cases.data).sum(axis=1)),
        expectations=list(expectations(rules)),
        signs=signs,
        bands=bands,
        band_headings=HEADINGS,
        sensors=[embedded(picture) for picture in _sensor_pictures(bands, result)],
        means=has_means and embedded(plots.plot_model(rules, X, y, strongest=0)),
        classes=list(shown_classes(cases, signs, bands)),
        result=result,
        figures=[embedded(picture) for picture in _figures(result)],
        timelines=[embedded(picture) for picture in _timelines(result)],
        right=[_decision(cases, row) for row in cases.typical_right(_N_RIGHT)],
        mistakes=[_decision(cases, row) for row in cases.worst(_N_MISTAKES)],
        table=table if len(table) <= _MOST_TABLE_TEXT else None,
    )
    write_text(path, page)


def check_page_path(path: FilePath) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise IlpboostError(f"{path}: a report's name ends in .html")
    check_writable(path)


def _template() -> jinja2.Template:
    """The page's template, which escapes all text that is put into it."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (class_name, counted, listed, plain_name, share_text, short_weight)
    environment.filters.update(
        {function.__name__: function for function in filters}, percent=partial(share_text, decimals=0)
    )
    return environment.get_template("page.html.jinja")


def _figures(result: Evaluation) -> Iterator[plots.Picture]:
    yield plots.plot_confusion(result)
    if result.has_probabilities:
        yield plots.plot_roc(result)
    if result.by_share_seen:
        yield plots.plot_share_seen(result)


def _sensor_pictures(bands: Bands | None, result: Evaluation) -> Iterator[plots.Picture]:
    """Each sensor against its band. Of many sensors, those that rang most often are drawn."""
    if bands is None or result.events is None:
        return
    logs = result.events.logs
    n_alarms = Counter(span.alarm.name for log in logs for span in log.alarms)
    rows = [row for row in bands.rows if row.level]
    loudest = sorted(rows, key=lambda row: -n_alarms[row.alarm])[:_MOST_SENSORS]
    rows = [row for row in rows if row in loudest]
    for first in range(0, len(rows), _SENSORS_ON_A_SHEET):
        yield plot_sensors(rows[first : first + _SENSORS_ON_A_SHEET], logs)


def _timelines(result: Evaluation) -> Iterator[plots.Picture]:
    """The timelines of the worst logs. They are several pictures, since a printer would cut a tall one."""
    names = (
        [str(log.name) for log in chosen_logs(result.events, most=_MOST_TIMELINES)] if result.events else []
    )
    for first in range(0, len(names), _TIMELINES_ON_A_SHEET):
        yield plots.plot_timeline(result, names[first : first + _TIMELINES_ON_A_SHEET])


def _decision(cases: JudgedExamples, row: int) -> Decision:
    """Explain one example, by the facts in which it differs from a typical one of the runner-up."""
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
    """A variable that the rules read, its share of the importance, its values, and what happens in a gap."""

    name: str
    share: float
    values: str
    gaps: str


def inputs_of(model: Model, shares: Floats) -> list[Input]:
    """The variables that the rules read, the most important first. `shares` has one for every variable."""
    inputs = [
        Input(plain_name(name), share, _values(model, name), _gaps(model, name))
        for name, share in zip(model.variables, shares.tolist(), strict=True)
        if name in model.used_variables
    ]
    return sorted(inputs, key=lambda variable: -variable.share)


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
    alarms = list(dict.fromkeys(alarm_name(clear.head) for clear in model.clears))
    if len(alarms) > _MOST_NAMED_ALARMS:
        yield f"But {len(alarms)} alarms have a deadband, and stand until they have cleared."
    elif alarms:
        yield f"But an alarm of {listed(alarms, 'or')} has a deadband, and stands until it has cleared."
    if len(model.heads) > 1 and model.window:
        yield "Each alarm begins and ends by itself, so several may stand at once."
    yield "Where missing readings leave too little evidence, the model gives no class."
    if unused := [plain_name(name) for name in model.variables if name not in model.used_variables]:
        yield f"No rule reads {listed(unused, 'or')}."
    # The digest of a learner's comments is recorded among the flags, but says nothing of reading.
    options = {name: texts for name, texts in model.inputs.flags.items() if name != "comments"}
    if flags := [f"{name}={', '.join(texts)}" for name, texts in options.items()]:
        yield printable(f"Files are read with the options that training had: {listed(flags)}.")


def _values(model: Model, name: str) -> str:
    """A variable's words, or its range in training and where it may stay flat without being stuck."""
    if name in model.states:
        return listed([plain_name(word) for word in model.states[name]], "or")
    known = model.inputs.ranges.get(name)
    if known is None:
        return "not recorded"
    values = f"{known.low:.5g} to {known.high:.5g}"
    if rests := model.inputs.rests.get(name):
        return f"{values}; may stay flat at {listed([_rest_text(rest) for rest in rests], 'or')}"
    return f"{values}; may stay flat anywhere" if model.window and not known.varies else values


def _rest_text(rest: Rest) -> str:
    return f"{rest.low:.5g}" if rest.low == rest.high else f"{rest.low:.5g} to {rest.high:.5g}"


def _gaps(model: Model, name: str) -> str:
    """What the model does where a variable has no reading."""
    remarks = ["may be absent"] if name in model.optional else []
    if hold := model.holds.get(name):
        length = "until the next" if hold == ALWAYS else f"for up to {timeline_of(model).length(hold)}"
        remarks.append(f"a reading stands {length}")
    return "; ".join(remarks)
