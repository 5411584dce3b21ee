"""Hands each machine of a stream to the follower of its own model.

A stream is read once, for the variables of all its models together. A step then has a value for each of those
variables, and after them a *mark* for each whose hold is `always`. The mark is 1 if the step's last reading
was marked as bad, which ends such a hold.

A *follower* judges the steps of the machines that share a model, and gives `News` where a machine's state
changes. A *position* is the index of one of a machine's steps. A variable's *hold* is how long a reading
stands in for missing ones. The value `BAD` tells a follower of a bad reading, where NaN is no reading. A
variable in `model.states` has words for values, each coded as its index among that model's words.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Floats, Ints, grown
from ilpboost.data.logs import BAD
from ilpboost.live.folder import NO_MODEL
from ilpboost.model.follower import Clock, News, Status, held_always
from ilpboost.model.model import Model
from ilpboost.model.pipeline import follower_of
from ilpboost.model.rules import Alarm


class StepLayout(NamedTuple):
    """What a stream's steps hold: a value for each of the model's variables, and then the marks of some."""

    model: Model
    marked: Sequence[str]


class Detail(NamedTuple):
    """How much is told: news at `every` step, and whether it `measures` the values that its note names."""

    every: bool
    measures: bool = False


class _Group:
    """The machines that share a model. Their follower knows them as its *members* 0, 1 and so on."""

    def __init__(self, model: Model, layout: StepLayout, clock: Clock, detail: Detail) -> None:
        """Make the follower, and work out where this model's variables and marks lie in a stream's steps."""
        self.machines: list[int] = []
        self.follower = follower_of(
            model, lambda member, position: clock(self.machines[member], position), detail.every
        )
        self.follower.measures = detail.measures
        # A list gathers warnings of odd readings. With news at every step, the notes have them already.
        self.follower.warnings = None if detail.every else []
        variables = layout.model.variables
        rows = [variables.index(name) for name in model.variables]
        self._rows = slice(len(rows)) if rows == list(range(len(rows))) else rows  # A slice copies nothing.
        self._held_always = [model.variables.index(name) for name in held_always(model)]
        self._marks = [len(variables) + layout.marked.index(name) for name in held_always(model)]
        # For each row whose words the model numbers otherwise than the stream does, this converts the codes.
        self._recodings = {
            model.variables.index(name): _recoding(layout.model.states[name], words)
            for name, words in model.states.items()
            if words != layout.model.states[name]
        }

    def values(self, steps: Floats) -> Floats:
        """From the values and marks of some steps, those of this model: (n_variables, n_steps)."""
        values = steps[self._rows]
        for row, codes in self._recodings.items():
            values[row] = codes[np.nan_to_num(values[row], nan=-1).astype(np.int64)]
        if self._held_always:
            values[self._held_always] = np.where(steps[self._marks] == 1, BAD, values[self._held_always])
        return values


def _recoding(stream_words: Sequence[str], model_words: Sequence[str]) -> Floats:
    """For each of a stream's state words, its code in one model. The last entry, -1, is for a gap.

    A word that only other models have is a bad reading, like any that is undeclared.
    """
    codes = [model_words.index(word) if word in model_words else BAD for word in stream_words]
    return np.array([*codes, np.nan])


class Followers:
    """Works like one `Follower`, for machines that need not share a model."""

    def __init__(self, layout: StepLayout, clock: Clock, detail: Detail) -> None:
        self._layout = layout
        self._clock = clock
        self._detail = detail
        # This model has no rules, and so never gives a class.
        shared = layout.model
        self._no_model = Model(shared.classes, variables=shared.variables, states=shared.states, window=1)
        self._groups: list[_Group] = []
        self._group_numbers: dict[int, int] = {}  # The key is the identity of the group's model.
        self._places = np.zeros((0, 2), dtype=np.int64)  # Each machine has its group, and its number there.
        self._warnings: list[News] = []

    def add(self, machine: int, model: Model | None) -> None:
        """Begin to follow a machine with a model, or with none.

        A machine with none is followed by a model that never gives a class. Machines that have the same model
        object join one group, so that their steps are judged together.
        """
        if model is None:
            model = self._no_model
        if id(model) not in self._group_numbers:
            self._group_numbers[id(model)] = len(self._groups)
            self._groups.append(_Group(model, self._layout, self._clock, self._detail))
        number = self._group_numbers[id(model)]
        group = self._groups[number]
        member = len(group.machines)
        self._places = grown(self._places, machine)
        self._places[machine] = number, member
        group.machines.append(machine)
        group.follower.start(member)

    def restart(self, machine: int) -> None:
        """Forget a machine's window, as after its clock was set, but keep its standing alarms."""
        group, member = self._place(machine)
        group.follower.restart(member)

    def ask(self, machine: int, position: int) -> None:
        """Make a machine's state at a coming position news, whether it changes there or not."""
        group, member = self._place(machine)
        group.follower.asked[member] = position

    def status(self, machine: int) -> Status:
        group, member = self._place(machine)
        return group.follower.status(member)

    def alarms(self, machine: int) -> tuple[Alarm, ...]:
        group, member = self._place(machine)
        return group.follower.alarms(member)

    def n_points(self, machines: Ints) -> Ints:
        """How many steps each of some machines has had."""
        group_numbers, members = self._places[machines].T
        n_points = np.empty(len(machines), dtype=np.int64)
        for number in np.unique(group_numbers).tolist():
            is_member = group_numbers == number
            n_points[is_member] = self._groups[number].follower.n_points[members[is_member]]
        return n_points

    def latest(self, machine: int) -> News:
        """A machine's status after its latest step, with the note on that step."""
        group, member = self._place(machine)
        return self._of_machine(group, group.follower.latest(member))

    def advance(self, machines: Ints, positions: Ints, values: Floats) -> list[News]:
        """Judge steps that are sorted by machine and position. `values` has a column for each step.

        Each group's steps go to its follower in one call. It returns their news, group by group, and keeps
        their warnings for `pop_warnings`.
        """
        news: list[News] = []
        group_numbers, members = self._places[machines].T
        order = np.argsort(group_numbers, kind="stable")
        # No group has the number -1, so these are the start of each group's steps, and the end of the last.
        bounds = np.flatnonzero(np.diff(group_numbers[order], prepend=-1, append=-1))
        for start, stop in pairwise(bounds):
            group = self._groups[group_numbers[order[start]]]
            # If all the steps are of one group, a slice spares copying them.
            steps = slice(None) if stop - start == len(order) else order[start:stop]
            changes = group.follower.advance(members[steps], positions[steps], group.values(values[:, steps]))
            news += [self._of_machine(group, change) for change in changes]
            if group.follower.warnings:
                self._warnings += [self._of_machine(group, warning) for warning in group.follower.warnings]
                group.follower.warnings.clear()
        return news

    def pop_warnings(self) -> list[News]:
        """The steps, since the last call, at which readings became odd with no change of state."""
        warnings, self._warnings = self._warnings, []
        return warnings

    def _place(self, machine: int) -> tuple[_Group, int]:
        number, member = self._places[machine].tolist()
        return self._groups[number], member

    def _of_machine(self, group: _Group, news: News) -> News:
        """The news of a group's member, under the number that its machine has in the stream."""
        note = NO_MODEL if group.follower.model is self._no_model else news.note
        return news._replace(machine=group.machines[news.machine], note=note)
