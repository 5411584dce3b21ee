"""The files that a list, a folder or a pattern stands for, and their names."""

import glob
import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from ilpboost.errors import DataError
from ilpboost.files import FilePath

_TEXT_TABLES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".lvm")
_IN_FOLDERS = (*_TEXT_TABLES, ".xlsx", ".xlsm", ".parquet", ".jsonl", ".ndjson", ".ts", ".arff")
_ABOUT_THE_DATA = re.compile(
    r"[.~]|(read_?me|licen[cs]e|copying|notice|citation|changelog)(\.|$)", re.IGNORECASE
)


def find_files(sources: Iterable[FilePath], but: FilePath | None = None) -> dict[str, Path]:
    """The files, each by a name of its own. A folder or a pattern does not yield `but`."""
    paths: dict[Path, Path] = {}
    for source in map(Path, sources):
        if source.is_dir() or (not source.exists() and re.search(r"[*?[]", str(source))):
            matches = [source] if source.is_dir() else map(Path, glob.glob(str(source), recursive=True))  # noqa: PTH207
            found = sorted((path for match in matches for path in _data_files(match)), key=_in_natural_order)
            found = [path for path in found if but is None or path.resolve() != Path(but).resolve()]
        else:
            source.stat()  # raises for a file that is absent
            found = [source]
        if not found:
            raise DataError(f"{source}: there are no data files, which end in {', '.join(_IN_FOLDERS)}")
        paths |= {path.resolve(): path for path in found}
    if not paths:
        raise DataError("the list of files is empty")
    return dict(zip(_names(list(paths.values())), paths.values(), strict=True))


def _data_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [] if _ABOUT_THE_DATA.match(path.name) else [path]
    inside = (each for each in path.iterdir() if not _ABOUT_THE_DATA.match(each.name))
    kept = (
        each
        for each in inside
        if (each.is_dir() and not each.is_symlink()) or each.suffix.lower() in _IN_FOLDERS
    )
    return [file for each in kept for file in _data_files(each)]


def _in_natural_order(path: Path) -> list[str]:
    """run_2 comes before run_10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def _names(paths: list[Path]) -> list[str]:
    """Without the folders and the extension, unless those tell two files apart."""
    whole = [type(path)(os.path.normpath(path.absolute())) for path in paths]
    levels = zip(*(path.parent.parts for path in whole), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))  # none, on two drives
    within = [type(path)(*path.parts[shared:]) for path in whole]
    choices = ([path.stem for path in within], [path.with_suffix("").as_posix() for path in within])
    return next((names for names in choices if len(set(names)) == len(paths)), [p.as_posix() for p in within])
