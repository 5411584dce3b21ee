"""From text to terms, or to the mistake in it. Table lines become the terms of their Prolog facts."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedInput, v_args
from lark.lark import PostLex

from ilpboost.errors import ParseError, suggestion
from ilpboost.logic.predicates import PREDICATES
from ilpboost.prose import listed
from ilpboost.sizes import MAX_NESTING
from ilpboost.syntax import values
from ilpboost.syntax.declarations import KINDS
from ilpboost.syntax.scope import SIGNAL_FUNCTORS
from ilpboost.syntax.terms import Term

Part = Token | Term

_KINDS = {"FIGURE": "number", "DEFINED": "word"}
_CONTENT = ("WORD", "QUOTED", "NUMBER", "DURATION")

_KEYWORDS = [
    *filter(None, (line.partition(" ")[0] for _, line in KINDS.values())),
    "Literal",
    "bias",
    "otherwise",
    "clear",
]
_SPOKEN = {
    "$END": "the end",
    "_NEWLINE": "the end of the line",
    "_THEN": "'then'",
    "_ELSE": "'else'",
    "_OR": "';'",
    "_AND": "','",
    **dict.fromkeys(["WORD", "QUOTED", "SYMBOL", "HEAD", "DEFINED", "NOT"], "a name"),
    **dict.fromkeys(["NUMBER", "FIGURE", "UNION", "DURATION", "MINUS"], "a number"),
    **dict.fromkeys(["ADD", "MULTIPLY"], ""),  # these may follow any term, and are seldom what is missing
}
# Each pattern is sought in the line, where ¦ marks the place at which parsing failed.
_USUAL = {
    r"""¦(['"])(?!.*\1)""": "a quote is not closed on its line",
    r"¦[‘’“”]": "a curly quote; use the straight one, '",
    r"¦\\\+|\\\+\s*¦": "\\+ would turn unknown into true; write not(...)",
    r"¦[-+−]?[0-9.]+[-+−][0-9.]": "a space is missing between two numbers",
    r"^[^:]*\)\s*¦\.\s*$": "if this is part of a clause, end the line above with a comma",
    r"¦#|^\s*¦//": "a comment starts with %",
    r"¦\s*->|-¦>": "a clause has its class first, as in leak :- CONDITION",
    r"^\s*[^\W\d]\w*\s*¦[^(%]*[^(%\s]\s*:-": "such a class goes in quotes, as in 'high-temp'",
    r"^\s*\w+\s*¦:-": "the clause above ends in a comma, where a full stop belongs",
    r"^\s*\w+\s*¦\.\s*$": "the class for when no clause is true is written as in 'otherwise ok'",
    r"\)\s*¦\s*(or\b|OR\b|\|)": "'or' is written as a semicolon, as in A ; B",
    r"\)\s*¦\s*(and\b|AND\b|&)": "'and' is written as a comma, as in A, B",
    r"\)[-−0-9.\s]+[0-9]\s*¦\s*;": "alternatives share one set of weights, as in A ; B  -1 1",
    r"\(.*¦\s*;": "inside a term, alternatives go in brackets of their own, as in (A ; B)",
    r"^\s*define\b[^:]*¦\s*(=|:-)|^\s*define\b[^:]*:¦[-=]": "name a condition as in define hot: CONDITION",
    r"^\s*let\b[^=]*¦\s*(:|is\b)": "a signal is named as in let rise = outlet - inlet",
    r"^[^%(]*\([^()]*\)\s*¦\s*:-": "a head is a class, as in leak, or has one name, as in leak(seal)",
    r"[0-9]\s+¦(ms|s|sec|min|h|d|(second|minute|hour|day)s?)\b": "a duration has no space, as in 10min",
    r"¦.*([<>≤≥]|==)|([<>≤≥]|==).*¦|^\s*(?!let\b)\w+\s*¦=": (
        "a comparison is written as a region, as in sometimes(E, outlet - inlet, above(8), 0, 9); the "
        "regions are above, at_least, below, at_most, between and equals"
    ),
    r"\(.*¦\s*(\^|\*|%)": f"a signal has only + - * / and {listed(SIGNAL_FUNCTORS)}",
    r"\(.*[,(]\s*[^\W\d]\w*\s+¦[^\W\d]": "a name with a space goes in quotes, as in 'Oil Flow'",
}


def _atomic(part: Part) -> Term:
    if isinstance(part, Term):
        return part
    return Term(_KINDS.get(part.type, part.type.lower()), str(part), (), part.line or 0, part.column or 0)


def _node(kind: str, text: str, parts: Sequence[Part], at: Part | None = None) -> Term:
    """A term of those parts that are not punctuation or keywords."""
    arguments = tuple(_atomic(part) for part in parts if isinstance(part, Term) or part.type in _CONTENT)
    place = _atomic(at) if at else arguments[0] if arguments else Term("", "", (), 0, 0)
    depth = 1 + max((argument.depth for argument in arguments), default=0)
    if depth > MAX_NESTING:
        raise place.error(f"terms are nested more than {MAX_NESTING} deep")
    return Term(kind, text, arguments, place.line, place.column, depth)


def _line(functor: str) -> Callable[..., Term]:
    return lambda self, keyword, *parts: _node("compound", functor, parts, keyword)


def _joined(operator: str) -> Callable[..., Term]:
    def build(self: Any, *parts: Part) -> Term:
        terms = [part for part in parts if isinstance(part, Term)]
        return terms[0] if len(terms) == 1 else _node("operation", operator, terms)

    return build


@v_args(inline=True)
class _Terms(Transformer[Token, Any]):
    format, classes, variables, states = map(_line, ["format", "classes", "variables", "states"])
    optional, step, window, hold, normal = map(_line, ["optional", "step", "window", "hold", "normal"])
    confirm, let, define, cuts, region = map(_line, ["confirm", "let", "define", "cuts", "region"])
    probabilities, stop, bias, split = map(_line, ["probabilities", "stop", "bias", "split"])
    read, columns, range = map(_line, ["read", "columns", "range"])
    warning, unit, seen = map(_line, ["warning", "unit", "seen"])
    conjunction, disjunction = _joined(","), _joined(";")
    literal = lone_condition = conjunction

    def table(self, *lines: Part) -> list[Term]:
        return [line for line in lines if isinstance(line, Term)]

    def rule(self, *parts: Part) -> Term:
        return _node("compound", "rule", parts)

    def tree(self, split: Term) -> Term:
        return _node("compound", "tree", [split])

    def head(self, label: Token, *bracketed: Token) -> Term:
        """A class, or the term class(name) for an alarm of its own."""
        kind = (
            "quoted" if label[0] in "'\"" else "word" if label[0].isalpha() or label[0] == "_" else "number"
        )
        term = _atomic(label)._replace(kind=kind)
        if not bracketed:
            return term
        if kind == "number":
            raise term.error(f"only a class that is text can name its alarms, unlike {term}")
        return _node("compound", values.name(term, prolog=False), bracketed, label)

    def clause(self, *parts: Part) -> Term:
        return _node("compound", "clause", parts)

    def clear(self, keyword: Token, *parts: Part) -> Term:
        return _node("compound", "clear", parts)

    def otherwise(self, keyword: Token, label: Token, *stop: Token) -> Term:
        return _node(
            "compound", "otherwise", [_atomic(label)._replace(text=label.removesuffix("."))], keyword
        )

    def listed(self, *tokens: Token) -> Term:
        return _node("list", "", tokens)

    numbers = listed

    def items(self, bracket: Token, *parts: Part) -> Term:
        return _node("list", "", parts, bracket)

    def atomic(self, token: Token) -> Term:
        return _atomic(token)

    def operation(self, left: Term, operator: Token, right: Term) -> Term:
        term = _node("operation", operator.replace("−", "-"), [left, right])
        first = right  # which starts where the operator ends, if nothing parts them
        while first.kind == "operation":
            first = first.arguments[0]
        touching = (first.line, first.column) == (operator.line, operator.end_column)
        if operator == "−" or (touching and first.text.startswith(("-", "+"))):
            return term._replace(not_prolog="Prolog needs a plain sign, with a space before the next one")
        return term

    def negative(self, sign: Token, operand: Term) -> Term:
        return _node("operation", "*", [_atomic(sign)._replace(kind="number", text="-1"), operand])

    def negation(self, keyword: Token, operand: Term) -> Term:
        return _node("compound", "not", [operand], keyword)._replace(not_prolog="in Prolog, write not(...)")

    def compound(self, functor: Token, bracket: Token, *parts: Part) -> Term:
        term = _node("compound", values.name(_atomic(functor), prolog=False), parts, functor)
        if functor.end_pos != bracket.start_pos:
            return term._replace(not_prolog=f"Prolog allows no space between {term} and its bracket")
        if _atomic(functor).is_variable or functor[0] == '"':
            return term._replace(not_prolog=f"in Prolog, the name of {term} takes single quotes")
        return term


class _WithinBrackets(PostLex):
    """A line does not end inside brackets. They are counted here, since those that group make no term."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth = 0
        for token in stream:
            depth += (token.type in ("LPAR", "LSQB")) - (token.type in ("RPAR", "RSQB"))
            if depth > MAX_NESTING:
                raise _atomic(token).error(f"brackets are nested more than {MAX_NESTING} deep")
            if token.type != "_NEWLINE" or depth <= 0:
                yield token


@cache
def _parser(start: str) -> Lark:
    grammar = files("ilpboost_grammar").joinpath("ilpboost.lark").read_text(encoding="utf-8")
    # Punctuation is kept for its place. The transformer runs as it parses, so depth costs no recursion.
    return Lark(
        grammar,
        start=start,
        parser="lalr",
        transformer=_Terms(),
        keep_all_tokens=True,
        postlex=_WithinBrackets(),
    )


def parse(text: str, start: str) -> Any:
    try:
        return _parser(start).parse(text)
    except UnexpectedInput as error:
        raise _explained(error, text, _parser(start)) from None


def parse_clause(text: str, line: int = 1, column: int = 1) -> Term:
    """One Prolog fact without its final full stop, which starts at that place in its file."""
    try:
        term = parse(text, "fact")
    except ParseError as error:
        shift = column - 1 if error.line == 1 else 0
        raise ParseError(error.cause, error.line + line - 1, error.column + shift) from None
    return _moved(term, line - 1, column - 1)


def _moved(term: Term, lines: int, columns: int) -> Term:
    arguments = tuple(_moved(argument, lines, columns) for argument in term.arguments)
    column = term.column + (columns if term.line == 1 else 0)
    return Term(term.kind, term.text, arguments, term.line + lines, column, term.depth, term.not_prolog)


def _explained(error: Any, text: str, parser: Lark) -> ParseError:
    if isinstance(error, UnexpectedCharacters) or error.token.type != "$END":
        at = error.pos_in_stream
        if getattr(error, "token", None) and error.token.type in ("_OR", "_AND", "_THEN", "_ELSE"):
            # Past the layout that they take in.
            at += len(error.token) - len(re.split(r"\s", error.token)[-1])
        word = re.match(r"[^\S\n]*([-+−]?[\w.]{1,40}|[\s\S]|$)", text[at:])
        assert word is not None
        found = "unexpected end of the line" if word[1] == "\n" else f"unexpected {word[1]!r}"
    else:
        at, found = len(text.rstrip()), "the text ends too soon"
    start = text.rfind("\n", 0, at) + 1
    line, column = text.count("\n", 0, at) + 1, at - start + 1
    before, after = text[start:at], text[at : at + 200].partition("\n")[0].partition(" %")[0]
    marked = f"{before[-200:]}¦{after}"
    if percent := re.search(r"[0-9]%\).*\s*\Z", text[max(0, at - 400) : at]):  # which hid the closing bracket
        at += percent.start() + 1 - min(at, 400)
        cause = "% starts a comment; write a percentage as a bare number"
        return ParseError(cause, text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at))
    for pattern, cause in _USUAL.items():
        if re.search(pattern, marked):
            return ParseError(cause, line, column)

    allowed = error.allowed if isinstance(error, UnexpectedCharacters) else error.accepts or error.expected
    spoken = {
        _SPOKEN[name] if name in _SPOKEN else repr(parser.get_terminal(name).pattern.value)
        for name in allowed
    }
    expected = " or ".join(sorted(spoken - {""})) if len(spoken) < 9 else "a literal or a declaration"
    if expected == "'('" and (unknown := _unknown_word(text[:at].rstrip())):
        return unknown
    return ParseError(f"{found}; expected {expected}", line, column)


def _unknown_word(before: str) -> ParseError | None:
    """To the grammar, a mistyped keyword is a predicate that lacks its bracket."""
    line = before.rpartition("\n")[2]
    word = re.search(r"\w{1,40}$", line[-40:])
    if not word or word[0] in (*_KEYWORDS, *PREDICATES, "if", "then", "else", "not"):
        return None
    cause = f"a named condition is used as {word[0]}(E)"
    if line.strip() == word[0]:
        hint = suggestion(word[0], _KEYWORDS)
        hint = hint if hint.endswith("?") else f"a table starts with the word Literal, and {cause}"
        cause = f"unknown declaration {word[0]!r}; {hint}"
    return ParseError(cause, before.count("\n") + 1, len(line) - len(word[0]) + 1)
