"""A whole model in words, and the units in which its sentences give times.

A description says what the model reads, and then lists the *signs* of each class, which are the conditions
that speak for it. A clause that is true when a signal leaves its usual range is a *band*, and many bands are
shown as a table. The head of a clause is an *alarm*, such as hot or abnormal(flow). An alarm may have a
*deadband*: `clear` clauses, of which one must be true before it ends.
"""

from dataclasses import replace

from ilpboost.arrays import Floats
from ilpboost.data.layout import Layout
from ilpboost.errors import ModelError
from ilpboost.explain.bands import Bands, bands_of
from ilpboost.explain.sections import Entry, Section, alarm_name, glossary, laid_out, with_aside
from ilpboost.explain.signs import Signs, signs_of
from ilpboost.logic.findings import Example
from ilpboost.logic.signals import Signal
from ilpboost.logic.timeline import Timeline
from ilpboost.model.model import Model
from ilpboost.model.rules import Clause
from ilpboost.prose import class_name, counted, listed, plain_name
from ilpboost.sizes import whole
from ilpboost.spelling import Label, labels_text, printable
from ilpboost.time_base import TimeBase

# This many signs or reasons of a long model are spelled out, unless the user asks for another number.
STRONGEST = 5
# A sentence names up to this many variables, and only counts them if there are more.
_MOST_VARIABLES = 8


class Description(str):
    """Text that a notebook or a Python prompt shows as it is, and not in quotes."""

    __repr__ = str.__str__


def describe(model: Model, label: Label | None, strongest: int | None, width: int) -> Description:
    """The model in words, in lines of about `width`, with the `strongest` signs of each class.

    Given a `label`, only that class is described. The text has the model's warnings, what it reads, a section
    for each class and for each deadband, any table of bands, and last what the words for its signals mean.
    """
    if label is not None:
        check_class(model, label)
    signs = signs_of(model)
    timeline = timeline_of(model)
    # A clause that is left out would give a false idea of the model.
    most_signs = None if model.clauses else how_many(model, strongest, "signs")
    bands = bands_of(model, timeline)
    if bands and label not in (None, bands.label):
        bands = None

    sections = []
    signals = [*bands.signals] if bands else []
    for described in model.classes:
        if label is not None and described != label:
            continue
        class_bands = bands if bands and described == bands.label else None
        entries, class_signals = _sign_entries(model, signs, described, class_bands, most_signs)
        sections.append(Section(f"Signs of {class_title(model, described)}", entries))
        signals += class_signals
        for alarm, ways in deadbands(model, described, bands).items():
            sections.append(Section(f"Once raised, {alarm} stands until", [Entry("-", way) for way in ways]))
        clears = _clears_outside(bands, model, described)
        signals += [literal.signal for clear in clears for literal in clear.literals]

    opening = [f"Warning: {printable(warning)}" for warning in model.warnings]
    opening.append(f"{what_it_reads(model)} {signs.reading}")
    paragraphs = [
        laid_out(opening, sections, [], width),
        bands.text(width) if bands else "",
        laid_out(glossary(signals, timeline), [], [], width),
    ]
    return Description("\n\n".join(filter(None, paragraphs)))


def _sign_entries(
    model: Model, signs: Signs, label: Label, bands: Bands | None, most: int | None
) -> tuple[list[Entry], list[Signal]]:
    """The entries for the signs of one class, and the signals that they speak of.

    The first `most` signs are spelled out, or all if it is None, and the rest are counted. The signs that the
    table of `bands` shows share one entry, which points to the table.
    """
    timeline = timeline_of(model)
    class_signs = signs.by_class[label]
    entries = []
    if bands:
        entries.append(Entry("-", f"a sensor rings as the table below says. {bands.legend}"))
        in_table = {clause.condition for clause in bands.clauses}
        class_signs = [sign for sign in class_signs if sign.condition not in in_table]
    shown = class_signs[:most]
    for sign in shown:
        words = sign.condition.words(timeline, model.regions)
        if sign.alarm:
            words = f"{sign.alarm}: {words}"
        entries.append(Entry(sign.tag, with_aside(words, sign.comment)))
    if len(class_signs) > len(shown):
        noun = "weaker sign" if signs.are_weighed else "rarer sign"
        entries.append(Entry("", f"and {counted(len(class_signs) - len(shown), noun)}"))
    if label == signs.otherwise:
        entries.append(Entry("-", "no sign of another class holds"))
    signals = [literal.signal for sign in shown for literal in sign.condition.literals]
    return entries or [Entry("-", "none")], signals


def _clears_outside(bands: Bands | None, model: Model, label: Label) -> list[Clause]:
    """The `clear` clauses of a class that a table of bands does not show."""
    in_table = bands.clauses if bands else set()
    return [clear for clear in model.clears if clear.label == label and clear not in in_table]


def deadbands(model: Model, label: Label, bands: Bands | None = None) -> dict[str, list[str]]:
    """The ways in which each alarm of a class ends, in words, such as {"hot": ["heat is below 70"]}.

    An alarm with no deadband is left out, and so is one that the table of `bands` shows.
    All but the first way of an alarm start with "or".
    """
    timeline = timeline_of(model)
    ways_by_alarm: dict[str, list[str]] = {}
    for clear in _clears_outside(bands, model, label):
        ways = ways_by_alarm.setdefault(alarm_name(clear.head), [])
        way = with_aside(clear.condition.words(timeline, model.regions), clear.comment.text)
        ways.append(f"or {way}" if ways else way)
    return ways_by_alarm


def class_title(model: Model, label: Label) -> str:
    """The name of a class, which for the normal class also says that it is normal."""
    name = class_name(label)
    return f"{name} (normal)" if label == model.normal and label != "normal" else name


def what_it_reads(model: Model) -> str:
    """A sentence such as "The model reads pressure and flow over the last 30 minutes"."""
    names = [plain_name(name) for name in model.used_variables]
    inputs = listed(names) if 0 < len(names) <= _MOST_VARIABLES else counted(len(names), "variable")
    if model.window:
        inputs += timeline_of(model).during(0, model.window - 1).replace(" in ", " over ", 1)
    return f"The model reads {inputs}."


def how_many(model: Model, strongest: int | None, what: str) -> int:
    """How many signs or reasons to spell out. `what` says which, for the message about a bad number.

    It is the user's `strongest` if that is given, and else a few, or all for a *sparse* model, in which
    each rule has weights for only some classes, so that a short list could leave a class out.
    """
    if strongest is not None:
        return whole(strongest, f"the number of {what}")
    return len(model.rules) if model.is_sparse else STRONGEST


def check_class(model: Model, label: Label) -> None:
    if label not in model.classes:
        raise ModelError(f"{label!r} is no class; the classes are {labels_text(model.classes)}")


def timeline_of(model: Model, layout: Layout | None = None, n_points: int | None = None) -> Timeline:
    """The timeline that puts a model's positions and lengths in words, such as "the last 8 minutes".

    Given only the model, it speaks of what the model looks for. Given the layout and the length of one
    example too, it speaks in the past tense of what happened there, by that example's stamps.
    """
    is_whole_window = n_points in (None, model.window)
    timeline = Timeline(
        n_points=max(n_points or model.window or 1, model.horizon),
        now=model.now if is_whole_window else None,
        layout=layout or Layout(),
        past=layout is not None,
    )
    of_model, of_data = model.time_base, timeline.layout.time_base
    # Clock times in the example overrule a model that was learned on plain numbers.
    unit = None if timeline.is_clock else of_model.unit or of_data.unit
    time_base = TimeBase(of_model.step or of_data.step, unit)
    if time_base.counted_noun:
        return replace(timeline, unit=time_base.counted_noun)
    if timeline.is_clock or time_base.unit:
        return replace(timeline, seconds=time_base.stated_seconds)
    # No stamp confirms that the step is a duration. It is worded as one only for a model of windows, and
    # not if it is 1 in a model with no record of any training data, whose author may have meant rows.
    may_count_rows = time_base.step == 1 and not model.inputs.ranges
    if model.window and not timeline.is_timed and not may_count_rows:
        return replace(timeline, seconds=time_base.seconds)
    return timeline


def example_of(model: Model, values: Floats, layout: Layout) -> Example:
    """One example, ready to have conditions tested and worded on it.

    `values` has the shape (n_variables, n_points), with the variables in the model's order.
    """
    return Example(values, model.columns, model.regions, timeline_of(model, layout, values.shape[1]))
