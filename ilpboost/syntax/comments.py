"""Comments in either text form: which statement each belongs to, and how it is written again.

Only an *anchor* can have a comment. The anchors are the statements, the nodes of a tree, and the alternatives
after the first that a rule joins with `;`.

The two forms are table text and Prolog. A `Term` is a parsed piece of either, with its `line`, its functor as
`text`, and its `arguments`. A `Comment` has the lines `above` an anchor and the text `beside` it, or None.
Adding two comments joins them, and merges in the comments of a rule's alternatives.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ilpboost.model.comments import NO_COMMENT, Comment
from ilpboost.syntax.terms import Term

# A name in quotes is matched whole, so that nothing within it is taken for syntax.
QUOTED = r"""'(?:[^'\\\n]|\\x[0-9a-fA-F]+\\|\\[0-7]+\\|\\[\s\S])*+'|"(?:[^"\\\n]|\\.)*+\""""
# Besides, this matches `% text` as the group `line`, and `/* text */` as `block`.
_QUOTED_OR_COMMENT = re.compile(QUOTED + r"|%[ ]?(?P<line>.*)|/\*(?P<block>[\s\S]*?)\*/")


class Comments:
    """The comments of a text, each given to the anchor that it belongs to.

    A comment on a line of its own belongs to what follows it, unless it stands inside a statement. Any other
    comment belongs to what it follows.
    """

    def __init__(self, text: str, statements: Sequence[Term]) -> None:
        """Find the comments in the text, and file each under the line of its anchor among the statements."""
        self._anchor_lines = sorted({anchor.line for term in statements for anchor in _anchors(term)})
        self._code_lines = sorted({line for term in statements for line in _lines(term)})
        # These go by the anchor's line. None stands for the end of the text.
        above: dict[int | None, list[str]] = {}
        beside: dict[int | None, list[str]] = {}
        for line, words, follows_code in _located_comments(text):
            previous = self._anchor_at_or_before(line)
            if previous is not None and (previous == line or follows_code):
                beside.setdefault(previous, []).append(words)
            else:
                above.setdefault(self._anchor_for_lone_comment(line), []).append(words)
        self._by_line = {
            line: Comment(above.get(line, ()), "; ".join(beside[line]) if line in beside else None)
            for line in above | beside
        }

    def _anchor_at_or_before(self, line: int) -> int | None:
        n_earlier = bisect_right(self._anchor_lines, line)
        return self._anchor_lines[n_earlier - 1] if n_earlier else None

    def _anchor_for_lone_comment(self, line: int) -> int | None:
        """Return the anchor in which the next code lies. That starts earlier if the comment is inside it."""
        n_earlier = bisect_right(self._code_lines, line)
        if n_earlier == len(self._code_lines):
            return None
        return self._anchor_at_or_before(self._code_lines[n_earlier])

    def take(self, term: Term) -> Comment:
        """Return the comment of an anchor, and forget it. So of several on one line, the first gets it."""
        return self._by_line.pop(term.line, NO_COMMENT)

    def rest(self) -> Comment:
        """Return what follows the last statement, with whatever has not been taken."""
        return sum(self._by_line.values(), NO_COMMENT)


class _LocatedComment(NamedTuple):
    line: int
    words: str
    follows_code: bool


def _located_comments(text: str) -> Iterator[_LocatedComment]:
    """Yield each comment with its line, and with whether anything stands before it on that line."""
    line = 1
    counted_to = 0  # Line ends are counted from the last comment on, so that the text is scanned only once.
    for match in _QUOTED_OR_COMMENT.finditer(text):
        if match.lastgroup is None:  # It is a name in quotes, and no comment.
            continue
        line += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        words = match["line"] if match.lastgroup == "line" else match["block"].strip()
        line_start = text.rfind("\n", 0, match.start()) + 1
        yield _LocatedComment(line, words, bool(text[line_start : match.start()].strip()))


def comment_lines(text: str) -> Iterator[str]:
    """Yield each line of comment in any text, whether or not it is a model."""
    for match in _QUOTED_OR_COMMENT.finditer(text):
        words = match["line"] or match["block"] or ""
        yield from filter(None, map(str.strip, words.splitlines()))


def _lines(term: Term) -> set[int]:
    """Return the lines on which a term or any of its parts starts."""
    return {term.line}.union(*map(_lines, term.arguments))


def _anchors(term: Term) -> Iterator[Term]:
    """Yield a statement, and the anchors within it."""
    yield term
    for part in term.arguments:
        if part.is_compound("split"):
            yield from _anchors(part)
        elif term.text in ("rule", "clause", "clear"):
            yield from part.alternatives()[1:]  # The first shares the statement's own comment.


def commented(line: str, comment: Comment, indent: str = "") -> Iterator[str]:
    """Yield the lines that write a line of a model, which may be empty, with its comment."""
    comment += NO_COMMENT  # A sum takes in the comments of any alternatives.
    yield from (indent + comment_text(text) for text in comment.above)
    if comment.beside is not None:
        beside = comment_text(comment.beside)
        yield f"{indent}{line}  {beside}" if line else beside
    elif line:
        yield indent + line


def comment_text(text: str) -> str:
    # The second space keeps a comment from passing for one of the markers around the Prolog runtime.
    opening = "%  " if text.startswith("---- ilpboost") else "% "
    return (opening + text).rstrip()
