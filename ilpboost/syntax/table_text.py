"""Table text, read and written."""

import html
from collections.abc import Iterable, Iterator
from typing import Any

from ilpboost.logic.conditions import Condition, checked_condition
from ilpboost.logic.regions import Regions
from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.model.model import Model, conditions_of
from ilpboost.model.rules import Rule, Split, Weights
from ilpboost.spelling import label_text, weight_text
from ilpboost.syntax.comments import comment_text, commented
from ilpboost.syntax.declarations import KINDS, Declaration, Unwritten, after_rules, before_rules
from ilpboost.syntax.parser import parse
from ilpboost.syntax.scope import Scope
from ilpboost.syntax.statements import ModelReader, plain_text
from ilpboost.syntax.terms import Term, located

Row = list[str] | str  # the cells of the header or of a rule, or a whole line


def parse_literal(text: str, window: int | None = None, step: float | None = None) -> Condition:
    """Read a literal such as `not stays(E, x, 10, 42, 0.5)`, or any other condition.

    Args:
        text: the condition, as table text has it.
        window: the number of points in a window, which gives `now` its meaning.
        step: the seconds between points, which gives a duration such as `10min` its meaning.
    """
    term = parse(text, "lone_condition")
    with located(term):
        return checked_condition(Scope(False, window, step).condition(term))


def read_table(
    text: str,
    sketch: bool = False,
    window: int | None = None,
    step: float | None = None,
    regions: Regions | None = None,
) -> dict[str, Any]:
    """The parts of a model. A sketch may leave out its header, or any weights, which then are zero.

    window, step, regions: those of the data, for text that uses them and does not declare its own.
    """
    text = plain_text(text) + "\n"
    statements = parse(text, "table")
    reader = ModelReader(text, _filled(statements) if sketch else statements, Scope(False, window, step))
    return reader.parts(regions)


def read_literals(
    text: str, window: int | None = None, step: float | None = None
) -> tuple[list[Condition], Regions]:
    """The conditions and regions of table text that needs neither a header nor weights.

    window, step: those of the data, for text that does not declare its own.
    """
    text = plain_text(text) + "\n"
    reader = ModelReader(text, parse(text, "table"), Scope(False, window, step))
    return conditions_of(rule for rule, _ in reader.rules), reader.regions()


def _filled(statements: list[Term]) -> list[Term]:
    if any(term.text == "clause" for term in statements):
        return statements
    header = next((term for term in statements if term.text == "classes"), None)
    zeros = parse(f"bias {'0 ' * (len(header.arguments[0].arguments) if header else 1)}\n", "table")[0]

    def fill(term: Term) -> Term:
        if term.kind == "list":
            return term if header and term.arguments else zeros.arguments[0]
        weighted = term.kind == "compound" and term.text in ("rule", "tree", "split", "bias")
        return term._replace(arguments=tuple(map(fill, term.arguments))) if weighted else term

    if header:
        return list(map(fill, statements))
    normal = next((term.arguments[0].text for term in statements if term.text == "normal"), "0")
    # The stand-in for the header lies on no line, so that it takes no comment.
    return [*map(fill, statements), parse(f"Literal {normal}\n", "table")[0]._replace(line=0)]


def table_text(model: Model) -> str:
    rows = list(_rows(model))
    cells = [row for row in rows if isinstance(row, list)]
    widths = [max((len(row[column]) for row in cells), default=0) for column in range(len(model.classes) + 1)]
    lines = []
    for row in rows:
        if isinstance(row, list):
            weights = (cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=False))
            row = "  ".join([row[0].ljust(widths[0]), *weights, *row[len(widths) :]])
        lines.append(row)
    return "\n".join(lines) + "\n"


def table_html(model: Model) -> str:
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
    comments, now = Unwritten(model), model.now
    yield from _declarations(before_rules(model, prolog=False), comments)
    yield ""
    if model.otherwise is not None:
        for keyword, clauses in (("", model.clauses), ("clear ", model.clears)):
            for clause in clauses:
                yield from commented(f"{keyword}{clause.text(now)}.", clause.comment)
        yield from commented(f"otherwise {label_text(model.otherwise)}", comments.take("otherwise"))
    else:
        yield from _weighted_rules(model, comments, now)
    if closing := [
        *_declarations(after_rules(model, prolog=False), comments),
        *commented("", comments.rest()),
    ]:
        yield from ["", *closing]


def _declarations(declarations: Iterable[Declaration], comments: Unwritten) -> Iterator[str]:
    for kind, subject, arguments in declarations:
        line = KINDS[kind][1].format(
            *(each if isinstance(each, str) else " ".join(each) for each in arguments)
        )
        line = line.replace("hold : ", "hold ") if kind == "hold" and not arguments[0] else line
        yield from commented(line, comments.take(kind, *subject))


def _weighted_rules(model: Model, comments: Unwritten, now: int | None) -> Iterator[Row]:
    plain = (vector for rule in model.rules if isinstance(rule, Rule) for vector in rule.vectors())
    common = max(map(_decimals, plain), default=0)

    def cells(weights: Weights) -> list[str]:
        decimals = max(common, _decimals(weights))
        return [f"{weight:.{decimals}f}" for weight in weights]

    yield from _commented_cells(["Literal", *map(label_text, model.classes)], comments.take("classes"))
    if (comment := comments.take("bias")) or any(model.bias):
        yield from _commented_cells(["bias", *cells(model.bias)], comment)
    for rule in model.weighted:
        if isinstance(rule, Split):
            yield from _split_lines(rule, "", "", now)
        else:
            otherwise = [] if rule.otherwise is None else ["else", *cells(rule.otherwise)]
            yield from _commented_cells(
                [rule.condition.text(now=now), *cells(rule.weights), *otherwise], rule.comment
            )


def _commented_cells(cells: list[str], comment: Comment) -> Iterator[Row]:
    comment += NO_COMMENT
    yield from map(comment_text, comment.above)
    yield cells if comment.beside is None else [*cells, comment_text(comment.beside)]


def _decimals(weights: Weights) -> int:
    return max(len(weight_text(weight).partition(".")[2]) for weight in weights)


def _split_lines(node: Split | Weights, indent: str, keyword: str, now: int | None) -> Iterator[str]:
    if isinstance(node, Split):
        test = f"{keyword}if {node.literal.text(now=now)} share {weight_text(node.share)}"
        yield from commented(test, node.comment, indent)
        yield from _split_lines(node.then, indent + "  ", "then ", now)
        yield from _split_lines(node.otherwise, indent + "  ", "else ", now)
    else:
        yield indent + keyword + " ".join(map(weight_text, node))
