"""From the statements of either text form to the parts of a model, with errors at their place."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ilpboost.data.batch import checked_variables
from ilpboost.errors import ModelError, ParseError, suggestion
from ilpboost.limits import MAX_MODEL_BYTES, whole
from ilpboost.logic.conditions import Disjunction, checked_condition
from ilpboost.logic.regions import Regions, checked_cuts, checked_words
from ilpboost.logic.signals import Variable
from ilpboost.model import checks
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.inputs import Inputs, checked_range
from ilpboost.model.model import FORMAT, conditions_of, variables_in
from ilpboost.model.ranking import Clause, ranked_parts
from ilpboost.model.rules import Rule, Split
from ilpboost.spelling import Label, checked_labels, checked_name
from ilpboost.syntax import values
from ilpboost.syntax.comments import Comments
from ilpboost.syntax.declarations import KINDS, RANGE_KINDS, column_run, comment_key
from ilpboost.syntax.scope import Scope, duration
from ilpboost.syntax.terms import Term, located

_EVERY = None  # the subject of a hold that names no variable


def plain_text(text: str) -> str:
    """Text with plain line ends, if it is within the limit and of a format that this release knows."""
    if len(text) > MAX_MODEL_BYTES:
        raise ModelError(f"the text has {len(text):,} characters, and the limit is {MAX_MODEL_BYTES:,}")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # Before parsing, since a later format may have syntax that is unknown here.
    found = re.search(r"^(?:\w+_format\(|format +)([0-9]{1,9})\b", text, re.MULTILINE)
    if found and int(found[1]) > FORMAT:
        cause = f"format {found[1]} needs a newer ilpboost; this one reads formats up to {FORMAT}"
        raise ParseError(cause, text.count("\n", 0, found.start()) + 1, 1)
    return text


class ModelReader:
    """Reads the statements of a text, which may come in any order."""

    def __init__(self, text: str, statements: Sequence[Term], scope: Scope) -> None:
        self._scope, self._prolog = scope, scope.prolog
        self._found = Comments(text, statements)
        self._declared: dict[str, dict[tuple[Any, ...], tuple[Any, Term]]] = {kind: {} for kind in KINDS}
        self._comments: dict[str, Comment] = {}
        if statements and statements[0].text in KINDS:  # what stands above the first line is about the whole
            first = self._found.take(statements[0])
            self._comments["format"], self._first = Comment(first.above), Comment(beside=first.beside)
        for term in sorted((each for each in statements if each.text in KINDS), key=_rank):
            comment = self._first if term is statements[0] else self._found.take(term)
            with located(term):
                self._declare(term, comment)
        self._named = [self._meaning(kind, *each) for kind in ("let", "define") for each in self._each(kind)]
        undeclared = [term for term in statements if term.text not in KINDS]
        self._reader = _RuleReader(undeclared, scope, self._found)
        self.rules = self._reader.rules

    def _declare(self, term: Term, comment: Comment) -> None:
        for *subject, value in self._declarations(term):
            if earlier := self._declared[term.text].get(tuple(subject)):
                raise term.error(f"this repeats the declaration on line {earlier[1].line}")
            self._declared[term.text][tuple(subject)] = value, term
            key = comment_key(term.text, *subject)
            self._comments[key], comment = self._comments.get(key, NO_COMMENT) + comment, NO_COMMENT

    def _declarations(self, term: Term) -> Iterator[tuple[Any, ...]]:
        """What a declaration is about, if it can be given more than once, and then its value."""
        scope, prolog, names = self._scope, self._prolog, KINDS[term.text][0]
        if term.text == "columns" and len(term.arguments) == 2:
            names = ["First", "Last"]
        elif term.text == "hold" and not prolog:
            names = names[-len(term.arguments) :]
        first, *rest = term.checked_arguments(names, prolog)
        match term.text:
            case "format":
                yield (whole(self._number(first), "the format", 1, FORMAT),)
            case "warning":
                yield len(self._declared["warning"]), self._name(first)
            case "unit":
                yield self._name(first), self._text(rest[0])
            case "seen":
                yield len(self._declared["seen"]), self._texts(first)
            case "labels":
                yield (self._one_of(first, ["text"]),)
            case "classes":
                yield (checked_labels(values.label(item, prolog) for item in values.items(first)),)
            case "variables":
                yield (checked_variables([self._name(item) for item in values.items(first)]),)
            case "states":
                yield self._name(first), checked_words(self._texts(rest[0]))
            case "optional":
                yield from ((name, True) for name in self._names(first))
            case "step":
                is_duration = first.kind == "duration" and not prolog
                scope.step = checks.checked_step(duration(first) if is_duration else self._number(first))
                yield (scope.step,)
            case "window":
                scope.window = whole(scope.count(first), "the window", least=1)
                yield (scope.window,)
            case "hold":
                span = term.arguments[-1]
                steps = checks.checked_hold(
                    self._one_of(span, ["always"]) if span.kind == "word" else scope.count(span)
                )
                yield from ((name, steps) for name in (self._names(first) if rest else [_EVERY]))
            case "normal":
                yield (values.label(first, prolog),)
            case "confirm":
                yield (whole(scope.count(first), "confirm", least=1),)
            case "let":
                scope.lets[self._name(first)] = rest[0]
                yield self._name(first), None
            case "define":
                name, example = self._head(first)
                scope.definitions[name] = rest[0], example
                yield name, None
            case "cuts":
                yield scope.signal(first), checked_cuts(values.numbers(rest[0], prolog))
            case "region":
                signal, name, region = scope.signal(first), self._name(rest[0]), scope.inline(rest[1])
                Regions(named={signal: {name: region}})  # to check it here, where the place is known
                yield signal, name, region
            case "probabilities":
                yield (checks.checked_probabilities(self._name(first)),)
            case "stop":
                yield checks.checked_stop(scope.count(first), self._number(rest[0]))
            case "bias":
                yield (values.weights(first, prolog),)
            case "read":
                yield self._name(first), self._texts(rest[0])
            case "columns":
                columns = column_run(*map(self._text, term.arguments)) if rest else self._texts(first)
                yield len(self._declared["columns"]), columns
            case "range":
                varies = self._one_of(rest[2], RANGE_KINDS) == "varies"
                yield self._name(first), checked_range(self._number(rest[0]), self._number(rest[1]), varies)

    def _head(self, term: Term) -> tuple[str, str]:
        """The name of a definition, and its variable for the example."""
        if term.kind != "compound" and not self._prolog:
            return self._name(term), "E"
        if term.kind != "compound":
            raise term.error(f"expected a name with its example, such as hot(E), not {term}")
        return term.text, values.example(*term.checked_arguments(["E"], self._prolog))

    def _meaning(self, kind: str, subject: tuple[str], value: None, term: Term) -> tuple[Any, Term]:
        with located(term):
            return (self._scope.let if kind == "let" else self._scope.defined)(subject[0], term), term

    def _number(self, term: Term) -> Any:
        return values.number(term, self._prolog)

    def _name(self, term: Term) -> str:
        return checked_name(values.name(term, self._prolog), "the name")

    def _names(self, term: Term) -> list[str]:
        """Table text lists on one line what Prolog has a fact each for."""
        return [self._name(each) for each in ([term] if self._prolog else values.items(term))]

    def _text(self, term: Term) -> str:
        return term.text if term.kind == "number" and not self._prolog else self._name(term)

    def _texts(self, term: Term) -> tuple[str, ...]:
        return tuple(map(self._text, values.items(term)))

    def _one_of(self, term: Term, words: Sequence[str]) -> str:
        if (word := self._name(term)) not in words:
            raise term.error(f"unexpected {term}; {suggestion(word, words)}")
        return word

    def _each(self, kind: str) -> Iterator[tuple[Any, Any, Term]]:
        return ((subject, value, term) for subject, (value, term) in self._declared[kind].items())

    def _value(self, kind: str, default: Any = None) -> Any:
        return self._declared[kind].get((), [default])[0]

    def _by_subject(self, kind: str) -> dict[Any, Any]:
        return {subject[0]: value for subject, value, _ in self._each(kind)}

    def regions(self, known: Regions | None = None) -> Regions:
        """Those that are declared, over those of the `known` ones that some literal is about."""
        known, used = known or Regions(), {literal.signal for literal, _ in self._scope.places}
        cuts = {signal: own for signal, own in known.cuts.items() if signal in used}
        states = {name: own for name, own in known.states.items() if Variable(name) in used}
        named = {signal: dict(own) for signal, own in known.named.items() if signal in used}
        for (signal, name), region, _ in self._each("region"):
            named.setdefault(signal, {})[name] = region
        return Regions(cuts | self._by_subject("cuts"), named, states | self._by_subject("states"))

    def parts(self, known: Regions | None = None) -> dict[str, Any]:
        """The arguments of `Model`."""
        regions, weighing = self.regions(known), self._weighing()
        named, holds = [each for each, _ in self._named], self._by_subject("hold")
        variables = self._value("variables") or variables_in(
            [*conditions_of(weighing["rules"]), *named], regions
        )
        self._check_names(variables, regions)
        if (every := holds.pop(_EVERY, None)) is not None:
            holds = dict.fromkeys(variables, every) | holds
            comment = self._comments.pop(comment_key("hold", _EVERY))
            self._comments[comment_key("hold", variables[0])] = comment
        normal = None
        for _, label, term in self._each("normal"):
            with located(term):
                normal = checks.checked_normal(self._label(label), weighing["classes"])
        columns, seen = (
            [name for _, names, _ in self._each(kind) for name in names] for kind in ("columns", "seen")
        )
        flags = self._by_subject("read")
        time_unit = next(iter(flags.pop("unit", ())), None)
        return weighing | {
            "variables": variables,
            "regions": regions,
            "lets": named[: len(self._scope.lets)],
            "definitions": named[len(self._scope.lets) :],
            "optional": self._by_subject("optional"),
            "step": self._value("step"),
            "window": self._value("window"),
            "holds": holds,
            "normal": normal,
            "confirm": self._value("confirm", 1),
            "stopping": self._by_subject("stop").items(),
            "inputs": Inputs(
                flags, columns, self._by_subject("range"), time_unit, self._by_subject("unit"), seen
            ),
            "warnings": self._by_subject("warning").values(),
            "comments": self._comments | {"end": self._found.rest()},
        }

    def _check_names(self, variables: Sequence[str], regions: Regions) -> None:
        for kind in ("states", "optional", "hold", "range", "unit", "cuts", "region"):
            for (subject, *_), _, term in self._each(kind):
                names = subject.variables if kind in ("cuts", "region") else [subject]
                with located(term):
                    checks.check_variables([name for name in names if name is not _EVERY], variables)
        for let, term in self._named[: len(self._scope.lets)]:
            with located(term):
                checks.check_let(let, variables, regions)
        for literal, term in self._scope.places:
            with located(term):
                checks.check_condition(literal, variables, regions)

    def _weighing(self) -> dict[str, Any]:
        """The classes, rules, bias and kind of probabilities, from a table or from clauses."""
        if self._reader.clauses or self._reader.otherwise:
            tabular = [term for kind in ("classes", "bias", "probabilities") for *_, term in self._each(kind)]
            clauses, otherwise, self._comments["bias"] = self._reader.ranking(tabular)
            return ranked_parts(clauses, otherwise)
        if self._value("classes") is None:
            line = self.rules[0][1].line if self.rules else 1
            raise ParseError("the header is missing: the word Literal, then the classes", line, 1)
        classes = tuple(map(self._label, self._value("classes")))
        probabilities = self._value("probabilities", "softmax")
        budget = checks.WeightBudget(classes, probabilities)
        biases = [([weights], term) for _, weights, term in self._each("bias")]
        for vectors, term in [*biases, *((list(rule.vectors()), term) for rule, term in self.rules)]:
            with located(term):
                budget.add(vectors)
        rules, bias = [rule for rule, _ in self.rules], self._value("bias")
        return {"classes": classes, "rules": rules, "bias": bias, "probabilities": probabilities}

    def _label(self, label: Label) -> Label:
        booleans = (
            self._prolog and not self._value("labels") and set(self._value("classes")) <= {"true", "false"}
        )
        return label == "true" if booleans and label in ("true", "false") else label


def _rank(term: Term) -> int:
    return list(KINDS).index(term.text)


class _RuleReader:
    """Reads the statements that are not declarations.

    rules: each with its term. A clause gives one with no weights.
    clauses: by class, in the order of their first. otherwise: the lines that name the remaining class.
    """

    def __init__(self, statements: Sequence[Term], scope: Scope, comments: Comments) -> None:
        self._scope, self._prolog, self._comments = scope, scope.prolog, comments
        self._statements = statements
        self.clauses: dict[Label, list[Clause]] = {}
        self.otherwise = [term for term in statements if term.text == "otherwise"]
        self.rules: list[tuple[Rule | Split, Term]] = []
        for term in (each for each in statements if each.text != "otherwise"):
            with located(term):
                self.rules.append((self._clause(term) if term.text == "clause" else self._rule(term), term))

    def ranking(self, tabular: Sequence[Term]) -> tuple[dict[Label, list[Clause]], Label, Comment]:
        """The clauses, the remaining class and its comment. tabular: declarations that need a table."""
        for term in [*tabular, *(each for each in self._statements if each.text in ("rule", "tree"))]:
            raise term.error(
                "a model is either a table of weights or a list of clauses, and this one has clauses"
            )
        if not self.clauses:
            raise self.otherwise[0].error("there is no clause before it, such as leak :- CONDITION")
        if not self.otherwise:
            raise self._statements[-1].error(
                "name the class for when no clause is true, in a line such as 'otherwise ok'"
            )
        for term in self.otherwise[1:]:
            raise term.error(f"this repeats the declaration on line {self.otherwise[0].line}")
        [term] = self.otherwise
        label = values.label(term.arguments[0], prolog=False)
        with located(term):
            checked_labels(dict.fromkeys([*self.clauses, label]))
        return self.clauses, label, self._comments.take(term)

    def _clause(self, term: Term) -> Rule:
        head, body = term.arguments
        own = self.clauses.setdefault(values.label(head, prolog=False), [])
        parts = body.alternatives()
        conditions = [checked_condition(self._scope.condition(part)) for part in parts]
        own += zip(conditions, map(self._comments.take, [term, *parts[1:]]), strict=True)
        return Rule(Disjunction.of(conditions), ())

    def _rule(self, term: Term) -> Rule | Split:
        example, parts = "E", term.arguments
        if self._prolog:
            names = ["E", "Condition", "Weights", "Otherwise"][: max(3, len(parts))]
            parts = term.checked_arguments(names if term.text == "rule" else ["E", "Split"], prolog=True)
            example, parts = values.example(parts[0]), parts[1:]
        own = self._comments.take(term)
        if term.text == "tree":
            return self._split(parts[0], example, own)
        comment = Comment(own.above, own.beside, map(self._comments.take, parts[0].alternatives()[1:]))
        condition = self._scope.condition(parts[0], example)
        weights, *otherwise = (values.weights(part, self._prolog) for part in parts[1:])
        return Rule(condition, weights, otherwise[0] if otherwise else None, comment=comment)

    def _split(self, term: Term, example: str, comment: Comment) -> Split:
        if not term.is_compound("split"):
            raise term.error(f"expected split(Condition, Share, Then, Else), not {term}")
        test, share, *branches = term.checked_arguments(["Condition", "Share", "Then", "Else"], self._prolog)
        comment += self._comments.take(term)
        condition = self._scope.condition(test, example)
        then, otherwise = (
            values.weights(branch, self._prolog)
            if branch.kind == "list"
            else self._split(branch, example, Comment())
            for branch in branches
        )
        with located(share):
            return Split(condition, values.number(share, self._prolog), then, otherwise, comment=comment)
