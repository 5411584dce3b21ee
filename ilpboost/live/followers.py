"""Hands each machine of a stream to the follower of its own model."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ilpboost.arrays import Floats, Ints, grown
from ilpboost.data.logs import BAD
from ilpboost.live.folder import NO_MODEL
from ilpboost.model.model import Model
from ilpboost.model.pipeline import Clock, News, Status, follower_of
from ilpboost.sizes import ALWAYS


def lasting(model: Model) -> list[str]:
    """The variables whose readings stand until one is marked as bad."""
    return [name for name, hold in model.holds.items() if model.window and hold == ALWAYS]


class _Group:
    """The machines that share a model. Its follower numbers them from 0."""

    def __init__(self, model: Model, read: Model, marked: Sequence[str], clock: Clock, every: bool) -> None:
        self.machines: list[int] = []
        self.follower = follower_of(model, lambda own, position: clock(self.machines[own], position), every)
        self.follower.warnings = None if every else []
        rows = [read.variables.index(name) for name in model.variables]
        self._rows = slice(len(rows)) if rows == list(range(len(rows))) else rows
        self._lasting = [model.variables.index(name) for name in lasting(model)]
        self._marks = [len(read.variables) + marked.index(name) for name in lasting(model)]
        self._recodings = {  # a word that only other models have is a gap, like any that is undeclared
            model.variables.index(name): np.array(
                [words.index(word) if word in words else BAD for word in read.states[name]] + [np.nan]
            )
            for name, words in model.states.items()
            if words != read.states[name]
        }

    def values(self, read: Floats) -> Floats:
        values = read[self._rows]
        for row, codes in self._recodings.items():
            values[row] = codes[np.nan_to_num(values[row], nan=-1).astype(np.int64)]
        if self._lasting:
            values[self._lasting] = np.where(read[self._marks] == 1, BAD, values[self._lasting])
        return values


class Followers:
    """Like one `Follower`, for machines that need not share a model.

    Args:
        read: What the stream is read for. Steps have a row for each of its variables, and then a row of
            marks for each that is `marked`.

    Attributes:
        warnings: The steps at which readings became odd.
    """

    def __init__(self, read: Model, marked: Sequence[str], clock: Clock, every: bool) -> None:
        self._shared = read, marked, clock, every
        self._no_model = Model(read.classes, variables=read.variables, states=read.states, window=1)
        self._groups: list[_Group] = []
        self._numbers: dict[int, int] = {}  # of each group, by the identity of its model
        self._places = np.zeros((0, 2), dtype=np.int64)  # each machine's group, and its number there
        self.warnings: list[News] = []

    def add(self, machine: int, model: Model | None) -> None:
        model = self._no_model if model is None else model
        if (number := self._numbers.setdefault(id(model), len(self._groups))) == len(self._groups):
            self._groups.append(_Group(model, *self._shared))
        self._places, machines = grown(self._places, machine), self._groups[number].machines
        self._places[machine] = number, len(machines)
        machines.append(machine)
        self.start(machine)

    def start(self, machine: int) -> None:
        group, own = self._place(machine)
        group.follower.start(own)

    def ask(self, machine: int, position: int) -> None:
        group, own = self._place(machine)
        group.follower.asked[own] = position

    def status(self, machine: int) -> Status:
        group, own = self._place(machine)
        return group.follower.status(own)

    def latest(self, machine: int) -> News:
        group, own = self._place(machine)
        return self._told(group, News(own, group.follower.status(own), group.follower.note(own)))

    def advance(self, machines: Ints, positions: Ints, values: Floats) -> list[News]:
        news, (numbers, own) = list[News](), self._places[machines].T
        order = np.argsort(numbers, kind="stable")
        for start, stop in pairwise(np.flatnonzero(np.diff(numbers[order], prepend=-1, append=-1))):
            steps = slice(None) if stop - start == len(order) else order[start:stop]
            group = self._groups[numbers[order[start]]]
            found = group.follower.advance(own[steps], positions[steps], group.values(values[:, steps]))
            news += [self._told(group, each) for each in found]
            if odd := group.follower.warnings:
                self.warnings += [self._told(group, each) for each in odd]
                odd.clear()
        return news

    def _place(self, machine: int) -> tuple[_Group, int]:
        number, own = self._places[machine].tolist()
        return self._groups[number], own

    def _told(self, group: _Group, news: News) -> News:
        note = NO_MODEL if group.follower.model is self._no_model else news.note
        return News(group.machines[news.machine], news.status, note)
