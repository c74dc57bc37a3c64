"""Wang, Li, She and Ma (2025) as a Python user would write it, with NumPy, scikit-learn and LightGBM.

As a program, it takes a log and a target, and prints the test RMSE.
"""

import itertools
import sys
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import mutual_info_score

TAUS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.93, 0.95, 0.98, 1.0)
LAGS = (1, 2, 3)


def load(path: Path) -> pd.DataFrame:
    """The channels of a log whose first column is the time."""
    log = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    return log.iloc[:, 1:]


def split_edges(rows: int) -> tuple[int, int]:
    """Where the training rows end, and where the validation rows do."""
    before_test = int(rows * 0.8)
    return int(before_test * 0.9), before_test


def events(values: np.ndarray) -> np.ndarray:
    steps = np.diff(values)
    over = (steps != 0) & (np.abs(steps) >= 3 * steps.std(ddof=1))
    return np.concatenate([[False], over[1:] & over[:-1]])


def min_max(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / np.ptp(values) if np.ptp(values) > 0 else np.ones_like(values)


def weights(training: pd.DataFrame, target: str) -> pd.Series:
    sensors = training.drop(columns=target)
    target_events = events(training[target].to_numpy())
    strengths = np.zeros(sensors.shape[1])
    for position, name in enumerate(sensors):
        index = np.cumsum(np.where(events(sensors[name].to_numpy()) == target_events, 1.0, -1.0))
        strengths[position] = np.abs((index - index.mean()) / index.std()).mean()
    labels = [pd.factorize(sensors[name])[0] for name in sensors]
    shared = np.zeros(len(labels))
    with warnings.catch_warnings(action="ignore"):
        for first, second in itertools.combinations(range(len(labels)), 2):
            shared[[first, second]] += mutual_info_score(labels[first], labels[second])
    return pd.Series(min_max(strengths / strengths.max() + min_max(shared)), index=sensors.columns)


def end_to_end(log: pd.DataFrame, target: str) -> float:
    train_end, validation_end = split_edges(len(log))
    log = log.fillna(log.iloc[:train_end].drop(columns=target).median())
    ranked = weights(log.iloc[:train_end], target).sort_values(ascending=False)
    shares = ranked.cumsum().to_numpy() / ranked.sum()
    sizes = sorted({max(2, int(np.searchsorted(shares, tau - 1e-12)) + 1) for tau in TAUS})
    lags = np.column_stack([log[target].shift(lag) for lag in LAGS])
    y = log[target].to_numpy()
    train, validation = slice(max(LAGS), train_end), slice(train_end, validation_end)

    candidates = []
    for size in sizes:
        x = np.column_stack([log[ranked.index[:size]], lags])
        training = lightgbm.Dataset(x[train], y[train])
        held_out = lightgbm.Dataset(x[validation], y[validation], reference=training)
        for leaves, rate in itertools.product((15, 31, 63), (0.05, 0.1)):
            settings = {"objective": "l2", "num_leaves": leaves, "learning_rate": rate, "verbosity": -1}
            stop = lightgbm.early_stopping(30, verbose=False)
            model = lightgbm.train(settings, training, 500, valid_sets=[held_out], callbacks=[stop])
            candidates.append((model.best_score["valid_0"]["l2"], model, x))
    _, model, x = min(candidates, key=lambda candidate: candidate[0])
    return float(np.sqrt(np.mean((model.predict(x[validation_end:]) - y[validation_end:]) ** 2)))


if __name__ == "__main__":
    print(end_to_end(load(Path(sys.argv[1])), sys.argv[2]))
