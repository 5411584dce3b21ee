"""Weka's .arff format: plain, with an attribute a position, or relational, with a row a variable.

scipy's reader takes neither labels past ASCII nor string attributes, and its errors give no line.

An *attribute* is a column that the header declares. A *nominal* one lists its values, as in {open,closed},
and a *relational* one holds a whole table in each cell. A *state variable* is a variable whose values are
words. `options` has the user's flags, where `label=False` says that there are no labels, and `or_recorded`
falls back on the flags with which the model was trained. `rank(name, "label")` is 0 for the most usual names
of a label, such as class and target. The *comment* is a line that we write into a file, for what the format
has no place for, such as the names of the variables.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError
from ilpboost.io.cells import Row, number
from ilpboost.io.flaws import shown
from ilpboost.io.formats.example_lines import (
    LayoutComment,
    comment_line,
    content_lines,
    example_of,
    listed,
    stacked,
)
from ilpboost.io.labels import read_ids, read_labels
from ilpboost.io.options import ROLES, Options, refuse_table_options, says_none
from ilpboost.io.tables.cell_table import table_of_cells
from ilpboost.io.tables.column_names import rank, suggests
from ilpboost.io.tables.layouts import read_table
from ilpboost.io.tables.roles import resolved

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""  # 'it\'s' or "a b"
# In `@attribute 'flow rate' numeric % l/s`: the name, the type or the { of a list of values, and the rest.
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|[a-z]+)\s*(.*)", re.IGNORECASE)
_SEPARATOR = re.compile(r"[ \t]*,[ \t]*|\t[ \t]*")  # a comma or a tab, with the blanks beside it
# One cell and what ends it, which is a comment, a separator or the end of the line: `'a b', ` or `1.5 %`.
_CELL = re.compile(rf""" *+({_QUOTED}|[^,\t'"%]*+) *+([ \t]*+%|{_SEPARATOR.pattern}|$)""")
# The weight that may end a row, before any comment: the {0.5} in `1,2,ok, {0.5} % note`.
_WEIGHT = re.compile(r"(?<=[\s,'\"])\{\s*([-+.\de]+)\s*\}\s*(%[^'\"]*)?$", re.IGNORECASE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NOMINAL = "{"  # the kind of an attribute that lists its values
_WEIGHT_WITHIN = 200  # characters from the end of a row
# In a format of Java's: quoted text, an apostrophe, a run of one letter, or any other character.
_PART = re.compile(r"'((?:[^']|'')+)'|''|([A-Za-z])\2*|.")
_DIRECTIVES = {
    "yy": "%y",
    "y": "%Y",
    "M": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%d",
    "D": "%j",
    "E": "%a",
    "EEEE": "%A",
    "H": "%H",
    "h": "%I",
    "a": "%p",
    "m": "%M",
    "s": "%S",
    "S": "%f",
    "Z": "%z",
    "X": "%z",
    "z": "%Z",
}


class _Attribute(NamedTuple):
    """A column as the header declares it."""

    name: str
    kind: str  # such as "numeric", "date" or `_NOMINAL`
    rest: str  # its values, or the format of a date
    line: int


def is_arff(text: str) -> bool:
    """Whether a file by another name has this format."""
    # Any lines of comments come first, and then one such as `@relation pumps`.
    return bool(re.match(r"(?:\s*%.*\n)*+\s*@relation\s", text, re.IGNORECASE))


def read_arff(text: str, options: Options) -> Dataset:
    comment = LayoutComment.of(text)
    return comment.applied(_examples(text, options, comment.kept.get("variables")))


def _examples(text: str, options: Options, kept_variables: object) -> Dataset:
    """The examples of a file. `kept_variables` are the names that our own comment in it gives, or None.

    A file with no relational attribute is read as any table is, with the header's declarations turned into
    flags. A last attribute that is numeric and named like a label is a target for regression. It is refused,
    unless a flag says what the label is or the data is only predicted.
    """
    lines = content_lines(text, "%")
    attributes = _attributes(lines)
    rows = [(line, _cells(line, row, len(attributes))) for line, row in lines]
    if not rows:
        raise DataError("there are no examples after @data")
    last = attributes[-1]
    has_numeric_target = last.kind in ("numeric", "real") and rank(last.name, "label") == 0
    if has_numeric_target and options.or_recorded("label") is None:
        if not options.only_predicting:
            raise DataError(
                f"{shown(last.name)} is a numeric attribute, so this is a regression set; "
                "if its values are classes pass `label='last'`, or read the series alone with `label=False`"
            )
        options = replace(options, label=False)
    if any(attribute.kind == "relational" for attribute in attributes):
        return _relational(attributes, rows, options)
    table = table_of_cells(rows, [attribute.name for attribute in attributes])
    options = _with_class(attributes, resolved(table, options), kept_variables)
    dataset = read_table(table, _with_date(attributes, _with_states(attributes, options)))
    # What this file declares is no flag for a model to apply to other files.
    return dataset.with_layout(flags={})


def _with_class(attributes: list[_Attribute], options: Options, kept_variables: object) -> Options:
    """The options with a last nominal attribute as the label, as in Weka, unless something says otherwise.

    It is no label if it is known to be a variable, or if a flag or a usual name gives the label.
    `kept_variables` are the names in our own comment, if the file has one.
    """
    names, last = [attribute.name for attribute in attributes], attributes[-1]
    # We wrote this file with an attribute for each variable, and not one for each position of a series.
    if kept_variables in (names, names[:-1]):
        options = replace(options, attributes=True)
    is_variable = kept_variables == names or last.name in options.known_variables
    has_label = options.label is not None or any(rank(name, "label") == 0 for name in names)
    if last.kind == _NOMINAL and not is_variable and not has_label:
        return replace(options, label=last.name)
    return options


def _with_states(attributes: list[_Attribute], options: Options) -> Options:
    """The options with each nominal attribute of words as a state variable, unless it has another role."""
    taken = {getattr(options, role) for role in ROLES} | set(options.ignore)
    if says_none(options.label):  # the last attribute is then a class that is not wanted, and no variable
        taken.add("last")
    states = list(options.states)
    for position, attribute in enumerate(attributes, start=1):
        # These are all the ways in which a flag can name this attribute.
        choices = {
            attribute.name,
            position,
            str(position),
            *(["last"] if position == len(attributes) else []),
        }
        if _holds_words(attribute) and not taken & choices:
            states.append(attribute.name)
    return replace(options, states=tuple(dict.fromkeys(states)))


def _with_date(attributes: list[_Attribute], options: Options) -> Options:
    """The options with the first attribute of dates as the time, in the format that it declares.

    The flags `time` and `time_format` each win over the declaration.
    """
    date = next((attribute for attribute in attributes if attribute.kind == "date"), None)
    if date is None:
        return options
    # The format is the quoted text or the first word after "date", and may be absent.
    form = re.match(rf"{_QUOTED}|[^\s%]+", date.rest)
    if form and options.time_format is None:
        options = replace(options, time_format=_strptime_format(_unquoted(form[0]), date.line))
    return replace(options, time=date.name) if options.time is None else options


def _holds_words(attribute: _Attribute) -> bool:
    """Whether it is nominal, with values that are not all numbers, and is not named like an id or a class."""
    if attribute.kind != _NOMINAL or suggests(attribute.name, "id") or rank(attribute.name, "label") == 0:
        return False
    values = attribute.rest.rpartition("}")[0].split(",")
    return any(number(_unquoted(value.strip())) is None for value in values)


def _attributes(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    """The declared attributes, without those inside a relational one. It takes the lines up to @data."""
    attributes: list[_Attribute] = []
    is_inside_relational = False
    for line, row in lines:
        tag = row.split()[0].lower()
        if tag == "@data" and attributes:
            return attributes
        if match := _ATTRIBUTE.match(row):
            kind = match[2].lower()
            if not is_inside_relational:
                attributes.append(_Attribute(_unquoted(match[1]), kind, match[3], line))
                is_inside_relational = kind == "relational"
            elif kind not in ("numeric", "real", "integer"):
                raise DataError(f"line {line}: a relational attribute may hold only numeric ones")
        elif tag == "@end":
            is_inside_relational = False
        # A line that starts with # is passed over as a comment.
        elif tag != "@relation" and tag[0] != "#":
            raise DataError(f"line {line}: expected @attribute with a name and a type, not {shown(row)}")
    raise DataError("there is no @data line")


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text.strip()
    # A backslash escapes the next character, as in \' or \n.
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])


def _cells(line: int, row: str, expected: int) -> list[str]:
    """The cells of a row of data, which must be as many as `expected`, and neither sparse nor weighted.

    A sparse row, such as {0 1.5, 3 2}, lists only some values. A weight, such as {0.5}, follows the last
    value. A weight of 1 changes nothing, and is dropped.
    """
    if row.startswith("{"):
        raise DataError(f"line {line}: sparse rows are not read; save the file with every value written out")
    if weight := _WEIGHT.search(row, max(0, len(row) - _WEIGHT_WITHIN)):
        if number(weight[1]) != 1:
            raise DataError(
                f"line {line}: instance weights such as {{{weight[1]}}} are not read; delete them from the "
                "file, and in Python give them to fit as sample_weight"
            )
        row = row[: weight.start()].rstrip(" \t").removesuffix(",")
    cells = list(_quoted_cells(line, row)) if any(char in row for char in "'\"%\t") else row.split(",")
    if len(cells) != expected:
        raise DataError(f"line {line}: found {len(cells)} values, and there are {expected} attributes")
    return cells


def _quoted_cells(line: int, row: str) -> Iterator[str]:
    """The cells of a row that has quotes, tabs or a comment, without their quotes. A % starts the comment."""
    start = 0
    while match := _CELL.match(row, start):
        yield _unquoted(match[1])
        if not match[2] or match[2].endswith("%"):  # the end of the row, or a comment, follows the cell
            return
        start = match.end()
    raise DataError(f"line {line}, column {start + 1}: a quote is misplaced or not closed")


def _relational(attributes: list[_Attribute], rows: list[Row], options: Options) -> Dataset:
    """Examples whose series are in one relational attribute, which has a line of text for each variable.

    An attribute before it holds the ids, and one after it the labels. Flags that choose columns are refused,
    but for `label="last"`, which says what is so anyway.
    """
    refuse_table_options(replace(options, label=None) if options.label == "last" else options, "this file")
    kinds = [attribute.kind for attribute in attributes]
    column = kinds.index("relational")
    if column > 1 or len(kinds) > column + 2 or kinds.count("relational") > 1:
        raise DataError(
            "expected one relational attribute, with at most an id before it and a class after it"
        )
    examples = [example_of(line, cells[column].strip().split("\n"), options) for line, cells in rows]
    X, y = stacked(examples, [line for line, _ in rows]), None
    if column + 1 < len(kinds) and not says_none(options.label):
        y = read_labels([cells[-1].strip() for _, cells in rows], lambda row: f"line {rows[row][0]}", options)
    ids = read_ids([cells[0].strip() for _, cells in rows]) if column == 1 else None
    return Dataset(X, y, ids=ids)


def arff_forms(dataset: Dataset) -> list[Callable[[Dataset], str]]:
    """The ways to write the data, the plainest first."""
    return [_as_attributes, _as_series] if dataset.n_points == 1 else [_as_series]


def _as_attributes(dataset: Dataset) -> str:
    """A file with an attribute for each variable, for examples of one point.

    A state variable is nominal, and its values in `X` are the indices of its words. A gap is written as ?.
    """
    head, columns = [], []
    for name, values in zip(dataset.variables, np.asarray(dataset.X)[:, :, 0].T.tolist(), strict=True):
        words = [_word(word) for word in dataset.states.get(name, ())]
        if words:
            head.append(f"@attribute {_word(name)} {{{','.join(words)}}}")
            columns.append(["?" if np.isnan(index) else words[int(index)] for index in values])
        else:
            head.append(f"@attribute {_word(name)} numeric")
            columns.append([listed([value]) for value in values])
    return _text(dataset, head, list(map(",".join, zip(*columns, strict=True))))


def _as_series(dataset: Dataset) -> str:
    """A file with an attribute for each position, inside a relational one if there are several variables."""
    head = [f"@attribute t{position} numeric" for position in range(dataset.n_points)]
    rows = ["\\n".join(map(listed, example.tolist())) for example in np.asarray(dataset.X)]
    if len(dataset.variables) > 1:
        head = ["@attribute series relational", *head, "@end series"]
        rows = [f"'{row}'" for row in rows]
    return _text(dataset, head, rows)


def _text(dataset: Dataset, head: list[str], rows: list[str]) -> str:
    """A whole file from its declarations and its rows, to both of which any labels are added."""
    if dataset.y is not None:
        labels = [_word(str(label)) for label in dataset.y.tolist()]
        head = [*head, f"@attribute class {{{','.join(sorted(set(labels)))}}}"]
        rows = [f"{row},{label}" for row, label in zip(rows, labels, strict=True)]
    lines = ["@relation data", *head, "@data", *rows]
    return comment_line(dataset, "%", with_names=True) + "\n".join(lines) + "\n"


def _word(text: str) -> str:
    """A name or a nominal value, in quotes if it needs them."""
    if re.fullmatch(r"[\w.+-]+", text):  # such as flow_1 or -0.5
        return text
    # A quote or a backslash gets a backslash before it, so it's becomes 'it\'s'.
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text).replace("\n", "\\n").replace("\r", "\\r") + "'"


def _strptime_format(java: str, line: int) -> str:
    """A date's format in Java's SimpleDateFormat, which ARFF uses, as one for strptime.

    "yyyy-MM-dd'T'HH:mm" gives "%Y-%m-%dT%H:%M". A letter with no equivalent is an error that names the
    `line`.
    """

    def translated(part: re.Match[str]) -> str:
        if not part[2]:  # it is no run of letters, so it stands for itself, without its quotes
            return (part[1] or part[0]).replace("''", "'").replace("%", "%%")
        # A run such as MMM may have a meaning of its own. Otherwise it means what its letter does.
        if directive := _DIRECTIVES.get(part[0]) or _DIRECTIVES.get(part[2]):
            return directive
        raise DataError(
            f"line {line}: {part[0]!r} in a date's format is not read; give one with `time_format=`"
        )

    return _PART.sub(translated, java)
