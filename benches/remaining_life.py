"""pipelines/cmapss-rul.yaml on NASA's engines."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .measuring import REPOSITORY, SHARED_DATA, Process, Sensift, show
from .peers import remaining_life as peer
from .peers.second_paper import load

FOLDER = SHARED_DATA / "cmapss"
SETS = ("FD001", "FD002")


def run(sensift: Sensift, seed: int, **params: object) -> tuple[Process, pd.DataFrame]:
    """The process, and the chosen sensors' predictions for the test rows."""
    settings = [f"--set={name}={value}" for name, value in {"data": FOLDER, **params}.items()]
    process = sensift.call("run", REPOSITORY / "pipelines" / "cmapss-rul.yaml", f"--seed={seed}", *settings)
    return process, sensift.table("predictions").query("selector == 'sift' and split == 'test'").set_index("row")


def rmse(errors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(np.square(errors), axis=-1))


def cross_validated(sensift: Sensift) -> Iterator[list[str]]:
    for name in SETS:
        fleet, errors = load(FOLDER / f"train_{name}.txt"), []
        for fold in range(1, 6):
            _, ours = run(sensift, 0, set=name, fold=fold, last_rows="false")
            sensors = list(sensift.table("selection").sensors[0])
            theirs = peer.predict(fleet, sensors, ~fleet.unit.isin(ours.unit))
            errors.append([theirs - ours.actual, ours.predicted - ours.actual])
        their_error, our_error = rmse(np.hstack(errors))
        yield [name, f"{their_error:.2f}", f"{our_error:.2f}", f"{1 - our_error / their_error:.1%}"]


def tested(sensift: Sensift) -> Iterator[list[str]]:
    for name in SETS:
        errors, scores, seconds = [], [], []
        for seed in range(5):
            process, ours = run(sensift, seed, set=name)
            errors.append(ours.predicted - ours.actual)
            scores.append(
                [sensift.test_score("lightgbm", "sift", metric) for metric in ("rmse", "nasa_score", "rmse_uncapped")]
            )
            seconds.append(process.seconds)
        engines = np.random.default_rng(0).integers(len(ours), size=(10_000, len(ours)))
        low, high = np.quantile(rmse(np.array(errors)[:, engines]).mean(axis=0), [0.025, 0.975])
        error, nasa, uncapped = np.mean(scores, axis=0)
        sensors = ", ".join(sensift.table("selection").sensors[0])
        yield [
            name,
            sensors,
            f"{error:.2f} ({low:.1f} to {high:.1f})",
            f"{nasa:.0f}",
            f"{uncapped:.1f}",
            f"{max(seconds):.1f} s",
        ]


def on_folds(sensift: Sensift) -> None:
    show(["Set", "Trend features and trees", "`cmapss-rul.yaml`", "Lower by"], cross_validated(sensift))


def on_test_engines(sensift: Sensift) -> None:
    show(["Set", "Sensors", "RMSE", "NASA score", "RMSE, uncapped", "Slowest run"], tested(sensift))
