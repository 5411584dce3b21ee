"""Reading rows by a schema. Nothing in a row is an error here: what cannot be used comes back as a flaw.

Files, streams and DataFrames all pass through `RowReader.read`, so they agree on every cell.

A *schema* says which column has which role, and how its cells are written. A *flaw* is the cause and the
place of what is wrong. A gap is *marked* if its reading was said to be bad or could not be read, and was not
just blank; while cells are read, the value `BAD` stands for that. A *quality* is a column that says whether
readings are good. A *question* is a doubt that only a flag can settle, such as what a code of quality means.

A *tall* table has one reading in each row, and the row's *tag* names its variable. A *machine* is the rows
that share an id. A *stream* is read block by block. `options.expected` describes the model that the data is
read for, and is false if there is none. A variable is `needed` unless that model has it and never uses it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.data.logs import BAD
from ilpboost.data.matching import are_alike
from ilpboost.errors import DataError
from ilpboost.io.cells import SWITCHES, is_gap, number
from ilpboost.io.flaws import Flaw, Flaws, OpenQuestion, in_order, placed, shown
from ilpboost.io.labels import read_states
from ilpboost.io.markers import are_markers, may_be_markers
from ilpboost.io.options import Flags, Options
from ilpboost.io.stamps import Stamps
from ilpboost.io.tables.cell_table import Table, owners_of
from ilpboost.io.tables.column_names import is_sensor_name, rank
from ilpboost.io.tables.header import bare_unit
from ilpboost.io.tables.quality import Judgement, QualityColumn, QualityJudge, Question
from ilpboost.io.tables.quality_tags import QualityTags
from ilpboost.io.tables.roles import Roles
from ilpboost.io.tables.schema import Schema, Variable, schema_record, time_cells
from ilpboost.io.timekeeper import Timekeeper
from ilpboost.prose import counted

Questions = dict[int, Question]  # by the index of a row


class Keys(NamedTuple):
    """The distinct ids or tags of a table, and for each row the index of its own.

    A blank cell has the name "". If the table has no such column, all rows have the one name None.
    """

    names: Sequence[str | None]
    codes: Ints

    def of_rows(self) -> Any:
        return np.array(self.names, dtype=object)[self.codes]


class Values(NamedTuple):
    """The readings of a table.

    Attributes:
        values: Shape (n_variables, n_rows), with NaN for no reading.
        marked: Which of those gaps were marked as bad, and not just blank.
        gaps: By row, the flaw of a cell that became a gap.
        questions: By row, why its readings cannot be judged. They are marked.
    """

    values: Floats
    marked: Bools
    gaps: Flaws
    questions: Questions


@dataclass(frozen=True)
class ReadRows:
    """What each row of a table holds. `values`, `marked`, `gaps` and `questions` are as in `Values`.

    Args:
        machines: The id of each row.
        kept: The rows that count. With no time column, a skipped row is kept as a row of gaps.
        foreign: The rows that are blank in every variable, and hold a reading of another sensor.
        skipped: By row, the flaw for which it was skipped.
    """

    machines: Keys
    stamps: Stamps | None
    values: Floats
    marked: Bools
    kept: Bools
    foreign: Bools
    skipped: Flaws
    gaps: Flaws
    questions: Questions


class RowReader:
    """Reads a whole table, or a stream block by block, for which it remembers its clocks and qualities."""

    def __init__(self, schema: Schema, options: Options) -> None:
        self.schema = schema
        self._options = options
        step = options.step.amount if options.step else options.expected.step
        self._timekeeper = Timekeeper(step, options.is_stream)
        self._judge = QualityJudge(options)
        self._quality_tags = QualityTags(options)

    def read(self, table: Table) -> ReadRows:
        """The id, the time and the readings of each row, and what is wrong with any.

        A row is skipped if it is spoiled or too short, or lacks its id, its tag or a time that can be read.
        Only one flaw is reported for it: in each `|` of flaws below, the right side wins.
        """
        roles = self.schema.roles
        skipped = unsound_rows(table, self.schema.fewest_cells)
        machines = _keys(table, roles.id)
        if self._options.is_stream and roles.id in table.appears_at:
            machines = _with_unnamed_start(machines, table.appears_at[roles.id])
        tags = _keys(table, roles.tag if roles.is_tall else None)
        tag_questions = Questions()
        if roles.is_tall and self._options.is_stream:
            table, tag_questions = self._with_marks_of_tags(table, machines, tags)
        values, marked, gaps, questions = self.read_values(table, tags)
        questions |= tag_questions
        is_empty = (np.isnan(values) & ~marked).all(axis=0)
        nameless = {
            row: flaw for row, flaw in _lacking(table, roles.id, machines, "id").items() if row not in skipped
        }
        skipped = _lacking(table, roles.tag, tags, "name") | nameless | skipped
        stamps = None
        if self.schema.clock is not None:
            stamps, flaws = self._read_stamps(table, machines, tags, skipped)
            skipped = placed(flaws, table.place(roles.time)) | skipped
        # These rows may be of another machine, so their readings cannot be used.
        if doubts := self._doubts_about_machines(table):
            values[:, list(doubts)], marked[:, list(doubts)] = np.nan, True
        kept = np.full(len(table), True)
        for row in skipped:
            values[:, row], marked[:, row] = np.nan, False
            # With no times, each row is a step, so a skipped one stays as a gap if it is plain whose it is.
            kept[row] = stamps is None and _has_whole_id(table, roles, row, machines)
        kept &= self._have_own_tags(tags)
        if self._options.expected and not roles.is_tall and (roles.label is None or self._options.is_stream):
            # A row with no id and no reading, such as a logger's note that it has started, is no loss.
            skipped = {row: flaw for row, flaw in skipped.items() if not (row in nameless and is_empty[row])}
        gaps = {row: flaw for row, flaw in gaps.items() if row not in skipped}
        questions = {row: question for row, question in (questions | doubts).items() if row not in skipped}
        foreign = self._have_other_readings(table, is_empty)
        return ReadRows(machines, stamps, values, marked, kept, foreign, skipped, gaps, questions)

    def read_whole(self, table: Table) -> ReadRows:
        """`read` for a table that is all there, in which a question is an error and a bad row may be one."""
        rows = self.read(table)
        ask(rows.questions)
        skip_rows(rows.skipped, len(table), self._options)
        if not rows.kept.any():
            raise DataError("no row has an id")
        return replace(rows, stamps=rows.stamps and rows.stamps.with_daytimes_in_seconds())

    def record(self, table: Table) -> Flags:
        """All that reading a table has settled, as the flags that a model records."""
        return schema_record(table, self.schema, self._options) | self._judge.record(table)

    def judgements(self, table: Table, qualities: Sequence[QualityColumn]) -> dict[QualityColumn, Judgement]:
        return {quality: self._judge.judge(table, quality) for quality in dict.fromkeys(qualities)}

    def _with_marks_of_tags(self, table: Table, machines: Keys, tags: Keys) -> tuple[Table, Questions]:
        """A block of a tall stream with the values marked that a quality tag doubts, and any questions.

        A quality tag, such as heat_quality, says in rows of its own whether the readings of heat are good.
        """
        value, tag_names = self.schema.roles.value, [name or "" for name in tags.names]
        assert value is not None
        is_bad, questions = self._quality_tags.marks(
            table, value, tag_names, tags.codes, machines.of_rows(), ticks=None
        )
        marked = (
            np.zeros((len(table), len(table.columns)), dtype=bool) if table.marked is None else table.marked
        )
        marked[:, value] |= is_bad
        return replace(table, marked=marked), questions

    def _read_stamps(self, table: Table, machines: Keys, tags: Keys, skipped: Flaws) -> tuple[Stamps, Flaws]:
        """The time of each row, and the flaws of those that have none. `skipped` rows affect no others."""
        roles, clock = self.schema.roles, self.schema.clock
        assert clock is not None
        # A machine's number lasts for one table, and its name for a whole stream.
        owners = machines.of_rows() if self._options.is_stream else owners_of(table, roles.id)
        tag_names = tags.of_rows() if roles.is_tall else None
        return self._timekeeper.read(time_cells(table, roles), clock, owners, tag_names, skipped)

    def read_values(self, table: Table, tags: Keys | None = None) -> Values:
        """The readings of each variable. In a tall table, `tags` says which variable each row holds.

        A reading becomes a marked gap if its cell cannot be read, if the table or a quality marks it, or if
        it is a number such as -9999 that stands for no reading. Only needed variables give flaws and
        questions.
        """
        variables = self.schema.variables
        values, gaps, questions = np.full((len(variables), len(table)), np.nan), Flaws(), Questions()
        judgements = self.judgements(
            table, [quality for variable in variables for quality in variable.quality]
        )
        for variable, readings in zip(variables, values, strict=True):
            column, rows = self._cells_of(variable, tags)
            if column is None:
                continue
            flaws = self._read_cells(table, variable, column, rows, readings)
            # Each mask in `marks` has the rows in which one source calls this variable's reading bad.
            marks = (
                [] if table.marked is None or column >= table.marked.shape[1] else [table.marked[:, column]]
            )
            for quality in variable.quality:
                has_reading = ~np.isnan(readings)
                marks.append(judgements[quality].marks(has_reading))
                questions |= questions_of(judgements[quality], has_reading) if variable.needed else {}
            for is_bad in marks:  # what such a cell holds is of no account
                readings[rows] = np.where(is_bad[rows], BAD, readings[rows])
                flaws = {row: flaw for row, flaw in flaws.items() if not is_bad[row]}
            if flaws and variable.needed:
                gaps = placed(flaws, table.place(column)) | gaps
        marked = (values == BAD) | self._are_conventional_markers(values)
        values[marked] = np.nan
        return Values(values, marked, gaps, questions)

    def _are_conventional_markers(self, values: Floats) -> Bools:
        """Which values (n_variables, n_rows) are numbers such as -9999 that their variable takes for bad."""
        marked = may_be_markers(values)
        for index in np.flatnonzero(marked.any(axis=1)).tolist():
            marked[index] = are_markers(values[index], self.schema.variables[index].markers)
        return marked

    def _cells_of(self, variable: Variable, tags: Keys | None) -> tuple[int | None, Any]:
        """The column that holds a variable, or None, and which of its rows do."""
        if variable.column is not None or variable.is_calendar or tags is None:
            return variable.column, slice(None)
        tag = normalize("NFC", variable.name)
        if tag not in tags.names:
            return None, slice(None)
        return self.schema.roles.value, (tags.codes == tags.names.index(tag)).nonzero()[0]

    def _read_cells(
        self, table: Table, variable: Variable, column: int, rows: Any, readings: Floats
    ) -> Flaws:
        """Fill some `rows` of a variable's `readings` from a column, and return the flaws by the table's row.

        `rows` is a slice of all rows, or in a tall table the indices of the variable's own. A word becomes
        its index among the variable's words. A bad cell becomes `BAD`, as does one whose row gives another
        unit.
        """
        notation, unit_column = self.schema.notation, self.schema.roles.unit
        if variable.words:
            texts, codes = table.coded(column, rows)
            states, flaw_of_text = read_states(texts, variable.words, notation.missing)
            flawed = np.isin(codes, list(flaw_of_text)).nonzero()[0].tolist() if flaw_of_text else []
            cells, flaws = states[codes], {cell: flaw_of_text[codes[cell]] for cell in flawed}
        else:
            if variable.unit:
                notation = replace(notation, unit_optional=variable.may_be_bare)
            cells, flaws = notation.read(table.number_cells(column)[rows], variable.unit, BAD)
        readings[rows] = cells
        if flaws:
            row_of_cell = np.arange(len(table))[rows].tolist()
            flaws = {row_of_cell[cell]: flaw for cell, flaw in flaws.items()}
        if unit_column is not None and variable.unit:
            flaws |= in_other_units(table, unit_column, np.arange(len(table))[rows], variable.unit)
            readings[list(flaws)] = BAD
        return flaws

    def _have_own_tags(self, tags: Keys) -> Bools | bool:
        """Which rows of a tall table hold one of the variables. In any other table, all may."""
        if not self.schema.roles.is_tall or not self.schema.variables:
            return True
        variables = {normalize("NFC", variable.name) for variable in self.schema.variables}
        return np.array([tag in variables for tag in tags.names], dtype=bool)[tags.codes]

    def _have_other_readings(self, table: Table, is_empty: Bools) -> Bools:
        """Which of the rows that are empty in every variable hold a reading of another sensor.

        These are the `foreign` rows, which show that time passes but must not move the time grid. Other
        sensors are the columns that the schema does not read, and those that have come since it was made.
        """
        foreign, schema = np.full(len(table), False), self.schema
        if schema.roles.is_tall or not schema.variables or not schema.clock or not is_empty.any():
            return foreign
        further = [
            column for column in range(schema.width, len(table.columns)) if is_sensor_name(table.name(column))
        ]
        for column in (*schema.others, *further):
            readings, _ = schema.notation.read(table.number_cells(column)[is_empty], None)
            foreign[is_empty] |= ~np.isnan(readings)
        return foreign

    def _doubts_about_machines(self, table: Table) -> Questions:
        """A question for each row of a stream with no id in which some other column may name a machine.

        Under a name of rank 0, such as machine or device, even a number may be an id. Under one such as pump,
        only a word may.
        """
        questions = Questions()
        for column in self.schema.may_name_machines:
            words, codes = table.coded(column)
            may_be_sensor = rank(table.name(column), "machine") != 0
            are_names = [self._may_be_name(word, may_be_sensor) for word in words]
            question = Question(which_id(table, column))
            questions |= dict.fromkeys(np.array(are_names, dtype=bool)[codes].nonzero()[0].tolist(), question)
        return questions

    def _may_be_name(self, word: str, may_be_sensor: bool) -> bool:
        is_reading = word.lower() in ("on", "off", *SWITCHES) or (may_be_sensor and number(word) is not None)
        return not is_reading and not is_gap(word, self._options.missing)


def which_id(table: Table, column: int) -> str:
    """The question about a column that may name machines."""
    return (
        f"{table.title(column)} may tell machines apart; pass `id={table.flag(column)}` if it does, "
        "or `id=False` if all rows are of one"
    )


def questions_of(judgement: Judgement, has_reading: Bools) -> Questions:
    """The question of a column of quality, for each row whose reading it leaves in doubt."""
    if judgement.question is None:
        return {}
    return dict.fromkeys((judgement.doubted & has_reading).nonzero()[0].tolist(), judgement.question)


def ask(questions: Questions) -> None:
    """Raise the first question, if there is any."""
    if questions:
        raise OpenQuestion(questions[min(questions)].message)


def unsound_rows(table: Table, fewest_cells: int) -> Flaws:
    """The flaw of each row that the table knows to be spoiled, or that has fewer than `fewest_cells`."""
    flaws, widths, place = Flaws(), table.widths, table.place(column=None)
    if widths is not None:
        for row in (widths < fewest_cells).nonzero()[0].tolist():
            cells = counted(int(widths[row]), "cell")
            cause = f"{place(row)} ends after {cells}, before {table.title(widths[row])}"
            flaws[row] = Flaw(cause, "leave a blank cell for each missing point", hint_edits_file=True)
    return flaws | placed(table.flaws, place)


def skip_rows(skipped: Flaws, n_rows: int, options: Options) -> None:
    """Pass over the bad rows of a whole table if that was asked for, unless they are all that it has."""
    options.skip(in_order(skipped))
    if len(skipped) == n_rows:
        raise DataError(f"no row can be read; {skipped[0]}")


def _keys(table: Table, column: int | None) -> Keys:
    if column is None:
        return Keys([None], np.zeros(len(table), dtype=np.int64))
    words, codes = table.coded(column)
    return Keys([word if word.isascii() else normalize("NFC", word) for word in words], codes)


def _with_unnamed_start(machines: Keys, first_named: int) -> Keys:
    """The ids, with None for the rows from before their column appeared."""
    names = machines.of_rows()
    names[:first_named] = None
    index_of = {name: index for index, name in enumerate(dict.fromkeys(names.tolist()))}
    return Keys(list(index_of), np.array([index_of[name] for name in names.tolist()], dtype=np.int64))


def _lacking(table: Table, column: int | None, keys: Keys, what: str) -> Flaws:
    """A flaw for each row whose id or tag is blank."""
    if "" not in keys.names:
        return {}
    rows = (keys.codes == keys.names.index("")).nonzero()[0].tolist()
    return placed(dict.fromkeys(rows, Flaw(f"the {what} is missing")), table.place(column))


def _has_whole_id(table: Table, roles: Roles, row: int, machines: Keys) -> bool:
    """Whether it is plain whose row a spoiled one is. Its last cell may have been cut short."""
    if roles.id is None:
        return True
    name = machines.names[machines.codes[row]]
    # The id is whole if a cell follows it or the row is complete. U+FFFD stands for bytes that were no text.
    is_whole = table.widths is None or table.widths[row] > min(roles.id + 1, len(table.columns) - 1)
    return bool(is_whole and name and "\ufffd" not in name)


def in_other_units(table: Table, column: int, rows: Ints, unit: str) -> Flaws:
    """A flaw for each of a tag's rows in which the column of units has another unit."""
    words, codes = table.coded(column, rows)
    return {
        row: Flaw(f"it is in {shown(word)}, and not in {shown(unit)}")
        for code, word in enumerate(map(bare_unit, words))
        if word and not are_alike(word, unit)
        for row in rows[codes == code].tolist()
    }
