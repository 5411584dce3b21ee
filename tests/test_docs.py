"""Each page's python and console blocks run, in order, in a scratch folder that holds the examples.

Output that a console block shows is compared, as is a text block after the line `<!-- output -->`, which
holds what the python block before it prints. A line of `...` stands for any lines, and `...` for any text.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])
BLOCK = re.compile(r"^(?:<!-- (?:file: (\S+)|(output)) -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The fixture that each outside program needs, and the sign that a block uses that program.
PROGRAMS = {
    "swipl": r"swipl|PrologEngine|engine prolog",
    "gprolog": "gprolog",
    "gcc": r"\bgcc |\.c --check",
    "psql": r"psql|postgres --check",
    "mosquitto": "mosquitto_",
}


def shell(command):
    """What a terminal would show."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        ["bash", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env=os.environ | {"PATH": path},
        check=False,
    )
    assert result.returncode == 0 and "Warning" not in result.stdout, f"{command}\n{result.stdout}"
    return result.stdout


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def is_shown(shown, printed):
    """Whether a page's output is the real one. Lines of progress come only on a slow machine."""
    lines = [
        line.rstrip() for line in printed.strip("\n").split("\n") if not re.fullmatch(r"[\w -]+: \d+%", line)
    ]
    pattern = "".join(
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.rstrip().split("..."))) + "\n"
        for line in shown.strip("\n").split("\n")
    )
    return bool(re.fullmatch(pattern, "\n".join(lines) + "\n"))


def test_shown_output_may_leave_out_lines_and_text_but_not_differ():
    assert is_shown("a\n...\nd ... f\n", "a\nb\nc\nLearning: 40%\nd e f\n")
    assert not is_shown("a\n", "a\nb\n") and not is_shown("a ...\n", "b c\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_runs_shows_true_output_and_its_links_lead_somewhere(page, scratch, request):
    text, namespace, printed = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, io.StringIO()
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for file, is_output, language, code in BLOCK.findall(text):
        for program, sign in PROGRAMS.items():
            if language in ("python", "console") and re.search(sign, code):
                request.getfixturevalue(program)
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(code, encoding="utf-8")
        elif is_output:
            assert is_shown(code, printed.getvalue()), printed.getvalue()
        elif language == "python":
            with contextlib.redirect_stdout(printed := io.StringIO()):
                exec(compile(code, str(page), "exec"), namespace)
        elif language == "console":
            for step in re.split(r"(?m)^\$ ", code)[1:]:
                command, shown = re.split(r"(?<!\\)\n", step, maxsplit=1)
                output = shell(command)
                assert not shown.strip() or is_shown(shown, output), f"{command}\n{output}"


def test_the_python_api_example(scratch):
    printed = shell("python examples/python_api.py")
    assert float(re.search(r"Test accuracy: (\S+)", printed)[1]) > 0.95
    assert printed.endswith("the same model: True\n")


def test_the_hand_written_example(scratch):
    first, *_, last = map(float, re.findall(r": (0\.\d+)", shell("python examples/hand_written.py")))
    assert 0.75 < first < last


def test_the_chapters_experiment(scratch):
    printed = shell("python examples/chapter/experiment.py --examples 60 --folds 2")
    errors = {line.split()[0]: line.split()[1:] for line in printed.splitlines()[3:]}
    assert list(errors) == ["point", "relative", "region", "all"]
    assert all(len(row) == 10 and float(row[-1].rstrip("%")) < 40 for row in errors.values())
    assert (scratch / "chapter.png").read_bytes().startswith(b"\x89PNG")


def test_the_benchmark_writes_a_row_for_each_set_and_method(scratch):
    for part in ("TRAIN", "TEST"):
        rows = (f"{1 + n % 2}\t{n % 2 + n / 100}\t0.5\t{n / 7}\n" for n in range(20))
        (scratch / f"Tiny_{part}.tsv").write_text("".join(rows))
    shell(
        f"python '{ROOT}/benchmarks/archive.py' . --methods boost-5 tree --seeds 0 --out r.csv --plot r.png"
    )
    rows = [line.split(",")[:4] for line in (scratch / "r.csv").read_text().splitlines()[1:]]
    assert rows == [["Tiny", "boost-5", "0", "1"], ["Tiny", "tree", "0", "1"]]
