"""Splitting any Prolog text into its clauses, which are neither parsed nor run.

A clause ends at a full stop that is followed by white space, and that is in no quote, comment or operator.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ilpboost.errors import ParseError

# SWI-Prolog would otherwise read by the locale, and GNU Prolog warns at the directive.
ENCODING = ":- if(current_prolog_flag(dialect, swi)).\n:- encoding(utf8).\n:- endif.\n"

# Layout is the white space and the comments between clauses.
_LAYOUT = re.compile(r"(?:\s++|%[^\n]*+|/\*[\s\S]*?\*/)*+")
# This matches up to a clause's full stop, or up to a quote or a comment that is not closed.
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
    """The text of a clause without its full stop, and the place at which it starts."""

    text: str
    line: int
    column: int


def split_clauses(text: str) -> Iterator[ClauseText]:
    """Yield each clause of a text. It is an error if a clause, a quote or a comment is not closed."""
    line = 1
    counted_to = 0

    def place(offset: int) -> tuple[int, int]:
        """Return the line and column of an offset. Offsets must rise, so that lines are counted only once."""
        nonlocal line, counted_to
        line += text.count("\n", counted_to, offset)
        counted_to = offset
        return line, offset - text.rfind("\n", 0, offset)

    start = _end(_LAYOUT, text, 0)
    while start < len(text):
        end = _end(_CLAUSE, text, start)
        if end == len(text):
            raise ParseError("the clause does not end with a full stop", *place(start))
        # Short of a full stop, the pattern stops only at a quote or a /* that is never closed.
        if text[end] != ".":
            raise ParseError(f"a {'comment' if text[end] == '/' else 'quote'} is not closed", *place(end))
        yield ClauseText(text[start:end], *place(start))
        start = _end(_LAYOUT, text, end + 1)


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    assert match is not None  # Both patterns also match the empty text.
    return match.end()
