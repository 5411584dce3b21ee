"""Knowing a log by its content, whatever its name, its format or its stamps.

A *log* is one machine's readings, (n_variables, n_steps). A *run* is 16 consecutive steps of it, not counting
those with no reading at all. A run is *lively* if some variable changes in it by many different amounts, so
that chance, a ramp or a switch could not repeat it. Two logs *share a stretch* if they agree in a lively run.

A model's *fingerprints* are texts that record the logs it has seen. They come in *sections*: a heading that
stands for some variables, and then the *digests* of a few lively runs of those variables in each log. No
reading can be recovered from a digest.

A digest is a short hash of a run. A heading names each of its variables by a *tag*, a checksum of its name.
"""

import base64
import zlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.data.dataset import Dataset

RUN_ROWS = 16  # a power of two; a shorter run finds shorter overlaps, and recurs more often by chance
_LIVELY_SIZES = 6  # how many sizes of step one variable must take within a lively run
_SIZE_RATIO = 1.05  # steps that differ by less than this factor are of one size, but for rounding
_MOST_VARIABLES = 6  # more tell logs apart better, but later data must have them all
_DIGESTS_PER_LOG = 8  # more find a smaller part of a log, and lengthen the model's text
_DIGEST_BUDGET = 107  # about ten lines of text for all logs together, though each log gets one digest
_DIGEST_BYTES = 5  # so one in 10,000 logs of a million rows matches a full budget of digests by chance
_TRIES_PER_DIGEST = 16  # how many runs are tested for liveliness, for each digest that is wanted
_SAMPLED_LOGS = 8  # the logs in which lively variables are looked for
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing

_TRAINING = "training"
_TUNING = "tuning"


class _Heading(NamedTuple):
    """What the logs of a section were used for, and a tag for each variable that its digests are of."""

    use: str
    tags: tuple[str, ...]


_Sections = dict[_Heading, set[str]]  # the digests under each heading


def fingerprints_of(
    dataset: Any, used: Collection[str] = (), earlier: Sequence[str] = (), *, tuning: bool = False
) -> tuple[str, ...]:
    """The `earlier` fingerprints, and those of the logs that a Dataset has windows of. Other data adds none.

    Args:
        dataset: What a model learned from, or was tuned on.
        used: The variables that the model reads. They are preferred, since later data is sure to have them.
        earlier: The fingerprints that the model had before.
        tuning: Whether the logs only chose an alarm's setting.
    """
    if not _has_logs(dataset):
        return tuple(earlier)
    # Only the logs that have a window here count. The first column of `places` is the number of the log.
    logs = [dataset.logs[number].values for number in np.unique(dataset.layout.places[:, 0])]
    variables = _telling_variables(dataset, logs, used)
    rows = [dataset.variables.index(name) for name in variables]
    per_log = int(np.clip(_DIGEST_BUDGET // len(logs), 1, _DIGESTS_PER_LOG))
    heading = _Heading(_TUNING if tuning else _TRAINING, tuple(map(_tag, variables)))
    sections = _sections(earlier)
    sections.setdefault(heading, set()).update(
        _digest_text(digest) for log in logs for digest in _sampled_digests(log[rows], per_log)
    )
    return _texts(sections)


def joined_fingerprints(fingerprints_of_models: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """Fingerprints that know every log that any of several models has seen."""
    joined: _Sections = {}
    for fingerprints in fingerprints_of_models:
        for heading, digests in _sections(fingerprints).items():
            joined.setdefault(heading, set()).update(digests)
    return _texts(joined)


def seen_logs(fingerprints: Sequence[str], dataset: Any, *, tuning: bool = False) -> list[int]:
    """The numbers, in `dataset.logs`, of the logs that share a stretch with one that a model learned from.

    With `tuning`, they are those that share a stretch with one that it was tuned on.

    Every run of each log is compared with the recorded digests. A section can be checked only if the data has
    all its variables, and is passed over otherwise.
    """
    if not _has_logs(dataset):
        return []
    row_of_tag = {_tag(name): row for row, name in enumerate(dataset.variables)}
    use = _TUNING if tuning else _TRAINING
    seen: set[int] = set()
    for heading, texts in _sections(fingerprints).items():
        if heading.use != use or not heading.tags or not row_of_tag.keys() >= set(heading.tags):
            continue
        rows = [row_of_tag[tag] for tag in heading.tags]
        known = [digest for digest in map(_parsed_digest, texts) if digest is not None]
        for number, log in enumerate(dataset.logs):
            if np.isin(_digests(_without_gaps(log.values[rows]).values), known).any():
                seen.add(number)
    return sorted(seen)


class Overlap(NamedTuple):
    """Two logs that share a stretch, by their places in a list.

    Step t of the `later` log is step t + `lag` of the `earlier` one.
    """

    earlier: int
    later: int
    lag: int


def overlaps(logs: Sequence[Floats]) -> list[Overlap]:
    """Pairs of logs, each (n_variables, n_steps), that share a stretch.

    A log is paired only with the first log that has each of its runs. That is enough to link all the logs
    that share a stretch.
    """
    if len(logs) < 2:
        return []
    compact = [_without_gaps(log) for log in logs]
    hashes = [_run_hashes(log.values) for log in compact]
    if not _any_in_common(hashes):  # the usual case, and much quicker to tell
        return []
    # From here on, the runs of all logs are numbered in one sequence.
    log_of_run = np.repeat(np.arange(len(logs)), [len(log_hashes) for log_hashes in hashes])
    start_of_run = np.concatenate([np.arange(len(log_hashes)) for log_hashes in hashes])
    _, firsts, inverse = np.unique(np.concatenate(hashes), return_index=True, return_inverse=True)
    # For each run, the first run that has the same hash, which may be itself.
    original_of_run = firsts[inverse]
    repeats = np.flatnonzero(log_of_run[original_of_run] != log_of_run)
    pairs = []
    # Each pass takes the repeated runs of one log. The first lively one that it shares with an earlier log
    # gives their lag.
    for runs in np.split(repeats, np.flatnonzero(np.diff(log_of_run[repeats])) + 1):
        later = int(log_of_run[runs[0]])
        runs = runs[_are_lively(compact[later].values, start_of_run[runs])]
        earlier_logs, first_shared = np.unique(log_of_run[original_of_run[runs]], return_index=True)
        for earlier, run in zip(earlier_logs.tolist(), runs[first_shared], strict=True):
            earlier_step = compact[earlier].steps[start_of_run[original_of_run[run]]]
            later_step = compact[later].steps[start_of_run[run]]
            pairs.append(Overlap(earlier, later, int(earlier_step - later_step)))
    return pairs


def _any_in_common(hashes_by_log: Sequence[Array]) -> bool:
    """Whether some hash occurs in two logs."""

    def n_distinct(hashes: Array) -> int:
        ordered = np.sort(hashes)
        return len(ordered) - int(np.count_nonzero(ordered[1:] == ordered[:-1]))

    return n_distinct(np.concatenate(hashes_by_log)) < sum(map(n_distinct, hashes_by_log))


def same_readings(one: Floats, other: Floats) -> Bools:
    """At which steps two logs of one shape, (n_variables, n_steps), have the same readings and gaps."""
    return np.asarray((_bits(one) == _bits(other)).all(axis=0))


def copies(examples: Iterable[Floats], others: Iterable[Floats]) -> Bools:
    """Which of the examples, each a series (n_variables, n_points), are also among `others`.

    A series with few distinct values may recur by chance. So such a series counts only if there are several
    examples, and `others` has them all, one after another and in their order.
    """
    hashes, n_values = _series_hashes(examples)
    other_hashes, _ = _series_hashes(others)
    recur_in_order = len(hashes) >= _LIVELY_SIZES and hashes.tobytes() in other_hashes.tobytes()
    return np.asarray(np.isin(hashes, other_hashes) & (recur_in_order | (n_values >= _LIVELY_SIZES)))


def _series_hashes(examples: Iterable[Floats]) -> tuple[Ints, Ints]:
    """A hash of each series, which holds only within this process, and its number of distinct values."""
    hashes, n_values = [], []
    for series in examples:
        values = _without_gaps(series).values
        hashes.append(hash(_bits(values).tobytes()))
        n_values.append(len(np.unique(values)))
    return np.array(hashes, dtype=np.int64), np.array(n_values, dtype=np.int64)


def _has_logs(data: Any) -> bool:
    return isinstance(data, Dataset) and bool(data.logs)


def _telling_variables(dataset: Dataset, logs: Sequence[Floats], used: Collection[str]) -> list[str]:
    """A few numeric variables that have lively runs in a sample of the logs, and so can tell logs apart.

    They are taken from the `used` ones, which the model reads, if any of those is lively.
    """
    sample = [logs[number] for number in _evenly_spaced(np.arange(len(logs)), _SAMPLED_LOGS)]
    lively = [
        name
        for row, name in enumerate(dataset.variables)
        if name not in dataset.states and any(_sampled_digests(log[[row]], 1) for log in sample)
    ]
    preferred = [name for name in lively if name in used] or lively  # all of them, if the model reads none
    return list(_evenly_spaced(np.array(preferred), _MOST_VARIABLES).tolist())


def _sections(fingerprints: Sequence[str]) -> _Sections:
    """Read fingerprints. A heading is the first text or one with a space, and the rest are digests.

    A heading is its use and then its tags, as in "tuning 1a2b3c4d". With no use, it is for training.
    """
    sections: _Sections = {}
    digests: set[str] = set()
    for place, text in enumerate(fingerprints):
        if place > 0 and " " not in text:
            digests.add(text)
            continue
        use, _, tags = text.partition(" ")
        if use not in (_TRAINING, _TUNING):
            use, tags = _TRAINING, text
        digests = sections.setdefault(_Heading(use, tuple(tags.split())), set())
    return sections


def _texts(sections: _Sections) -> tuple[str, ...]:
    """Write fingerprints. The first heading leaves its use unsaid if that is training."""
    texts: list[str] = []
    for heading, digests in sections.items():
        if digests:
            words = (heading.use, *heading.tags) if texts or heading.use != _TRAINING else heading.tags
            texts += [" ".join(words), *sorted(digests)]
    return tuple(texts)


def _tag(variable: str) -> str:
    return f"{zlib.crc32(variable.encode()):08x}"


def _digest_text(digest: int) -> str:
    return base64.b32encode(digest.to_bytes(_DIGEST_BYTES)).decode().lower()


def _parsed_digest(text: str) -> int | None:
    """The number that `_digest_text` wrote, or None if the text has been edited into something else."""
    try:
        return int.from_bytes(base64.b32decode(text.upper()))
    except ValueError:
        return None


def _evenly_spaced(items: Array, count: int) -> Array:
    """At most `count` of the items, each from the middle of an equal part."""
    count = min(count, len(items))
    return np.asarray(items[(2 * np.arange(count) + 1) * len(items) // max(1, 2 * count)])


class _Compact(NamedTuple):
    """The steps of a log at which some variable has a reading, and the values (n_variables, n) there."""

    values: Floats
    steps: Ints


def _without_gaps(values: Floats) -> _Compact:
    steps = np.flatnonzero(~np.isnan(values).all(axis=0))
    return _Compact(values if len(steps) == values.shape[1] else values[:, steps], steps)


def _sampled_digests(values: Floats, count: int) -> list[int]:
    """The digests of at most `count` lively runs, spread over a log (n_variables, n_steps)."""
    values = _without_gaps(values).values
    tried = _evenly_spaced(np.arange(values.shape[1] - RUN_ROWS + 1), _TRIES_PER_DIGEST * count)
    starts = _evenly_spaced(tried[_are_lively(values, tried)], count)
    return [int(_digests(values[:, start : start + RUN_ROWS])[0]) for start in starts]


def _are_lively(values: Floats, starts: Ints) -> Bools:
    """Which of the runs that start at those rows are neither flat, nor a ramp, nor a few levels.

    A run is lively if in some variable the changes from row to row have `_LIVELY_SIZES` different sizes.
    `values` has shape (n_variables, n_rows).
    """
    lively = np.zeros(len(starts), dtype=bool)
    for readings in values:
        runs = readings[starts[~lively, None] + np.arange(RUN_ROWS)]
        sizes = np.sort(np.abs(np.diff(runs)))
        n_sizes = (sizes[:, 1:] > _SIZE_RATIO * sizes[:, :-1]).sum(axis=1) + 1
        lively[~lively] = n_sizes >= _LIVELY_SIZES
    return lively


def _bits(values: Floats) -> Array:
    """The bits of each reading in single precision, in which some formats keep them.

    All gaps get the same bits, and so do 0 and -0.
    """
    with np.errstate(over="ignore"):
        return np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float32).view(np.uint32)


def _run_hashes(values: Floats) -> Array:
    """A hash of 64 bits for the run that starts at each row of `values`, (n_variables, n_rows)."""
    hashes = np.zeros(values.shape[1], dtype=np.uint64)
    for readings in values:
        hashes = _mixed(hashes + _bits(readings))
    # Each pass doubles the number of rows that a hash stands for.
    for n_rows in 2 ** np.arange(RUN_ROWS.bit_length() - 1):
        hashes = _mixed(hashes[:-n_rows] * _MULTIPLIER + hashes[n_rows:])
    return hashes


def _mixed(hashes: Array) -> Array:
    """One round of multiplying and shifting, which spreads each bit over the others."""
    hashes = hashes * _MULTIPLIER
    return np.asarray(hashes ^ (hashes >> np.uint64(29)))


def _digests(values: Floats) -> Ints:
    """The digest of each run, which is the top bytes of its hash."""
    return (_run_hashes(values) >> np.uint64(64 - 8 * _DIGEST_BYTES)).astype(np.int64)
