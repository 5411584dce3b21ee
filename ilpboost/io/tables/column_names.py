"""What the name of a column suggests: a role, a quality, or nothing, as a sensor's name does.

A *role* is what a column holds, such as the label, the id or the time. A *quality* is a column that says
whether readings are good. A name's *rank* for a role says how surely it suggests that role, from 0 for the
surest: for the time, `timestamp` has rank 0 and `t` has rank 2.
"""

import re
from collections import Counter
from collections.abc import Container, Sequence
from functools import lru_cache
from unicodedata import normalize

from ilpboost.io.options import MAX_VARIABLES

Path = tuple[str, ...]  # the keys that lead to a value in nested objects

# For each role, patterns of a name's `key`. The index of a pattern is its rank, and 0 is the most usual.
_USUAL_NAMES = {
    "label": ["labels?|class(label|name|val|id)?|labelid|target", "category|y"],
    "id": ["id", "example|series|instances?|case|subject|name|(example|series|instance|case|sample)id"],
    "time": [
        "(time|timestamps?|datetime)(utc)?|date|times|timestring|timepoints?",
        "timems",
        "t|ts|timestep|xvalue",
    ],
    "group": ["examplegroup"],  # as `write_dataset` names it
    # In a table with one reading a row, the tag names the sensor and the value is its reading.
    "tag": [
        "tag(name|index)?|field",
        "(variable|sensor|signal|channel|parameter|metric|measurement|point|item)(name)?",
        "kind|entityid",
    ],
    "value": ["value|val|reading", "state"],
    "time or sensor": ["step|position"],
    "unit": ["(eng|engineering)?units?(ofmeasure(ment)?)?|uom|eu"],
    # Numbers under a name of rank 1, such as pump, may well be a sensor's readings.
    "machine": [
        "(machine|device|asset|equipment|station|host|node)(name)?",
        "(unit|site|plant|rig|pump|turbine)(name)?",
    ],
    "remark": ["remarks?|comments?|notes?|description"],
    "counter": ["(record|rec|row|line|sample|scan|seq|sequence)(no|nr|num|number|index)?|counter|no|nr|idx"],
    "quality": [
        "(data|opc|opcua|opcda)?quality(code|flag)?|(is)?valid(ity)?",
        "(data|opc|opcua|opcda)?status(code|flag|symbol|text)*",
        r"q|qual|(sensor|signal|tag|value|reading|device)(quality|status)|(quality|status)\d+",
    ],
}
_PATTERNS = {role: list(map(re.compile, patterns)) for role, patterns in _USUAL_NAMES.items()}
_ENDS_IN_ID = re.compile(r"[\W_][iI][dD]$|[a-z]I[dD]$")  # as pump_id and pumpID do
_SYMBOL_WITH_SUBSCRIPT = re.compile(r"[^\W_][\W_][^\W_]")  # such as i_d or t_s
_MAY_BE_QUALITY = re.compile("quality|valid|status|q$|qual$")  # in the `key` of a name, as flowq for flow_q
_LONGEST_SYMBOL = 2  # letters; in so short a name a capital changes the meaning, as from p to P


@lru_cache(maxsize=2 * MAX_VARIABLES)
def key(name: str) -> str:
    """A name without its case, its punctuation and a unit in brackets: "Flow Rate (l/s)" gives flowrate."""
    return re.sub(r"[(\[].*|[\W_]", "", normalize("NFKC", name)).lower()


@lru_cache(maxsize=4096)
def rank(name: str, role: str) -> int | None:
    """How surely a name suggests a role: 0 for its most usual names, 1 or 2 for rarer ones, None for others.

    The rank is the index of the first of the role's patterns in `_USUAL_NAMES` that fits. A name such as
    pump_id ranks after all the patterns of an id. T and t_s are symbols of physics, and suggest no role.
    """
    if role == "counter" and (name == "#" or is_index(name)):
        return 0
    word = key(name)
    may_be_temperature = word == "t" and name[0] == "T"
    if may_be_temperature or _SYMBOL_WITH_SUBSCRIPT.fullmatch(name):
        return None
    for position, pattern in enumerate(_PATTERNS[role]):
        if pattern.fullmatch(word):
            return position
    return len(_PATTERNS["id"]) if role == "id" and _ENDS_IN_ID.search(name) else None


def suggests(name: str, *roles: str) -> bool:
    """Whether a name suggests any of the roles."""
    return any(rank(name, role) is not None for role in roles)


def is_index(name: str) -> bool:
    """Whether this is what pandas calls a column of a DataFrame's index."""
    return bool(re.fullmatch(r"|index|level_\d|Unnamed: \d(\.\d)?", name))


def is_sensor_name(name: str) -> bool:
    """Whether a column that is not read may hold readings, since its name is not that of another thing.

    Those other things are a counter of rows, a label, and a quality or a status.
    """
    return not suggests(name, "counter", "label") and rank(name, "quality") not in (0, 1)


def quality_rank(name: str, names: Sequence[str]) -> int | None:
    """How surely a name is that of a quality, either alone or joined to one of the sensors in `names`.

    0 is a quality for certain, such as `quality`, `valid` or `flow_quality`. 1 is a status, which may tell of
    something else, such as `status` or `flow_status`. 2 is doubtful, such as `q` or `sensor_status`. None is
    no quality at all.
    """
    name = _plain_quality_name(name)
    # A quick test spares most names the search through all the others.
    if not _MAY_BE_QUALITY.search(key(name)):
        return None
    sensor = sensor_of(name, names)
    if sensor is None:
        return rank(name, "quality")
    exact = _rank_beside(name, sensor)
    if exact is None and _PATTERNS["quality"][0].search(key(name)):  # as in flow_signal_quality
        return 0
    return exact


def sensor_of(quality: str, names: Sequence[str]) -> str | None:
    """The one of the `names` after which a quality is named, as flow_quality is after flow, or None.

    A plain name such as `status` belongs to no one sensor. If several names fit, the longest wins, so that
    flow_rate_quality goes with flow_rate and not with flow.
    """
    quality = _plain_quality_name(quality)
    if suggests(quality, "quality"):
        return None
    sensors = [
        name
        for name in names
        if key(name)
        and (_rank_beside(quality, _plain_quality_name(name)) is not None or _starts_with_word(quality, name))
    ]
    return max(sensors, key=len, default=None)


def _plain_quality_name(name: str) -> str:
    """A name without a unit, the brackets of "Heat (quality)", or the ".1" that pandas adds to a twin."""
    name = re.sub(r"[(\[](quality|status)[)\]]", r" \1", name, flags=re.IGNORECASE)
    return re.sub(r"\(.*?\)|\[.*?\]|\.\d+$", "", name).strip()


def _starts_with_word(name: str, word: str) -> bool:
    return name.startswith(word) and bool(re.match(r"[\W_]", name[len(word) :]))


def _rank_beside(quality: str, sensor: str) -> int | None:
    """The rank as a quality of what is left of a name once the sensor's is cut off either end, or None.

    For the sensor flow, flow_status leaves status, which has rank 1. A last value, val or pv in the sensor's
    name may be left out, so that flow.quality goes with flow.value too.
    """
    whole = key(quality)
    stems = (key(sensor), re.sub("(?<=.)(value|val|pv)$", "", key(sensor)))
    rests = {rest for stem in stems for rest in (whole.removeprefix(stem), whole.removesuffix(stem))}
    rests.discard(whole)  # nothing was cut off
    ranks = (rank(rest, "quality") for rest in rests if rest)
    return min((position for position in ranks if position is not None), default=None)


def respelled(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """The names, with each that differs from a `known` one only in its capitals spelled as that is.

    So HEAT becomes heat if heat is known. A name stays as it is if it has only one or two letters, if it is
    known itself, or if another of the `names` also differs from it only in capitals.
    """
    present = set(names)
    absent = {name.lower(): name for name in known if name not in present and len(name) > _LONGEST_SYMBOL}
    if not absent:
        return list(names)
    counts, exact = Counter(name.lower() for name in names), set(known)
    return [
        absent.get(name.lower(), name) if counts[name.lower()] == 1 and name not in exact else name
        for name in names
    ]


def flat_names(paths: Sequence[Path], known: Container[str] = ()) -> list[str]:
    """A name for each value of nested objects: its own key if that is unique, and else its path with dots.

    So `inlet.heat` is called `heat`, unless there is an `outlet.heat` too. A dotted path that is a `known`
    name is always used, since `outlet.heat` may come only in later rows. So is one that names a quality or a
    status, as StatusCode.Symbol does.
    """
    if all(len(path) == 1 for path in paths):
        return [path[0] for path in paths]
    counts = Counter(path[-1] for path in paths if not _is_under_quality(path))
    return [_flat_name(path, counts[path[-1]] == 1, known) for path in paths]


def _flat_name(path: Path, is_unique: bool, known: Container[str]) -> str:
    dotted = ".".join(path)
    if len(path) == 1 or dotted in known or rank(dotted, "quality") in (0, 1) or _is_under_quality(path):
        return dotted
    if path[-2] in known and rank(path[-1], "value") == 0:  # as in {"heat": {"value": 60}}
        return path[-2]
    return path[-1] if is_unique else dotted


def _is_under_quality(path: Path) -> bool:
    """Whether a value lies in an object of qualities, as the word does in {"quality": {"heat": "Good"}}."""
    return len(path) > 1 and rank(path[-2], "quality") == 0
