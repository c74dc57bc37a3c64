"""The default model against repeating the last value, with each of 24 real channels as the target."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from .measuring import SHARED_DATA, Sensift, show

LOGS = ("imu-moving.csv", "pump.csv", "transformer.csv")
# Each cut ends within the training rows, and its own last fifth serves as a forward fold.
FORWARD_CUTS = (0.36, 0.48, 0.6, 0.72)


def channels(sensift: Sensift, share: float) -> Iterator[tuple[Path, str]]:
    """The first `share` of each log, with each of its channels."""
    for name in LOGS:
        log = pd.read_csv(SHARED_DATA / "logs" / name, sep=None, engine="python")
        cut = sensift.folder / "cut.parquet"
        log.iloc[: int(share * len(log)), 1:].to_parquet(cut)
        yield from ((cut, target) for target in log.columns[1:])


def geometric_mean(ratios: pd.Series) -> str:
    """With its 95% bootstrap interval over the channels."""
    logs = np.log(ratios.to_numpy())
    resampled = np.random.default_rng(0).choice(logs, (10_000, len(logs))).mean(axis=1)
    low, high = np.exp(np.quantile(resampled, [0.025, 0.975]))
    return f"{np.exp(logs.mean()):.3f} ({low:.2f} to {high:.2f})"


def row(sensift: Sensift, share: float, method: str) -> list[str]:
    ratios = pd.Series(dtype=float)
    for cut, target in channels(sensift, share):
        sensift.call("select", cut, "--target", target, "--target-lags", "3", "--method", method)
        ratios[target] = sensift.test_score("lightgbm", method) / sensift.test_score("last_value", "none")
    rows = "test rows" if share == 1 else f"{0.8 * share:.0%} to {share:.0%}"
    return [f"`{method}`", rows, geometric_mean(ratios), f"{ratios.max():.2f} ({ratios.idxmax()})"]


def report(sensift: Sensift, shares: tuple[float, ...], methods: tuple[str, ...]) -> None:
    rows = (row(sensift, share, method) for method in methods for share in shares)
    show(["Selector", "Rows scored", "RMSE over `last_value`'s, geometric mean", "Worst"], rows)


def on_forward_folds(sensift: Sensift) -> None:
    report(sensift, FORWARD_CUTS, ("sift",))


def on_test_rows(sensift: Sensift) -> None:
    report(sensift, (1.0,), ("sift", "eventtracker"))
