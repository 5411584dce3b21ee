"""Parsing text into terms with the Lark grammar, and explaining the mistake where that fails.

A line of table text becomes the same term as the Prolog fact that says the same, so `window 60` becomes
`window(60)`. One reader then serves both text forms.

A `Term` has a `kind` (such as word, number, list, compound or operation), a `text` (its spelling, functor or
operator), its arguments, and its *place*, which is its line and column. The grammar accepts the looser
spellings of table text everywhere. A term that uses one has a message in `not_prolog`, which is raised if the
text turns out to be Prolog.
"""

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

_TERM_KINDS = {"FIGURE": "number", "DEFINED": "word"}  # Any other token's kind is its type in small letters.
# These types of token are neither keywords nor punctuation.
_CONTENT = ("WORD", "QUOTED", "NUMBER", "DURATION")

_KEYWORDS = [
    *(form.line.partition(" ")[0] for form in KINDS.values() if form.line),
    "Literal",
    "bias",
    "otherwise",
    "clear",
]
# This is what an error message calls each terminal of the grammar that is not a fixed word.
_TERMINAL_WORDS = {
    "$END": "the end",
    "_NEWLINE": "the end of the line",
    "_THEN": "'then'",
    "_ELSE": "'else'",
    "_OR": "';'",
    "_AND": "','",
    **dict.fromkeys(["WORD", "QUOTED", "SYMBOL", "HEAD", "DEFINED", "NOT"], "a name"),
    **dict.fromkeys(["NUMBER", "FIGURE", "UNION", "DURATION", "MINUS"], "a number"),
    **dict.fromkeys(["ADD", "MULTIPLY"], ""),  # These may follow any term, and are seldom what is missing.
}
_MOST_EXPECTED = 8  # A longer list of what could come next would not help.
_CONTEXT = 200  # So many characters on each side of a mistake are searched, which keeps a huge line cheap.
# Each pattern is sought in the line, where ¦ marks the place at which parsing failed. The first match wins.
_COMMON_MISTAKES = {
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
    kind = _TERM_KINDS.get(part.type, part.type.lower())
    return Term(kind, str(part), (), part.line or 0, part.column or 0)


def _node(kind: str, text: str, parts: Sequence[Part], start: Part | None = None) -> Term:
    """Return a term whose arguments are the parts other than punctuation and keywords.

    Its place is that of `start`, or else that of its first argument.
    """
    arguments = tuple(_atomic(part) for part in parts if isinstance(part, Term) or part.type in _CONTENT)
    first_argument = arguments[0] if arguments else Term("", "", (), 0, 0)
    place = _atomic(start) if start else first_argument
    depth = 1 + max((argument.depth for argument in arguments), default=0)
    if depth > MAX_NESTING:
        raise place.error(f"terms are nested more than {MAX_NESTING} deep")
    return Term(kind, text, arguments, place.line, place.column, depth)


def _line(functor: str) -> Callable[..., Term]:
    """Return a transformer method that makes a line with a keyword into the term `functor(...)`."""
    return lambda self, keyword, *parts: _node("compound", functor, parts, keyword)


def _joined(operator: str) -> Callable[..., Term]:
    """Return a transformer method that joins its terms by an operator, or passes a single term through."""

    def build(self: Any, *parts: Part) -> Term:
        terms = [part for part in parts if isinstance(part, Term)]
        return terms[0] if len(terms) == 1 else _node("operation", operator, terms)

    return build


@v_args(inline=True)
class _Terms(Transformer[Token, Any]):
    """Makes terms while the text is parsed. Lark calls the method that has the name of each grammar rule."""

    format = _line("format")
    warning = _line("warning")
    classes = _line("classes")
    variables = _line("variables")
    states = _line("states")
    optional = _line("optional")
    step = _line("step")
    window = _line("window")
    hold = _line("hold")
    normal = _line("normal")
    confirm = _line("confirm")
    let = _line("let")
    define = _line("define")
    cuts = _line("cuts")
    region = _line("region")
    probabilities = _line("probabilities")
    stop = _line("stop")
    bias = _line("bias")
    read = _line("read")
    columns = _line("columns")
    range = _line("range")
    unit = _line("unit")
    seen = _line("seen")
    split = _line("split")
    conjunction = literal = lone_condition = _joined(",")
    disjunction = _joined(";")

    def table(self, *lines: Part) -> list[Term]:
        return [line for line in lines if isinstance(line, Term)]

    def rule(self, *parts: Part) -> Term:
        return _node("compound", "rule", parts)

    def tree(self, split: Term) -> Term:
        return _node("compound", "tree", [split])

    def head(self, label: Token, *bracketed: Token) -> Term:
        """Return a class, or the term class(name) for an alarm of its own.

        The lexer has one type of token for any head, so its first character shows what kind of term it is.
        `bracketed` is empty for `leak`, and has the brackets and the name for `leak(seal)`.
        """
        if label[0] in "'\"":
            kind = "quoted"
        else:
            kind = "word" if label[0].isalpha() or label[0] == "_" else "number"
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
        """Return the term `left operator right`, marked if Prolog would not read it as table text does.

        That is so for the typographic minus sign, and for two signs that touch, as in `a--1`, which Prolog
        reads as one name.
        """
        term = _node("operation", operator.replace("−", "-"), [left, right])
        first = right  # This becomes the leftmost token of the right side.
        while first.kind == "operation":
            first = first.arguments[0]
        is_touching = (first.line, first.column) == (operator.line, operator.end_column)
        if operator == "−" or (is_touching and first.text.startswith(("-", "+"))):
            return term._replace(not_prolog="Prolog needs a plain sign, with a space before the next one")
        return term

    def negative(self, sign: Token, operand: Term) -> Term:
        return _node("operation", "*", [_atomic(sign)._replace(kind="number", text="-1"), operand])

    def negation(self, keyword: Token, operand: Term) -> Term:
        return _node("compound", "not", [operand], keyword)._replace(not_prolog="in Prolog, write not(...)")

    def compound(self, functor: Token, bracket: Token, *parts: Part) -> Term:
        """Return the term `functor(...)`, marked if it is spelt in a way that only table text allows."""
        term = _node("compound", values.name(_atomic(functor), prolog=False), parts, functor)
        if functor.end_pos != bracket.start_pos:
            return term._replace(not_prolog=f"Prolog allows no space between {term} and its bracket")
        if _atomic(functor).is_variable or functor[0] == '"':
            return term._replace(not_prolog=f"in Prolog, the name of {term} takes single quotes")
        return term


class _WithinBrackets(PostLex):
    """Drops the line ends that lie inside brackets, and refuses brackets that are nested too deeply.

    The depth is checked here, because brackets that only group make no term whose depth could be checked.
    """

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        """Yield the lexer's tokens to the parser, without the line ends that lie inside brackets."""
        depth = 0
        for token in stream:
            if token.type in ("LPAR", "LSQB"):
                depth += 1
            elif token.type in ("RPAR", "RSQB"):
                depth -= 1
            if depth > MAX_NESTING:
                raise _atomic(token).error(f"brackets are nested more than {MAX_NESTING} deep")
            if token.type != "_NEWLINE" or depth <= 0:
                yield token


@cache
def _parser(start: str) -> Lark:
    """Return the parser for one of the grammar's start rules."""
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
    """Return the statements of a "table", or the term of a "lone_condition" or a "fact", as `start` says."""
    try:
        return _parser(start).parse(text)
    except UnexpectedInput as error:
        raise _explained(error, text, _parser(start)) from None


def parse_clause(text: str, line: int = 1, column: int = 1) -> Term:
    """Parse one Prolog fact without its final full stop, which starts at that place in its file."""
    try:
        term = parse(text, "fact")
    except ParseError as error:
        # Places count from the start of the fact, and only its first line starts partway along a line.
        shift = column - 1 if error.line == 1 else 0
        raise ParseError(error.cause, error.line + line - 1, error.column + shift) from None
    return _moved(term, line - 1, column - 1)


def _moved(term: Term, lines: int, columns: int) -> Term:
    """Return a term with all its places moved down, and those on its first line also moved to the right."""
    arguments = tuple(_moved(argument, lines, columns) for argument in term.arguments)
    column = term.column + (columns if term.line == 1 else 0)
    return Term(term.kind, term.text, arguments, term.line + lines, column, term.depth, term.not_prolog)


def _explained(error: Any, text: str, parser: Lark) -> ParseError:
    """Return Lark's error as one that names the likely mistake, or else says what was expected there."""
    offset, complaint = _failure(error, text)

    # In "50%)" the percent sign starts a comment, which hides the bracket. Parsing then fails further on.
    search_start = max(0, offset - 2 * _CONTEXT)
    if percentage := re.search(r"[0-9](%)\).*\s*\Z", text[search_start:offset]):
        cause = "% starts a comment; write a percentage as a bare number"
        return _error_at(cause, text, search_start + percentage.start(1))

    # These are the line up to the failure, and the rest of it without any comment.
    before = text[text.rfind("\n", 0, offset) + 1 : offset][-_CONTEXT:]
    after = text[offset : offset + _CONTEXT].partition("\n")[0].partition(" %")[0]
    for pattern, cause in _COMMON_MISTAKES.items():
        if re.search(pattern, f"{before}¦{after}"):
            return _error_at(cause, text, offset)

    expected = _expected(error, parser)
    unknown_word = _unknown_word(text[:offset].rstrip()) if expected == "'('" else None
    return unknown_word or _error_at(f"{complaint}; expected {expected}", text, offset)


def _failure(error: Any, text: str) -> tuple[int, str]:
    """Return the offset in the text at which parsing failed, and words for what stands there."""
    token = None if isinstance(error, UnexpectedCharacters) else error.token
    if token is not None and token.type == "$END":
        return len(text.rstrip()), "the text ends too soon"
    offset = error.pos_in_stream
    if token is not None and token.type in ("_OR", "_AND", "_THEN", "_ELSE"):
        # These tokens start with the white space and comments before them, and only their last word counts.
        offset += len(token) - len(re.split(r"\s", token)[-1])
    # After any spaces, this is a word or a number such as -1.5, or else one character, or the end.
    word = re.match(r"[^\S\n]*([-+−]?[\w.]{1,40}|[\s\S]|$)", text[offset:])
    assert word is not None
    return offset, "unexpected end of the line" if word[1] == "\n" else f"unexpected {word[1]!r}"


def _expected(error: Any, parser: Lark) -> str:
    """Return words for the terminals that could have come where parsing failed."""
    allowed = error.allowed if isinstance(error, UnexpectedCharacters) else error.accepts or error.expected
    words = {
        _TERMINAL_WORDS[name] if name in _TERMINAL_WORDS else repr(parser.get_terminal(name).pattern.value)
        for name in allowed
    }
    return " or ".join(sorted(words - {""})) if len(words) <= _MOST_EXPECTED else "a literal or a declaration"


def _error_at(cause: str, text: str, offset: int) -> ParseError:
    return ParseError(cause, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def _unknown_word(before: str) -> ParseError | None:
    """Return an error about the last word of `before`, after which a bracket was expected, if it is unknown.

    To the grammar, a mistyped keyword and a named condition without its `(E)` both look like a predicate
    that lacks its bracket.

    A word that is alone on its line is taken for a keyword, and any other for a named condition. It returns
    None if the word is known, or if there is none.
    """
    line = before.rpartition("\n")[2]
    word = re.search(r"\w{1,40}$", line[-40:])  # the word that ends the line, as hot in `leak :- hot`
    if not word or word[0] in (*_KEYWORDS, *PREDICATES, "if", "then", "else", "not"):
        return None
    cause = f"a named condition is used as {word[0]}(E)"
    if line.strip() == word[0]:
        hint = suggestion(word[0], _KEYWORDS)
        has_near_keyword = hint.endswith("?")
        if not has_near_keyword:
            hint = f"a table starts with the word Literal, and {cause}"
        cause = f"unknown declaration {word[0]!r}; {hint}"
    return _error_at(cause, before, len(before) - len(word[0]))
