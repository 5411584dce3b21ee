import contextlib

import pytest
import strategies
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import CLAUSE_FORM, EVERY_FORM, FORMAT_2

from ilpboost import IlpboostError, ParseError, RuleSet, parse_literal
from ilpboost.syntax.prolog_file import RUNTIME_BEGIN, RUNTIME_END, prolog_facts
from ilpboost.syntax.prolog_text import split_clauses

HEAD = "m_classes([a, b]).\nm_variables([x]).\n"
CLAUSES = "".join(prolog_facts(RuleSet.from_table(FORMAT_2), "m"))


@given(strategies.models)
@settings(max_examples=100)
def test_both_text_forms_round_trip(model):
    rules, _ = model
    assert RuleSet.from_table(str(rules)) == rules
    assert RuleSet.from_prolog(rules.to_prolog()) == rules
    assert str(RuleSet.from_prolog(rules.to_prolog())) == str(RuleSet.from_table(str(rules)))
    assert all(char.isprintable() or char == "\n" for char in str(rules))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("  ", "\t").rstrip(),
        lambda text: text.replace("  ", "\xa0 "),
        lambda text: text.replace("\n", " % or else\n\n"),
        lambda text: text.replace("'", '"').replace("Literal", "literal").replace(" 0.75", " +.75"),
        lambda text: (
            text.replace("3_4", "region(3, 4)").replace("not stays", "not(stays").replace("5)  −", "5)) -")
        ),
        lambda text: text.replace("5), not", "5)\n  , not"),
        lambda text: text.replace("\n  then", " then").replace("   else -2.5", "\n else -2.5"),
    ],
)
def test_table_text_reads_as_people_type_it(saved):
    assert RuleSet.from_table(saved(EVERY_FORM)) == RuleSet.from_table(EVERY_FORM)


def test_undeclared_variables_of_bare_arrays_keep_their_positions():
    rules = RuleSet.from_table("Literal a b\npoint_le(E, x2, 0, 0) 1 0\npoint_le(E, x0, 0, 0) 1 0")
    assert rules.variables == ("x0", "x1", "x2")


def test_a_quoted_name_is_never_a_derived_variable():
    assert parse_literal("point_le(E, 'slope(x, 2)', 0, 0)").signal == "slope(x, 2)"


@pytest.mark.parametrize(
    ("row", "column", "cause"),
    [
        ("not decreses(E, x, 1, 2, 3) 1 1", 5, "unknown predicate 'decreses'; did you mean decreases?"),
        ("stays(E, x, 1, 2) 1 1", 1, "takes 5 arguments, not 4"),
        ("stays(E, x, 5, 2, 1) 1 1", 1, "End (2) is before Begin (5)"),
        ("stays(E, x, 1.5, 2, 1) 1 1", 1, "Begin must be a whole number"),
        ("stays(E, x, 1, 99999999999, 1) 1 1", 1, "10,000,000"),
        ("stays(e, x, 1, 2, 1) 1 1", 7, "must be E"),
        ("stays(E, slop(x, 2), 1, 2, 1) 1 1", 10, "did you mean slope?"),
        ("stays(E, y, 1, 2, 1) 1 1", 1, "unknown variable y"),
        ("stays(E, x, 1, 2, 1e999) 1 1", 19, "too large"),
        ("always(E, x, hot, 1, 2) 1 1", 1, "the region hot of x is not declared"),
        ("always(E, x, 2_4, 1, 2) 1 1", 1, "regions 1 to 3"),
        ("always(E, x, between(2, 1), 1, 2) 1 1", 14, "is empty"),
        ("true_percentage(E, x, 1, 1, 2, 0) 1 1", 1, "from 1 to 100"),
        ("stays(E, x, 1, 2, 1) 1", 1, "too few weights: 1 for 2 classes"),
        ("stays(E, x, 1, 2, 1) 1 1 else 1 2 3", 1, "too many weights"),
        ("stays(E, x, 1, 2, 1) 1 0.1234567", 24, "at most six decimals"),
        ("stays(E, x, 1, 2, 1) 1,5 1", 23, "unexpected ','"),
        ("stays(E, x, 1, 2, 1 1 1", 21, "expected ')' or ','"),
        ("stays(E, 'x, 1, 2, 1) 1 1", 10, "quote is not closed"),
        ("stays(E, ‘x’, 1, 2, 1) 1 1", 10, "curly quote"),
        ("\\+ stays(E, x, 1, 2, 1) 1 1", 1, "write not(...)"),
        ("if stays(E, x, 1, 2, 1) share 2 then 1 0 else 0 1", 31, "between 0 and 1"),
        ("stays(E, x, 1, 2, 1) 999999999.5 0", 1, "sum past 1e9"),
        ("stays(E, x, 1, 2, 1) 1-1", 22, "a space is missing"),
        ("true_percentage(E, x, 1, 1, 2, 80%) 1 1\nstep 1", 34, "% starts a comment"),
        ("regions x: 3", 1, "repeats the declaration on line 2"),
        ("windw 60", 1, "did you mean window?"),
        ("always(E, x, at_lest(5), 1, 2) 1 1", 14, "the kinds are above, at_least, below"),
        ("x - y > 8  1 1", 3, "a comparison is written as a region"),
        ("always(E, x, above(y), 0, 1) 1 1", 20, "test their difference"),
        ("stays(E, x, 0, 1, 1) or stays(E, x, 0, 1, 1) 1 1", 22, "semicolon"),
        ("stays(E, x, 0, 1, 1) and stays(E, x, 0, 1, 1) 1 1", 22, "comma"),
        ("stays(E, x, 0, 1, 1) 1 1 ; stays(E, x, 0, 1, 1) 1 1", 26, "share one set of weights"),
        ("stays(E, x, 0, now, 1) 1 1", 16, "a line such as 'window 60'"),
        ("stays(E, x, 0, 10min, 1) 1 1", 16, "a line such as 'step 60'"),
        ("stays(E, x, T, T+1, 1) 1 1", 13, "only inside somewhere"),
        ("stays(E, Oil Flow, 0, 1, 1) 1 1", 14, "goes in quotes"),
        ("somewhere(T, 0, 5, stays(E, x, 0, 1, 1)) 1 1", 1, "T, T+k or T-k"),
        ("somewhere(T, 0, 5, stays(E, x, T, T, 1), stays(E, x, T, T, 1)) 1 1", 1, "brackets of their own"),
        ("somewhere(T, 0, 5, everywhere(T, 0, 5, stays(E, x, T, T, 1))) 1 1", 1, "inside each other"),
        ("somewhere(T, 0, 5, resembles(E, x, shape(1, [1, 2, 3]), T, T+5, 1)) 1 1", 20, "does not go inside"),
        ("resembles(E, x, shape(1, [2, 2, 2]), 0, 5, 1) 1 1", 17, "cannot all be equal"),
        ("resembles(E, x, shape(1, [1, 2, 3]), 0, 5, 90) 1 1", 1, "at most 1"),
        ("always(E, x, equals(open), 0, 1) 1 1", 1, "'states x: open'"),
        ("hot(E) 1 1", 1, "define hot: CONDITION"),
        ("define hot: not hot(E)", 17, "refers to itself"),
        ("let y = y + 1", 9, "refers to itself"),
        ("let y = 2 + 1", 1, "has only numbers"),
        ("a(E) :- stays(E, x, 0, 1, 1).", 3, "a class alone"),
        ("# a note", 1, "starts with %"),
        ("high-temp :- stays(E, x, 0, 1, 1).", 5, "goes in quotes"),
        ("stays(E, x, 0, 1, 1) -> a", 22, "its class first"),
        ("stays(E, x, 0, 1, 1).", 21, "end the line above with a comma"),
        ("stays(E, x, -5min, 1, 1) 1 1", 13, "now-5min"),
        ("episodes(E, x, above(1), 0, 9, 3min) 1 1", 32, "how many there are"),
        ("normal c", 1, "the classes are a, b"),
        ("hold y: 3", 1, "unknown variable y"),
        ("format 5", 1, "needs a newer ilpboost"),
        ("not " * 5000 + "stays(E, x, 1, 2, 1)", 19521, "nested more than"),
        ("(" * 5000 + "stays(E, x, 1, 2, 1)" + ")" * 5000, 121, "nested more than 120"),
        ("stays(E, " + "(" * 5000 + "x" + ")" * 5000 + ", 1, 2, 1) 1 1", 129, "nested more than 120"),
        ("let y = " + "[" * 5000, 129, "nested more than 120"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_in_a_table_gets_its_line_column_and_cause(row, column, cause):
    with pytest.raises(ParseError) as caught:
        RuleSet.from_table(f"variables x\nregions x: 0 1\nLiteral a b\nbias 1 0\n{row}\n")
    assert (caught.value.line, caught.value.column) == (5, column)
    assert cause in caught.value.cause


@pytest.mark.parametrize(
    ("clause", "cause"),
    [
        ("m_rule(E, stays(E, x, 0, 1, 1), [1, 0]) :- fail.", "has a body"),
        ("m_rule(E, stays(X, x, 0, 1, 1), [1, 0]).", "must be E"),
        ("m_rule(e, stays(e, x, 0, 1, 1), [1, 0]).", "must be a variable"),
        ("m_rule(_, stays(_, x, 0, 1, 1), [1, 0]).", "must be a variable"),
        ("m_rule(E, stays(E, x, 0, 1, 1), [1]).", "too few weights"),
        ("m_rule(E, stays(E, X, 0, 1, 1), [1, 0]).", "X is a variable in Prolog"),
        ("m_rule(E, stays(E, x, 0, 1, 1e-05), [1, 0]).", "write 1.0e-05"),
        ("m_rule(E, stays(E, x, 0, 1, 1), [−1, 0]).", "write -1.0"),
        ("m_rule(E, stays (E, x, 0, 1, 1), [1, 0]).", "no space"),
        ("m_rule(E, always(E, x, 1_4, 0, 1), [1, 0]).", "is region(1, 4)"),
        ("m_rule(E, always(E, x, 3, 0, 1), [1, 0]).", "is region(3)"),
        ("m_rule(E, stays(E, x, 0, 1, 1), [1, 0])", "full stop"),
        ("m_bias([1, 0]) m_step(1).", "full stop missing"),
        ("m_rules(E, stays(E, x, 0, 1, 1), [1, 0]).", "did you mean m_rule?"),
        ("m_rule(E, \\+ stays(E, x, 0, 1, 1), [1, 0]).", "write not(...)"),
        ("alarm(E) :- m_classify(E, b), \\+ quiet(E).", "not part of the model m"),
        (":- halt(3).", "not part of the model m"),
        (":- if(current_prolog_flag(dialect, swi)). m_bias([1, 0]). :- endif.", "not part of the model m"),
        ("m_rule(E, stays(E, x*-1, 0, 1, 1), [1, 0]).", "a space before"),
        ("m_rule(E, not stays(E, x, 0, 1, 1), [1, 0]).", "write not(...)"),
        ("m_rule(E, stays(E, x, 0, now, 1), [1, 0]).", "needs a fact such as NAME_window(60)"),
        (RUNTIME_BEGIN, "end marker is missing"),
    ],
)
def test_a_clause_that_prolog_would_read_otherwise_is_refused_by_line(clause, cause):
    with pytest.raises(ParseError) as caught:
        RuleSet.from_prolog(f"{HEAD}{clause}\n")
    assert caught.value.line == 3
    assert cause in caught.value.cause


def test_brackets_have_one_limit_in_a_literal_and_in_prolog():
    def nested(depth):
        return f"{'(' * depth}stays(E, x, 0, 1, 1){')' * depth}"

    assert parse_literal(nested(119)) == parse_literal(nested(0))
    with pytest.raises(ParseError, match="line 1, column 126: brackets are nested more than 120"):
        parse_literal(nested(120))
    # The text after the limit is never looked at.
    with pytest.raises(ParseError, match="line 3, column 130: brackets are nested more than 120"):
        RuleSet.from_prolog(f"m_classes([a]).\nm_variables([x]).\nm_rule(E, {nested(5000)} ( (, [1]).\n")


def test_a_rule_hidden_in_the_runtime_is_refused():
    text = (
        RuleSet(["a"])
        .to_prolog("m")
        .replace(RUNTIME_END, f"m_rule(E, stays(E, x, 0, 1, 1), [1]).\n{RUNTIME_END}")
    )
    with pytest.raises(ParseError, match="inside the runtime"):
        RuleSet.from_prolog(text)


def test_an_error_in_a_file_names_the_file(tmp_path):
    (tmp_path / "m.rules").write_text("Literal a b\nbias 1")
    with pytest.raises(ParseError, match=r"m\.rules: line 2, column 1: too few weights"):
        RuleSet.load(tmp_path / "m.rules")
    (tmp_path / "m.rules").write_bytes("\nLiteral é b".encode("latin-1"))
    with pytest.raises(IlpboostError, match="line 2 is not UTF-8"):
        RuleSet.load(tmp_path / "m.rules")


def test_only_a_full_stop_ends_a_clause():
    clauses = [
        "a('x. y', \"p. q\", 1.5)",
        "b(X) :- X =.. [f, 0'., 0'', 16'ff] /* . */",
        "c('it''s', '\\x41\\')",
    ]
    assert [clause.text for clause in split_clauses(". % note.\n".join([*clauses, ""]))] == clauses


@st.composite
def damaged(draw, text):
    pieces = st.sampled_from(
        [
            *"()[],.'\"\\%\n_-:0E ",
            "not ",
            "else",
            "1e400",
            "/*",
            "\\x110000\\",
            "[]",
            ";",
            ":-",
            "T",
            "now",
            "+",
        ]
    ) | st.text(max_size=3)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(pieces) + text[start + draw(st.integers(0, 12)) :]
    return text


@given(
    damaged(EVERY_FORM) | damaged(FORMAT_2) | damaged(CLAUSE_FORM) | st.text(),
    damaged(CLAUSES) | st.text(),
    damaged("not always(E, mean(x, 2), 1_2, 0, 3)"),
)
@settings(max_examples=400)
def test_any_text_gives_a_result_that_round_trips_or_our_own_error(table, clauses, literal):
    for read, text in ((RuleSet.from_table, table), (RuleSet.from_prolog, clauses)):
        try:
            rules = read(text)
        except ParseError as error:
            assert error.line >= 1 and error.column >= 1 and "\n" not in str(error)
        else:
            assert RuleSet.from_table(str(rules)) == rules
    with contextlib.suppress(ParseError):
        assert parse_literal(str(parse_literal(literal))) == parse_literal(literal)
