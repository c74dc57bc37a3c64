"""How often the 90% prediction intervals hold, with each of 24 real channels as the target."""

import numpy as np

from .drift import FORWARD_CUTS, channels
from .measuring import Sensift, show

# Below this, the summary warns.
POOR = 0.85


def row(sensift: Sensift, shares: tuple[float, ...], lags: int) -> list[str]:
    found = []
    for share in shares:
        for cut, target in channels(sensift, share):
            sensift.call("select", cut, "--target", target, "--target-lags", str(lags))
            found.append(sensift.test_score("lightgbm", "sift", "coverage"))
    coverage = np.array(found)
    shown = [f"{share:.1%}" for share in (np.median(coverage), coverage.mean(), coverage.min())]
    return [str(lags), *shown, f"{(coverage < POOR).sum()} of {len(coverage)}"]


def report(sensift: Sensift, shares: tuple[float, ...]) -> None:
    show(["Target lags", "Median", "Mean", "Worst", "Warned of"], (row(sensift, shares, lags) for lags in (3, 0)))


def on_forward_folds(sensift: Sensift) -> None:
    report(sensift, FORWARD_CUTS)


def on_test_rows(sensift: Sensift) -> None:
    report(sensift, (1.0,))
