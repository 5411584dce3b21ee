"""How long `read_dataset` takes for a file of 50 MB, as a ratio to `pandas.read_csv` in the same run.

The log is also read as a stream, beside pandas with its dates parsed.

python benchmarks/reading.py
"""

import tempfile
from functools import partial
from itertools import cycle
from pathlib import Path

from common import timed  # isort: skip

import numpy as np
import pandas as pd

from ilpboost import RuleSet, read_dataset
from ilpboost.io.stream import Stream

SIZE = 50_000_000  # bytes
PIECE = 4_000_000  # bytes of a stream
LIMIT = 2  # times pandas' time, for a wide file


def wide(rng, decimals):
    """A block of rows that is repeated, since writing takes far longer than reading."""
    frame = pd.DataFrame(rng.normal(size=(500, 500)).round(decimals)).add_prefix("t")
    header, rows = frame.assign(label=rng.choice(["ok", "worn"], 500)).to_csv(index=False).split("\n", 1)
    return f"{header}\n" + rows * round(SIZE / len(rows))


def log(rng):
    rows = pd.DataFrame(rng.normal(size=(1000, 10)).round(4)).to_csv(index=False, header=False).splitlines()
    times = pd.date_range("2024", periods=SIZE // 98, freq="s").astype(str)
    lines = (f"{time},{row},ok\n" for time, row in zip(times, cycle(rows)))
    return "time,a,b,c,d,e,f,g,h,i,j,label\n" + "".join(lines)


def streamed(path):
    stream = Stream(
        RuleSet.from_table("variables a b c d e f g h i j\nLiteral ok worn\npoint_le(E, a, 0, 0) 1 -1")
    )
    with path.open("rb") as file:
        while piece := file.read(PIECE):
            stream.read_bytes(piece)


def main():
    rng = np.random.default_rng(0)
    cases = {
        "wide, 5 decimals": (wide(rng, 5), {}),
        "wide, all 17 digits": (wide(rng, 17), {}),
        "a log of 10 sensors": (log(rng), {"window": 60}),
    }
    slow = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for name, (text, flags) in cases.items():
            path.write_text(text)
            theirs = min(timed(pd.read_csv, path)[1] for _ in range(3))
            ours = min(timed(partial(read_dataset, path, **flags))[1] for _ in range(3))
            print(f"{name}: {ours:.2f} s, pandas {theirs:.2f} s, ratio {ours / theirs:.2f}")
            slow += [name] if not flags and ours > LIMIT * theirs else []
        theirs = min(timed(partial(pd.read_csv, path, parse_dates=["time"]))[1] for _ in range(3))
        ours = min(timed(streamed, path)[1] for _ in range(3))
        print(f"that log as a stream: {ours:.2f} s, pandas {theirs:.2f} s, ratio {ours / theirs:.2f}")
    if slow:
        raise SystemExit(f"over {LIMIT} times pandas' time: {', '.join(slow)}")


if __name__ == "__main__":
    main()
