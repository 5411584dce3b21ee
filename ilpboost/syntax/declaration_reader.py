"""Reading the declarations of a model's text, such as `window 60` or `let rise = outlet - inlet`.

Each declaration has a *kind*, which is one of `KINDS`, and a value. Some kinds may be given several times,
each time for another *subject*: that of `hold flow: 5` is the variable `flow`. To declare one subject twice
is an error.

The text is *table text* or Prolog, and both are parsed into the same terms: `window 60` is the `Term` with
the `text` "window" and one argument. A term's own `kind` is another matter: it is its syntax, such as word,
number, duration, list or compound. `checked_arguments` returns a term's arguments if they are as many as the
names that it is given, and `located` gives any error the term's place in the text. The `Scope` holds what
later terms depend on, and its `count` reads a number of points or a duration.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ilpboost.data.batch import checked_variables
from ilpboost.errors import suggestion
from ilpboost.logic.quantifiers import QUANTIFIERS
from ilpboost.logic.regions import Regions, checked_cuts, checked_words
from ilpboost.model import checks
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.inputs import checked_range, checked_rest
from ilpboost.model.model import FORMAT
from ilpboost.sizes import whole
from ilpboost.spelling import checked_labels, checked_name
from ilpboost.syntax import values
from ilpboost.syntax.comments import Comments
from ilpboost.syntax.declarations import KINDS, RANGE_KINDS, column_run, comment_key
from ilpboost.syntax.scope import Definition, Scope
from ilpboost.syntax.terms import Term, located

ALL_VARIABLES = None  # This is the subject of a hold that names no variable.

# A reader of one kind yields a value with its subject, which is a tuple of up to two parts.
_Entries = Iterator[tuple[tuple[Any, ...], Any]]


class Declared(NamedTuple):
    """One declaration that has been read, with the term that gives its place in the text."""

    subject: tuple[Any, ...]
    value: Any
    term: Term


class DeclarationReader:
    """Reads the declarations among some statements, and enters the names, window and step in the scope.

    They are read in the order of `KINDS`, and not in that of the text, so a duration can rely on the step.
    The method `_read_KIND` reads the arguments of each kind.

    Attributes:
        comments: The comment of each declaration, by its `comment_key`.
    """

    def __init__(self, statements: Sequence[Term], scope: Scope, comments: Comments) -> None:
        """Read each declaration, and take its comment out of `comments`."""
        self._scope = scope
        self._prolog = scope.prolog
        self._declared: dict[str, dict[tuple[Any, ...], Declared]] = {kind: {} for kind in KINDS}
        self.comments: dict[str, Comment] = {}

        opening = NO_COMMENT
        if statements and statements[0].text in KINDS:
            # What stands above the first line is about the whole model, so it stays at the top.
            opening = comments.take(statements[0])
            # It is filed under `format`, which is always written first.
            self.comments["format"] = Comment(opening.above)
        declarations = [term for term in statements if term.text in KINDS]
        declarations.sort(key=lambda term: list(KINDS).index(term.text))
        for term in declarations:
            comment = Comment(beside=opening.beside) if term is statements[0] else comments.take(term)
            with located(term):
                self._declare(term, comment)

    def all_of(self, kind: str) -> list[Declared]:
        return list(self._declared[kind].values())

    def value(self, kind: str, default: Any = None) -> Any:
        """Return the value of a kind that has no subject, or the default if it is not declared."""
        declared = self._declared[kind].get(())
        return default if declared is None else declared.value

    def by_subject(self, kind: str) -> dict[Any, Any]:
        """Return the values of a kind whose subject has one part, by that part."""
        return {declared.subject[0]: declared.value for declared in self.all_of(kind)}

    def _declare(self, term: Term, comment: Comment) -> None:
        """Read one statement. If it has several subjects, its comment goes to the first.

        A subject that was declared before is an error. `optional a b`, for one, has the subjects a and b.
        """
        kind = term.text
        arguments = term.checked_arguments(self._argument_names(term), self._prolog)
        for subject, value in getattr(self, f"_read_{kind}")(*arguments):
            if earlier := self._declared[kind].get(subject):
                raise term.error(f"this repeats the declaration on line {earlier.term.line}")
            self._declared[kind][subject] = Declared(subject, value, term)
            key = comment_key(kind, *subject)
            self.comments[key] = self.comments.get(key, NO_COMMENT) + comment
            comment = NO_COMMENT

    def _argument_names(self, term: Term) -> list[str]:
        """Return a name for each argument that the statement must have."""
        if term.text == "columns" and len(term.arguments) == 2:
            return ["First", "Last"]
        if term.text in ("hold", "range") and not self._prolog:
            return ["Part"] * len(term.arguments)  # The grammar has counted them.
        return KINDS[term.text].arguments

    def _next_line(self, kind: str) -> tuple[int]:
        """Return a subject for a kind that may have any number of lines, which are just numbered."""
        return (len(self._declared[kind]),)

    # The model as a whole

    def _read_format(self, version: Term) -> _Entries:
        yield (), whole(self._number(version), "the format", 1, FORMAT)

    def _read_warning(self, text: Term) -> _Entries:
        yield self._next_line("warning"), self._name(text)

    def _read_labels(self, kind: Term) -> _Entries:
        yield (), self._one_of(kind, ["text"])

    def _read_classes(self, labels: Term) -> _Entries:
        yield (), checked_labels(values.label(label, self._prolog) for label in values.items(labels))

    def _read_normal(self, label: Term) -> _Entries:
        yield (), values.label(label, self._prolog)

    def _read_probabilities(self, kind: Term) -> _Entries:
        yield (), checks.checked_probabilities(self._name(kind))

    def _read_bias(self, weights: Term) -> _Entries:
        yield (), values.weights(weights, self._prolog)

    def _read_stop(self, points: Term, lead: Term) -> _Entries:
        n_points, least_lead = checks.checked_stop(self._scope.count(points), self._number(lead))
        yield (n_points,), least_lead

    # Variables and time

    def _read_variables(self, names: Term) -> _Entries:
        yield (), checked_variables([self._name(name) for name in values.items(names)])

    def _read_states(self, variable: Term, words: Term) -> _Entries:
        yield (self._name(variable),), checked_words(self._texts(words))

    def _read_optional(self, variables: Term) -> _Entries:
        for name in self._names(variables):
            yield (name,), True

    def _read_step(self, step: Term) -> _Entries:
        is_duration = step.kind == "duration" and not self._prolog
        self._scope.step_has_unit = is_duration
        self._scope.step = checks.checked_step(
            self._scope.seconds(step) if is_duration else self._number(step)
        )
        yield (), self._scope.step

    def _read_window(self, points: Term) -> _Entries:
        self._scope.window = whole(self._scope.count(points), "the window", least=1)
        yield (), self._scope.window

    def _read_hold(self, *arguments: Term) -> _Entries:
        """Read a length, which table text may give with no variables before it, and then means for all."""
        length = arguments[-1]
        steps = checks.checked_hold(
            self._one_of(length, ["always"]) if length.kind == "word" else self._scope.count(length)
        )
        for name in self._names(arguments[0]) if len(arguments) > 1 else [ALL_VARIABLES]:
            yield (name,), steps

    def _read_confirm(self, windows: Term) -> _Entries:
        yield (), whole(self._scope.count(windows), "confirm", least=1)

    # Names and regions. The scope keeps what a name stands for, and reads it when it is first used.

    def _read_let(self, name_term: Term, meaning: Term) -> _Entries:
        name = self._name(name_term)
        if meaning.kind in ("number", "duration"):
            self._scope.name_number(name, meaning)
        else:
            self._scope.lets[name] = meaning
        yield (name,), meaning

    def _read_define(self, head: Term, body: Term) -> _Entries:
        """Read `hot(E)` or `over(E, V, L)`. Table text may leave the example out, and then calls it E.

        The body is only stored here. The scope reads it when the name is first used.
        """
        if head.kind == "compound":
            name = head.text
            first, *others = head.checked_arguments(["E"] * len(head.arguments), self._prolog)
            # The first argument is the example if it is E, or is what the body's literals are about.
            # Otherwise, as in `over(V, L)`, all the arguments are parameters.
            if self._prolog or first.text in ("E", _example_in(body)):
                definition = Definition(body, values.example(first), tuple(others))
            else:
                definition = Definition(body, "E", head.arguments)
        elif self._prolog:
            raise head.error(f"expected a name with its example, such as hot(E), not {head}")
        else:
            name = self._name(head)
            definition = Definition(body, "E", ())
        self._scope.definitions[name] = definition
        yield (name,), definition

    def _read_cuts(self, signal: Term, cuts: Term) -> _Entries:
        yield (self._scope.signal(signal),), checked_cuts(values.numbers(cuts, self._prolog))

    def _read_region(self, signal_term: Term, name_term: Term, region_term: Term) -> _Entries:
        signal = self._scope.signal(signal_term)
        name = self._name(name_term)
        region = self._scope.inline(region_term)
        Regions(named={signal: {name: region}})  # This checks it here, where its place is known.
        yield (signal, name), region

    # The record of the training data

    def _read_read(self, flag: Term, texts: Term) -> _Entries:
        yield (self._name(flag),), self._texts(texts)

    def _read_columns(self, first: Term, last: Term | None = None) -> _Entries:
        """Read a list of names, or the first and the last of a numbered run."""
        names = self._texts(first) if last is None else column_run(self._text(first), self._text(last))
        yield self._next_line("columns"), names

    def _read_range(self, variable: Term, low: Term, high: Term, kind: Term, *levels: Term) -> _Entries:
        """Read a variable's range in training, and whether it may stay constant and not be called stuck.

        `kind` is `varies` (never), `may_be_flat` (at any value) or `flat_at` (only at its *rests*, each of
        which is a value or a stretch of values). Table text lists the rests after `flat_at`, as `levels`, and
        Prolog writes them as `flat_at([0.0, [19.5, 20.5]])`. The value that it yields is the range and the
        list of rests.
        """
        name = self._name(variable)
        if self._prolog and kind.is_compound("flat_at"):
            [listed] = kind.checked_arguments(["Levels"], prolog=True)
            word = "flat_at"
            levels = values.items(listed)
        else:
            word = self._one_of(kind, RANGE_KINDS)
        if (word == "flat_at") != bool(levels):
            raise kind.error("a range ends in varies, in may_be_flat, or in flat_at and some values")
        rests = []
        for level in levels:
            ends = level.arguments if level.kind == "list" else (level,)
            if len(ends) not in (1, 2):
                raise level.error(f"expected a value, or a list of the two ends of a stretch, not {level}")
            rests.append(checked_rest(self._number(ends[0]), self._number(ends[-1])))
        yield (name,), (checked_range(self._number(low), self._number(high), word != "may_be_flat"), rests)

    def _read_unit(self, variable: Term, unit: Term) -> _Entries:
        yield (self._name(variable),), self._text(unit)

    def _read_seen(self, fingerprints: Term) -> _Entries:
        yield self._next_line("seen"), self._texts(fingerprints)

    # Single arguments

    def _number(self, term: Term) -> Any:
        return values.number(term, self._prolog)

    def _name(self, term: Term) -> str:
        return checked_name(values.name(term, self._prolog), "the name")

    def _names(self, term: Term) -> list[str]:
        """Read the list of names of a line of table text, or the single name of a Prolog fact."""
        return [self._name(name) for name in ([term] if self._prolog else values.items(term))]

    def _text(self, term: Term) -> str:
        """Read a name, which in table text may also be spelt as a number."""
        return term.text if term.kind == "number" and not self._prolog else self._name(term)

    def _texts(self, term: Term) -> tuple[str, ...]:
        return tuple(map(self._text, values.items(term)))

    def _one_of(self, term: Term, words: Sequence[str]) -> str:
        word = self._name(term)
        if word not in words:
            raise term.error(f"unexpected {term}; {suggestion(word, words)}")
        return word


def _example_in(condition: Term) -> str:
    """Return the variable that a condition is about, which is the first argument of its first literal."""
    while condition.arguments:
        # In `somewhere(T, Begin, End, Condition)` and `everywhere`, the literals are in the last argument.
        condition = condition.arguments[-1 if condition.text in QUANTIFIERS else 0]
    return condition.text
