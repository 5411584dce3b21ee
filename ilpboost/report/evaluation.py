"""Judge a model on labelled examples, or learners by cross-validation.

A *model of windows* judges the latest steps of a machine's *log* at every step. Its *state* changes after
`confirm` windows in a row disagree with it, and any class but the *normal* one is an alarm. `whole_logs` says
whether the examples are all the windows of some labelled logs, which are then followed step by step. `Copies`
counts once what logs share, `replay` runs models along logs, and `summarise` makes the figures.

*Outcomes* are the actual and predicted classes of examples, as indices. *Events* are the faults caught and
the false alarms. *Caveats* say what may make the figures mislead. A clause *rang* if it was true as its alarm
began.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from ilpboost.arrays import Array, Ints
from ilpboost.data.batch import as_batch
from ilpboost.data.dataset import Dataset
from ilpboost.data.folds import Fold, Folds, make_folds
from ilpboost.errors import DataError, IlpboostError
from ilpboost.learn.estimator import generator
from ilpboost.live.folder import ModelFolder, models_in
from ilpboost.progress import OnProgress, silent
from ilpboost.report.arguments import classes_with, indices_of, labels_of
from ilpboost.report.caveats import Caveats, caveats_of, joined_caveats
from ilpboost.report.copies import Copies
from ilpboost.report.events import Events
from ilpboost.report.logs import labelled_logs, whole_logs
from ilpboost.report.metrics import Comparison, Evaluation, summarise
from ilpboost.report.replay import NO_JUDGE, Outcomes, outcomes_of, replay
from ilpboost.report.ringing import ClauseFigures, rang_in_examples, rang_in_logs
from ilpboost.ruleset import RuleSet, rules_of
from ilpboost.sizes import whole
from ilpboost.spelling import Label

_FEWEST_TO_HOLD_OUT = 10  # examples; a figure from fewer would mean nothing
_ENOUGH_TO_TEST = 1000  # examples in one fold, which give an accuracy to about 3%, so no other is learned
_MANY_WINDOWS = 10_000  # past this, logs are held out in two folds and not three, which is quicker


def evaluate(model: Any, X: Any, y: Any = None) -> Evaluation:
    """Judge a model on labelled examples. One that gets no class is never counted as correct.

    A model of windows that is given logs judges every step of them, whatever their stride, and the result
    then has `events`: the faults caught, their delay, and the false alarms. What several logs share is
    counted once.

    Args:
        model: A `RuleSet` or a fitted estimator; or for logs, a folder of models or a mapping from machines.
        X: The examples. A `Dataset` may stand for both X and y.
        y: Their labels.
    """
    if isinstance(rules := models_in(model), ModelFolder):
        return _by_machine(rules, X, y)
    labels = labels_of(X, y, rules)
    are_logs = rules.window and whole_logs(X, y)
    judged = _judge_logs(rules, X) if are_logs else _judge_examples(rules, X, labels)
    return summarise(
        [judged.outcomes],
        judged.classes,
        unknown_classes=judged.classes[len(rules.classes) :],
        events=judged.events,
        caveats=judged.caveats,
        clauses=judged.clauses,
    )


class _Judged(NamedTuple):
    """What one model made of some data. `classes` are the model's, and then the labels that it lacks.

    Attributes:
        clauses: The figures of each clause that rang. A model of weights has none.
        events: None for examples, and for logs with no normal class.
        n_steps: For logs, the steps that are counted, by which machines' caveats are weighted.
    """

    classes: tuple[Label, ...]
    outcomes: Outcomes
    caveats: Caveats
    clauses: list[ClauseFigures]
    events: Events | None = None
    n_steps: int = 0


def _judge_examples(rules: RuleSet, X: Any, labels: Sequence[Label]) -> _Judged:
    classes = classes_with(rules.classes, labels)
    outcomes = outcomes_of(rules, X, indices_of(labels, classes), classes)
    return _Judged(classes, outcomes, caveats_of(rules, X), rang_in_examples(rules, X, outcomes))


def _judge_logs(rules: RuleSet, data: Dataset, blind: bool = False) -> _Judged:
    """Follow whole logs with a model. If it is `blind`, it is shown no readings, and so gives no class."""
    copies = Copies(rules, data)
    logs = copies.counted_once(labelled_logs(rules, data))
    if blind:
        logs = [replace(log, values=np.full_like(log.values, np.nan)) for log in logs]
    [outcomes], events = replay([rules], logs)
    caveats = caveats_of(rules, data, logs, copies.names)
    clauses = rang_in_logs(rules, events.logs) if events else []
    n_steps = sum(int(log.tallies.counted[-1]) for log in logs)
    return _Judged(logs[0].classes, outcomes, caveats, clauses, events, n_steps)


def _by_machine(folder: ModelFolder, X: Any, y: Any) -> Evaluation:
    """Judge each machine by its own model, and give the figures of all together.

    A machine with no model still counts, with no class at any step, so that its faults are missed and not
    left out. The folder's `stand_in` model lends it a window and classes.
    """
    if not whole_logs(X, y):
        raise DataError(
            "a folder of models is judged on whole logs, with the labels that they were read with"
        )
    judged: dict[str, _Judged] = {}
    no_model = []
    known_classes: set[Label] = set()
    for machine, rules, windows in folder.split(X):
        judged[machine] = _judge_logs(rules or folder.stand_in, windows, blind=rules is None)
        known_classes.update((rules or folder.stand_in).classes)
        if rules is None:
            no_model.append(machine)
    modelled = {machine: part for machine, part in judged.items() if machine not in no_model}
    classes = tuple(dict.fromkeys(label for part in judged.values() for label in part.classes))
    events = _joined_events([part.events for part in judged.values()])
    caveats = joined_caveats(
        {machine: part.caveats for machine, part in modelled.items()},
        {machine: part.n_steps for machine, part in modelled.items()},
        no_model,
    )
    clauses = [
        replace(clause, machine=machine) for machine in modelled for clause in modelled[machine].clauses
    ]
    return summarise(
        [part.outcomes.renumbered(part.classes, classes) for part in judged.values()],
        classes,
        unknown_classes=tuple(label for label in classes if label not in known_classes),
        events=events,
        caveats=caveats,
        clauses=clauses if events else (),
    )


def _joined_events(events_by_machine: Sequence[Events | None]) -> Events | None:
    """The events of all machines together, or None if some machine has none for want of a normal class."""
    parts = [events for events in events_by_machine if events is not None]
    if len(parts) < len(events_by_machine):
        return None
    logs = [log for events in parts for log in events.logs]
    return Events.of_logs(logs, parts[0].normal, max(events.confirm for events in parts))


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
    labels = labels_of(X, y)
    are_logs = whole_logs(X, y)
    if not are_logs and (normal, confirm) != (None, None):
        raise DataError("`normal=` and `confirm=` are for logs that are read with `window=`")
    classes = tuple(sorted(set(labels)))
    actual = indices_of(labels, classes)
    groups = None if groups is None else as_batch(X).in_order(groups)
    X = _indexable(X)
    seed = _seed(random_state)
    splits = make_folds(X, actual, folds, seed, groups)
    groups = None if groups is None else np.asarray(groups)
    # This model is made only to check `normal` and `confirm` before the folds are learned, and not after.
    RuleSet(classes, window=1, normal=normal, confirm=1 if confirm is None else confirm)
    tasks = [
        delayed(_run_fold)(_seeded(estimator, seed), X, actual, classes, groups, fold, are_logs)
        for estimator in named.values()
        for fold in splits
    ]
    results = []
    # Not every backend can hand results back one by one.
    for result in Parallel(n_jobs=n_jobs, return_as="generator" if report else "list")(tasks):
        results.append(result)
        (report or silent)(len(results) / len(tasks))
    evaluations = {}
    # The results are in the order of the tasks: all folds of the first estimator, then those of the next.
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
    """A quick cross-validation of the way in which a model was learned. Too little data is a DataError.

    Args:
        learn: Learns a model from some of the examples.
        data: All the examples.
        final: The model that was learned from all of them, whose normal class and `confirm` every fold takes.
        seed: That of the folds.
        report: Is called with the share of the work that is done.
    """
    if len(data) < _FEWEST_TO_HOLD_OUT:
        raise DataError(f"that needs {_FEWEST_TO_HOLD_OUT} examples")
    n_folds = 2 if data.logs and len(data) > _MANY_WINDOWS else 3
    splits = make_folds(data, n_folds=n_folds, random_state=seed)
    labels = labels_of(data, y=None)
    classes = tuple(sorted(set(labels)))
    actual = indices_of(labels, classes)

    def has_every_class(rows: Ints) -> bool:
        return len(np.unique(actual[rows])) == len(classes)

    tests = [test for _, test in splits]
    # Overlapping windows cannot be split between learning and testing, so such a class is never tested.
    if data.logs and not has_every_class(np.concatenate(tests)):
        raise DataError("all the windows of a class overlap")
    if not data.logs and len(tests[0]) >= _ENOUGH_TO_TEST and has_every_class(tests[0]):
        splits = Folds(splits[:1], f"the first of {splits.description}")  # One large fold is enough.
    models = []
    for train, _ in splits:
        models.append(learn(data[train]))
        report(len(models) / len(splits))
    if whole_logs(data):
        return _on_logs(models, data, splits, final.normal, final.confirm)
    parts = [
        outcomes_of(rules, data[test], actual[test], classes)
        for rules, (_, test) in zip(models, splits, strict=True)
    ]
    return summarise(parts, classes, folds=splits.description)


def _run_fold(
    estimator: Any,
    X: Any,
    actual: Ints,
    classes: tuple[Label, ...],
    groups: Array | None,
    fold: Fold,
    are_logs: bool,
) -> tuple[RuleSet, Outcomes | None]:
    """The model that one fold learns, and its outcomes on the fold's test examples.

    Logs get no outcomes here, since an alarm follows a whole log, with the models of all folds.

    `actual` has each example's index into `classes`, and `fold` the rows to learn from and to test on.
    """
    train, test = fold
    group_argument = {} if groups is None else {"groups": groups[train]}
    rules = rules_of(estimator.fit(_rows(X, train), np.array(classes)[actual[train]], **group_argument))
    return rules, None if are_logs else outcomes_of(rules, _rows(X, test), actual[test], classes)


def _rows(X: Any, rows: Ints) -> Any:
    """Some examples of a list, a DataFrame, an array or a Dataset."""
    return [X[row] for row in rows] if isinstance(X, list) else getattr(X, "iloc", X)[rows]


def _on_logs(
    models: Sequence[RuleSet], data: Dataset, splits: Folds, normal: Label | None, confirm: int | None
) -> Evaluation:
    """Follow whole logs with the models of the folds, each at the steps that it did not learn from.

    All folds must follow one state, so each model gets the same `confirm` and normal class. If those are
    None, the first model gives `confirm` and the labels show the normal class. A model whose fold lacked that
    class gets none.
    """
    first = models[0].replace(normal=normal, confirm=confirm or models[0].confirm)
    copies = Copies(first, data)
    logs = copies.counted_once(labelled_logs(first, data))
    classes = logs[0].classes
    normal = None if logs[0].normal is None else classes[logs[0].normal]
    models = [
        rules.replace(normal=normal if normal in rules.classes else None, confirm=first.confirm)
        for rules in models
    ]
    parts, events = replay(models, logs, copies.joined(_judges(data, splits)))
    return summarise(
        parts,
        classes,
        unknown_classes=classes[len(first.classes) :],
        events=events,
        folds=splits.description,
        caveats=Caveats(copies=copies.names),
    )


def _judges(data: Dataset, splits: Folds) -> list[Ints]:
    """For each whole log, the fold whose model judges each of its steps, or `NO_JUDGE`.

    The data has a window only every few steps. A step goes to the fold that tests both the last window that
    ends at or before it and the first that ends at or after it. Where those two are in different folds, each
    model may have learned from the step, so none judges it.
    """
    # Each window has a row here: the number of its log, and its first step.
    places = data.layout.places
    assert places is not None
    fold_of_window = np.full(len(data), NO_JUDGE)
    for fold, (_, test) in enumerate(splits):
        fold_of_window[test] = fold
    judges = []
    for number in data.whole_logs:
        windows = np.flatnonzero(places[:, 0] == number)
        windows = windows[np.argsort(places[windows, 1])]
        ends = places[windows, 1] + data.n_points - 1
        steps = np.arange(len(data.logs[number]))
        # The clip gives the steps before the first window's end, or after the last, to that window.
        before = fold_of_window[windows].take(np.searchsorted(ends, steps, side="right") - 1, mode="clip")
        after = fold_of_window[windows].take(np.searchsorted(ends, steps), mode="clip")
        judges.append(np.where(before == after, before, NO_JUDGE))
    return judges


def _indexable(X: Any) -> Any:
    """The examples in a form from which `_rows` can pick some."""
    if isinstance(X, Dataset):
        return X
    batch = as_batch(X)
    # Reading all blocks checks them, so that an error names the example's place in X and not in a fold.
    for _ in batch.blocks():
        pass
    # A DataFrame with several rows for one example cannot be indexed by example, and so is converted.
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
    """The estimators by name, from a dict, a list or a single one. A type's name is the default."""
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
    """The names, with its place in the list added to each that occurs more than once."""
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} {place}" for place, name in enumerate(names, start=1)]
