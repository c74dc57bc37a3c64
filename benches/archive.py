"""Runs over a simulated archive larger than `--memory`, beside a bare scan of it."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from . import fleet_archive
from .fleet_archive import DRIVERS, FILE_ROWS
from .measuring import Process, Sensift, process, show

FILES = 1000
QUESTION = ["--target", "y", "--unit", "unit", "--memory", "1GB"]
JOBS = {
    "`rank`, `eventtracker`": ["rank", "--method", "eventtracker"],
    "`rank`, `sift`": ["rank", "--method", "sift"],
    "`rank`, `response_relation`": ["rank", "--method", "response_relation"],
    "`select`": ["select"],
}

# Each decodes every column of every file on all cores, and keeps nothing. It prints its seconds, less its imports.
SCAN = """
import glob, os, sys, time
from concurrent.futures import ThreadPoolExecutor
if sys.argv[1] == "pyarrow":
    import pyarrow.parquet
    read = lambda file: pyarrow.parquet.ParquetFile(file).read(use_threads=False).num_rows
else:
    import polars
    read = lambda file: polars.read_parquet(file).height
began = time.perf_counter()
with ThreadPoolExecutor(os.cpu_count()) as pool:
    sum(pool.map(read, glob.glob(sys.argv[2] + "/*/*.parquet")))
print(time.perf_counter() - began)
"""


def bare_scans(folder: Path) -> dict[str, float]:
    return {it: float(process([sys.executable, "-c", SCAN, it, folder]).stdout) for it in ["pyarrow", "Polars"]}


def archives(sensift: Sensift) -> tuple[Path, Path]:
    """A tenth of the archive, and the whole. SENSIFT_ARCHIVE names a folder that keeps its 11 GB for the next time."""
    whole, tenth = Path(os.environ.get("SENSIFT_ARCHIVE", sensift.folder / "whole")), sensift.folder / "tenth"
    fleet_archive.write(whole, FILES)
    tenth.mkdir()
    for unit in range(FILES // fleet_archive.FILES_A_UNIT // 10):
        (tenth / f"unit={unit}").symlink_to(whole / f"unit={unit}")
    return tenth, whole


def run_job(sensift: Sensift, job: list[str], folder: Path, *flags: str) -> Process:
    ran = sensift.call(job[0], folder, *job[1:], *QUESTION, *flags)
    if "response_relation" not in job:
        assert set(sensift.table("ranking").query("rank <= 3").sensor) == DRIVERS
    return ran


def main(sensift: Sensift) -> None:
    tenth, whole = archives(sensift)
    scans = bare_scans(whole)
    print(f"\nA bare scan of {FILES * FILE_ROWS} rows: {json.dumps(scans)}")
    seconds = {}

    def rows() -> Iterator[list[str]]:
        for name, job in JOBS.items():
            small, large = (run_job(sensift, job, folder) for folder in (tenth, whole))
            seconds[name] = large.seconds
            yield [
                name,
                f"{small.seconds:.1f} s",
                f"{large.seconds:.1f} s",
                f"{large.seconds / small.seconds:.1f}x",
                f"{large.seconds / min(scans.values()):.1f}",
                f"{large.peak_megabytes:.0f} MB",
            ]

    show(["Job", "10 million rows", "100 million", "Growth", "In bare scans", "Peak memory"], rows())
    name, job = next(iter(JOBS.items()))
    alone = run_job(sensift, job, whole, "--threads", "1").seconds
    print(f"\nOn one thread, {name} takes {alone:.1f} s: {alone / seconds[name]:.2f}x the time on all.")


def wide(sensift: Sensift) -> None:
    path = sensift.folder / "wide.parquet"
    pq.write_table(pa.table(fleet_archive.readings(FILE_ROWS, 2000, seed=1)), path)

    def row(method: str) -> list[str]:
        ran = sensift.call("rank", path, "--target", "y", "--method", method)
        assert set(sensift.table("ranking").query("rank <= 3").sensor) == DRIVERS
        return [f"`{method}`", f"{ran.seconds:.1f} s", f"{ran.peak_megabytes:.0f} MB"]

    show(["`rank`, 2,000 sensors x 100,000 rows", "Time", "Peak memory"], map(row, ["eventtracker", "sift"]))
