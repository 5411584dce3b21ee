"""Cells of text as class labels, as ids and as the words of state variables."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.data.logs import BAD
from ilpboost.errors import DataError, suggestion
from ilpboost.io.cells import SWITCHES, number
from ilpboost.io.flaws import Flaw, Flaws, Place, shown
from ilpboost.io.options import Options
from ilpboost.spelling import Label

_NO_NUMBER = frozenset({"na", "nan", "n/a", "#n/a", "null"})
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|NAME\?|[A-Z/0]+!)")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FEW_CLASSES = 20  # more different numbers than this may be targets for regression


def blank_labels(texts: Sequence[str], options: Options) -> set[str]:
    """Those of the texts that stand for no label. NA is one among numbers, and a class among words."""
    words = set(texts)
    blank = {
        word for word in words if word in ("", "?", *options.missing) or _SPREADSHEET_ERROR.fullmatch(word)
    }
    doubtful = {word for word in words if word.lower() in _NO_NUMBER}
    if all(number(word) is not None or word.lower() in SWITCHES for word in words - blank - doubtful):
        blank |= doubtful
    return blank - set(options.expected.classes)


def read_labels(texts: Sequence[str], place: Place, options: Options, as_text: bool = False) -> Array | None:
    """A label for each cell, or None if there are none. With `as_text`, a label such as "1" stays text."""
    blank = blank_labels(texts, options)
    words = [word for word in dict.fromkeys(texts) if word not in blank]
    if not words or (blank and options.only_predicting):
        return None
    if blank:
        index = next(index for index, text in enumerate(texts) if text in blank)
        raise DataError(f"{place(index)}: the label is missing, and other examples have one")
    # Background knowledge with no header has the one class 0, which says nothing of what labels are like.
    if options.expected and (options.expected.classes != (0,) or options.only_predicting):
        return _model_labels(texts, words, place, options)
    if as_text:
        return np.array(texts)
    _refuse_targets(words, texts, place)
    typed = dict(zip(words, _typed(words), strict=True))
    return np.array([typed[text] for text in texts])


def _model_labels(texts: Sequence[str], words: list[str], place: Place, options: Options) -> Array | None:
    """The texts, whose distinct `words` are given, in the type and spelling of the model's classes."""
    classes = options.expected.classes
    labels = {word: model_label(word, classes) for word in words}
    strangers = [word for word in words if labels[word] is None]
    if not strangers:
        return np.array([labels[text] for text in texts])
    if options.only_predicting:
        return None
    raise DataError(
        f"{place(texts.index(strangers[0]))}: the label {shown(strangers[0])} is not of the kind "
        f"of the model's classes, such as {classes[0]}; `label=` names the label column"
    )


def model_label(word: str, classes: Sequence[Label]) -> Label | None:
    """A label in the type and spelling of a model's classes, or None if it cannot have that type."""
    if isinstance(classes[0], bool):
        return SWITCHES.get(word.lower())
    if isinstance(classes[0], str):
        same = (name for name in classes if class_key(str(name)) == class_key(word))
        return word if word in classes else next(same, word)
    whole = integer(word)
    value = number(word) if whole is None else whole
    return next((name for name in classes if name == value), value)


def are_classes(words: Sequence[str], options: Options) -> bool:
    """Whether there is a model, and each of the words is one of its classes."""
    classes = options.expected.classes
    return bool(classes) and all(model_label(word, classes) in classes for word in set(words))


def integer(word: str) -> int | None:
    """The value of 1, 1.0 or 1.0e+00, and None for a fraction, a word, or a code such as 007."""
    value = number(word)
    if value is None or abs(value) >= 1e18 or re.match(r"[-+]?0\d|.*[eE][-+]?\d{4}", word):
        return None
    exact = Decimal(word.replace("−", "-"))
    return int(exact) if exact == int(exact) else None


def class_key(word: str) -> str:
    """What the spellings of one class have in common, such as 1 and 1.0."""
    whole = integer(word)
    return normalize("NFC", word) if whole is None else str(whole)


def _typed(words: list[str]) -> Sequence[Label | None]:
    """The words as booleans or as integers if all are such, and else each class in its first spelling."""
    if all(word.lower() in SWITCHES for word in words):
        return [SWITCHES[word.lower()] for word in words]
    integers = [integer(word) for word in words]
    if None not in integers:
        return integers
    first_spelling: dict[str, str] = {}
    return [first_spelling.setdefault(class_key(word), word) for word in words]


def _refuse_targets(words: list[str], texts: Sequence[str], place: Place) -> None:
    """Refuse labels that are so many different numbers that they must be targets for regression."""
    values = [number(word) for word in words]
    if None in values:
        return
    fractions = [word for word, value in zip(words, values, strict=True) if value and value % 1]
    are_many = len(set(values)) > _FEW_CLASSES
    seldom_repeat = len(set(values)) > max(2, 0.75 * len(texts))
    # Whole numbers are usual as classes, so they need both signs.
    are_targets = (are_many or seldom_repeat) if fractions else (are_many and seldom_repeat)
    if are_targets:
        word = (fractions or words)[0]
        raise DataError(
            f"{place(texts.index(word))}: {shown(word)} is one of {len(words)} different numbers in "
            f"{len(texts)} labels, so these are regression targets and not classes; "
            "name a column of classes with `label=`, or pass `label=False`"
        )


def read_ids(texts: Sequence[str]) -> Array:
    """The ids as integers if all are plainly written ones, and else as text."""
    are_integers = all(_PLAIN_INTEGER.fullmatch(text) for text in texts)
    return np.array([int(text) for text in texts] if are_integers else texts)


def _is_no_state(text: str, missing: Sequence[str]) -> bool:
    return (
        text in ("", "?", *missing) or text.lower() in _NO_NUMBER or bool(_SPREADSHEET_ERROR.fullmatch(text))
    )


def states_among(texts: Iterable[str], missing: Sequence[str]) -> tuple[str, ...]:
    """The words of a state variable that has these cells, in alphabetical order."""
    return tuple(sorted({class_key(text) for text in texts if not _is_no_state(text, missing)}))


def read_states(texts: Sequence[str], words: Sequence[str], missing: Sequence[str]) -> tuple[Floats, Flaws]:
    """Each text as the index of its word, with NaN for a blank, and `BAD` for a marker or a flaw."""
    index_of = {class_key(word): index for index, word in enumerate(words)}
    # Spreadsheets write true as TRUE.
    index_of_switch = {word.lower(): index for index, word in enumerate(words) if word.lower() in SWITCHES}
    states, flaws = np.full(len(texts), np.nan), Flaws()
    for cell, text in enumerate(texts):
        index = index_of.get(class_key(text), index_of_switch.get(text.lower()))
        if index is not None:
            states[cell] = index
        elif text and text in missing:
            states[cell] = BAD
        elif not _is_no_state(text, missing):
            states[cell] = BAD
            flaws[cell] = Flaw(
                f"{shown(text)} is not one of the model's states",
                f"`missing={shown(text)}` would take it for a gap; {suggestion(text[:100], words)}",
            )
    return states, flaws
