"""The first paper's weights and its whole method, against Python."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .measuring import SHARED_DATA, Sensift, process, race, show, timed
from .peers import first_paper as peer

Log = tuple[str, Path, str]


def logs(sensift: Sensift) -> list[Log]:
    found = [
        (f"simulated, {planted}, 247,774 x 8", sensift.simulate(planted, 11, planted=planted), "I4")
        for planted in ("nonlinear", "weak")
    ]
    real = SHARED_DATA / "logs" / "imu-static.csv"
    return found + ([("imu-static.csv, 65,067 x 7", real, "gy")] if real.exists() else [])


def prepared(path: Path, target: str) -> dict[str, Any]:
    return {
        "log": {"op": "read", "with": {"path": str(path), "target": target}},
        "parts": {"op": "split", "from": "log"},
        "clean": {"op": "impute", "from": "parts"},
    }


def weight_rows(sensift: Sensift, name: str, path: Path, target: str) -> Iterator[list[str]]:
    log = peer.load(path)
    training = log.iloc[: peer.split_edges(len(log))[0]]
    peer_seconds, expected = timed(partial(peer.weights, training, target), 7)
    for method in ("eventtracker_published", "eventtracker"):
        seconds = sensift.node_seconds(prepared(path, target) | {"weights": {"op": method, "from": "clean"}}, 7)
        if method == "eventtracker_published":
            ours = sensift.table("last").set_index("sensor").weight
            np.testing.assert_allclose(ours[expected.index], expected, atol=1e-6)
        yield [name, f"`{method}`", *race(peer_seconds, seconds)]


def end_to_end_rows(sensift: Sensift, name: str, path: Path, target: str) -> Iterator[list[str]]:
    theirs = process([sys.executable, peer.__file__, path, target])
    for method in ("eventtracker_published", "eventtracker"):
        ours = sensift.call("select", path, "--target", target, "--target-lags", "3", "--method", method, repeats=3)
        error = sensift.test_score("lightgbm", method) / float(theirs.stdout)
        yield [
            name,
            f"`{method}`",
            *race(theirs.seconds, ours.seconds),
            f"{error:.3f}",
            f"{ours.peak_megabytes:.0f} MB",
        ]


def main(sensift: Sensift) -> None:
    found = logs(sensift)
    columns = ["Log", "Selector", "Peer", "sensift", "Ratio"]
    show(columns, (row for log in found for row in weight_rows(sensift, *log)))
    columns += ["Test RMSE over the peer's", "Peak memory"]
    show(columns, (row for log in found for row in end_to_end_rows(sensift, *log)))
