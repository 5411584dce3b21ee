"""Grow a forest on a Dask cluster, then classify a Dask array block by block.

Run it with `python examples/dask_blocks.py`, after `pip install '.[dask]'` in the checkout.
"""

import dask
import dask.array as da
import joblib
import numpy as np
from dask.distributed import Client, LocalCluster

from ilpboost import LiteralForestClassifier, RuleSet, make_cbf

N_BLOCKS, BLOCK, N_POINTS = 6, 500, 128


def predict_blocks(rules: RuleSet, X: da.Array) -> da.Array:
    """The class of each example of X, as a lazy array."""
    within = tuple(range(1, X.ndim))
    X = X.rechunk(dict.fromkeys(within, -1))  # a literal may read any point, so a block holds whole examples
    model = dask.delayed(rules, traverse=False)  # one copy in the graph, not one for each block
    return da.map_blocks(RuleSet.predict, model, X, drop_axis=within, meta=np.array(rules.classes)[:0])


def local_cluster() -> LocalCluster:
    """Two workers that only this machine can reach."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # the scheduler's status pages, on any free port
        scheduler_kwargs={"dashboard": False},
    )


def main() -> None:
    # Each block is made on a worker. Your own would come from da.from_zarr or the like.
    blocks = [dask.delayed(make_cbf, nout=2)(BLOCK, random_state=seed) for seed in range(1, N_BLOCKS + 1)]
    X = da.concatenate([da.from_delayed(series, (BLOCK, N_POINTS), float) for series, _ in blocks])
    y = da.concatenate([da.from_delayed(labels, (BLOCK,), "U8") for _, labels in blocks])

    with joblib.parallel_config(backend="dask"):
        forest = LiteralForestClassifier(40, n_jobs=-1, random_state=0).fit(*make_cbf(90, random_state=0))
    accuracy = (predict_blocks(forest.rules_, X) == y).mean().compute()
    print(f"accuracy on {len(X)} series in {X.numblocks[0]} blocks: {accuracy:.3f}")


if __name__ == "__main__":
    with local_cluster() as cluster, Client(cluster):
        main()
