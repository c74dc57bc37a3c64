"""Operating regimes with scikit-learn, and the wear model in NumPy, batched over units."""

import numpy as np
import polars as pl

from .tables import SENSORS, rul

INDICES, RATES, HORIZONS, GROUPS = 3, 14, 32, 4


def regimes(fleet: pl.DataFrame) -> pl.DataFrame:
    from sklearn.cluster import KMeans

    x = fleet.select("x000", "x001").to_numpy()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    sample = x[:: max(1, len(x) // 2000)]

    def silhouette(model: KMeans) -> float:
        nearest = np.sort(model.transform(sample))
        return float(np.mean(1 - nearest[:, 0] / nearest[:, 1]))

    best = max((KMeans(count, n_init=4, max_iter=30).fit(sample) for count in range(2, 13)), key=silhouette)
    return fleet.with_columns(regime=best.predict(x))


def health(x: np.ndarray, is_later: np.ndarray) -> np.ndarray:
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    steps = np.diff(z, axis=0)[is_later[1:]]
    noise, axes = np.linalg.eigh(steps.T @ steps / len(steps))
    whiten = axes / np.sqrt(noise / 2 + 1e-6)
    return z @ (whiten @ np.linalg.eigh(whiten.T @ (z.T @ z) @ whiten)[1][:, -INDICES:])


def curves(indices: np.ndarray, lives: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's log life, log bend, starts and rises; and each index's residual variance."""
    parameters, squares = np.empty((len(lives), 2 + 2 * INDICES)), np.zeros(INDICES)
    bends = np.geomspace(0.5, 16, 70)[:, None]
    for life in np.unique(lives):
        series = indices[lives == life, :life]
        shapes = np.expm1(bends * (np.arange(1, life + 1) / life) ** power) / np.expm1(bends)
        centred = shapes - shapes.mean(axis=1, keepdims=True)
        sizes = (centred**2).sum(axis=1)
        rises = centred @ series / sizes[:, None]
        best = ((rises**2).sum(axis=2) * sizes).argmax(axis=1)
        rise = rises[np.arange(len(best)), best]
        start = series.mean(axis=1) - rise * shapes.mean(axis=1)[best, None]
        parameters[lives == life] = np.column_stack(
            [np.full(len(best), np.log(life)), np.log(bends[best]), start, rise]
        )
        squares += ((series - start[:, None] - rise[:, None] * shapes[best, :, None]) ** 2).sum(axis=(0, 1))
    return parameters, squares / lives.sum()


def priors(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and precision of each group of units. Cutting them by rank is quicker than sensift's k-means."""
    groups = np.array_split(parameters[parameters[:, -1].argsort()], min(GROUPS, max(1, len(parameters) // 4)))
    pooled = 5 * np.cov(parameters.T)
    spreads = [
        (np.cov(group.T) * len(group) + pooled) / (len(group) + 5) + 1e-3 * np.eye(len(pooled)) for group in groups
    ]
    return np.array([group.mean(axis=0) for group in groups]), np.linalg.inv(spreads)


def wear(fleet: pl.DataFrame) -> pl.DataFrame:
    unit, ages = fleet["unit"].to_numpy(), fleet["time"].to_numpy().astype(int) - 1
    lives = np.bincount(unit)
    indices = np.zeros((len(lives), lives.max(), INDICES))
    indices[unit, ages] = health(fleet.select(SENSORS).to_numpy(), ages > 0)
    power, noise = min(
        ((power, curves(indices, lives, power)[1]) for power in (1, 1.5, 2)), key=lambda fit: fit[1].sum()
    )
    indices /= np.sqrt(noise)
    parameters = curves(indices, lives, power)[0]
    means, precisions = priors(parameters)
    log_rates = parameters[:, 1] - power * parameters[:, 0]
    rates = np.exp(np.linspace(log_rates.min() - 0.2, log_rates.max() + 0.2, RATES))[:, None]
    share = (np.arange(HORIZONS) + 0.5) / HORIZONS
    left = 1.2 * lives.max() * share**2
    shapes = np.expm1(np.minimum(rates * np.arange(1, lives.max() + 1) ** power, 300))
    plain, weighted = np.zeros((len(lives), INDICES)), np.zeros((RATES, len(lives), INDICES))
    upper, estimates = np.triu_indices(2 * INDICES + 1), np.zeros(indices.shape[:2])
    for age in range(1, lives.max() + 1):
        # The axes are rate, group and horizon.
        life = np.broadcast_to(age + left, (RATES, HORIZONS))
        factor = 1 / np.expm1(np.minimum(rates * life**power, 300))
        fixed = np.stack([np.log(life), np.log(rates * life**power), *[0 * life] * (2 * INDICES)], axis=-1)
        offsets = fixed[:, None] - means[:, None]
        pull = -offsets @ precisions
        first, second = (factor**order * (shapes[:, :age] ** order).sum(axis=1)[:, None] for order in (1, 2))
        design = np.kron(
            np.stack([0 * first + age, first, first, second], -1).reshape(*life.shape, 2, 2), np.eye(INDICES)
        )
        joint = precisions[:, None, 2:, 2:] + design[:, None]
        scales = np.repeat(np.stack([1 + 0 * factor, factor], -1), INDICES, -1)[:, None, :, None] * np.eye(2 * INDICES)
        linear = np.concatenate([np.broadcast_to(scales, joint.shape), pull[..., 2:, None]], -1)
        form = linear.mT @ np.linalg.solve(joint, linear) / 2
        logs = (pull * offsets).sum(-1) - np.linalg.slogdet(joint)[1] + np.linalg.slogdet(precisions)[1][:, None]
        form[..., -1, -1] += logs / 2 + np.log(share / life)[:, None]
        form = (form * (2 - np.eye(2 * INDICES + 1)))[..., *upper].reshape(RATES, -1, len(upper[0]))
        plain += indices[:, age - 1]
        weighted += shapes[:, age - 1, None, None] * indices[:, age - 1]
        running = np.flatnonzero(lives >= age)
        for block in np.array_split(running, len(running) // 256 + 1):
            own = weighted[:, block]
            sums = np.concatenate([np.broadcast_to(plain[block], own.shape), own, 1 + 0 * own[..., :1]], -1)
            weights = form @ (sums[..., upper[0]] * sums[..., upper[1]]).mT
            weights = (
                np.exp(np.maximum(weights - weights.max(axis=(0, 1)), -30)).reshape(-1, HORIZONS, len(block)).sum(0)
            )
            estimates[block, age - 1] = np.minimum(left, 125) @ weights / weights.sum(axis=0)
    return rul(fleet).with_columns(pl.Series("[wear]", estimates[unit, ages]))
