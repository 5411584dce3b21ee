"""Reading and writing table text, the form of a model that is meant for people.

A *sketch* is table text that may leave out its header and its weights, as a user's background knowledge does.

A model is either a table of weighted rules under a *header*, which is the word Literal and the classes, or a
list of clauses with an `otherwise` line. A rule's `else` weights, its `otherwise`, are for where it is false.
`now` is the last position of the model's window, or None, and conditions write their positions relative to
it. `commented` gives a line with its comment, and `Unwritten` gives each declaration's comment out once.
"""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from ilpboost.logic.conditions import Condition, checked_condition
from ilpboost.logic.regions import Regions
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.model import Model, conditions_of
from ilpboost.model.rules import Rule, Split, Weights
from ilpboost.spelling import label_text, weight_text
from ilpboost.syntax.comments import QUOTED, comment_text, commented
from ilpboost.syntax.declarations import KINDS, Declaration, Unwritten, after_rules, before_rules
from ilpboost.syntax.parser import parse
from ilpboost.syntax.scope import Scope
from ilpboost.syntax.statements import ModelReader, plain_text
from ilpboost.syntax.terms import Term, located

Row = list[str] | str  # A row is the cells of the header or of a rule, or else a whole line.

_LINE_WIDTH = 110  # A `let` with a curve is broken into lines of about this many characters.
# A quoted name, which is passed over, or the space between two knots of a curve, as in `[0, 1], [5, 2]`.
_QUOTED_OR_BETWEEN_KNOTS = re.compile(QUOTED + r"|(?P<space>(?<=\],) (?=\[))")


def parse_literal(text: str, window: int | None = None, step: float | None = None) -> Condition:
    """Read a literal such as `not stays(E, x, 10, 42, 0.5)`, or any other condition.

    Args:
        text: the condition, as table text has it.
        window: the number of points in a window, which gives `now` its meaning.
        step: the seconds between points, which gives a duration such as `10min` its meaning.
    """
    term = parse(text, "lone_condition")
    with located(term):
        return checked_condition(Scope(prolog=False, window=window, step=step).condition(term))


def read_table(
    text: str,
    sketch: bool = False,
    window: int | None = None,
    step: float | None = None,
    regions: Regions | None = None,
) -> dict[str, Any]:
    """Return the arguments of `Model` that some table text gives. Weights that a sketch lacks are zero.

    `window`, `step` and `regions` are those of the data. They serve text that does not declare its own.
    """
    text = plain_text(text) + "\n"
    statements = parse(text, "table")
    reader = ModelReader(
        text,
        _with_zero_weights(statements) if sketch else statements,
        Scope(prolog=False, window=window, step=step),
    )
    return reader.parts(regions)


def read_literals(
    text: str, window: int | None = None, step: float | None = None
) -> tuple[list[Condition], Regions]:
    """Return the conditions and the regions of table text, which needs neither a header nor weights.

    `window` and `step` are those of the data. They serve text that does not declare its own.
    """
    text = plain_text(text) + "\n"
    reader = ModelReader(text, parse(text, "table"), Scope(prolog=False, window=window, step=step))
    return conditions_of(rule for rule, _ in reader.rules), reader.regions()


def _with_zero_weights(statements: list[Term]) -> list[Term]:
    """Return the statements of a sketch as those of a whole table, with zeros where it has no weights.

    A sketch with no header gets one with a single class, and all its weights are then replaced by zeros.
    """
    if any(term.text == "clause" for term in statements):
        return statements  # Clauses have no weights.
    header = next((term for term in statements if term.text == "classes"), None)
    n_classes = len(header.arguments[0].arguments) if header else 1
    # Parsing a line of zeros is the simplest way to get the term for a list of them.
    [bias] = parse(f"bias {'0 ' * n_classes}\n", "table")
    [zeros] = bias.arguments

    def fill(term: Term) -> Term:
        """Return a term with zeros for each list of weights in it that is empty, or that has no header."""
        if term.kind == "list":
            return term if header and term.arguments else zeros
        has_weights = term.kind == "compound" and term.text in ("rule", "tree", "split", "bias")
        return term._replace(arguments=tuple(map(fill, term.arguments))) if has_weights else term

    if header:
        return list(map(fill, statements))
    # The single class is the one that a `normal` line names, so that the line stays valid, or else "0".
    normal = next((term.arguments[0].text for term in statements if term.text == "normal"), "0")
    # The stand-in for the header lies on no line, so that it takes no comment.
    return [*map(fill, statements), parse(f"Literal {normal}\n", "table")[0]._replace(line=0)]


def table_text(model: Model) -> str:
    """Return a model as table text, with the weights of each class aligned in a column."""
    rows = list(_rows(model))
    cells = [row for row in rows if isinstance(row, list)]
    widths = [max((len(row[column]) for row in cells), default=0) for column in range(len(model.classes) + 1)]
    lines = []
    for row in rows:
        if isinstance(row, list):
            weights = (cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=False))
            unaligned = row[len(widths) :]  # These are any `else` weights, and the comment.
            lines.append("  ".join([row[0].ljust(widths[0]), *weights, *unaligned]))
        else:
            lines.append(row)
    return "\n".join(lines) + "\n"


def table_html(model: Model) -> str:
    """Return the rows of `table_text` as an HTML table, for a notebook."""

    def cell(text: str, tag: str, align: str, span: int = 1) -> str:
        # The classes keep a notebook from reading dollar signs as mathematics.
        style = f'class="tex2jax_ignore mathjax_ignore" style="text-align:{align};white-space:pre"'
        return f'<{tag} colspan="{span}" {style}><code>{html.escape(text)}</code></{tag}>'

    rows = []
    for row in filter(None, _rows(model)):
        if isinstance(row, str):
            rows.append(cell(row, "td", "left", len(model.classes) + 1))
        else:
            tag = "th" if row[0] == "Literal" else "td"
            rows.append(cell(row[0], tag, "left") + "".join(cell(text, tag, "right") for text in row[1:]))
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def _rows(model: Model) -> Iterator[Row]:
    """Yield the rows of a model's text: its declarations, its rules, and its record of the training data."""
    comments = Unwritten(model)
    now = model.now
    yield from _declarations(before_rules(model, prolog=False), comments)
    yield ""
    if model.otherwise is not None:
        for keyword, clauses in (("", model.clauses), ("clear ", model.clears)):
            for clause in clauses:
                yield from commented(f"{keyword}{clause.text(now)}.", clause.comment)
        yield from commented(f"otherwise {label_text(model.otherwise)}", comments.take("otherwise"))
    else:
        yield from _weighted_rules(model, comments, now)
    closing = [*_declarations(after_rules(model, prolog=False), comments), *commented("", comments.rest())]
    if closing:
        yield from ["", *closing]


def _declarations(declarations: Iterable[Declaration], comments: Unwritten) -> Iterator[str]:
    """Yield the lines of some declarations, with their comments."""
    for kind, subject, arguments in declarations:
        texts = [argument if isinstance(argument, str) else " ".join(argument) for argument in arguments]
        is_hold_for_all = kind == "hold" and not texts[0]
        line = f"hold {texts[1]}" if is_hold_for_all else KINDS[kind].line.format(*texts)
        yield from commented(_wrapped(line) if kind == "let" else line, comments.take(kind, *subject))


def _wrapped(line: str) -> str:
    """Return a long line broken between the points of its curves, where open brackets keep it going.

    A curve is written as `curve(wind, [[3, 0], [9, 2100]])`, and the breaks come at the spaces in `], [`.
    """
    spaces = [match.start() for match in _QUOTED_OR_BETWEEN_KNOTS.finditer(line) if match["space"]]
    lines = []
    start = 0
    for space, next_space in pairwise([*spaces, len(line)]):
        if next_space - start > _LINE_WIDTH:
            lines.append(line[start:space])
            start = space + 1
    return "\n    ".join([*lines, line[start:]])


def _weighted_rules(model: Model, comments: Unwritten, now: int | None) -> Iterator[Row]:
    """Yield the header, the bias and the rules of a table of weights.

    Every row has as many decimals as the most exact rule needs, so that the points line up. The bias may have
    more, and is left out if it is all zeros and has no comment. Trees are written as plain lines.
    """
    vectors = (vector for rule in model.rules if isinstance(rule, Rule) for vector in rule.vectors())
    common_decimals = max(map(_decimals, vectors), default=0)

    def cells(weights: Weights) -> list[str]:
        decimals = max(common_decimals, _decimals(weights))
        return [f"{weight:.{decimals}f}" for weight in weights]

    yield from _commented_cells(["Literal", *map(label_text, model.classes)], comments.take("classes"))
    bias_comment = comments.take("bias")
    if bias_comment or any(model.bias):
        yield from _commented_cells(["bias", *cells(model.bias)], bias_comment)
    for rule in model.weighted:
        if isinstance(rule, Split):
            yield from _split_lines(rule, "", "", now)
        else:
            otherwise = [] if rule.otherwise is None else ["else", *cells(rule.otherwise)]
            yield from _commented_cells(
                [rule.condition.text(now=now), *cells(rule.weights), *otherwise], rule.comment
            )


def _commented_cells(cells: list[str], comment: Comment) -> Iterator[Row]:
    comment += NO_COMMENT  # A sum takes in the comments of any alternatives.
    yield from map(comment_text, comment.above)
    yield cells if comment.beside is None else [*cells, comment_text(comment.beside)]


def _decimals(weights: Weights) -> int:
    return max(len(weight_text(weight).partition(".")[2]) for weight in weights)


def _split_lines(node: Split | Weights, indent: str, keyword: str, now: int | None) -> Iterator[str]:
    """Yield the lines of a tree or of a leaf. The first starts with `keyword`, such as "then "."""
    if isinstance(node, Split):
        test = f"{keyword}if {node.literal.text(now=now)} share {weight_text(node.share)}"
        yield from commented(test, node.comment, indent)
        yield from _split_lines(node.then, indent + "  ", "then ", now)
        yield from _split_lines(node.otherwise, indent + "  ", "else ", now)
    else:
        yield indent + keyword + " ".join(map(weight_text, node))
