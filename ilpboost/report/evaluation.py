"""Judge a model on labelled examples, or learners by cross-validation."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from ilpboost.arrays import Array, Ints
from ilpboost.data.batch import as_batch
from ilpboost.data.dataset import Dataset
from ilpboost.data.folds import Folds, make_folds
from ilpboost.errors import DataError, IlpboostError
from ilpboost.learn.estimator import generator
from ilpboost.live.folder import ModelFolder, models_in
from ilpboost.progress import OnProgress, silent
from ilpboost.report.arguments import classes_with, indices_of, labels_of
from ilpboost.report.caveats import caveats_of, joined_caveats
from ilpboost.report.events import Events, labelled_logs, summed, whole_logs
from ilpboost.report.metrics import Comparison, Evaluation, summarise
from ilpboost.report.replay import Outcomes, outcomes_of, replay
from ilpboost.report.ringing import rang_in_examples, rang_in_logs
from ilpboost.ruleset import RuleSet, rules_of
from ilpboost.sizes import whole
from ilpboost.spelling import Label

_FEWEST, _PLENTY, _MANY_WINDOWS = 10, 1000, 10_000  # examples to hold any out, and to test on; windows


def evaluate(model: Any, X: Any, y: Any = None) -> Evaluation:
    """Judge a model on labelled examples. One that gets no class is never counted as correct.

    A model of windows that is given logs judges every step of them, whatever their stride, and the result
    then has `events`: the faults caught, their delay, and the false alarms.

    Args:
        model: A `RuleSet` or a fitted estimator; or for logs, a folder of models or a mapping from machines.
        X: The examples. A `Dataset` may stand for both X and y.
        y: Their labels.
    """
    if isinstance(rules := models_in(model), ModelFolder):
        return _by_machine(rules, X, y)
    labels = labels_of(X, y, rules)
    if logs := labelled_logs(rules, X) if rules.window and whole_logs(X, y) else []:
        parts, events = replay([rules], logs)
        classes, clauses = logs[0].classes, rang_in_logs(rules, events.logs) if events else []
    else:
        classes = classes_with(rules.classes, labels)
        parts, events = [outcomes_of(rules, X, indices_of(labels, classes), classes)], None
        clauses = rang_in_examples(rules, X, parts[0])
    caveats = caveats_of(rules, X, logs)
    return summarise(parts, classes, classes[len(rules.classes) :], events, caveats=caveats, clauses=clauses)


def _by_machine(folder: ModelFolder, X: Any, y: Any) -> Evaluation:
    """Each machine is judged by its own model, and the figures are of all together."""
    if not whole_logs(X, y):
        raise DataError(
            "a folder of models is judged on whole logs, with the labels that they were read with"
        )
    found, every, clauses, caveats, no_model, known = [], [], [], {}, [], set()
    for machine, rules, own in folder.split(X):
        logs = labelled_logs(rules or folder.stand_in, own)
        if rules is None:  # with no readings, no model gives a class
            no_model.append(machine)
            logs = [replace(log, values=np.full_like(log.values, np.nan)) for log in logs]
        [outcomes], events = replay([rules or folder.stand_in], logs)
        found.append((outcomes, logs[0].classes))
        every.append(events)
        known |= set((rules or folder.stand_in).classes)
        if rules is not None:
            caveats[machine] = caveats_of(rules, own, logs), sum(log.n_steps for log in logs)
            rang = rang_in_logs(rules, events.logs) if events else []
            clauses += [replace(each, machine=machine) for each in rang]
    classes = tuple(dict.fromkeys(label for _, labels in found for label in labels))
    parts, events = [outcomes.among(labels, classes) for outcomes, labels in found], None
    if len(counted := list(filter(None, every))) == len(every):
        each_log = tuple(log for each in counted for log in each.logs)
        confirm = max(each.confirm for each in counted)
        events = Events(**vars(summed(each_log)), normal=counted[0].normal, confirm=confirm, logs=each_log)
    unknown = tuple(label for label in classes if label not in known)
    return summarise(
        parts, classes, unknown, events, None, joined_caveats(caveats, no_model), clauses if events else ()
    )


def cross_validate(
    estimators: Any,
    X: Any,
    y: Any = None,
    folds: int = 10,
    random_state: Any = 0,
    n_jobs: int | None = None,
    report: OnProgress | None = None,
    *,
    groups: Any = None,
    normal: Label | None = None,
    confirm: int | None = None,
) -> Evaluation | Comparison:
    """Predict each example with a model that was learned without it, and judge all the predictions together.

    Args:
        estimators: One, which gives an `Evaluation`; or a list or a dict by name, which gives a
            `Comparison` on the same folds.
        X: The examples. A `Dataset` may stand for X, y and groups. Logs are judged at every step.
        y: Their labels.
        folds: How many. There are fewer where a class is small or the groups are few.
        random_state: Seeds the folds, and each estimator that has no seed of its own.
        n_jobs: How many folds joblib learns at once. The results do not depend on it.
        report: Is called with the share of the work that is done.
        groups: A name for each example, the same for those that must stay on one side of every fold.
        normal: For logs, the class that is no fault; by default as `fit` chooses it.
        confirm: For logs, the windows in a row that change the state; by default a fifth of the window.
    """
    named = _named(estimators)
    labels, are_logs = labels_of(X, y), whole_logs(X, y)
    if not are_logs and (normal, confirm) != (None, None):
        raise DataError("`normal=` and `confirm=` are for logs that are read with `window=`")
    classes = tuple(sorted(set(labels)))
    actual = indices_of(labels, classes)
    groups = None if groups is None else as_batch(X).in_order(groups)
    X, seed = _indexable(X), _seed(random_state)
    splits = make_folds(X, actual, folds, seed, groups)
    groups = None if groups is None else np.asarray(groups)
    # What would be refused after the last fold is refused before the first.
    RuleSet(classes, window=1, normal=normal, confirm=1 if confirm is None else confirm)
    tasks = [
        delayed(_fold)(
            _seeded(estimator, seed), X, actual, classes, groups, train, None if are_logs else test
        )
        for estimator in named.values()
        for train, test in splits
    ]
    results = []
    # Not every backend can hand results back one by one.
    for result in Parallel(n_jobs=n_jobs, return_as="generator" if report else "list")(tasks):
        results.append(result)
        (report or silent)(len(results) / len(tasks))
    evaluations = {}
    for index, name in enumerate(named):
        models, parts = zip(*results[index * len(splits) : (index + 1) * len(splits)], strict=True)
        if are_logs:
            evaluations[name] = _on_logs(models, X, splits, normal, confirm)
        else:
            evaluations[name] = summarise(parts, classes, folds=splits.description)
    return Comparison(evaluations) if _are_several(estimators) else next(iter(evaluations.values()))


def held_out(
    learn: Callable[[Dataset], RuleSet], data: Dataset, final: RuleSet, seed: int, report: OnProgress
) -> Evaluation:
    """A quick cross-validation of the way in which `final` was learned. Too little data is a DataError."""
    if len(data) < _FEWEST:
        raise DataError(f"that needs {_FEWEST} examples")
    splits = make_folds(data, None, 2 if data.logs and len(data) > _MANY_WINDOWS else 3, seed)
    labels = labels_of(data, None)
    classes = tuple(sorted(set(labels)))
    actual = indices_of(labels, classes)
    if data.logs and len(np.unique(actual[np.concatenate([test for _, test in splits])])) < len(classes):
        raise DataError("all the windows of a class overlap")
    if not data.logs and len(splits[0][1]) >= _PLENTY and len(set(actual[splits[0][1]])) == len(classes):
        splits = Folds(splits[:1], f"the first of {splits.description}")
    models = []
    for train, _ in splits:
        models.append(learn(data[train]))
        report(len(models) / len(splits))
    if whole_logs(data):
        return _on_logs(models, data, splits, final.normal, final.confirm)
    tests = (test for _, test in splits)
    parts = [
        outcomes_of(rules, data[test], actual[test], classes)
        for rules, test in zip(models, tests, strict=True)
    ]
    return summarise(parts, classes, folds=splits.description)


def _fold(
    estimator: Any,
    X: Any,
    actual: Ints,
    classes: tuple[Label, ...],
    groups: Array | None,
    train: Ints,
    test: Ints | None,
) -> tuple[RuleSet, Outcomes | None]:
    given = {} if groups is None else {"groups": groups[train]}
    rules = rules_of(estimator.fit(_rows(X, train), np.array(classes)[actual[train]], **given))
    return rules, None if test is None else outcomes_of(rules, _rows(X, test), actual[test], classes)


def _rows(X: Any, rows: Ints) -> Any:
    return [X[row] for row in rows] if isinstance(X, list) else getattr(X, "iloc", X)[rows]


def _on_logs(
    models: Sequence[RuleSet], data: Dataset, splits: Folds, normal: Label | None, confirm: int | None
) -> Evaluation:
    """Each step is judged by the model that was not shown the windows on either side of it."""
    first = models[0].replace(normal=normal, confirm=confirm or models[0].confirm)
    logs, places = labelled_logs(first, data), data.layout.places
    normal = None if logs[0].normal is None else logs[0].classes[logs[0].normal]
    models = [
        each.replace(normal=normal if normal in each.classes else None, confirm=first.confirm)
        for each in models
    ]
    assert places is not None and first.window is not None
    fold_of = np.full(len(data), -1)
    for fold, (_, test) in enumerate(splits):
        fold_of[test] = fold
    judges = []
    for number, log in zip(data.whole_logs, logs, strict=True):
        rows = np.flatnonzero(places[:, 0] == number)
        rows = rows[np.argsort(places[rows, 1])]
        ends, steps = places[rows, 1] + first.window - 1, np.arange(log.n_steps)
        neighbours = np.searchsorted(ends, steps, side="right") - 1, np.searchsorted(ends, steps)
        before, after = (fold_of[rows].take(each, mode="clip") for each in neighbours)
        judges.append(np.where(before == after, before, -1))
    parts, events = replay(models, logs, judges)
    return summarise(
        parts, logs[0].classes, logs[0].classes[len(first.classes) :], events, splits.description
    )


def _indexable(X: Any) -> Any:
    if isinstance(X, Dataset):
        return X
    # Checked whole, so that an error names the example's place in X and not in a fold.
    for _ in (batch := as_batch(X)).blocks():
        pass
    has_a_row_each = isinstance(X, list | np.ndarray) or (hasattr(X, "iloc") and len(X) == len(batch))
    return X if has_a_row_each else Dataset(X)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return whole(random_state, "the seed", most=2**32 - 1)
    return int(generator(random_state).integers(2**31))


def _seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy. Without a seed it would draw from the state of whichever process learns it."""
    copy = clone(estimator)
    parameters = copy.get_params()
    unseeded = [name for name in parameters if name.endswith("random_state") and parameters[name] is None]
    return copy.set_params(**dict.fromkeys(unseeded, seed))


def _are_several(estimators: Any) -> bool:
    return isinstance(estimators, Mapping | list | tuple)


def _named(estimators: Any) -> dict[str, Any]:
    if isinstance(estimators, Mapping):
        named = {str(name): estimator for name, estimator in estimators.items()}
    else:
        listed = estimators if _are_several(estimators) else [estimators]
        named = dict(zip(_distinct([type(item).__name__ for item in listed]), listed, strict=True))
    if not named:
        raise IlpboostError("cross-validation needs at least one estimator")
    for estimator in named.values():
        if not hasattr(estimator, "fit") or isinstance(estimator, type):
            raise IlpboostError(
                f"cross-validation needs an estimator such as LiteralBoostClassifier(), not {estimator!r}; "
                "evaluate judges a rule set"
            )
    return named


def _distinct(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} {place}" for place, name in enumerate(names, start=1)]
