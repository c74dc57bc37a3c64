"""The selectors that count, in NumPy."""

import numpy as np
import polars as pl

from .tables import SENSORS, detect_events, subsample

BINS = 16
GRADES = 5


def ranking(log: pl.DataFrame, weights: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({"sensor": log.select(SENSORS).columns, "weight": weights}).sort("weight", descending=True)


def classes(channels: np.ndarray, count: int) -> np.ndarray:
    """Quantile classes of each row of `channels`."""
    edges = np.sort(channels)[:, channels.shape[1] * np.arange(1, count) // count]
    return sum((channels >= edge[:, None] for edge in edges.T), np.zeros(channels.shape, np.uint8))


def count_logs(counts: np.ndarray, axis: int | tuple[int, int] | None = None) -> np.ndarray:
    return (counts * np.log(np.maximum(counts, 1))).sum(axis=axis)


def information(one: np.ndarray, others: np.ndarray, count: int) -> np.ndarray:
    """Between one series of classes and each of the others."""
    scaled = one * np.uint8(count)
    joint = np.array([np.bincount(scaled + other, minlength=count**2) for other in others]).reshape(-1, count, count)
    cells = count_logs(joint, (1, 2)) - count_logs(joint.sum(axis=1), 1) - count_logs(joint.sum(axis=2), 1)
    return cells / len(one) + np.log(len(one))


def mutual_information(log: pl.DataFrame) -> pl.DataFrame:
    binned, names = classes(log.select(SENSORS).to_numpy().T, BINS), pl.Series(log.select(SENSORS).columns)
    nats = np.concatenate([information(binned[at], binned[at + 1 :], BINS) for at in range(len(binned) - 1)])
    first, second = np.triu_indices(len(binned), 1)
    return pl.DataFrame({"sensor": names[first], "other": names[second], "nats": nats})


def greedy(strengths: np.ndarray, binned: np.ndarray, count: int) -> np.ndarray:
    """Each sensor's strength, less what it shares with those taken before it."""
    weights, shared, left = np.zeros(len(binned)), np.zeros(len(binned)), list(range(len(binned)))
    for taken in range(len(binned)):
        merits = strengths[left] - shared[left] / max(taken, 1)
        best = left.pop(int(merits.argmax()))
        weights[best] = merits.max()
        shared[left] += information(binned[best], binned[left], count)
    return weights


def mrmr(log: pl.DataFrame) -> pl.DataFrame:
    binned = classes(log.select("y", SENSORS).to_numpy().T, BINS)
    return ranking(log, greedy(information(binned[0], binned[1:], BINS), binned[1:], BINS))


def stability(log: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(mrmr(subsample(log, draw)).head(3) for draw in range(3)).group_by("sensor").len()


def eventtracker(log: pl.DataFrame) -> pl.DataFrame:
    channels = log.select("y", SENSORS).to_numpy().T
    graded = [classes(channels[:, span:] - channels[:, :-span], GRADES) for span in (1, 16, 64)]
    strengths = [
        information(grades[0, delay:], grades[1:, : grades.shape[1] - delay], GRADES)
        for grades in graded
        for delay in range(33)
    ]
    return ranking(log, greedy(np.max(strengths, axis=0), graded[0][1:], GRADES))


def incidence(log: pl.DataFrame) -> pl.DataFrame:
    triggers = pl.col(r"^x\d+\[event\]$")
    index = detect_events(log).select((2.0 * (triggers == pl.col("y[event]")) - 1).cum_sum().name.keep())
    strengths = index.select(((triggers - triggers.mean()) / triggers.std()).abs().mean()).to_numpy()[0]
    return pl.DataFrame({"sensor": log.select(SENSORS).columns, "strength": strengths / strengths.max()})


def eventtracker_published(log: pl.DataFrame) -> pl.DataFrame:
    labels = log.select(SENSORS.rank("dense").cast(pl.Int64)).to_numpy().T
    own, shared = [count_logs(np.bincount(series)) for series in labels], np.zeros(len(labels))
    for first, second in zip(*np.triu_indices(len(labels), 1), strict=True):
        joint = np.unique(labels[first] << 32 | labels[second], return_counts=True)[1]
        shared[[first, second]] += count_logs(joint[joint > 1]) - own[first] - own[second]
    return ranking(log, incidence(log)["strength"].to_numpy() + (shared - shared.min()) / np.ptp(shared))
