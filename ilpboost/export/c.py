"""A lowered program as C99, with no heap, no global that changes, and no library but `math.h`.

Each operator of the program makes a *stream* of values, one for each step, and `operators.py` says what each
means. A stream is known by its number: stream 7 is the local constant `v7` of a function that runs once a
step. What must be remembered lies in the caller's struct `state`. There each stream that is looked back on
has a *ring*, a circular buffer of its recent values, and all rings of one length share a *cursor*, the place
for this step's value. `templates/source.c.jinja` has the rest of the file, with the helper functions and the
alarm's state.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ilpboost.errors import ModelError
from ilpboost.export.operators import (
    Apply,
    Constant,
    Count,
    Extreme,
    Kind,
    Lag,
    Latest,
    Opening,
    Operator,
    Pick,
    Rank,
    Reading,
    Value,
)
from ilpboost.export.printing import model_lines, rendered, sealed
from ilpboost.export.program import ListedAlarm, Program, lowered
from ilpboost.model.checks import checked_model_name
from ilpboost.model.model import Model
from ilpboost.model.state import NO_CLASS, NO_VERDICT, UNPROVEN
from ilpboost.sizes import MAX_MAGNITUDE
from ilpboost.spelling import printable

_TYPES = {Kind.FLAG: "bool", Kind.INTEGER: "int32_t", Kind.SCORE: "int64_t", Kind.NUMBER: "double"}
_FUNCTIONS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "negative": "-{0}",
    "absolute": "fabs({0})",
    "sqrt": "sqrt({0})",
    "trunc": "trunc({0})",
    "minimum": "{0} < {1} ? {0} : {1}",
    "maximum": "{0} > {1} ? {0} : {1}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "isnan": "isnan({0})",
    "logical_and": "{0} && {1}",
    "logical_or": "{0} || {1}",
    "logical_not": "!{0}",
    "where": "{0} ? {1} : {2}",
}
# fmin and fmax would pass over a missing number.
_FUNCTIONS_OF_NUMBERS = {
    "minimum": "{0} < {1} || isnan({0}) ? {0} : {1}",
    "maximum": "{0} > {1} || isnan({0}) ? {0} : {1}",
}
_STANDARD_HEADERS = re.findall(
    r"\w+",
    """assert complex ctype errno features fenv float inttypes iso646 limits locale math setjmp signal stdarg
    stdbool stddef stdint stdio stdlib string tgmath time wchar wctype""",
)
_LONGEST_WORD = 30  # So much of a user's name goes into an identifier. C99 may look only at the first 63.
_LONGEST_STRING = 4095  # C99 promises no more bytes in a string literal.


class CFiles(NamedTuple):
    """The texts of the two files of a model in C."""

    source: str
    header: str


class _Member(NamedTuple):
    """A member of one of the header's enums, and the user's name for it as a string literal."""

    identifier: str
    string: str


def c_files(model: Model, name: str, header_name: str | None = None) -> CFiles:
    """Return a model in C, in which every public identifier starts with the name.

    The source includes the header as `header_name`, which by default is the name with ".h".
    """
    name = checked_model_name(name)
    header_name = header_name or f"{name}.h"
    # An #include has no escapes, and ?? would start a trigraph.
    if re.search(r"""["'\\]|\?\?""", header_name) or not header_name.isprintable():
        raise ModelError(f"C cannot include a file that is called {header_name!r}; choose another name")
    if header_name.lower().removesuffix(".h") in _STANDARD_HEADERS:
        raise ModelError(f"{header_name} would hide C's own header of that name; choose another name")
    program = lowered(model)
    body = _Body(program)
    variables = _members(model.variables)
    parts = {
        "name": name,
        "program": program,
        "model": model,
        "model_lines": [_comment(line) for line in model_lines(model)],
        "body": body,
        "variables": variables,
        "words": {
            variables[model.columns[variable]].identifier: _members(words)
            for variable, words in model.states.items()
            if variable in model.columns
        },
        "classes": _members(map(str, model.classes)),
        "alarms": _members(str(listed.alarm) for listed in program.alarms),
        "alarm_tests": [_alarm_test(listed, program) for listed in program.alarms],
        "header_name": header_name,
        "largest": MAX_MAGNITUDE,
        "codes": {"NO_CLASS": NO_CLASS, "NO_VERDICT": NO_VERDICT, "UNPROVEN": UNPROVEN},
    }
    source, header = (rendered(template, **parts) for template in ("source.c.jinja", "header.h.jinja"))
    return CFiles(sealed(source, "//"), sealed(header, "//"))


class _Body:
    """The C that computes a program's streams at one step.

    Attributes:
        statements: Those of the function, in order.
        fields: The declarations of what the state remembers for them.
        tables: The name of each constant array, by its type and its entries.
        cursors: The lengths of the rings, each of which has a cursor.
        helpers: The names of the template's functions that the statements call.
    """

    def __init__(self, program: Program) -> None:
        self.statements: list[str] = []
        self.fields: list[str] = []
        self.tables: dict[tuple[str, str], str] = {}
        self.cursors: set[int] = set()
        self.helpers: set[str] = set()
        self._program = program
        self._ring_lengths = _ring_lengths(program.operators)
        for stream, operator in enumerate(program.operators):
            if not isinstance(operator, Constant):
                self._define(stream, operator)

    def value(self, stream: int) -> str:
        """Return the name of a stream's value at this step, or the literal of a constant."""
        operator = self._program.operators[stream]
        return _literal(operator.value) if isinstance(operator, Constant) else f"v{stream}"

    def _define(self, stream: int, operator: Operator) -> None:
        """Add the statement that computes a stream, and one that stores it in its ring if it has one."""
        c_type = _TYPES[operator.kind]
        statement = f"const {c_type} v{stream} = {self._expression(stream, operator)};"
        title = self._program.titles.get(stream)
        self.statements.append(statement if title is None else f"{statement} /* {_comment(title)} */")
        if stream in self._ring_lengths:
            length = self._ring_lengths[stream]
            self.fields.append(f"{c_type} ring{stream}[{length}];")
            self.statements.append(f"state->ring{stream}[{self._cursor(length)}] = v{stream};")

    def _expression(self, stream: int, operator: Operator) -> str:
        """Return the C for a stream's value at this step. One that looks back is left to `_recalled`."""
        operands = [self.value(operand) for operand in operator.operands]
        match operator:
            case Reading(column=column):
                return self._reading(column)
            case Opening():
                return "is_opening"
            case Apply(function=function, kind=kind):
                patterns = _FUNCTIONS | _FUNCTIONS_OF_NUMBERS if kind is Kind.NUMBER else _FUNCTIONS
                return patterns[function].format(*operands)
            case Rank(cuts=cuts):
                return self._call("rank", operands[0], self._table(Kind.NUMBER, cuts), len(cuts))
            case Pick(table=table, kind=kind):
                return f"{self._table(kind, table)}[{operands[0]}]"
        return self._recalled(stream, operator)

    def _recalled(self, stream: int, operator: Operator) -> str:
        """Return the C for a stream that looks back on its operand, and declare what it must remember."""
        [source] = operator.operands
        value = self.value(source)
        match operator:
            case Lag(n_steps=n_steps):
                return self._past(source, n_steps)
            case Count(width=width):  # It gains this step's flag, and loses the one that leaves the window.
                self.fields.append(f"int32_t count{stream};")
                return f"(state->count{stream} += {value} - {self._past(source, width)})"
            case Extreme(function=function, width=width):
                self.fields.append(f"double block{stream}[{width + 1}];")
                # The least of some numbers is minus the highest of their negatives.
                signed = value if function == "fmax" else f"-{value}"
                highest = self._call("highest", signed, f"state->block{stream}", self._cursor(width), width)
                return highest if function == "fmax" else f"-{highest}"
            case Latest(hold=hold):
                self.fields += [f"double held{stream};", f"int32_t n_left{stream};"]
                remembered = f"&state->held{stream}, &state->n_left{stream}"
                return self._call("latest", value, remembered, "FOREVER" if hold is None else hold)
        raise NotImplementedError(operator)

    def _reading(self, column: int) -> str:
        """Return the C that takes the reading of the variable at that place, and weeds out a bad one.

        A bad reading is an unknown word of a state variable, a huge number, or a *marker* such as -9999. It
        becomes NAN, or minus infinity if it must end a hold that would never run out (`is_lasting`).
        """
        sensor = self._program.sensors[column]
        reading = f"readings[{column}]"
        if_bad = "-INFINITY" if sensor.is_lasting else "NAN"
        if sensor.words:
            return self._call("read_word", reading, len(sensor.words), if_bad)
        # Infinity ends the helper's search among the markers.
        markers = sorted([*sensor.markers, math.inf], key=abs)
        return self._call("read_number", reading, self._table(Kind.NUMBER, markers), if_bad)

    def _past(self, stream: int, n_steps: int) -> str:
        length = self._ring_lengths[stream]
        return f"state->ring{stream}[{self._call('back', self._cursor(length), n_steps, length)}]"

    def _cursor(self, length: int) -> str:
        self.cursors.add(length)
        return f"state->cursor{length}"

    def _call(self, helper: str, *arguments: object) -> str:
        self.helpers.add(helper)
        return f"{helper}({', '.join(map(str, arguments))})"

    def _table(self, kind: Kind, entries: Sequence[float]) -> str:
        """Return the name of a constant array with these entries, which is added unless there is one."""
        key = _TYPES[kind], ", ".join(map(_literal, entries))
        return self.tables.setdefault(key, f"table{len(self.tables)}")


def _ring_lengths(operators: Iterable[Operator]) -> dict[int, int]:
    """Return, for each stream that is looked back on, how many values to keep. That includes this step's."""
    lengths: dict[int, int] = {}
    for operator in operators:
        if isinstance(operator, Lag | Count):
            [source] = operator.operands
            reach = operator.n_steps if isinstance(operator, Lag) else operator.width
            lengths[source] = max(lengths.get(source, 0), reach + 1)
    return lengths


def _alarm_test(listed: ListedAlarm, program: Program) -> str:
    """Return the C that tells whether an alarm stands.

    It does while the head of its clauses stands and none of its silencers does, which are heads of the normal
    class. Or else it does while the state is its class and no head stands. Only clauses have heads and calls.
    """
    tests = []
    if listed.head is not None:
        unsilenced = [f"!state->stands[{head}]" for head in listed.silencers]
        tests.append(" && ".join([f"state->stands[{listed.head}]", *unsilenced]))
    if listed.state is not None:
        test = f"state->current == {listed.state}"
        tests.append(f"{test} && state->n_standing == 0" if program.calls else test)
    return tests[0] if len(tests) == 1 else " || ".join(f"({test})" for test in tests)


def _literal(value: Value) -> str:
    """Return a constant in C. None is a missing number, and a negative one is in brackets."""
    if value is None:
        return "NAN"
    if isinstance(value, bool):
        return "true" if value else "false"
    text = "INFINITY" if math.isinf(value) else repr(abs(value))
    return f"(-{text})" if value < 0 else text


def _members(names: Iterable[str]) -> list[_Member]:
    """Return an enum member for each name. Names that come to the same identifier get a number at its end.

    So "Oil flow" gives Oil_flow, and a later "Oil-flow" at the place 3 gives Oil_flow_3. A name with no ASCII
    letter or digit gives just its place. No identifier has two underscores in a row, so those can join two.
    """
    members: list[_Member] = []
    taken: set[str] = set()
    for place, name in enumerate(names):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        identifier = "_".join(re.findall(r"[A-Za-z0-9]+", letters[:_LONGEST_WORD])) or str(place)
        while identifier in taken:
            identifier += f"_{place}"
        taken.add(identifier)
        members.append(_Member(identifier, _string(name)))
    return members


def _string(text: str) -> str:
    """Return a string literal of UTF-8. Any byte that C could misread is written in octal."""
    encoded = text.encode()
    if len(encoded) > _LONGEST_STRING:
        raise ModelError(f"a name in C has at most {_LONGEST_STRING:,} bytes, unlike {text[:40]!r}...")
    is_plain = re.compile(r"[ !#->@-\[\]-~]").fullmatch  # all of ASCII that prints, but for ", ? and \
    return '"' + "".join(chr(byte) if is_plain(chr(byte)) else f"\\{byte:03o}" for byte in encoded) + '"'


def _comment(text: str) -> str:
    """Return text for a comment. A backslash goes into each */ and /*, and each ?? lest it be a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", r"\\", printable(text))
