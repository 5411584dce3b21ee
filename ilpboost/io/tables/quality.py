"""Columns that say whether readings are good."""

import re
from collections.abc import Sequence

import numpy as np

from ilpboost.arrays import Bools, Floats
from ilpboost.errors import DataError
from ilpboost.io.cells import OpenQuestion, number, shown
from ilpboost.io.labels import class_key
from ilpboost.io.options import Options, says_none
from ilpboost.io.tables.cell_table import SAMPLE, VERDICT, Table, key

_NAME = re.compile(r"(data|opc)?quality(code|flag)?|(is)?valid(ity)?")
_GOOD = re.compile(r"good.*|ok|true|valid", re.IGNORECASE)
_BAD = re.compile(r"(bad|uncertain|questionable).*|false|invalid", re.IGNORECASE)
_OPC_GOOD, _OPC_BAD = range(192, 220), (*range(36), *range(64, 92))
_OPC_UA_BAD = 2**30  # and above
_FEW = 10  # codes; a sensor that is called quality has more values


def sensor_of(name: str, names: Sequence[str]) -> str | None:
    """The column that a column of quality is named after, as flow_quality is after flow."""

    def fits(sensor: str) -> bool:
        rests = {key(name).removeprefix(key(sensor)), key(name).removesuffix(key(sensor))} - {key(name)}
        return any(map(_NAME.fullmatch, rests)) or bool(re.match(rf"{re.escape(sensor)}[\W_]", name))

    return (
        None if _NAME.fullmatch(key(name)) else max(filter(fits, filter(key, names)), key=len, default=None)
    )


def is_quality_name(name: str, names: Sequence[str] = ()) -> bool:
    return bool(_NAME.search(key(name)) and (_NAME.fullmatch(key(name)) or sensor_of(name, names)))


def _verdict(word: str, name: str) -> bool | None:
    """Whether a word or a code is known to mean good or bad, in a column of this name."""
    if (code := number(word)) is None:
        return True if _GOOD.fullmatch(word) else False if _BAD.fullmatch(word) else None
    if "valid" in key(name):
        return code == 1 if code in range(10) else None
    return True if code in _OPC_GOOD else False if code in _OPC_BAD or code >= _OPC_UA_BAD else None


def judged(table: Table, column: int, good: Sequence[str]) -> Floats:
    """For each row, 1 if its quality is good, NaN if that is blank, and else 0."""
    (words, codes), said = table.coded(column), {class_key(word).lower() for word in good}

    def judgement(word: str) -> float:
        if class_key(word).lower() in said if said else _verdict(word, table.name(column)):
            return 1
        return 0 if word else 1 if column in table.absent else np.nan  # some files have no such column

    return np.array(list(map(judgement, words)), dtype=np.float64)[codes]


def are_bad(judgements: Floats, is_filled: Bools) -> Bools:
    """A reading needs a good quality, and a blank cell with a blank quality says nothing."""
    return np.asarray(np.where(is_filled, judgements != 1, judgements == 0))


def find_quality(
    table: Table, free: Sequence[int], chosen: Sequence[int], options: Options, is_tall: bool
) -> tuple[list[int], tuple[str, ...]]:
    """The `chosen` columns and those of the `free` ones that hold a quality, and the values that are good."""
    found, good, names = [], options.good, table.names or []
    is_open = not any(map(says_none, options.quality))
    named = [c for c in free if is_open and is_quality_name(table.name(c), names)]
    if is_open and (is_tall or options.expected):  # elsewhere such a status may be the label
        statuses = (c for c in free if key(table.name(c)) in ("status", "statuscode", "q"))
        named += [c for c in statuses if any(map(VERDICT.match, table.texts(c, SAMPLE)))]
    for column in [*chosen, *(c for c in named if table.name(c) not in options.known_variables)]:
        words, name = [word for word in table.coded(column)[0] if word], table.name(column)
        verdicts = {word: _verdict(word, name) for word in words}
        codes = [verdicts[word] for word in words if number(word) is not None]
        # On their own, the low codes of OPC may as well be a scale on which 0 or 1 is good. But a model
        # would have recorded that, and its data, or the first rows of a stream, may all be bad.
        may_be_all_bad = "valid" in key(name) or not codes or (options.expected and "1" not in words)
        is_known = options.is_stream or any(verdict is not None for verdict in verdicts.values())
        says_so = None not in codes and is_known and (True in verdicts.values() or may_be_all_bad)
        are_few_codes = options.expected and len(words) <= _FEW and all(map(str.isdigit, words))
        if says_so or options.good:
            found.append(column)
        elif is_tall and len(words) == 1 and not options.expected:  # what all rows of training have
            found, good = [*found, column], tuple(words)
        elif column in chosen or (words and (is_tall or not codes or are_few_codes)):
            raise OpenQuestion(
                f"{table.title(column)} may say whether readings are good; give each value that means good "
                f"with `good=`, such as {shown(next(iter(words), ''))} if that does, or pass "
                "`quality=False` if it says something else"
            )
    if options.good and not found and not options.expected:
        raise DataError("`good=` needs `quality=`, the column that has those values")
    return found, good
