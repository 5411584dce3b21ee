"""Guards against overwriting what a user wrote.

Models, facts and a user's own clauses all end in .pl, so a file is replaced only if ilpboost wrote all of it,
or if the new text keeps the rest. Anything else in it is *foreign*.
"""

import re
from collections.abc import Callable
from pathlib import Path

from ilpboost.errors import IlpboostError, ModelError
from ilpboost.files import FilePath, check_writable, read_text, write_text
from ilpboost.model.comments import digest_of
from ilpboost.model.firing import TALLY
from ilpboost.model.model import Model, conditions_of
from ilpboost.sizes import MAX_MODEL_BYTES
from ilpboost.syntax.comments import comment_lines
from ilpboost.syntax.prolog_file import FORMAT_1_COMMENTS, is_unedited, read_clauses, without_runtime
from ilpboost.syntax.prolog_text import split_clauses
from ilpboost.syntax.table_text import read_table


def write_model(path: FilePath, text: str, force: bool = False) -> None:
    check_model_target(path, text, force)
    write_text(path, text, force)


def check_model_target(path: FilePath, text: str, force: bool) -> None:
    """Refuse to lose anything of the user's by writing a model. `text` has the comments that it keeps."""
    is_prolog = Path(path).suffix.lower() == ".pl"

    def foreign(old: str) -> str | None:
        users_part = _foreign_in_prolog(old) if is_prolog else _foreign_in_table(old, text)
        if users_part:
            return users_part
        if is_prolog:
            old = FORMAT_1_COMMENTS.sub("", without_runtime(old)[0])
        lost = [comment for comment in _users_comments(old) if comment not in text]
        return f"the comment {lost[0][:40]!r}" if lost else None

    check_target(path, "a model", foreign, MAX_MODEL_BYTES, force)


def _users_comments(model_text: str) -> list[str]:
    """Return the lines of comment in a model that no learner wrote.

    A clause's tally is known by its fixed form. A learner that writes free text records a digest of all the
    comments, which stops matching as soon as one is edited.
    """
    if digest_of(comment_lines(model_text)) in model_text:
        return []
    return list(comment_lines(re.sub(TALLY, "", model_text)))


def check_target(
    path: FilePath, what: str, foreign: Callable[[str], str | None], max_bytes: int, force: bool
) -> None:
    """Refuse to write over a file that holds anything foreign, unless `force` is given.

    Args:
        what: What is to be written, for the message, such as "a model".
        foreign: Given the text of the existing file, it returns words for what is foreign in it, or None.
        max_bytes: A larger file cannot be one of this kind.
    """
    check_writable(path, force)
    if force or not Path(path).exists():
        return
    try:
        old = read_text(path, max_bytes)
        loss = foreign(old) if old.strip() else None
    except IlpboostError:
        loss = "a file of another kind"
    if loss:
        raise IlpboostError(
            f"{path}: {what} would overwrite {loss}; choose another name, or pass `force=True`"
        )


def _foreign_in_table(old: str, new: str) -> str | None:
    """Return words for what would be lost of a file of table text, other than comments, or None.

    ilpboost always writes a `format` line. A file with none was written by hand, and may be replaced only if
    all its conditions are in the new text.
    """
    try:
        parts = read_table(old, sketch=True)
    except ModelError:
        return "text that is not a model"
    if re.search(r"(?m)^format ", old) or old.strip() in new:
        return None
    now = parts["window"] - 1 if parts["window"] else None
    is_kept = all(condition.text(now=now) in new for condition in conditions_of(parts["rules"]))
    return None if is_kept else "rules that were written by hand"


def _foreign_in_prolog(old: str) -> str | None:
    """Return words for what ilpboost did not write in a Prolog file, other than comments, or None."""
    try:
        name = str(Model(**read_clauses(old)).name)
    except ModelError:
        return "clauses that are not those of a model"
    facts, runtime = without_runtime(old)
    if not runtime:
        return "a model that was written by hand"
    last_runtime_line, _ = runtime[-1]
    if any(clause.line > last_runtime_line for clause in split_clauses(facts)):
        return "a clause that was added at the end of a model"
    return None if all(is_unedited(part, name) for _, part in runtime) else "a model whose runtime was edited"
