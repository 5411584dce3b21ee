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
# The names of hidden files, and of those that tell about the data and hold none.
_NO_DATA = re.compile(r"[.~]|(read_?me|licen[cs]e|copying|notice|citation|changelog)(\.|$)", re.IGNORECASE)


def find_files(sources: Iterable[FilePath], but: FilePath | None = None) -> dict[str, Path]:
    """The files that some files, folders and patterns stand for, by short names that tell them apart.

    A file that is named twice comes once. A folder or a pattern does not yield the file `but`, so that a list
    of events may lie among the logs.
    """
    paths: dict[Path, Path] = {}
    for source in map(Path, sources):
        files = _files_of(source, but)
        if not files:
            raise DataError(f"{source}: there are no data files, which end in {', '.join(_IN_FOLDERS)}")
        paths |= {path.resolve(): path for path in files}
    if not paths:
        raise DataError("the list of files is empty")
    return dict(zip(_names(list(paths.values())), paths.values(), strict=True))


def _files_of(source: Path, but: FilePath | None) -> list[Path]:
    """The file itself, or in natural order the data files of a folder or a pattern."""
    is_pattern = not source.exists() and re.search(r"[*?[]", str(source))
    if not is_pattern and not source.is_dir():
        source.stat()  # raises for a file that is absent
        return [source]
    matches = map(Path, glob.glob(str(source), recursive=True)) if is_pattern else [source]  # noqa: PTH207
    files = sorted((path for match in matches for path in _data_files(match)), key=_natural_order)
    return [path for path in files if but is None or path.resolve() != Path(but).resolve()]


def _data_files(path: Path) -> list[Path]:
    """The file itself, or the data files in a folder and its subfolders.

    Names that match `_NO_DATA` are left out. Within a folder, only the known extensions count, and links to
    folders are not followed.
    """
    if not path.is_dir():
        return [] if _NO_DATA.match(path.name) else [path]
    files = []
    for entry in path.iterdir():
        is_subfolder = entry.is_dir() and not entry.is_symlink()
        if not _NO_DATA.match(entry.name) and (is_subfolder or entry.suffix.lower() in _IN_FOLDERS):
            files += _data_files(entry)
    return files


def _natural_order(path: Path) -> list[str]:
    """A key by which run_2 sorts before run_10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def _names(paths: list[Path]) -> list[str]:
    """A name for each file, in the shortest of three forms that tells all the files apart.

    The forms are "run", "monday/run" and "monday/run.csv". The folders that all files share are left out.
    """
    absolute = [type(path)(os.path.normpath(path.absolute())) for path in paths]
    levels = zip(*(path.parent.parts for path in absolute), strict=False)
    n_shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))  # 0, on two drives
    relative = [type(path)(*path.parts[n_shared:]) for path in absolute]
    stems = [path.stem for path in relative]
    with_folders = [path.with_suffix("").as_posix() for path in relative]
    for names in (stems, with_folders):
        if len(set(names)) == len(paths):
            return names
    return [path.as_posix() for path in relative]
