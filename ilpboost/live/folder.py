"""A model for each machine: the files of a folder, and which logs are whose."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize
from urllib.parse import unquote

from ilpboost.data.dataset import Dataset, cut_windows
from ilpboost.data.layout import joined_states
from ilpboost.data.logs import Log
from ilpboost.data.matching import are_alike
from ilpboost.errors import DataError, ModelError
from ilpboost.files import FilePath
from ilpboost.model.inputs import Inputs
from ilpboost.model.model import Model
from ilpboost.ruleset import MODEL_SUFFIXES, RuleSet, rules_of

NO_MODEL = "this machine has no model"
UNNAMED = "each machine has its own model, and the rows name no machine; name their column with `id=`"

# What some file system would refuse, hide or take for a device.
_UNSAFE = re.compile(r"[^\w .-]|^[ .-]|[ .]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).", re.IGNORECASE)
_LONGEST = 78  # bytes, so that a name fits in a file's even if every byte is escaped


class ModelFolder(Model):
    """A model of windows for each machine. As the `model=` of `read_dataset`, it reads what any needs.

    The models may differ in all but their step, and the units and kinds of the variables that they share.

    Args:
        source: A folder that `fit --each` wrote, or a mapping from each machine's name to its `RuleSet`.
    """

    models: dict[str, RuleSet]

    def __init__(self, source: FilePath | Mapping[Any, Any]) -> None:
        if not isinstance(source, Mapping):
            source = {machine: RuleSet.load(path) for machine, path in model_files(source).items()}
        models = {key_of(machine): rules_of(rules) for machine, rules in source.items()}
        if not models:
            raise ModelError("there is no model for any machine; a model's file ends in .rules or .pl")
        _check_alike(models)
        every = list(models.values())
        classes = [label for each in every for label in each.classes]
        units = {name: unit for each in every for name, unit in each.inputs.units.items()}
        used = {name for each in every for name in each.used_variables}
        super().__init__(
            # Limits have words for classes, whatever the labels are.
            dict.fromkeys([label for label in classes if not isinstance(label, str)] or classes),
            variables=list(dict.fromkeys(name for each in every for name in each.variables)),
            states=joined_states(*(each.states for each in every)),
            step=every[0].step,
            window=max(each.window or 1 for each in every),
            inputs=Inputs(_shared_flags(every), time_unit=every[0].inputs.time_unit, units=units),
        )
        vars(self).update(
            models=models,
            normal=next((each.normal for each in every if each.normal in self.classes), None),
            used_variables=tuple(name for name in self.variables if name in used),
            required_variables=tuple(used.intersection(*(each.used_variables for each in every))),
            horizon=self.window,
        )

    def model_of(self, machine: Any) -> RuleSet | None:
        """That of a machine, if it has one."""
        return self.models.get(key_of(machine))

    def split(
        self, data: Dataset, stride: int | None = None
    ) -> Iterator[tuple[str, RuleSet | None, Dataset]]:
        """Each machine of some logs, with its model if it has one, and the windows of that model."""
        for machine, logs in logs_by_machine(data).items():
            own = (rules := self.model_of(machine)) or self.stand_in
            layout = replace(data.held_logs.layout, window=own.window, holds=data.layout.holds or own.holds)
            yield machine, rules, cut_windows(logs, layout, stride or own.window or 1, newest=True)

    @property
    def stand_in(self) -> RuleSet:
        """What gives the windows of a machine with no model their length, and its labels their meaning."""
        return next(iter(self.models.values()))

    def __repr__(self) -> str:
        return f"<ModelFolder: {len(self.models)} machines>"


def models_in(source: Any) -> RuleSet | ModelFolder:
    """One model or one for each machine, from themselves or from their path."""
    if isinstance(source, str | PathLike):
        return ModelFolder(source) if Path(source).is_dir() else RuleSet.load(source)
    if isinstance(source, Mapping):
        return ModelFolder(source)
    return source if isinstance(source, ModelFolder) else rules_of(source)


def all_models(models: RuleSet | ModelFolder) -> list[RuleSet]:
    return [models] if isinstance(models, RuleSet) else list(models.models.values())


def changed(models: RuleSet | ModelFolder, change: Callable[[RuleSet], RuleSet]) -> RuleSet | ModelFolder:
    if isinstance(models, RuleSet):
        return change(models)
    return ModelFolder({machine: change(rules) for machine, rules in models.models.items()})


def logs_by_machine(data: Any) -> dict[str, list[Log]]:
    if not isinstance(data, Dataset) or not data.whole_logs:
        raise DataError("a model for each machine needs whole logs, which are read with `window=`")
    found = defaultdict(list)
    for log in (data.logs[number] for number in data.whole_logs):
        if (machine := log.machine or log.name) is None:
            raise DataError(UNNAMED)
        found[normalize("NFC", machine)].append(log)
    return found


def key_of(machine: Any) -> str:
    """A machine's name. One that is too long for a file is cut, and a digest keeps it apart from others."""
    name = normalize("NFC", str(machine))
    if len(code := name.encode(errors="surrogateescape")) <= _LONGEST:
        return name
    return f"{code[: _LONGEST - 17].decode(errors='ignore')}_{hashlib.sha256(code).hexdigest()[:16]}"


def file_stem(machine: str, taken: set[str]) -> str:
    """With escapes as in a URL. taken: the stems of others, casefolded, as some file systems compare them."""

    def escaped(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogateescape"))

    stem = _UNSAFE.sub(escaped, key_of(machine))
    return re.sub(r"(?s).", escaped, key_of(machine)) if stem.casefold() in taken else stem


def model_files(folder: FilePath) -> dict[str, Path]:
    """By the key of each machine. Prolog that is no model, and any other kind of file, is passed over."""
    files: dict[str, Path] = {}
    for path in sorted(Path(folder).iterdir()):
        if path.suffix.lower() not in MODEL_SUFFIXES or path.name.startswith(".") or not path.is_file():
            continue
        if path.suffix.lower() == ".pl" and b"_classes(" not in path.read_bytes():
            continue
        if (other := files.setdefault(key_of(unquote(path.stem, errors="surrogateescape")), path)) != path:
            raise ModelError(f"{other} and {path.name} are models of one machine; move one of them away")
    return files


def _check_alike(models: Mapping[str, RuleSet]) -> None:
    """The rows of all machines are read together, and so in one way."""
    firsts: dict[str, tuple[str, Any]] = {}
    for machine, rules in models.items():
        if not rules.window:
            raise ModelError(f"the model of {machine!r} has no window, and so follows no machine's log")
        parts: dict[str, Any] = {"their step": (rules.step, rules.inputs.time_unit is None)}
        parts |= {f"whether {name} holds words": name in rules.states for name in rules.variables}
        parts |= {f"the unit of {name}": unit for name, unit in rules.inputs.units.items()}
        for what, own in parts.items():
            first, other = firsts.setdefault(what, (machine, own))
            if own != other and not (isinstance(own, str) and are_alike(own, other)):
                raise ModelError(f"the models of {first!r} and {machine!r} differ in {what}; keep them apart")


def _shared_flags(models: Sequence[RuleSet]) -> dict[str, tuple[str, ...]]:
    """Every marker of a gap, and each other flag on which those that record it agree."""
    found = defaultdict(set)
    for rules in models:
        for name, texts in rules.inputs.flags.items():
            found[name].add(texts)
    flags = {name: min(own) for name, own in found.items() if len(own) == 1 or name == "step"}
    flags["missing"] = tuple(sorted(set().union(*found["missing"])))
    read = {name for rules in models for name in rules.variables}
    flags["ignore"] = tuple(sorted(set().union(*found["ignore"]) - read))
    return flags
