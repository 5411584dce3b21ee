"""`watch` as a service: its standard streams may fail, and a signal may end it."""

import csv
import errno
import io
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ilpboost.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs signals and /dev/full")

MODEL = """
step 60
window 2
hold 1
hot :- always(E, heat, above(80), now, now).
clear hot :- always(E, heat, below(70), now, now).
otherwise ok
"""
ROWS = b"time,heat\n10:00,50\n10:01,x\n10:02,50\n10:03,90\n"  # The alarm is in the step that stays open.
WATCH = [sys.executable, "-m", "ilpboost", "watch", "hot.rules"]


@pytest.fixture(autouse=True)
def _model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hot.rules").write_text(MODEL)


def states(output):
    return [row["predicted"] for row in csv.DictReader(output.splitlines())]


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_a_full_or_closed_standard_error_ends_nothing(redirection):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *WATCH]
    done = subprocess.run(command, input=ROWS, stdout=subprocess.PIPE, check=True, timeout=60)
    assert states(done.stdout.decode()) == ["ok", "hot"]


def test_a_standard_error_that_nobody_reads_holds_up_no_alarm():
    unread, full = os.pipe()
    os.set_blocking(full, False)
    with suppress(BlockingIOError):
        while True:
            os.write(full, b"." * 4096)
    os.set_blocking(full, True)
    done = subprocess.run(WATCH, input=ROWS, stdout=subprocess.PIPE, stderr=full, check=True, timeout=60)
    os.close(unread)
    os.close(full)
    assert states(done.stdout.decode()) == ["ok", "hot"]


def test_a_full_standard_output_is_one_error():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            WATCH, input=b"time,heat\n10:00,9\n", stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert (done.returncode, done.stderr.decode().count("\n")) == (2, 1)


@pytest.mark.parametrize(("name", "status"), [("SIGTERM", -15), ("SIGHUP", -1), ("SIGINT", 130)])
def test_a_signal_judges_the_open_step_but_not_a_torn_line(name, status):
    number = getattr(signal, name)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    # A test run in the background may have inherited that the signal is ignored.
    with subprocess.Popen(WATCH, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL), **pipes) as watch:
        watch.stdin.write(ROWS + b"10:04,9")
        watch.stdin.flush()
        first_rows = watch.stdout.readline() + watch.stdout.readline()
        watch.send_signal(number)
        assert watch.wait(timeout=60) == status
        assert states((first_rows + watch.stdout.read()).decode()) == ["ok", "hot"]


class Pieces(io.RawIOBase):
    """An input that gives one piece at each read, or raises it."""

    def __init__(self, pieces):
        self._pieces = iter(pieces)

    def readable(self):
        return True

    def read(self, size):
        piece = next(self._pieces, b"")
        if isinstance(piece, Exception):
            raise piece
        return piece


def watched(monkeypatch, capsys, pieces, *flags):
    """The exit status, the output and the messages. With no pieces, standard input is closed."""
    monkeypatch.setattr(sys, "stdin", pieces and io.TextIOWrapper(io.BufferedReader(Pieces(pieces))))
    with pytest.raises(SystemExit) as stop:
        main(["watch", "hot.rules", *flags])
    return stop.value.code, *capsys.readouterr()


def test_a_read_error_is_a_failure_after_the_open_step_is_judged(monkeypatch, capsys):
    status, output, messages = watched(
        monkeypatch, capsys, [ROWS + b"10:04,9", OSError(errno.EIO, "I/O error")]
    )
    assert (status, states(output)) == (2, ["ok", "hot"])
    assert messages.splitlines()[-1] == "Error: standard input: it cannot be read: I/O error"


def test_a_closed_input_is_one_error(monkeypatch, capsys):
    status, output, messages = watched(monkeypatch, capsys, None)
    assert (status, output, messages.count("\n")) == (2, "", 1) and "closed" in messages


def test_json_has_the_alarms_and_the_numbers_of_the_note(monkeypatch, capsys):
    _, output, _ = watched(monkeypatch, capsys, [ROWS], "--json")
    alarm = json.loads(output.splitlines()[-1])
    assert alarm["alarms"] == ["hot"]
    assert alarm["measurements"] == [
        {"signal": "heat", "value": 90, "low": 80, "high": None, "alarm": "hot", "clause": 1}
    ]


def test_ids_that_come_late_get_a_new_header():
    def objects(minutes, **fields):
        return "".join(json.dumps({"time": f"10:0{minute}", **fields}) + "\n" for minute in minutes).encode()

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(WATCH, **pipes) as watch:
        watch.stdin.write(objects([0, 1], heat=90))
        watch.stdin.flush()
        before = watch.stdout.readline() + watch.stdout.readline()
        after, messages = watch.communicate(
            objects([2, 3], id="a", heat=50) + objects([2, 3], id="b", heat=90)
        )
    assert states(before.decode()) == ["hot"] and b"new header" in messages
    rows = csv.DictReader(after.decode().splitlines())
    assert [(row["id"], row["predicted"]) for row in rows] == [("a", "ok"), ("b", "hot")]
