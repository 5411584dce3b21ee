"""The kinds of declaration, and the declarations that a model is written with.

A *declaration* is a statement of a model's text that is not a rule, such as `window 60`. Both text forms have
the same ones: table text has a line for each, and Prolog a fact.

Where a function takes `prolog`, that chooses Prolog's spelling over that of table text. `atom` writes a name,
in quotes if it needs them. A *hold* is the number of steps for which a reading stands in for missing ones. A
variable's *rests* are the values at which it may stay constant without being taken for stuck. `model.now` is
the last position of the model's window, which is written as `now`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ilpboost.errors import ModelError
from ilpboost.logic.definitions import Parameter
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.model import FORMAT, Model
from ilpboost.sizes import ALWAYS, MAX_POINTS
from ilpboost.spelling import atom, decimal, label_text, number_text, weight_text


class Form(NamedTuple):
    """How one kind of declaration is written.

    Attributes:
        arguments: The names of the arguments of its Prolog fact.
        line: Its line in table text, with a {} for each argument. It is empty if there is no such line.
    """

    arguments: list[str]
    line: str


# Declarations are read in this order, so each may depend on those above it.
KINDS = {
    "format": Form(["Version"], "format {}"),
    "warning": Form(["Text"], "warning {}"),
    "labels": Form(["Kind"], ""),
    "classes": Form(["Labels"], ""),
    "variables": Form(["Names"], "variables {}"),
    "states": Form(["Variable", "Words"], "states {}: {}"),
    "optional": Form(["Variable"], "optional {}"),
    "step": Form(["Step"], "step {}"),
    "window": Form(["Points"], "window {}"),
    "hold": Form(["Variable", "Steps"], "hold {}: {}"),
    "normal": Form(["Class"], "normal {}"),
    "confirm": Form(["Windows"], "confirm {}"),
    "let": Form(["Name", "Signal"], "let {} = {}"),
    "define": Form(["Head", "Condition"], "define {}: {}"),
    "cuts": Form(["Signal", "Cuts"], "regions {}: {}"),
    "region": Form(["Signal", "Name", "Region"], "region {} {}: {}"),
    "probabilities": Form(["Kind"], "probabilities {}"),
    "stop": Form(["Points", "Lead"], "stop at {} lead {}"),
    "bias": Form(["Weights"], ""),
    "read": Form(["Flag", "Values"], "read {}: {}"),
    "columns": Form(["Names"], "columns {}"),
    "range": Form(["Variable", "Low", "High", "Kind"], "range {}: {} {} {}"),
    "unit": Form(["Variable", "Unit"], "unit {}: {}"),
    "seen": Form(["Fingerprints"], "seen {}"),
}
RANGE_KINDS = ("may_be_flat", "varies", "flat_at")
_NAMES_A_LINE = 12  # Long lists are split, since GNU Prolog cannot consult a fact with hundreds of items.


class Declaration(NamedTuple):
    """One declaration that is to be written.

    Attributes:
        subject: What tells it from others of its kind, such as the variable that it is about.
        arguments: Each is a text, or a list of texts.
    """

    kind: str
    subject: tuple[Any, ...]
    arguments: Sequence[str | list[str]]


def comment_key(kind: str, *subject: Any) -> str:
    """Return the key of a declaration's comment in `Model.comments`, such as "let rise"."""
    return " ".join([kind, *map(str, subject)])


class Unwritten:
    """The comments of a model's declarations that are still to be written. `take` gives each out once."""

    def __init__(self, model: Model) -> None:
        self._comments = dict(model.comments)

    def take(self, kind: str, *subject: Any) -> Comment:
        return self._comments.pop(comment_key(kind, *subject), NO_COMMENT)

    def rest(self) -> Comment:
        """Return the comments that no declaration took, which go at the end so that none is lost."""
        return sum(self._comments.values(), NO_COMMENT)


def before_rules(model: Model, prolog: bool) -> Iterator[Declaration]:
    """Yield the declarations that give the rules their meaning, in the order in which they are written."""
    yield Declaration("format", (), [str(FORMAT)])
    for number, warning in enumerate(model.warnings):
        yield Declaration("warning", (number,), [atom(warning, prolog)])
    if prolog:
        # Table text has no such line, since the header of its table names the classes.
        yield Declaration("classes", (), [[label_text(label, prolog) for label in model.classes]])
        if set(model.classes) <= {"true", "false"}:
            yield Declaration("labels", (), ["text"])  # These atoms would otherwise read back as booleans.
    yield from _variables(model, prolog)
    yield from _timing(model, prolog)
    yield from _names(model, prolog)
    yield from _regions(model, prolog)
    # Table text leaves out the default, softmax. Prolog states it, except for clauses, which have none.
    if (prolog and not model.clauses) or model.probabilities != "softmax":
        yield Declaration("probabilities", (), [model.probabilities])
    for points, lead in model.stopping:
        yield Declaration("stop", (points,), [str(points), weight_text(lead, prolog)])


def _variables(model: Model, prolog: bool) -> Iterator[Declaration]:
    yield Declaration("variables", (), [_atoms(model.variables, prolog)])
    for name, words in model.states.items():
        yield Declaration("states", (name,), [atom(name, prolog), _atoms(words, prolog)])
    for name in model.optional:
        yield Declaration("optional", (name,), [atom(name, prolog)])


def _timing(model: Model, prolog: bool) -> Iterator[Declaration]:
    """Yield the declarations that say how the model follows a log."""
    if model.step is not None:
        # A whole step is written as an integer, so that the times that Prolog computes from it are too.
        is_whole = model.step.is_integer() and model.step < 1e15
        yield Declaration("step", (), [decimal(model.step, prolog and not is_whole)])
    if model.window is not None:
        yield Declaration("window", (), [str(model.window)])
    yield from _holds(model, prolog)
    if model.normal is not None:
        yield Declaration("normal", (), [label_text(model.normal, prolog)])
    if model.confirm != 1:
        yield Declaration("confirm", (), [str(model.confirm)])


def _names(model: Model, prolog: bool) -> Iterator[Declaration]:
    """Yield the named numbers, signals and conditions."""
    for name, number in model.numbers.items():
        # A named number prints as its name, so it is made a plain one first.
        value = int(number) if isinstance(number, int) else float(number)
        yield Declaration("let", (name,), [name, number_text(value, prolog)])
    for let in model.lets:
        yield Declaration("let", (let.name,), [let.text(prolog), let.signal.text(prolog)])
    # Prolog's head has the example, as in `over(E, V)`. Table text has `over(V)`, or a bare name.
    for definition in model.definitions:
        head = (
            definition.text(prolog) if prolog else atom(definition.name) + _bracketed(definition.parameters)
        )
        yield Declaration("define", (definition.name,), [head, definition.condition.text(prolog, model.now)])


def _regions(model: Model, prolog: bool) -> Iterator[Declaration]:
    for signal, cuts in model.regions.cuts.items():
        yield Declaration("cuts", (signal,), [signal.text(prolog), [decimal(cut, prolog) for cut in cuts]])
    for signal, named in model.regions.named.items():
        for name, region in named.items():
            yield Declaration(
                "region", (signal, name), [signal.text(prolog), atom(name, prolog), region.text(prolog)]
            )


def _bracketed(parameters: Sequence[Parameter]) -> str:
    return f"({', '.join(name for name, _ in parameters)})" if parameters else ""


def _holds(model: Model, prolog: bool) -> Iterator[Declaration]:
    """Yield a Prolog fact for each variable's hold, or a line of table text for each length of hold."""
    for steps in dict.fromkeys(model.holds.values()):
        names = [name for name, hold in model.holds.items() if hold == steps]
        length = "always" if steps == ALWAYS else str(steps)
        if prolog:
            yield from (Declaration("hold", (name,), [atom(name, prolog), length]) for name in names)
        else:
            # A hold that all variables share is written with no names, as in `hold 5`.
            listed = [] if len(names) == len(model.variables) else _atoms(names, prolog)
            yield Declaration("hold", (names[0],), [listed, length])


def after_rules(model: Model, prolog: bool) -> Iterator[Declaration]:
    """Yield the declarations that record the training data.

    They are the flags that it was read with, its kind of time stamps, the names of a wide table's columns,
    each variable's range and unit, and the fingerprints by which the training logs are known again.
    """
    for flag, texts in model.inputs.flags.items():
        yield Declaration("read", (flag,), [atom(flag, prolog), _atoms(texts, prolog)])
    if model.inputs.time_unit:
        yield Declaration("read", ("unit",), ["unit", [atom(model.inputs.time_unit, prolog)]])
    if model.inputs.needs_clock:
        yield Declaration("read", ("stamps",), ["stamps", ["clock"]])
    columns = model.inputs.columns or ()
    # Names such as t0, t1 and so on to t149 are written as only the first and the last.
    are_a_run = len(columns) > 2 and _numbered_names(columns[0], columns[-1], len(columns)) == columns
    if are_a_run:
        first, last = _atoms([columns[0], columns[-1]], prolog)
        yield Declaration("columns", (0,), [first, last] if prolog else [f"{first} .. {last}"])
    else:
        yield from _in_lines("columns", columns, prolog)
    for name, (low, high, _) in model.inputs.ranges.items():
        ends = [decimal(low, prolog), decimal(high, prolog)]
        yield Declaration("range", (name,), [atom(name, prolog), *ends, _flatness(model, name, prolog)])
    for name, unit in model.inputs.units.items():
        yield Declaration("unit", (name,), _atoms([name, unit], prolog))
    yield from _in_lines("seen", model.inputs.fingerprints, prolog)


def _flatness(model: Model, name: str, prolog: bool) -> str:
    """Return the end of a variable's `range` line, which says where it may be flat."""
    if name not in model.inputs.rests:
        return "varies" if model.inputs.ranges[name].varies else "may_be_flat"
    texts = []
    for rest in model.inputs.rests[name]:
        low, high = decimal(rest.low, prolog), decimal(rest.high, prolog)
        stretch = f"[{low}, {high}]" if prolog else f"{low} .. {high}"
        texts.append(low if rest.low == rest.high else stretch)
    return f"flat_at([{', '.join(texts)}])" if prolog else f"flat_at {' '.join(texts)}"


def _in_lines(kind: str, names: Sequence[str], prolog: bool) -> Iterator[Declaration]:
    for line, start in enumerate(range(0, len(names), _NAMES_A_LINE)):
        yield Declaration(kind, (line,), [_atoms(names[start : start + _NAMES_A_LINE], prolog)])


def column_run(first: str, last: str) -> tuple[str, ...]:
    """Return the names that `t0 .. t149` stands for."""
    names = _numbered_names(first, last, MAX_POINTS)
    if names[-1:] != (last,):
        raise ModelError(
            f"the columns {atom(first)} .. {atom(last)} must differ only in a rising number at their end"
        )
    return names


def _numbered_names(first: str, last: str, most: int) -> tuple[str, ...]:
    """Return the names from `first` up to the number that ends `last`, or none if there are over `most`.

    Leading zeros are kept, so t08 and t10 give t08, t09 and t10. A name with no number at its end gives none.
    """
    start, stop = (re.search(r"[0-9]{1,9}$", name) for name in (first, last))
    if not start or not stop or int(stop[0]) - int(start[0]) >= most:
        return ()
    stem = first[: start.start()]
    digits = len(start[0])
    return tuple(f"{stem}{number:0{digits}}" for number in range(int(start[0]), int(stop[0]) + 1))


def _atoms(names: Iterable[str], prolog: bool) -> list[str]:
    return [atom(name, prolog) for name in names]
