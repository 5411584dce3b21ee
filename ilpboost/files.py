"""Reading text within a size limit, and writing files whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ilpboost.errors import IlpboostError

FilePath = str | os.PathLike[str]


def check_size(path: FilePath, max_bytes: int) -> None:
    size = Path(path).stat().st_size
    if size > max_bytes:
        raise IlpboostError(f"{path}: the file has {size:,} bytes, and the limit is {max_bytes:,}")


def read_text(path: FilePath, max_bytes: int) -> str:
    """The text of a UTF-8 file, with plain line ends and no byte order mark."""
    check_size(path, max_bytes)
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise IlpboostError(f"{path}: line {line} is not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A scratch path with the same suffix, which replaces `path` if the block ends without an error."""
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


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
