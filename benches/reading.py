"""`sensift convert` against Polars, on simulated CSV logs of 1 GB."""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl

from .measuring import Process, Sensift, process, race, show

BYTES = 10**9
BLOCK_ROWS = 500_000
REPEATS = 3
# Polars' streaming engine, with the codec that sensift writes, which is also the faster for it.
PEER = """
import sys, polars
polars.scan_csv(sys.argv[1], try_parse_dates=True).sink_parquet(sys.argv[2], compression="snappy")
"""


def simulate(path: Path, timestamps: bool, decimals: int | None) -> None:
    """Twelve channels of noise at 100 Hz."""
    rng, start = np.random.default_rng(0), 0
    with path.open("wb") as file:
        while file.tell() < BYTES:
            rows = np.arange(start, start + BLOCK_ROWS)
            time = np.datetime64("2024-01-01", "ms") + 10 * rows if timestamps else rows / 100
            channels = {f"s{channel}": rng.normal(10 * channel, 1 + channel, BLOCK_ROWS) for channel in range(12)}
            pl.DataFrame({"time": time, **channels}).write_csv(
                file, include_header=start == 0, float_precision=decimals
            )
            file.flush()
            start += BLOCK_ROWS


def median(runs: list[Process]) -> Process:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def row(folder: Path, name: str, timestamps: bool, decimals: int | None) -> list[str]:
    log, ours, theirs = folder / "log.csv", folder / "ours.parquet", folder / "theirs.parquet"
    simulate(log, timestamps, decimals)
    peer_runs, own_runs = [], []
    for _ in range(REPEATS):
        theirs.unlink(missing_ok=True)
        ours.unlink(missing_ok=True)
        peer_runs.append(process([sys.executable, "-c", PEER, log, theirs]))
        own_runs.append(process([os.environ["SENSIFT"], "convert", log, ours]))
    if not pl.read_parquet(ours).equals(pl.read_parquet(theirs)):
        raise AssertionError(f"sensift and Polars disagree on the log with {name}")
    peer, own = median(peer_runs), median(own_runs)
    return [name, *race(peer.seconds, own.seconds), f"{peer.peak_megabytes:.0f} MB", f"{own.peak_megabytes:.0f} MB"]


def main(sensift: Sensift) -> None:
    logs = [("timestamps, 4 decimals", True, 4), ("seconds, full precision", False, None)]
    show(
        ["Simulated log", "Polars", "sensift", "Ratio", "Polars' memory", "sensift's memory"],
        (row(sensift.folder, *log) for log in logs),
    )
