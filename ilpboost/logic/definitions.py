"""Conditions and signals that have names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ilpboost.arrays import Truths
from ilpboost.errors import ModelError
from ilpboost.logic.conditions import Condition, checked_condition
from ilpboost.logic.findings import TRUTHS, Example, Finding
from ilpboost.logic.nodes import Node
from ilpboost.logic.positions import Moments
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.quantifiers import QUANTIFIERS
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Let
from ilpboost.logic.timeline import Timeline
from ilpboost.logic.truth import Found
from ilpboost.prose import plain_name
from ilpboost.spelling import atom, checked_name


@dataclass(frozen=True, eq=False)
class Defined(Condition):
    """A condition with a name. A rule set declares it once, and its rules then say `name(E)`."""

    name: str
    condition: Condition

    def __post_init__(self) -> None:
        name = checked_name(self.name, "a condition's name")
        if name in (*PREDICATES, *QUANTIFIERS, "not", "then", "else"):
            raise ModelError(f"{name} is a word of the language, and cannot name a condition")
        if not re.match(r"[^\W\d_]", name):
            raise ModelError(f"a condition's name starts with a letter, unlike {atom(name)}")
        vars(self).update(name=name, condition=checked_condition(self.condition))
        super().__post_init__()

    @property
    def parts(self) -> tuple[Condition, ...]:
        return (self.condition,)

    def _affirmed(self, found: Found, moments: Moments | None) -> Truths:
        return self.condition.truth(found)

    def _text(self, prolog: bool, now: int | None) -> str:
        return f"{atom(self.name, prolog)}(E)"

    def _words(self, timeline: Timeline, regions: Regions, affirmed: bool) -> str:
        return f"{self._title(affirmed)}: {self.condition.words(timeline, regions, affirmed)}"

    def findings(self, example: Example) -> Iterator[Finding]:
        title = self._title(TRUTHS[example.truth(self.condition)])
        for each in self.condition.findings(example):
            yield replace(each, sentence=f"{title}: {each.sentence}")

    def _title(self, affirmed: bool | None) -> str:
        return {True: "{}", False: "not {}", None: "{} is undecided"}[affirmed].format(plain_name(self.name))


def named_in(roots: Iterable[Node]) -> tuple[tuple[Let, ...], tuple[Defined, ...]]:
    """The named signals and conditions in some trees, each after those that it uses."""
    seen: set[Node] = set()
    nodes = [node for root in roots for node in root.walk(seen)]
    lets = tuple(node for node in nodes if isinstance(node, Let))
    definitions = dict.fromkeys(
        ~node if node.negated else node for node in nodes if isinstance(node, Defined)
    )
    for named in (lets, definitions):
        names = set()
        for each in named:
            if each.name in names:
                raise ModelError(f"the name {atom(each.name)} has two different meanings")
            names.add(each.name)
    return lets, tuple(definitions)
