"""Cells of text as class labels, as ids and as states."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.data.logs import BAD
from ilpboost.errors import DataError, suggestion
from ilpboost.io.cells import SWITCHES, Flaws, Place, number, shown
from ilpboost.io.options import Options
from ilpboost.spelling import Label

_NO_NUMBER = frozenset({"na", "nan", "n/a", "#n/a", "null"})
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|NAME\?|[A-Z/0]+!)")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FEW_CLASSES = 20


def blank_labels(texts: Sequence[str], options: Options) -> set[str]:
    """The spellings that stand for no label. NA is one among numbers, and a class among words."""
    words = set(texts)
    blank = {
        word for word in words if word in ("", "?", *options.missing) or _SPREADSHEET_ERROR.fullmatch(word)
    }
    doubtful = {word for word in words if word.lower() in _NO_NUMBER}
    if all(number(word) is not None or word.lower() in SWITCHES for word in words - blank - doubtful):
        blank |= doubtful
    return blank - set(options.expected.classes)


def read_labels(texts: Sequence[str], place: Place, options: Options, as_text: bool = False) -> Array | None:
    """A label for each cell, or None if there are none. `as_text` is for a source that knows its types."""
    blank = blank_labels(texts, options)
    words = [word for word in dict.fromkeys(texts) if word not in blank]
    if not words or (blank and options.only_predicting):
        return None
    if blank:
        index = next(index for index, text in enumerate(texts) if text in blank)
        raise DataError(f"{place(index)}: the label is missing, and other examples have one")
    # A sketch with no header has the one class 0, which says nothing of what labels are like.
    if options.expected and (options.expected.classes != (0,) or options.only_predicting):
        labels = {word: model_label(word, options.expected.classes) for word in words}
        if strangers := [word for word in words if labels[word] is None]:
            if options.only_predicting:
                return None
            raise DataError(
                f"{place(texts.index(strangers[0]))}: the label {shown(strangers[0])} is not of the kind "
                f"of the model's classes, such as {options.expected.classes[0]}; "
                "`label=` names the label column"
            )
        return np.array([labels[text] for text in texts])
    if as_text:
        return np.array(texts)
    _refuse_targets(words, texts, place)
    typed = dict(zip(words, _typed(words), strict=True))
    return np.array([typed[text] for text in texts])


def model_label(word: str, classes: Sequence[Label]) -> Label | None:
    """A label in the type and spelling of a model's classes, or None if it cannot have that type."""
    if isinstance(classes[0], bool):
        return SWITCHES.get(word.lower())
    if isinstance(classes[0], str):
        same = (name for name in classes if class_key(str(name)) == class_key(word))
        return word if word in classes else next(same, word)
    value = integer(word) or number(word)
    return next((name for name in classes if name == value), 0 if value == 0 else value)


def are_classes(words: Sequence[str], options: Options) -> bool:
    classes = options.expected.classes
    return bool(classes) and all(model_label(word, classes) in classes for word in set(words))


def integer(word: str) -> int | None:
    """The value of 1, 1.0 or 1.0e+00, but not of a code such as 007."""
    value = number(word)
    if value is None or abs(value) >= 1e18 or re.match(r"[-+]?0\d|.*[eE][-+]?\d{4}", word):
        return None
    exact = Decimal(word.replace("−", "-"))
    return int(exact) if exact == int(exact) else None


def class_key(word: str) -> str:
    """What the spellings of one class have in common."""
    return normalize("NFC", word) if integer(word) is None else str(integer(word))


def _typed(words: list[str]) -> Sequence[Label | None]:
    if all(word.lower() in SWITCHES for word in words):
        return [SWITCHES[word.lower()] for word in words]
    integers = [integer(word) for word in words]
    if None not in integers:
        return integers
    first: dict[str, str] = {}
    return [first.setdefault(class_key(word), word) for word in words]


def _refuse_targets(words: list[str], texts: Sequence[str], place: Place) -> None:
    values = [number(word) for word in words]
    if None in values:
        return
    fractions = [word for word, value in zip(words, values, strict=True) if value and value % 1]
    many, mostly_distinct = len(set(values)) > _FEW_CLASSES, len(set(values)) > max(2, 0.75 * len(texts))
    if (many or mostly_distinct) if fractions else (many and mostly_distinct):
        word = (fractions or words)[0]
        raise DataError(
            f"{place(texts.index(word))}: {shown(word)} is one of {len(words)} different numbers in "
            f"{len(texts)} labels, so these are regression targets and not classes; "
            "name a column of classes with `label=`, or pass `label=False`"
        )


def read_ids(texts: Sequence[str]) -> Array:
    """Integers if all are plainly written ones, and else the text."""
    plain = all(_PLAIN_INTEGER.fullmatch(text) for text in texts)
    return np.array([int(text) for text in texts] if plain else texts)


def _is_no_state(text: str, missing: Sequence[str]) -> bool:
    return (
        text in ("", "?", *missing) or text.lower() in _NO_NUMBER or bool(_SPREADSHEET_ERROR.fullmatch(text))
    )


def found_states(texts: Iterable[str], missing: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted({class_key(text) for text in texts if not _is_no_state(text, missing)}))


def read_states(texts: Sequence[str], words: Sequence[str], missing: Sequence[str]) -> tuple[Floats, Flaws]:
    """Each text as the index of its word, with NaN for a blank, and `BAD` for a marker or a flaw."""
    # Spreadsheets write true as TRUE.
    switches = {word.lower(): at for at, word in enumerate(words) if word.lower() in SWITCHES}
    index_of = {class_key(word): at for at, word in enumerate(words)}
    codes = [index_of.get(class_key(text), switches.get(text.lower())) for text in texts]
    flaws = {
        at: f"{shown(text)} is not one of the model's states, and `missing={shown(text)}` would take it for "
        f"a gap; {suggestion(text[:100], words)}"
        for at, text in enumerate(texts)
        if codes[at] is None and not _is_no_state(text, missing)
    }
    marked = [
        at in flaws or (codes[at] is None and text in missing and text != "") for at, text in enumerate(texts)
    ]
    return np.where(marked, BAD, np.array(codes, dtype=np.float64)), flaws
