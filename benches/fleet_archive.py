"""A simulated archive: a fleet logged at 100 Hz, in which three of the sensors drive `y`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.signal import lfilter

FILE_ROWS = 100_000
FILES_A_UNIT = 10
DRIVERS = {"s03", "s07", "s11"}
START = np.datetime64("2024-01-01", "us")


def readings(rows: int, sensors: int, seed: int) -> dict[str, np.ndarray]:
    """In single precision, as loggers store them."""
    random = np.random.default_rng(seed)
    shocks = random.standard_normal((sensors + 1, rows), dtype=np.float32)
    x = lfilter(np.ones(1, np.float32), np.array([1, -0.9], np.float32), shocks[:sensors])
    y = 2 * x[3] + np.roll(x[7], 5) + 1.5 * np.abs(x[11]) + shocks[sensors]
    return {f"s{sensor:02}": values for sensor, values in enumerate(x)} | {"y": y}


def write(folder: Path, files: int, sensors: int = 16) -> None:
    """With pyarrow's defaults, in a Hive partition for each unit. Files that are there already are kept."""
    for file in range(files):
        unit, part = divmod(file, FILES_A_UNIT)
        path = folder / f"unit={unit}" / f"part-{part}.parquet"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            time = START + (part * FILE_ROWS + np.arange(FILE_ROWS)) * np.timedelta64(10, "ms")
            unfinished = path.with_name("_unfinished")
            pq.write_table(pa.table({"time": time} | readings(FILE_ROWS, sensors, file)), unfinished)
            unfinished.rename(path)
