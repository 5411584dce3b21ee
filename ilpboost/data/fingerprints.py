"""Knowing a log by its content, whatever its name, its format or its stamps.

Two logs share a stretch if they agree in a run of rows that is too lively for chance or a switch to repeat.
"""

import base64
import zlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints

_RUN = 16  # rows
_LIVELY = 6  # sizes of step that one variable takes within a run
_MOST_VARIABLES, _MOST_DIGESTS, _DIGESTS_EACH = 6, 107, 8
_DIGEST = 5  # bytes, so that one in 10,000 logs of a million rows would match a full sketch by chance
_ODD = np.uint64(0x9E3779B97F4A7C15)


def fingerprints_of(dataset: Any, used: Collection[str] = (), earlier: Sequence[str] = ()) -> tuple[str, ...]:
    """Texts by which `seen_logs` knows the logs that a Dataset has windows of. Other data gives none.

    The first stands for some variables, taken from `used` if any of those is lively. The rest are the
    digests of a few runs of each log, from which no reading can be recovered. They add to `earlier` ones.
    """
    if not getattr(dataset, "logs", ()):
        return tuple(earlier)
    numbers = np.unique(dataset.layout.places[:, 0])
    logs = [dataset.logs[number].values for number in _spread(numbers, _MOST_DIGESTS)]
    names = [name for name in dataset.variables if name not in dataset.states]
    sample = _spread(np.arange(len(logs)), _DIGESTS_EACH)
    lively = [name for name in names if any(_probes(logs[at][_rows(dataset, [name])], 1) for at in sample)]
    chosen = _spread(np.array([name for name in lively if name in used] or lively), _MOST_VARIABLES).tolist()
    if before := _variables(earlier, dataset):
        chosen = before
    rows, count = _rows(dataset, chosen), min(_DIGESTS_EACH, _MOST_DIGESTS // len(logs))
    digests = (digest for log in logs for digest in _probes(log[rows], count))
    texts = {base64.b32encode(digest.to_bytes(_DIGEST)).decode().lower() for digest in digests}
    kept = _spread(np.array(sorted(texts.union(earlier[1:] if before else ()))), _MOST_DIGESTS).tolist()
    return (" ".join(map(_tag, chosen)), *kept) if kept else ()


def seen_logs(fingerprints: Sequence[str], dataset: Any) -> list[int]:
    """The numbers, in `dataset.logs`, of the logs that have a stretch of those that gave the fingerprints."""
    if not getattr(dataset, "logs", ()) or not (rows := _rows(dataset, _variables(fingerprints, dataset))):
        return []
    with suppress(ValueError):  # they were edited
        known = [int.from_bytes(base64.b32decode(text.upper())) for text in fingerprints[1:]]
        digests = (_short(_hashes(_filled(log.values[rows])[0])) for log in dataset.logs)
        return [number for number, own in enumerate(digests) if np.isin(own, known).any()]
    return []


def overlaps(logs: Sequence[Floats]) -> list[tuple[int, int, int]]:
    """Pairs of logs (n_variables, n_steps) that share a stretch, and how much later it comes in the first.

    Not every such pair is listed, but enough to link all the logs that share one.
    """
    if len(logs) < 2:
        return []
    filled = [_filled(log) for log in logs]
    hashes = [_hashes(values) for values, _ in filled]
    owners = np.repeat(np.arange(len(logs)), [len(own) for own in hashes])
    starts = np.concatenate([np.arange(len(own)) for own in hashes])
    _, firsts, inverse = np.unique(np.concatenate(hashes), return_index=True, return_inverse=True)
    earlier, found = firsts[inverse], []
    repeats = np.flatnonzero(owners[earlier] != owners)
    for runs in np.split(repeats, np.flatnonzero(np.diff(owners[repeats])) + 1) if len(repeats) else ():
        own = int(owners[runs[0]])
        runs = runs[_lively(filled[own][0], starts[runs])]
        for other, at in zip(*np.unique(owners[earlier[runs]], return_index=True), strict=True):
            lag = filled[other][1][starts[earlier[runs[at]]]] - filled[own][1][starts[runs[at]]]
            found.append((int(other), own, int(lag)))
    return found


def copies(examples: Iterable[Floats], others: Iterable[Floats]) -> Bools:
    """Which series are among `others`. Those with few values recur by chance, unless all do so in a row."""

    def keys(series: Iterable[Floats]) -> Array:
        rows = (_filled(each)[0] for each in series)
        return np.array([(hash(_bits(each).tobytes()), len(np.unique(each))) for each in rows])

    own, known = keys(examples), keys(others)
    in_a_row = len(own) >= _LIVELY and own.tobytes() in known.tobytes()
    return np.asarray(np.isin(own[:, 0], known[:, 0]) & (in_a_row | (own[:, 1] >= _LIVELY)))


def _variables(fingerprints: Sequence[str], dataset: Any) -> list[str]:
    """Those that the fingerprints are of, if the data has them all."""
    name_of = {_tag(name): name for name in dataset.variables}
    tags = "".join(fingerprints[:1]).split()
    return [name_of[tag] for tag in tags] if name_of.keys() >= set(tags) else []


def _tag(name: str) -> str:
    return f"{zlib.crc32(name.encode()):08x}"


def _rows(dataset: Any, names: Iterable[str]) -> list[int]:
    return [dataset.variables.index(name) for name in names]


def _spread(items: Array, count: int) -> Array:
    """At most `count` of them, each from the middle of an equal part."""
    count = min(count, len(items))
    return np.asarray(items[(2 * np.arange(count) + 1) * len(items) // max(1, 2 * count)])


def _filled(values: Floats) -> tuple[Floats, Ints]:
    """The rows that have a reading, and their steps."""
    steps = np.flatnonzero(~np.isnan(values).all(axis=0))
    return values if len(steps) == values.shape[1] else values[:, steps], steps


def _probes(values: Floats, count: int) -> list[int]:
    """The digests of at most `count` lively runs, spread over a log."""
    values = _filled(values)[0]
    starts = _spread(np.arange(values.shape[1] - _RUN + 1), 16 * count)
    starts = _spread(starts[_lively(values, starts)], count)
    return [int(_short(_hashes(values[:, start : start + _RUN]))[0]) for start in starts]


def _lively(values: Floats, starts: Ints) -> Bools:
    """Which of the runs that start there are neither flat, nor a ramp, nor a few levels."""
    lively = np.zeros(len(starts), dtype=bool)
    for readings in values:
        runs = readings[starts[~lively, None] + np.arange(_RUN)]
        sizes = np.sort(np.abs(np.diff(runs)))
        lively[~lively] = (sizes[:, 1:] > 1.05 * sizes[:, :-1]).sum(axis=1) + 1 >= _LIVELY
    return lively


def _bits(values: Floats) -> Array:
    """Readings count in single precision, in which some formats keep them."""
    with np.errstate(over="ignore"):
        return np.where(np.isnan(values), np.inf, values + 0.0).astype(np.float32).view(np.uint32)


def _hashes(values: Floats) -> Array:
    """One for each run."""
    rows = np.zeros(values.shape[1], dtype=np.uint64)
    for readings in values:
        rows = _mixed(rows + _bits(readings))
    for lag in 2 ** np.arange(_RUN.bit_length() - 1):
        rows = _mixed(rows[:-lag] * _ODD + rows[lag:])
    return rows


def _mixed(hashes: Array) -> Array:
    hashes = hashes * _ODD
    return np.asarray(hashes ^ (hashes >> np.uint64(29)))


def _short(hashes: Array) -> Ints:
    return (hashes >> np.uint64(64 - 8 * _DIGEST)).astype(np.int64)
