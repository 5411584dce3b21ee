"""The report page: one HTML file that shows a reviewer what a model looks for, and how it did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from ilpboost.arrays import Bools, Floats, Ints, Truths
from ilpboost.data.dataset import Dataset
from ilpboost.errors import IlpboostError
from ilpboost.explain import description
from ilpboost.explain.description import Sign, Signs, bands_of, example_of, glossary, timeline_of
from ilpboost.explain.explanation import Explanation
from ilpboost.files import FilePath, check_writable, write_text
from ilpboost.logic.conditions import Condition
from ilpboost.logic.findings import Example
from ilpboost.logic.signals import Signal
from ilpboost.logic.truth import truth_table
from ilpboost.model.alignment import aligned, blocks
from ilpboost.model.model import Model
from ilpboost.model.state import NO_CLASS
from ilpboost.prose import class_name, counted, listed, plain_name
from ilpboost.report import plots
from ilpboost.report.arguments import classes_with, indices_of, labels_of
from ilpboost.report.evaluation import evaluate
from ilpboost.report.events import share_text, whole_logs
from ilpboost.report.importance import importance
from ilpboost.report.metrics import Evaluation
from ilpboost.report.plots.alarm_timeline import chosen_logs
from ilpboost.report.plots.canvas import embedded
from ilpboost.report.plots.examples import Line, Side, keyed, plot_marks, plot_sign, short_weight
from ilpboost.ruleset import RuleSet, rules_of
from ilpboost.sizes import ALWAYS
from ilpboost.spelling import Label, decimal, printable

_N_RIGHT, _N_MISTAKES = 2, 4
_N_TIMELINES, _TIMELINES_ON_A_SHEET = 18, 6
_MOST_TABLE_TEXT = 200_000  # characters; a forest has millions

_MOST_WINDOWS = 20_000

_N_PICTURES = 72  # in all, which bounds the size of the page
_N_CANDIDATES = 100  # of a class's signs, by weight
_N_SIGNS, _N_LIMITS = 4, 12
_N_BEHIND = 10


class JudgedExamples:
    """Classes are indices into `classes`, or NO_CLASS. Logs are cut at every step, unless they are long.

    leads: by how much each example's own class is ahead of the best other, which is negative in a mistake.
    """

    def __init__(self, rules: RuleSet, X: Any, y: Any) -> None:
        self.rules, self.data = rules, X if isinstance(X, Dataset) else Dataset(X)
        if rules.window and whole_logs(X, y):
            self.data, y = X.with_stride(-(-sum(map(len, X.logs)) // _MOST_WINDOWS)), None
        labels = labels_of(self.data, y, rules)
        self.classes = classes_with(rules.classes, labels)
        self.actual = indices_of(labels, self.classes)
        self.predicted, self.leads = np.zeros((2, len(labels)), dtype=np.int64)
        for rows, values in blocks(rules, self.data):
            scores, _, classified, _ = rules.scorer.judge(values)
            self.predicted[rows] = np.where(classified, scores.argmax(axis=1), NO_CLASS)
            own = self.actual[rows, None] == np.arange(scores.shape[1])
            raised = scores - scores.min(axis=1, keepdims=True)
            self.leads[rows] = (raised * own).max(axis=1) - (raised * ~own).max(axis=1)

    @property
    def noun(self) -> str:
        return "window" if self.rules.window else "example"

    @property
    def logs(self) -> Ints:
        """The number of each window's log. Any other example counts as a log of its own."""
        places = self.data.layout.places
        return np.arange(len(self.data)) if places is None else places[:, 0]

    def truths(self, conditions: Sequence[Condition]) -> Truths:
        rules = self.rules
        return truth_table(conditions, aligned(rules, self.data), rules.columns, rules.regions)

    def example(self, row: int) -> Example:
        """Without its time stamps, so that examples from different days can share an axis."""
        batch = aligned(self.rules, self.data[row])
        return example_of(self.rules, batch.dense()[0], replace(batch.layout, starts=None))

    @cached_property
    def are_plain(self) -> Bools:
        """Where an example has one label throughout. A window that a fault has just entered shows little."""
        plain, places = np.ones(len(self.data), dtype=bool), self.data.layout.places
        for number, log in enumerate(self.data.logs):
            if places is not None and (labels := log.standing_labels()) is not None:
                stretches = np.cumsum(np.append(False, labels[1:] != labels[:-1]))
                firsts = places[own := places[:, 0] == number, 1]
                plain[own] = stretches[firsts.clip(0)] == stretches[firsts + self.data.n_points - 1]
        return plain

    def typical(self, among: Bools, *preferred: Bools) -> int | None:
        """Of some examples, the one whose lead is the median. Those that are plain and right go first."""
        for wanted in (self.are_plain, self.predicted == self.actual, *preferred):
            among = among & wanted if (among & wanted).any() else among
        rows = np.flatnonzero(among)
        return int(rows[np.argsort(self.leads[rows], kind="stable")[len(rows) // 2]]) if len(rows) else None

    def worst(self, most: int) -> list[int]:
        """The surest mistakes, with one of each kind before a second, and no two of a kind from one log."""
        wrong = np.flatnonzero(self.predicted != self.actual)
        wrong = wrong[np.lexsort((self.leads[wrong], ~self.are_plain[wrong]))]
        silent = self.predicted[wrong] == NO_CLASS
        kinds = np.column_stack([self.actual[wrong], self.predicted[wrong]])
        sources = np.column_stack([kinds, self.logs[wrong]])
        kinds[silent], sources[silent] = NO_CLASS, NO_CLASS  # one of those with no class stands for all
        firsts = np.concatenate([_firsts(kinds), _firsts(sources)])
        return list(dict.fromkeys(wrong[firsts].tolist()))[:most]


def _firsts(rows: Ints) -> Ints:
    return np.sort(np.unique(rows, axis=0, return_index=True)[1])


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
    result, cases, signs = evaluate(rules, X, y), JudgedExamples(rules, X, y), description.signs_of(rules)
    has_means = not rules.window and rules.horizon > 1
    table = str(rules)
    page = _template().render(
        title=printable(title or rules.name or "A model"),
        source=source and printable(source),
        rules=rules,
        reads=description.what_it_reads(rules),
        noun=cases.noun,
        inputs=inputs_of(rules, importance(rules, cases.data).sum(axis=1)),
        expectations=list(expectations(rules)),
        signs=signs,
        bands=bands_of(rules, timeline_of(rules)),
        means=has_means and embedded(plots.plot_model(rules, X, y, strongest=0)),
        classes=list(shown_classes(cases, signs)),
        result=result,
        figures=[embedded(picture) for picture in _figures(result, rules)],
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
    filters = (class_name, counted, listed, plain_name, share_text, short_weight)
    environment.filters.update(
        {each.__name__: each for each in filters}, percent=partial(share_text, decimals=0)
    )
    return environment.get_template("page.html.jinja")


def _figures(result: Evaluation, rules: Model) -> Iterator[plots.Picture]:
    yield plots.plot_confusion(result)
    if not rules.clauses:  # which have no probabilities to rank by
        yield plots.plot_roc(result)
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
    if held := [class_name(label) for label in dict.fromkeys(each.label for each in model.clears)]:
        yield f"But an alarm of {listed(held, 'or')} has a deadband, and stands until it has cleared."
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


class ShownSign(NamedTuple):
    """inside and outside: the share of the class, and of the others, in which it holds, if there are any."""

    sign: Sign
    words: str
    glossary: list[str]
    inside: float | None
    outside: float | None
    picture: str | None


class ShownClass(NamedTuple):
    name: str
    title: str
    signs: list[ShownSign]
    n_more: int
    is_otherwise: bool
    clearing: list[str]


def shown_classes(cases: JudgedExamples, signs: Signs) -> Iterator[ShownClass]:
    """The normal class comes last, since a reader of an alarm wants to know what sets it off."""
    rules, timeline, pictures = cases.rules, timeline_of(cases.rules), _Pictures(cases)
    n_pictures = int(np.clip(_N_PICTURES // len(rules.classes), 1, 4))
    for label in sorted(rules.classes, key=lambda label: label == rules.normal):
        own, shown = cases.actual == cases.classes.index(label), []
        for place, (sign, truths) in enumerate(_chosen(cases, signs, label, own)):
            each = ShownSign(
                sign=sign,
                words=sign.condition.words(timeline, rules.regions),
                glossary=glossary((literal.signal for literal in sign.condition.literals), timeline),
                inside=_share(truths[own] > 0),
                outside=_share(truths[~own] > 0),
                picture=pictures.of(sign, truths, own) if place < n_pictures else None,
            )
            shown.append(each)
        n_more = len(signs.by_class[label]) - len(shown)
        name, title = class_name(label), description.class_title(rules, label)
        yield ShownClass(
            name, title, shown, n_more, label == signs.otherwise, description.clearing(rules, label)
        )


def _chosen(cases: JudgedExamples, signs: Signs, label: Label, own: Bools) -> list[tuple[Sign, Truths]]:
    """The weighed signs that add most to the class's lead, a tree's commonest leaves, or all of a few.

    Limits have a table, so of those only the ones that broke most often are chosen.
    """
    is_short = signs.otherwise is not None or cases.rules.is_sparse
    candidates = signs.by_class[label][: None if is_short else _N_CANDIDATES]
    found = list(zip(candidates, cases.truths([sign.condition for sign in candidates]), strict=True))
    if bands_of(cases.rules, timeline_of(cases.rules)):
        broken = [each for each in found if (each[1] > 0).any()]
        return sorted(broken, key=lambda each: -np.sum(each[1] > 0))[:_N_LIMITS]
    if is_short:
        return found
    if signs.are_weighed and own.any() and not own.all():
        found.sort(key=lambda each: each[0].strength * (each[1][~own].mean() - each[1][own].mean()))
        found = _distinct(found)
    return found[:_N_SIGNS]


def _distinct(found: list[tuple[Sign, Truths]]) -> list[tuple[Sign, Truths]]:
    """Without a third sign on one signal, or a second that holds in nearly the same examples."""
    kept: list[tuple[Sign, Truths]] = []
    earlier: dict[frozenset[Signal], list[Bools]] = {}
    for sign, truths in found:
        alike = earlier.setdefault(frozenset(each.signal for each in sign.condition.literals), [])
        holds = truths > 0
        if len(alike) < 2 and all(np.sum(holds & other) < 0.9 * np.sum(holds | other) for other in alike):
            kept.append((sign, truths))
            alike.append(holds)
    return kept


class _Pictures:
    def __init__(self, cases: JudgedExamples) -> None:
        self._cases, self._example, self._n_left = cases, cache(cases.example), _N_PICTURES

    def of(self, sign: Sign, truths: Truths, own: Bools) -> str | None:
        """An example of the class in which the sign holds, and one of another class in which it fails."""
        cases, failing = self._cases, ~own & (truths < 0)
        holding = cases.typical(own & (truths > 0))
        # The same machine at another time makes the fairest contrast, and then the commonest class.
        same_log = cases.logs == (-1 if holding is None else cases.logs[holding])
        commonest = cases.actual == np.bincount(cases.actual[failing], minlength=1).argmax()
        rows = {"holds": holding, "fails": cases.typical(failing, same_log, commonest)}
        sides = [self._side(verb, row) for verb, row in rows.items() if row is not None]
        if not sides or not self._n_left:
            return None
        self._n_left -= 1
        return embedded(plot_sign(sign.condition, sides, bool(cases.rules.clauses)))

    def _side(self, verb: str, row: int) -> Side:
        cases = self._cases
        peers = np.flatnonzero(
            (cases.actual == cases.actual[row]) & (cases.are_plain == cases.are_plain[row])
        )
        behind = [self._example(each) for each in peers[:: -(-len(peers) // _N_BEHIND)].tolist()]
        return Side(f"It {verb}: {class_name(cases.classes[cases.actual[row]])}", self._example(row), behind)


def _share(holds: Bools) -> float | None:
    return float(holds.mean()) if len(holds) else None
