"""Cells of text as class labels, as ids and as the words of state variables.

A *state variable* has words for values, such as "open" and "closed", and an array holds each word's index. A
*marker* is a text that the user lists in `missing`, for a reading that is bad, and `BAD` is the number that
stands for such a reading. `SWITCHES` has the words true and false.

`options.expected` describes the model for which the data is read, and is false if there is none. With
`options.only_predicting` there is a model and the labels are not needed, so faulty labels are dropped and are
no error.
"""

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
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|NAME\?|[A-Z/0]+!)")  # such as #N/A or #DIV/0!
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # such as -12, but not 007 or +1
_FEW_CLASSES = 20  # more different numbers than this may be targets for regression


def blank_labels(texts: Sequence[str], options: Options) -> set[str]:
    """Those of the texts that stand for no label: "", "?", a marker, or a spreadsheet's error such as #REF!.

    A word such as NA is blank too if all other labels are numbers or booleans, but among words it may be a
    class, such as North America. A class of the model is never blank.
    """
    words = set(texts)
    blank = {
        word for word in words if word in ("", "?", *options.missing) or _SPREADSHEET_ERROR.fullmatch(word)
    }
    doubtful = {word for word in words if word.lower() in _NO_NUMBER}
    if all(number(word) is not None or word.lower() in SWITCHES for word in words - blank - doubtful):
        blank |= doubtful
    return blank - set(options.expected.classes)


def read_labels(texts: Sequence[str], place: Place, options: Options, as_text: bool = False) -> Array | None:
    """A label for each cell, or None if all are blank, or if they are faulty and not needed.

    Labels take the type and spelling of the model's classes. With no model they are booleans or integers if
    all can be, and else text. With `as_text`, a label such as "1" then stays text. A blank among other labels
    is an error at its `place`, and so are targets for regression.
    """
    blank = blank_labels(texts, options)
    words = [word for word in dict.fromkeys(texts) if word not in blank]
    # There are no labels, or only some in data that is merely to be classified.
    if not words or (blank and options.only_predicting):
        return None
    if blank:
        index = next(index for index, text in enumerate(texts) if text in blank)
        raise DataError(f"{place(index)}: the label is missing, and other examples have one")
    # A file of background knowledge that declares no classes is loaded as a model with the one class 0,
    # which says nothing of the type of the training labels.
    declares_classes = options.expected.classes != (0,)
    if options.expected and (declares_classes or options.only_predicting):
        return _model_labels(texts, words, place, options)
    if as_text:
        return np.array(texts)
    _refuse_targets(words, texts, place)
    typed = dict(zip(words, _typed(words), strict=True))
    return np.array([typed[text] for text in texts])


def _model_labels(texts: Sequence[str], words: list[str], place: Place, options: Options) -> Array | None:
    """The texts, whose distinct `words` are given, in the type and spelling of the model's classes.

    A word that cannot have that type, such as "worn" for the classes 0 and 1, is an error. If the labels are
    not needed, the result is then None.
    """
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
    """A label in the type and spelling of a model's classes, or None if it cannot have that type.

    For the classes 1 and 2, "1.0" gives 1 and "worn" gives None. "3" gives 3, since a label need not be a
    class that the model knows.
    """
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
    # The limit keeps integers within 64 bits. The pattern finds a leading zero, or an exponent of four
    # digits, as in 007 or 1e1000.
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
    if None in values:  # a label is a word, so they are classes
        return
    fractions = [word for word, value in zip(words, values, strict=True) if value and value % 1]
    are_many = len(set(values)) > _FEW_CLASSES
    seldom_repeat = len(set(values)) > max(2, 0.75 * len(texts))
    # Whole numbers are usual as classes, so they count as targets only if both tests say so.
    are_targets = (are_many or seldom_repeat) if fractions else (are_many and seldom_repeat)
    if are_targets:
        word = (fractions or words)[0]  # A fraction is the more telling example.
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
    """Each text as its index among a state variable's `words`, and the flaws by the index of their cell.

    A blank, or a word such as NA, gives NaN. A marker gives `BAD`, and so does an unknown word, which is also
    a flaw.
    """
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
