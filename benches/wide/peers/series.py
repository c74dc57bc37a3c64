"""ADF, Granger and VAR in NumPy, batched over units and pairs, which is hundreds of times quicker than statsmodels."""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, special

from .tables import SENSORS, keys

MAX_LAG = 5


def cube(log: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The sensors' names, and their readings by sensor, unit and row."""
    sensors = log.select(SENSORS)
    units = log["unit"].n_unique() if keys(log) else 1
    return np.array(sensors.columns), sensors.to_numpy().T.reshape(sensors.width, units, -1)


def adf_gram(series: np.ndarray, lags: int) -> tuple[np.ndarray, int]:
    """For each unit, centred products of the level, the lagged steps and last the step. Also the number of rows."""
    steps = sliding_window_view(np.diff(series), lags + 1, axis=1)
    design = np.concatenate([series[:, lags:-1, None], steps[..., :-1][..., ::-1], steps[..., -1:]], axis=2)
    sums = design.sum(axis=1)
    return design.mT @ design - sums[:, :, None] * sums[:, None] / design.shape[1], design.shape[1]


def adf_p_values(series: np.ndarray) -> np.ndarray:
    """One sensor's test in each unit, with lags by AIC."""
    most = min(int(np.ceil(12 * (series.shape[1] / 100) ** 0.25)), series.shape[1] // 2 - 2)
    gram, rows = adf_gram(series, most)
    explained = np.linalg.cholesky(gram + 1e-9 * np.eye(most + 2))[:, -1, :-1] ** 2
    residuals = np.maximum(gram[:, -1, -1:] - explained.cumsum(axis=1), 1e-12)
    best, t = (rows * np.log(residuals) + 2 * np.arange(most + 1)).argmin(axis=1), np.empty(len(series))
    for lags in np.unique(best):
        gram, rows = adf_gram(series[best == lags], lags)
        order = [*range(1, lags + 1), 0, lags + 1]
        last = np.linalg.cholesky(gram[:, order][:, :, order] + 1e-9 * np.eye(lags + 2))[:, -1]
        t[best == lags] = last[:, -2] / last[:, -1] * np.sqrt(rows - lags - 2)
    low, high = np.polyval([0.038269, 1.4412, 2.1659], t), np.polyval([-0.010368, -0.12745, 0.93202, 1.7339], t)
    return np.select([t < -18.83, t <= -1.61, t <= 2.74], [0, special.ndtr(low), special.ndtr(high)], 1)


def adf(log: pl.DataFrame) -> pl.DataFrame:
    names, readings = cube(log)
    p_values = np.concatenate([adf_p_values(series) for series in readings])
    return pl.DataFrame({"sensor": names.repeat(readings.shape[1]), "p_value": p_values})


def differenced(readings: np.ndarray) -> np.ndarray:
    def order(series: np.ndarray) -> int:
        return next((n for n in range(2) if np.mean(adf_p_values(np.diff(series, n)) <= 0.05) >= 0.5), 2)

    orders = [order(series) for series in readings]
    return np.stack([np.diff(series, n)[:, max(orders) - n :] for series, n in zip(readings, orders, strict=True)])


def stationarize(log: pl.DataFrame) -> pl.DataFrame:
    names, readings = cube(log)
    steady = differenced(readings)
    kept = log.filter(pl.col("time") > readings.shape[2] - steady.shape[2])
    return kept.with_columns(pl.Series(name, values.ravel()) for name, values in zip(names, steady, strict=True))


def lagged_gram(readings: np.ndarray, lags: int) -> tuple[np.ndarray, int]:
    """With an intercept for each unit. Also the degrees of freedom that those leave."""
    width, units, rows = readings.shape
    matrix = np.concatenate([readings[..., lags - back : rows - back] for back in range(lags + 1)])
    matrix -= matrix.mean(axis=2, keepdims=True)
    matrix = matrix.reshape(width * (lags + 1), -1)
    return matrix @ matrix.T, units * (rows - lags - 1)


def pair_tests(readings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The causes and effects, and F and p by pair and lag."""
    width = len(readings)
    causes, effects = np.nonzero(~np.eye(width, dtype=bool))
    f, p_values = np.empty((2, len(causes), MAX_LAG))
    for lag in range(1, MAX_LAG + 1):
        gram, freedom = lagged_gram(readings, lag)
        offsets = width * np.arange(1, lag + 1)
        columns = np.hstack([effects[:, None] + offsets, causes[:, None] + offsets, effects[:, None]])
        last = np.linalg.cholesky(gram[columns[:, :, None], columns[:, None]])[:, -1] ** 2
        f[:, lag - 1] = last[:, lag:-1].sum(axis=1) / lag / last[:, -1] * (freedom - 2 * lag)
        p_values[:, lag - 1] = special.fdtrc(lag, freedom - 2 * lag, f[:, lag - 1])
    return causes, effects, f, p_values


def granger(log: pl.DataFrame) -> pl.DataFrame:
    names, readings = cube(log)
    causes, effects, f, p_values = pair_tests(readings)
    named = {"cause": pl.Series(names)[causes.repeat(MAX_LAG)], "effect": pl.Series(names)[effects.repeat(MAX_LAG)]}
    lags = np.tile(np.arange(1, MAX_LAG + 1), len(f))
    return pl.DataFrame(named | {"lag": lags, "f": f.ravel(), "p_value": p_values.ravel()})


def var(log: pl.DataFrame) -> pl.DataFrame:
    names, readings = cube(log)
    gram, width = lagged_gram(readings, 2)[0], len(names)
    slopes = linalg.solve(gram[width:, width:], gram[width:, :width], assume_a="pos")
    lags, causes, effects = np.indices((2, width, width)).reshape(3, -1)
    named = {"cause": pl.Series(names)[causes], "effect": pl.Series(names)[effects]}
    return pl.DataFrame(named | {"lag": lags + 1, "coefficient": slopes.ravel()})


def response_relation(log: pl.DataFrame) -> pl.DataFrame:
    names, readings = cube(log)
    causes, _, f, p_values = pair_tests(differenced(readings))
    kept = np.where((p_values <= 0.05) & (f > f.mean()), f, 0).sum(axis=1)
    return pl.DataFrame({"sensor": names, "weight": np.bincount(causes, kept)})
