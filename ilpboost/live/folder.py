"""A model for each machine: the files of a folder, and which logs are whose.

A machine's *key* is its name in a form that fits the name of a file. Models are looked up by it.

A *model of windows* judges the latest `window` steps of a log. Its *holds* say for how many steps a reading
of each variable stands in for missing ones, and its `states` list the words of each variable whose values are
words. Its `inputs` record the training data: the ranges and units of the variables, and as *flags* the
arguments of `read_dataset`, each with a tuple of texts.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

from ilpboost.data.dataset import Dataset, cut_windows
from ilpboost.data.layout import joined_states
from ilpboost.data.logs import Log
from ilpboost.data.matching import are_alike
from ilpboost.errors import DataError, ModelError
from ilpboost.files import FilePath
from ilpboost.model.inputs import Inputs, Range
from ilpboost.model.model import Model
from ilpboost.ruleset import MODEL_SUFFIXES, RuleSet, rules_of

NO_MODEL = "this machine has no model"
UNNAMED = "each machine has its own model, and the rows name no machine; name their column with `id=`"

# This matches each character of a name that some file system would refuse, hide or take for a device:
# the slash of a/b, the dot of .a, or the c of con.txt.
_UNSAFE = re.compile(r"[^\w .-]|^[ .-]|[ .]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).", re.IGNORECASE)
_LONGEST_KEY = 78  # So many bytes fit in a file's name of 255 even if each is escaped as three.
_DIGEST_LENGTH = 16  # So many hexadecimal digits keep apart two names that were cut to the same start.


class MachineWindows(NamedTuple):
    """A machine's name, its model if it has one, and the windows of its logs."""

    machine: str
    rules: RuleSet | None
    windows: Dataset


class ModelFolder(Model):
    """A model of windows for each machine. As the `model=` of `read_dataset`, it reads what any needs.

    The models may differ in all but their step, and the units and kinds of the variables that they share.

    Args:
        source: A folder that `fit --each` wrote, or a mapping from each machine's name to its `RuleSet`.
    """

    models: dict[str, RuleSet]

    def __init__(self, source: FilePath | Mapping[Any, Any]) -> None:
        """Load the models, and become a model with no rules that has the variables of them all."""
        if not isinstance(source, Mapping):
            source = {machine: RuleSet.load(path) for machine, path in model_files(source).items()}
        models = {key_of(machine): rules_of(rules) for machine, rules in source.items()}
        if not models:
            raise ModelError("there is no model for any machine; a model's file ends in .rules or .pl")
        check_alike(models)
        members = list(models.values())
        labels = [label for model in members for label in model.classes]
        # Classes cannot mix text and numbers. A model of limits has the classes normal and abnormal even if
        # the data's labels are numbers, so if any model has numbers, only those are kept.
        classes = [label for label in labels if not isinstance(label, str)] or labels
        super().__init__(
            dict.fromkeys(classes),
            variables=list(dict.fromkeys(name for model in members for name in model.variables)),
            states=joined_states(*(model.states for model in members)),
            step=members[0].step,
            window=max(model.window or 1 for model in members),
            inputs=_joined_inputs(members),
        )
        used = [set(model.used_variables) for model in members]
        used_by_any, used_by_all = set.union(*used), set.intersection(*used)
        # A model is frozen, so these are set directly. It would work the last three out from its rules, of
        # which a folder has none. They are the variables that some rule reads, those that the data must have,
        # and the number of points that rules read.
        vars(self).update(
            models=models,
            normal=next((model.normal for model in members if model.normal in self.classes), None),
            used_variables=tuple(name for name in self.variables if name in used_by_any),
            required_variables=tuple(name for name in self.variables if name in used_by_all),
            horizon=self.window,
        )

    def model_of(self, machine: Any) -> RuleSet | None:
        """The model of a machine, or None if it has none."""
        return self.models.get(key_of(machine))

    def split(self, data: Dataset, stride: int | None = None) -> Iterator[MachineWindows]:
        """Yield each machine of some logs, with its windows cut to the length and the holds of its model.

        Holds that the data was read with come before the model's. `stride` is the steps from one window to
        the next, by default a whole window. The window that ends at a log's last row is always included.
        """
        for machine, logs in logs_by_machine(data).items():
            rules = self.model_of(machine)
            windows = windows_for(self.stand_in if rules is None else rules, logs, data, stride)
            yield MachineWindows(machine, rules, windows)

    @property
    def stand_in(self) -> RuleSet:
        """The model that lends its window and its classes to a machine that has no model."""
        return next(iter(self.models.values()))

    def __repr__(self) -> str:
        return f"<ModelFolder: {len(self.models)} machines>"


def models_in(source: Any) -> RuleSet | ModelFolder:
    """One model or a model for each machine, given as such, as a mapping or as a path."""
    if isinstance(source, str | PathLike):
        return ModelFolder(source) if Path(source).is_dir() else RuleSet.load(source)
    if isinstance(source, Mapping):
        return ModelFolder(source)
    return source if isinstance(source, ModelFolder) else rules_of(source)


def all_models(models: RuleSet | ModelFolder) -> list[RuleSet]:
    return [models] if isinstance(models, RuleSet) else list(models.models.values())


def changed(models: RuleSet | ModelFolder, change: Callable[[RuleSet], RuleSet]) -> RuleSet | ModelFolder:
    """The same models, with a change made to each."""
    if isinstance(models, RuleSet):
        return change(models)
    return ModelFolder({machine: change(rules) for machine, rules in models.models.items()})


def logs_by_machine(data: Any) -> dict[str, list[Log]]:
    """The logs of a data set under the names of their machines. Each must be whole, and have a name.

    A data set's `whole_logs` are the numbers of the logs that its windows cover from end to end. Names are
    normalised, so that the two Unicode spellings of an accented letter are one machine.
    """
    if not isinstance(data, Dataset) or not data.whole_logs:
        raise DataError("a model for each machine needs whole logs, which are read with `window=`")
    machines = defaultdict(list)
    for number in data.whole_logs:
        log = data.logs[number]
        machine = log.machine or log.name
        if machine is None:
            raise DataError(UNNAMED)
        machines[normalize("NFC", machine)].append(log)
    return machines


def windows_for(rules: RuleSet, logs: Sequence[Log], data: Dataset, stride: int | None = None) -> Dataset:
    """Some of the logs of `data`, cut for one model as `ModelFolder.split` describes."""
    layout = replace(data.held_logs.layout, window=rules.window, holds=data.layout.holds or rules.holds)
    return cut_windows(logs, layout, stride or rules.window or 1, newest=True)


def key_of(machine: Any) -> str:
    """A machine's name. One that is too long for a file is cut, and a digest keeps it apart from others."""
    name = normalize("NFC", str(machine))
    encoded = name.encode(errors="surrogateescape")
    if len(encoded) <= _LONGEST_KEY:
        return name
    start = encoded[: _LONGEST_KEY - _DIGEST_LENGTH - 1].decode(errors="ignore")
    return f"{start}_{hashlib.sha256(encoded).hexdigest()[:_DIGEST_LENGTH]}"


def file_stem(machine: str, taken: set[str]) -> str:
    """The name of a machine's file without its suffix, in which unsafe characters are escaped as in a URL.

    `taken` has the casefolded stems of other files. Some file systems ignore case, so a name that differs
    from one of those only in its capitals is escaped in full.
    """
    key = key_of(machine)
    stem = _UNSAFE.sub(lambda match: _escaped(match[0]), key)
    return _escaped(key) if stem.casefold() in taken else stem


def _escaped(text: str) -> str:
    return "".join(f"%{byte:02X}" for byte in text.encode(errors="surrogateescape"))


def model_files(folder: FilePath) -> dict[str, Path]:
    """The model files of a folder, by the key of each machine. Files of other kinds are passed over."""
    files: dict[str, Path] = {}
    for path in filter(_is_model_file, sorted(Path(folder).iterdir())):
        key = key_of(unquote(path.stem, errors="surrogateescape"))
        if key in files:
            raise ModelError(f"{files[key]} and {path.name} are models of one machine; move one of them away")
        files[key] = path
    return files


def _is_model_file(path: Path) -> bool:
    """A folder may also hold hidden files, and Prolog that is no model."""
    suffix = path.suffix.lower()
    if suffix not in MODEL_SUFFIXES or path.name.startswith(".") or not path.is_file():
        return False
    return suffix != ".pl" or b"_classes(" in path.read_bytes()


def check_alike(models: Mapping[str, RuleSet]) -> None:
    """Refuse models that need rows to be read in different ways, since one stream serves them all.

    The step must be equal in all. A variable that several have must be of one kind, and of one unit, although
    its spelling may differ, as °C and degC do.
    """
    firsts: dict[str, tuple[str, Any]] = {}  # This has each trait's first machine and value.
    for machine, rules in models.items():
        if not rules.window:
            raise ModelError(f"the model of {machine!r} has no window, and so follows no machine's log")
        for trait, value in _reading_traits(rules).items():
            first, first_value = firsts.setdefault(trait, (machine, value))
            is_same_unit = isinstance(value, str) and are_alike(value, first_value)
            if value != first_value and not is_same_unit:
                raise ModelError(
                    f"the models of {first!r} and {machine!r} differ in {trait}; keep them apart"
                )


def _reading_traits(rules: RuleSet) -> dict[str, Any]:
    """What a model needs of how rows are read, under the words by which a message names each."""
    traits: dict[str, Any] = {"their step": (rules.step, rules.time_base.seconds)}
    for name in rules.variables:
        traits[f"whether {name} holds words"] = name in rules.states
        traits[f"whether {name} is an angle"] = name in rules.angles
    for name, unit in rules.inputs.units.items():
        traits[f"the unit of {name}"] = unit
    return traits


def _joined_inputs(models: Sequence[RuleSet]) -> Inputs:
    """How to read the rows of all models together.

    A variable's range spans those of all models, so that a number such as 999 is not taken for the marker of
    a gap if it is a true reading of any machine.
    """
    ranges: dict[str, Range] = {}
    for model in models:
        for name, (low, high, _) in model.inputs.ranges.items():
            known = ranges.get(name, Range(low, high, varies=False))  # Reading needs only the ends.
            ranges[name] = known._replace(low=min(low, known.low), high=max(high, known.high))
    return Inputs(
        _joined_flags(models),
        ranges=ranges,
        time_unit=models[0].time_base.unit,
        units={name: unit for model in models for name, unit in model.inputs.units.items()},
        needs_clock=any(model.time_base.needs_clock for model in models),
    )


def _joined_flags(models: Sequence[RuleSet]) -> dict[str, tuple[str, ...]]:
    """The flags with which to read the rows of all models together.

    A flag is kept if all models that record it agree. The lists are united: the markers of gaps (`missing`),
    the true readings that look like markers (`genuine`), the variables in degrees (`angles`), and the columns
    to `ignore`, except any that some model reads.
    """
    recorded = defaultdict(set)
    for model in models:
        for name, texts in model.inputs.flags.items():
            recorded[name].add(texts)
    # The step is the same in all, even if it was spelt in several ways.
    flags = {
        name: min(variants) for name, variants in recorded.items() if len(variants) == 1 or name == "step"
    }
    for name in ("missing", "genuine", "angles"):
        flags[name] = tuple(sorted(set().union(*recorded[name])))
    variables = {name for model in models for name in model.variables}
    flags["ignore"] = tuple(sorted(set().union(*recorded["ignore"]) - variables))
    return flags
