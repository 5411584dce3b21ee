"""The one form of model that every learner produces."""

import html
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any, Self, overload

import numpy as np

from ilpboost.arrays import Array, Bools, Floats, Ints
from ilpboost.errors import ModelError, ParseError
from ilpboost.explain.description import describe
from ilpboost.explain.explanation import Explanation, explain
from ilpboost.export.c import CFiles, c_files
from ilpboost.export.saving import save_c, save_sql
from ilpboost.export.sql import DEFAULT_TABLE, sql_query
from ilpboost.files import FilePath, read_text
from ilpboost.model import stopping
from ilpboost.model.alignment import blocks, observed_blocks
from ilpboost.model.clauses import leaf_clauses
from ilpboost.model.model import Model
from ilpboost.model.rules import AnyRule, Split, Weights, rounded
from ilpboost.model.scoring import Observed, Scorer
from ilpboost.sizes import MAX_MODEL_BYTES, MILLION, finite
from ilpboost.spelling import Label, label_text, labels_text
from ilpboost.syntax.overwriting import write_model
from ilpboost.syntax.prolog_file import name_from_stem, prolog_text, read_clauses
from ilpboost.syntax.table_text import read_table, table_html, table_text


class RuleSet(Model):
    """An immutable classifier: each rule adds a weight to each class, and the highest score wins.

    Or else its rules are clauses, and the first class with a true one wins.

    Wherever a method takes `X`, that is an array (n_examples, n_points) or (n_examples, n_variables,
    n_points), a list of series of any lengths, a DataFrame with an example in each row, or a `Dataset`. NaN
    is a missing point. Each argument below is also an attribute.

    Args:
        classes: All numbers, all booleans or all text. The one listed first wins a tie. Clauses name
            and order their own classes, so for them this may be empty.
        rules: `Rule`s and `Split`s, whose weights have at most six decimals, or else `Clause`s.
        otherwise: For clauses, the class for when none is true.
        clears: `Clause`s that are deadbands: an alarm with that head ends only when one is true.
        variables: Their names in order; by default those that the rules use.
        regions: The numbered and named regions that the rules use.
        states: For each variable whose values are words, those words.
        numbers: Named numbers to declare, beside those that the rules use.
        lets: Named signals to declare, beside those that the rules use.
        definitions: Named conditions to declare, beside those that the rules use.
        optional: The variables that an example may lack and still get a class.
        bias: A weight for each class, which is always added.
        probabilities: "softmax" of the scores, or their "shares" of the sum.
        step: The time between points. Data with another step is refused.
        window: The number of points in an example, for a model of a continuous log.
        holds: For how many steps a reading of each variable stands in a log, or "always".
        normal: The class that raises no alarm.
        confirm: How many windows in a row must disagree with the state to change it.
        stopping: Pairs (points, lead): after that many points, a winner with that lead is decided.
        inputs: How the training data was read, and the ranges of its variables.
        warnings: What its learner found doubtful. `show` and the report open with them.
        comments: Those of the declarations. They are no part of equality.
        name: The prefix of its Prolog predicates. It is no part of equality.
    """

    def scores(self, X: Any) -> Floats:
        """Shape (n_examples, n_classes)."""
        return self._scored(X, lambda scores, decided: scores / MILLION)

    def predict(self, X: Any) -> Array:
        """The class with the highest score, even for an example that decides no rule."""
        return self._scored(X, lambda scores, decided: self.labels(scores.argmax(axis=1)))

    def classify(self, X: Any) -> Array:
        """Like `predict`, but an array of objects, with None where the evidence for a class is missing."""

        def classes(observed: Observed) -> Array:
            judgement = self.scorer.judge(observed)
            return self.labels(judgement.scores.argmax(axis=1), judgement.classified)

        return self._observed(X, classes)

    def predict_proba(self, X: Any) -> Floats:
        """Shape (n_examples, n_classes)."""
        return self._scored(X, lambda scores, decided: self.probabilities_of(scores / MILLION))

    def n_decided(self, X: Any) -> Ints:
        """How many rules each example decides. A tree counts if any literal on the way is decided."""
        return self._scored(X, lambda scores, decided: decided)

    def is_final(self, X: Any) -> Bools:
        """Where no further points can change the class."""
        return self._observed(X, lambda observed: self.scorer.proven(observed.table))

    def classify_early(self, X: Any) -> Array:
        """The class where it is decided, by the stopping table or by being final, and else None."""
        return self._by_block(X, lambda values: self.labels(*stopping.verdicts(self.scorer, values)[:2]))

    def predict_early(self, X: Any) -> tuple[Array, Ints]:
        """Read each series only until its class is decided: the classes, and the numbers of points used.

        A series that ends before that gets its best class.
        """
        pairs = self._by_block(X, lambda values: np.column_stack(stopping.earliest(self.scorer, values)[:2]))
        winners, n_points = pairs.T
        return self.labels(winners), n_points

    def explain(self, series: Any) -> Explanation:
        """Why one example got its class, or got none.

        Args:
            series: One example, such as `X[i]`, or a `Dataset` that holds only one.
        """
        return explain(self.scorer, series)

    def why_not(self, series: Any, label: Label) -> Explanation:
        """Why one example did not get that class."""
        return self.explain(series).why_not(label)

    def describe(self, label: Label | None = None, strongest: int | None = None, width: int = 100) -> str:
        """The model in sentences: for each class, the strongest signs of it.

        Args:
            label: The one class to describe; by default all.
            strongest: How many signs to give for a class, where a sign is a condition that favours it. By
                default that is five, or all if the rules have weights for only some classes. Clauses are
                always all given.
            width: About how long a line may be.
        """
        return describe(self, label, strongest, width)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self)

    def _scored(self, X: Any, result: Callable[[Ints, Ints], Array]) -> Array:
        return self._observed(X, lambda observed: result(*self.scorer.scores(observed.table)))

    def _observed(self, X: Any, result: Callable[[Observed], Array]) -> Array:
        # A loop would keep each block alive while the next one is made.
        parts = list(starmap(lambda _, observed: result(observed), observed_blocks(self.scorer, X)))
        return np.concatenate(parts) if parts else result(self.scorer.observe(self._no_examples))

    def _by_block(self, X: Any, result: Callable[[Floats], Array]) -> Array:
        return np.concatenate(
            [result(values) for _, values in blocks(self, X)] or [result(self._no_examples)]
        )

    @property
    def _no_examples(self) -> Floats:
        return np.empty((0, len(self.variables), 0))

    def replace(self, **changes: Any) -> Self:
        """A rule set with some of the constructor's arguments changed."""
        return type(self)(**(self.parts() | changes))

    def as_clauses(self) -> Self:
        """Return a single tree as a rule set of clauses, one for each leaf, which is how it then prints.

        It gives the same class wherever the example decides every test on its way through the tree. A model
        that has clauses already is returned as it is, and any other is refused.
        """
        if self.clauses:
            return self
        if len(self) != 1 or not isinstance(tree := self[0], Split):
            raise ModelError(
                "only a single tree can be put as clauses; in this model several rules add up their weights"
            )
        clauses = list(leaf_clauses(tree, self.classes, self.bias))
        # Clauses need a class for when none is true. It is the normal one, or else that with the most leaves.
        [(commonest, _)] = Counter(clause.label for clause in clauses).most_common(1)
        usual = commonest if self.normal is None else self.normal
        return self.replace(rules=clauses, otherwise=usual, bias=None, probabilities="softmax", stopping=())

    def with_costs(self, costs: Mapping[Any, float] | Sequence[float]) -> Self:
        """Return a rule set that picks the class with the least expected cost.

        Each class's probability is in effect multiplied by its cost. Under softmax, that adds the cost's
        logarithm to the bias. Where probabilities are shares, it multiplies the class's weights. Clauses
        leave no doubt for a cost to act on, so they stay as they are.

        Args:
            costs: The cost of missing each class, in order or by label. A label that is left out costs 1.
        """
        if isinstance(costs, Mapping):
            for label in costs:
                if label not in self.classes:
                    classes = labels_text(self.classes)
                    raise ModelError(f"there is a cost for {label!r}, but the classes are {classes}")
            costs = [costs.get(label, 1.0) for label in self.classes]
        factors = [finite(cost, "a cost") for cost in costs]
        if len(factors) != len(self.classes):
            raise ModelError(f"{len(self.classes)} classes need as many costs, not {len(factors)}")
        if min(factors) <= 0:
            raise ModelError(f"the cost of {label_text(self.classes[np.argmin(factors)])} must be above 0")
        if self.clauses:
            return self
        if self.probabilities == "softmax":
            return self.replace(bias=rounded(np.add(self.bias, [math.log(factor) for factor in factors])))

        def scaled(weights: Weights) -> Weights:
            return rounded(np.multiply(weights, factors))

        return self.replace(
            rules=[rule.map_weights(scaled) for rule in self.weighted], bias=scaled(self.bias)
        )

    @classmethod
    def from_table(cls, text: str, sketch: bool = False) -> Self:
        """Read what `str` prints. A sketch, meant for `refit`, may leave out the header and the weights."""
        return cls(**read_table(text, sketch))

    @classmethod
    def from_prolog(cls, text: str) -> Self:
        """Read what `to_prolog` writes. No clause is run."""
        return cls(**read_clauses(text))

    def to_prolog(self, name: str | None = None, module: bool = False) -> str:
        """A self-contained Prolog file, in which every predicate starts with the name.

        With `module`, it is an SWI-Prolog module that finds its series in the module that calls it.
        """
        return prolog_text(self, (self.name or "model") if name is None else name, module)

    def to_c(self, name: str | None = None) -> CFiles:
        """A model of windows in C99: the texts of NAME.c and NAME.h, as the attributes `source` and `header`.

        Every public identifier starts with the name.
        """
        return c_files(self, (self.name or "model") if name is None else name)

    def to_sql(self, dialect: str, table: str = DEFAULT_TABLE) -> str:
        """A model of windows as one query, which gives the changes of state of the machines in a table.

        Args:
            dialect: "duckdb", "postgres" or "sqlite".
            table: The table or view with the columns `id`, `time` and one for each variable that is used.
        """
        return sql_query(self, dialect, table)

    @classmethod
    def load(cls, path: FilePath, sketch: bool = False) -> Self:
        """Read a .pl (Prolog) or .rules (table text) file. A `ParseError` gives the file, line and column.

        Args:
            sketch: Whether table text may leave out the header and the weights, as one meant for `refit` may.
        """
        if Path(path).is_dir():
            raise ModelError(f"{path} is a folder; name the file of one model")
        is_prolog, text = _is_prolog(path), read_text(path, MAX_MODEL_BYTES)
        try:
            return cls.from_prolog(text) if is_prolog else cls.from_table(text, sketch)
        except ParseError as error:
            # The suffix may be wrong. Table text has a header that starts with "Literal", or a line that
            # starts with "otherwise", and a Prolog model has a fact NAME_classes(...).
            sign_of_other = r"(?mi)^(literal|otherwise)\s" if is_prolog else r"(?m)^\w+_classes\("
            hint = ""
            if re.search(sign_of_other, text):
                hint = f"; is this a {'.rules' if is_prolog else '.pl'} file by another name?"
            raise ParseError(error.cause + hint, error.line, error.column, str(path)) from None

    def save(
        self,
        path: FilePath,
        name: str | None = None,
        *,
        module: bool = False,
        force: bool = False,
        dialect: str | None = None,
        table: str | None = None,
    ) -> None:
        """Write a .pl or .rules file, or export to a .sql file, or to a .c file and its .h.

        Args:
            name: The prefix of the Prolog predicates or the C identifiers. By default it is the model's name,
                or the file's stem if the model has none.
            module: Whether a .pl file is to be an SWI-Prolog module, as in `to_prolog`.
            force: Whether to replace a file that is read-only, or that holds anything but a model or an
                unedited export.
            dialect, table: Those of `to_sql`, for a .sql file.
        """
        name = default_name(self, path) if name is None else name
        suffix = Path(path).suffix.lower()
        if module and suffix != ".pl":
            raise ModelError(f"{path}: `module=True` needs a .pl file")
        if suffix != ".sql" and (dialect, table) != (None, None):
            raise ModelError(f"{path}: `dialect=` and `table=` are for a .sql file")
        check_save_path(path)
        if suffix == ".c":
            save_c(self, path, name, force)
        elif suffix == ".sql":
            save_sql(self, path, dialect, DEFAULT_TABLE if table is None else table, force)
        else:
            self._save_model(path, name, module, force)

    def _save_model(self, path: FilePath, name: str, module: bool, force: bool) -> None:
        text = self.to_prolog(name, module) if _is_prolog(path) else str(self)
        if len(text.encode()) > MAX_MODEL_BYTES:
            raise ModelError(f"{path}: the model would not load again, being over {MAX_MODEL_BYTES:,} bytes")
        write_model(path, text, force)

    def __bool__(self) -> bool:
        return True  # one with no rules is still a model, with classes and a step

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[AnyRule]:
        return iter(self.rules)

    @overload
    def __getitem__(self, key: int) -> AnyRule: ...
    @overload
    def __getitem__(self, key: slice) -> Self: ...
    def __getitem__(self, key: int | slice) -> AnyRule | Self:
        return self.replace(rules=self.rules[key]) if isinstance(key, slice) else self.rules[key]

    def __getstate__(self) -> dict[str, object]:
        return self.parts()

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a RuleSet is immutable; replace({name}=...) makes a changed one")

    def __str__(self) -> str:
        return table_text(self)

    def __repr__(self) -> str:
        kind = "clauses" if self.clauses else "rules"
        return f"<RuleSet: {len(self)} {kind} for the classes {labels_text(self.classes)}>"

    def _repr_html_(self) -> str:
        # The classes keep a notebook from reading dollar signs as mathematics.
        words = f'<pre class="tex2jax_ignore mathjax_ignore">{html.escape(self.describe())}</pre>'
        return words + table_html(self)


MODEL_SUFFIXES = (".pl", ".rules")
EXPORT_SUFFIXES = (".c", ".sql")


def rules_of(model: Any) -> RuleSet:
    rules = getattr(model, "rules_", model)
    if not isinstance(rules, RuleSet):
        raise ModelError(
            f"expected a RuleSet or a fitted estimator, and this {type(model).__name__} has no rules_"
        )
    return rules


def default_name(rules: RuleSet, path: FilePath) -> str:
    """The name under which a model is saved if none is given: its own, or else one from the file's stem."""
    return rules.name or name_from_stem(Path(path).stem)


def check_model_path(path: FilePath) -> None:
    if Path(path).suffix.lower() not in MODEL_SUFFIXES:
        raise ModelError(f"{path}: a model file ends in .pl (Prolog) or .rules (table text)")


def check_save_path(path: FilePath) -> None:
    """Refuse a path that is neither a model's nor an export's."""
    if Path(path).suffix.lower() not in (*MODEL_SUFFIXES, *EXPORT_SUFFIXES):
        raise ModelError(
            f"{path}: a model file ends in .pl (Prolog) or .rules (table text), and an export in .sql or "
            ".c, which also writes the .h"
        )


def _is_prolog(path: FilePath) -> bool:
    check_model_path(path)
    return Path(path).suffix.lower() == ".pl"
