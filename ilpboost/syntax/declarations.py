"""A model's declarations, as both text forms list them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ilpboost.errors import ModelError
from ilpboost.logic.definitions import Parameter
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.model import FORMAT, Model
from ilpboost.sizes import ALWAYS, MAX_POINTS
from ilpboost.spelling import atom, decimal, label_text, number_text, weight_text

# Each kind has the arguments of its Prolog fact, and its line in table text. They are read in this order.
KINDS = {
    "format": (["Version"], "format {}"),
    "warning": (["Text"], "warning {}"),
    "labels": (["Kind"], ""),
    "classes": (["Labels"], ""),
    "variables": (["Names"], "variables {}"),
    "states": (["Variable", "Words"], "states {}: {}"),
    "optional": (["Variable"], "optional {}"),
    "step": (["Step"], "step {}"),
    "window": (["Points"], "window {}"),
    "hold": (["Variable", "Steps"], "hold {}: {}"),
    "normal": (["Class"], "normal {}"),
    "confirm": (["Windows"], "confirm {}"),
    "let": (["Name", "Signal"], "let {} = {}"),
    "define": (["Head", "Condition"], "define {}: {}"),
    "cuts": (["Signal", "Cuts"], "regions {}: {}"),
    "region": (["Signal", "Name", "Region"], "region {} {}: {}"),
    "probabilities": (["Kind"], "probabilities {}"),
    "stop": (["Points", "Lead"], "stop at {} lead {}"),
    "bias": (["Weights"], ""),
    "read": (["Flag", "Values"], "read {}: {}"),
    "columns": (["Names"], "columns {}"),
    "range": (["Variable", "Low", "High", "Kind"], "range {}: {} {} {}"),
    "unit": (["Variable", "Unit"], "unit {}: {}"),
    "seen": (["Fingerprints"], "seen {}"),
}
RANGE_KINDS = ("may_be_flat", "varies", "flat_at")
_NAMES_A_LINE = 12  # GNU Prolog cannot consult a fact with hundreds


class Declaration(NamedTuple):
    """subject: what tells it from others of its kind. arguments: each a text, or a list of texts."""

    kind: str
    subject: tuple[Any, ...]
    arguments: Sequence[str | list[str]]


def comment_key(kind: str, *subject: Any) -> str:
    """The key of a declaration's comment in `Model.comments`, such as "let rise"."""
    return " ".join([kind, *map(str, subject)])


class Unwritten:
    """The comments of a model's declarations, each given out once so that none is lost."""

    def __init__(self, model: Model) -> None:
        self._comments = dict(model.comments)

    def take(self, kind: str, *subject: Any) -> Comment:
        return self._comments.pop(comment_key(kind, *subject), NO_COMMENT)

    def rest(self) -> Comment:
        return sum(self._comments.values(), NO_COMMENT)


def before_rules(model: Model, prolog: bool) -> Iterator[Declaration]:
    """Those that give the rules their meaning."""
    yield Declaration("format", (), [str(FORMAT)])
    for number, warning in enumerate(model.warnings):
        yield Declaration("warning", (number,), [atom(warning, prolog)])
    if prolog:
        yield Declaration("classes", (), [[label_text(label, prolog) for label in model.classes]])
        if set(model.classes) <= {"true", "false"}:
            yield Declaration("labels", (), ["text"])  # these atoms would otherwise read back as booleans
    yield Declaration("variables", (), [_atoms(model.variables, prolog)])
    for name, words in model.states.items():
        yield Declaration("states", (name,), [atom(name, prolog), _atoms(words, prolog)])
    for name in model.optional:
        yield Declaration("optional", (name,), [atom(name, prolog)])
    if model.step is not None:
        is_whole = model.step.is_integer() and model.step < 1e15
        yield Declaration("step", (), [decimal(model.step, prolog and not is_whole)])
    if model.window is not None:
        yield Declaration("window", (), [str(model.window)])
    yield from _holds(model, prolog)
    if model.normal is not None:
        yield Declaration("normal", (), [label_text(model.normal, prolog)])
    if model.confirm != 1:
        yield Declaration("confirm", (), [str(model.confirm)])
    for name, value in model.numbers.items():
        yield Declaration("let", (name,), [name, number_text(value + 0, prolog)])
    for let in model.lets:
        yield Declaration("let", (let.name,), [let.text(prolog), let.signal.text(prolog)])
    for each in model.definitions:
        head = each.text(prolog) if prolog else atom(each.name) + _bracketed(each.parameters)
        yield Declaration("define", (each.name,), [head, each.condition.text(prolog, model.now)])
    for signal, cuts in model.regions.cuts.items():
        yield Declaration("cuts", (signal,), [signal.text(prolog), [decimal(cut, prolog) for cut in cuts]])
    for signal, named in model.regions.named.items():
        for name, region in named.items():
            yield Declaration(
                "region", (signal, name), [signal.text(prolog), atom(name, prolog), region.text(prolog)]
            )
    if (prolog and not model.clauses) or model.probabilities != "softmax":
        yield Declaration("probabilities", (), [model.probabilities])
    for points, lead in model.stopping:
        yield Declaration("stop", (points,), [str(points), weight_text(lead, prolog)])


def _bracketed(parameters: Sequence[Parameter]) -> str:
    return f"({', '.join(name for name, _ in parameters)})" if parameters else ""


def _holds(model: Model, prolog: bool) -> Iterator[Declaration]:
    """A fact for each variable, or a line for each length."""
    for steps in dict.fromkeys(model.holds.values()):
        names = [name for name, own in model.holds.items() if own == steps]
        length = "always" if steps == ALWAYS else str(steps)
        if prolog:
            yield from (Declaration("hold", (name,), [atom(name, prolog), length]) for name in names)
        else:
            listed = [] if len(names) == len(model.variables) else _atoms(names, prolog)
            yield Declaration("hold", (names[0],), [listed, length])


def after_rules(model: Model, prolog: bool) -> Iterator[Declaration]:
    """Those that record the training data."""
    for flag, texts in model.inputs.flags.items():
        yield Declaration("read", (flag,), [atom(flag, prolog), _atoms(texts, prolog)])
    if model.inputs.time_unit:
        yield Declaration("read", ("unit",), ["unit", [atom(model.inputs.time_unit, prolog)]])
    if model.inputs.needs_clock:
        yield Declaration("read", ("stamps",), ["stamps", ["clock"]])
    columns = model.inputs.columns or ()
    if len(columns) > 2 and _numbered_names(columns[0], columns[-1], len(columns)) == columns:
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
    """The end of a variable's `range` line, which says where it may be flat."""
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
    """The names that `t0 .. t149` stands for."""
    names = _numbered_names(first, last, MAX_POINTS)
    if names[-1:] != (last,):
        raise ModelError(
            f"the columns {atom(first)} .. {atom(last)} must differ only in a rising number at their end"
        )
    return names


def _numbered_names(first: str, last: str, most: int) -> tuple[str, ...]:
    start, stop = (re.search(r"[0-9]{1,9}$", name) for name in (first, last))
    if not start or not stop or int(stop[0]) - int(start[0]) >= most:
        return ()
    stem, digits = first[: start.start()], len(start[0])
    return tuple(f"{stem}{number:0{digits}}" for number in range(int(start[0]), int(stop[0]) + 1))


def _atoms(names: Iterable[str], prolog: bool) -> list[str]:
    return [atom(name, prolog) for name in names]
