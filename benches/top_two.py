"""How well each selector's top two predict, with each of 24 real channels as the target and three target lags."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .drift import channels, geometric_mean
from .measuring import Sensift, show

SELECTORS = [
    "sift",
    "eventtracker",
    "eventtracker_published",
    "response_relation",
    "mrmr",
    "tree_shap",
    "sobol",
    "permutation",
]
FORWARD_CUTS = (0.48, 0.72)


def ratios(sensift: Sensift, share: float) -> Iterator[pd.Series]:
    for path, target in channels(sensift, share):
        nodes = {
            "log": {"op": "read", "with": {"path": str(path), "target": target}},
            "parts": {"op": "split", "from": "log"},
            "lagged": {"op": "lag", "from": "parts", "with": {"columns": "target", "steps": [1, 2, 3]}},
            **{name: {"op": name, "from": "lagged"} for name in SELECTORS},
            "subset": {"op": "top_k", "from": SELECTORS, "with": {"k": 2}},
            "model": {"op": "train", "from": {"data": "lagged", "selection": "subset"}, "with": {"baselines": False}},
            "fitted": {"op": "predict", "from": {"data": "lagged", "model": "model"}, "with": {"splits": "test"}},
            "verdict": {"op": "verdict", "from": "fitted"},
        }
        sensift.run(nodes, {"comparison": "verdict"})
        errors = sensift.table("comparison").set_index("selector").error
        yield (errors[SELECTORS] / errors["all"]).rename(target)


def report(sensift: Sensift, shares: tuple[float, ...]) -> None:
    table = pd.DataFrame([row for share in shares for row in ratios(sensift, share)])
    against_sift = table.div(table.sift, axis=0)
    rows = (
        [
            f"`{name}`",
            geometric_mean(table[name]),
            geometric_mean(against_sift[name]),
            f"{table[name].max():.2f} ({table[name].idxmax()})",
            f"{np.sum(against_sift[name] < 0.98)} of {len(table)}",
        ]
        for name in SELECTORS
    )
    show(
        ["Top two of", "RMSE over all sensors'", "Over `sift`'s", "Worst against all sensors", "Beats `sift` by 2%"],
        rows,
    )


def on_forward_folds(sensift: Sensift) -> None:
    report(sensift, FORWARD_CUTS)


def on_test_rows(sensift: Sensift) -> None:
    report(sensift, (1.0,))
