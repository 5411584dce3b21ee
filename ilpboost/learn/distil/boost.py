"""The default learner: knowledge distillation from a long rule set (teacher) into a short one (student).

1. Draw a large pool of random literals (`pool.py`).
2. Fit the teacher, a linear model over thousands of them, and calibrate it on folds (`teacher.py`).
3. Make synthetic series near the training set (`augment.py`), and let the teacher score them. With the real
   series they form the *transfer set*.
4. Choose the student's few literals by totally corrective boosting, so that it matches the teacher's logits
   on the transfer set (`selection.py`), and fit their weights to the teacher's probabilities.

With a cap on each class's rules, `capped.py` does step 4. That is the default for the windows of a log, which
`logs.py` takes through the steps. A literal's *votes* are its truths on some series, which are 1 for true, -1
for false and 0 for unknown.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ilpboost.arrays import Bools, Floats, Ints, Truths
from ilpboost.errors import ModelError
from ilpboost.learn.distil import capped
from ilpboost.learn.distil.augment import synthetic_series
from ilpboost.learn.distil.logs import CapCost, learn_from_log
from ilpboost.learn.distil.pool import POOL_SIZE, Pool, draw_pool, single_rule
from ilpboost.learn.distil.selection import PENALTY, SIZES, Selection, literal_price, regret_of
from ilpboost.learn.distil.teacher import Teacher, Validation, fit_teacher, with_finer_thresholds
from ilpboost.learn.estimator import LiteralClassifier, SearchingLearner
from ilpboost.learn.given import Background, read_background
from ilpboost.learn.search.vocabulary import Vocabulary, unnegated
from ilpboost.learn.training import AT_CHANCE, TrainingSet
from ilpboost.logic.conditions import Condition
from ilpboost.logic.regions import Regions
from ilpboost.logic.truth import truth_table
from ilpboost.progress import OnProgress, part
from ilpboost.prose import counted
from ilpboost.ruleset import RuleSet
from ilpboost.sizes import whole

MAX_EXAMPLES = 20_000  # a larger set is sampled, which bounds the memory
_LARGE_PROBLEM = 50_000  # effective examples times classes, from which a larger pool and teacher pay
_MOST_GROWTH = 2  # of the pool for such a problem, whose time grows in proportion
_LITERALS_PER_CLASS = 40  # what "auto" is likely to choose at most

_TEACHER_LITERALS = 2500  # more are more accurate, and slower to evaluate on the synthetic series
_TEACHER_LITERALS_PER_STUDENT = 4  # added for each literal of the student, which chooses among the teacher's
_TEACHER_EXAMPLES = 1000  # beyond so many examples the teacher grows, since they can tell more weights
_MOST_TEACHER_GROWTH = 1.6  # bounds that, since its fit takes cubic time
_SYNTHETIC_SERIES = 600  # more show the teacher's boundaries better, and each costs an evaluation of it
_SYNTHETIC_PER_STUDENT = 3  # added for each literal of the student, which has that many more weights to fit
REAL_WEIGHT = 2  # of a real example beside a synthetic one, which may be unlike any real series

_WINDOW_RULES = 12  # the default cap for each class of a model of windows, so that it fits on a page
_WINDOW_PRICE_SHARE = 0.12  # few windows of a log hold a fault, so a small gain in accuracy matters more
_USUAL_SIZE = 30  # stands in for the student's size while that is yet to be chosen
_FAR_BEHIND = 2.5  # in logits; how much further a class lies behind the runner-up is not worth a literal
_MOST_EMPTY_WEIGHT = 0.3  # of the empty series: more makes gaps safer, and costs accuracy on whole series
_EMPTY_WEIGHT_LITERALS = 300  # below that most, the empty series' weight is the student's size over this
_WEIGHT_PENALTY = 0.0015  # L2, beside a mean log loss; more makes the student less sure than the teacher
_ITERATIONS = 20  # of L-BFGS, which starts from least squares and so needs few


@dataclass(frozen=True)
class Request:
    """What the user asked for, after the parameters were checked.

    Attributes:
        room: The most literals that the learner may add to the background's.
        auto: Whether it should add only as many as are worth reading.
        cap: The limit on each class's rules, if there is one.
    """

    vocabulary: Vocabulary
    background: Background
    room: int
    auto: bool
    cap: capped.Cap | None

    def horizon(self, pool: Pool) -> int:
        """Return how many points of a series the model could come to read."""
        given = (last for condition in self.background.conditions for _, _, last in condition.points_read())
        return 1 + max([*given, *(measure.end for measure in pool.measures)])


class TransferSet(NamedTuple):
    """Real and synthetic series, and the logits that the student should give them.

    Attributes:
        series: Gives the same blocks of series at each call, since they might not all fit in memory at once.
        votes: The pool's, of shape (n_literals, n_series).
        logits: Shape (n_series, n_classes).
        is_synthetic: Marks the series that the teacher was not fitted to.
        validations: One for each teacher. The last teacher saw whole series.
    """

    series: Callable[[], Iterable[Floats]]
    votes: Truths
    logits: Floats
    weights: Floats
    is_synthetic: Bools
    validations: list[Validation]


@dataclass(eq=False, repr=False)
class LiteralBoostClassifier(LiteralClassifier, SearchingLearner):
    """A short list of weighted literals, strongest first, with calibrated probabilities.

    The parameters that are not listed here are those of `LiteralClassifier`.

    Args:
        n_literals: The most literals in the model, the background's included. "auto" adds up to 400: as
            many as are worth reading.
        per_class: The most rules that may speak of one class, or of both if there are two. "auto" is 12 for
            a model of windows whose `n_literals` is "auto" too, and otherwise None, which is no cap.
        background: An expert's conditions, as text or objects. They are always kept. Each `let` in it is
            also a signal to try, and each `define` a literal to try.
        predicates: The names of those that it may use, with "somewhere" for responses; by default all.
        regions: A number of equally frequent regions, or an expert's `Regions`. By default each literal
            chooses its own bound.
        derived: Whether literals may speak of computed signals, such as slopes, means and sums.

    Attributes:
        size_note_: With "auto" or a cap, the size that was chosen and what it costs. Otherwise None.
        cap_cost_: For a capped model of windows that is clearly worse than its teacher on held-out groups,
            the macro F1 of both, as `uncapped` and `capped`. Otherwise None.
    """

    n_literals: int | str = "auto"
    _: KW_ONLY
    per_class: int | str | None = "auto"
    background: Any = None

    def _request(self, data: TrainingSet) -> Request:
        """Read the background, and check the parameters that limit the model's size against it."""
        vocabulary = self._make_vocabulary(data)
        background = read_background(self.background, data.layout, data.variables, vocabulary.regions)
        background.warn_of_undecided(data)
        room = background.room(self.n_literals)
        return Request(
            vocabulary=background.extend(vocabulary),
            background=background,
            room=SIZES[-1] if room is None else room,
            auto=room is None,
            cap=self._cap(data, len(background.conditions), room),
        )

    def _cap(self, data: TrainingSet, n_given: int, room: int | None) -> capped.Cap | None:
        """Check `per_class`, and return the cap that it sets beside `n_given` rules of the background."""
        per_class = self.per_class
        if isinstance(per_class, str) and per_class == "auto":
            is_capped = data.layout.window and room is None
            per_class = max(_WINDOW_RULES, n_given + _WINDOW_RULES // 2) if is_capped else None
        if per_class is None:
            return None
        per_class = whole(per_class, "`per_class=`, unless it is 'auto' or None,", 1, SIZES[-1] + n_given)
        if per_class < n_given:
            raise ModelError(f"the background has {n_given} rules, and `per_class=` allows {per_class}")
        # A learned rule has at most two literals, so without `n_literals` only the rules are limited.
        return capped.Cap(per_class, 2 * per_class * len(data.classes) if room is None else room)

    def _learn(self, data: TrainingSet, rng: np.random.Generator, report: OnProgress) -> RuleSet:
        """Distil a teacher, except with nothing to learn, or if one literal will do."""
        request = self._request(data)
        self.size_note_ = self.cap_cost_ = None
        has_something_to_learn = request.room > 0 and len(data.classes) > 1
        if has_something_to_learn and request.cap and data.layout.window:
            rules, self.cap_cost_ = learn_from_log(
                data, request.vocabulary, request.background, request.cap, report
            )
            self.size_note_ = _size_note(rules, _cap_remark(request.cap, rules, self.cap_cost_))
            return rules
        data = data.sample(MAX_EXAMPLES, rng)
        if not has_something_to_learn:
            return request.background.from_labels(data)

        problem_size = len(data) * data.independent_share * len(data.classes)
        scale = float(np.clip(problem_size / _LARGE_PROBLEM, 1, _MOST_GROWTH))
        pool = draw_pool(data, request.vocabulary, rng, scale=scale)
        report(0.15)
        if len(pool) == 0:
            return request.background.from_labels(data)
        is_unconstrained = request.auto and not request.cap and not request.background.conditions
        condition = single_rule(pool, data) if is_unconstrained else None
        if condition is not None:
            rules = request.background.from_labels(data, condition)
            self.size_note_ = _size_note(rules, "It tells the classes apart in every training example.")
            return rules

        student_size = (
            min(request.room, _LITERALS_PER_CLASS * len(data.classes)) if request.auto else request.room
        )
        teacher_size = _teacher_size(len(data), scale * len(pool), student_size)
        n_random = len(pool)
        pool = with_finer_thresholds(pool, rng)
        teacher = fit_teacher(pool, n_random, np.arange(len(pool)), data, teacher_size, rng)
        report(0.4)
        pool = pool.take(teacher.rows)
        n_synthetic = _SYNTHETIC_SERIES + _SYNTHETIC_PER_STUDENT * student_size
        transfer = _transfer_set(data, pool, teacher, request.horizon(pool), n_synthetic, rng)
        report(0.7)
        rules, self.size_note_ = distil(request, data, pool, transfer, part(report, 0.7, 1))
        return rules


def _teacher_size(n_examples: int, scaled_pool_size: float, student_size: int) -> int:
    """Return the teacher's number of literals, which grows with the pool, the student and the data."""
    pool_growth = max(1, scaled_pool_size / POOL_SIZE) ** 0.5
    size = _TEACHER_LITERALS * pool_growth + _TEACHER_LITERALS_PER_STUDENT * student_size
    return int(size * np.clip(n_examples / _TEACHER_EXAMPLES, 1, _MOST_TEACHER_GROWTH))


def _transfer_set(
    data: TrainingSet, pool: Pool, teacher: Teacher, horizon: int, n_synthetic: int, rng: np.random.Generator
) -> TransferSet:
    """Return the real series and `n_synthetic` more, up to `horizon` points, with their target logits."""
    synthetic = synthetic_series(data, horizon, n_synthetic, np.random.default_rng(rng.integers(2**63)))
    synthetic_votes = np.hstack([pool.vote_on_synthetic(block) for block in synthetic()])
    # A real series' target is halfway from its label to the teacher's logits, which know the likelier rivals
    # and doubt a wrong label.
    real_logits = (teacher.validation.scale * data.one_hot + teacher.logits(teacher.votes)) / 2
    # Overlapping windows repeat their points, but each still shows where in time the label changes.
    real_weights = REAL_WEIGHT * data.independent_share**0.5 * data.weights_within_classes
    return TransferSet(
        series=lambda: chain([data.values[:, :, :horizon]], synthetic()),
        votes=np.hstack([teacher.votes, synthetic_votes]),
        logits=np.vstack([real_logits, teacher.logits(synthetic_votes)]),
        weights=np.append(real_weights, np.ones(n_synthetic)),
        is_synthetic=np.arange(len(data) + n_synthetic) >= len(data),
        validations=[teacher.validation],
    )


class _StudentTargets:
    """A transfer set with one more series at its end, which has no points and should get the classes' priors.

    Without that empty series a large bias would offset lopsided literals, and would decide the class once
    gaps silence them.

    Attributes:
        votes: The pool's, of shape (n_literals, n_series + 1).
        logits: Centred, of shape (n_series + 1, n_classes).
    """

    def __init__(self, transfer: TransferSet, data: TrainingSet, regions: Regions) -> None:
        self._transfer = transfer
        self._data = data
        self._regions = regions
        self.votes = _with_unknown_column(transfer.votes)
        priors = np.average(softmax(transfer.logits, axis=1), axis=0, weights=transfer.weights)
        self.logits = np.vstack([transfer.logits, np.log(priors)])
        self.logits -= self.logits.mean(axis=1, keepdims=True)

    def weights(self, student_size: int) -> Floats:
        """Return the series' weights. A short student needs a large bias, so its empty series weighs less.

        It weighs nothing where most examples have gaps, since they teach what an unknown means, or in a
        model of windows, which gives no class that gaps leave unproven.
        """
        is_mostly_whole = np.isnan(self._data.values).any(axis=(1, 2)).mean() < 0.5
        share = 0.0
        if is_mostly_whole and not self._data.layout.window:
            share = min(_MOST_EMPTY_WEIGHT, student_size / _EMPTY_WEIGHT_LITERALS)
        return np.append(self._transfer.weights, share * self._transfer.weights.sum())

    def exact_votes(self, conditions: Sequence[Condition]) -> Truths:
        """Evaluate conditions as they are printed. The pool's votes are only estimates of that."""
        blocks = [
            truth_table(conditions, block, self._data.columns, self._regions)
            for block in self._transfer.series()
        ]
        return _with_unknown_column(np.hstack(blocks))


def _with_unknown_column(votes: Truths) -> Truths:
    return np.pad(votes, ((0, 0), (0, 1)))


def distil(
    request: Request,
    data: TrainingSet,
    pool: Pool,
    transfer: TransferSet,
    report: OnProgress,
    price_share: float = 1,
) -> tuple[RuleSet, str | None]:
    """Fit the student to a transfer set. Return it, and a note on its size unless the user fixed that.

    `price_share` scales the accuracy that a literal must gain to be worth reading.
    """
    background = request.background
    targets = _StudentTargets(transfer, data, background.regions)
    at_chance = transfer.validations[-1].at_chance
    remark: str | None
    if request.cap:
        soft_labels = capped.SoftLabels(
            targets.votes,
            softmax(targets.logits, axis=1),
            targets.weights(request.cap.per_class),
            targets.exact_votes,
        )
        rules = capped.capped_student(data, pool, background, request.cap, soft_labels, report)
        remark = _cap_remark(request.cap, rules)
    else:
        weights = targets.weights(_USUAL_SIZE if request.auto else request.room)
        selection = _selection(background.conditions, pool, targets, weights)
        if request.auto and not at_chance:
            # The size is judged on the synthetic series alone, since the teacher has fitted the real ones.
            regret = regret_of(targets.logits, weights * np.append(transfer.is_synthetic, False))
            held_out = np.vstack([validation.held_out for validation in transfer.validations])
            price = price_share * literal_price(held_out) * (_WINDOW_PRICE_SHARE if data.layout.window else 1)
            rows, halving_loss = selection.of_best_size(regret, price, report)
            rules = _student(background, data, pool, targets, rows)
            remark = _halving_remark(rules, halving_loss)
        else:
            rows = selection.of_size(SIZES[0] if request.auto else request.room, report)
            rules = _student(background, data, pool, targets, rows)
            remark = "More would do no better than chance." if request.auto else None
    if at_chance:
        rules = rules.replace(warnings=[AT_CHANCE])
    return rules, None if remark is None else _size_note(rules, remark)


def _selection(given: list[Condition], pool: Pool, targets: _StudentTargets, weights: Floats) -> Selection:
    """Set up the search among the `given` conditions, which it must keep, followed by the pool's literals."""
    votes = np.vstack([targets.exact_votes(given), targets.votes]) if given else targets.votes
    readability = np.append(np.ones(len(given)), pool.by_literal(lambda measure: measure.readability))
    given_costs = [len(condition.literals) for condition in given]
    costs = np.append(given_costs, pool.by_literal(lambda measure: measure.n_literals))
    return Selection(votes, _with_losers_raised(targets.logits), weights, readability, costs, len(given))


def _student(
    background: Background, data: TrainingSet, pool: Pool, targets: _StudentTargets, rows: Ints
) -> RuleSet:
    """Build the model from the rows that `_selection` chose, with weights fitted to the printed literals."""
    given = background.conditions
    learned = [unnegated(pool.literal(row - len(given))) for row in rows[len(given) :]]
    conditions = list(dict.fromkeys([*given, *(literal for literal in learned if ~literal not in given)]))
    weights, bias = student_weights(
        targets.exact_votes(conditions), targets.logits, targets.weights(len(learned))
    )
    return background.rule_set(data, conditions, weights, bias + data.log_class_weights)


def _with_losers_raised(logits: Floats) -> Floats:
    """Return centred logits with no class far behind the runner-up, so that no literal ranks the losers."""
    raised = np.maximum(logits, np.sort(logits, axis=1)[:, -2:-1] - _FAR_BEHIND)
    return np.asarray(raised - raised.mean(axis=1, keepdims=True))


def _size_note(rules: RuleSet, remark: str) -> str:
    size = sum(len(rule.literals) for rule in rules)
    within = f" in {counted(len(rules), 'rule')}" if size != len(rules) else ""
    return f"Chose {counted(size, 'literal')}{within}. {remark}".rstrip()


def _cap_remark(cap: capped.Cap, rules: RuleSet, cost: CapCost | None = None) -> str:
    whom = "a class" if len(rules.classes) > 2 else "the model"
    remark = f"`per_class=` allows {whom} {counted(cap.per_class, 'rule')}."
    if cost is None:
        return remark
    return (
        f"{remark} So short a model costs about {cost.uncapped - cost.capped:.2f} of macro F1: on groups "
        f"that were held out it had {cost.capped:.2f}, and a long one {cost.uncapped:.2f}. "
        "For a long one, give `per_class=None`."
    )


def _halving_remark(rules: RuleSet, loss: float) -> str:
    points = f"about {100 * loss:.1f}" if loss >= 0.0005 else "under 0.1"
    return f"Half as many would lose {points} percentage points of accuracy." if len(rules) > 1 else ""


def student_weights(votes: Truths, logits: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weights (n_literals, n_classes) and the bias whose softmax is nearest to that of `logits`.

    This is a multinomial logistic regression on soft labels, where `weights` are those of the series. If few
    literals cannot follow the logits, the log loss makes them less sure, as they should be.
    """
    shares = weights / weights.sum()
    means = votes @ shares
    centred = votes - means[:, None]
    # On whitened features the search needs few steps, and least squares is one product.
    whiten = np.linalg.inv(np.linalg.cholesky((centred * shares) @ centred.T + PENALTY * np.eye(len(votes))))
    features = np.vstack([whiten @ centred, np.ones(len(shares))]).astype(np.float32)
    weighted_targets = np.ascontiguousarray(softmax(logits, axis=1).T * shares, dtype=np.float32)
    start = (logits.T * shares) @ features.T

    def loss(flat: Floats) -> tuple[float, Floats]:
        """Return the penalised log loss and its gradient, for the whitened weights and the bias."""
        whitened = flat.reshape(start.shape)
        coefficients = whitened[:, :-1] @ whiten
        log_probabilities = log_softmax(whitened.astype(np.float32) @ features, axis=0)
        gradient = (
            (np.exp(log_probabilities) * shares.astype(np.float32) - weighted_targets) @ features.T
        ).astype(np.float64)
        gradient[:, :-1] += 2 * _WEIGHT_PENALTY * coefficients @ whiten.T
        penalty = _WEIGHT_PENALTY * (coefficients**2).sum()
        return penalty - (weighted_targets * log_probabilities).sum(dtype=np.float64), gradient.ravel()

    result = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    whitened = result.x.reshape(start.shape)
    coefficients = (whitened[:, :-1] @ whiten).T
    return coefficients, whitened[:, -1] - means @ coefficients
