"""SHAP, permutation importance and Sobol indices as a Python user would compute them.

As a program, it takes a log and a target, fits LightGBM, and ranks the sensors by SHAP.
"""

import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import shap


def shap_sizes(model: lightgbm.Booster, x: np.ndarray) -> np.ndarray:
    return np.abs(shap.TreeExplainer(model).shap_values(x, check_additivity=False)).mean(axis=0)


def permutation_rises(model: lightgbm.Booster, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from sklearn.inspection import permutation_importance

    class Fitted:
        def fit(self) -> None: ...

        def score(self, x: np.ndarray, y: np.ndarray) -> float:
            return -float(np.mean((model.predict(x) - y) ** 2))

    return permutation_importance(Fitted(), x, y, n_repeats=5, random_state=0).importances_mean


def sobol_totals(model: lightgbm.Booster, x: np.ndarray) -> np.ndarray:
    from SALib.analyze import sobol as analysis
    from SALib.sample import sobol as design

    width = x.shape[1]
    problem = {"num_vars": width, "names": list(range(width)), "bounds": [[0, 1]] * width}
    shares = design.sample(problem, 8192, calc_second_order=False, seed=0)
    points = np.take_along_axis(np.sort(x, axis=0), (shares * len(x)).astype(int), axis=0)
    return analysis.analyze(problem, model.predict(points), calc_second_order=False, seed=0)["ST"]


if __name__ == "__main__":
    sensors = pd.read_parquet(Path(sys.argv[1])).iloc[:, 1:]
    target, edge = sensors.pop(sys.argv[2]), int(0.92 * len(sensors))
    fitted = lightgbm.train({"verbosity": -1}, lightgbm.Dataset(sensors[:edge], target[:edge]), 100)
    print(dict(zip(sensors, shap_sizes(fitted, sensors[edge:].to_numpy()), strict=True)))
