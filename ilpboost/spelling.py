"""How names, labels and numbers are written, so that they read back as they were."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from ilpboost.errors import ModelError
from ilpboost.named_numbers import NamedNumber
from ilpboost.sizes import finite, whole

Label = bool | int | float | str

PLAIN_WORD = re.compile(r"[a-z][A-Za-z0-9_]*")
# SWI-Prolog takes the last range, which holds no characters, for surrogates too.
_UNWRITABLE = re.compile("[\0\ud800-\udfff\U000d8000-\U000dffff]")
_LARGEST_INTEGER = 2**60 - 1  # of GNU Prolog
# Words of table text, and operators of SWI or GNU Prolog that are easier to read in quotes.
_RESERVED = frozenset({"not", "share", "dynamic", "discontiguous", "table", "is", "mod", "rem"})
_OPERATOR = re.compile(
    r"'[-+*/\\^<>=~:.?@#&$,;|]+'|'?(?:as|discontiguous|div|dynamic|is|mod|multifile|not|public|rdiv|rem|table"
    r"|tnot|volatile|xor|(?:thread_)?initialization|meta_predicate|module_transparent|thread_local)'?"
)


def checked_name(name: Any, what: str) -> str:
    if not isinstance(name, str):
        raise ModelError(f"{what} must be text, not {name!r}")
    if _UNWRITABLE.search(name):
        raise ModelError(f"{what} {name!r} holds a character that Prolog cannot read")
    return str(name)


def checked_labels(labels: Iterable[Any]) -> tuple[Label, ...]:
    """Distinct labels of one kind, as plain Python values."""
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    if not plain:
        raise ModelError("a rule set needs at least one class")
    if len({(isinstance(label, str), isinstance(label, bool)) for label in plain}) > 1:
        raise ModelError(f"class labels must be all numbers, all booleans or all text, not {plain!r}")
    seen = set()
    for label in plain:
        if label in seen:
            raise ModelError(f"the class {label!r} is listed twice")
        seen.add(label)
    return tuple(_checked_label(label) for label in plain)


def _checked_label(label: Any) -> Label:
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
    text = repr(float(value) + 0.0)
    if not prolog:
        return text.removesuffix(".0")
    return text if "." in text else text.replace("e", ".0e")


def number_text(value: float, prolog: bool = False) -> str:
    """A number in a literal."""
    if isinstance(value, NamedNumber):
        return value.text
    return str(value) if isinstance(value, int) else decimal(value, prolog)


def weight_text(value: float, prolog: bool = False) -> str:
    """A number of at most six decimals, with no exponent."""
    text = f"{value:.6f}".rstrip("0")
    return text + "0" if prolog and text.endswith(".") else text.removesuffix(".")


def label_text(label: Label, prolog: bool = False) -> str:
    if isinstance(label, bool):
        return str(label).lower() if prolog else str(label)
    if isinstance(label, str):
        capitalised = re.fullmatch(r"[A-Z][A-Za-z0-9_]*", label) and label not in ("True", "False")
        return label if capitalised and not prolog else atom(label, prolog)
    return str(label) if isinstance(label, int) else decimal(label, prolog=True)


def labels_text(labels: Iterable[Label]) -> str:
    return ", ".join(map(label_text, labels))
