"""`fit --each`: a model for each machine, in a folder.

All models are learned before any is written, so that neither a refusal nor an interruption leaves a folder
whose models cannot be used together.

A *log* is a stretch of one machine's readings, and models learn from *windows* cut from it. A *hold* is how
long a reading stands in for missing ones. A machine's *key* is its name in the form by which its file is
found. `Reading` has the flags that say how data is read, and `ModelOutput` those that say where and how a
model is written. `say` writes to standard error.
"""

import io
import shutil
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from itertools import compress, count
from pathlib import Path

import click
import numpy as np

from ilpboost.arrays import Bools
from ilpboost.cli.shared.data_options import Reading
from ilpboost.cli.shared.model_options import ModelOutput
from ilpboost.cli.shared.terminal import say, with_flags
from ilpboost.data.dataset import Dataset, cut_windows
from ilpboost.data.logs import Log, default_holds, normal_class
from ilpboost.errors import DataError, IlpboostError, ModelError
from ilpboost.files import replacing
from ilpboost.live.folder import check_alike, file_stem, key_of, logs_by_machine, model_files
from ilpboost.prose import abridged, counted, listed, plain_name
from ilpboost.ruleset import MODEL_SUFFIXES, RuleSet
from ilpboost.spelling import decimal, printable

_EARLIER = "earlier"  # This subfolder keeps the models that were replaced.


def check_folder(output: ModelOutput, reading: Reading, test: Sequence[str]) -> None:
    """Refuse the flags that do not go with --each, before anything is read."""
    folder = Path(output.path)
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in MODEL_SUFFIXES):
        raise IlpboostError(f"{folder}: with --each, -o names a folder")
    if not reading.arguments["window"]:
        raise IlpboostError("--each learns from each machine's logs, and so needs --window")
    if test:
        raise IlpboostError("--test does not go with --each; `ilpboost evaluate` takes the folder")


def fleet_normal(data: Dataset) -> str | None:
    """The label that is healthy, judged by all machines together, or None if the logs have no labels.

    By itself, a machine with only faulty logs would have those taken for healthy.
    """
    counts = Counter(() if data.y is None else data.y.tolist())
    label = normal_class(list(counts), list(counts.values())) if counts else None
    if counts and label is None:
        raise DataError("no label is clearly the healthy one; name it with --normal")
    return None if label is None else str(label)


def fit_each(
    data: Dataset, learn: Callable[[Dataset], RuleSet], output: ModelOutput, reading: Reading
) -> None:
    """Learn a model for each machine, print a line on each, and write them to the folder.

    One machine's failure stops no other. If all fail, the flags are to blame, and no model is touched.
    """
    machines = logs_by_machine(data)
    folder = Path(output.path)
    logs_read = f"{counted(len(data.logs), 'log')} of {counted(len(machines), 'machine')}"
    say(f"Read {logs_read}, with {abridged(data.variables)}.")
    folder.mkdir(exist_ok=True)
    targets = _targets(list(machines), output)
    for target in targets.values():
        target.check()
    keys = set(map(key_of, machines))
    # These are the models of machines that are not in this data. They stay, so the new ones must fit them.
    others = {key: RuleSet.load(path) for key, path in model_files(folder).items() if key not in keys}
    _check_step(data, others, folder)

    models = {}
    for machine, logs in machines.items():
        try:
            models[machine], line = _learned_quietly(learn, _windows_of_machine(data, logs, reading))
            line += _blank_sensor_warning(data, logs)
        except IlpboostError as error:
            line = f"no model, since {error}"
        click.echo(printable(with_flags(f"{plain_name(machine)}: {line}")))
    if not models:
        raise DataError(f"no machine got a model, so nothing in {folder} has changed")
    try:
        # One stream serves the whole folder, so its models must agree in their step and their variables'
        # units.
        check_alike(others | models)
    except ModelError as error:
        raise DataError(f"nothing in {folder} has changed, since {error}") from None

    _write(models, targets, folder)
    if others:
        n_others = counted(len(others), "other machine")
        say(f"Left the models of {n_others} as they were: {abridged(sorted(others))}.")


def _targets(machines: Sequence[str], output: ModelOutput) -> dict[str, ModelOutput]:
    """Where each machine's model is to be written. A machine keeps the file that it has."""
    files = model_files(output.path)
    suffix = ".pl" if output.module else ".rules"
    paths = Path(output.path).glob("*.*")
    # Some file systems ignore case, so `file_stem` keeps a new name apart from these.
    taken = {path.stem.casefold() for path in paths if path.suffix.lower() in MODEL_SUFFIXES}
    for machine in machines:
        if key_of(machine) not in files:
            stem = file_stem(machine, taken)
            taken.add(stem.casefold())
            files[key_of(machine)] = Path(output.path, stem + suffix)
    return {machine: replace(output, path=str(files[key_of(machine)])) for machine in machines}


def _check_step(data: Dataset, others: Mapping[str, RuleSet], folder: Path) -> None:
    """Refuse, before a long fit, logs whose step is not that of the models that stay in the folder."""
    step = data.layout.step
    for machine, rules in others.items():
        if step and rules.step and step != rules.step:
            raise DataError(
                f"these logs have a step of {decimal(step)}, but the model of {machine!r} in {folder} has "
                f"{decimal(rules.step)}, and a folder's models must agree; pass "
                f"`step={decimal(rules.step)}`, or write to another folder"
            )


def _variables_read(logs: Sequence[Log]) -> Bools:
    """For each variable, whether any of the logs has a reading of it."""
    return np.asarray(np.any([~np.isnan(log.values).all(axis=1) for log in logs], axis=0))


def _blank_sensor_warning(data: Dataset, logs: Sequence[Log]) -> str:
    """A sentence on the variables that only other machines have readings of, or else nothing."""
    is_read = _variables_read(logs)
    blank = [plain_name(name) for name in compress(data.variables, ~is_read)]
    if not blank:
        return ""
    return f" Warning: it has no readings of {listed(blank, 'or')}, which its model therefore does not watch."


def _windows_of_machine(data: Dataset, logs: Sequence[Log], reading: Reading) -> Dataset:
    """One machine's windows, as if its logs had been read by themselves: with its own sensors and holds.

    Variables that it has no reading of are dropped. With no --hold, its holds come from its own gaps. With no
    --stride, the windows overlap, as `fit` cuts them for learning.
    """
    is_read = _variables_read(logs)
    if not is_read.any():
        raise DataError("it has no readings")
    if max(map(len, logs)) < data.n_points:
        raise DataError(f"its logs are shorter than the window of {counted(data.n_points, 'point')}")
    logs = [_with_variables(log, is_read) for log in logs]
    layout = replace(data.held_logs.layout, flags=data.layout.flags).of_variables(is_read)
    if reading.arguments["hold"] is None:
        layout = replace(layout, holds=default_holds(logs, layout.variables or (), data.n_points))
    stride = reading.stride(data)
    windows = cut_windows(logs, layout, stride or data.n_points)
    return windows if stride else windows.overlapping()


def _with_variables(log: Log, is_kept: Bools) -> Log:
    """A log with only some of its variables. It loses its group, so that a machine's logs can be held out."""
    marked = None if log.marked is None else log.marked[is_kept]
    return replace(log, values=log.values[is_kept], marked=marked, group=None)


def _learned_quietly(learn: Callable[[Dataset], RuleSet], train: Dataset) -> tuple[RuleSet, str]:
    """The model, and one line in place of all that `fit` says of it: its last result, and any warning.

    The line has the model's size and normal class, the last line that `learn` printed, and each warning once.
    A model with no rule is an error.
    """
    with (
        redirect_stdout(io.StringIO()) as results,
        redirect_stderr(io.StringIO()),
        warnings.catch_warnings(record=True) as caught,
    ):
        rules = learn(train)
    if not len(rules):
        raise DataError("no literal told its classes apart")
    size = f"{counted(len(rules), 'rule')} from {counted(sum(map(len, train.logs)), 'step')}"
    if rules.normal is None:
        size += ", and no normal class"
    else:
        size += f", with the normal class {plain_name(rules.normal)}"
    doubts = dict.fromkeys([*rules.warnings, *(str(warning.message) for warning in caught)])
    sentences = [size, *results.getvalue().splitlines()[-1:], *(f"Warning: {doubt}" for doubt in doubts)]
    return rules, " ".join(f"{sentence.rstrip('.')}." for sentence in sentences)


def _write(models: Mapping[str, RuleSet], targets: Mapping[str, ModelOutput], folder: Path) -> None:
    """Save the new models, and move away the old model of each machine that got no new one.

    An old file that differs from its new model is first copied to the subfolder, so it is safe to overwrite.
    """
    for machine, target in targets.items():
        path = Path(target.path)
        if machine in models:
            if path.exists() and path.read_bytes() != str(models[machine]).encode():
                _keep_copy(path)
            replace(target, force=True).save(models[machine])
        elif path.exists():
            _keep_copy(path)
            path.unlink()
            say(f"Moved the old {path} to {folder / _EARLIER}, lest it pass for a new one.")
    n_failed = len(targets) - len(models)
    lacking = f"; {counted(n_failed, 'machine')} will get no class" if n_failed else ""
    say(f"Wrote {counted(len(models), 'model')} to {folder}{lacking}.")


def _keep_copy(path: Path) -> None:
    """Copy a model to the subfolder, since nothing in a file shows whether its numbers were edited."""
    earlier = path.with_name(_EARLIER)
    earlier.mkdir(exist_ok=True)
    copies = (earlier / f"{path.stem}.{number}{path.suffix}" for number in count(1))
    with replacing(next(copy for copy in copies if not copy.exists())) as scratch:
        shutil.copyfile(path, scratch)
