"""A Prolog model is replaced without force if any release wrote it, and nobody has edited its runtime."""

import re

import pytest
from samples import ROOT, SIGN

from ilpboost import IlpboostError, RuleSet
from ilpboost.syntax import prolog_file
from ilpboost.syntax.prolog_file import RUNTIME_BEGIN, RUNTIME_END

NEW = RuleSet.from_table(SIGN)
# What release 0.2.0 wrote for a module, in place of the lines that a plain file has.
MODULE_HEADER = """\
:- module(m, [m_classify/2, m_scores/2, m_proba/2, m_explain/2, m_early/2, m_final/2,
    m_window_at/3, m_events/2, m_truth/2, m_holds/1, m_load/1]).
"""
MODULE_HOME = """\
% Home is where the user's series/3 and reading/4 are found: the module that asks.
:- module_transparent(m__caller/1).
:- prolog_load_context(module, Own), module_property(Own, exports(Goals)), module_transparent(Goals).

m__caller(Home) :- context_module(Home).

m__qualified(Home, Goal, Home:Goal).
"""


def written(kind, name="m"):
    if kind.startswith("present"):
        return NEW.to_prolog(name, module=kind.endswith("module"))
    text = (ROOT / f"tests/saved/{kind.split()[0]}.pl").read_text(encoding="utf-8")
    text = re.sub(r"\bpump_" if kind == "format1" else r"\bformat2_", "m_", text)
    if kind.endswith("module"):
        text = text.replace(":- if(", f"{MODULE_HEADER}:- if(", 1)
        text = re.sub(r"(?s)% Home is where the user's.*?Goal, Goal\)\.\n", MODULE_HOME, text, count=1)
    return re.sub(r"\bm(?=_|, \[m_)", name, text)


def replace(text, tmp_path):
    """By a model that keeps the comments of the old one."""
    (path := tmp_path / "m.pl").write_text(text, encoding="utf-8")
    RuleSet.from_prolog(text).save(path, "other")
    return RuleSet.load(path).name


KINDS = ["format1", "format2", "format2 module", "present", "present module"]


@pytest.mark.parametrize("name", ["m", "pump", "current", "atom", "rising", "ilpboost", "a__long_name" * 4])
@pytest.mark.parametrize("kind", KINDS)
def test_an_unedited_file_is_replaced(kind, name, tmp_path):
    assert replace(written(kind, name), tmp_path) == "other"


def test_a_file_is_replaced_after_the_runtime_has_changed(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(prolog_file, "source", lambda name, *parts: f"{name}__of_another_release.\n")
        text = written("present")
    assert "m__of_another_release" in text and replace(text.replace("\n", " \r\n"), tmp_path) == "other"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (RUNTIME_END, f"m_alarm(pump).\n{RUNTIME_END}"),
        (RUNTIME_END, f"% Approved in March\n{RUNTIME_END}"),
        (RUNTIME_BEGIN, f"{RUNTIME_BEGIN}\n:- use_module(plant)."),
        (" =< ", " < "),
        ("type_error", "domain_error"),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_an_edit_of_the_runtime_is_never_lost(kind, old, new, tmp_path):
    text = written(kind).replace(old, new, 1)
    with pytest.raises(IlpboostError, match="a model whose runtime was edited"):
        replace(text, tmp_path)
    assert (tmp_path / "m.pl").read_text(encoding="utf-8") == text


def test_clauses_that_format_2_wrote_as_weights_open_as_clauses():
    old = """
m_format(2).
m_classes([leak, worn, ok]).
m_variables([x]).
m_probabilities(softmax).
m_bias([0.0, 0.0, 50.0]).
m_rule(E, (point_le(E, x, 0, 1.0) ; point_le(E, x, 1, 1.0)), [200.0, 0.0, 0.0], [0.0, 0.0, 0.0]).
m_rule(E, point_le(E, x, 2, 1.0), [0.0, 100.0, 0.0], [0.0, 0.0, 0.0]).
"""
    clauses = "".join(f"{c} :- point_le(E, x, {n}, 1).\n" for n, c in enumerate(["leak", "leak", "worn"]))
    assert RuleSet.from_prolog(old) == RuleSet.from_table(f"{clauses}otherwise ok")
    assert not RuleSet.from_prolog(old.replace("100.0", "90.0")).clauses


def test_a_learners_tally_is_no_comment_of_the_users(tmp_path):
    text = "hot :- point_le(E, x, 0, 1).  % {}right on {} and wrong on 2 in training\notherwise ok"
    for count in (40, 50):
        RuleSet.from_table(text.format("", count)).save(tmp_path / "m.rules")
    RuleSet.from_table(text.format("mine; ", 50)).save(tmp_path / "m.rules")
    with pytest.raises(IlpboostError, match="the comment 'mine'"):
        RuleSet.from_table(text.format("", 60)).save(tmp_path / "m.rules")


def test_rules_that_were_written_by_hand_are_replaced_only_by_a_model_that_keeps_them(tmp_path):
    (path := tmp_path / "m.rules").write_text(
        "step 60\nwindow 9\nhot :- point_le(E, x, now-1min, 1).\notherwise ok"
    )
    with pytest.raises(IlpboostError, match="rules that were written by hand"):
        RuleSet([0, 1]).save(path)
    RuleSet.load(path).replace(confirm=3).save(path)
    assert RuleSet.load(path).confirm == 3
