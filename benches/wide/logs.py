"""The simulated inputs, in each shape."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

LIFE_ROWS = 200


@dataclass(frozen=True)
class Shape:
    rows: int
    sensors: int = 8
    units: int = 1


SHAPES = {
    "small": Shape(2_000),
    "usual": Shape(50_000),
    "large": Shape(500_000),
    "wide": Shape(4_000, sensors=500),
    "units": Shape(200_000, units=10_000),
}


def table(units: int, sensors: np.ndarray, **others: np.ndarray) -> pl.DataFrame:
    unit, time = np.divmod(np.arange(sensors.shape[1]), sensors.shape[1] // units)
    keys = {"unit": unit} if units > 1 else {}
    return pl.DataFrame(keys | {"time": time + 1.0} | others | {f"x{at:03}": x for at, x in enumerate(sensors)})


def log(shape: Shape, random: np.random.Generator) -> pl.DataFrame:
    """Three sensors drive `y`, and a fourth is a random walk."""
    x = lfilter([1], [1, -0.7], random.standard_t(5, (shape.sensors, shape.rows)))
    x[3] = random.normal(size=shape.rows).cumsum()
    y = 2 * np.tanh(x[0]) + 0.7 * np.roll(x[1], 2) + 0.4 * np.abs(x[2]) + random.normal(0, 0.7, shape.rows)
    return table(shape.units, x.round(4), y=y.round(4))


def holes(shape: Shape, random: np.random.Generator) -> pl.DataFrame:
    whole = log(shape, random)
    return whole.with_columns(
        whole[name].scatter(np.flatnonzero(random.random(shape.rows) < 0.02), None)
        for name in whole.select("^x.*$").columns
    )


def slow(shape: Shape, random: np.random.Generator) -> pl.DataFrame:
    return log(shape, random).gather_every(4).drop("y").rename(lambda name: name.replace("x", "slow"))


def long(shape: Shape, random: np.random.Generator) -> pl.DataFrame:
    wide = log(shape, random).drop("y")
    keys = [name for name in wide.columns if not name.startswith("x")]
    return wide.unpivot(index=keys).sort(keys, maintain_order=True)


def fleet(shape: Shape, random: np.random.Generator) -> pl.DataFrame:
    """Units that wear until their last row. The first two sensors are settings, in three regimes."""
    units = shape.units if shape.units > 1 else shape.rows // LIFE_ROWS
    bend = random.uniform(2, 6, (units, 1))
    wear = (np.expm1(bend * np.linspace(0, 1, shape.rows // units)) / np.expm1(bend)).ravel()
    x = random.normal(size=(shape.sensors, shape.rows)) + random.normal(0, 4, (shape.sensors, 1)) * wear
    x[:2] = 30 * random.integers(0, 3, shape.rows) + random.normal(size=(2, shape.rows))
    # Each unit is first logged at its own age, so that lives differ.
    first = np.repeat(random.integers(0, shape.rows // units // 4, units), shape.rows // units)
    return table(units, x.round(4)).with_columns(pl.col("time") - first).filter(pl.col("time") > 0)


def engines(shape: Shape, random: np.random.Generator) -> pl.DataFrame:
    return fleet(Shape(shape.rows, 24, shape.units), random).cast({"time": pl.Int64})


KINDS: dict[str, Callable[[Shape, np.random.Generator], pl.DataFrame]] = {
    make.__name__: make for make in (log, holes, slow, long, fleet, engines)
}


def save(folder: Path, file: str, shape: str, seed: int) -> Path:
    """`file` is a kind of log and its format, as in `holes.parquet`."""
    path = folder / shape / file
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        frame = KINDS[path.stem](SHAPES[shape], np.random.default_rng([seed, list(KINDS).index(path.stem)]))
        if path.suffix == ".parquet":
            frame.write_parquet(path, compression="snappy")
        elif path.suffix == ".csv":
            frame.write_csv(path)
        else:
            path.mkdir()
            frame.write_csv(path / "train_FD001.txt", separator=" ", include_header=False)
            frame.head(100).filter(unit=0).write_csv(path / "test_FD001.txt", separator=" ", include_header=False)
            (path / "RUL_FD001.txt").write_text("50\n")
    return path
