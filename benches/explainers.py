"""The model-based selectors and batch prediction, against Python, on the same model and rows."""

import json
import re
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from .measuring import Sensift, process, race, show, timed
from .peers import explainers as peer

PLAIN = {"lightgbm": {"base": "none", "leaves": 31, "rate": 0.1, "rounds": 100, "patience": 0}}


def saved_trees(model: dict[str, Any]) -> tuple[lightgbm.Booster, float, float]:
    """The trees, and the mean and scale that turn their scores into predictions."""
    fit = model["fit"]["boosted"]
    link = fit["link"]["residual"]
    return lightgbm.Booster(model_str=fit["trees"]), link["base"]["intercept"], link["scale"]


def races(sensift: Sensift) -> Iterator[list[str]]:
    path = sensift.simulate("log", 13)
    log = pd.read_parquet(path).iloc[:198_000, 1:]
    source, y, x = sensift.reading(log, target="I4"), log.I4.to_numpy(), log.drop(columns="I4").to_numpy()
    # These are the rows that sensift holds out and explains.
    held = slice(178_200, None)

    for op, library in [("tree_shap", "shap"), ("permutation", "scikit-learn"), ("sobol", "SALib")]:
        seconds = []
        for _ in range(3):
            run = sensift.run(source | {"it": {"op": op, "from": "log", "with": {"model": PLAIN}}}, {"ranking": "it"})
            seconds.append(float(re.findall(r"took (\S+) s", run.stdout)[0]))
        trees, mean, scale = saved_trees(json.loads((sensift.folder / "run" / "it.learned.json").read_text()))
        work, units, allowed = {
            "tree_shap": (partial(peer.shap_sizes, trees, x[held]), scale, 1e-9),
            "permutation": (partial(peer.permutation_rises, trees, x[held], (y[held] - mean) / scale), scale**2, 0.05),
            "sobol": (partial(peer.sobol_totals, trees, x[: held.start]), 1, 0.02),
        }[op]
        their_seconds, weights = timed(work, 3)
        ours = sensift.table("ranking").sort_values("sensor").weight
        np.testing.assert_allclose(ours, np.maximum(0, units * np.asarray(weights)), atol=allowed * ours.max())
        size = "8,192 base points" if op == "sobol" else "19,800 rows"
        yield [f"`{op}`, {size}", library, *race(their_seconds, float(np.median(seconds)))]

    model = {"op": "train", "from": "log", "with": {"model": PLAIN, "baselines": False}}
    predict = {"op": "predict", "from": {"data": "log", "model": "model"}}
    our_seconds = sensift.node_seconds(source | {"model": model, "fitted": predict}, 3)
    trees, mean, scale = saved_trees(
        json.loads((sensift.folder / "run" / "model.learned.json").read_text())["models"][0]
    )
    their_seconds, scores = timed(partial(trees.predict, x), 3)
    np.testing.assert_allclose(sensift.table("last").predicted, mean + scale * np.asarray(scores), atol=1e-9)
    yield ["`predict`, 198,000 rows", "LightGBM", *race(their_seconds, our_seconds)]

    theirs = process([sys.executable, peer.__file__, path, "I4"])
    whole = sensift.call("rank", path, "--target", "I4", repeats=5)
    yield ["`sensift rank` with `sift`, whole process", "LightGBM and shap", *race(theirs.seconds, whole.seconds)]


def main(sensift: Sensift) -> None:
    show(["Job, simulated", "Peer", "Peer's time", "sensift", "Ratio"], races(sensift))
