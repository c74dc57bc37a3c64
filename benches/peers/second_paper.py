"""Response Relation with statsmodels and NumPy. As a program, it takes a C-MAPSS file and prints the weights."""

import contextlib
import io
import itertools
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.tsa.stattools import adfuller, grangercausalitytests

COLUMNS = ["unit", "cycle", *(f"setting{n}" for n in range(1, 4)), *(f"s{n}" for n in range(1, 22))]
MAX_LAG = 5


def load(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep=r"\s+", names=COLUMNS)


def adf(values: np.ndarray) -> tuple[float, float, int]:
    """The statistic, the p-value and the lags."""
    with warnings.catch_warnings(action="ignore"):
        statistic, p_value, lags, *_ = adfuller(values)
    return statistic, p_value, lags


def granger_by_statsmodels(series: np.ndarray) -> np.ndarray:
    """F and p, by lag, cause and effect."""
    tests = np.full((2, MAX_LAG, series.shape[1], series.shape[1]), np.nan)
    for cause, effect in itertools.permutations(range(series.shape[1]), 2):
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            results = grangercausalitytests(series[:, [effect, cause]], MAX_LAG)
        tests[:, :, cause, effect] = np.array([results[lag + 1][0]["ssr_ftest"][:2] for lag in range(MAX_LAG)]).T
    return tests


def granger_by_gram(units: list[np.ndarray]) -> np.ndarray:
    """The same, pooled with an intercept for each unit, from one Gram matrix a lag and batched solves."""
    width = units[0].shape[1]
    tests = np.full((2, MAX_LAG, width, width), np.nan)
    causes, effects = np.array(list(itertools.permutations(range(width), 2))).T
    for lag in range(1, MAX_LAG + 1):
        parts = [np.hstack([unit[lag - back : len(unit) - back] for back in range(lag + 1)]) for unit in units]
        matrix = np.vstack([part - part.mean(axis=0) for part in parts])
        gram, offsets = matrix.T @ matrix, width * np.arange(1, lag + 1)
        own = effects[:, None] + offsets
        residuals = []
        for columns in (own, np.hstack([own, causes[:, None] + offsets])):
            products = gram[columns, effects[:, None]]
            slopes = np.linalg.solve(gram[columns[:, :, None], columns[:, None, :]], products[..., None])[..., 0]
            residuals.append(gram[effects, effects] - (slopes * products).sum(axis=1))
        freedom = len(matrix) - 2 * lag - len(units)
        f = (residuals[0] - residuals[1]) / lag / (residuals[1] / freedom)
        tests[:, lag - 1, causes, effects] = f, stats.f.sf(f, lag, freedom)
    return tests


def order(units: list[np.ndarray]) -> int:
    for differences in range(2):
        series = [np.diff(unit, differences) for unit in units]
        if np.mean([adf(values)[1] <= 0.05 for values in series if np.ptp(values) > 0]) >= 0.5:
            return differences
    return 2


def weights(fleet: pd.DataFrame) -> dict[str, float]:
    sensors = [name for name in COLUMNS[2:] if fleet[name].min() < fleet[name].max()]
    units = [unit[sensors].to_numpy() for _, unit in fleet.groupby("unit")]
    orders = [order([unit[:, sensor] for unit in units]) for sensor in range(len(sensors))]
    stationary = [
        np.column_stack([np.diff(unit[:, sensor], n)[max(orders) - n :] for sensor, n in enumerate(orders)])
        for unit in units
    ]
    f, p_values = granger_by_gram(stationary)
    return dict(zip(sensors, np.where((p_values <= 0.05) & (f > np.nanmean(f)), f, 0).sum(axis=(0, 2)), strict=True))


if __name__ == "__main__":
    print(json.dumps(weights(load(Path(sys.argv[1])))))
