"""A saved microsensor model on new rows, against LightGBM from Python: as a stream, a row at a time, and as a file."""

import json
import os
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import polars as pl

from .measuring import REPOSITORY, Sensift, process, race, show, timed

LOOPED_ROWS = 20_000
TIMED_ROWS = 20_000
LONG_ROWS = 10_000_000
REPEATS = 3


def saved_model(run: Path) -> dict[str, Any]:
    models: list[dict[str, Any]] = json.loads((run / "model.learned.json").read_text())["models"]
    return next(model for model in models if model["selector"] == "eventtracker")


def features(log: pd.DataFrame, model: dict[str, Any]) -> pd.DataFrame:
    """The columns that the trees read. A lag is named like I4[t-1]."""

    def column(name: str, delay: int) -> pd.Series:
        source, _, lag = name.removesuffix("]").partition("[t-")
        return log[source].shift(delay + int(lag or 0))

    inputs = [it for it in model["inputs"] if it["kind"] != "previous"]
    return pd.concat([column(it["column"], it["delay"]) for it in inputs], axis=1, ignore_index=True)


def check_text(run: Path, booster: lightgbm.Booster, log: pd.DataFrame) -> None:
    """LightGBM's own reading of the saved text must give what the trees add to the run's predictions."""
    model = saved_model(run)
    link, table = model["fit"]["boosted"]["link"]["residual"], pd.read_parquet(run / "predictions.parquet")
    own = table[(table.selector == "eventtracker") & (table.split == "train")].iloc[100:]
    every = {**model, "inputs": [{**it, "kind": "any"} for it in model["inputs"]]}
    x = features(log, every).to_numpy()[own.row]
    base = link["base"]["intercept"] + sum(
        term["slope"] * (x[:, term["input"]] - (0 if term["less"] is None else x[:, term["less"]]) - term["centre"])
        for term in link["base"]["terms"]
    )
    raw = np.asarray(booster.predict(features(log, model).to_numpy()[own.row]))
    np.testing.assert_allclose(base + link["scale"] * raw, own.predicted, rtol=0, atol=1e-9)


def looped_seconds(booster: lightgbm.Booster, matrix: np.ndarray) -> float:
    """For one row. The peer is handed its features ready, and neither parses nor writes."""
    rows = [matrix[row : row + 1] for row in range(LOOPED_ROWS)]
    return timed(lambda: [booster.predict(row, num_threads=1) for row in rows], REPEATS)[0] / LOOPED_ROWS


def start(run: Path, *flags: str | Path) -> subprocess.Popen[bytes]:
    command = [os.environ["SENSIFT"], "stream", run, *flags]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def delays(run: Path, lines: list[bytes], *flags: str | Path) -> np.ndarray:
    """The microseconds from writing each row into the pipe to having read its prediction."""
    seconds = []
    with start(run, *flags) as child:
        assert child.stdin and child.stdout
        for line in lines[: TIMED_ROWS + 1]:
            began = time.perf_counter()
            child.stdin.write(line)
            answer = child.stdout.read(4096)
            seconds.append(time.perf_counter() - began)
            assert answer.count(b"\n") == 1
    return 1e6 * np.array(seconds[1:])


def resident_megabytes(pid: int) -> float:
    """The most so far."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def piped(run: Path, text: bytes, repeats: int) -> tuple[float, list[float]]:
    """The seconds a row of the whole process, and its peak memory after each time that the rows were written."""
    (header, _, body), peaks, began = text.partition(b"\n"), [], time.perf_counter()
    with start(run) as child:

        def write() -> None:
            assert child.stdin
            child.stdin.write(header + b"\n")
            for _ in range(repeats):
                child.stdin.write(body)
                peaks.append(resident_megabytes(child.pid))
            child.stdin.close()

        threading.Thread(target=write).start()
        counted = subprocess.run(["wc", "-l"], stdin=child.stdout, stdout=subprocess.PIPE, check=True).stdout
    seconds, rows = time.perf_counter() - began, repeats * body.count(b"\n")
    assert int(counted) == rows + 1
    return seconds / rows, peaks


def main(sensift: Sensift) -> None:
    log = pd.read_parquet(sensift.simulate("log", seed=0))
    run, path, out = sensift.folder / "run", sensift.folder / "log.csv", sensift.folder / "out.csv"
    sensift.call("run", REPOSITORY / "pipelines" / "microsensor.yaml")
    model, text = saved_model(run), run / "model.lightgbm.eventtracker.txt"
    booster = lightgbm.Booster(model_file=text)
    check_text(run, booster, log)
    log.to_csv(path, index=False)
    print(f"\nThe model has {booster.num_trees()} trees: {model['description']}.")

    peer = looped_seconds(booster, features(log, model).to_numpy()[3:].copy(order="C"))
    ours = float(np.median([piped(run, path.read_bytes(), 1)[0] for _ in range(REPEATS)]))
    # With no time, the same rows can come again and again.
    repeats = -(-LONG_ROWS // len(log))
    long, peaks = piped(run, log.drop(columns="time").to_csv(index=False).encode(), repeats)
    show(
        ["Rows through a pipe", "Python loop, rows a second", "sensift", "Ratio"],
        [
            [f"{rows:,}", f"{1 / peer:,.0f}", f"{1 / seconds:,.0f}", f"{peer / seconds:.1f}x"]
            for rows, seconds in [(len(log), ours), (repeats * len(log), long)]
        ],
    )
    show(["After rows", "Peak memory"], [[f"{at * len(log):,}", f"{peaks[at - 1]:.1f} MB"] for at in (1, 4, repeats)])

    lines = path.read_bytes().splitlines(keepends=True)
    ways: dict[str, list[str | Path]] = {"plain": [], "with checkpoints": ["--checkpoint", sensift.folder / "state"]}
    show(
        ["A row at a time", "Median", "p99"],
        [
            [way, *(f"{it:.0f} µs" for it in np.percentile(delays(run, lines, *flags), [50, 99]))]
            for way, flags in ways.items()
        ],
    )

    def in_python(file: Path) -> None:
        trees, new = lightgbm.Booster(model_file=text), pd.read_csv(file, engine="pyarrow")
        pl.DataFrame({"time": new.time.to_numpy(), "predicted": trees.predict(features(new, model))}).write_csv(out)

    def file_row(rows: int) -> list[str]:
        file = sensift.folder / "new.csv"
        file.write_bytes(b"".join(lines[: rows + 1]))
        command: list[str | Path] = [os.environ["SENSIFT"], "predict", run, file, "--out", out]
        seconds = float(np.median([process(command).seconds for _ in range(REPEATS)]))
        return [f"{rows:,}", *race(timed(lambda: in_python(file), REPEATS)[0], seconds)]

    show(["`predict`, rows of CSV", "Python, once imported", "sensift", "Ratio"], map(file_row, (1000, len(log))))
