"""The base class of signals and conditions.

Each of them is a *node*: the root of an immutable tree that is equal to any other tree of the same
structure, can be a key of a dictionary, and is limited in size.
"""

from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from typing import Any

from ilpboost.errors import ModelError
from ilpboost.named_numbers import NamedNumber
from ilpboost.sizes import MAX_NESTING, MAX_SIZE


def set_fields(instance: object, **fields: Any) -> None:
    """Set attributes of a frozen dataclass while it is being built, which plain assignment refuses."""
    vars(instance).update(fields)


class _ComputedAttributes:
    """A node computes these for itself. They are declared here so that they are not dataclass fields."""

    size: int
    depth: int
    _key: tuple[Any, ...]
    _hash: int


@dataclass(frozen=True, eq=False)
class Node(_ComputedAttributes):
    """A tree of signals or conditions.

    Attributes:
        size: The number of its nodes, with each name replaced by what it stands for.
        depth: The number of its levels, counted in the same way.
    """

    def __post_init__(self) -> None:
        """Refuse a tree that is too large or too deep, and store its size, its depth, its key and its hash.

        Each name counts as the tree that it stands for. The key is what equality compares, and its hash is
        computed once because nodes are looked up very often.
        """
        size = 1 + sum(child.size for child in self.children)
        depth = 1 + max((child.depth for child in self.children), default=0)
        if size > MAX_SIZE:
            raise ModelError(f"with its names written out this has {size:,} terms; the limit is {MAX_SIZE:,}")
        if depth > MAX_NESTING:
            raise ModelError(f"with its names written out this is nested more than {MAX_NESTING} deep")
        key = self._comparison_key()
        set_fields(self, size=size, depth=depth, _key=key, _hash=hash(key))

    def _comparison_key(self) -> tuple[Any, ...]:
        """Return what two nodes of one class must share to be equal.

        A number's name is part of it, because Prolog tells mean(x, span) from mean(x, 5) when it looks
        for the regions that are declared for a signal.
        """
        fields = self.__getstate__().values()
        return tuple([(field, field.text) if isinstance(field, NamedNumber) else field for field in fields])

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    @cached_property
    def numbers(self) -> tuple[NamedNumber, ...]:
        """The named numbers in the tree."""
        return tuple(numbers_in(self._key))

    def walk(self, seen: set["Node"]) -> Iterator["Node"]:
        """Yield each node of the tree that is not yet in `seen`, after its children, and add it there."""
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
        # Only the fields are pickled, because the hash of a string differs from one process to the next.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        set_fields(self, **state)
        Node.__post_init__(self)


def numbers_in(value: Any) -> Iterator[NamedNumber]:
    """Yield the named numbers in a node, a region, a shape, a number, or a tuple of any of these.

    A named number is one that a model declares, as in `let limit = 80`. Regions and shapes are dataclasses.
    """
    if isinstance(value, NamedNumber):
        yield value
    elif isinstance(value, Node):
        yield from value.numbers
    elif isinstance(value, tuple) or is_dataclass(value):
        parts = value if isinstance(value, tuple) else vars(value).values()
        for part in parts:
            yield from numbers_in(part)
