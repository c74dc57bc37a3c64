"""ADF, Granger and Response Relation, against statsmodels and NumPy."""

import json
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from .measuring import SHARED_DATA, Sensift, process, race, show, timed
from .peers import second_paper as peer

FD001 = SHARED_DATA / "cmapss" / "train_FD001.txt"


def races(sensift: Sensift) -> Iterator[list[str]]:
    path = sensift.simulate("log", 12)
    values = pd.read_parquet(path).I0.to_numpy()
    nodes = {"log": {"op": "read", "with": {"path": str(path), "sensors": "I0"}}, "adf": {"op": "adf", "from": "log"}}
    yield [
        "ADF, 247,774 simulated rows",
        "statsmodels",
        *race(timed(lambda: peer.adf(values), 1)[0], sensift.node_seconds(nodes, 7)),
    ]

    fleet = peer.load(FD001)
    varying = fleet.loc[:, fleet.nunique() > 1]
    readings = varying.drop(columns=["unit", "cycle"])
    units = [unit.to_numpy() for _, unit in readings.groupby(fleet.unit)]
    by_unit = sensift.reading(varying, unit="unit", time="cycle")
    series = [values for unit in units for values in unit.T if np.ptp(values) > 0]
    ours = sensift.node_seconds(by_unit | {"adf": {"op": "adf", "from": "log", "with": {"max_order": 0}}}, 7)
    yield [
        "ADF, each engine and sensor of FD001",
        "statsmodels",
        *race(timed(lambda: list(map(peer.adf, series)), 1)[0], ours),
    ]

    granger = {"granger": {"op": "granger", "from": "log"}}
    ours = sensift.node_seconds(by_unit | granger, 7)
    yield [
        "Granger, FD001, 272 pairs x 5 lags",
        "NumPy, from Gram matrices",
        *race(timed(lambda: peer.granger_by_gram(units), 7)[0], ours),
    ]
    ours = sensift.node_seconds(sensift.reading(readings) | granger, 7)
    yield [
        "The same, as one series",
        "statsmodels",
        *race(timed(lambda: peer.granger_by_statsmodels(readings.to_numpy()), 1)[0], ours),
    ]

    fleet.to_csv(sensift.folder / "fleet.csv", index=False)
    theirs = process([sys.executable, peer.__file__, FD001])
    whole = sensift.call(
        "rank",
        sensift.folder / "fleet.csv",
        "--unit",
        "unit",
        "--time",
        "cycle",
        "--method",
        "response_relation",
        repeats=7,
    )
    expected = pd.Series(json.loads(theirs.stdout))
    np.testing.assert_allclose(sensift.table("ranking").set_index("sensor").weight[expected.index], expected, rtol=1e-6)
    yield ["Response Relation, FD001, whole process", "statsmodels and NumPy", *race(theirs.seconds, whole.seconds)]


def sizes(sensift: Sensift) -> Iterator[list[str]]:
    random = np.random.default_rng(5)
    for job, op, shape in [
        ("ADF, a million rows", "adf", (1_000_000, 1)),
        ("Granger, 300 sensors x 100,000 rows x 5 lags", "granger", (100_000, 300)),
    ]:
        log = pd.DataFrame(random.normal(size=shape).cumsum(axis=0)).add_prefix("x")
        run = sensift.run(sensift.reading(log) | {"tests": {"op": op, "from": "log"}}, {"tests": "tests"}, repeats=3)
        yield [job, f"{run.seconds:.2f} s", f"{run.peak_megabytes:.0f} MB"]


def main(sensift: Sensift) -> None:
    show(["Job", "Peer", "Peer's time", "sensift", "Ratio"], races(sensift))
    show(["Job, simulated, whole process", "Time", "Peak memory"], sizes(sensift))
