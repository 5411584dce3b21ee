"""`fit --each`: a model for each machine, in a folder."""

import io
import shutil
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from itertools import count
from pathlib import Path

import click
import numpy as np

from ilpboost.cli.shared.data_options import Reading
from ilpboost.cli.shared.model_options import ModelOutput
from ilpboost.cli.shared.terminal import say, with_flags
from ilpboost.data.dataset import Dataset, cut_windows
from ilpboost.data.logs import Log, default_holds, normal_class
from ilpboost.errors import DataError, IlpboostError
from ilpboost.files import replacing
from ilpboost.live.folder import file_stem, key_of, logs_by_machine, model_files
from ilpboost.prose import counted, plain_name, some
from ilpboost.ruleset import MODEL_SUFFIXES, RuleSet
from ilpboost.spelling import printable

_EARLIER = "earlier"  # within the folder, for the models that were replaced


def check_folder(output: ModelOutput, reading: Reading, test: Sequence[str]) -> None:
    folder = Path(output.path)
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in MODEL_SUFFIXES):
        raise IlpboostError(f"{folder}: with --each, -o names a folder")
    if not reading.arguments["window"]:
        raise IlpboostError("--each learns from each machine's logs, and so needs --window")
    if test:
        raise IlpboostError("--test does not go with --each; `ilpboost evaluate` takes the folder")


def fleet_normal(data: Dataset) -> str | None:
    """The healthy label of all machines, lest one with only faulty logs have those taken for healthy."""
    counts = Counter(() if data.y is None else data.y.tolist())
    label = normal_class(list(counts), list(counts.values())) if counts else None
    if counts and label is None:
        raise DataError("no label is clearly the healthy one; name it with --normal")
    return None if label is None else str(label)


def fit_each(
    data: Dataset, learn: Callable[[Dataset], RuleSet], output: ModelOutput, reading: Reading
) -> None:
    """One machine's failure stops no other. If all fail, the flags are to blame, and no model is touched."""
    machines, folder = logs_by_machine(data), Path(output.path)
    logs_read = f"{counted(len(data.logs), 'log')} of {counted(len(machines), 'machine')}"
    say(f"Read {logs_read}, with {some(data.variables)}.")
    folder.mkdir(exist_ok=True)
    targets = _targets(list(machines), output)
    for target in targets.values():
        target.check()
    failed = []
    for machine, logs in machines.items():
        path = Path(targets[machine].path)
        try:
            rules, line = _quietly(learn, _own_windows(data, logs, reading))
            _keep_copy(path, unless=rules)
            replace(targets[machine], force=True).save(rules)
        except IlpboostError as error:
            line = f"no model, since {error}"
            failed.append(path)
        click.echo(printable(with_flags(f"{plain_name(machine)}: {line}")))
    if len(failed) == len(machines):
        raise DataError(f"no machine got a model, so nothing in {folder} has changed")
    for path in filter(Path.exists, failed):
        _keep_copy(path)
        path.unlink()
        say(f"Moved the old {path} to {folder / _EARLIER}, lest it pass for a new one.")
    lacking = f"; {counted(len(failed), 'machine')} will get no class" * bool(failed)
    say(f"Wrote {counted(len(machines) - len(failed), 'model')} to {folder}{lacking}.")
    if others := sorted(model_files(folder).keys() - set(map(key_of, machines))):
        say(f"Left the models of {counted(len(others), 'other machine')} as they were: {some(others)}.")


def _targets(machines: Sequence[str], output: ModelOutput) -> dict[str, ModelOutput]:
    """A machine keeps the file that it has."""
    files, suffix = model_files(output.path), ".pl" if output.module else ".rules"
    taken = {
        path.stem.casefold()
        for path in Path(output.path).glob("*.*")
        if path.suffix.lower() in MODEL_SUFFIXES
    }
    for machine in [each for each in machines if key_of(each) not in files]:
        taken.add((stem := file_stem(machine, taken)).casefold())
        files[key_of(machine)] = Path(output.path, stem + suffix)
    return {machine: replace(output, path=str(files[key_of(machine)])) for machine in machines}


def _own_windows(data: Dataset, logs: Sequence[Log], reading: Reading) -> Dataset:
    """As if one machine's logs had been read by themselves: with its own sensors, and its own holds."""
    read = np.any([~np.isnan(log.values).all(axis=1) for log in logs], axis=0)
    if not read.any():
        raise DataError("it has no readings")
    logs = [
        replace(
            log, values=log.values[read], marked=None if log.marked is None else log.marked[read], group=None
        )
        for log in logs
    ]
    layout = replace(data.held_logs.layout, flags=data.layout.flags).of_variables(read)
    if max(map(len, logs)) < data.n_points:
        raise DataError(f"its logs are shorter than the window of {counted(data.n_points, 'point')}")
    if reading.arguments["hold"] is None:
        layout = replace(layout, holds=default_holds(logs, layout.variables or (), data.n_points))
    stride = reading.stride(data)
    windows = cut_windows(logs, layout, stride or data.n_points)
    return windows if stride else windows.overlapping()


def _quietly(learn: Callable[[Dataset], RuleSet], train: Dataset) -> tuple[RuleSet, str]:
    """The model, and one line in place of all that `fit` says of it: its last result, and any warning."""
    with (
        redirect_stdout(io.StringIO()) as results,
        redirect_stderr(io.StringIO()),
        warnings.catch_warnings(record=True) as caught,
    ):
        rules = learn(train)
    if not len(rules):
        raise DataError("no literal told its classes apart")
    size = f"{counted(len(rules), 'rule')} from {counted(sum(map(len, train.logs)), 'step')}"
    size += (
        ", and no normal class"
        if rules.normal is None
        else f", with the normal class {plain_name(rules.normal)}"
    )
    doubts = dict.fromkeys([*rules.warnings, *(str(each.message) for each in caught)])
    parts = [size, *results.getvalue().splitlines()[-1:], *(f"Warning: {each}" for each in doubts)]
    return rules, " ".join(f"{part.rstrip('.')}." for part in parts)


def _keep_copy(path: Path, unless: RuleSet | None = None) -> None:
    """Nothing in a file shows whether its numbers were edited, so no model is lost to another."""
    if not path.exists() or (unless is not None and path.read_bytes() == str(unless).encode()):
        return
    (earlier := path.with_name(_EARLIER)).mkdir(exist_ok=True)
    copies = (earlier / f"{path.stem}.{number}{path.suffix}" for number in count(1))
    with replacing(next(copy for copy in copies if not copy.exists())) as scratch:
        shutil.copyfile(path, scratch)
