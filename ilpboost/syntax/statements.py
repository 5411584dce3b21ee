"""From the statements of either text form to the parts of a model, with errors at their place."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ilpboost.data.batch import checked_variables
from ilpboost.errors import ModelError, ParseError, suggestion
from ilpboost.logic.quantifiers import QUANTIFIERS
from ilpboost.logic.regions import Regions, checked_cuts, checked_words
from ilpboost.logic.signals import Variable
from ilpboost.model import checks
from ilpboost.model.clauses import check_clear
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.inputs import Inputs, Range, Rest, checked_range, checked_rest
from ilpboost.model.model import FORMAT, conditions_of, variables_in
from ilpboost.model.rules import Alarm, AnyRule, Clause, Rule, Split
from ilpboost.sizes import MAX_MODEL_BYTES, whole
from ilpboost.spelling import Label, atom, checked_labels, checked_name
from ilpboost.syntax import values
from ilpboost.syntax.comments import Comments
from ilpboost.syntax.declarations import KINDS, RANGE_KINDS, column_run, comment_key
from ilpboost.syntax.scope import Definition, Scope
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
        named = [(kind, *each) for kind in ("let", "define") for each in self._each(kind)]
        self._named = [self._meaning(*each) for each in named if each[2] is None]
        undeclared = [term for term in statements if term.text not in KINDS]
        self._reader = _RuleReader(undeclared, scope, self._found)
        self.rules = self._reader.rules
        self.format: int = self._value("format", FORMAT)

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
        elif term.text == "range" and not prolog:
            names = ["Part"] * len(term.arguments)  # the grammar has counted them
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
                scope.step = checks.checked_step(scope.seconds(first) if is_duration else self._number(first))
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
                if is_number := rest[0].kind in ("number", "duration"):
                    scope.name_number(self._name(first), rest[0])
                else:
                    scope.lets[self._name(first)] = rest[0]
                yield self._name(first), is_number or None
            case "define":
                name, scope.definitions[name] = self._definition(first, rest[0])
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
                yield self._name(first), self._range(*rest)

    def _range(self, low: Term, high: Term, kind: Term, *levels: Term) -> tuple[Range, list[Rest]]:
        """A variable's range and its rests. Prolog writes those as flat_at([0.0, [19.5, 20.5]])."""
        if self._prolog and kind.is_compound("flat_at"):
            [listed] = kind.checked_arguments(["Levels"], prolog=True)
            word, levels = "flat_at", tuple(values.items(listed))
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
        return checked_range(self._number(low), self._number(high), word != "may_be_flat"), rests

    def _definition(self, head: Term, body: Term) -> tuple[str, Definition]:
        """Table text may leave the example out of the head, and then calls it E."""
        if head.kind != "compound" and not self._prolog:
            return self._name(head), Definition(body, "E", ())
        if head.kind != "compound":
            raise head.error(f"expected a name with its example, such as hot(E), not {head}")
        first, *others = head.checked_arguments(["E"] * len(head.arguments), self._prolog)
        if self._prolog or first.text in ("E", _subject(body)):
            return head.text, Definition(body, values.example(first), tuple(others))
        return head.text, Definition(body, "E", head.arguments)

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
        known, used = known or Regions(), self._scope.tested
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
            [*conditions_of([*weighing["rules"], *self._reader.clears]), *named], regions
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
        return weighing | {
            "variables": variables,
            "regions": regions,
            "numbers": self._scope.numbers,
            "lets": named[: len(self._scope.lets)],
            "definitions": named[len(self._scope.lets) :],
            "optional": self._by_subject("optional"),
            "step": self._value("step"),
            "window": self._value("window"),
            "holds": holds,
            "normal": normal,
            "confirm": self._value("confirm", 1),
            "stopping": self._by_subject("stop").items(),
            "inputs": self._inputs(),
            "warnings": self._by_subject("warning").values(),
            "comments": self._comments | {"end": self._found.rest()},
        }

    def _inputs(self) -> Inputs:
        """The record of the training data. `read unit` and `read stamps` say what kind of time it had."""
        flags = self._by_subject("read")
        time_unit = next(iter(flags.pop("unit", ())), None)
        needs_clock = flags.pop("stamps", None) is not None
        if (duration := self._scope.first_duration) and time_unit:
            raise duration.error(
                f"the stamps in {atom(time_unit)} are plain numbers, so give a number and not {duration}"
            )
        ranges = self._by_subject("range")
        return Inputs(
            flags,
            columns=[name for _, names, _ in self._each("columns") for name in names],
            ranges={name: known for name, (known, _) in ranges.items()},
            time_unit=time_unit,
            units=self._by_subject("unit"),
            fingerprints=[digest for _, digests, _ in self._each("seen") for digest in digests],
            rests={name: rests for name, (_, rests) in ranges.items()},
            needs_clock=needs_clock or duration is not None,
        )

    def _check_names(self, variables: Sequence[str], regions: Regions) -> None:
        for kind in ("states", "optional", "hold", "range", "unit", "cuts", "region"):
            for (subject, *_), _, term in self._each(kind):
                names = subject.variables if kind in ("cuts", "region") else [subject]
                with located(term):
                    checks.check_variables([name for name in names if name is not _EVERY], variables)
        for (name,), is_number, term in self._each("let"):
            if is_number:
                with located(term):
                    checks.check_number_name(name, variables, regions)
        for let, term in self._named[: len(self._scope.lets)]:
            with located(term):
                checks.check_let(let, variables, regions)
        for literal, term in self._scope.places:
            with located(term):
                checks.check_condition(literal, variables, regions)

    def _weighing(self) -> dict[str, Any]:
        """The classes, rules, bias and kind of probabilities, from a table or from clauses."""
        if self._reader.has_clauses:
            return self._ranking()
        if self._value("classes") is None:
            line = self.rules[0][1].line if self.rules else 1
            raise ParseError("the header is missing: the word Literal, then the classes", line, 1)
        classes = tuple(map(self._label, self._value("classes")))
        probabilities = self._value("probabilities", "softmax")
        budget = checks.WeightBudget(classes, probabilities)
        weighted = [(rule, term) for rule, term in self.rules if not isinstance(rule, Clause)]
        biases = [([weights], term) for _, weights, term in self._each("bias")]
        for vectors, term in [*biases, *((list(rule.vectors()), term) for rule, term in weighted)]:
            with located(term):
                budget.add(vectors)
        rules, bias = [rule for rule, _ in self.rules], self._value("bias")
        return {"classes": classes, "rules": rules, "bias": bias, "probabilities": probabilities}

    def _ranking(self) -> dict[str, Any]:
        reader, declared = self._reader, [self._label(each) for each in self._value("classes", ())]
        kinds = ("bias", "probabilities") if self._prolog else ("classes", "bias", "probabilities")
        otherwise, term = reader.remaining([term for kind in kinds for *_, term in self._each(kind)])
        otherwise, self._comments["otherwise"] = self._label(otherwise), self._found.take(term)
        clauses, clears = (
            [Clause(self._label(each.label), each.condition, each.name, comment=each.comment) for each in own]
            for own in ([each for each, _ in self.rules if isinstance(each, Clause)], reader.clears)
        )
        for clause, (_, place) in zip(clauses, self.rules, strict=True):
            with located(place):
                checks.checked_clauses([clause], clause.label, declared, None, "softmax")
        with located(term):
            _, classes = checks.checked_clauses(clauses, otherwise, declared, None, "softmax")
        for clear, place in zip(clears, reader.clears.values(), strict=True):
            with located(place):
                check_clear(clear, clauses, otherwise)
            if self._scope.window is None:
                raise place.error("clear is about the state along a log, so the model needs a window")
        return {"classes": classes, "rules": clauses, "clears": clears, "otherwise": otherwise}

    def _label(self, label: Label) -> Label:
        booleans = (
            self._prolog and not self._value("labels") and set(self._value("classes")) <= {"true", "false"}
        )
        return label == "true" if booleans and label in ("true", "false") else label


def _subject(condition: Term) -> str:
    """The first argument of its first literal."""
    while condition.arguments:
        condition = condition.arguments[-1 if condition.text in QUANTIFIERS else 0]
    return condition.text


def _rank(term: Term) -> int:
    return list(KINDS).index(term.text)


class _RuleReader:
    """Reads the statements that are not declarations.

    rules: each with its term, as `clears` have. A clause's alternatives are still joined.
    """

    def __init__(self, statements: Sequence[Term], scope: Scope, comments: Comments) -> None:
        self._scope, self._prolog, self._comments = scope, scope.prolog, comments
        self._statements = statements
        self.has_clauses = any(term.text in ("clause", "clear", "otherwise") for term in statements)
        self.rules: list[tuple[AnyRule, Term]] = []
        self.clears: dict[Clause, Term] = {}
        for term in statements:
            with located(term):
                if term.text == "clear":
                    self.clears[self._clause(term)] = term
                elif term.text != "otherwise":
                    self.rules.append(
                        (self._clause(term) if term.text == "clause" else self._rule(term), term)
                    )

    def remaining(self, tabular: Sequence[Term]) -> tuple[Label, Term]:
        """The class of `otherwise`, and its line. tabular: declarations that need a table."""
        for term in [*tabular, *(each for each in self._statements if each.text in ("rule", "tree"))]:
            raise term.error(
                "a model is either a table of weights or a list of clauses, and this one has "
                + ("clauses" if any(isinstance(rule, Clause) for rule, _ in self.rules) else "weights")
            )
        lines = [term for term in self._statements if term.text == "otherwise"]
        if not self.rules:
            raise self._statements[0].error("there is no clause before it, such as leak :- CONDITION")
        if not lines:
            wanted = "a fact such as NAME_otherwise(ok)" if self._prolog else "a line such as 'otherwise ok'"
            raise self._statements[-1].error(f"name the class for when no clause is true, in {wanted}")
        for term in lines[1:]:
            raise term.error(f"this repeats the declaration on line {lines[0].line}")
        [label] = lines[0].checked_arguments(["Class"], self._prolog)
        return values.label(label, self._prolog), lines[0]

    def _clause(self, term: Term) -> Clause:
        *subject, head, body = term.checked_arguments(
            ["E", "Class", "Condition"][not self._prolog :], self._prolog
        )
        example, own = values.example(*subject) if subject else "E", self._comments.take(term)
        comment = Comment(own.above, own.beside, map(self._comments.take, body.alternatives()[1:]))
        label, name = self._head(head, example)
        return Clause(label, self._scope.condition(body, example), name, comment=comment)

    def _head(self, head: Term, example: str) -> Alarm:
        """A class alone, or with the name of an alarm in brackets."""
        if head.kind != "compound":
            return Alarm(values.label(head, self._prolog))
        [name] = head.checked_arguments(["Name"], self._prolog)
        if name.text == example:
            raise name.error(
                f"the head of a clause is a class alone, as in {atom(head.text)} :- CONDITION, "
                f"or it names an alarm, as in {atom(head.text)}(flow)"
            )
        is_number = name.kind == "number" and not self._prolog
        return Alarm(head.text, name.text if is_number else values.name(name, self._prolog))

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
