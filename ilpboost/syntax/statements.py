"""Putting the statements of either text form together into the parts of a model.

A *statement* is a line of table text or a Prolog fact, parsed into a term. It is a declaration or a rule.
`Model` checks its parts as well, but the same checks are made here first, where an error can be given the
line and column of its cause.

A model is either a *table* of weighted rules, or a list of *clauses* with the class `otherwise` for when none
is true. A declaration has a *kind*, and may have a *subject*: `hold flow: 5` is of the kind hold, about flow.
`all_of` gives those of a kind as (subject, value, term), `by_subject` gives their values by subject, and
`value` gives that of a kind with no subject. `located` gives any error the place of a term. The `Scope` reads
terms, and notes the signals that are `tested`, and each literal with its term in `places`. A `let` names a
signal or a number, and a `define` names a condition.
"""

import re
from collections.abc import Sequence
from typing import Any

from ilpboost.errors import ModelError, ParseError
from ilpboost.logic.definitions import Defined
from ilpboost.logic.regions import Regions
from ilpboost.logic.signals import Let, Variable
from ilpboost.model import checks
from ilpboost.model.clauses import check_clear
from ilpboost.model.inputs import Inputs
from ilpboost.model.model import FORMAT, conditions_of, variables_in
from ilpboost.model.rules import Clause
from ilpboost.sizes import MAX_MODEL_BYTES
from ilpboost.spelling import Label, atom
from ilpboost.syntax.comments import Comments
from ilpboost.syntax.declaration_reader import ALL_VARIABLES, DeclarationReader
from ilpboost.syntax.declarations import KINDS, comment_key
from ilpboost.syntax.rule_reader import RuleReader
from ilpboost.syntax.scope import Scope
from ilpboost.syntax.terms import Term, located


def plain_text(text: str) -> str:
    """Return a model's text with plain line ends. Refuse it if it is too long, or of a later format."""
    # The limit is in bytes. Each character takes at least one, so counting characters is a safe, cheap test.
    if len(text) > MAX_MODEL_BYTES:
        raise ModelError(f"the text has {len(text):,} characters, and the limit is {MAX_MODEL_BYTES:,}")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # The format is sought before parsing, since a later one may have syntax that is unknown here.
    # Prolog has it as `pump_format(4).` and table text as `format 4`.
    version = re.search(r"^(?:\w+_format\(|format +)([0-9]{1,9})\b", text, re.MULTILINE)
    if version and int(version[1]) > FORMAT:
        cause = f"format {version[1]} needs a newer ilpboost; this one reads formats up to {FORMAT}"
        raise ParseError(cause, text.count("\n", 0, version.start()) + 1, 1)
    return text


class ModelReader:
    """Reads the statements of a text, which may come in any order.

    Attributes:
        rules: Each rule, tree or clause, with its term.
        format: The version of the format that the text declares, or else the present one.
    """

    def __init__(self, text: str, statements: Sequence[Term], scope: Scope) -> None:
        """Read the declarations first, since they give the names and the rules their meaning."""
        self._scope = scope
        self._comments = Comments(text, statements)
        self._declarations = DeclarationReader(statements, scope, self._comments)
        self._lets: list[tuple[Let, Term]] = []
        self._definitions: list[Defined] = []
        self._read_names()
        others = [term for term in statements if term.text not in KINDS]
        self._rule_reader = RuleReader(others, scope, self._comments)
        self.rules = self._rule_reader.rules
        self.format: int = self._declarations.value("format", FORMAT)

    def _read_names(self) -> None:
        """Read each named signal and condition, so that one which no rule uses is still checked and kept."""
        for (name,), _, term in self._declarations.all_of("let"):
            if name in self._scope.lets:
                with located(term):
                    self._lets.append((self._scope.let(name, term), term))
        for (name,), _, term in self._declarations.all_of("define"):
            with located(term):
                self._definitions.append(self._scope.defined(name, term))

    def regions(self, known: Regions | None = None) -> Regions:
        """Return the declared regions and states, with any `known` ones of the signals that are tested.

        Where both have a declaration, that of the text holds.

        `known` are those of the data, for text that uses regions without declaring them. `cuts` divide a
        signal's values into numbered regions, `named` regions have names, and `states` are the words of a
        variable.
        """
        known = known or Regions()
        tested = self._scope.tested
        cuts = {signal: points for signal, points in known.cuts.items() if signal in tested}
        states = {name: words for name, words in known.states.items() if Variable(name) in tested}
        named = {signal: dict(regions) for signal, regions in known.named.items() if signal in tested}
        for (signal, name), region, _ in self._declarations.all_of("region"):
            named.setdefault(signal, {})[name] = region
        cuts |= self._declarations.by_subject("cuts")
        states |= self._declarations.by_subject("states")
        return Regions(cuts, named, states)

    def parts(self, known: Regions | None = None) -> dict[str, Any]:
        """Return the arguments of `Model`. See `regions` for `known`."""
        declarations = self._declarations
        regions = self.regions(known)
        rule_parts = self._clause_parts() if self._rule_reader.has_clauses else self._table_parts()
        lets = [let for let, _ in self._lets]
        conditions = conditions_of([*rule_parts["rules"], *self._rule_reader.clears])
        # With no `variables` line, they are those that the text uses.
        variables = declarations.value("variables") or variables_in(
            [*conditions, *lets, *self._definitions], regions
        )
        self._check_subjects(variables)
        self._check_names_and_literals(variables, regions)
        return rule_parts | {
            "variables": variables,
            "regions": regions,
            "numbers": self._scope.numbers,
            "lets": lets,
            "definitions": self._definitions,
            "optional": declarations.by_subject("optional"),
            "step": declarations.value("step"),
            "window": declarations.value("window"),
            "holds": self._holds(variables),
            "normal": self._normal(rule_parts["classes"]),
            "confirm": declarations.value("confirm", 1),
            "stopping": declarations.by_subject("stop").items(),
            "inputs": self._inputs(),
            "warnings": declarations.by_subject("warning").values(),
            "comments": declarations.comments | {"end": self._comments.rest()},
        }

    def _holds(self, variables: Sequence[str]) -> dict[str, int]:
        """Return each variable's hold. One for all variables is spelt out, and the first gets its comment."""
        holds = self._declarations.by_subject("hold")
        if ALL_VARIABLES not in holds:
            return holds
        comments = self._declarations.comments
        comments[comment_key("hold", variables[0])] = comments.pop(comment_key("hold", ALL_VARIABLES))
        default = holds.pop(ALL_VARIABLES)
        return dict.fromkeys(variables, default) | holds

    def _normal(self, classes: Sequence[Label]) -> Label | None:
        declared = self._declarations.all_of("normal")
        if not declared:
            return None
        with located(declared[0].term):
            return checks.checked_normal(self._label(declared[0].value), classes)

    def _inputs(self) -> Inputs:
        """Return the record of the training data.

        `read unit: cycle` names a column of plain stamps, and `read stamps: clock` asks for clock times. The
        *rests* of `range flow: 0 90 flat_at 0` are where a sensor may stay flat, and the `seen` lines hold
        digests of the training logs.
        """
        declarations = self._declarations
        flags = declarations.by_subject("read")
        time_unit = next(iter(flags.pop("unit", ())), None)
        needs_clock = flags.pop("stamps", None) is not None
        # A duration such as 10min anywhere in the text ties the model to data with clock times, unless
        # the step is a duration too, and so says how long a step is on any stamps.
        duration = self._scope.first_duration
        if duration and time_unit:
            raise duration.error(
                f"the stamps in {atom(time_unit)} are plain numbers, so give a number and not {duration}"
            )
        ranges = declarations.by_subject("range")
        return Inputs(
            flags,
            columns=[name for line in declarations.all_of("columns") for name in line.value],
            ranges={name: known for name, (known, _) in ranges.items()},
            time_unit=time_unit,
            units=declarations.by_subject("unit"),
            fingerprints=[digest for line in declarations.all_of("seen") for digest in line.value],
            rests={name: rests for name, (_, rests) in ranges.items()},
            needs_clock=needs_clock or (duration is not None and not self._scope.step_has_unit),
        )

    def _check_subjects(self, variables: Sequence[str]) -> None:
        """Refuse a declaration that is about a variable which the model does not have."""
        for kind in ("states", "optional", "hold", "range", "unit", "cuts", "region"):
            for (subject, *_), _, term in self._declarations.all_of(kind):
                if subject is ALL_VARIABLES:
                    continue
                # The subject of cuts or of a region is a signal, which may read several variables.
                names = subject.variables if kind in ("cuts", "region") else [subject]
                with located(term):
                    checks.check_variables(names, variables)

    def _check_names_and_literals(self, variables: Sequence[str], regions: Regions) -> None:
        """Refuse a name that is taken, and a signal or a literal that the declarations give no meaning."""
        for (name,), _, term in self._declarations.all_of("let"):
            if name in self._scope.numbers:
                with located(term):
                    checks.check_number_name(name, variables, regions)
        for let, term in self._lets:
            with located(term):
                checks.check_let(let, variables, regions)
        for literal, term in self._scope.places:
            with located(term):
                checks.check_condition(literal, variables, regions)

    def _table_parts(self) -> dict[str, Any]:
        """Return the classes, rules, bias and kind of probabilities of a table of weights."""
        declarations = self._declarations
        if declarations.value("classes") is None:
            line = self.rules[0][1].line if self.rules else 1
            raise ParseError("the header is missing: the word Literal, then the classes", line, 1)
        classes = tuple(map(self._label, declarations.value("classes")))
        probabilities = declarations.value("probabilities", "softmax")
        # The weights are checked one rule at a time, so that an error has the place of its rule.
        budget = checks.WeightBudget(classes, probabilities)
        for bias in declarations.all_of("bias"):
            with located(bias.term):
                budget.add([bias.value])
        for rule, term in self.rules:
            assert not isinstance(rule, Clause)
            with located(term):
                budget.add(list(rule.vectors()))
        return {
            "classes": classes,
            "rules": [rule for rule, _ in self.rules],
            "bias": declarations.value("bias"),
            "probabilities": probabilities,
        }

    def _clause_parts(self) -> dict[str, Any]:
        """Return the classes, clauses, `clear` clauses and `otherwise` class of a list of clauses."""
        declarations, reader = self._declarations, self._rule_reader
        # A Prolog file lists its classes whatever its kind, but in table text that line is a table's header.
        kinds = ("bias", "probabilities") if self._scope.prolog else ("classes", "bias", "probabilities")
        reader.refuse_weights([declared.term for kind in kinds for declared in declarations.all_of(kind)])
        label, otherwise_term = reader.otherwise()
        otherwise = self._label(label)
        declarations.comments["otherwise"] = self._comments.take(otherwise_term)

        declared_classes = [self._label(label) for label in declarations.value("classes", ())]
        clauses = [self._relabelled(rule) for rule, _ in self.rules if isinstance(rule, Clause)]
        # Each clause is first checked alone, so that an error has its place, and then all are together. The
        # last two arguments are the bias and the kind of probabilities, at their defaults.
        for clause, (_, term) in zip(clauses, self.rules, strict=True):
            with located(term):
                checks.checked_clauses([clause], clause.label, declared_classes, bias=None, kind="softmax")
        with located(otherwise_term):
            _, classes = checks.checked_clauses(
                clauses, otherwise, declared_classes, bias=None, kind="softmax"
            )

        clears = [self._relabelled(clear) for clear in reader.clears]
        for clear, term in zip(clears, reader.clears.values(), strict=True):
            with located(term):
                check_clear(clear, clauses, otherwise)
            if self._scope.window is None:
                raise term.error("clear is about the state along a log, so the model needs a window")
        return {"classes": classes, "rules": clauses, "clears": clears, "otherwise": otherwise}

    def _relabelled(self, clause: Clause) -> Clause:
        return Clause(self._label(clause.label), clause.condition, clause.name, comment=clause.comment)

    def _label(self, label: Label) -> Label:
        """Return a label as Python has it.

        Prolog's `true` and `false` are booleans if there is no other class, unless a `labels` fact says that
        they are text.
        """
        if not self._scope.prolog or label not in ("true", "false") or self._declarations.value("labels"):
            return label
        are_booleans = set(self._declarations.value("classes")) <= {"true", "false"}
        return label == "true" if are_booleans else label
