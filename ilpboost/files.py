"""Reading text within a size limit, and writing files whole or not at all."""

import codecs
import errno
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from ilpboost.errors import IlpboostError

FilePath = str | os.PathLike[str]


def check_size(path: FilePath, max_bytes: int) -> None:
    size = Path(path).stat().st_size
    if size > max_bytes:
        raise IlpboostError(f"{path}: the file has {size:,} bytes, and the limit is {max_bytes:,}")


def read_text(path: FilePath, max_bytes: int, encoding: str | None = None) -> str:
    """Return the text of a file of at most `max_bytes`, with each line ending in a plain line feed.

    A byte order mark wins over `encoding`. None is for a file that must be UTF-8, such as a model, so an
    error then says to save it that way, and does not offer `encoding=`.
    """
    check_size(path, max_bytes)
    name = encoding or "UTF-8"
    try:
        text: str
        text, _ = webencodings.decode(Path(path).read_bytes(), text_encoding(name), errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        hint = "save the file as UTF-8" if encoding is None else "`encoding=` names another, such as cp1252"
        raise IlpboostError(f"{path}: line {line} is not {name} text; {hint}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def text_encoding(name: str) -> webencodings.Encoding:
    """The encoding that Python knows by that name."""
    try:
        "".encode(name)  # refuses codecs such as "hex", which give no text
    except (LookupError, ValueError):
        raise IlpboostError(f"`encoding=` takes a name such as cp1252 or utf-16, not {name!r}") from None
    return webencodings.Encoding(name, codecs.lookup(name))


def check_writable(path: FilePath, force: bool | None = None) -> None:
    """Fail now where writing to the path would fail later, so that no long job is done in vain.

    A read-only file is refused unless `force` is true. Pass False where the user has such an option, so that
    the message offers it, and None where they do not.
    """
    target = Path(path).resolve()
    if target.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    if target.exists() and not force and _is_read_only(target):
        hint = "" if force is None else ", or pass `force=True`"
        raise IlpboostError(f"{path}: the file is read-only; choose another name{hint}")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()  # shows that the folder exists and takes new files
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(Path(path).parent)) from None


def _is_read_only(file: Path) -> bool:
    # The mode counts too, since root may write to anything.
    has_write_bit = file.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return not (has_write_bit and os.access(file, os.W_OK))


@contextmanager
def replacing(path: FilePath, force: bool | None = None) -> Iterator[Path]:
    """Give a scratch path to write to, which replaces `path` in one step if the block ends without an error.

    The scratch file has the same suffix, for writers that choose a format by it. `force` is as in
    `check_writable`.
    """
    check_writable(path, force)
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        # The scratch name would mean nothing to the reader of the message.
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: FilePath, text: str, force: bool | None = None) -> None:
    """Write UTF-8 text with plain line ends, whole or not at all."""
    with replacing(path, force) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
