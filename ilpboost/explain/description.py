"""A model in words: its units of time, its signs and bands, and the layout that explanations share."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from ilpboost.arrays import Floats
from ilpboost.data.layout import Layout
from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Condition, Conjunction
from ilpboost.logic.findings import Example, Finding
from ilpboost.logic.moving import Mean, Slope
from ilpboost.logic.regions import Between
from ilpboost.logic.signals import Absolute, Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.model.firing import is_band
from ilpboost.model.model import Model
from ilpboost.model.rules import AnyRule, Split
from ilpboost.prose import class_name, counted, listed, number_words, plain_name, table
from ilpboost.sizes import whole
from ilpboost.spelling import Label, labels_text, printable, weight_text
from ilpboost.time_base import seconds_in

# A time column by one of these names counts something. Any other name may be no unit at all.
_COUNTED = ("cycle", "frame", "sample", "scan", "revolution", "month", "year")

_MOST_FINDINGS = 12  # with many gaps an example visits most of a tree

STRONGEST = 5
_MOST_VARIABLES = 8
_BAND_COLUMNS = ["level", "quick level", "roughness"]
_FEWEST_BANDS = 4  # fewer read better as sentences


def timeline_of(model: Model, layout: Layout | None = None, n_points: int | None = None) -> Timeline:
    """For what the model looks for, or given the layout and length of one example, for what happened."""
    step = model.step or (layout.step if layout else None)
    timeline = Timeline(
        n_points=max(n_points or model.window or 1, model.horizon),
        now=model.window - 1 if model.window and n_points in (None, model.window) else None,
        layout=layout or Layout(),
        past=layout is not None,
    )
    column = model.inputs.time_unit or timeline.layout.time_unit
    if timeline.is_clock:
        return replace(timeline, seconds=step)
    if column and step:
        if not math.isnan(seconds := seconds_in(f"1{column}")):
            return replace(timeline, seconds=step * seconds)
        unit = column.lower().removesuffix("s")
        return replace(timeline, unit=unit) if unit in _COUNTED and step == 1 else timeline
    # A step is in seconds, but one of 1 in a model that records nothing may as well count rows.
    is_duration = model.window and not timeline.is_timed and (step != 1 or model.inputs.ranges)
    return replace(timeline, seconds=step) if is_duration else timeline


def example_of(model: Model, values: Floats, layout: Layout) -> Example:
    """values: one aligned example, (n_variables, n_points)."""
    return Example(values, model.columns, model.regions, timeline_of(model, layout, values.shape[1]))


class Entry(NamedTuple):
    """tag: what stands before it, such as a weight. remark: its text, or an aside to its findings.

    is_drawn: whether a picture has room for the marks of its findings.
    """

    tag: str
    remark: str
    findings: Sequence[Finding] = ()
    is_drawn: bool = True

    def lines(self, most: int = _MOST_FINDINGS) -> list[str]:
        """A line for each of the first findings, and one for the rest. The remark ends the last."""
        lines = ["and " * bool(index) + each.sentence for index, each in enumerate(self.findings[:most])]
        if len(self.findings) > most:
            lines.append(f"and {counted(len(self.findings) - most, 'more test')}")
        if not lines:
            return [self.remark]
        return [*lines[:-1], f"{lines[-1]} [{self.remark}]"] if self.remark else lines


class Section(NamedTuple):
    heading: str
    entries: Sequence[Entry]


def glossary(signals: Iterable[Signal], timeline: Timeline) -> list[str]:
    """What the words for some signals mean."""
    meanings = (sentence for signal in dict.fromkeys(signals) for sentence in signal.glossary(timeline))
    return list(dict.fromkeys(meanings))


def laid_out(opening: Sequence[str], sections: Sequence[Section], closing: Sequence[str], width: int) -> str:
    """Text in lines of about `width`."""
    room = max((cell_len(entry.tag) for section in sections for entry in section.entries), default=0)
    paragraphs = [[_wrapped(line, "", "", width) for line in opening]]
    for heading, entries in sections:
        paragraphs.append([f"{heading}:"])
        for entry in entries:
            margin = " " * (room + 4 if room else 2)
            start = f"{' ' * (room - cell_len(entry.tag) + 2)}{entry.tag}  " if room else margin
            for index, line in enumerate(entry.lines()):
                paragraphs[-1].append(_wrapped(line, margin if index else start, f"{margin}  ", width))
    paragraphs.append([_wrapped(line, "", "", width) for line in closing])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _wrapped(line: str, first: str, later: str, width: int) -> str:
    return textwrap.fill(
        line,
        max(width, len(later) + 30),
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )


class Sign(NamedTuple):
    """A condition that speaks for a class where it is true. tag: its strength, as it is shown."""

    condition: Condition
    strength: float
    tag: str
    comment: str


class Signs(NamedTuple):
    """by_class: strongest first. reading: how the signs give a class.

    are_weighed: whether many add up, or a single one decides.
    otherwise: for a model of clauses, the class that needs none.
    """

    by_class: dict[Label, list[Sign]]
    reading: str
    are_weighed: bool = False
    otherwise: Label | None = None


def signs_of(model: Model) -> Signs:
    by_class: dict[Label, list[Sign]] = {label: [] for label in model.classes}
    if model.clauses:
        for number, clause in enumerate(model.clauses, start=1):
            by_class[clause.label].append(Sign(clause.condition, 1, f"{number}.", clause.comment.text))
        return Signs(by_class, "The first class with a sign that holds wins.", otherwise=model.otherwise)
    if len(model.rules) == 1 and isinstance(tree := model.rules[0], Split):
        for path in tree.paths():
            comment = joined_comments(split for split, _ in path.turns)
            sign = Sign(Conjunction.of(path.tests), path.share, f"{path.share:.0%}", comment)
            by_class[model.classes[np.argmax(np.add(path.weights, model.bias))]].append(sign)
        reading = "One sign is enough for its class. Each has its share of the training examples."
        return Signs(_sorted(by_class), reading)
    reading = (
        "Each sign counts for its class where it holds and against it where it fails, by its weight. "
        "The class with the highest total wins."
    )
    if model.is_sparse:
        for label, sign in _own_signs(model):
            by_class[label].append(sign)
        starts = [
            f"{weight_text(bias)} for {class_name(label)}"
            for label, bias in zip(model.classes, model.bias, strict=True)
        ]
        reading += f" The totals start at {listed(starts)}." * any(model.bias)
        return Signs(_sorted(by_class), reading, are_weighed=True)
    for condition, (swing, comment) in _swings(model).items():
        # Half of the swing, since a rule adds its weights when it is true and takes them away when false.
        leads = (swing - swing.mean()) * len(swing) / max(len(swing) - 1, 1) / 2
        for label, lead in zip(model.classes, leads.tolist(), strict=True):
            if abs(lead) > 1e-9:
                tag = format(abs(lead), ".2f" if abs(lead) >= 0.01 else ".1g")
                by_class[label].append(Sign(condition if lead > 0 else ~condition, abs(lead), tag, comment))
    return Signs(_sorted(by_class), reading, are_weighed=True)


def _own_signs(model: Model) -> Iterator[tuple[Label, Sign]]:
    """With the weights as they are written. Of two classes, what is against one is for the other."""
    for rule in model.weighted:
        for index, weight in enumerate(next(rule.vectors())):
            condition, label = rule.condition, model.classes[index]
            if weight < 0 and len(model.classes) == 2:
                label = model.classes[1 - index]
            elif weight < 0:
                condition = ~condition
            if weight:
                tag = f"{abs(weight):.2f}" if round(weight, 2) == weight else weight_text(abs(weight))
                yield label, Sign(condition, abs(weight), tag, rule.comment.text)


def _sorted(by_class: dict[Label, list[Sign]]) -> dict[Label, list[Sign]]:
    return {label: sorted(signs, key=lambda sign: -sign.strength) for label, signs in by_class.items()}


def joined_comments(nodes: Iterable[AnyRule]) -> str:
    return "; ".join(node.comment.text for node in nodes if node.comment.text)


def _swings(model: Model) -> dict[Condition, tuple[Floats, str]]:
    """For each condition, the scores where it is true less those where it is false, and its comment."""
    swings: dict[Condition, tuple[Floats, str]] = {}
    for node, reach in (each for rule in model.weighted for each in rule.reaches(lambda split: split.share)):
        condition, sign = (~node.condition, -1) if node.condition.negated else (node.condition, 1)
        earlier, comment = swings.get(condition, (0, ""))
        swings[condition] = earlier + sign * reach * node.swing, comment or node.comment.text
    return swings


class Bands(NamedTuple):
    """A model of limits as a table, with the bands of each sensor in a row.

    rows: with the headings first. conditions: those of the clauses in it. signals: those of its rows.
    """

    rows: list[list[str]]
    conditions: set[Condition]
    signals: list[Signal]
    legend: str


def bands_of(model: Model, timeline: Timeline) -> Bands | None:
    """For a model with one class of clauses, most of which say that a signal is now outside a band."""
    cells: dict[tuple[Signal, str], dict[str, str]] = {}
    conditions = set()
    for clause in sorted(model.clauses, key=lambda each: -each.condition.literals[-1].signal.first):
        *modes, band = Conjunction.split(clause.condition)
        if is_band(band) and isinstance(band.region, Between) and band.begin == model.now:
            signal = band.signal.base if isinstance(band.signal, Mean) else band.signal
            places = _BAND_COLUMNS[:2]  # the widest average comes first
            if isinstance(signal, Absolute) and isinstance(signal.base, Slope):
                signal, places = signal.base.base, _BAND_COLUMNS[2:]
            mode = " and ".join(each.words(timeline, model.regions) for each in modes)
            row = cells.setdefault((signal, mode), {})
            if free := [place for place in places if place not in row]:
                row[free[0]] = f"{number_words(band.region.low)} to {number_words(band.region.high)}"
                conditions.add(clause.condition)
    if len(model.classes) != 2 or len(conditions) < max(_FEWEST_BANDS, len(model.clauses) / 2):
        return None
    signals = sorted(
        dict.fromkeys(signal for signal, _ in cells),
        key=lambda each: (model.variables.index(each.variables[0]), len(each.variables)),
    )
    columns = [name for name in _BAND_COLUMNS if any(name in row for row in cells.values())]
    rows = [["sensor", *columns]]
    for signal in signals:
        name, (first, *others) = signal.words(timeline), map(plain_name, signal.variables)
        name = f"{first} follows {listed(others)} ({name})" if others else name
        modes_of = sorted(mode for each, mode in cells if each == signal and mode)
        for mode in ["", *modes_of]:
            row = cells.get((signal, mode), {})
            rows.append([f"  while {mode}" if mode else name, *(row.get(each, "") for each in columns)])
    legend = (
        "A level is the widest average of a signal that has a band, and a quick level is a narrower one. "
        "Roughness is the average size of its changes."
    )
    return Bands(rows, conditions, signals, legend)


class Description(str):
    """Text that a notebook or a Python prompt shows as it is, and not in quotes."""

    __repr__ = str.__str__


def how_many(model: Model, strongest: int | None, what: str) -> int:
    """To spell out. Unless the user says, that is a few of a long model, and all of a sparse one."""
    usual = len(model.rules) if model.is_sparse else STRONGEST
    return usual if strongest is None else whole(strongest, f"the number of {what}")


def check_class(model: Model, label: Label) -> None:
    if label not in model.classes:
        raise ModelError(f"{label!r} is no class; the classes are {labels_text(model.classes)}")


def describe(model: Model, label: Label | None, strongest: int | None, width: int) -> Description:
    if label is not None:
        check_class(model, label)
    signs, timeline = signs_of(model), timeline_of(model)
    # A clause that is left out would give a false idea of the model.
    most = how_many(model, strongest, "signs") if signs.otherwise is None else None
    bands = bands_of(model, timeline) if label in (None, model.classes[0]) else None
    sections, signals = [], [*bands.signals] if bands else []
    for each, own in signs.by_class.items():
        if label is not None and each != label:
            continue
        entries = []
        if bands and each == model.classes[0]:
            own = [sign for sign in own if sign.condition not in bands.conditions]
        for condition, _, tag, comment in own[:most]:
            entries.append(Entry(tag, _commented(condition.words(timeline, model.regions), comment)))
            signals += [literal.signal for literal in condition.literals]
        if rest := len(own) - len(entries):
            entries.append(
                Entry("", f"and {counted(rest, 'weaker sign' if signs.are_weighed else 'rarer sign')}")
            )
        if bands and each == model.classes[0]:
            entries.insert(0, Entry("-", f"a signal leaves its band in the table below. {bands.legend}"))
        if each == signs.otherwise:
            entries.append(Entry("-", "no sign of another class holds"))
        sections.append(Section(f"Signs of {class_title(model, each)}", entries or [Entry("-", "none")]))
        if clears := [Entry("-", words) for words in clearing(model, each)]:
            sections.append(Section(f"Once raised, {class_name(each)} stands until", clears))
            signals += [one.signal for c in model.clears if c.label == each for one in c.condition.literals]
    opening = [f"Warning: {printable(warning)}" for warning in model.warnings]
    opening.append(f"{what_it_reads(model)} {signs.reading}")
    paragraphs = [laid_out(opening, sections, [], width), table(bands.rows) if bands else ""]
    paragraphs.append(laid_out(glossary(signals, timeline), [], [], width))
    return Description("\n\n".join(filter(None, paragraphs)))


def clearing(model: Model, label: Label) -> list[str]:
    """Each way in which a class's deadband ends."""
    timeline, own = timeline_of(model), [each for each in model.clears if each.label == label]
    return [
        "or " * bool(place) + _commented(each.condition.words(timeline, model.regions), each.comment.text)
        for place, each in enumerate(own)
    ]


def _commented(words: str, comment: str) -> str:
    return f"{words} [{comment}]" if comment else words


def class_title(model: Model, label: Label) -> str:
    name = class_name(label)
    return f"{name} (normal)" if label == model.normal and label != "normal" else name


def what_it_reads(model: Model) -> str:
    timeline, names = timeline_of(model), [plain_name(name) for name in model.used_variables]
    read = listed(names) if 0 < len(names) <= _MOST_VARIABLES else counted(len(names), "variable")
    if model.window:
        read += timeline.during(0, model.window - 1).replace(" in ", " over ", 1)
    return f"The model reads {read}."
