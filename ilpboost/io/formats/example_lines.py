"""What the formats with an example a line share, and the comment that keeps what they have no place for.

Those formats are .ts, .arff and Prolog facts. The comment is one line of JSON near the top, such as `#
ilpboost: {"step": 60.0}`. It keeps the data set's *layout*, which says what the axes of its array stand for
and how it was read. The fields are described at `Layout`.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Floats
from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError
from ilpboost.io.cells import numbers
from ilpboost.io.options import Options, check_shape
from ilpboost.model.checks import checked_step
from ilpboost.sizes import whole
from ilpboost.spelling import checked_name, decimal

MARK = "ilpboost: "
# A line such as `# ilpboost: {"step": 60}`, with at most four lines above it.
_COMMENT = re.compile(rf"(?P<above>(?:.*\n){{0,4}}?)[#%] {MARK}(?P<json>\{{.*)")


def content_lines(text: str, comments: str) -> Iterator[tuple[int, str]]:
    """Each line, with its number, that is not blank and does not start with one of the signs `comments`."""
    for line, row in enumerate(map(str.strip, text.split("\n")), start=1):
        if row and row[0] not in comments:
            yield line, row


def example_of(line: int, parts: Sequence[str], options: Options) -> list[Floats]:
    """An example from the text of each variable, which has commas between its values."""

    def series(variable: int, part: str) -> Floats:
        place = f"line {line}, variable {variable + 1}, value "
        return numbers(part.split(","), options, lambda index: f"{place}{index + 1}")

    return [series(variable, part) for variable, part in enumerate(parts)]


def stacked(examples: Sequence[Sequence[Floats]], lines: Sequence[int]) -> Floats:
    """Shape (n_examples, n_variables, n_points): the examples, padded with NaN to one length.

    All must have the same number of variables. `lines` has the line of each example, for that error.
    """
    for line, example in zip(lines, examples, strict=True):
        if len(example) != len(examples[0]):
            raise DataError(
                f"line {line}: found {len(example)} variables, and line {lines[0]} has {len(examples[0])}"
            )
    shape = len(examples), len(examples[0]), max(len(series) for example in examples for series in example)
    check_shape(*shape)
    X = np.full(shape, np.nan)
    for target, example in zip(X, examples, strict=True):
        for row, series in zip(target, example, strict=True):
            row[: len(series)] = series
    return X


def listed(values: Iterable[float]) -> str:
    """Points with commas between them, and a question mark for each gap."""
    return ",".join("?" if math.isnan(value) else decimal(value) for value in values) or "?"


def comment_line(dataset: Dataset, sign: str, with_names: bool, labels: Mapping[str, str] = {}) -> str:
    """The comment that keeps a data set's layout, after the format's `sign`, or "" if there is none to keep.

    `with_names` adds the names of the variables and the ids, for a format that has no place for them.
    `labels` leads from each label that the format made us respell, such as "Worn_seal", to the true one.
    Whatever is unknown or empty is left out, and so are ids that only count from 0.
    """
    layout = dataset.layout
    starts = layout.starts
    kept: dict[str, Any] = {
        "step": layout.step,
        "time_unit": layout.time_unit,
        "window": layout.window,
        # JSON has no dates, so those are kept as text.
        "starts": starts.astype(str) if starts is not None and starts.dtype.kind == "M" else starts,
        "places": layout.places,
        "groups": layout.groups,
        "columns": layout.columns,
        "variables": layout.variables if with_names else None,
        "ids": dataset.ids if with_names and not has_default_ids(dataset) else None,
        **{
            name: dict(getattr(layout, name)) or None
            for name in ("states", "units", "holds", "flags", "left_out")
        },
        "labels": labels or None,
    }
    kept = {name: value for name, value in kept.items() if value is not None}
    return f"{sign} {MARK}{json.dumps(kept, default=_plain)}\n" if kept else ""


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def has_default_ids(dataset: Dataset) -> bool:
    return bool(dataset.ids.tolist() == list(range(len(dataset))))


@dataclass(frozen=True)
class LayoutComment:
    """The comment in a file's first lines, as `comment_line` writes it.

    Args:
        kept: What it keeps, by name. It is empty if the file has no such comment.
        line: The number of its line.
    """

    kept: dict[str, Any]
    line: int

    @classmethod
    def of(cls, text: str) -> "LayoutComment":
        """The comment in the first five lines of a file's text, or an empty one if there is none."""
        match = _COMMENT.match(text)
        if not match:
            return cls({}, 0)
        comment = cls({}, match["above"].count("\n") + 1)
        with comment._blamed():
            comment.kept.update(json.loads(match["json"]))
        return comment

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        with self._blamed():
            return self._texts("states")

    def true_labels(self, written: list[str]) -> list[str]:
        """The labels as they were before the format made us respell them."""
        with self._blamed():
            labels = self.kept.get("labels", {})
            return [checked_name(labels[word], "a label") if word in labels else word for word in written]

    def applied(self, dataset: Dataset) -> Dataset:
        """The data with the names, ids and layout that the comment keeps.

        A user may have edited the file, so each value is checked, and one that does not fit is an error that
        names the comment's line.
        """
        kept = self.kept
        if not kept:
            return dataset
        with self._blamed():
            # The variables get their names first, since the states go by name. Column names such as t0, which
            # the format made us write, give way to those in the comment.
            named = Dataset(dataset.with_layout(columns=None), None, kept.get("variables"))
            described = Dataset(
                named,
                dataset.y,
                ids=kept.get("ids", dataset.ids),
                step=checked_step(kept["step"]) if "step" in kept else None,
                starts=_stamps(kept["starts"]) if "starts" in kept else None,
                window=whole(kept["window"], "the window", least=1) if "window" in kept else None,
                places=np.reshape(kept["places"], (len(dataset), 2)) if "places" in kept else None,
                groups=kept.get("groups"),
                # The words of a state variable are added only if the file itself has not declared them.
                states={
                    name: words
                    for name, words in self._texts("states").items()
                    if name in named.variables and name not in named.states
                },
            )
            columns = tuple(checked_name(name, "a column") for name in kept.get("columns", ()))
            return described.with_layout(
                # There is one name for each position, so the list is cut or filled with blanks to that
                # length.
                columns=(columns + ("",) * dataset.n_points)[: dataset.n_points] if columns else None,
                holds={
                    name: whole(hold, "a hold", most=2**62) for name, hold in kept.get("holds", {}).items()
                },
                units={name: checked_name(unit, "a unit") for name, unit in kept.get("units", {}).items()},
                flags=self._texts("flags"),
                time_unit=checked_name(kept.get("time_unit", ""), "the unit of time") or None,
                left_out={name: str(why) for name, why in kept.get("left_out", {}).items()},
            )

    def _texts(self, key: str) -> dict[str, tuple[str, ...]]:
        lists = self.kept.get(key, {})
        return {name: tuple(checked_name(text, name) for text in texts) for name, texts in lists.items()}

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """Turn any error that a wrong value in the comment causes into one that names its line."""
        try:
            yield
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            cause = f"line {self.line}: this comment does not fit the data"
            raise DataError(f"{cause} ({error}); mend it or delete it") from None


def _stamps(written: Any) -> Array:
    stamps = np.array(written)
    return stamps.astype("M8[us]" if stamps.dtype.kind == "U" else float)
