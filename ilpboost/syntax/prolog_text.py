"""Any Prolog text as a sequence of clauses, which are neither parsed nor run."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ilpboost.errors import ParseError

# SWI-Prolog would otherwise read by the locale, and GNU Prolog warns at the directive.
ENCODING = ":- if(current_prolog_flag(dialect, swi)).\n:- encoding(utf8).\n:- endif.\n"

_LAYOUT = re.compile(r"(?:\s++|%[^\n]*+|/\*[\s\S]*?\*/)*+")
_CLAUSE = re.compile(
    r"""(?:
        [^'"`%/.0+*\\^<>=~:?@\#&$-]++
      | (?<!\w)0'(?:''|\\x[0-9a-fA-F]+\\|\\[0-7]+\\|\\?[\s\S])    # a character code
      | 0
      | (?<=[0-9])'(?=[0-9a-zA-Z])                               # a radix, as in 16'ff
      | '(?:[^'\\\n]++|\\x[0-9a-fA-F]+\\|\\[0-7]+\\|\\[\s\S])*+'
      | "(?:[^"\\]++|\\x[0-9a-fA-F]+\\|\\[0-7]+\\|\\[\s\S])*+"
      | `(?:[^`\\]++|\\[\s\S])*+`
      | %[^\n]*+
      | /\*[\s\S]*?\*/
      | (?!/\*|\.(?:[\s%]|\Z))[-+*/\\^<>=~:.?@\#&$]++             # an operator, but not the final full stop
    )*+""",
    re.VERBOSE,
)


class ClauseText(NamedTuple):
    text: str  # without its full stop
    line: int
    column: int


def split_clauses(text: str) -> Iterator[ClauseText]:
    line, counted, position = 1, 0, 0

    def place(offset: int) -> tuple[int, int]:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, offset), offset
        return line, offset - text.rfind("\n", 0, offset)

    while (start := _end(_LAYOUT, text, position)) < len(text):
        end = _end(_CLAUSE, text, start)
        if end == len(text):
            raise ParseError("the clause does not end with a full stop", *place(start))
        if text[end] != ".":
            raise ParseError(f"a {'comment' if text[end] == '/' else 'quote'} is not closed", *place(end))
        yield ClauseText(text[start:end], *place(start))
        position = end + 1


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    assert match is not None  # both patterns also match nothing
    return match.end()
