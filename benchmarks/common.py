"""What the benchmarks share. Import it before numpy, since it sets the number of threads."""

import os

for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

import time  # noqa: E402
from pathlib import Path  # noqa: E402

import ilpboost  # noqa: E402

RESULTS = Path(__file__).parent / "results"


def archive(folder, names=()):
    """The name, training set and test set of each NAME_TRAIN file under the folder, in .tsv or .ts."""
    paths = {
        path.name.rpartition("_")[0]: path
        for end in ("ts", "tsv")
        for path in Path(folder).rglob(f"*_TRAIN.{end}")
    }
    absent = set(names) - set(paths)
    if absent or not paths:
        raise SystemExit(f"{folder} has no file {min(absent, default='NAME')}_TRAIN.tsv or .ts")
    for name in names or sorted(paths):
        both = paths[name], paths[name].with_name(paths[name].name.replace("_TRAIN.", "_TEST."))
        yield name, *(ilpboost.read_dataset(path, need_labels=True) for path in both)


def timed(function, *arguments):
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def peer(name, seed=0):
    from aeon.classification.convolution_based import MiniRocketClassifier
    from aeon.classification.interval_based import QUANTClassifier

    return {"quant": QUANTClassifier, "minirocket": MiniRocketClassifier}[name](random_state=seed)


def save(table, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, float_format="%.5g")
    print(f"Wrote {path}")
