"""What differs between the databases: how to spell a double, a time and a series, and their limits.

A *pattern* is SQL with {0}, {1} and so on in the places of its operands. A *tick* is a microsecond. A *flag*
is a boolean, and a *layer* is one SELECT in a chain. `operators.py` has the operators that the patterns
print.
"""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import ClassVar

from ilpboost.errors import ModelError

_EXACT_INTEGERS = 2**53  # Every whole number below this is a double.
_EXACT_DECIMALS = 22  # Every power of ten up to this one is a double.


def table_parts(name: str) -> list[str]:
    """Return the names of a table's schemas, if any, and its own. Each may stand in SQL's double quotes.

    So plant.Readings and "plant"."Readings" are the same, and "a.b" is one name with a dot in it.
    """
    parts = re.findall(r'(?:^|\.)(?:"((?:[^"]|"")+)"(?=\.|$)|([^.]*))', name)
    return [quoted.replace('""', '"') or bare for quoted, bare in parts]


class Dialect:
    """The SQL of one database. This class has what most of them share.

    Attributes:
        functions: A pattern for each function of `Apply`. A flag that is NULL counts as false throughout.
        functions_of_numbers: The patterns that differ where the operands are doubles, which may be NULL.
        barrier: Ends a query whose columns must be computed once, and not be copied into each of their uses.
        most_columns: How many columns a query may have.
        ticks, local_ticks: The ticks of a time since 1970, in universal time and on the local clock. A blank
            or an infinite time gives NULL.
        local_time: A time without its zone.
        later: The time {0}, and {1} ticks later.
        number: A cell as a double. It is NULL or NaN if the cell holds none, and NaN is above any other.
        has_value: Whether a cell holds anything, be it a number or not.
        skips_nulls: Whether a window function takes IGNORE NULLS.
        series: The rows 1 to {0}, as it stands in a select list. None if it takes a recursive query.
        looks_up_in_array: Whether a recursive query must look rows up in an array, since a join would scan
            its whole table in every round.
        advice: A sentence for the comment at the top of the query.
    """

    name: ClassVar[str]
    functions: ClassVar[dict[str, str]] = {
        "add": "({0} + {1})",
        "subtract": "({0} - {1})",
        "multiply": "({0} * {1})",
        "divide": "({0} / nullif({1}, 0))",
        "negative": "(- {0})",
        "absolute": "abs({0})",
        "sqrt": "sqrt({0})",
        "trunc": "trunc({0})",
        "minimum": "least({0}, {1})",
        "maximum": "greatest({0}, {1})",
        "less": "({0} < {1})",
        "less_equal": "({0} <= {1})",
        "greater": "({0} > {1})",
        "greater_equal": "({0} >= {1})",
        "equal": "({0} = {1})",
        "isnan": "({0} IS NULL)",
        "logical_and": "({0} AND {1})",
        "logical_or": "({0} OR {1})",
        "logical_not": "({0} IS NOT TRUE)",
        "where": "CASE WHEN {0} THEN {1} ELSE {2} END",
    }
    # least and greatest would pass over a NULL.
    functions_of_numbers: ClassVar[dict[str, str]] = {
        "minimum": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
        "maximum": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    }
    barrier: ClassVar[str]
    most_columns: ClassVar[float]
    ticks: ClassVar[str]
    local_ticks: ClassVar[str]
    local_time: ClassVar[str] = "CAST({0} AS TIMESTAMP)"
    later: ClassVar[str]
    number: ClassVar[str] = "CAST({0} AS DOUBLE PRECISION)"
    has_value: ClassVar[str] = "CAST({0} AS DOUBLE PRECISION) <> 'NaN'::float8"
    skips_nulls: ClassVar[bool] = False
    series: ClassVar[str | None]
    looks_up_in_array: ClassVar[bool] = False
    advice: ClassVar[str] = ""

    def function_of_numbers(self, name: str, constants: Sequence[float | None]) -> str:
        """Return the pattern of a function that gives a double. An operand that is not constant is None."""
        return self.functions_of_numbers.get(name, self.functions[name])

    def rank(self, cuts: Sequence[float], n_below: int = 0) -> str:
        """Return a pattern that counts the rising cuts that are at most {0}, plus `n_below`, by bisection."""
        if not cuts:
            return str(n_below)
        middle = len(cuts) // 2
        lower = self.rank(cuts[:middle], n_below)
        upper = self.rank(cuts[middle + 1 :], n_below + middle + 1)
        return f"CASE WHEN {{0}} < {self.double(cuts[middle])} THEN {lower} ELSE {upper} END"

    def pick(self, entries: Sequence[str]) -> str:
        """Return a pattern that picks one of some literals by the index {0}, which counts from 0."""
        return f"(ARRAY[{', '.join(entries)}])[{{0}} + 1]"

    def double(self, value: float) -> str:
        """Return a literal that the database reads as exactly this double."""
        if math.isnan(value):
            return "CAST(NULL AS DOUBLE PRECISION)"
        size = self._infinity() if math.isinf(value) else self._positive_double(abs(float(value)))
        return f"(-{size})" if value < 0 else size

    def score(self, value: int) -> str:
        """Return a literal of a whole number that makes sums of 64 bits."""
        return f"({value})::bigint"

    def text(self, text: str) -> str:
        """Return a literal of some text. A backslash or an unprintable character is given by its code.

        A database's settings could change the meaning of the one, and an editor could change the other.
        """
        quoted = "".join(
            char if char.isprintable() and char != "\\" else f"' || {self._character(char)} || '"
            for char in text.replace("'", "''")
        )
        return f"'{quoted}'" if quoted == text.replace("'", "''") else f"('{quoted}')"

    def identifier(self, name: str) -> str:
        """Return the name of one of the user's tables or columns, in quotes."""
        # A carriage return would not survive a change of the file's line ends.
        if not name or "\r" in name:
            raise ModelError(f"SQL cannot name a table or a column {name!r}")
        return '"' + name.replace('"', '""') + '"'

    def table(self, name: str) -> str:
        """Return the name of a table in quotes. `table_parts` says how it may be written."""
        return ".".join(map(self.identifier, table_parts(name)))

    def compared_name(self, name: str) -> bytes:
        """Return what two names in quotes share if the database takes them for the same."""
        return name.encode().lower()

    def _positive_double(self, value: float) -> str:
        raise NotImplementedError

    def _infinity(self) -> str:
        return "'Infinity'::float8"

    def _character(self, char: str) -> str:
        return f"chr({ord(char)})"


class DuckDB(Dialect):
    name = "duckdb"
    barrier = ""
    most_columns = math.inf
    ticks = "CASE WHEN isfinite({0}) THEN epoch_us({0}) END"
    local_ticks = ticks.format("CAST({0} AS TIMESTAMP)")
    later = "{0} + to_microseconds({1})"
    skips_nulls = True
    series = "unnest(generate_series(1, {0}))"

    def _positive_double(self, value: float) -> str:
        """Without an exponent it would be a DECIMAL."""
        return repr(value) if "e" in repr(value) else f"{value!r}e0"


class Postgres(Dialect):
    """It raises an error where a result would round to zero or be infinite, so its patterns test for that."""

    name = "postgres"
    # A product or a quotient of at most 2^-1075 rounds to zero. These tests for that, and for an infinite
    # quotient, are scaled so that they do neither themselves.
    functions_of_numbers: ClassVar[dict[str, str]] = Dialect.functions_of_numbers | {
        "multiply": (
            "CASE WHEN least(abs({0}), 1) * 2::float8 ^ 1000"
            " <= 2::float8 ^ -75 / nullif(least(abs({1}), 1), 0) THEN 0 * {0} * {1} ELSE {0} * {1} END"
        ),
        "divide": (
            "CASE WHEN abs({0}) BETWEEN least(abs({1}), 1e3) * 1e305 AND 1e308 THEN NULL"
            " WHEN least(abs({0}), 1e-100) * 2::float8 ^ 1000 * 2::float8 ^ 75 <= abs({1}) THEN 0 * {0}"
            " ELSE {0} / {1} END"
        ),
    }
    barrier = " OFFSET 0"
    most_columns = 1600
    ticks = "CASE WHEN isfinite({0}) THEN CAST(extract(epoch FROM {0}) * 1000000 AS BIGINT) END"
    local_ticks = ticks.format("CAST({0} AS TIMESTAMP)")
    later = "{0} + {1} * INTERVAL '1 microsecond'"
    # A bare generate_series is taken for 1,000 rows, which would make the planner expect a vast grid.
    series = "unnest(ARRAY(SELECT generate_series(1, {0})))"
    advice = "Run SET jit = off first: compiling this query takes longer than running it."
    looks_up_in_array = True

    def function_of_numbers(self, name: str, constants: Sequence[float | None]) -> str:
        """Scaling by a constant, as each mean does, gets a simpler test than the general one."""
        match name, *constants:
            case ("multiply", float(factor), None):
                return self._scaled(self.functions[name], "{1}", Fraction(factor))
            case ("multiply", None, float(factor)):
                return self._scaled(self.functions[name], "{0}", Fraction(factor))
            case ("divide", None, float(divisor)) if abs(divisor) >= 1:
                return self._scaled("({0} / {1})", "{0}", 1 / Fraction(divisor))
        return super().function_of_numbers(name, constants)

    def rank(self, cuts: Sequence[float], n_below: int = 0) -> str:
        return f"width_bucket({{0}}, ARRAY[{', '.join(map(self.double, cuts))}])"

    def _scaled(self, pattern: str, operand: str, factor: Fraction) -> str:
        """Return the pattern of an operand times a factor, but with 0 where that product rounds to zero."""
        # A product of at most half the smallest double, 2^-1074, rounds to zero. So the operand's limit is
        # 1 / (2 factor) smallest doubles, rounded down to a whole number of 53 bits.
        n_smallest = math.floor(1 / (2 * abs(factor))) if factor else 0
        n_dropped = max(0, n_smallest.bit_length() - 53)
        limit = math.ldexp(n_smallest >> n_dropped, n_dropped - 1074)
        if not limit:  # The factor is 0 or over a half, so no product rounds to zero.
            return pattern
        return f"CASE WHEN abs({operand}) <= {self.double(limit)} THEN 0 ELSE {pattern} END"

    def compared_name(self, name: str) -> bytes:
        """Case counts, but only the first 63 bytes do."""
        return name.encode()[:63]

    def _positive_double(self, value: float) -> str:
        return f"{value!r}::float8"


class SQLite(Dialect):
    """A time is text, as in 2025-03-01 10:00, or Unix seconds. A number may be text, as after `.import`."""

    name = "sqlite"
    functions: ClassVar[dict[str, str]] = Dialect.functions | {
        "minimum": "min({0}, {1})",
        "maximum": "max({0}, {1})",
    }
    functions_of_numbers: ClassVar[dict[str, str]] = {}
    barrier = " LIMIT -1 OFFSET 0"
    most_columns = 2000
    # Comparing with a cast makes a number of text that spells one, and of no other text.
    number = "CASE WHEN CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL) END"
    has_value = "{0} <> ''"
    # 2440587.5 is the Julian day on which 1970 began. SQLite keeps times to the millisecond. A number from
    # 1e11 up would be after the year 5000, and so is in a finer unit than seconds. A SELECT has no way to
    # raise an error but to misuse a function, and json_extract quotes the path that it cannot follow.
    ticks = (
        "CAST(CASE WHEN CAST({0} AS REAL) = {0} AND abs({0}) < 1e11 THEN round({0} * 1e6) "
        "WHEN julianday({0}) IS NOT NULL THEN round((julianday({0}) - 2440587.5) * 86400000) * 1000 "
        "WHEN {0} <> '' THEN json_extract('0', 'a time must be like 2025-03-01 10:00:00+01:00, "
        "or in Unix seconds, unlike ' || {0}) END AS BIGINT)"
    )
    local_time = "CASE WHEN {0} GLOB '*:*[+-]??:??' THEN substr({0}, 1, length({0}) - 6) ELSE {0} END"
    local_ticks = ticks.format(local_time)
    later = (
        "CASE WHEN CAST({0} AS REAL) = {0} THEN {0} + {1} / 1e6 "
        "ELSE replace(strftime('%Y-%m-%d %H:%M:%f', {0}, ({1} / 1e6) || ' seconds'), '.000', '') END"
    )
    series = None

    def pick(self, entries: Sequence[str]) -> str:
        cases = (f"WHEN {index} THEN {entry}" for index, entry in enumerate(entries))
        return f"CASE {{0}} {' '.join(cases)} END"

    def score(self, value: int) -> str:
        return f"({value})"

    def _positive_double(self, value: float) -> str:
        """SQLite may misread the last bit of a decimal, so this gives exact parts that round at most once.

        They are a whole number (31.0), a quotient (3178 / 1e2), or else a whole number times a power of two.
        """
        _, digits, exponent = Decimal(repr(value)).normalize().as_tuple()
        whole = int("".join(map(str, digits)))
        assert isinstance(exponent, int)
        if value.is_integer() and value < _EXACT_INTEGERS:
            return f"{value:.1f}"
        if whole < _EXACT_INTEGERS and -_EXACT_DECIMALS <= exponent < 0:
            return f"({whole} / 1e{-exponent})"
        fraction, power = math.frexp(value)
        shift = min(53, power + 1074)  # 2^-1074 is the smallest double.
        return f"({int(math.ldexp(fraction, shift))} * pow(2, {power - shift}))"

    def _infinity(self) -> str:
        return "9e999"

    def _character(self, char: str) -> str:
        return f"char({ord(char)})"


DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (DuckDB(), Postgres(), SQLite())}
