"""The jobs of `archive` through a scheduler and two executors on loopback, which shows what a cluster adds."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from .archive import JOBS, archives, bare_scans, run_job
from .measuring import Sensift, show


@contextmanager
def cluster() -> Iterator[tuple[str, list[int]]]:
    """The address of a new cluster, and its process ids, the scheduler's first."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"127.0.0.1:{port}"
    roles = [["scheduler", "--port", str(port)]] + 2 * [["executor", "--threads", "1", "--scheduler", address]]
    servers = [subprocess.Popen([os.environ["SENSIFT"], "cluster", *role], stderr=subprocess.DEVNULL) for role in roles]
    try:
        time.sleep(2)
        yield address, [server.pid for server in servers]
    finally:
        for server in reversed(servers):
            server.terminate()
            server.wait()


def peak_megabytes(process: int) -> float:
    return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def ranking(sensift: Sensift) -> pd.DataFrame:
    return sensift.table("ranking").drop(columns="seconds", errors="ignore")


def main(sensift: Sensift) -> None:
    if "cluster" not in os.environ.get("SENSIFT_FEATURES", ""):
        print("Skipped: it needs SENSIFT_FEATURES=cluster")
        return
    _, whole = archives(sensift)
    bare_scans(whole)  # Fills the page cache, which the first job would otherwise pay for.

    def row(name: str) -> list[str]:
        local, expected = run_job(sensift, JOBS[name], whole), ranking(sensift)
        with cluster() as (address, servers):
            client = run_job(sensift, JOBS[name], whole, "--cluster", address)
            scheduler, *executors = map(peak_megabytes, servers)
        assert ranking(sensift).equals(expected)
        nodes = json.loads((sensift.folder / "run" / "run.json").read_text())["nodes"]
        sent = sum(node["cluster"]["bytes_back"] for node in nodes if node.get("cluster")) / 1e6
        sizes = [f"{size:,.0f} MB" for size in (sent, client.peak_megabytes, max(executors), scheduler)]
        return [name, f"{client.seconds:.0f} s", f"{client.seconds / local.seconds:.1f}x", *sizes]

    memory = ["Client's peak memory", "An executor's", "The scheduler's"]
    show(["Job", "Time", "Against no cluster", "Sent to the client", *memory], map(row, JOBS))
