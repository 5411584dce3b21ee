"""Scratch databases, in which `convert --check` runs an exported query.

Each is empty at first and gone afterwards, so no database of the user's is ever touched.
"""

import importlib
import os
import shlex
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from ilpboost.export.dialects import DIALECTS, Dialect, table_parts
from ilpboost.export.engines import EngineError, MissingEngineError, run_program

_COLUMN_TYPES = {"M": "TIMESTAMP", "f": "DOUBLE PRECISION"}  # by numpy's kind of dtype; any other is TEXT
_POSTGRES_PORT = "5432"  # It only names the socket's file, since the server listens on no network.
_POSTGRES_USER = "ilpboost"
# Only the owner can enter the temporary folder that holds the socket, so the server needs no password.
_INITDB_FLAGS = (
    f"--username={_POSTGRES_USER}",
    "--auth=trust",
    "--encoding=UTF8",
    "--no-locale",
    "--no-sync",
)
_POSTGRES_SETTINGS = "-c listen_addresses= -c fsync=off -c jit=off"


class Database:
    """A connection to a scratch database. Its `dialect` puts names in the quotes that the database takes."""

    def __init__(self, connection: Any, dialect: Dialect) -> None:
        self.connection = connection
        self.dialect = dialect

    def load(self, table: str, frame: pd.DataFrame) -> None:
        """Put a frame of times, numbers and text into a table, which replaces any of that name.

        For a name such as plant.readings, the schema is made too.
        """
        *schemas, _ = table_parts(table)
        for schema in schemas:
            self._make_schema(self.dialect.identifier(schema))
        quoted = self.dialect.table(table)
        types = [_COLUMN_TYPES.get(frame[name].dtype.kind, "TEXT") for name in frame]
        columns = [f"{self.dialect.identifier(name)} {kind}" for name, kind in zip(frame, types, strict=True)]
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
        # The columns go by their places, since DuckDB would change some of their names.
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
        """In SQLite a schema is another database, which is attached under that name."""
        attached = [self.dialect.identifier(name) for _, name, _ in self.rows("PRAGMA database_list")]
        if schema not in attached:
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
        with _as_engine_errors(sqlite3.Error), closing(sqlite3.connect(":memory:")) as connection:
            yield _SQLite(connection, dialect)
    elif dialect_name == "duckdb":
        duckdb = _library("duckdb", "duckdb")
        settings = {"autoinstall_known_extensions": False}  # A check downloads nothing.
        with _as_engine_errors(duckdb.Error), duckdb.connect(":memory:", config=settings) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield _DuckDB(connection, dialect)
    else:
        psycopg = _library("psycopg", "'psycopg[binary]'")
        with (
            _as_engine_errors(psycopg.Error),
            _postgres_server() as address,
            psycopg.connect(**address, autocommit=True) as connection,
        ):
            yield _Postgres(connection, dialect)


@contextmanager
def _postgres_server() -> Iterator[dict[str, str]]:
    """Run PostgreSQL in a temporary folder, and give the keywords that connect to its socket there."""
    programs = _postgres_programs()
    is_root = os.name == "posix" and os.geteuid() == 0
    user = "nobody" if is_root else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run_program([programs / "initdb", "--pgdata=data", *_INITDB_FLAGS], folder, user=user)
        pg_ctl: list[str | Path] = [programs / "pg_ctl", "--pgdata=data", "--wait"]
        options = f"-k {shlex.quote(folder)} -p {_POSTGRES_PORT} {_POSTGRES_SETTINGS}"
        # Even the blank keyword is given, lest one from the environment lead to another server.
        address = {"host": folder, "hostaddr": "", "port": _POSTGRES_PORT}
        try:
            run_program([*pg_ctl, "--log=log", f"--options={options}", "start"], folder, user=user)
            yield address | {"user": _POSTGRES_USER, "dbname": "postgres"}
        finally:
            has_started = Path(folder, "data", "postmaster.pid").exists()
            if has_started:
                run_program([*pg_ctl, "--mode=immediate", "stop"], folder, user=user)


def _postgres_programs() -> Path:
    """Return the folder of the server's programs. Debian keeps it off the PATH, with one for each version."""
    in_debian = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    initdb = shutil.which("initdb") or in_debian
    if initdb is None:
        raise MissingEngineError(
            "PostgreSQL's server is not installed; on Debian or Ubuntu: apt install postgresql"
        )
    return Path(initdb).resolve().parent


def _library(module: str, package: str) -> Any:
    """Import a module, or say which package to install for it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingEngineError(
            f"running this query takes the package {module}: pip install {package}"
        ) from None


@contextmanager
def _as_engine_errors(kind: type[Exception]) -> Iterator[None]:
    """Turn a database's errors of this kind into ours, which the command line shows in one line."""
    try:
        yield
    except kind as error:
        first_line, _, _ = str(error).partition("\n")
        raise EngineError(f"the database refused the query: {first_line}") from error


def _plain_rows(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Return the rows as Python's own values, with times as text and None for a gap."""
    columns = (frame[name].astype(str) if frame[name].dtype.kind == "M" else frame[name] for name in frame)
    return zip(*(column.astype(object).where(column.notna(), None) for column in columns), strict=True)
