"""Writing a model as C or SQL, without losing anything that the user has written."""

from pathlib import Path

from ilpboost.export.c import c_files
from ilpboost.export.printing import is_unedited
from ilpboost.export.sql import sql_query
from ilpboost.files import FilePath, write_text
from ilpboost.model.model import Model
from ilpboost.sizes import MAX_MODEL_BYTES
from ilpboost.syntax.overwriting import check_target


def save_c(model: Model, path: FilePath, name: str, force: bool) -> None:
    """Write the source to a path, and the header beside it. Each public identifier starts with the name."""
    header = header_beside(path)
    files = c_files(model, name, header.name)
    _write({Path(path): files.source, header: files.header}, force)


def save_sql(model: Model, path: FilePath, dialect: str | None, table: str, force: bool) -> None:
    _write({Path(path): sql_query(model, dialect, table)}, force)


def header_beside(source: FilePath) -> Path:
    return Path(source).with_suffix(".h")


def _write(texts: dict[Path, str], force: bool) -> None:
    """Write some files that belong together, but none of them if one may not be replaced.

    Without `force`, a file is replaced only if it is writable, and is empty or an unedited export.
    """
    for path in texts:
        check_target(path, "the export", _edits_in, MAX_MODEL_BYTES, force)
    for path, text in texts.items():
        write_text(path, text, force)


def _edits_in(text: str) -> str | None:
    """Return words for what would be lost with an existing file's text, or None if nothing would."""
    return None if is_unedited(text) else "a file that was written or edited by hand"
