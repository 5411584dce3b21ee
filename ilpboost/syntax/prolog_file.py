"""The Prolog file of a model: its facts, and the runtime that gives them their meaning.

The runtime is copied from the folder `prolog`, with the model's name in the place of the prefix `model_`. It
stands between marker lines, with a checksum that shows whether anyone has edited it. To load such a file, its
facts are parsed, and nothing in it is run.

A model is either *weighted* rules and trees with a `bias`, or a list of *clauses* with the class `otherwise`
for when none is true. Its `clears` are the clauses that end alarms. In every fact, E stands for the example.
`now` is the last position of the model's window, or None, and conditions write their positions relative to
it. `commented` gives a line together with its comment.
"""

import hashlib
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any

from ilpboost.errors import ParseError, suggestion
from ilpboost.logic.conditions import Disjunction
from ilpboost.model.checks import checked_model_name
from ilpboost.model.deciding import RANK
from ilpboost.model.model import Model
from ilpboost.model.rules import Clause, Rule, Split, Weights
from ilpboost.spelling import atom, label_text, weight_text
from ilpboost.syntax.comments import commented
from ilpboost.syntax.declarations import KINDS, Declaration, Unwritten, after_rules, before_rules
from ilpboost.syntax.parser import parse_clause
from ilpboost.syntax.prolog_text import ENCODING, ClauseText, split_clauses
from ilpboost.syntax.scope import Scope
from ilpboost.syntax.statements import ModelReader, plain_text
from ilpboost.syntax.terms import Term

RUNTIME_BEGIN = "% ---- ilpboost runtime: begin ----"
RUNTIME_END = "% ---- ilpboost runtime: end ----"
_CHECKSUM = "% The checksum by which ilpboost tells that nobody has edited the lines above: "
# The checksums of the parts that were written before there was such a line.
_RELEASED = (
    *("d5faa031327266d1", "d25f5a70f67ed98e"),  # the two runtimes of format 1
    *("05ad120869803e10", "3adaa129ed06a349"),  # format 2: its opening and its runtime
    *("95a3cd514c1e9e3b", "625b576c93ef7e99"),  # the same, as a module
)

GOALS = (
    *("classify/2", "scores/2", "proba/2", "explain/2", "why/2", "why_not/3", "early/2", "final/2"),
    *("window_at/3", "events/2", "truth/2", "holds/1", "load/1"),
    *("start/1", "step/5", "alarms/2"),
)
FACTS = (
    *(f"{kind}/{len(names)}" for kind, (names, _) in KINDS.items()),
    "columns/2",
    "rule/3",
    "rule/4",
    "tree/2",
    *("clause/3", "clear/3", "otherwise/1"),
)

_DECLARATIONS = """\
% These let a fact be added anywhere in the file, or asserted.
:- dynamic({facts}).
:- if(current_prolog_flag(dialect, swi)).    % its make/0 warns at a discontiguous predicate with no clauses
:- multifile({facts}).
:- else.
:- discontiguous({facts}).
:- endif.
"""
_FOLDER = files("ilpboost_prolog")
_CLASSIFIER = (
    "goals",
    "checks",
    "rules",
    "clauses",
    "scores",
    "evidence",
    "reasons",
    "why",
    "early",
    "readings",
    "state",
    "histories",
    "steps",
    "live",
)
_LITERALS = ("conditions", "names", "measuring", "examples", "loading", "signals", "regions", "positions")

_KINDS = (*KINDS, "rule", "tree", "clause", "clear", "otherwise")
_ENCODING_DIRECTIVES = ["".join(clause.text.split()) for clause in split_clauses(ENCODING)]
# Format 1 had these outside the markers. They are not the user's comments.
FORMAT_1_COMMENTS = re.compile(
    r"(?m)^% (A classifier of time series, written by ilpboost\. .*|These let a clause be added anywhere .*)$"
)


def prolog_text(model: Model, name: str, module: bool = False) -> str:
    """One self-contained file: declarations, the model's facts, and then the runtime."""
    about = f"% A classifier of time series, written by ilpboost. Ask {name}_classify(Example, Class).\n"
    header = f":- module({name}, {_indicators(name, GOALS)}).\n" if module else ""
    opening = _marked(about + header + ENCODING + _DECLARATIONS.format(facts=_indicators(name, FACTS)), name)
    runtime = _marked(_runtime(name, module, *_CLASSIFIER) + _comment_facts(model, name), name)
    return f"{opening}\n{prolog_facts(model, name)}\n{runtime}"


def runtime_text(name: str) -> str:
    """The literals alone, with no model."""
    about = f"% Interval literals, written by ilpboost. Ask {name}_truth(Condition, Truth).\n"
    return f"{about}{ENCODING}\n{_marked(_runtime(name, False), name)}"


def source(name: str, *parts: str) -> str:
    """Files of the runtime, with their predicates under the model's name."""
    text = "\n".join(_FOLDER.joinpath(f"{part}.pl").read_text(encoding="utf-8") for part in parts)
    return re.sub(r"\bmodel_", f"{checked_model_name(name)}_", text)


def _runtime(name: str, module: bool, *more: str) -> str:
    """The files that give literals their meaning, together with `more` of them."""
    families = sorted(
        f"predicates/{file.name.removesuffix('.pl')}" for file in (_FOLDER / "predicates").iterdir()
    )
    # One of two small files is included, by whether the model is a Prolog module or a plain file.
    home = "module" if module else "plain"
    return source(name, "opening", home, *more, *_LITERALS, *families, "support", "closing")


def _comment_facts(model: Model, name: str) -> str:
    """The clauses' comments as facts, for `NAME_why`. Each repeats its clause, so an edited one has none.

    Only a model of windows gets them.
    """
    facts = []
    for clause in model.clauses:
        if model.window and clause.comment.text:
            text = atom(clause.comment.text, prolog=True)
            facts.append(f"{name}__comment(E, {_clause_arguments(clause, model.now)}, {text}).\n")
    return "".join(facts)


def _clause_arguments(clause: Clause, now: int | None) -> str:
    return f"{clause.head.text(prolog=True)}, {clause.condition.text(prolog=True, now=now)}"


def _indicators(name: str, predicates: tuple[str, ...]) -> str:
    """A Prolog list of the model's predicates, such as [pump_classify/2, pump_scores/2]."""
    named = _list(f"{name}_{predicate}" for predicate in predicates)
    return textwrap.fill(named, 100, subsequent_indent="    ")


def name_from_stem(stem: str) -> str:
    """A file's stem, made into an atom that needs no quotes."""
    letters = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode().lower()
    name = "_".join(re.findall(r"[a-z0-9]+", letters))
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def _marked(runtime: str, name: str) -> str:
    return f"{RUNTIME_BEGIN}\n{runtime}{_CHECKSUM}{_checksum(runtime, name)}\n{RUNTIME_END}\n"


def is_unedited(part: str, name: str) -> bool:
    """Whether a part of the runtime, with its markers, is as this or any other release wrote it."""
    between = part.strip().removeprefix(RUNTIME_BEGIN).removesuffix(RUNTIME_END)
    runtime, _, written = between.partition(_CHECKSUM)
    return _checksum(runtime, name) in ([written.strip()] if written else _RELEASED)


def _checksum(runtime: str, name: str) -> str:
    """A digest of a part of the runtime that is the same whatever the model is called.

    The model's name is replaced by a fixed word wherever the exporter put it, and white space is ignored,
    since the length of the name moves line breaks.
    """
    public = "|".join(predicate.partition("/")[0] for predicate in (*GOALS, *FACTS))
    # This is the name as a prefix, as in `pump_classify` or `pump__helper`. The runtime has the error terms
    # rising_cuts and weights_for_classes, which would match only for a model called rising or weights_for. So
    # they are replaced for every model.
    prefix = rf"\b(?:{name}|rising|weights_for)(?=__|_(?:{public})\b)"
    # This is the name by itself, in `:- module(pump` and in the argument `(pump_,`.
    alone = rf"(?<=:- module\(){name}\b|(?<=\(){name}(?=_,)"
    words = re.sub(f"{prefix}|{alone}", "ilpboost", runtime).split()
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]


def prolog_facts(model: Model, name: str) -> str:
    """The model as facts, each with its comment: declarations, rules, and the record of its training data."""
    comments = Unwritten(model)

    def facts(declarations: Iterable[Declaration]) -> Iterator[str]:
        for kind, subject, arguments in declarations:
            texts = (argument if isinstance(argument, str) else _list(argument) for argument in arguments)
            yield from commented(f"{name}_{kind}({', '.join(texts)}).", comments.take(kind, *subject))

    now = model.now
    lines = list(facts(before_rules(model, prolog=True)))
    for kind, clauses in (("clause", model.clauses), ("clear", model.clears)):
        for clause in clauses:
            lines += commented(f"{name}_{kind}(E, {_clause_arguments(clause, now)}).", clause.comment)
    if model.otherwise is None:  # It is a model of weights.
        lines += facts([Declaration("bias", (), [_weights(model.bias)])])
    else:
        lines += facts([Declaration("otherwise", (), [label_text(model.otherwise, prolog=True)])])
    for rule in model.weighted:
        if isinstance(rule, Rule):
            lines += _rule(rule, name, now)
        else:
            lines += _tree(rule, f"{name}_tree(E, ", ").", "", now)
    lines += facts(after_rules(model, prolog=True))
    return "".join(f"{line}\n" for line in [*lines, *commented("", comments.rest())])


def _rule(rule: Rule, name: str, now: int | None) -> Iterator[str]:
    """The lines of a weighted rule's fact.

    The fact has a second list of weights if the rule has its own `otherwise` weights for when it is false. It
    takes one line, unless its condition is alternatives joined by `;` that have comments of their own.
    """
    weights = ", ".join(map(_weights, [rule.weights] if rule.otherwise is None else rule.vectors()))
    first, *others = Disjunction.split(rule.condition)
    if not others or len(others) != len(rule.comment.alternatives):
        yield from commented(
            f"{name}_rule(E, {rule.condition.text(prolog=True, now=now)}, {weights}).", rule.comment
        )
        return
    # Each alternative has a line, for its comment.
    yield from commented(f"{name}_rule(E, ({first.text(prolog=True, now=now)}", rule.comment.first)
    for count, (other, comment) in enumerate(zip(others, rule.comment.alternatives, strict=True), start=1):
        closing = f"), {weights})." if count == len(others) else ""
        yield from commented(f"; {other.text(prolog=True, now=now)}{closing}", comment, "  ")


def _tree(node: Split | Weights, opening: str, closing: str, indent: str, now: int | None) -> Iterator[str]:
    """The lines of a tree or a branch, one for each split and leaf, between `opening` and `closing`."""
    if not isinstance(node, Split):
        yield f"{indent}{_weights(node)}{closing}"
        return
    test = f"{node.literal.text(prolog=True, now=now)}, {weight_text(node.share, prolog=True)}"
    yield from commented(f"{opening}split({test},", node.comment, indent)
    yield from _tree(node.then, "", ",", indent + "  ", now)
    yield from _tree(node.otherwise, "", ")" + closing, indent + "  ", now)


def _weights(weights: Weights) -> str:
    return _list(weight_text(weight, prolog=True) for weight in weights)


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def read_clauses(text: str) -> dict[str, Any]:
    """The arguments of `Model`, from the text of a Prolog file.

    The runtime is cut out unread. So a fact of the model that was typed inside it is an error, lest it be
    lost without notice. A file of format 1 or 2 gets back the clauses that it wrote as weighted rules.
    """
    text, runtime = without_runtime(plain_text(text))
    clauses = list(split_clauses(text))
    name = _name(clauses)
    for first_line, part in runtime:
        # The runtime's own NAME_step/5 shares its name with the fact NAME_step/1.
        if hidden := re.search(rf"^{name}_(?:{'|'.join(_KINDS)})\((?!State0,)", part, re.MULTILINE):
            line = first_line + part.count("\n", 0, hidden.start())
            raise ParseError(
                "a clause of the model is inside the runtime; move it outside the markers", line, 1
            )
    reader = ModelReader(
        FORMAT_1_COMMENTS.sub("", text), list(_statements(clauses, name)), Scope(prolog=True)
    )
    parts = reader.parts() | {"name": name}
    return parts | _clauses_in_weights(parts) if reader.format < 3 else parts


def _clauses_in_weights(parts: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Model` that turn an old file's weighted rules back into clauses, or {} if none do.

    Formats 1 and 2 wrote all the clauses of a class as one rule, in the order of the classes. Of n rules, the
    first gave its class n * RANK when true, the next (n - 1) * RANK, and so on, and none gave anything when
    false. So the first true rule won. The `otherwise` class had a bias of RANK / 2, and so won if none was
    true. Only rules of exactly that form are converted.
    """
    rules = parts["rules"]
    classes = parts["classes"]
    bias = parts.get("bias") or ()
    has_otherwise_bias = sorted(bias) == [0] * (len(classes) - 1) + [RANK / 2]
    if not rules or not has_otherwise_bias or parts["probabilities"] != "softmax":
        return {}
    otherwise = classes[bias.index(RANK / 2)]
    clauses: list[Clause] = []
    for rule, label in zip(rules, classes, strict=False):
        rank_weight = RANK * (len(rules) - len(clauses))
        weights = [rank_weight if other == label else 0 for other in classes]
        if rule != Rule(rule.condition, weights, [0] * len(classes)):
            return {}
        clauses.append(Clause(label, rule.condition, comment=rule.comment))
    # Each rule needs a class, and only the `otherwise` class may be left without a rule.
    if len(clauses) < len(rules) or set(classes[len(rules) :]) - {otherwise}:
        return {}
    comments = {"otherwise" if key == "bias" else key: text for key, text in parts["comments"].items()}
    return {"rules": clauses, "otherwise": otherwise, "bias": None, "comments": comments}


def without_runtime(text: str) -> tuple[str, list[tuple[int, str]]]:
    """The text with blank lines for the runtime, and each part of the runtime with the line it starts on.

    A *part* is a stretch from a begin marker to its end marker. The blank lines keep the line numbers of
    errors right.
    """
    parts = []
    while begin := re.search(rf"^{RUNTIME_BEGIN}[ \t]*$", text, re.MULTILINE):
        line = text.count("\n", 0, begin.start()) + 1
        marker = re.compile(rf"^(?:({RUNTIME_END})|{RUNTIME_BEGIN})[ \t]*$", re.MULTILINE)
        end = marker.search(text, begin.end())
        if end is None or end[1] is None:  # There is no further marker, or the next one is a second begin.
            raise ParseError("the runtime begins here, but its end marker is missing or altered", line, 1)
        part = text[begin.start() : end.end()]
        parts.append((line, part))
        text = text[: begin.start()] + "\n" * part.count("\n") + text[end.end() :]
    return text, parts


def _name(clauses: list[ClauseText]) -> str:
    """The prefix of the model's predicates: "pump", if there is a fact pump_classes(...).

    It is an error if there is no such fact, or no fact of the variables with the same prefix.
    """

    def named(pattern: str) -> re.Match[str] | None:
        return next(filter(None, (re.match(pattern, clause.text) for clause in clauses)), None)

    classes = named(r"([a-z][A-Za-z0-9_]*)_classes\s*\(")
    if not classes:
        raise ParseError("this is not a model: it has no fact such as model_classes([a, b])", 1, 1)
    if not named(rf"{classes[1]}_variables\s*\("):
        raise ParseError(f"the model has no fact such as {classes[1]}_variables([x])", 1, 1)
    return classes[1]


def _statements(clauses: list[ClauseText], name: str) -> Iterator[Term]:
    """The model's facts as terms. The directives that we write, or that `listing` does, are passed over.

    Those are the three lines of `ENCODING`, and any `dynamic` or `discontiguous` declaration of the model's
    own facts, which Prolog's `listing` prints. Directives are compared with their white space removed.
    """
    indicator = rf"{name}_(?:{'|'.join(_KINDS)})/[0-9]"
    # It matches `:-dynamicpump_rule/2` or `:-discontiguous([pump_rule/2,pump_bias/1])`.
    declaration = re.compile(rf":-(?:dynamic|discontiguous)[(\[]*{indicator}(?:,{indicator})*[)\]]*")
    directives = ["".join(clause.text.split()) if clause.text.startswith(":-") else "" for clause in clauses]
    index = 0
    while index < len(clauses):
        if directives[index : index + len(_ENCODING_DIRECTIVES)] == _ENCODING_DIRECTIVES:
            index += len(_ENCODING_DIRECTIVES)
            continue
        if not declaration.fullmatch(directives[index]):
            yield _statement(clauses[index], name)
        index += 1


def _statement(clause: ClauseText, name: str) -> Term:
    """One fact, parsed and without the model's prefix. Any other clause gets an error with advice."""
    head = re.match(r"\w*", clause.text)
    assert head is not None
    kind = head[0].removeprefix(f"{name}_")
    lacks_prefix = kind == head[0]
    if lacks_prefix or kind not in _KINDS:
        start = clause.text.splitlines()[0][:40] if clause.text else "."
        facts = (f"{name}_{known}" for known in _KINDS)
        advice = "keep clauses of your own in another file" if lacks_prefix else suggestion(head[0], facts)
        raise ParseError(f"{start!r} is not part of the model {name}; {advice}", clause.line, clause.column)
    try:
        term = parse_clause(*clause)
    except ParseError as error:
        if not error.cause.endswith("expected the end"):
            raise
        # More text follows a whole fact. Either the next fact has run on, or this is a rule with a body.
        cause, place = f"{error.cause} of the clause; is a full stop missing?", (error.line, error.column)
        if ":-" in clause.text:
            cause, place = "a model has facts only, and this clause has a body", (clause.line, clause.column)
        raise ParseError(cause, *place) from None
    if term.kind != "compound":
        raise term.error(f"expected a fact of the model, not {term}")
    return term._replace(text=kind)
