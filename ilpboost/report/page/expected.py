"""What a model expects as input."""

from collections.abc import Iterator
from typing import NamedTuple

from ilpboost.arrays import Floats
from ilpboost.explain.examples import timeline_of
from ilpboost.limits import ALWAYS
from ilpboost.model.model import Model
from ilpboost.prose import class_name, counted, listed, plain_name
from ilpboost.spelling import decimal, printable


class Input(NamedTuple):
    """A variable that the rules read. share: its part of the importance."""

    name: str
    share: float
    values: str
    gaps: str


def inputs_of(model: Model, shares: Floats) -> list[Input]:
    """The most important first. shares: one for each of the model's variables."""
    inputs = [
        Input(plain_name(name), share, _values(model, name), _gaps(model, name))
        for name, share in zip(model.variables, shares.tolist(), strict=True)
        if name in model.used_variables
    ]
    return sorted(inputs, key=lambda each: -each.share)


def expectations(model: Model) -> Iterator[str]:
    """Sentences on the shape of the data, and on how it is read."""
    timeline = timeline_of(model)
    spacing = f", {decimal(model.step)} apart in time" if model.step else ""
    if timeline.seconds or timeline.unit != "point":
        spacing = f", one every {timeline.spacing}"
    if model.window:
        yield (
            f"The model follows a log. At each step it judges a window, which is the latest "
            f"{counted(model.window, 'point')}{spacing}."
        )
    elif model.horizon > 1:
        yield f"An example is a series of points{spacing}. The rules read positions 0 to {model.horizon - 1}."
    else:
        yield "An example has one value for each variable."
    if model.normal is not None:
        change = f"after {counted(model.confirm, 'window')} in a row" if model.confirm > 1 else "at once"
        yield f"Anything but {class_name(model.normal)} is an alarm. An alarm starts or ends {change}."
    yield "Where missing readings leave too little evidence, the model gives no class."
    if unused := [plain_name(name) for name in model.variables if name not in model.used_variables]:
        yield f"No rule reads {listed(unused, 'or')}."
    if flags := [f"{name}={', '.join(texts)}" for name, texts in model.inputs.flags.items()]:
        yield printable(f"Files are read with the options that training had: {listed(flags)}.")


def _values(model: Model, name: str) -> str:
    if name in model.states:
        return listed([plain_name(word) for word in model.states[name]], "or")
    known = model.inputs.ranges.get(name)
    return "not recorded" if known is None else f"{known.low:.5g} to {known.high:.5g}"


def _gaps(model: Model, name: str) -> str:
    remarks = ["may be absent"] * (name in model.optional)
    if hold := model.holds.get(name):
        length = "until the next" if hold == ALWAYS else f"for up to {timeline_of(model).length(hold)}"
        remarks.append(f"a reading stands {length}")
    return "; ".join(remarks)
