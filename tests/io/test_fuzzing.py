"""Any text gives a data set or our own error, on one line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilpboost import IlpboostError, PointLe, Rule
from ilpboost.io.stream import Stream
from ilpboost.model.model import Model

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*passed over")

SAMPLES = [
    ("a.tsv", "1\t0.5\t1.5\t2.5\n2\t0.25\tNaN\t1\n1\t3.5\t2\t0.1\n"),
    ("a.csv", 'Title\nid;t0;t1;label\n;mV;mV;\na;1,5;2;"x y"\nb;;3;z\n'),
    ("a.csv", "id,time,temp,label\na,0,1.5,ok\na,1,2,ok\nb,0,3,worn\nb,2,4,worn\n"),
    ("a.csv", "time,temp,label\n2024-10-27 02:00,1,ok\n2024-10-27 02:01,2,ok\n2024-10-27 02:03,3,worn\n"),
    ("a.csv", "Date,Time,temp\n14/03/2024,10:00:00+01:00,1\n14/03/2024,10:00:30+01:00,2\n"),
    ("a.csv", "time,tag,value\n0,temp,1.5 V\n0,valve,open\n60,temp,2 V\n60,label,ok\n"),
    ("a.jsonl", '{"time": 0, "temp": 1.5, "label": "ok"}\n{"time": 60, "temp": null, "label": "ok"}\n'),
    ("a.csv", "time,temp,other\n23:58,1,\n23:59,,2\n00:00,3,4\n00:01,5,\n23:57,6,\n"),
    ("a.csv", "id,tag,0,1,label\na,u,1.5,2,ok\na,v,3,4,ok\nTotal,u,4.5,6,\n"),
    ("a.ts", '# ilpboost: {"ids": [4, 5], "step": 2}\n@classLabel true a b\n@data\n1,?:2,3:a\n4:5:b\n'),
    (
        "a.ts",
        "@timeStamps true\n@classLabel true 1\n@data\n(2007-01-01 00:00:00,1),(2007-01-01 00:01:00,2):1\n",
    ),
    (
        "a.arff",
        "@relation r\n@attribute a real\n@attribute 'b c' real\n@attribute k {x,y}\n@data\n1,?,'x'\n2,3,y\n",
    ),
    ("a.arff", "@attribute r relational\n@attribute a real\n@end r\n@attribute k {x}\n@data\n'1\\n2',x\n"),
    (
        "a.pl",
        "series(a, x, [1, missing]).\nseries('B', x, [2.5 /**/]).\nclass(a, 1).\nclass('B', 2).\np :- q.\n",
    ),
]
PIECES = [
    *"\n\t ,;:'\"()[]{}%#@?.-+_\\/eE019\0é²٣−",
    *[
        "",
        "NaN",
        "inf",
        "1e999",
        "1e-320",
        "9" * 30,
        "label",
        "time",
        "id",
        "true",
        "2024-01-01",
        "12:00",
        "PM",
        "Z",
    ],
]
OPTIONS = [
    {},
    {"need_labels": True},
    {"label": "last"},
    {"label": False, "id": False, "time": False},
    {"attributes": True},
    {"header": True},
    {"header": False, "decimal": ","},
    {"window": 2, "stride": 1},
    {"window": "2min", "step": "1min", "timezone": "Europe/Madrid"},
    {"window": 1, "hold": "always", "group": 1, "states": "last"},
    {"columns": "time,tag,value", "header_line": 1},
    {"tag": 2, "id": 1},
    {"label": "folder", "attributes": False},
    {"variables": [2], "time_format": "%Y-%m-%d %H:%M"},
    {"bad_rows": "skip"},
    {"bad_rows": "skip", "window": 2},
    {"model": Model([1, 2])},
    {"model": Model(["ok"], [Rule(PointLe("temp", 1, 0), (1,))], step=60, window=2)},
]


@st.composite
def damaged(draw):
    name, text = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(0, 4))):
        at, length = draw(st.integers(0, len(text))), draw(st.sampled_from([0, 0, 1, 1, 2, 5, 20, 200]))
        text = text[:at] + draw(st.sampled_from(PIECES)) + text[at + length :]
    return name, text


NOISE = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text()


@settings(max_examples=1000)
@given(
    file=damaged() | st.tuples(st.sampled_from([name for name, _ in SAMPLES]), NOISE),
    options=st.sampled_from(OPTIONS),
)
def test_any_text_is_read_or_refused(read, file, options):
    try:
        data = read(file[1], file[0], **options)
    except IlpboostError as error:
        assert str(error).isprintable()
    else:
        assert data.X.ndim == 3 and len(data.ids) == len(data) > 0


@settings(max_examples=300)
@given(text=damaged().map(lambda file: file[1]) | NOISE, model=st.sampled_from(OPTIONS[-2:]))
def test_any_stream_is_read_or_refused_at_its_start(text, model):
    stream, has_begun = Stream(**model), False
    for piece in [*text.encode().splitlines(keepends=True), b""]:
        try:
            readings = stream.read_bytes(piece)
        except IlpboostError as error:
            assert str(error).isprintable() and not has_begun
            return
        has_begun |= readings is not None
        assert not has_begun or readings.values.shape == (1, len(readings.lines))
