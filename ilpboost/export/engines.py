"""Running other programs for `convert --check`, and running a model in C through a real compiler.

An *engine* is what runs exported code: a C compiler or a database. None is needed to export a model.
"""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ilpboost.arrays import Bools, Floats, Ints
from ilpboost.errors import IlpboostError
from ilpboost.export.c import CFiles
from ilpboost.export.printing import rendered


class EngineError(IlpboostError):
    """A compiler or a database has failed, or has refused the exported code."""


class MissingEngineError(EngineError):
    """A compiler or a database is not installed."""


class CResults(NamedTuple):
    """What a model in C gave at each step of one log.

    Attributes:
        states: Shape (n_steps,): the index of the class, or -1 for no class.
        stands: Shape (n_steps, n_alarms): whether each alarm of the header stood.
    """

    states: Ints
    stands: Bools


def run_c(
    files: CFiles,
    name: str,
    logs: Sequence[Floats],
    header_name: str | None = None,
    flags: Sequence[str] = ("-O1",),
) -> list[CResults]:
    """Compile a model with $CC or cc in a temporary folder, and return its results on each of some logs.

    Args:
        name, header_name: Those with which `c_files` made the files.
        logs: The readings of each machine, of the shape (n_variables, n_steps).
        flags: More arguments for the compiler.
    """
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        raise MissingEngineError(
            f"there is no C compiler {compiler[0]}; install gcc, or name one in the variable CC"
        )
    header_name = header_name or f"{name}.h"
    driver = rendered("driver.c.jinja", name=name, header_name=header_name)
    texts = {header_name: files.header, "model.c": files.source, "driver.c": driver}
    # The driver reads each log as its length and then its rows, and writes a row of integers for each step.
    rows_in = b"".join(np.int64(log.shape[1]).tobytes() + log.T.astype(np.float64).tobytes() for log in logs)
    with tempfile.TemporaryDirectory() as scratch:
        for file_name, text in texts.items():
            Path(scratch, file_name).write_text(text, encoding="utf-8")
        build = [*compiler, "-std=c99", *flags]
        run_program([*build, "-c", "model.c"], scratch)
        try:
            run_program([*build, "driver.c", "model.o", "-lm", "-o", "driver"], scratch)
            run_program([Path(scratch, "driver")], scratch)  # With no logs, it only shows that it starts.
        except (EngineError, OSError) as error:
            raise EngineError(
                f"{compiler[0]} compiles the model, but makes no program that runs on this computer, as a "
                "check needs; set CC to a compiler for this computer, such as gcc"
            ) from error
        rows_out = np.frombuffer(run_program([Path(scratch, "driver")], scratch, rows_in), dtype=np.int32)
    log_ends = np.cumsum([log.shape[1] for log in logs])
    by_log = np.split(rows_out.reshape(log_ends[-1], -1), log_ends[:-1])
    return [CResults(states=rows[:, 0].astype(np.int64), stands=rows[:, 1:] > 0) for rows in by_log]


def run_program(
    command: Sequence[str | Path], folder: str, stdin: bytes = b"", user: str | None = None
) -> bytes:
    """Run a program in a folder, as another user if one is named. Return its output, or raise its error."""
    result = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, user=user, check=False)
    if result.returncode:
        lines = result.stderr.decode(errors="replace").strip().splitlines() or [""]
        complaint = next((line for line in lines if "error" in line.lower()), lines[0])
        raise EngineError(f"{Path(command[0]).name} failed: {complaint}")
    return result.stdout
