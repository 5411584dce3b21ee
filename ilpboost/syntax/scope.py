"""Reading parsed terms as conditions, signals, regions and numbers.

What a term means depends on the model's declarations: its names, its window and its step. A `Scope` holds
those. Every error is raised at the line and column of the term that causes it.

A *template* is a named condition with parameters. While its body is read, each parameter is read as a
placeholder, and the ways in which it is used decide what kind of value it takes.

A `Term` has a `kind` (such as word, number, duration, list, compound or operation), a `text` (its spelling,
functor or operator) and arguments. `checked_arguments` returns those if they are as many as the names that it
is given, which serve its error message. A *literal* is one test, such as `always(E, flow, above(8), 0, 9)`,
in which E is the *example*, `flow` is the *signal*, `above(8)` is the *region* of values, and 0 and 9 are
*positions*. A *quantifier*, `somewhere` or `everywhere`, tries a condition at each moment T of an interval.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ilpboost.errors import suggestion
from ilpboost.logic.conditions import POSITIONS, Condition, Conjunction, Disjunction, Literal, argument_names
from ilpboost.logic.definitions import AnySignal, Defined, Parameter, ParameterKind, named_number
from ilpboost.logic.moving import MOVING
from ilpboost.logic.pointwise import Curve, Inside, Wrap
from ilpboost.logic.positions import counted_from
from ilpboost.logic.predicates import PREDICATES
from ilpboost.logic.predicates.runs import Enters, Episodes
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
    """A named condition that has been declared but not yet read.

    Attributes:
        example: The variable that stands for the example in the body, which is usually E.
    """

    body: Term
    example: str
    parameters: tuple[Term, ...]


class Scope:
    """Reads terms under a model's declarations. A name is read when it is first used, so any order will do.

    Attributes:
        prolog: Whether the text is Prolog, which allows fewer spellings than table text does.
        window: The number of points in a window, which gives `now` its meaning.
        step: The seconds between points, which give a duration its meaning.
        lets: The term of each named signal.
        numbers: The named numbers.
        definitions: The named conditions.
        places: Each literal that has been read, with its term, for the checks that need the whole model.
        tested: The signals that a literal or an `inside` is about.
        first_duration: The first duration that was read. A model that has one is tied to clock times.
        step_has_unit: Whether the step is itself a duration, which says what the others are on any stamps.
    """

    def __init__(self, prolog: bool, window: int | None = None, step: float | None = None) -> None:
        self.prolog = prolog
        self.window = window
        self.step = step
        self.lets: dict[str, Term] = {}
        self.definitions: dict[str, Definition] = {}
        self.numbers: dict[str, Any] = {}
        self.places: list[tuple[Literal, Term]] = []
        self.tested: set[Signal] = set()
        self.first_duration: Term | None = None
        self.step_has_unit = False
        self._meanings: dict[tuple[type, str], Any] = {}  # A name that is still being read has None.
        self._depth = 0
        self._uses: dict[str, set[ParameterKind]] = {}  # Within a template, how each parameter is used.

    # Conditions

    def condition(self, term: Term, example: str = "E", time: str | None = None) -> Condition:
        """Read a condition.

        Args:
            example: The variable that each of its literals must have as its first argument.
            time: The variable of the `somewhere` or `everywhere` around it, if there is one.
        """
        with self._within(term):
            if term.is_operation(",;"):
                parts = [self.condition(part, example, time) for part in term.arguments]
                return Conjunction(*parts) if term.text == "," else Disjunction(*parts)
            if term.kind != "compound":
                hint = (
                    f"; a named condition is used as {term.text}(E)" if term.text in self.definitions else ""
                )
                raise term.error(f"expected a literal, not {term}{hint}")
            if term.text == "not":
                [affirmed] = term.checked_arguments(["Condition"], self.prolog)
                return ~self.condition(affirmed, example, time)
            if term.text in QUANTIFIERS:
                return self._quantifier(term, example, time)
            # `enters` is the one predicate whose name a definition may have, and the definition then wins.
            is_redefined = term.text == Enters.predicate and term.text in self.definitions
            if term.text in PREDICATES and not is_redefined:
                return self._literal(term, example, time)
            if term.text in self.definitions:
                return self._named_condition(term, example)
        raise term.error(self._unknown_predicate(term))

    def _literal(self, term: Term, example: str, time: str | None) -> Condition:
        """Read a literal. The name of each field of its class says how that argument is read.

        A field with no reader of its own is a number. The literal is also noted in `places` and `tested`.
        """
        kind = PREDICATES[term.text]
        names = argument_names(kind)
        arguments = self._after_example(term, [name.capitalize() for name in names], example)
        # Their last argument is a count of times, and `count` would silently read a duration as steps.
        if kind in (Episodes, Enters) and arguments[-1].kind == "duration":
            raise arguments[-1].error(
                f"the last argument of {term.text} is how many there are; lasts takes a duration"
            )
        readers: dict[str, Callable[[Term], Any]] = {
            **dict.fromkeys(POSITIONS, lambda argument: self._position(argument, time)),
            "signal": self.signal,
            "region": self._region,
            "shape": self._shape,
            "n": self.count,
            "percent": lambda argument: self._number(argument, "count"),
        }
        pairs = zip(names, arguments, strict=True)
        literal = kind(*(readers.get(name, self._number)(argument) for name, argument in pairs))
        self._note_literals([literal], term)
        return literal

    def _quantifier(self, term: Term, example: str, time: str | None) -> Condition:
        variable, begin, end, body = term.checked_arguments(["T", "Begin", "End", "Condition"], self.prolog)
        if not variable.is_variable or variable.text in (example, "_", *self._uses):
            raise variable.error(f"the first argument of {term.text} must be T, the moment, not {variable}")
        ends = self._position(begin, time), self._position(end, time)
        return QUANTIFIERS[term.text](*ends, self.condition(body, example, variable.text))

    def _named_condition(self, term: Term, example: str) -> Condition:
        """Read a use of a definition, such as `hot(E)`, or of a template, such as `over(E, inlet, 90)`.

        A template is returned with its arguments filled in, each read as the kind that its parameter takes.
        """
        defined = self.defined(term.text, term)
        arguments = self._after_example(term, [parameter.name for parameter in defined.parameters], example)
        if not arguments:  # It has no parameters to fill.
            return defined
        readers: dict[ParameterKind, Callable[[Term], Any]] = {
            "signal": self.signal,
            "number": self._number,
            "count": self.count,
            "offset": lambda argument: self.count(argument, "offset"),
            "position": lambda argument: self._position(argument, None),
            "state": self._state_or_number,
        }
        pairs = zip(defined.parameters, arguments, strict=True)
        filled = defined.fill(*(readers[parameter.kind](argument) for parameter, argument in pairs))
        self._note_literals(filled.literals, term)
        return filled

    def _after_example(self, term: Term, names: list[str], example: str) -> list[Term]:
        """Return a term's arguments after the first, which must be the example. `names` are for errors."""
        first, *others = term.checked_arguments(["E", *names], self.prolog)
        if first.text != example:
            raise first.error(f"the first argument must be {example}, the example, not {first}")
        return others

    def _unknown_predicate(self, term: Term) -> str:
        """Return the message for a predicate that does not exist, with a guess at what was meant."""
        if term.text in _INLINE:
            return f"{term.text} is a region, for a literal such as always(E, x, {term.text}(...), 0, 9)"
        hint = suggestion(term.text, [*PREDICATES, *QUANTIFIERS, *self.definitions])
        if term.text.startswith("point_"):
            hint = "point_le tests for at most, and always(E, x, REGION, Point, Point) for any other region"
        has_near_name = hint.endswith("?")  # `suggestion` asks "did you mean ...?" only if a name is close.
        # A term such as `hot(E)` looks like a named condition that was never defined.
        if len(term.arguments) == 1 and not has_near_name:
            hint = f"give the name a meaning, as in define {atom(term.text)}: CONDITION"
        return f"unknown predicate {term.text!r}; {hint}"

    def _note_literals(self, literals: Iterable[Literal], term: Term) -> None:
        if self._uses:  # The literals of a template are noted where it is filled.
            return
        for literal in literals:
            self.places.append((literal, term))
            self.tested.add(literal.signal)
            self._note_insides(literal.signal)

    def _note_insides(self, signal: Signal) -> None:
        for base, _ in signal.region_tests:
            self.tested.add(base)
            self._note_insides(base)

    # Signals

    def signal(self, term: Term) -> Signal:
        """Read a signal. A name that no `let` declares is a measured variable."""
        with self._within(term):
            if term.is_operation("+-*/"):
                left, right = term.checked_arguments(["A", "B"], self.prolog)
                return Arithmetic(term.text, self.signal(left), self.signal(right))
            if term.kind == "number":
                return Constant(self._number(term))
            if term.kind == "compound":
                return self._compound_signal(term)
            if self._is_parameter(term):
                self._uses[term.text].add("signal")
                return AnySignal(term.text)
            name = values.name(term, self.prolog)
            if name in self.numbers:
                return Constant(self.numbers[name])
            return self.let(name, term) if name in self.lets else Variable(name)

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

    # Names

    def let(self, name: str, use: Term) -> Let:
        """Return the named signal. If it refers to itself, the error is at `use`."""
        let: Let = self._meaning(Let, name, use, lambda: Let(name, self.signal(self.lets[name])))
        self._note_insides(let)
        return let

    def defined(self, name: str, use: Term) -> Defined:
        """Return the named condition. If it refers to itself, the error is at `use`."""
        defined: Defined = self._meaning(Defined, name, use, lambda: self._definition(name))
        return defined

    def name_number(self, name: str, term: Term) -> None:
        """Declare a name for the number or the duration in a term."""
        self.numbers[name] = named_number(name, self.count(term))

    def _meaning(self, kind: type, name: str, use: Term, read: Callable[[], Any]) -> Any:
        """Return what a name of a signal or a condition stands for. `read` is called at its first use.

        `kind` is `Let` or `Defined`, which keeps the two sorts of name apart. While a name is being read its
        entry is None, so to meet None is to have found a name that refers to itself.
        """
        key = kind, name
        if key not in self._meanings:
            self._meanings[key] = None
            outer_uses = self._uses  # The parameters of a template that uses the name do not reach into it.
            self._uses = {}
            self._meanings[key] = read()
            self._uses = outer_uses
        if self._meanings[key] is None:
            raise use.error(f"{atom(name)} refers to itself")
        return self._meanings[key]

    def _definition(self, name: str) -> Defined:
        """Read the body of a definition, and give each of its parameters the kind that its uses call for."""
        body, example, parameter_terms = self.definitions[name]
        for term in parameter_terms:
            if not re.fullmatch(r"[A-Z][A-Za-z0-9_]*", term.text) or term.kind != "word":
                raise term.error(f"a parameter is a word with a capital first letter, such as V, not {term}")
            if term.text in (example, "E", "T", *self._uses):
                raise term.error(f"{term.text} has a meaning already, so it cannot name this parameter")
            # Reading the body, below, fills this set. `_meaning` puts the outer `_uses` back afterwards.
            self._uses[term.text] = set()
        condition = self.condition(body, example)
        parameters = []
        for term in parameter_terms:
            if not self._uses[term.text]:
                raise term.error(f"the parameter {term.text} is not used in {atom(name)}")
            parameters.append(Parameter(term.text, _kind_for(self._uses[term.text])))
        return Defined(name, condition, tuple(parameters))

    def _is_parameter(self, term: Term) -> bool:
        return term.kind == "word" and term.text in self._uses

    def _is_named_number(self, term: Term) -> bool:
        """Return whether a word may stand for a number, as a name from `let` or a parameter may."""
        return self._is_parameter(term) or (term.kind == "word" and term.text in self.numbers)

    @contextmanager
    def _within(self, term: Term) -> Iterator[None]:
        """Give errors the place of a term, and refuse names that nest too deeply for Python's stack."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise term.error(f"with its names written out this is nested more than {MAX_NESTING} deep")
        with located(term):
            yield
        self._depth -= 1

    # Positions and numbers

    def _position(self, term: Term, time: str | None) -> Any:
        """Read a position such as `12`, `now-5min` or `T+1`. `time` is the variable that stands for T."""
        if term.is_operation("*"):  # The parser makes `-5min` into -1 times 5min.
            raise term.error("a position before the end of a window is written as in now-5min")
        if term.is_operation("+-"):
            origin, steps = term.checked_arguments(["Origin", "Offset"], self.prolog)
            offset = self.count(steps, "offset")
            # A `Blank` is a template's parameter, which has no value yet.
            is_whole = isinstance(offset, Blank) or (isinstance(offset, int) and offset >= 0)
            if not self._is_origin(origin) or not is_whole:
                raise term.error(
                    "a position is a whole number, or now or T with a whole number added or taken off"
                )
            return self._counted_from(origin, 1 if term.text == "+" else -1, offset, time)
        return self._counted_from(term, 1, 0, time) if self._is_origin(term) else self.count(term, "position")

    def _is_origin(self, term: Term) -> bool:
        return term.kind == "word" and not self._is_named_number(term)

    def _counted_from(self, origin: Term, sign: int, offset: Any, time: str | None) -> Any:
        """Return the position `origin + sign * offset`, in which the origin must be `now` or `time`.

        `time` is the variable of the quantifier around it, or None. A position from T stays relative, and one
        from `now` counts from the window's last point.
        """
        if origin.text == time:
            return counted_from("T", sign, offset)
        if origin.text != "now":
            forms = f"{time}, {time}+k or {time}-k" if time else "a number or now-k"
            hint = (
                "; T has a value only inside somewhere(T, Begin, End, Condition)"
                if origin.text == "T"
                else ""
            )
            raise origin.error(f"a position here is {forms}, not {origin}{hint}")
        if self.window is None:
            wanted = "a fact such as NAME_window(60)" if self.prolog else "a line such as 'window 60'"
            raise origin.error(f"now is the last position of a window, so it needs {wanted}")
        if sign < 0 and offset >= self.window:
            raise origin.error(
                f"a window of {self.window} points starts at now-{self.window - 1}, not now-{offset}"
            )
        return counted_from(self.window - 1, sign, offset)

    def seconds(self, term: Term) -> float:
        """Read a duration such as `10min`, and return its seconds."""
        seconds = seconds_in(term.text)
        if math.isnan(seconds):
            raise term.error(f"expected a number, or a duration such as 30s, 10min or 2h, not {term}")
        self.first_duration = self.first_duration or term
        return seconds

    def count(self, term: Term, use: ParameterKind = "count") -> Any:
        """Read a number of points, which table text may spell as a duration. See `_number` for `use`."""
        if term.kind != "duration" or self.prolog:
            return self._number(term, use)
        if self.step is None:
            raise term.error(
                f"the duration {term} needs the seconds between points, in a line such as 'step 60'"
            )
        # The cap keeps an absurd duration finite. It is still too large, and so is refused later.
        steps = min(self.seconds(term) / self.step, 2.0 * MAX_POINTS)
        if not math.isclose(steps, round(steps)):
            raise term.error(f"the duration {term} is not a whole number of steps of {decimal(self.step)} s")
        return round(steps)

    def _number(self, term: Term, use: ParameterKind = "number") -> Any:
        """Read a number, or a name for one with or without a minus. A parameter is noted as having `use`.

        Inside a template a parameter has no value yet, and is returned as a NaN that carries its name.
        """
        if self._is_parameter(term):
            self._uses[term.text].add(use)
            return named(term.text, math.nan)
        if self._is_named_number(term):
            return self.numbers[term.text]
        if term.is_negation and self._is_named_number(term.arguments[1]):
            # With no origin, this gives the negative of the number and keeps its name, as in `-limit`.
            return counted_from(
                origin=None, sign=-1, amount=self._number(term.arguments[1], _kind_for({use, "number"}))
            )
        if term.kind == "word" and self.numbers:
            raise term.error(f"expected a number, not {term}; {suggestion(term.text, self.numbers)}")
        return self._plain_number(term)

    def _plain_number(self, term: Term) -> Any:
        return values.number(term, self.prolog)

    def _state_or_number(self, term: Term) -> Any:
        """Read the argument of `equals`. A word is a state, unless it names a number."""
        if self._is_parameter(term):
            return self._number(term, "state")
        if term.kind in ("number", "operation") or self._is_named_number(term):
            return self._bound(term)
        return values.name(term, self.prolog)

    # Shapes and regions

    def _shape(self, term: Term) -> Shape:
        if not term.is_compound("shape"):
            raise term.error(f"expected a shape, such as shape(4, [0, 7, 0]), not {term}")
        width, levels = term.checked_arguments(["Width", "Values"], self.prolog)
        with located(term):
            return Shape(self.count(width), map(self._plain_number, values.items(levels)))

    def _region(self, term: Term) -> Region:
        """Read a numbered region such as `1_3` or `region(1, 3)`, an inline one, or the name of one.

        `1_3` is the regions 1 to 3 among those that a signal's cuts make. Only table text may spell it so.
        """
        with located(term):
            if term.kind in ("number", "union"):
                if self.prolog:
                    spelling = f"region({term.text.replace('_', ', ')})"
                    raise term.error(f"in Prolog the region {term.text} is {spelling}")
                numbers = [term._replace(kind="number", text=number) for number in term.text.split("_")]
                return Numbered(*map(self._plain_number, numbers))
            if term.is_compound("region"):
                names = ["First"] if len(term.arguments) == 1 else ["First", "Last"]
                return Numbered(*map(self._plain_number, term.checked_arguments(names, self.prolog)))
            return self.inline(term) if term.kind == "compound" else Named(values.name(term, self.prolog))

    def inline(self, term: Term) -> Inline:
        """Read a region that states its own bounds, such as `above(8)` or `equals(open)`."""
        if term.is_compound("not"):
            raise term.error(
                "a region has no not; for a value outside it, write not always(E, x, REGION, ...)"
            )
        if term.kind != "compound" or term.text not in _INLINE:
            raise term.error(f"unknown kind of region {term}; the kinds are {', '.join(_INLINE)}")
        kind = _INLINE[term.text]
        bounds = term.checked_arguments([name.capitalize() for name in argument_names(kind)], self.prolog)
        with located(term):
            region: Inline = kind(*map(self._state_or_number if kind is Equals else self._bound, bounds))
        return region

    def _bound(self, term: Term) -> Any:
        """Read a region's bound. One that looks like a signal gets advice on how to compare two signals."""
        unsigned = term.arguments[1] if term.is_negation else term
        if term.kind in ("word", "quoted", "operation", "compound") and not self._is_named_number(unsigned):
            raise term.error(
                f"a region's bound is a number, or a name that let gives to one, not {term}; to compare "
                "two signals, test their difference, as in sometimes(E, outlet - inlet, above(8), 0, 9)"
            )
        return self._number(term)


def _kind_for(uses: set[ParameterKind]) -> ParameterKind:
    """Return the kind of value that suits all the ways in which a template uses one parameter.

    An offset, such as the k of `now-k`, also serves as a position. Any other mix that has a use as a whole
    number needs a count, and what is left needs a number.
    """
    if len(uses) == 1:
        return next(iter(uses))
    if uses == {"offset", "position"}:
        return "offset"
    return "count" if uses & {"count", "offset", "position"} else "number"
