"""Models, facts and a user's own clauses all end in .pl, so a file is replaced only if we wrote all of it."""

import re
from collections.abc import Callable
from pathlib import Path

from ilpboost.errors import IlpboostError, ModelError
from ilpboost.files import FilePath, check_writable, read_text, write_text
from ilpboost.limits import MAX_MODEL_BYTES
from ilpboost.model.model import Model
from ilpboost.syntax.comments import comment_lines
from ilpboost.syntax.prolog_file import (
    FORMAT_1_COMMENTS,
    RUNTIME_BEGIN,
    RUNTIME_END,
    prolog_text,
    read_clauses,
)
from ilpboost.syntax.prolog_text import split_clauses
from ilpboost.syntax.table_text import read_table

_RUNTIME = re.compile(rf"^{RUNTIME_BEGIN}$.*?^{RUNTIME_END}$", re.MULTILINE | re.DOTALL)


def write_model(path: FilePath, text: str, force: bool = False) -> None:
    check_model_target(path, text, force)
    write_text(path, text, force)


def check_model_target(path: FilePath, text: str, force: bool) -> None:
    """Refuse to lose anything of the user's by writing a model. `text` has the comments that it keeps."""
    is_prolog = Path(path).suffix.lower() == ".pl"

    def foreign(old: str) -> str | None:
        found = _beside_a_model(old) if is_prolog else _beside_a_table(old)
        own = FORMAT_1_COMMENTS.sub("", _RUNTIME.sub("", old))
        lost = (each for each in comment_lines(own) if each not in text)
        return found or next((f"the comment {comment[:40]!r}" for comment in lost), None)

    check_target(path, "a model", foreign, MAX_MODEL_BYTES, force)


def check_target(
    path: FilePath, what: str, foreign: Callable[[str], str | None], max_bytes: int, force: bool
) -> None:
    """`foreign` tells, from the text of an existing file, what in it we would not have written."""
    check_writable(path, force)
    if force or not Path(path).exists():
        return
    try:
        old = read_text(path, max_bytes)
        found = foreign(old) if old.strip() else None
    except IlpboostError:
        found = "a file of another kind"
    if found:
        raise IlpboostError(
            f"{path}: {what} would overwrite {found}; choose another name, or pass `force=True`"
        )


def _beside_a_table(old: str) -> str | None:
    try:
        read_table(old, sketch=True)
    except ModelError:
        return "text that is not a model"
    return None


def _beside_a_model(old: str) -> str | None:
    runtimes = list(_RUNTIME.finditer(old))
    try:
        model = Model(**read_clauses(old))
    except ModelError:
        return "clauses that are not those of a model"
    if not runtimes:
        return "a model that was written by hand"
    if any(split_clauses(old[runtimes[-1].end() :])):
        return "a clause that was added at the end of a model"
    name = str(model.name)
    if re.search(rf"^{name}_format\(1\)", old, re.MULTILINE):  # whose runtime we no longer carry
        clauses = (clause.text for runtime in runtimes for clause in split_clauses(runtime[0]))
        is_ours = all(clause.startswith((f"{name}_", ":-")) for clause in clauses)
    else:
        ours = prolog_text(model, name) + prolog_text(model, name, module=True)
        is_ours = all(runtime[0] in ours for runtime in runtimes)
    return None if is_ours else "a model whose runtime was changed, or is of another version"
