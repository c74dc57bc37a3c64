"""Does one job for each request on standard input, and answers with its times."""

import importlib
import json
import signal
import sys
import time
from pathlib import Path

import polars as pl


def load(path: str) -> pl.DataFrame | str:
    if path.endswith(".txt"):
        return path
    if path.endswith(".folder"):
        return pl.read_csv(Path(path) / "train_FD001.txt", separator=" ", has_header=False)
    return pl.read_csv(path) if path.endswith(".csv") else pl.read_parquet(path)


def give_up(*_: object) -> None:
    raise TimeoutError


module, name = sys.argv[1:]
job = getattr(importlib.import_module(f"{__package__}.{module}"), name)
signal.signal(signal.SIGALRM, give_up)
for line in sys.stdin:
    request = json.loads(line)
    began = time.perf_counter()
    try:
        signal.alarm(request["most_seconds"])
        inputs = [load(path) for path in request["inputs"]] or request["size"]
        loaded = time.perf_counter()
        result = job(*inputs)
        computing = time.perf_counter() - loaded
        if name in ("export", "stream"):
            result.write_csv(request["out"])
        else:
            result.write_parquet(request["out"], compression="snappy")
        signal.alarm(0)
        print(json.dumps([time.perf_counter() - began, computing]), flush=True)
    except TimeoutError:
        print(json.dumps([request["most_seconds"], None]), flush=True)
