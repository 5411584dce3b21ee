"""Reading terms as names, numbers and labels.

Table text is lenient. Prolog text may only use spellings that every Prolog system reads alike.
"""

import math
import re
import sys

from ilpboost.errors import ModelError
from ilpboost.sizes import six_decimals
from ilpboost.spelling import Label, decimal
from ilpboost.syntax.terms import Term

_ISO_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+([eE][-+]?[0-9]+)?)?")  # -3 or 1.5e-3, but not .5 or 1e3
_LONGEST_NUMBER = 400  # No float needs more characters than this, even when it is written with no exponent.
# An escape in a quoted name, such as \x41\, \u0041, \U00000041, \101\ or \n.
_ESCAPE = (
    r"\\(?:x(?P<hex>[0-9a-fA-F]+)\\|u(?P<hex4>[0-9a-fA-F]{4})|U(?P<hex8>[0-9a-fA-F]{8})"
    r"|(?P<octal>[0-7]+)\\|(?P<letter>[\s\S]))"
)
# This is what each character stands for after a backslash. A line end there only continues the name.
_CHARACTERS = dict(zip("abefnrstv\\'\"`", "\a\b\x1b\f\n\r \t\v\\'\"`", strict=True)) | {"\n": ""}


def number(term: Term, prolog: bool) -> int | float:
    """Read a finite number, which is an int if it is written with digits alone."""
    if term.kind != "number":
        raise term.error(f"expected a number, not {term}")
    text = term.text.replace("−", "-")
    if not math.isfinite(float(text)) or len(text) > _LONGEST_NUMBER:
        raise term.error(f"the number {term} is too large or too long")
    if prolog and not _ISO_NUMBER.fullmatch(term.text):
        raise term.error(f"not every Prolog reads {term} as a number; write {decimal(float(text), prolog)}")
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def items(term: Term) -> tuple[Term, ...]:
    if term.kind != "list":
        raise term.error(f"expected a list, not {term}")
    return term.arguments


def numbers(term: Term, prolog: bool) -> list[int | float]:
    return [number(item, prolog) for item in items(term)]


def weights(term: Term, prolog: bool) -> tuple[float, ...]:
    """Read a list of weights, each of which has at most six decimals."""
    checked = []
    for item in items(term):
        try:  # This is cheaper than `located`, which matters for the many weights of a forest.
            checked.append(six_decimals(number(item, prolog), "a weight"))
        except ModelError as error:
            # A `ParseError` has its message without a place in `cause`, which keeps the place from being told
            # twice.
            raise item.error(getattr(error, "cause", str(error))) from None
    return tuple(checked)


def example(term: Term) -> str:
    """Read the variable that stands for the example in a fact."""
    if not term.is_variable or term.text == "_":
        raise term.error(f"the first argument must be a variable such as E, not {term}")
    return term.text


def name(term: Term, prolog: bool) -> str:
    """Read a word or a quoted name. In Prolog, a symbol such as `+` is a name too."""
    if prolog and term.is_variable:
        raise term.error(f"{term.text} is a variable in Prolog; write '{term.text}' in quotes")
    if prolog and term.kind == "quoted" and term.text[0] == '"':
        raise term.error("a name in Prolog takes single quotes")
    if term.kind == "quoted":
        return _unquoted(term)
    if term.kind == "word" or (prolog and term.kind == "symbol"):
        return term.text
    raise term.error(f"expected a name, not {term}")


def label(term: Term, prolog: bool) -> Label:
    """Read a class label: a number, a name, or in table text True or False."""
    if term.kind == "number":
        return number(term, prolog)
    if not prolog and term.kind == "word" and term.text in ("True", "False"):
        return term.text == "True"
    return name(term, prolog)


def _unquoted(term: Term) -> str:
    """Return the text between a term's quotes, with its escapes and doubled quotes undone."""
    quote = term.text[0]

    def character(escape: re.Match[str]) -> str:
        """Return the character that an escape or a doubled quote stands for."""
        if escape[0] == quote * 2:
            return quote
        if escape["letter"] in _CHARACTERS:
            return _CHARACTERS[escape["letter"]]
        # The escape gives a character by its code, as `\x41\` and `\101\` give A.
        if not escape["letter"]:
            hexadecimal = escape["hex"] or escape["hex4"] or escape["hex8"]
            code = int(hexadecimal, 16) if hexadecimal else int(escape["octal"], 8)
            if code <= sys.maxunicode:
                return chr(code)
        raise term.error(f"unknown escape {escape[0][:12]!r} in a name; a backslash is written twice")

    return re.sub(f"{quote * 2}|{_ESCAPE}", character, term.text[1:-1])
