"""The .ts format of the time series archives: tags, then an example a line.

A *tag* is a line such as "@classLabel true a b". An example such as "1,2,3:4,5,6:a" has colons between its
variables and before its label. With time stamps, each point is a pair such as (0,1.5). Our *comment* is a
line of JSON that keeps what the format has no place for, such as the names of the variables.
`says_none(options.label)` means that the user wants no labels, and `options.only_predicting` that none are
needed.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ilpboost.data.batch import lengths
from ilpboost.data.dataset import Dataset
from ilpboost.errors import DataError
from ilpboost.io.cells import numbers
from ilpboost.io.flaws import shown
from ilpboost.io.formats.example_lines import (
    LayoutComment,
    comment_line,
    content_lines,
    example_of,
    listed,
    stacked,
)
from ilpboost.io.labels import read_labels
from ilpboost.io.options import Options, check_shape, says_none
from ilpboost.io.tables.placing import on_grid
from ilpboost.io.timekeeper import read_stamps

_COLON = re.compile(r"(\([^()]*+\))|:")  # or a pair in brackets, whose time stamp may hold one
_PAIR = re.compile(r"\s*\(([^()]*),([^(),]*)\)\s*(?:,|$)")  # (2024-03-14 09:30:00,1.5): a stamp and a value

Examples = dict[int, list[str]]  # by line: the text of each variable


def is_ts(text: str) -> bool:
    """Whether a file by another name has this format."""
    # Any lines of comments come first, and then one such as `@problemName pumps`.
    return bool(re.match(r"(?:\s*[#%].*\n)*+\s*@(problemname|timestamps|univariate)\s", text, re.IGNORECASE))


def read_ts(text: str, options: Options) -> Dataset:
    """The examples of a .ts file, with their labels if it has any."""
    lines, comment = content_lines(text, "#%"), LayoutComment.of(text)
    tags = _tags(lines)
    if _is_true(tags, "targetlabel") and not says_none(options.label) and not options.only_predicting:
        raise DataError(
            "@targetlabel is true, so this is a regression set, with numeric targets and no classes; "
            "`label=False` reads its series alone"
        )
    examples = {line: _split_at_colons(row) for line, row in lines}
    labels = comment.true_labels(_take_labels(examples, tags))
    _check_variables(examples, tags)
    # `examples` goes by the number of each line.
    example_lines, y = list(examples), None
    if _is_true(tags, "classlabel") and not says_none(options.label):
        y = read_labels(labels, lambda index: f"line {example_lines[index]}", options)
    if _is_true(tags, "timestamps"):
        return comment.applied(_stamped(examples, y, options))
    if options.step:
        raise DataError("`step=` needs time stamps, and this file has none")
    X = stacked([example_of(line, parts, options) for line, parts in examples.items()], example_lines)
    return comment.applied(Dataset(X, y))


def _is_true(tags: dict[str, str], tag: str) -> bool:
    return tags.get(tag, "").lower().startswith("true")


def _split_at_colons(row: str) -> list[str]:
    """The parts of a line, in which a colon within brackets belongs to a time stamp."""
    return _COLON.sub(lambda match: match[1] or "\0", row).split("\0")


def _take_labels(examples: Examples, tags: dict[str, str]) -> list[str]:
    """Remove the last part of each example and give those, if the lines end with labels or targets.

    A blank last part that all lines have is removed too. With no tag to say what the last of several parts
    is, the file is refused.
    """
    # With no labels, aeon and sktime still end each line with the colon that would come before one.
    all_end_blank = all(len(parts) > 1 and not parts[-1].strip() for parts in examples.values())
    if all_end_blank or _is_true(tags, "classlabel") or _is_true(tags, "targetlabel"):
        return [parts.pop().strip() for parts in examples.values()]
    is_declared = "classlabel" in tags or "targetlabel" in tags
    if not is_declared and any(len(parts) > 1 for parts in examples.values()):
        raise DataError("there is no @classLabel tag to say whether each line ends with a label")
    return []


def _tags(lines: Iterator[tuple[int, str]]) -> dict[str, str]:
    """The text after each tag, by its name in small letters with no @ or _. It reads on to @data."""
    tags: dict[str, str] = {}
    for line, row in lines:
        if not row.startswith("@"):
            raise DataError(f"line {line}: expected a tag such as @data, not {shown(row)}")
        tag, *values = row.split()
        if tag.lower() == "@data":
            return tags
        tags[tag[1:].lower().replace("_", "")] = " ".join(values)
    raise DataError("there is no @data line")


def _check_variables(examples: Examples, tags: dict[str, str]) -> None:
    """Refuse examples whose number of variables is not the declared one, or else that of the first."""
    if not examples:
        raise DataError("there are no examples after @data")
    declared = "1" if _is_true(tags, "univariate") else tags.get("dimensions", tags.get("dimension", ""))
    expected = int(declared) if re.fullmatch("[0-9]{1,9}", declared) else len(next(iter(examples.values())))
    for line, parts in examples.items():
        if not parts or len(parts) != expected:
            raise DataError(
                f"line {line}: found {len(parts)} variables and expected {max(expected, 1)}; "
                "a colon goes between variables, and before the label"
            )


def _pairs(line: int, part: str) -> Iterator[tuple[str, str]]:
    """The time and the value of each point in the text of one variable."""
    start, part = 0, part.strip()
    while start < len(part):
        pair = _PAIR.match(part, start)
        if not pair:
            raise DataError(f"line {line}: expected (time,value), not {shown(part[start:])}")
        yield pair[1].strip(), pair[2]
        start = pair.end()


def _stamped(examples: Examples, y: object, options: Options) -> Dataset:
    """Examples whose points are pairs of a time and a value, with the labels `y`.

    The points go onto evenly spaced positions, as the rows of a table with a time column do. A step with no
    point is a gap.
    """
    # A row is one time stamp of the example in one line, and has the value of each variable by its number.
    rows: dict[tuple[int, str], dict[int, str]] = {}
    for line, parts in examples.items():
        if not any(map(str.strip, parts)):
            raise DataError(f"line {line}: the example has no points")
        for variable, part in enumerate(parts):
            for stamp, value in _pairs(line, part):
                if variable in rows.setdefault((line, stamp), {}):
                    raise DataError(f"line {line}: the time {shown(stamp)} is repeated")
                rows[line, stamp][variable] = value
    lines = [line for line, _ in rows]

    def place(row: int) -> str:
        return f"line {lines[row]}"

    n_variables = len(examples[lines[0]])
    check_shape(1, n_variables, len(rows))
    cells = ([row.get(variable, "") for row in rows.values()] for variable in range(n_variables))
    columns = [numbers(column, options, place) for column in cells]
    # For each row, this is the index of its example.
    _, owners = np.unique(lines, return_inverse=True)
    stamps = read_stamps([stamp for _, stamp in rows], owners, place, options)
    # A stamp that lies far from the others is an error here, even if bad rows are skipped.
    grid, _ = on_grid(stamps, owners, place, replace(options, skipped=None))
    return Dataset(grid.examples(columns), y, step=grid.step, starts=grid.starts())


def ts_text(dataset: Dataset) -> str:
    """A data set as a .ts file, with a comment for what the format has no place for."""
    X = np.asarray(dataset.X)
    sizes = lengths(X)  # of each example, without the gaps that pad its end
    labels = [] if dataset.y is None else [str(label) for label in dataset.y.tolist()]
    spelled = _spellings(sorted(set(labels)))
    examples = [example[:, :size] for example, size in zip(X, sizes, strict=True)]
    has_one_length = len(set(sizes)) == 1
    tags = {
        "problemName": "data",
        "timeStamps": "false",
        "missing": str(any(np.isnan(example).any() for example in examples)).lower(),
        "univariate": str(X.shape[1] == 1).lower(),
        **({"dimensions": X.shape[1]} if X.shape[1] > 1 else {}),
        "equalLength": str(has_one_length).lower(),
        **({"seriesLength": sizes[0]} if has_one_length else {}),
        "classLabel": " ".join([str(bool(labels)).lower(), *spelled.values()]),
    }
    rows = [":".join(map(listed, example.tolist())) for example in examples]
    if labels:
        rows = [f"{row}:{spelled[label]}" for row, label in zip(rows, labels, strict=True)]
    respelled = {word: label for label, word in spelled.items() if word != label}
    lines = [*(f"@{tag} {value}" for tag, value in tags.items()), "@data", *rows]
    return comment_line(dataset, "#", with_names=True, labels=respelled) + "\n".join(lines) + "\n"


def _spellings(classes: list[str]) -> dict[str, str]:
    """A word of its own for each class, with no space or colon, since the format has no quotes.

    "Worn seal" becomes "Worn_seal", with more underscores at its end if another class has that spelling.
    """
    spelled: dict[str, str] = {}
    for label in classes:
        word = re.sub(r"[\s:]", "_", label)
        while word != label and (word in classes or word in spelled.values()):
            word += "_"
        spelled[label] = word
    return spelled
