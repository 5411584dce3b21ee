"""Run a goal in a real Prolog process."""

import json
import os
import subprocess

from hypothesis import given, settings

from ilpboost import RuleSet
from ilpboost.spelling import atom, decimal
from ilpboost.syntax.prolog_file import FACTS, prolog_facts

MARK = "@@ "

# Reads cases.pl, in which each model's facts are followed by its questions.
DRIVER = f"""
cases :-
    ( current_prolog_flag(dialect, swi) -> Options = [encoding(utf8)] ; Options = [] ),
    open('cases.pl', read, Stream, Options),
    repeat,
    read(Stream, Term),
    ( Term == end_of_file -> ! ; step(Term) -> fail ; throw(failed(Term)) ).

step(Term) :-
    (   Term = ask(Goal) -> call(Goal)
    ;   Term == next
    ->  forall(member(Name/Arity, [reading/4, m_{", m_".join(FACTS)}]),
               ( functor(Head, Name, Arity), retractall(Head) ))
    ;   assertz(Term)
    ).

% Labels and floats are printed differently by each system, so answers are integers.
place(Item, Items, Place) :- append(Before, [Other|_], Items), Other == Item, !, length(Before, Place).
class_of(Goal, Class, Place) :-
    ( call(Goal) -> m_classes(Classes), place(Class, Classes, Place) ; Place = -1 ).
scaled(Pairs, Factor, Wholes) :- findall(W, ( member(_-X, Pairs), W is round(X * Factor) ), Wholes).
"""


def run(program, files, goal, folder):
    """The lines that `goal` prints with say/1. Any warning, error or failure fails the test."""
    script = folder / "script.pl"
    script.write_text(
        f"say(Term) :- write('{MARK}'), write(Term), nl.\n"
        "error_of(Goal, Name) :- catch((Goal, Name = none), error(Error, _), functor(Error, Name, _)).\n"
        f"main :- catch(({goal}), Error, (write(uncaught(Error)), nl, fail)), say(done).\n",
        encoding="utf-8",
    )
    paths = [str(path) for path in (*files, script)]
    if program.endswith(".mjs"):
        command = ["node", program, "main", *paths]
    elif "swipl" in program:
        loads = ", ".join(f"consult({atom(path)})" for path in paths)
        command = [program, "-f", "none", "-g", f"{loads}, main", "-t", "halt"]
    else:
        consults = [word for path in paths for word in ("--consult-file", path)]
        command = [program, *consults, "--entry-goal", "(main -> halt ; halt)"]
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        cwd=folder,
        env=os.environ | {"LC_ALL": "C"},
    )
    output = result.stdout + result.stderr
    lines = [line.removeprefix(MARK) for line in result.stdout.split("\n") if line.startswith(MARK)]
    chatter = "\n".join(line for line in output.split("\n") if not line.startswith((MARK, "compiling")))
    assert "warning" not in chatter.lower() and lines[-1:] == ["done"], output[-3000:]
    return lines[:-1]


def values(points):
    return (
        "[" + ",".join("missing" if point != point else decimal(point, prolog=True) for point in points) + "]"
    )


def drawn(strategy, count):
    """A fixed batch of cases, so that one Prolog process serves them all."""
    cases = []
    settings(max_examples=count)(given(strategy)(lambda case: cases.append(case)))()
    return cases


def share(program, cases):
    """Trealla, as WebAssembly, is several times slower than the others, so it gets every fourth case."""
    return cases[::4] if program.endswith(".mjs") else cases


def answers(program, cases, folder):
    """What the goals of many cases say, as JSON. A case is a rule set (named m), more facts, and goals."""
    text = "".join(
        f"next.\n{prolog_facts(rules, 'm')}{facts}" + "".join(f"ask(({goal})).\n" for goal in goals)
        for rules, facts, goals in cases
    )
    (folder / "cases.pl").write_text(text, encoding="utf-8")
    (folder / "m.pl").write_text(RuleSet([0]).to_prolog("m"), encoding="utf-8")
    (folder / "driver.pl").write_text(DRIVER)
    return [
        json.loads(line) for line in run(program, [folder / "m.pl", folder / "driver.pl"], "cases", folder)
    ]
