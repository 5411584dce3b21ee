"""Running exported code on the real thing: a C compiler, or a database that lives only as long as the run.

Nothing here is needed to export a model, and no database of the user's is ever touched.
"""

import importlib
import os
import shlex
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.errors import IlpboostError
from ilpboost.export.c import CFiles
from ilpboost.export.dialects import DIALECTS, Dialect
from ilpboost.export.printing import rendered

_POSTGRES_PORT = "5432"  # It only names the socket's file, since the server listens on no network.


class EngineError(IlpboostError):
    """A compiler or a database has failed, or has refused the exported code."""


class MissingEngineError(EngineError):
    """A compiler or a database is not installed."""


class Followed(NamedTuple):
    """What C gave at each step of a log: the classes (n_steps), and the alarms (n_steps, n_alarms)."""

    states: Ints
    stands: Bools


def run_c(
    files: CFiles,
    name: str,
    logs: Sequence[Floats],
    header_name: str | None = None,
    flags: Sequence[str] = ("-O1",),
) -> list[Followed]:
    """Compile a model with $CC or cc, and run it on some logs, each of the shape (n_variables, n_steps)."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        raise MissingEngineError(
            f"there is no C compiler {compiler[0]}; install gcc, or name one in the variable CC"
        )
    header_name = header_name or f"{name}.h"
    with tempfile.TemporaryDirectory() as scratch:
        driver = rendered("driver.c.jinja", name=name, header_name=header_name)
        for file_name, text in {
            header_name: files.header,
            "model.c": files.source,
            "driver.c": driver,
        }.items():
            Path(scratch, file_name).write_text(text, encoding="utf-8")
        _run([*compiler, "-std=c99", *flags, "model.c", "driver.c", "-lm", "-o", "driver"], scratch)
        given = b"".join(
            np.int64(log.shape[1]).tobytes() + log.T.astype(np.float64).tobytes() for log in logs
        )
        results = np.frombuffer(_run([Path(scratch, "driver")], scratch, given), dtype=np.int32)
    ends = np.cumsum([log.shape[1] for log in logs])
    by_log = np.split(results.reshape(ends[-1], -1), ends[:-1])
    return [Followed(rows[:, 0].astype(np.int64), rows[:, 1:] > 0) for rows in by_log]


class Database:
    """A connection to a scratch database."""

    def __init__(self, connection: Any, dialect: Dialect) -> None:
        self.connection = connection
        self.dialect = dialect

    def load(self, table: str, frame: pd.DataFrame) -> None:
        """Put a frame of times, numbers and text into a table, which replaces any of that name."""
        *schemas, _ = table.split(".")
        for schema in schemas:
            self._make_schema(self.dialect.identifier(schema))
        quoted = self.dialect.table(table)
        types = {"M": "TIMESTAMP", "f": "DOUBLE PRECISION"}
        columns = [
            f"{self.dialect.identifier(name)} {types.get(frame[name].dtype.kind, 'TEXT')}" for name in frame
        ]
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted}")
        self.connection.execute(f"CREATE TABLE {quoted} ({', '.join(columns)})")
        self._insert(quoted, frame)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return list(self.connection.execute(query).fetchall())

    def _make_schema(self, schema: str) -> None:
        self.connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")

    def _insert(self, table: str, frame: pd.DataFrame) -> None:
        raise NotImplementedError


class _DuckDB(Database):
    def _insert(self, table: str, frame: pd.DataFrame) -> None:
        self.connection.register("_frame", frame.set_axis(range(frame.shape[1]), axis=1))
        self.connection.execute(f"INSERT INTO {table} SELECT * FROM _frame")
        self.connection.unregister("_frame")


class _Postgres(Database):
    def _insert(self, table: str, frame: pd.DataFrame) -> None:
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in _plain_rows(frame):
                copy.write_row(row)
        self.connection.execute(f"ANALYZE {table}")


class _SQLite(Database):
    def _make_schema(self, schema: str) -> None:
        if schema not in [self.dialect.identifier(name) for _, name, _ in self.rows("PRAGMA database_list")]:
            self.connection.execute(f"ATTACH ':memory:' AS {schema}")

    def _insert(self, table: str, frame: pd.DataFrame) -> None:
        places = ", ".join("?" * frame.shape[1])
        self.connection.executemany(f"INSERT INTO {table} VALUES ({places})", _plain_rows(frame))
        self.connection.commit()


@contextmanager
def scratch_database(dialect_name: str) -> Iterator[Database]:
    """Give an empty database, which is gone afterwards. For PostgreSQL that starts a private server."""
    dialect = DIALECTS[dialect_name]
    if dialect_name == "sqlite":
        with _told(sqlite3.Error), closing(sqlite3.connect(":memory:")) as connection:
            yield _SQLite(connection, dialect)
    elif dialect_name == "duckdb":
        duckdb = _library("duckdb", "duckdb")
        settings = {"autoinstall_known_extensions": False}
        with _told(duckdb.Error), duckdb.connect(":memory:", config=settings) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield _DuckDB(connection, dialect)
    else:
        psycopg = _library("psycopg", "'psycopg[binary]'")
        with (
            _told(psycopg.Error),
            postgres_server() as address,
            psycopg.connect(**address, autocommit=True) as connection,
        ):
            yield _Postgres(connection, dialect)


@contextmanager
def postgres_server() -> Iterator[dict[str, str]]:
    """Run PostgreSQL in a temporary folder, and give the keywords that connect to its socket there."""
    programs = _postgres_programs()
    user = (
        "nobody" if os.name == "posix" and os.geteuid() == 0 else None
    )  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        control: list[str | Path] = [programs / "pg_ctl", "--pgdata=data", "--wait"]
        creation = [
            "--pgdata=data",
            "--username=ilpboost",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]
        _run([programs / "initdb", *creation], folder, user=user)
        settings = (
            f"-k {shlex.quote(folder)} -p {_POSTGRES_PORT} -c listen_addresses= -c fsync=off -c jit=off"
        )
        try:
            _run([*control, "--log=log", f"--options={settings}", "start"], folder, user=user)
            # Each keyword is given, lest one from the environment lead to another server.
            yield {
                "host": folder,
                "hostaddr": "",
                "port": _POSTGRES_PORT,
                "user": "ilpboost",
                "dbname": "postgres",
            }
        finally:
            if Path(folder, "data", "postmaster.pid").exists():
                _run([*control, "--mode=immediate", "stop"], folder, user=user)


def _postgres_programs() -> Path:
    """Return the folder of the server's programs, which Debian keeps off the PATH."""
    candidates = [
        shutil.which("initdb"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True),
    ]
    initdb = next(filter(None, candidates), None)
    if initdb is None:
        raise MissingEngineError(
            "PostgreSQL's server is not installed; on Debian or Ubuntu: apt install postgresql"
        )
    return Path(initdb).resolve().parent


def _library(module: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingEngineError(
            f"running this query takes the package {module}: pip install {package}"
        ) from None


@contextmanager
def _told(kind: type[Exception]) -> Iterator[None]:
    """Turn a database's error into one that is shown as a message."""
    try:
        yield
    except kind as error:
        first_line, _, _ = str(error).partition("\n")
        raise EngineError(f"the database refused the query: {first_line}") from error


def _plain_rows(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Return the rows as Python's own values, with times as text and None for a gap."""
    columns = (frame[name].astype(str) if frame[name].dtype.kind == "M" else frame[name] for name in frame)
    return zip(*(column.astype(object).where(column.notna(), None) for column in columns), strict=True)


def _run(command: Sequence[str | Path], folder: str, given: bytes = b"", user: str | None = None) -> bytes:
    """Return what a program writes, or raise its complaint."""
    result = subprocess.run(command, cwd=folder, input=given, capture_output=True, user=user, check=False)
    if result.returncode:
        raise EngineError(
            f"{Path(command[0]).name} failed: {result.stderr.decode(errors='replace').strip()[:2000]}"
        )
    return result.stdout
