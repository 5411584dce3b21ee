"""Reading the statements of a model's text that are not declarations.

A table of weights has rules and trees. A list of clauses has clauses, an `otherwise` line, and perhaps
`clear` clauses, which say when an alarm ends.

The text is *table text* or Prolog, and each statement of either is parsed into a `Term` whose `text` says
what it is: rule, tree, clause, clear or otherwise. The *example* is the variable, usually E, that each
literal has as its first argument. `checked_arguments` returns a term's arguments if they are as many as the
names that it is given, and `located` gives any error the term's place. The `Scope` reads conditions.
"""

from collections.abc import Sequence

from ilpboost.model.comments import Comment
from ilpboost.model.rules import Alarm, AnyRule, Clause, Rule, Split
from ilpboost.spelling import Label, atom
from ilpboost.syntax import values
from ilpboost.syntax.comments import Comments
from ilpboost.syntax.scope import Scope
from ilpboost.syntax.terms import Term, located


class RuleReader:
    """Reads rules, trees and clauses, and keeps the term of each, so that later errors have a place.

    Attributes:
        has_clauses: Whether any statement belongs to a list of clauses.
        rules: Each rule, tree or clause with its term. The alternatives of a clause are still joined by `;`.
        clears: The term of each `clear` clause.
    """

    def __init__(self, statements: Sequence[Term], scope: Scope, comments: Comments) -> None:
        """Read every statement but the `otherwise` line, which the method of that name reads."""
        self._statements = statements
        self._scope = scope
        self._prolog = scope.prolog
        self._comments = comments
        self.has_clauses = any(term.text in ("clause", "clear", "otherwise") for term in statements)
        self.rules: list[tuple[AnyRule, Term]] = []
        self.clears: dict[Clause, Term] = {}
        for term in statements:
            with located(term):
                if term.text == "clear":
                    self.clears[self._clause(term)] = term
                elif term.text == "clause":
                    self.rules.append((self._clause(term), term))
                elif term.text != "otherwise":
                    self.rules.append((self._rule(term), term))

    def refuse_weights(self, declarations: Sequence[Term]) -> None:
        """Refuse any rule or tree in a list of clauses, and the `declarations` that only a table may have."""
        misplaced = [*declarations, *(term for term in self._statements if term.text in ("rule", "tree"))]
        if misplaced:
            kind = "clauses" if any(isinstance(rule, Clause) for rule, _ in self.rules) else "weights"
            raise misplaced[0].error(
                f"a model is either a table of weights or a list of clauses, and this one has {kind}"
            )

    def otherwise(self) -> tuple[Label, Term]:
        """Return the class and the term of the one `otherwise` line that a list of clauses must have."""
        lines = [term for term in self._statements if term.text == "otherwise"]
        if not self.rules:
            raise self._statements[0].error("there is no clause before it, such as leak :- CONDITION")
        if not lines:
            wanted = "a fact such as NAME_otherwise(ok)" if self._prolog else "a line such as 'otherwise ok'"
            raise self._statements[-1].error(f"name the class for when no clause is true, in {wanted}")
        if len(lines) > 1:
            raise lines[1].error(f"this repeats the declaration on line {lines[0].line}")
        [label] = lines[0].checked_arguments(["Class"], self._prolog)
        return values.label(label, self._prolog), lines[0]

    def _clause(self, term: Term) -> Clause:
        """Read a clause or a `clear`. A Prolog fact names its example first, and table text calls that E."""
        if self._prolog:
            variable, head, body = term.checked_arguments(["E", "Class", "Condition"], prolog=True)
            example = values.example(variable)
        else:
            head, body = term.arguments
            example = "E"
        comment = self._comment(term, body)
        label, name = self._head(head, example)
        return Clause(label, self._scope.condition(body, example), name, comment=comment)

    def _head(self, head: Term, example: str) -> Alarm:
        """Read the head of a clause: a class alone, or with the name of an alarm in brackets."""
        if head.kind != "compound":
            return Alarm(values.label(head, self._prolog))
        [name] = head.checked_arguments(["Name"], self._prolog)
        if name.text == example:  # The user wrote `leak(E) :- ...`, as for an ordinary Prolog predicate.
            raise name.error(
                f"the head of a clause is a class alone, as in {atom(head.text)} :- CONDITION, "
                f"or it names an alarm, as in {atom(head.text)}(flow)"
            )
        # In table text an alarm may be named by a bare number, as in abnormal(3). The name is still text.
        is_number = name.kind == "number" and not self._prolog
        return Alarm(head.text, name.text if is_number else values.name(name, self._prolog))

    def _rule(self, term: Term) -> Rule | Split:
        """Read a rule with its one or two lists of weights, or a tree.

        The first list is added to the scores where the condition is true. A second, if any, is for where it
        is false.
        """
        example, arguments = self._example_and_arguments(term)
        if term.text == "tree":
            return self._split(arguments[0], example, self._comments.take(term))
        body, *weight_lists = arguments
        comment = self._comment(term, body)
        condition = self._scope.condition(body, example)
        weights, *otherwise = (values.weights(listed, self._prolog) for listed in weight_lists)
        return Rule(condition, weights, otherwise[0] if otherwise else None, comment=comment)

    def _example_and_arguments(self, term: Term) -> tuple[str, Sequence[Term]]:
        """Return the variable for the example in a rule or a tree, and its other arguments."""
        if not self._prolog:
            return "E", term.arguments
        if term.text == "tree":
            names = ["E", "Split"]
        elif len(term.arguments) <= 3:
            names = ["E", "Condition", "Weights"]
        else:
            names = ["E", "Condition", "Weights", "Otherwise"]
        variable, *others = term.checked_arguments(names, prolog=True)
        return values.example(variable), others

    def _split(self, term: Term, example: str, comment: Comment) -> Split:
        """Read a node of a tree. Each of its two branches is a list of weights or another node.

        `comment` is that of the whole tree for its root, and else empty. The *share* blends the two branches
        where the test is unknown.
        """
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

    def _comment(self, statement: Term, body: Term) -> Comment:
        """Return a statement's comment, with those of any further alternatives that its body joins by `;`."""
        first = self._comments.take(statement)
        return Comment(first.above, first.beside, map(self._comments.take, body.alternatives()[1:]))
