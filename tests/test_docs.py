"""Each page's python and console blocks run, in order, in a scratch folder that holds the examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def shell(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        ["bash", "-c", command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PATH": path},
        check=False,
    )
    assert result.returncode == 0 and "Warning" not in result.stderr, f"{command}\n{result.stderr}"
    return result.stdout


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_page(page, request):
    """What the page's commands print."""
    namespace, printed = {"__name__": "__main__"}, ""
    for file, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        for program, sign in (("swipl", r"swipl|PrologEngine|engine prolog"), ("gprolog", "gprolog")):
            if language in ("python", "console") and re.search(sign, code):
                request.getfixturevalue(program)
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif language == "console":
            printed += "".join(shell(line[2:]) for line in code.splitlines() if line.startswith("$ "))
    return printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_runs_and_its_links_lead_somewhere(page, scratch, request):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    printed = run_page(page, request)
    if page.parent.name == "pump_alarm":
        alarms = re.findall(r"ALARM in the half hour from 2025-03-13T(\d\d:\d\d)", printed)
        assert alarms == ["11:00", "11:30", "12:00"]
    if page.parent.name == "knowledge_base":
        assert printed.count("lathe: slow_start\nlathe: feeds_drifting(kiln)\n") == 2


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
