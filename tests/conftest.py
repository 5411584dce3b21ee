import os
import shutil
import socket
import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run on every core
os.environ["COLUMNS"] = "100"  # the commands wrap their sentences to the terminal

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],  # shrinking a rule set through Prolog takes minutes
)
settings.load_profile("seeded")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(program, package):
    hint = f"{program} is not installed; on Debian or Ubuntu: apt install {package}"
    return shutil.which(program) or missing(hint)


@pytest.fixture(scope="session")
def swipl():
    return require("swipl", "swi-prolog-nox")


@pytest.fixture(scope="session")
def gprolog():
    return require("gprolog", "gprolog")


@pytest.fixture(scope="session")
def trealla():
    require("node", "nodejs npm")
    folder = Path(__file__).parent / "trealla"
    if not (folder / "node_modules" / "trealla").exists():
        missing("Trealla Prolog is not installed: npm install --prefix tests/trealla")
    return str(folder / "run.mjs")


@pytest.fixture(scope="session")
def gcc():
    return require("gcc", "gcc")


@pytest.fixture(scope="session")
def arm_gcc():
    return require("arm-none-eabi-gcc", "gcc-arm-none-eabi libnewlib-arm-none-eabi")


@pytest.fixture
def mosquitto(tmp_path, monkeypatch):
    """Starts a broker on loopback, and puts the URL of a topic there into the variable TOPIC."""
    require("mosquitto_sub", "mosquitto-clients")
    program = shutil.which("mosquitto", path="/usr/sbin") or require("mosquitto", "mosquitto")
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        _, port = placeholder.getsockname()
    settings = tmp_path / "mosquitto.conf"
    settings.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type information\nconnection_messages false\n"
    )
    monkeypatch.setenv("TOPIC", f"mqtt://127.0.0.1:{port}/plant/pumps")
    with subprocess.Popen([program, "-c", settings], stderr=subprocess.PIPE, text=True) as broker:
        try:
            assert any("running" in line for line in broker.stderr)
            yield
        finally:
            broker.terminate()


@pytest.fixture
def psql(databases, monkeypatch):
    """Points psql at the scratch server of PostgreSQL, in which it finds an empty database."""
    require("psql", "postgresql-client")
    connection = databases("postgres").connection
    connection.execute("DROP DATABASE IF EXISTS manual")
    connection.execute("CREATE DATABASE manual")
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    server = connection.info
    address = {"PGHOST": server.host, "PGPORT": server.port, "PGUSER": server.user, "PGDATABASE": "manual"}
    for name, value in address.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture(scope="session")
def databases():
    """A function that gives the scratch database of a dialect. Each is started when it is first asked for."""
    from ilpboost.export.databases import scratch_database
    from ilpboost.export.engines import MissingEngineError

    with ExitStack() as started:

        @cache
        def database(dialect):
            try:
                return started.enter_context(scratch_database(dialect))
            except MissingEngineError as error:
                return missing(str(error))

        yield database


@pytest.fixture(params=["duckdb", "postgres", "sqlite"])
def database(request, databases):
    return databases(request.param)
