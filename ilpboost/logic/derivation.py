"""Computing the tracks of many signals at once.

A *signal* is a variable or a series that is computed from variables, and its *track* holds its points for a
block of examples. It is computed from the tracks of its *sources*, which are other signals. Here each signal
is computed once, however many others use it, and its track is freed as soon as the last of them is done.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ilpboost.arrays import Floats
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Block, Signal
from ilpboost.logic.track import Track


class _Step(NamedTuple):
    """The computing of one signal.

    Attributes:
        sources: The numbers of the steps whose tracks it takes.
        is_wanted: Whether the caller asked for this signal, and not only for one that needs it.
        freed: The numbers of the steps whose tracks no later step needs.
    """

    signal: Signal
    sources: list[int]
    is_wanted: bool
    freed: list[int]


class Derivation:
    """The steps that compute some signals, planned once for any number of blocks of examples.

    Args:
        regions: Declares the states and the regions that an `inside` among the signals refers to.
    """

    def __init__(self, signals: Iterable[Signal], regions: Regions | None = None) -> None:
        """Plan a step for each signal that is needed, and note after which step its track is freed."""
        self._regions = regions or Regions()
        wanted = dict.fromkeys(signals)
        sources_of = in_order(wanted)
        number_of = {signal: number for number, signal in enumerate(sources_of)}
        self._steps = [
            _Step(signal, [number_of[source] for source in sources], signal in wanted, [])
            for signal, sources in sources_of.items()
        ]
        # Later steps overwrite earlier ones, which leaves the last step that makes or takes each track.
        last_use = {
            used: number for number, step in enumerate(self._steps) for used in (number, *step.sources)
        }
        for used, number in last_use.items():
            self._steps[number].freed.append(used)

    def tracks(
        self, values: Floats, columns: Mapping[str, int], by_example: bool = False
    ) -> Iterator[tuple[Signal, Track]]:
        """Yield each wanted signal with its track on one block of examples, freeing tracks along the way.

        Args:
            values: Shape (n_examples, n_variables, n_points).
            columns: The index of each variable along the second axis of `values`.
            by_example: Whether a track is to keep each example's points together in memory.
        """
        block = Block(values, columns, by_example, self._regions.bounds)
        tracks: dict[int, Track] = {}
        for number, (signal, sources, is_wanted, freed) in enumerate(self._steps):
            tracks[number] = signal.compute(block, *[tracks[source] for source in sources])
            if is_wanted:
                yield signal, tracks[number]
            for unneeded in freed:
                del tracks[unneeded]


def derive(
    signals: Iterable[Signal],
    values: Floats,
    columns: Mapping[str, int],
    by_example: bool = False,
    regions: Regions | None = None,
) -> Iterator[tuple[Signal, Track]]:
    """Yield each signal with its track on one block of examples (n_examples, n_variables, n_points)."""
    return Derivation(signals, regions).tracks(values, columns, by_example)


def in_order(wanted: Iterable[Signal]) -> dict[Signal, tuple[Signal, ...]]:
    """Return the sources of each wanted signal and of all that those need, in the order of their computing.

    It is a topological sort, depth first: a signal follows its last source at once, so few tracks are held.
    """
    sources: dict[Signal, tuple[Signal, ...]] = {}
    users: dict[Signal, list[Signal]] = {}
    pending = list(wanted)
    while pending:
        signal = pending.pop()
        if signal not in sources:
            sources[signal] = signal.sources
            pending += sources[signal]
            for source in dict.fromkeys(sources[signal]):
                users.setdefault(source, []).append(signal)

    # A signal is ready once none of its sources is still awaited.
    n_awaited = {signal: len(set(sources[signal])) for signal in sources}
    # Constants go on top of the stack, so that no variable's track is held while it waits for one.
    ready = [signal for signal in sources if not n_awaited[signal]]
    ready.sort(key=lambda signal: not signal.variables)
    order = {}
    while ready:
        signal = ready.pop()
        order[signal] = sources[signal]
        for user in users.get(signal, ()):
            n_awaited[user] -= 1
            if not n_awaited[user]:
                ready.append(user)
    return order
