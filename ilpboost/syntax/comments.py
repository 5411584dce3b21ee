"""Comments in either text form: which statement each belongs to, and how it is written again."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.syntax.terms import Term

_QUOTE_OR_COMMENT = re.compile(
    r"""'(?:[^'\\\n]|\\x[0-9a-fA-F]+\\|\\[0-7]+\\|\\[\s\S])*+'|"(?:[^"\\\n]|\\.)*+"|"""
    r"%[ ]?(.*)|/\*([\s\S]*?)\*/"
)


class Comments:
    """A comment on a line of its own belongs to what follows it, unless it stands inside a statement.

    Any other comment belongs to what it follows.
    """

    def __init__(self, text: str, statements: Sequence[Term]) -> None:
        lines = sorted({anchor.line for statement in statements for anchor in _anchors(statement)})
        in_use = sorted({line for statement in statements for line in _lines(statement)})
        above: dict[int | None, list[str]] = {}
        beside: dict[int | None, list[str]] = {}
        line, counted = 1, 0
        for found in _QUOTE_OR_COMMENT.finditer(text):
            if found.lastindex is None:
                continue
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            index = bisect_right(lines, line)
            words = found[1] if found[2] is None else found[2].strip()
            if index and (
                lines[index - 1] == line or text[text.rfind("\n", 0, counted) + 1 : counted].strip()
            ):
                beside.setdefault(lines[index - 1], []).append(words)
            else:
                following = in_use[(at := bisect_right(in_use, line)) : at + 1]
                is_within = following and following != lines[index : index + 1]
                above.setdefault(lines[index - 1] if is_within else next(iter(following), None), []).append(
                    words
                )
        self._by_line = {
            line: Comment(above.get(line, ()), "; ".join(beside[line]) if line in beside else None)
            for line in above | beside
        }

    def take(self, term: Term) -> Comment:
        """The comment of a statement, a split or an alternative. The first on a line gets it."""
        return self._by_line.pop(term.line, NO_COMMENT)

    def rest(self) -> Comment:
        """What follows the last statement, and whatever has not been taken."""
        return sum(self._by_line.values(), NO_COMMENT)


def comment_lines(text: str) -> Iterator[str]:
    """Each line of comment in any text, whether or not it is a model."""
    for found in _QUOTE_OR_COMMENT.finditer(text):
        yield from filter(None, map(str.strip, (found[1] or found[2] or "").splitlines()))


def _lines(term: Term) -> set[int]:
    return {term.line}.union(*map(_lines, term.arguments))


def _anchors(term: Term) -> Iterator[Term]:
    yield term
    for part in term.arguments:
        if part.is_compound("split"):
            yield from _anchors(part)
        elif term.text in ("rule", "clause", "clear"):
            yield from part.alternatives()[1:]


def commented(line: str, comment: Comment, indent: str = "") -> Iterator[str]:
    """A line with its comment, and those of any alternatives."""
    comment += NO_COMMENT
    yield from (indent + comment_text(text) for text in comment.above)
    if comment.beside is not None:
        yield f"{indent}{line}  {comment_text(comment.beside)}".lstrip(" " * (not line))
    elif line:
        yield indent + line


def comment_text(text: str) -> str:
    # The second space keeps a comment from passing for one of the markers around the Prolog runtime.
    return f"% {' ' * text.startswith('---- ilpboost')}{text}".rstrip()
