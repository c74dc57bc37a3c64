"""Prints the tables of docs/benchmarks.md."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import (
    agreement,
    archive,
    cluster,
    drift,
    explainers,
    first_paper,
    intervals,
    reading,
    remaining_life,
    report,
    second_paper,
    serving,
    top_two,
)
from .measuring import SHARED_DATA, Sensift
from .wide import race as wide
from .wide.jobs import JOBS
from .wide.logs import SHAPES

# Each with whether it needs the real data.
BENCHMARKS: dict[str, tuple[Callable[[Sensift], None], bool]] = {
    "wide": (wide.main, False),
    "first-paper": (first_paper.main, False),
    "second-paper": (second_paper.main, True),
    "explainers": (explainers.main, False),
    "top-two-folds": (top_two.on_forward_folds, True),
    "top-two-test": (top_two.on_test_rows, True),
    "agreement": (agreement.main, False),
    "archive": (archive.main, False),
    "many-sensors": (archive.wide, False),
    "cluster": (cluster.main, False),
    "convert": (reading.main, False),
    "serving": (serving.main, False),
    "report": (report.main, False),
    "life-folds": (remaining_life.on_folds, True),
    "life-test": (remaining_life.on_test_engines, True),
    "drift-folds": (drift.on_forward_folds, True),
    "drift-test": (drift.on_test_rows, True),
    "intervals-folds": (intervals.on_forward_folds, True),
    "intervals-test": (intervals.on_test_rows, True),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)} (default: all)")
    narrowing = parser.add_argument_group("for the benchmark `wide`")
    narrowing.add_argument("--jobs", nargs="+", default=[], choices=[job.name for job in JOBS], metavar="JOB")
    narrowing.add_argument("--shapes", nargs="+", default=[], choices=SHAPES)
    narrowing.add_argument("--seed", type=int, help="default: a fresh one")
    chosen = parser.parse_args()
    BENCHMARKS["wide"] = (partial(wide.main, jobs=chosen.jobs, shapes=chosen.shapes, seed=chosen.seed), False)
    for name in chosen.names or BENCHMARKS:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark {name}")
        benchmark, needs_real_data = BENCHMARKS[name]
        print(f"\n## {name}")
        if needs_real_data and not SHARED_DATA.exists():
            print(f"Skipped: it needs {SHARED_DATA}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Sensift(Path(folder)))


main()
