"""Prolog facts: series(Example, Variable, Values) and class(Example, Class), and the readings of logs.

The terms here are these:

- A *state variable* has words for values, and an array holds each word's index. The atom `missing` is a gap.
- A *log* is one machine's readings, a step apart, from which windows are cut as examples. Its facts are
  reading(Log, Variable, Time, Value).
- A reading's *hold* is the number of steps for which it fills a gap after it, and may be `ALWAYS`. A step
  that is *marked* as bad ends such a hold. `BAD` is the number that stands for that mark.
- Our *comment* is a line of JSON that keeps what facts do not say, such as the step. It starts with `MARK`.
- `options.expected` describes the model for which the data is read, and is false if there is none.
"""

import math
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.data.batch import as_batch, lengths
from ilpboost.data.dataset import Dataset
from ilpboost.data.logs import BAD, Log, held
from ilpboost.errors import DataError, ParseError
from ilpboost.io.cells import is_gap, number, numbers
from ilpboost.io.formats.example_lines import MARK, LayoutComment, comment_line, stacked
from ilpboost.io.labels import read_ids, read_labels
from ilpboost.io.options import Options, says_none
from ilpboost.sizes import ALWAYS
from ilpboost.spelling import Label, atom, checked_labels, checked_name, decimal, label_text
from ilpboost.syntax import values
from ilpboost.syntax.comments import comment_lines
from ilpboost.syntax.parser import parse_clause
from ilpboost.syntax.prolog_text import ENCODING, ClauseText, split_clauses
from ilpboost.syntax.terms import Term

_HEAD = re.compile(r"(?:user:)?'?(series|class)'?\(")  # series( or user:'class'(
# Text in which brackets and commas are no syntax: 'a, b', "a, b", % a comment and /* a comment */.
_QUOTED = re.compile(r"""'(?:[^'\\]++|\\x\w+\\|\\[\s\S])*+'|"(?:[^"\\]++|\\.)*+"|%[^\n]*+|/\*[\s\S]*?\*/""")
_POINT = r"\s*+(?:-?[0-9]++(?:\.[0-9]++)?+(?:[eE][-+]?[0-9]++)?+|missing)\s*+"
# A list of numbers that is a fact's last argument, such as [1, -2.5, missing].
_PLAIN_LIST = re.compile(rf"\[((?:{_POINT},)*+{_POINT})\](?=\s*\)\s*\Z)")
_CONSTANT = r"\s*+(?:[a-z]\w*+|-?[0-9][0-9.eE+-]*+)\s*+"
_SERIES = rf"\s*+series\({_CONSTANT},{_CONSTANT},\s*+\[(?:{_CONSTANT},?)*+\]\s*+\)\."
# A whole text of simple facts, such as `series(a, x, [1, 2]). class(a, ok).`
_ONLY_FACTS = re.compile(rf"{_SERIES}(?:{_SERIES}|\s*+class\({_CONSTANT},{_CONSTANT}\)\.)*+\s*+")
# The same for facts such as `reading(pump, 60, flow, 1.5).`
_ONLY_READINGS = re.compile(rf"(?:\s*+reading\({_CONSTANT}(?:,{_CONSTANT}){{3}}\)\.)++\s*+")
_BRANCH = re.compile(r":-\s*(if|elif|else|endif)\b\s*(.*)", re.DOTALL)  # such as :- if(fail)
_TRUTHS = {"true": True, "otherwise": True, "fail": False, "false": False}


class _Fact(NamedTuple):
    """A fact of series/3 or of class/2."""

    example: Term
    subject: Term  # the variable of a series, or the class
    points: Floats | None  # None for a class


class _Class(NamedTuple):
    label: Label
    line: int


def to_facts(X: Any, y: Any = None, *, variables: Sequence[str] | None = None, ids: Any = None) -> str:
    """Prolog text for a Dataset, or for series in any form that `predict` takes.

    All the series/3 facts come first and then class/2, since GNU Prolog drops clauses that are apart. The
    labels `y` and the `ids` are by default those of the Dataset, and `variables` names the variables of an
    array.
    """
    if isinstance(X, Dataset):
        y, ids = X.y if y is None else y, X.ids if ids is None else ids
    batch = as_batch(X, variables)
    dataset = Dataset(batch, y, None, ids)
    # Gaps at the end of a series are written, since they are its latest points, but padding is not. So an
    # example from a list is cut to its own length, and one from a `padded` layout after its last reading.
    # None cuts nothing.
    ends: list[int | None] = [None] * len(batch)
    if isinstance(batch.examples, list):
        ends = [example.shape[1] for example in batch.examples]
    names = [_term(name, "an id") for name in dataset.ids.tolist()]
    if len(set(names)) < len(names):
        raise DataError("each example needs an id of its own")
    lines = []
    for name, example, end in zip(names, np.asarray(dataset.X), ends, strict=True):
        for variable, series in zip(dataset.variables, example, strict=True):
            points = series[: lengths(series[None, None])[0] if batch.layout.padded else end].tolist()
            listed = ", ".join(_point(point, dataset.states.get(variable)) for point in points)
            lines.append(f"series({name}, {atom(variable, prolog=True)}, [{listed}]).\n")
    if dataset.y is not None:
        lines += [
            f"class({name}, {_term(label, 'a label')}).\n"
            for name, label in zip(names, dataset.y.tolist(), strict=True)
        ]
    text = "".join(lines)
    # `ENCODING` is the directive that tells SWI-Prolog to read UTF-8.
    return ("" if text.isascii() else ENCODING) + comment_line(dataset, "%", with_names=False) + text


def reading_facts(dataset: Dataset) -> str:
    """The logs that windows were cut from, as reading/4 facts in the order of time, with no gap filled.

    A clock time is written as seconds since 1970. A step that is marked as bad gets a fact with the value
    `missing`, and one that is merely empty gets none, unless it is the first or the last.
    """
    if not dataset.logs or dataset.step is None:
        raise DataError(
            "readings are those of logs with time stamps; read the data with `window=` or `model=`"
        )
    lines = []
    for log_number, log in enumerate(dataset.logs, 1):
        name = log.name or (f"log{log_number}" if len(dataset.logs) > 1 else "log")
        # A name such as "7" is written as the integer 7, as it is when it is the id of an example.
        source, start = _term(read_ids([name])[0].item(), "an id"), log.times[0]
        if log.times.dtype.kind == "M":
            start = (start - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        facts = _facts_of(log, holds_always=dataset.layout.holds.get(dataset.variables[0]) == ALWAYS)
        # `kind` is 0 for a step's reading, and 1 for its mark.
        for position, index, kind in np.argwhere(~np.isnan(facts)).tolist():
            variable, time = dataset.variables[index], float(start + position * dataset.step)
            value = _point(float(facts[position, index, kind]), dataset.states.get(variable))
            seconds = int(time) if time.is_integer() and abs(time) < 2**53 else decimal(time, prolog=True)
            lines.append(f"reading({source}, {atom(variable, prolog=True)}, {seconds}, {value}).\n")
    text = "".join(lines)
    return ("" if text.isascii() else ENCODING) + text


def _facts_of(log: Log, holds_always: bool) -> Floats:
    """Shape (n_points, n_variables, 2): a step's reading, and then `BAD` if it ends marked. NaN is no fact.

    Prolog takes a log to run from its first fact to its last, so an empty step at either end gets a fact of
    the first variable. Its value is `missing`. But if that variable `holds_always`, `missing` would end the
    hold, so the reading that stands there is repeated, if there is one.
    """
    marks = np.full(log.values.shape, np.nan) if log.marked is None else np.where(log.marked, BAD, np.nan)
    facts = np.stack([log.values.T, marks.T], axis=2)
    for end in [end for end in (0, -1) if np.isnan(facts[end]).all()]:
        standing = np.nan
        if holds_always:
            filled, _ = held(facts[:, 0].ravel(), ALWAYS)
            standing = filled[end]
        facts[end, 0, 0] = BAD if np.isnan(standing) else standing
    return facts


def _term(value: Any, what: str) -> str:
    if isinstance(value, str):
        return atom(checked_name(value, what), prolog=True)
    return label_text(checked_labels([value])[0], prolog=True)


def _point(point: float, words: tuple[str, ...] | None) -> str:
    """A point as a Prolog term: a float, the word of a state, or the atom missing."""
    if words and "missing" in words:
        raise DataError("a state cannot be named missing, which in Prolog stands for a gap")
    if not math.isfinite(point):
        return "missing"
    return decimal(point, prolog=True) if words is None else atom(words[int(point)], prolog=True)


def beside_facts(text: str, readings: bool = False) -> str | None:
    """What a text holds that `to_facts`, or with `readings` `reading_facts`, does not write, or None."""
    bare = _QUOTED.sub(lambda match: "" if match[0][0] in "%/" else "q", text.removeprefix(ENCODING))
    if not (_ONLY_READINGS if readings else _ONLY_FACTS).fullmatch(bare):
        return f"clauses other than the facts of {'readings' if readings else 'examples'}"
    foreign = (comment for comment in comment_lines(text) if not comment.startswith(MARK))
    return next((f"the comment {comment[:40]!r}" for comment in foreign), None)


def read_facts(text: str, options: Options) -> Dataset:
    """The examples in the series/3 and class/2 facts of a text. Other clauses are skipped, and none is run.

    A variable holds words if the flags, the model or our comment say so, and else numbers. A fact is refused
    if only running a `:- if` could tell whether Prolog would load it.
    """
    series: dict[Label, dict[str, Floats]] = {}  # by example and variable
    lines: dict[Label, int] = {}  # the first line of each example
    class_facts = []
    comment = LayoutComment.of(text)
    named = [*options.states, *options.expected.states]
    declared = dict.fromkeys(named, ()) | comment.states
    # For each state variable, the index of each word so far.
    words = {name: {word: index for index, word in enumerate(states)} for name, states in declared.items()}
    try:
        for clause, depends_on in _loaded_clauses(text):
            fact = _fact(clause, options, words)
            if fact is None:
                continue
            if depends_on is not None:
                raise DataError(
                    f"line {clause.line}: this fact depends on the :- if of line {depends_on}, and no "
                    "condition is run; move the fact out of it, or make the condition true or false"
                )
            if fact.points is None:
                class_facts.append(fact)
                continue
            name, variable = _constant(fact.example), values.name(fact.subject, prolog=True)
            lines.setdefault(name, clause.line)
            if variable in series.setdefault(name, {}):
                raise fact.subject.error(f"the example {label_text(name)} has this variable twice")
            series[name][variable] = fact.points
        classes = _classes(class_facts, lines)
    except ParseError as error:
        raise DataError(str(error)) from None
    if not series:
        # An exported model has predicates such as model_classes and model_rule.
        is_model = re.search(r"^\w+_(classes|rule)\(", text, re.MULTILINE)
        raise DataError(
            "this is a model and not data; data has series/3 facts"
            if is_model
            else "there are no facts series(Example, Variable, Values); rules for it are never run"
        )
    states = {name: tuple(index_of) for name, index_of in words.items() if index_of}
    dataset = _dataset(series, lines, None if says_none(options.label) else classes, states, options)
    return comment.applied(dataset)


def _fact(clause: ClauseText, options: Options, words: dict[str, dict[str, int]]) -> _Fact | None:
    """A clause as a fact of series/3 or class/2, or None if it is neither.

    `words` has, for each state variable, the index of each word so far, and gets any new ones.
    """
    head = _HEAD.match(clause.text)
    if not head:
        return None
    text = clause.text.removeprefix("user:")  # the default module, which changes nothing
    # The parser is slow for thousands of numbers, so a plain list is cut out and split at its commas. It is
    # found by the last bracket, which is not safe if a comment holds one.
    has_bracket_in_comment = re.search(r"%.*\[.*\n", text)
    plain_list = None if has_bracket_in_comment else _PLAIN_LIST.match(text, max(0, text.rfind("[")))
    if plain_list:
        text = f"{text[: plain_list.start()]}[])"
    if _arity(text) != (3 if head[1] == "series" else 2):
        return None
    arguments = parse_clause(text, clause.line, clause.column).arguments
    if len(arguments) < 2:  # `_arity` only counts commas, so the parser has the last word
        return None
    if head[1] == "class":
        return _Fact(arguments[0], arguments[1], None)
    variable = values.name(arguments[1], prolog=True)
    if plain_list:
        cells = plain_list[1].replace("missing", "").split(",")
    else:
        cells = list(map(_cell, values.items(arguments[-1])))
    return _Fact(
        arguments[0], arguments[1], _values(cells, variable, clause.line, options, words.get(variable))
    )


def _values(
    cells: list[str], variable: str, line: int, options: Options, words: dict[str, int] | None
) -> Floats:
    """The points of one series, with NaN for a gap.

    `words` is None for a variable of numbers. For a state variable it has the index of each word so far, and
    gets any new ones. Words in a variable of numbers are an error that suggests `states=`.
    """
    if words is not None:
        gaps, texts = ("", *options.missing), map(str.strip, cells)
        return np.array([math.nan if text in gaps else words.setdefault(text, len(words)) for text in texts])
    first = next((cell.strip() for cell in cells if not is_gap(cell.strip(), options.missing)), "0")
    starts_with_word = number(first) is None and first not in ("true", "false")
    if starts_with_word and all(number(cell) is None for cell in cells):
        raise DataError(f"line {line}: {atom(variable)} holds words; for states, pass `states={variable!r}`")
    return numbers(cells, options, lambda index: f"line {line}, value {index + 1}")


def _arity(text: str) -> int | None:
    """The number of a fact's arguments, by its commas outside quotes and brackets, or None for a rule."""
    bare = _QUOTED.sub("", text)
    if ":-" in bare or "-->" in bare or "=>" in bare:
        return None
    depth, arity = 0, 1
    for char in re.findall(r"[][(){},]", bare):
        if char in "([{":
            depth += 1
        elif char in ")]}":
            depth -= 1
        elif depth == 1:
            arity += 1
    return arity


def _cell(term: Term) -> str:
    if term.arguments or term.kind in ("list", "union"):
        raise term.error(f"expected a number or the atom missing, not {term}")
    word = str(_constant(term)) if term.kind == "quoted" else term.text
    return "" if word == "missing" else word


def _constant(term: Term) -> Label:
    return values.label(term, prolog=term.kind != "quoted")  # so that a string is read as its text


def _classes(facts: list[_Fact], examples: Container[Label]) -> dict[Label, _Class]:
    """The class of each example that has one. A class/2 fact about anything else is skipped.

    An example may have its class stated twice, but two different classes are an error.
    """
    classes: dict[Label, _Class] = {}
    for example, label, _ in facts:
        if example.arguments or example.is_variable or _constant(example) not in examples:
            continue
        name, stated = _constant(example), _Class(_constant(label), label.line)
        if classes.setdefault(name, stated).label != stated.label:
            raise label.error(f"the example {label_text(name)} has two classes")
    return classes


def _dataset(
    series: dict[Label, dict[str, Floats]],
    lines: dict[Label, int],
    classes: dict[Label, _Class] | None,
    states: dict[str, tuple[str, ...]],
    options: Options,
) -> Dataset:
    """The data set of the `series` of each example and variable. `lines` has where each example starts.

    Every example must have every variable. But for a model, a variable that no rule needs is dropped if some
    example lacks it. `classes` is None or empty for no labels, and `states` has the words of each state
    variable.
    """
    variables = list(dict.fromkeys(variable for example in series.values() for variable in example))
    everywhere = [name for name in variables if all(name in example for example in series.values())]
    if options.expected and set(options.expected.needed) <= set(variables):
        needed = {*options.expected.needed, *everywhere}
        # If the model reads none of these variables, they all stay.
        variables = [name for name in options.expected.variables if name in needed] or variables
    for name, example in series.items():
        if absent := [variable for variable in variables if variable not in example]:
            raise DataError(
                f"line {lines[name]}: the example {label_text(name)} has no series of {atom(absent[0])}; "
                "give it an empty list if there are no points"
            )
    X = stacked(
        [[example[variable] for variable in variables] for example in series.values()], list(lines.values())
    )
    # Ids of several types, such as 1 and a, stay objects, or numpy would turn them all into text.
    ids = np.array(list(series), dtype=None if len(set(map(type, series))) == 1 else object)
    y = _labels(lines, classes, options) if classes else None
    return Dataset(
        X,
        y,
        # A lone variable x is what we write for a series with no name.
        None if variables == ["x"] else variables,
        ids,
        states={name: states[name] for name in variables if name in states},
    )


def _labels(lines: dict[Label, int], classes: dict[Label, _Class], options: Options) -> Array | None:
    """The label of each example in its type. One with no class has a blank, at the line of its series."""
    stated = [classes.get(name, _Class("", line)) for name, line in lines.items()]
    texts = [label if isinstance(label, str) else str(label).lower() for label, _ in stated]
    # If any class is an atom other than true or false, all stay text, so that '1' does not become 1.
    as_text = any(isinstance(label, str) and label not in ("true", "false") for label, _ in stated)
    return read_labels(texts, lambda index: f"line {stated[index].line}", options, as_text)


@dataclass
class _Branching:
    """One `:- if`. None stands for what only running its condition could tell."""

    line: int
    taken: bool | None = False  # the current branch
    settled: bool | None = False  # whether this or an earlier branch was taken

    def enter(self, condition: bool | None) -> None:
        """Go on to the next branch, which has that condition."""
        if self.settled or condition is False:
            self.taken = False
        else:
            self.taken = None if self.settled is None else condition
            self.settled = condition


def _loaded_clauses(text: str) -> Iterator[tuple[ClauseText, int | None]]:
    """Each clause that Prolog would load, with the line of any `:- if` whose condition would have to run.

    That line is None for a clause that is loaded for certain. Branches that are certainly not taken are left
    out, and so are a first line with #! and all that follows `end_of_file`.
    """
    branchings: list[_Branching] = []  # each `:- if` that has not ended, from the outermost
    for clause in split_clauses(re.sub(r"\A#!.*", "", text)):
        if branch := _BRANCH.fullmatch(clause.text):
            if branch[1] == "if":
                branchings.append(_Branching(clause.line))
            if branchings and branch[1] == "endif":
                branchings.pop()
            elif branchings:
                branchings[-1].enter(branch[1] == "else" or _truth(branch[2]))
        elif all(branching.taken is not False for branching in branchings):
            if clause.text.strip() == "end_of_file":
                return
            open_lines = (branching.line for branching in branchings if branching.taken is None)
            yield clause, next(open_lines, None)


def _truth(condition: str) -> bool | None:
    """The truth of a condition such as true or \\+ fail, or None if only running it could tell."""
    bare = re.sub(r"[\s()]", "", condition)
    truth = _TRUTHS.get(bare.replace("\\+", ""))
    return truth if truth is None or bare.count("\\+") % 2 == 0 else not truth
