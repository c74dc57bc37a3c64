"""Every operator and command, in five shapes of data, beside the quickest way that we know to do it in Python.

Both sides read the same file and save their result. Python's start-up and imports are timed for each job, as what
its first run takes beyond a later one. The ratio without them comes from a Python that has already done the job once.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from polars.testing import assert_frame_equal

from ..measuring import REPOSITORY, Sensift, show
from .jobs import INSTANT, JOBS, MODEL, Job, Nodes
from .logs import SHAPES, save

MOST_PEER_SECONDS = 6
MOST_REPEATS = 5
REPEATING_SECONDS = 0.6

# The seconds of the whole, and those between reading and saving if they are known.
Times = tuple[float, float | None]


@dataclass
class Result:
    job: str
    shape: str
    ours: Times
    theirs: Times
    start_up: float

    def ratio(self) -> float:
        return (self.start_up + self.theirs[0]) / self.ours[0]

    def cell(self) -> str:
        """The ratio of whole processes, and that against a Python which has already started."""
        return f"{'over ' if self.theirs[1] is None else ''}{self.ratio():.1f} ({self.theirs[0] / self.ours[0]:.1f})"

    def details(self) -> str:
        (ours, own_work), (theirs, their_work) = self.ours, self.theirs
        work = f"; computing {1000 * their_work:.1f} against {1000 * own_work:.1f}" if own_work and their_work else ""
        times = f"Python {1000 * self.start_up:.0f} + {1000 * theirs:.0f} ms, sensift {1000 * ours:.0f}"
        return f"{self.job}, {self.shape}: {times}{work}"


def quickest(work: Callable[[], Times]) -> Times:
    runs = [work()]
    while len(runs) < MOST_REPEATS and sum(run[0] for run in runs) < REPEATING_SECONDS:
        runs.append(work())
    return min(runs, key=lambda run: run[0])


def call(arguments: Sequence[str], folder: Path) -> Times:
    out = folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    out.with_suffix(".parquet").unlink(missing_ok=True)
    arguments, rows = (arguments[:-2], arguments[-1]) if "<" in arguments else (arguments, os.devnull)
    with open(rows) as stdin, open(folder / "printed", "w") as stdout:
        began = time.perf_counter()
        subprocess.run([os.environ["SENSIFT"], *arguments], check=True, stdin=stdin, stdout=stdout, cwd=folder)
        seconds = time.perf_counter() - began
    if arguments[0] != "run":
        return seconds, None
    nodes = json.loads((out / "run.json").read_text())["nodes"]
    return seconds, sum(node["seconds"] for node in nodes if node["op"] not in ("read", "cmapss"))


def source(path: Path) -> dict[str, Any]:
    if path.suffix == ".folder":
        return {"op": "cmapss", "with": {"path": str(path)}}
    columns = pl.read_parquet_schema(path)
    roles = {"time": "time", "unit": "unit", "target": "y"}
    return {"op": "read", "with": {"path": str(path)} | {role: name for role, name in roles.items() if name in columns}}


def saved_run(folder: Path, shape: str, seed: int, nodes: Nodes) -> Path:
    """A run of `nodes` on the log, with the last one's table."""
    nodes = {"log": source(save(folder, "log.parquet", shape, seed))} | nodes
    place = folder / shape / list(nodes)[-1]
    if not place.exists():
        place.mkdir()
        Sensift(place).run(nodes, {"result": list(nodes)[-1]})
    return place / "run"


def arguments(job: Job, shape: str, inputs: list[Path], folder: Path, seed: int) -> list[str]:
    if job.command:
        keys = "--time time" + (" --unit unit" if SHAPES[shape].units > 1 else "")
        run = saved_run(folder, shape, seed, MODEL if "{model}" in job.command else {})
        words = job.command.replace("{keys}", keys).split()
        return [word.format(input=inputs[0], out="out", run=run, model=run) for word in words]
    size = {"rows": SHAPES[shape].rows, "channels": SHAPES[shape].sensors}
    nodes = {path.stem: source(path) for path in inputs} or {"log": {"op": "simulate", "with": size}}
    nodes |= job.nodes
    (folder / "job.yaml").write_text(json.dumps({"nodes": nodes, "outputs": {"result": list(nodes)[-1]}}))
    return ["run", "job.yaml", "--no-cache", "--out", "out"]


def check(job: Job, folder: Path) -> None:
    theirs = pl.read_parquet(folder / "peer").drop("unit", strict=False)
    ours = pl.read_parquet(folder / "out" / "result.parquet")
    # Only sensift reads the test engine.
    ours = ours.filter(split="train") if job.name == "cmapss" else ours
    assert_frame_equal(ours[theirs.columns], theirs, check_dtypes=False, rel_tol=1e-6, abs_tol=1e-7)


def race(job: Job, shapes: Sequence[str], folder: Path, seed: int) -> Iterator[Result]:
    inputs = {shape: [save(folder, file, shape, seed) for file in job.inputs] for shape in {"small", *shapes}}
    if "{model}" in job.command:
        for shape, paths in inputs.items():
            paths.append(next(saved_run(folder, shape, seed, MODEL).glob("*.txt")))
    command = [sys.executable, "-m", f"{__package__}.peers", job.peers, job.name]

    def request(shape: str, most_seconds: int) -> str:
        paths, size = list(map(str, inputs[shape])), [SHAPES[shape].rows, SHAPES[shape].sensors]
        return json.dumps({"inputs": paths, "size": size, "out": str(folder / "peer"), "most_seconds": most_seconds})

    # Otherwise the first job to use a library would also pay for fetching it from the disk.
    subprocess.run(command, input=request("small", 0), capture_output=True, text=True, cwd=REPOSITORY, check=True)
    began = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=REPOSITORY) as peer:

        def ask(shape: str, most_seconds: int = MOST_PEER_SECONDS) -> Times:
            assert peer.stdin and peer.stdout
            (folder / "peer").unlink(missing_ok=True)
            print(request(shape, most_seconds), file=peer.stdin, flush=True)
            whole, work = json.loads(peer.stdout.readline())
            return whole, work

        ask("small", most_seconds=0)
        first = time.perf_counter() - began
        small = quickest(partial(ask, "small"))
        for shape in shapes:
            theirs = small if shape == "small" else quickest(partial(ask, shape))
            ours = quickest(partial(call, arguments(job, shape, inputs[shape], folder, seed), folder))
            if job.is_same and theirs[1] is not None:
                check(job, folder)
            yield Result(job.name, shape, ours, theirs, first - small[0])


def main(sensift: Sensift, jobs: Sequence[str] = (), shapes: Sequence[str] = (), seed: int | None = None) -> None:
    seed, folder = secrets.randbelow(10**6) if seed is None else seed, sensift.folder
    results, failures = [], []
    print(f"The seed is {seed}.")
    for job in (job for job in JOBS if not jobs or job.name in jobs):
        try:
            for result in race(job, [shape for shape in shapes or SHAPES if shape not in job.skips], folder, seed):
                print(result.details(), file=sys.stderr)
                results.append(result)
        except (AssertionError, ValueError, subprocess.CalledProcessError) as error:
            # The other jobs' minutes are worth keeping.
            failures.append(f"`{job.name}` failed: {error}")
    rows: dict[str, dict[str, str]] = {}
    for result in sorted(results, key=Result.ratio):
        rows.setdefault(result.job, dict.fromkeys(SHAPES, ""))[result.shape] = result.cell()
    show(["Job", *SHAPES], ([f"`{job}`", *cells.values()] for job, cells in rows.items()))
    if not jobs:
        run = saved_run(folder, "small", seed, {})
        seconds = ((words, call([word.format(run=run) for word in words.split()], folder)[0]) for words in INSTANT)
        show(["Command", "Milliseconds"], ([f"`{words.split()[0]}`", f"{1000 * took:.0f}"] for words, took in seconds))
    if failures:
        sys.exit("\n".join(failures))
