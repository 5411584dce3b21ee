"""Run a rule set's exported clauses in SWI-Prolog, through pyswip.

Each rule set is loaded into a Prolog module of its own, together with prolog/engine.pl. That file answers a
*question*, such as `judgement`, for a list of examples. Its answers are integers, with classes numbered from
1, so that no label has to cross between the languages.
"""

import itertools
import math
import os
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilpboost.arrays import Array, Floats, Truths
from ilpboost.errors import PrologError
from ilpboost.logic.conditions import Condition
from ilpboost.model.alignment import blocks
from ilpboost.model.rules import Rule
from ilpboost.model.scoring import Judgement
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import MILLION
from ilpboost.spelling import atom, decimal
from ilpboost.syntax.prolog_file import source
from ilpboost.syntax.prolog_text import ENCODING

INSTALL = (
    "SWI-Prolog was not found. Install it with 'apt install swi-prolog-nox', "
    "'brew install swi-prolog', or from https://www.swi-prolog.org"
)

_CONFIG = "XDG_CONFIG_HOME"  # the environment variable by which SWI-Prolog finds the user's init.pl
_LOCK = threading.RLock()  # a process has one Prolog, which runs one query at a time
_MODULE_NUMBERS = itertools.count()
_LONGEST_ERROR = 300  # characters; Prolog's error may quote the whole goal, with every example in it


class _Judged(NamedTuple):
    """Prolog's answer to `judgement` for one example.

    Attributes:
        n_decided: How many rules the example decides.
        classified: 1 if it has enough evidence for a class, and else 0.
        scores: The score of each class, in millionths.
        lacking: For each variable, 1 if its gaps are to blame for there being no class.
    """

    n_decided: int
    classified: int
    scores: list[int]
    lacking: list[int]


class PrologEngine:
    """Answers as a rule set does, by running its exported clauses in SWI-Prolog.

    Each method takes `X` in any form that `RuleSet.predict` does.

    Args:
        rules: The model to run.

    Raises:
        PrologError: If SWI-Prolog is not installed.
    """

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        with _LOCK:
            _prolog()  # so that a missing SWI-Prolog is reported now

    def scores(self, X: Any) -> Floats:
        """The score of each class, with shape (n_examples, n_classes)."""
        return self._judged(X).scores / MILLION

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        return self.rules.labels(self.scores(X).argmax(axis=1))

    def classify(self, X: Any) -> Array:
        """Like `predict`, but with None for an example that has no class."""
        judgement = self._judged(X)
        return self.rules.labels(judgement.scores.argmax(axis=1), judgement.classified)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, with shape (n_examples, n_classes)."""
        return self.rules.probabilities_of(self.scores(X))

    def classify_early(self, X: Any) -> Array:
        """The class where it is decided, and else None."""
        answers = (self._answers("early_number", values) for _, values in blocks(self.rules, X))
        numbers = np.fromiter(itertools.chain.from_iterable(answers), dtype=np.int64)
        return self.rules.labels(numbers - 1, known=numbers > 0)  # 0 means that no class is decided yet

    def truth(self, condition: Condition, X: Any) -> Truths:
        """For each example, 1 if the condition is true, -1 if it is false and 0 if it is unknown.

        It may be any condition over the model's variables and regions.
        """
        # In a model whose only rule has the weight 1, a class's score is that rule's truth.
        rule = Rule(condition, [1] * len(self.rules.classes))
        # It keeps the variables and regions, and drops all that belongs to clauses or would add to the score.
        alone = self.rules.replace(
            rules=[rule], otherwise=None, clears=(), bias=None, probabilities="softmax"
        )
        return PrologEngine(alone).scores(X)[:, 0].astype(np.int8)

    def judge(self, values: Floats) -> Judgement:
        """What `Scorer.judge` says of a block of examples that is aligned with the model."""
        return self._judgement([values])

    def _judged(self, X: Any) -> Judgement:
        return self._judgement(values for _, values in blocks(self.rules, X))

    def _judgement(self, aligned_blocks: Iterable[Floats]) -> Judgement:
        """Prolog's answers for all the examples in some blocks, gathered into arrays."""
        answers = [
            _Judged(*answer) for values in aligned_blocks for answer in self._answers("judgement", values)
        ]
        scores = np.array([answer.scores for answer in answers], dtype=np.int64)
        lacking = np.array([answer.lacking for answer in answers], dtype=bool)
        # The reshapes give the arrays their second axis even if there is no example.
        return Judgement(
            scores=scores.reshape(-1, len(self.rules.classes)),
            n_decided=np.array([answer.n_decided for answer in answers], dtype=np.int64),
            classified=np.array([answer.classified for answer in answers], dtype=bool),
            lacking=lacking.reshape(-1, len(self.rules.variables)),
        )

    def _answers(self, question: str, values: Floats) -> list[Any]:
        """Prolog's answer to a question for each example in a block (n_examples, n_variables, n_points)."""
        # The examples stay inside the goal, because pyswip is slow to hand a bound list back.
        examples = ",".join(example_text(self.rules, example) for example in values)
        with _LOCK:
            goal = f"{_module(self.rules)}:model__answers(model__{question}, [{examples}], Answers)"
            return list(_solve(goal)["Answers"])


def example_text(rules: RuleSet, example: Floats) -> str:
    """An example (n_variables, n_points) as a Prolog list, such as [(flow)-[1.5,missing],(lid)-[up,up]].

    Each name stands in brackets, since Prolog might otherwise read one such as `table` as an operator.
    """
    pairs = []
    for name, points in zip(rules.variables, example.tolist(), strict=True):
        words = [atom(word, prolog=True) for word in rules.states.get(name, ())]
        if words:  # each point is then the index of a word
            texts = ["missing" if math.isnan(point) else words[int(point)] for point in points]
        else:
            texts = ["missing" if math.isnan(point) else decimal(point, prolog=True) for point in points]
        pairs.append(f"({atom(name, prolog=True)})-[{','.join(texts)}]")
    return f"[{','.join(pairs)}]"


@cache
def _prolog() -> Any:
    """pyswip's `Prolog` class. The first call imports it, which starts SWI-Prolog in this process."""
    exit_function = sys.exit
    try:
        with _empty_init_file():
            from pyswip import Prolog
    except Exception as error:  # pyswip's own error for this is no ImportError
        raise PrologError(INSTALL) from error
    finally:
        sys.exit = exit_function  # which pyswip replaces
    return Prolog


@contextmanager
def _empty_init_file() -> Iterator[None]:
    """Within the block, SWI-Prolog finds an empty init.pl. The user's own could change the answers.

    Importing pyswip starts Prolog, and offers no way to pass it `-f none`.
    """
    users_folder = os.environ.get(_CONFIG)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "swi-prolog").mkdir()
        Path(folder, "swi-prolog", "init.pl").touch()
        os.environ[_CONFIG] = folder
        try:
            yield
        finally:
            del os.environ[_CONFIG]
            if users_folder is not None:
                os.environ[_CONFIG] = users_folder


@lru_cache(maxsize=16)
def _module(rules: RuleSet) -> str:
    """The name of a Prolog module that holds these rules, which the first call loads.

    They are loaded on first use, and not when an engine is made, since an engine may be sent to a worker
    process, whose Prolog starts empty.
    """
    module = f"ilpboost_{os.getpid()}_{next(_MODULE_NUMBERS)}"
    # Only text made from a parsed rule set is loaded, so nothing in a user's file can run.
    # The directive on the file's encoding is dropped, since the text is loaded from a string.
    prefix = "model"
    text = rules.to_prolog(prefix).replace(ENCODING, "", 1) + source(prefix, "engine")
    # With `system` as its base, the module sees nothing that the user has defined. The double negation
    # leaves the stream unbound, so that pyswip does not have to convert it.
    _solve(
        f"set_module({module}:base(system)), \\+ \\+ (open_string({atom(text, prolog=True)}, _Stream), "
        f"load_files({module}:{module}, [stream(_Stream), syntax_errors(error)]), close(_Stream))"
    )
    return module


def _solve(goal: str) -> Any:
    """Run a goal that has exactly one solution, and return the values of its variables by name."""
    # The goal is sent as ASCII. It has other characters only inside quotes, where an escape means the same.
    if not goal.isascii():
        goal = "".join(char if char.isascii() else f"\\x{ord(char):X}\\" for char in goal)
    prolog = _prolog()
    from pyswip import core
    from pyswip.prolog import PrologError as QueryError

    had_engine = core.PL_thread_self() != -1  # a thread needs a Prolog engine of its own to run a goal
    try:
        (solution,) = prolog.query(goal, catcherrors=True)
    except QueryError as error:
        error_term = str(error).rpartition("Returned: ")[2]
        raise PrologError(f"SWI-Prolog raised {error_term[:_LONGEST_ERROR]}") from None
    finally:
        if not had_engine:  # pyswip has given this thread one, which would outlive the thread
            core._lib.PL_thread_destroy_engine()
    return solution
