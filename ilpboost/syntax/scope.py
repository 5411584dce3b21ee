"""From terms to signals, regions and conditions."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ilpboost.errors import suggestion
from ilpboost.logic.conditions import POSITIONS, Condition, Conjunction, Disjunction, Literal, argument_names
from ilpboost.logic.definitions import AnySignal, Defined, Parameter, named_number
from ilpboost.logic.moving import MOVING
from ilpboost.logic.pointwise import Curve, Inside, Wrap
from ilpboost.logic.positions import counted_from
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.predicates.runs import Episodes
from ilpboost.logic.predicates.shape import Shape
from ilpboost.logic.quantifiers import QUANTIFIERS
from ilpboost.logic.regions import INLINE, Equals, Inline, Named, Numbered, Region
from ilpboost.logic.signals import Absolute, Arithmetic, Constant, Let, Max, Min, Signal, Variable
from ilpboost.named_numbers import Blank, named
from ilpboost.sizes import MAX_NESTING, MAX_POINTS
from ilpboost.spelling import atom, decimal
from ilpboost.syntax import values
from ilpboost.syntax.terms import Term, located
from ilpboost.time_base import seconds_in

_MOVING = {kind.functor: kind for kind in MOVING}
_INLINE: dict[str, Any] = {kind.functor: kind for kind in INLINE}
_EXTREMES = {kind.functor: kind for kind in (Max, Min)}
SIGNAL_FUNCTORS = ("abs", *_EXTREMES, *_MOVING, "inside", "curve", "wrap")


class Definition(NamedTuple):
    """example: the variable that stands for the example in the body."""

    body: Term
    example: str
    parameters: tuple[Term, ...]


class Scope:
    """Reads terms under a model's declarations. A name is read when it is first used, so any order will do.

    lets: the term of each named signal.
    numbers: those that have names.
    definitions: the named conditions.
    places: each literal that has been read, with its term.
    tested: the signals that a literal or an `inside` is about.
    """

    def __init__(self, prolog: bool, window: int | None = None, step: float | None = None) -> None:
        self.prolog, self.window, self.step = prolog, window, step
        self.lets: dict[str, Term] = {}
        self.definitions: dict[str, Definition] = {}
        self.numbers: dict[str, Any] = {}
        self.places: list[tuple[Literal, Term]] = []
        self.first_duration: Term | None = None  # which ties the model to clock times
        self.tested: set[Signal] = set()
        self._named: dict[tuple[type, str], Any] = {}
        self._depth = 0
        self._kinds: dict[str, set[str]] = {}  # within a template, how each parameter has been used

    def condition(self, term: Term, example: str = "E", time: str | None = None) -> Condition:
        """example: the variable that its literals are about. time: that of the `somewhere` around it."""
        with self._within(term):
            if term.is_operation(",;"):
                parts = [self.condition(part, example, time) for part in term.arguments]
                return Conjunction(*parts) if term.text == "," else Disjunction(*parts)
            if term.kind != "compound":
                named = f"; a named condition is used as {term.text}(E)" * (term.text in self.definitions)
                raise term.error(f"expected a literal, not {term}{named}")
            if term.text == "not":
                [affirmed] = term.checked_arguments(["Condition"], self.prolog)
                return ~self.condition(affirmed, example, time)
            if term.text in QUANTIFIERS:
                return self._quantified(term, example, time)
            if term.text in PREDICATES:
                return self._literal(term, example, time)
            if term.text in self.definitions:
                return self._use(term, example)
        raise term.error(self._unknown_predicate(term))

    def _use(self, term: Term, example: str) -> Condition:
        defined = self.defined(term.text, term)
        parts = self._about(term, [name for name, _ in defined.parameters], example)
        if not parts:
            return defined
        readers = {"signal": self.signal, "number": self._number, "count": self.count}
        filled = defined.fill(
            *(readers[kind](part) for (_, kind), part in zip(defined.parameters, parts, strict=True))
        )
        self._place(filled.literals, term)
        return filled

    def _place(self, literals: Iterable[Literal], term: Term) -> None:
        if not self._kinds:  # those of a template are checked where it is filled
            for literal in literals:
                self.places.append((literal, term))
                self._note_tested(literal.signal)

    def _note_tested(self, signal: Signal) -> None:
        self.tested.add(signal)
        for base, _ in signal.region_tests:
            self._note_tested(base)

    def _unknown_predicate(self, term: Term) -> str:
        if term.text in _INLINE:
            return f"{term.text} is a region, for a literal such as always(E, x, {term.text}(...), 0, 9)"
        hint = suggestion(term.text, [*PREDICATES, *QUANTIFIERS, *self.definitions])
        if term.text.startswith("point_"):
            hint = "point_le tests for at most, and always(E, x, REGION, Point, Point) for any other region"
        if len(term.arguments) == 1 and not hint.endswith("?"):
            hint = f"give the name a meaning, as in define {atom(term.text)}: CONDITION"
        return f"unknown predicate {term.text!r}; {hint}"

    def _about(self, term: Term, names: list[str], example: str) -> list[Term]:
        """The arguments after the example."""
        subject, *rest = term.checked_arguments(["E", *names], self.prolog)
        if subject.text != example:
            raise subject.error(f"the first argument must be {example}, the example, not {subject}")
        return rest

    def _literal(self, term: Term, example: str, time: str | None) -> Condition:
        kind = PREDICATES[term.text]
        names = argument_names(kind)
        readers: dict[str, Callable[[Term], Any]] = {
            **dict.fromkeys(POSITIONS, lambda part: self._position(part, time)),
            "signal": self.signal,
            "region": self._region,
            "shape": self._shape,
            "n": self.count,
            "percent": lambda part: self._number(part, "count"),
        }
        parts = self._about(term, [name.capitalize() for name in names], example)
        if kind is Episodes and parts[-1].kind == "duration":
            raise parts[-1].error(
                "the last argument of episodes is how many there are; lasts takes a duration"
            )
        literal = kind(
            *(readers.get(name, self._number)(part) for name, part in zip(names, parts, strict=True))
        )
        self._place([literal], term)
        return literal

    def _quantified(self, term: Term, example: str, time: str | None) -> Condition:
        variable, begin, end, body = term.checked_arguments(["T", "Begin", "End", "Condition"], self.prolog)
        if not variable.is_variable or variable.text in (example, "_", *self._kinds):
            raise variable.error(f"the first argument of {term.text} must be T, the moment, not {variable}")
        ends = self._position(begin, time), self._position(end, time)
        return QUANTIFIERS[term.text](*ends, self.condition(body, example, variable.text))

    def signal(self, term: Term) -> Signal:
        with self._within(term):
            if term.is_operation("+-*/"):
                return Arithmetic(
                    term.text, *map(self.signal, term.checked_arguments(["A", "B"], self.prolog))
                )
            if term.kind == "number":
                return Constant(self._number(term))
            if self._is_parameter(term):
                self._kinds[term.text].add("signal")
                return AnySignal(term.text)
            if term.kind != "compound":
                if (name := values.name(term, self.prolog)) in self.numbers:
                    return Constant(self.numbers[name])
                return self.let(name, term) if name in self.lets else Variable(name)
            return self._compound_signal(term)

    def _compound_signal(self, term: Term) -> Signal:
        """Read a signal that is written as a functor with arguments, such as `mean(flow, 5)`."""
        if term.text in _EXTREMES:
            return self._extreme(term)
        if term.text in _MOVING:
            base, width = term.checked_arguments(["Signal", "Width"], self.prolog)
            return _MOVING[term.text](self.signal(base), self.count(width))
        if term.text in ("abs", "wrap"):
            [base] = term.checked_arguments(["Signal"], self.prolog)
            return Absolute(self.signal(base)) if term.text == "abs" else Wrap(self.signal(base))
        if term.text == "inside":
            base, region = term.checked_arguments(["Signal", "Region"], self.prolog)
            return Inside(self.signal(base), self._region(region))
        if term.text == "curve":
            base, knots = term.checked_arguments(["Signal", "Points"], self.prolog)
            return Curve(self.signal(base), [self._knot(knot) for knot in values.items(knots)])
        raise term.error(f"unknown kind of signal {term.text!r}; {suggestion(term.text, SIGNAL_FUNCTORS)}")

    def _extreme(self, term: Term) -> Signal:
        """Read a `max` or a `min`. A duration in one shows that the writer meant an extreme over time."""
        kind = _EXTREMES[term.text]
        for argument in term.arguments:
            if argument.kind == "duration":
                raise argument.error(
                    f"{kind.functor} compares signals at one moment, so it takes no duration; for the "
                    f"{kind.superlative} value over time, write {kind.superlative}(Signal, {argument.text})"
                )
        return kind(*map(self.signal, term.arguments))

    def _knot(self, term: Term) -> list[float]:
        if term.kind != "list" or len(term.arguments) != 2:
            raise term.error("a point of a curve is a pair [X, Y], as in curve(wind, [[3, 0], [9, 2100]])")
        return [self._number(coordinate) for coordinate in term.arguments]

    def let(self, name: str, use: Term) -> Let:
        let: Let = self._name(Let, name, use, lambda: Let(name, self.signal(self.lets[name])))
        for base, _ in let.region_tests:
            self._note_tested(base)
        return let

    def name_number(self, name: str, term: Term) -> None:
        self.numbers[name] = named_number(name, self.count(term))

    def defined(self, name: str, use: Term) -> Defined:
        defined: Defined = self._name(Defined, name, use, lambda: self._definition(name))
        return defined

    def _definition(self, name: str) -> Defined:
        body, example, heads = self.definitions[name]
        for head in heads:
            if not re.fullmatch(r"[A-Z][A-Za-z0-9_]*", head.text) or head.kind != "word":
                raise head.error(f"a parameter is a word with a capital first letter, such as V, not {head}")
            if head.text in (example, "E", "T", *self._kinds):
                raise head.error(f"{head.text} has a meaning already, so it cannot name this parameter")
            self._kinds[head.text] = set()
        condition, parameters = self.condition(body, example), []
        for head in heads:
            kinds: list[Any] = [
                each for each in ("count", "number", "signal") if each in self._kinds[head.text]
            ]
            if not kinds:
                raise head.error(f"the parameter {head.text} is not used in {atom(name)}")
            parameters.append(Parameter(head.text, kinds[0]))
        return Defined(name, condition, tuple(parameters))

    def _is_parameter(self, term: Term) -> bool:
        return term.kind == "word" and term.text in self._kinds

    def _is_named_number(self, term: Term) -> bool:
        return self._is_parameter(term) or (term.kind == "word" and term.text in self.numbers)

    def _name(self, kind: type, name: str, use: Term, meaning: Callable[[], Any]) -> Any:
        if (kind, name) not in self._named:
            self._named[kind, name], outer, self._kinds = None, self._kinds, {}
            self._named[kind, name], self._kinds = meaning(), outer
        if self._named[kind, name] is None:
            raise use.error(f"{atom(name)} refers to itself")
        return self._named[kind, name]

    @contextmanager
    def _within(self, term: Term) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise term.error(f"with its names written out this is nested more than {MAX_NESTING} deep")
        with located(term):
            yield
        self._depth -= 1

    def _position(self, term: Term, time: str | None) -> Any:
        origin, sign, offset = term, 1, 0
        if term.is_operation("+-"):
            origin, steps = term.checked_arguments(["Origin", "Offset"], self.prolog)
            sign, offset = 1 if term.text == "+" else -1, self.count(steps)
            is_named = self._is_named_number(origin)
            if origin.kind != "word" or is_named or not isinstance(offset, int | Blank) or offset < 0:
                raise term.error(
                    "a position is a whole number, or now or T with a whole number added or taken off"
                )
        if term.is_operation("*"):
            raise term.error("a position before the end of a window is written as in now-5min")
        if origin.kind != "word" or self._is_named_number(origin):
            return self.count(term)
        if origin.text == time:
            return counted_from("T", sign, offset)
        if origin.text != "now":
            known = f"{time}, {time}+k or {time}-k" if time else "a number or now-k"
            advice = "; T has a value only inside somewhere(T, Begin, End, Condition)" * (
                origin.text == "T" != time
            )
            raise origin.error(f"a position here is {known}, not {origin}{advice}")
        if self.window is None:
            wanted = "a fact such as NAME_window(60)" if self.prolog else "a line such as 'window 60'"
            raise origin.error(f"now is the last position of a window, so it needs {wanted}")
        if -sign * offset >= self.window:
            raise term.error(
                f"a window of {self.window} points starts at now-{self.window - 1}, not now-{offset}"
            )
        return counted_from(self.window - 1, sign, offset)

    def seconds(self, term: Term) -> float:
        """The length of a duration."""
        if math.isnan(seconds := seconds_in(term.text)):
            raise term.error(f"expected a number, or a duration such as 30s, 10min or 2h, not {term}")
        self.first_duration = self.first_duration or term
        return seconds

    def count(self, term: Term) -> Any:
        """A number of points, which table text may spell as a duration."""
        if term.kind != "duration" or self.prolog:
            return self._number(term, "count")
        if self.step is None:
            raise term.error(
                f"the duration {term} needs the seconds between points, in a line such as 'step 60'"
            )
        steps = min(self.seconds(term) / self.step, 2.0 * MAX_POINTS)
        if not math.isclose(steps, round(steps)):
            raise term.error(f"the duration {term} is not a whole number of steps of {decimal(self.step)} s")
        return round(steps)

    def _number(self, term: Term, kind: str = "number") -> Any:
        if self._is_parameter(term):
            self._kinds[term.text].add(kind)
            return named(term.text, math.nan)
        if self._is_named_number(term):
            return self.numbers[term.text]
        if term.is_negation and self._is_named_number(term.arguments[1]):
            return counted_from(None, -1, self._number(term.arguments[1], kind))
        if term.kind == "word" and self.numbers:
            raise term.error(f"expected a number, not {term}; {suggestion(term.text, self.numbers)}")
        return self._plain(term)

    def _plain(self, term: Term) -> Any:
        return values.number(term, self.prolog)

    def _shape(self, term: Term) -> Shape:
        if not term.is_compound("shape"):
            raise term.error(f"expected a shape, such as shape(4, [0, 7, 0]), not {term}")
        width, levels = term.checked_arguments(["Width", "Values"], self.prolog)
        with located(term):
            return Shape(self.count(width), map(self._plain, values.items(levels)))

    def _region(self, term: Term) -> Region:
        with located(term):
            if term.kind in ("number", "union"):
                if self.prolog:
                    raise term.error(
                        f"in Prolog the region {term.text} is region({term.text.replace('_', ', ')})"
                    )
                ends = [term._replace(kind="number", text=end) for end in term.text.split("_")]
            elif term.is_compound("region"):
                ends = list(term.checked_arguments(["First", "Last"][: len(term.arguments)], self.prolog))
            else:
                return self.inline(term) if term.kind == "compound" else Named(values.name(term, self.prolog))
            return Numbered(*map(self._plain, ends))

    def inline(self, term: Term) -> Inline:
        if term.kind != "compound" or term.text not in _INLINE:
            if term.is_compound("not"):
                raise term.error(
                    "a region has no not; for a value outside it, write not always(E, x, REGION, ...)"
                )
            raise term.error(f"unknown kind of region {term}; the kinds are {', '.join(_INLINE)}")
        kind = _INLINE[term.text]
        bounds = term.checked_arguments([name.capitalize() for name in argument_names(kind)], self.prolog)
        if (
            kind is Equals
            and bounds[0].kind not in ("number", "operation")
            and not self._is_named_number(bounds[0])
        ):
            return Equals(values.name(bounds[0], self.prolog))
        for bound in bounds:
            name = bound.arguments[1] if bound.is_negation else bound
            if bound.kind in ("word", "quoted", "operation", "compound") and not self._is_named_number(name):
                raise bound.error(
                    f"a region's bound is a number, or a name that let gives to one, not {bound}; to compare "
                    "two signals, test their difference, as in sometimes(E, outlet - inlet, above(8), 0, 9)"
                )
        with located(term):
            region: Inline = kind(*map(self._number, bounds))
        return region
