"""Columns that say whether readings are good, judged cell by cell.

`Bad` and `Uncertain` mark a reading wherever they stand in such a column. Once a column is *in force*, any
other cell that does not say good marks it too. A number is a code of some *scheme*, and means nothing until
the scheme is known, since 0 is good in OPC UA and bad in OPC DA.

To *mark* a reading is to take it for bad, which makes it a gap. The *flags* are the user's arguments:
`quality=` names such columns, and `good=` gives their scheme or the values that mean good. A model keeps a
*record* of these for later data. `options.expected` describes the model that the data is read for, and is
false in training. A *stream* is read block by block, so it cannot look at later rows as a file can.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ilpboost.arrays import Bools, Ints
from ilpboost.errors import DataError
from ilpboost.io.cells import number
from ilpboost.io.flaws import shown
from ilpboost.io.labels import class_key
from ilpboost.io.options import Flags, Options, says_none
from ilpboost.io.tables.cell_table import VERDICT, Table, coded
from ilpboost.io.tables.column_names import key, quality_rank, suggests

OPC_UA = "opc-ua"
OPC_DA = "opc-da"

_GOOD_WORD = re.compile(r"good.*", re.IGNORECASE)  # such as Good_LocalOverride
_BAD_WORD = re.compile(r"(bad|uncertain|questionable).*", re.IGNORECASE)  # such as BadSensorFailure
_YES_WORD = re.compile(r"ok|true|valid", re.IGNORECASE)
_NO_WORD = re.compile(r"false|invalid", re.IGNORECASE)
_HEXADECIMAL = re.compile(r"0x[0-9a-f]{1,8}", re.IGNORECASE)  # such as 0x80000000
_UA_SEVERITY = 0xC000_0000  # both bits are clear in a good code
_DA_SEVERITY = 0xC0  # both bits are set in a good code
_DA_GOOD_CODES = range(192, 220)  # which no other scheme uses; its low codes may be any vendor's scale
_FEW_CODES = 10  # in training data, a column with more different numbers is a sensor, whatever its name


class Kind(Enum):
    """Why a column counts as a quality, which decides from which row it is in force."""

    DECLARED = auto()  # by a flag or the record, so it is in force throughout
    QUALITY = auto()  # by its name, and in force from the row in which it appears
    STATUS = auto()  # it may tell of something else, so it is in force only from its first Good or code
    WORDS_ONLY = auto()  # it is ignored or its name is doubtful, so it is never in force


KINDS_BY_RANK = (Kind.QUALITY, Kind.STATUS, Kind.WORDS_ONLY)  # by what `quality_rank` says of a name


class _Verdict(IntEnum):
    """What one cell says."""

    BLANK = auto()
    GOOD = auto()
    BAD = auto()
    YES = auto()  # such as OK, which is good but does not show that the column is a quality
    NO = auto()  # such as false, likewise
    CODE = auto()  # a number whose scheme is not known
    OTHER = auto()


class QualityColumn(NamedTuple):
    """A column of quality. `good` has the schemes or the values that mean good in it, if any were given."""

    column: int
    kind: Kind
    good: tuple[str, ...] = ()

    @property
    def scheme(self) -> str | None:
        return next((word.lower() for word in self.good if word.lower() in (OPC_UA, OPC_DA)), None)

    @property
    def good_values(self) -> set[str]:
        """The values that were given as good, without the schemes, in lower case and with 1.0 as 1."""
        return {class_key(normalize("NFKC", word)).lower() for word in self.good} - {OPC_UA, OPC_DA}


class Question(NamedTuple):
    """Why some rows cannot be judged. It `can_wait` if a later cell of a stream may well settle it."""

    message: str
    can_wait: bool = False


class Judgement(NamedTuple):
    """What a column of quality says of each row.

    Attributes:
        bad: The rows that are marked as bad, even if they hold no reading.
        unvouched: The rows whose quality is blank or in doubt. A reading there is bad, and a blank is blank.
        doubted: Those of the unvouched rows that `question` is about.
    """

    bad: Bools
    unvouched: Bools
    doubted: Bools
    question: Question | None = None

    def marks(self, has_reading: Bools) -> Bools:
        """Which rows are marked: the bad ones, and the unvouched ones that hold a reading."""
        return np.asarray(self.bad | (self.unvouched & has_reading))


def find_quality(
    table: Table, declared: Sequence[int], free: Sequence[int], ignored: Sequence[int], options: Options
) -> list[QualityColumn]:
    """The `declared` columns, and those `free` or `ignored` ones that are named like a quality.

    The declared ones are those that `quality=` names, and the free ones have no role yet. After
    `quality=False` no name counts, and a known variable never does. In training, the cells must suit a
    quality too, unless `good=` applies to the column. There a `good=` that applies to no column is refused.
    """
    columns = [QualityColumn(column, Kind.DECLARED, options.good) for column in declared]
    candidates = [] if any(map(says_none, options.quality)) else [*free, *ignored]
    for column in candidates:
        name_rank = quality_rank(table.name(column), table.names or [])
        if name_rank is None or table.name(column) in options.known_variables:
            continue
        kind = Kind.WORDS_ONLY if column in ignored else KINDS_BY_RANK[name_rank]
        # Where a column was declared, `good=` is about that one, and not about a status beside it.
        quality = named_quality(column, kind, () if declared and kind is Kind.STATUS else options.good)
        if options.expected or quality.good or _is_no_variable(table, quality):
            columns.append(quality)
    if options.good and not options.expected and not any(quality.good for quality in columns):
        raise DataError("`good=` needs `quality=`, the column that has those values")
    return columns


def named_quality(column: int, kind: Kind, good: tuple[str, ...]) -> QualityColumn:
    """A column that is a quality by its name. Given the values that mean good, a status is a quality."""
    quality = QualityColumn(column, kind, () if kind is Kind.WORDS_ONLY else good)
    return quality._replace(kind=Kind.QUALITY) if quality.good_values else quality


def _is_no_variable(table: Table, quality: QualityColumn) -> bool:
    """Whether all cells of a column in training data, taken together, suit a quality more than a variable.

    Any Good, Bad or Uncertain settles it. Otherwise a blank column, or one with a doubtful name, is a
    variable. Whole numbers are codes if they are few or one is plainly OPC UA's. Any other cells must hold no
    number in a column that is named as a quality, and must all be OK in a status.
    """
    words = [word for word in table.coded(quality.column).words if word]
    if any(VERDICT.match(normalize("NFKC", word)) for word in words):
        return True
    if not words or quality.kind is Kind.WORDS_ONLY:
        return False
    codes = list(map(_code, words))
    if None not in codes:
        return len(codes) <= _FEW_CODES or any(_scheme_of(word) == OPC_UA for word in words)
    if quality.kind is Kind.QUALITY:
        return all(number(word) is None for word in words)
    return all(word.lower() == "ok" for word in words)


def says_bad(word: str) -> bool:
    """Whether a word is Bad or Uncertain, with any sub-code, and so needs no flag to be understood."""
    return bool(_BAD_WORD.fullmatch(word))


def _code(word: str) -> int | None:
    """A cell's whole number, in decimal or in hexadecimal, or None."""
    if _HEXADECIMAL.fullmatch(word):
        return int(word, 16)
    value = number(word)
    return int(value) if value is not None and value.is_integer() else None


def _scheme_of(word: str) -> str | None:
    """The only scheme that a cell can be a code of, or None if it is no code or does not show one.

    192 is a good code of OPC DA, and 0x80000000 is a bad one of OPC UA. 0 could be of either.
    """
    code = _code(word)
    if code is None:
        return None
    if code in _DA_GOOD_CODES:
        return OPC_DA
    # Some programs write the 32 bits of OPC UA with a sign. Its codes never have both bits of severity.
    severity = code & _UA_SEVERITY if -(2**31) <= code < 2**32 else 0
    return OPC_UA if severity not in (0, _UA_SEVERITY) else None


def _verdict(word: str, quality: QualityColumn, is_validity: bool, scheme: str | None) -> _Verdict:
    """What a cell says, in a column whose codes are of that `scheme`, which is None while it is not known.

    `is_validity` says that the column has a name such as valid, under which 1 is good and any other number
    bad.
    """
    if not word:
        return _Verdict.BLANK
    if class_key(word).lower() in quality.good_values:
        return _Verdict.GOOD
    if says_bad(word):
        return _Verdict.BAD
    if quality.kind is Kind.WORDS_ONLY:
        return _Verdict.OTHER
    # The user has listed the good values, and this is none of them.
    if quality.good_values and not scheme:
        return _Verdict.BAD
    if _code(word) is not None or number(word) is not None:
        return _code_verdict(_code(word), is_validity, scheme)
    meanings = ((_GOOD_WORD, _Verdict.GOOD), (_YES_WORD, _Verdict.YES), (_NO_WORD, _Verdict.NO))
    return next((verdict for pattern, verdict in meanings if pattern.fullmatch(word)), _Verdict.OTHER)


def _code_verdict(code: int | None, is_validity: bool, scheme: str | None) -> _Verdict:
    """Whether a number is good or bad, or `CODE` if its scheme is not known.

    The code is None for a fraction, which is never good. In a column with a name such as valid, only 1 is.
    """
    if is_validity:
        is_good = code == 1
    elif scheme == OPC_UA:
        is_good = code is not None and not code & _UA_SEVERITY
    elif scheme == OPC_DA:
        is_good = code is not None and 0 <= code < 2**16 and code & _DA_SEVERITY == _DA_SEVERITY
    else:
        return _Verdict.CODE
    return _Verdict.GOOD if is_good else _Verdict.BAD


@dataclass
class _History:
    """What the earlier cells of a column have shown."""

    scheme: str | None = None
    is_in_force: bool = False
    has_known_word: bool = False


class QualityJudge:
    """Judges columns of quality, and remembers from one call to the next what their cells have shown."""

    def __init__(self, options: Options) -> None:
        self._is_stream = options.is_stream
        self._is_training = not options.expected
        self._histories: dict[QualityColumn, _History] = {}

    def judge(self, table: Table, quality: QualityColumn) -> Judgement:
        """What a column says of each row of a table. Only earlier rows of a stream have a bearing on one.

        Two things raise a question: a number whose scheme is not known, and else an unknown word in a column
        that has shown no known one. The second can wait, since a later Good would show that the word means
        bad.
        """
        history = self._histories.setdefault(quality, _History(quality.scheme))
        words, codes = table.coded(quality.column)
        words = [normalize("NFKC", word) for word in words]  # so that full-width letters count too
        verdicts = self._verdicts(words, codes, quality, "valid" in key(table.name(quality.column)), history)
        in_force = self._in_force(table, quality, verdicts, history)
        bad = (verdicts == _Verdict.BAD) | (in_force & np.isin(verdicts, (_Verdict.NO, _Verdict.OTHER)))
        doubted, can_wait = verdicts == _Verdict.CODE, False
        unvouched = doubted | (in_force & (verdicts == _Verdict.BLANK))
        unexplained = in_force & self._are_unexplained(verdicts, history)
        if not doubted.any():
            doubted, can_wait = unexplained, True
        if not doubted.any():
            return Judgement(bad, unvouched, doubted)
        message = _question(table, quality.column, words[codes[doubted.argmax()]])
        return Judgement(bad, unvouched, doubted, Question(message, can_wait))

    def _verdicts(
        self,
        words: list[str],
        word_of_row: Ints,
        quality: QualityColumn,
        is_validity: bool,
        history: _History,
    ) -> Ints:
        """The `_Verdict` of each row, given the column's distinct `words` and each row's index among them.

        The first number that fits only one scheme settles the scheme from its row on, and `history` keeps
        that. In training, and in a file of OPC DA, it settles the earlier rows too. The words are in the
        order of their first rows.
        """

        def verdicts_by(scheme: str | None) -> Ints:
            verdicts = [_verdict(word, quality, is_validity, scheme) for word in words]
            return np.array(verdicts, dtype=np.int64)[word_of_row]

        before = verdicts_by(history.scheme)
        telling = next((word for word in words if _scheme_of(word)), None)
        if telling is None or not np.any(before == _Verdict.CODE):
            return before
        history.scheme = _scheme_of(telling)
        # In OPC UA an earlier 0 would become good. A stream cannot look ahead and would ask about that 0, so
        # a file that is read for a model asks too. In OPC DA that 0 becomes bad, which is safe.
        if self._is_training or (not self._is_stream and history.scheme == OPC_DA):
            return verdicts_by(history.scheme)
        return np.where(_from_first(word_of_row == words.index(telling)), verdicts_by(history.scheme), before)

    def _in_force(self, table: Table, quality: QualityColumn, verdicts: Ints, history: _History) -> Bools:
        """The rows in which any cell but a good one marks the reading. `history` notes if there are any.

        A status is in force from its first good cell. A quality is in force from the row in which its column
        appears, or from its first filled cell if that row is not known. Among joined files, each starts
        afresh.
        """
        if quality.kind is Kind.WORDS_ONLY:
            return np.zeros(len(table), dtype=bool)
        if history.is_in_force:
            return np.ones(len(table), dtype=bool)
        # Lines of text show where a column begins. A DataFrame that was made from records does not, since a
        # key that had not yet come is a blank there.
        shows_its_start = quality.kind is Kind.DECLARED or table.unit == "line"
        is_late_in_some_file = table.files is not None and quality.column in {
            *table.absent,
            *table.appears_at,
        }
        if quality.kind is Kind.STATUS:
            # OK in a plain `status` may speak of the machine, but in `heat_status` it speaks of that sensor.
            is_of_a_sensor = not suggests(table.name(quality.column), "quality")
            starts = (verdicts == _Verdict.GOOD) | (is_of_a_sensor & (verdicts == _Verdict.YES))
        elif shows_its_start and not is_late_in_some_file:
            starts = np.arange(len(table)) >= table.appears_at.get(quality.column, 0)
        else:
            starts = verdicts != _Verdict.BLANK
        history.is_in_force = bool(starts.any())
        if table.files is None:
            return _from_first(starts)
        files = coded(table.files).codes  # which rise, since each file's rows are together
        # A row is in force if the latest start up to it lies in its own file.
        return np.asarray(np.maximum.accumulate(np.where(starts, files, -1)) == files)

    def _are_unexplained(self, verdicts: Ints, history: _History) -> Bools:
        """The rows with an unknown word, as long as the column has shown no word whose meaning is known."""
        is_known = ~np.isin(verdicts, (_Verdict.BLANK, _Verdict.OTHER))
        explained = _from_first(is_known) if self._is_stream else is_known.any()
        unexplained = (verdicts == _Verdict.OTHER) & ~(explained | history.has_known_word)
        history.has_known_word |= bool(is_known.any())
        return np.asarray(unexplained)

    def record(self, table: Table) -> Flags:
        """The flags that name the columns that were in force, and the scheme that their codes showed.

        An example is {"quality": ("status",), "good": ("opc-da",)}. The scheme is left out if the columns
        differ in it, or if the user gave `good=`, which is recorded anyway.
        """
        in_force = {quality: past for quality, past in self._histories.items() if past.is_in_force}
        names = tuple(table.name(quality.column) or str(quality.column + 1) for quality in in_force)
        schemes = tuple({past.scheme for past in in_force.values() if past.scheme})
        flags = {"quality": names} if names else {}
        was_given = any(quality.good for quality in in_force)
        return flags | ({"good": schemes} if len(schemes) == 1 and not was_given else {})


def _from_first(mask: Bools) -> Bools:
    """True from the first row that is true, to the end."""
    return np.asarray(np.logical_or.accumulate(mask))


def _question(table: Table, column: int, word: str) -> str:
    """The message that asks which values of a column mean good, given a `word` that is not understood."""
    values = f"give each value that means good with `good=`, such as {shown(word)} if that does"
    schemes = (
        f"pass `good='{OPC_UA}'` or `good='{OPC_DA}'` for their codes, or " if _code(word) is not None else ""
    )
    return (
        f"{table.title(column)} may say whether readings are good; {schemes}{values}, or pass "
        "`quality=False` if it says something else"
    )
