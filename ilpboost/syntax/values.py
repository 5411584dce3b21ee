"""From terms to names, numbers and labels.

Table text is lenient. Prolog text may only use spellings that every Prolog system reads alike.
"""

import math
import re

from ilpboost.errors import ModelError
from ilpboost.sizes import six_decimals
from ilpboost.spelling import Label, decimal
from ilpboost.syntax.terms import Term

_ISO_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+([eE][-+]?[0-9]+)?)?")
_ESCAPE = r"\\(?:x([0-9a-fA-F]+)\\|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|([0-7]+)\\|([\s\S]))"
_CHARACTERS = dict(zip("abefnrstv\\'\"`", "\a\b\x1b\f\n\r \t\v\\'\"`", strict=True)) | {"\n": ""}


def number(term: Term, prolog: bool) -> int | float:
    if term.kind != "number":
        raise term.error(f"expected a number, not {term}")
    text = term.text.replace("−", "-")
    if not math.isfinite(float(text)) or len(text) > 400:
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
    found = []
    for item in items(term):
        try:  # cheaper than `located`, for the many weights of a forest
            found.append(six_decimals(number(item, prolog), "a weight"))
        except ModelError as error:
            raise item.error(getattr(error, "cause", str(error))) from None
    return tuple(found)


def example(term: Term) -> str:
    """The variable that stands for the example in a fact."""
    if not term.is_variable or term.text == "_":
        raise term.error(f"the first argument must be a variable such as E, not {term}")
    return term.text


def name(term: Term, prolog: bool) -> str:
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
    if term.kind == "number":
        return number(term, prolog)
    if not prolog and term.kind == "word" and term.text in ("True", "False"):
        return term.text == "True"
    return name(term, prolog)


def _unquoted(term: Term) -> str:
    quote = term.text[0]

    def character(escape: re.Match[str]) -> str:
        if escape[0] == quote * 2:
            return quote
        if escape[5] in _CHARACTERS:
            return _CHARACTERS[escape[5]]
        digits = escape[1] or escape[2] or escape[3]
        code = int(digits, 16) if digits else int(escape[4], 8) if escape[4] else None
        if code is None or code > 0x10FFFF:
            raise term.error(f"unknown escape {escape[0][:12]!r} in a name; a backslash is written twice")
        return chr(code)

    return re.sub(f"{quote * 2}|{_ESCAPE}", character, term.text[1:-1])
