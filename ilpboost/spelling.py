"""How names, labels and numbers are written, so that they read back as they were.

A model is written either as table text or as Prolog. The two spell most things alike, and the argument
`prolog` chooses where they differ. What is written for Prolog must suit both SWI-Prolog and GNU Prolog.
"""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from ilpboost.errors import ModelError
from ilpboost.named_numbers import NamedNumber
from ilpboost.sizes import finite, whole

Label = bool | int | float | str

PLAIN_WORD = re.compile(r"[a-z][A-Za-z0-9_]*")  # an atom that needs no quotes
_CAPITALISED_WORD = re.compile(r"[A-Z][A-Za-z0-9_]*")
# Prolog cannot read NUL or a surrogate. SWI-Prolog takes the last range, which is unassigned, for surrogates.
_UNWRITABLE = re.compile("[\0\ud800-\udfff\U000d8000-\U000dffff]")
_LARGEST_INTEGER = 2**60 - 1  # GNU Prolog has no larger one
# Words of table text, and operators of SWI or GNU Prolog that are easier to read in quotes.
_RESERVED = frozenset({"not", "share", "dynamic", "discontiguous", "table", "is", "mod", "rem"})
# A quoted run of symbols, or a word that either Prolog declares as an operator, such as '-' or mod.
_OPERATOR = re.compile(
    r"'[-+*/\\^<>=~:.?@#&$,;|]+'|'?(?:as|discontiguous|div|dynamic|is|mod|multifile|not|public|rdiv|rem|table"
    r"|tnot|volatile|xor|(?:thread_)?initialization|meta_predicate|module_transparent|thread_local)'?"
)


def checked_name(name: Any, what: str) -> str:
    """A name as a plain str, or a ModelError that calls it `what` if it is no text that Prolog can read."""
    if not isinstance(name, str):
        raise ModelError(f"{what} must be text, not {name!r}")
    if _UNWRITABLE.search(name):
        raise ModelError(f"{what} {name!r} holds a character that Prolog cannot read")
    return str(name)


def checked_labels(labels: Iterable[Any]) -> tuple[Label, ...]:
    """Class labels as plain Python values. There must be at least one, all distinct and of one kind."""
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if not plain:
        raise ModelError("a rule set needs at least one class")
    if len(set(map(_kind_of_label, plain))) > 1:
        raise ModelError(f"class labels must be all numbers, all booleans or all text, not {plain!r}")
    seen = set()
    for label in plain:
        if label in seen:
            raise ModelError(f"the class {label!r} is listed twice")
        seen.add(label)
    return tuple(_checked_label(label) for label in plain)


def _kind_of_label(label: Any) -> str:
    if isinstance(label, str):
        return "text"
    return "boolean" if isinstance(label, bool) else "number"


def _checked_label(label: Any) -> Label:
    """A label as a plain Python value, or a ModelError if Prolog could not hold it."""
    if isinstance(label, bool):
        return label
    if isinstance(label, str):
        return checked_name(label, "the class label")
    if isinstance(label, Integral):
        return whole(label, "an integer class label", -_LARGEST_INTEGER, _LARGEST_INTEGER)
    return finite(label, "a class label that is not text")


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a terminal or a plot shows them."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def atom(name: str, prolog: bool = False) -> str:
    """A name, in quotes unless it is a plain word."""
    if PLAIN_WORD.fullmatch(name) and name not in _RESERVED:
        return name
    return "'" + "".join(_escaped(char, prolog) for char in name) + "'"


def is_operator(text: str) -> bool:
    """Whether some Prolog may read a written atom as an operator, which as an operand needs brackets."""
    return bool(_OPERATOR.fullmatch(text))


def _escaped(char: str, prolog: bool) -> str:
    """Return one character as it is written within a quoted name, which Prolog calls an atom.

    A quote or a backslash is doubled. A character that cannot be printed is given by its hexadecimal code.
    """
    if char in "'\\":
        return char * 2
    if char == "\n":
        return "\\n"
    # GNU Prolog has no escape for a character past ASCII, but passes its UTF-8 bytes through.
    if char.isprintable() or (prolog and not char.isascii()):
        return char
    return f"\\x{ord(char):X}\\"


def decimal(value: float, prolog: bool = False) -> str:
    """The shortest text that gives the same float. ISO Prolog wants a decimal point in each."""
    text = repr(float(value) + 0.0)  # adding zero turns -0.0 into 0.0
    if not prolog:
        return text.removesuffix(".0")
    return text if "." in text else text.replace("e", ".0e")


def number_text(value: float, prolog: bool = False) -> str:
    """A number as an argument of a literal. One that has a name is written as that name."""
    if isinstance(value, NamedNumber):
        return value.text
    return str(value) if isinstance(value, int) else decimal(value, prolog)


def weight_text(value: float, prolog: bool = False) -> str:
    """A number of at most six decimals, with no exponent. For Prolog a whole one ends in ".0"."""
    text = f"{value:.6f}".rstrip("0")
    if not text.endswith("."):
        return text
    return text + "0" if prolog else text.removesuffix(".")


def label_text(label: Label, prolog: bool = False) -> str:
    """A class label, written so that it reads back with the same type: 1, 1.0, '1' and True all differ."""
    if isinstance(label, bool):
        return str(label).lower() if prolog else str(label)
    if isinstance(label, str):
        # A table may leave a word such as Bell unquoted, whereas Prolog would take it for a variable.
        is_bare_in_table = _CAPITALISED_WORD.fullmatch(label) and label not in ("True", "False")
        return label if is_bare_in_table and not prolog else atom(label, prolog)
    # A float keeps its decimal point in both forms, which tells it from an int.
    return str(label) if isinstance(label, int) else decimal(label, prolog=True)


def labels_text(labels: Iterable[Label]) -> str:
    return ", ".join(map(label_text, labels))
