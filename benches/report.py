"""How large the report is and how long it takes, on simulated logs of growing length."""

import json
import statistics

from .measuring import REPOSITORY, Sensift, show

REPEATS = 3


def row(sensift: Sensift, rows: int) -> list[str]:
    # A linear model, since the report's work does not depend on the model.
    pipeline = sensift.folder / "linear.yaml"
    shipped = (REPOSITORY / "pipelines" / "microsensor.yaml").read_text()
    pipeline.write_text(
        shipped.replace("lightgbm", "linear").replace("op: train,", "op: train, with: { model: linear },")
    )
    runs = [json.loads(sensift.call("run", pipeline, "--set", f"rows={rows}", "--json").stdout) for _ in range(REPEATS)]
    seconds = statistics.median(run["report_seconds"] for run in runs)
    kilobytes = (sensift.folder / "run" / "report.html").stat().st_size / 1000
    return [f"{rows:,}", f"{kilobytes:.0f} kB", f"{1000 * seconds:.0f} ms"]


def main(sensift: Sensift) -> None:
    show(["Rows", "report.html", "Time to make it"], (row(sensift, rows) for rows in (10_000, 250_000, 10_000_000)))
