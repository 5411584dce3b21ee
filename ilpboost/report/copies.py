"""Count each reading once, however many of the logs that judge a model hold it.

Logs that are the same wherever they overlap are parts of one *recording*, and are joined into one log. Logs
that share a stretch and differ elsewhere, as when a fault was added to a copy, stay apart. The windows that
they share are then *repeated* in all but the longest.

A *whole log* is one that the data set's windows cover from end to end. A *link* is an `Overlap` of two logs
that share a stretch: step t of its `later` log is step t + `lag` of its `earlier` one. Those two names say
only which log has priority, and nothing about time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Array, Bools, Floats
from ilpboost.data.dataset import Dataset
from ilpboost.data.fingerprints import RUN_ROWS, Overlap, overlaps, same_readings
from ilpboost.model.model import Model
from ilpboost.report.logs import LabelledLog

# For the number of each of a recording's logs, this has the step of the recording at which that log starts.
_Recording = dict[int, int]


class _Piece(NamedTuple):
    """The part of a log, from the step `first` to its end, that adds to its recording."""

    log: int
    first: int


class Copies:
    """What the whole logs of a data set share. Logs go by their numbers in `data.logs`.

    Attributes:
        names: For each set of logs that share readings, their names.
    """

    def __init__(self, model: Model, data: Dataset) -> None:
        """Join the logs that are parts of one recording, and mark what the rest still share."""
        self._logs = {number: data.logs[number] for number in data.whole_logs}
        self._readings = _readings_to_compare(model, data)
        self._repeated = {number: np.zeros(len(log), dtype=bool) for number, log in self._logs.items()}
        self._recording_of: dict[int, _Recording] = {number: {number: 0} for number in self._logs}
        links = self._links()
        for link in links:
            self._join_if_same(link)
        for link in links:
            if self._recording_of[link.earlier] is not self._recording_of[link.later]:
                self._mark_repeats(link, data.n_points)
        # The logs of a recording share one dict, so keying by its lowest log leaves each recording once.
        recordings = {min(recording): recording for recording in self._recording_of.values()}
        self._pieces = [self._pieces_of(recording) for recording in recordings.values()]
        self.names = [[self._logs[number].name for number in linked] for linked in _linked_sets(links)]

    def counted_once(self, logs: Sequence[LabelledLog]) -> list[LabelledLog]:
        """A log for each recording, with its repeated steps marked. `logs` are what `labelled_logs` gave."""
        if not self.names:  # No logs share anything.
            return list(logs)
        times = self.joined([log.times for log in logs])
        values = self.joined([log.values for log in logs])
        labels = self.joined([log.labels for log in logs])
        repeated = self.joined(list(self._repeated.values()))
        log_of_number = dict(zip(self._logs, logs, strict=True))
        return [
            replace(
                log_of_number[pieces[0].log],
                name=self._name_of(pieces),
                times=times[place],
                values=values[place],
                labels=labels[place],
                repeated=repeated[place],
            )
            for place, pieces in enumerate(self._pieces)
        ]

    def joined(self, arrays: Sequence[Array]) -> list[Array]:
        """An array for each recording, given one for each whole log. Their last axis is that of the steps."""
        array_of_log = dict(zip(self._logs, arrays, strict=True))
        return [
            np.concatenate([array_of_log[log][..., first:] for log, first in pieces], axis=-1)
            for pieces in self._pieces
        ]

    def without_repeats(self, windows: Dataset) -> Dataset:
        """Some windows of these logs, without those that end at a step that is counted in another log."""
        if not self.names:  # No logs share anything.
            return windows
        is_counted = [np.zeros(len(log), dtype=bool) for log in windows.logs]
        for pieces in self._pieces:
            for log, first in pieces:
                is_counted[log][first:] = ~self._repeated[log][first:]
        assert windows.layout.places is not None
        # Look each window's last step up in `is_counted`. Its place is its log and its first step.
        return windows[windows.held_logs.at_steps(is_counted, windows.layout.places, windows.n_points - 1)]

    def _links(self) -> list[Overlap]:
        """Pairs of logs that share a stretch. The `earlier` of each is the longer."""
        longest_first = sorted(self._logs, key=lambda number: -len(self._logs[number]))
        pairs = overlaps([self._readings[number] for number in longest_first])
        return [Overlap(longest_first[earlier], longest_first[later], lag) for earlier, later, lag in pairs]

    def _join_if_same(self, link: Overlap) -> None:
        """Make one recording of those of two linked logs, unless they differ somewhere in their overlap."""
        kept, other = self._recording_of[link.earlier], self._recording_of[link.later]
        if kept is other:
            return
        # This moves the other recording's logs onto the steps of the kept one, so that the link lines up.
        shift = kept[link.earlier] + link.lag - other[link.later]
        moved = {number: start + shift for number, start in other.items()}
        for kept_log, moved_log in product(kept, moved):
            _, agreement = self._agreement(Overlap(kept_log, moved_log, moved[moved_log] - kept[kept_log]))
            # The first and last steps may differ: a file may begin or end within a step, whose average is
            # then of fewer rows.
            if not agreement[1:-1].all():
                return
        kept.update(moved)
        self._recording_of.update(dict.fromkeys(moved, kept))

    def _mark_repeats(self, link: Overlap, window: int) -> None:
        """Mark the steps of the later log at which it has been like the earlier one for a whole window."""
        first, agreement = self._agreement(link)
        steps = np.arange(len(agreement))
        length = max(window, RUN_ROWS)  # a shorter stretch may agree by chance
        # Before any difference this is -length, so that agreement from the overlap's start counts at once.
        latest_difference = np.maximum.accumulate(np.where(agreement, -length, steps))
        self._repeated[link.later][first : first + len(steps)] |= steps - latest_difference >= length

    def _agreement(self, link: Overlap) -> tuple[int, Bools]:
        """Return the later log's first step in the overlap, and for each step of it whether the logs agree.

        They agree where their readings are the same, and so is the latest label up to that step. The array is
        empty if they do not overlap.
        """
        earlier, later = self._logs[link.earlier], self._logs[link.later]
        first = max(0, -link.lag)
        stop = min(len(later), len(earlier) - link.lag)
        if stop <= first:
            return first, np.zeros(0, dtype=bool)
        in_later, in_earlier = slice(first, stop), slice(first + link.lag, stop + link.lag)
        agreement = same_readings(
            self._readings[link.earlier][:, in_earlier], self._readings[link.later][:, in_later]
        )
        earlier_labels, later_labels = earlier.standing_labels(), later.standing_labels()
        assert earlier_labels is not None and later_labels is not None
        return first, agreement & (earlier_labels[in_earlier] == later_labels[in_later])

    def _pieces_of(self, recording: _Recording) -> list[_Piece]:
        """Cut a recording into pieces of its logs, which cover each of its steps once, in the order of time.

        The logs are taken by their starts, the longer first in a tie, and each gives what lies past those
        before it. Logs of the steps 0 to 99 and 60 to 149 give all of the first, and the second from its own
        step 40.
        """
        pieces = []
        reached = min(recording.values())
        for number in sorted(recording, key=lambda number: (recording[number], -len(self._logs[number]))):
            end = recording[number] + len(self._logs[number])
            if end > reached:
                pieces.append(_Piece(number, reached - recording[number]))
                reached = end
        return pieces

    def _name_of(self, pieces: Sequence[_Piece]) -> str | None:
        """The name of a recording, such as "monday" or "monday to friday"."""
        first, last = self._logs[pieces[0].log].name, self._logs[pieces[-1].log].name
        return first if first == last else f"{first} to {last}"


def _readings_to_compare(model: Model, data: Dataset) -> Mapping[int, Floats]:
    """The readings (n_variables, n_steps) of each whole log, as recorded, with no gaps filled.

    A variable is left out if no rule reads it and some log has no reading of it, so that a copy without that
    column is still known as a copy.
    """
    readings = {number: data.logs[number].values for number in data.whole_logs}
    is_compared = np.all([~np.isnan(values).all(axis=1) for values in readings.values()], axis=0)
    is_compared |= np.isin(data.variables, model.used_variables)
    if is_compared.all():
        return readings
    return {number: values[is_compared] for number, values in readings.items()}


def _linked_sets(links: Sequence[Overlap]) -> list[list[int]]:
    """The logs that are linked to each other, directly or through others, in the order of their numbers."""
    set_of_log: dict[int, frozenset[int]] = {}
    for earlier, later, _ in links:
        linked = frozenset([earlier, later, *set_of_log.get(earlier, ()), *set_of_log.get(later, ())])
        set_of_log.update(dict.fromkeys(linked, linked))
    return sorted(map(sorted, set(set_of_log.values())))
