"""Runs sensift and its peers, and times them."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

REPOSITORY = Path(__file__).resolve().parent.parent
SHARED_DATA = REPOSITORY.parent / "shared" / "data"

Result = TypeVar("Result")


@dataclass
class Process:
    seconds: float
    peak_megabytes: float
    stdout: str


# A child's peak memory starts from its parent's, so a bare interpreter launches and measures it.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def process(command: Sequence[str | Path]) -> Process:
    launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    *printed, figures = subprocess.run(launch, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    seconds, peak = map(float, figures.split())
    return Process(seconds, peak, "\n".join(printed))


def timed(work: Callable[[], Result], repeats: int) -> tuple[float, Result]:
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), result


@dataclass
class Sensift:
    """The program, with a scratch folder that holds its latest run."""

    folder: Path

    def call(self, *arguments: str | Path, repeats: int = 1) -> Process:
        """The run that took the median time."""
        command = [os.environ["SENSIFT"], *arguments, "--no-cache", "--out", self.folder / "run"]
        return sorted((process(command) for _ in range(repeats)), key=lambda run: run.seconds)[repeats // 2]

    def run(self, nodes: dict[str, Any], outputs: dict[str, str], seed: int = 0, repeats: int = 1) -> Process:
        pipeline = self.folder / "pipeline.yaml"
        pipeline.write_text(json.dumps({"seed": seed, "nodes": nodes, "outputs": outputs}))
        return self.call("run", pipeline, repeats=repeats)

    def node_seconds(self, nodes: dict[str, Any], repeats: int) -> float:
        """The median time of the last node, whose input is then in memory. Its table is saved as `last`."""
        seconds = []
        for _ in range(repeats):
            self.run(nodes, {"last": list(nodes)[-1]})
            seconds.append(json.loads((self.folder / "run" / "run.json").read_text())["nodes"][-1]["seconds"])
        return statistics.median(seconds)

    def reading(self, log: pd.DataFrame, **options: str) -> dict[str, Any]:
        """Saves `log`, and returns the node `log` that reads it, with every other column as a sensor."""
        path = self.folder / f"log-{len(list(self.folder.iterdir()))}.parquet"
        log.to_parquet(path, index=False)
        return {"log": {"op": "read", "with": {"path": str(path), "sensors": list(log.columns), **options}}}

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "run" / f"{name}.parquet")

    def test_score(self, model: str, selector: str, metric: str = "rmse") -> float:
        return float(
            self.table("metrics")
            .set_index(["model", "selector", "split", "metric"])
            .value[model, selector, "test", metric]
        )

    def simulate(self, name: str, seed: int, **options: Any) -> Path:
        self.run({"log": {"op": "simulate", "with": options}}, {"log": "log"}, seed)
        return (self.folder / "run" / "log.parquet").rename(self.folder / f"{name}.parquet")


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, a row at a time."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def race(peer: float, ours: float) -> list[str]:
    """The cells for the peer's seconds, ours, and their ratio."""
    return [f"{peer:.3g} s", f"{ours:.3g} s", f"{peer / ours:.1f}x"]
