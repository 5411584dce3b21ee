"""What signals and conditions share: they are immutable trees, equal by value and limited in size."""

from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from typing import Any

from ilpboost.errors import ModelError
from ilpboost.named_numbers import NamedNumber
from ilpboost.sizes import MAX_NESTING, MAX_SIZE


class _Measures:
    """What a node works out for itself, and so are no fields of its dataclass."""

    size: int
    depth: int
    _key: tuple[Any, ...]
    _hash: int


@dataclass(frozen=True, eq=False)
class Node(_Measures):
    """`size` and `depth` are those of the tree with every name in it written out."""

    def __post_init__(self) -> None:
        size = 1 + sum(child.size for child in self.children)
        depth = 1 + max((child.depth for child in self.children), default=0)
        if size > MAX_SIZE:
            raise ModelError(f"with its names written out this has {size:,} terms; the limit is {MAX_SIZE:,}")
        if depth > MAX_NESTING:
            raise ModelError(f"with its names written out this is nested more than {MAX_NESTING} deep")
        # Nodes are the keys of many dictionaries, so what they are compared by is worked out once.
        # Prolog tells mean(x, span) from mean(x, 5) when it looks for a signal's regions.
        fields = self.__getstate__().values()
        key = tuple([(each, each.text) if isinstance(each, NamedNumber) else each for each in fields])
        vars(self).update(size=size, depth=depth, _key=key, _hash=hash(key))

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    @cached_property
    def numbers(self) -> tuple[NamedNumber, ...]:
        """The named numbers in the tree."""
        return tuple(numbers_in(self._key))

    def walk(self, seen: set["Node"]) -> Iterator["Node"]:
        """Each node of the tree that is not yet in `seen`, after its children."""
        if self not in seen:
            seen.add(self)
            for child in self.children:
                yield from child.walk(seen)
            yield self

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and type(other) is type(self) and self._key == other._key

    def __getstate__(self) -> dict[str, Any]:
        # Nothing cached: the hash of text differs from one process to the next.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Node.__post_init__(self)


def numbers_in(value: Any) -> Iterator[NamedNumber]:
    """value: a node, a region, a shape, a number, or a tuple of any of these."""
    if isinstance(value, NamedNumber):
        yield value
    elif isinstance(value, Node):
        yield from value.numbers
    elif isinstance(value, tuple) or is_dataclass(value):
        for each in value if isinstance(value, tuple) else vars(value).values():
            yield from numbers_in(each)
