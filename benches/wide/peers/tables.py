"""Reshaping and features, in Polars."""

import math

import polars as pl

SENSORS = pl.col(r"^x\d+$")


def keys(log: pl.DataFrame) -> list[str]:
    return ["unit"] if "unit" in log.columns else []


def by_unit(log: pl.DataFrame, values: pl.Expr) -> pl.Expr:
    return values.over("unit") if keys(log) else values


def earlier(log: pl.DataFrame, values: pl.Expr, steps: int) -> pl.Expr:
    # Masking is several times quicker than `over`.
    unit = pl.col("unit")
    return pl.when(unit == unit.shift(steps)).then(values.shift(steps)) if keys(log) else values.shift(steps)


def read(log: pl.DataFrame) -> pl.DataFrame:
    return log


convert = export = read


def cmapss(engines: pl.DataFrame) -> pl.DataFrame:
    engines.columns = ["unit", "cycle", *(f"setting{n}" for n in range(1, 4)), *(f"s{n}" for n in range(1, 22))]
    return engines.with_columns(rul=pl.col("cycle").max().over("unit") - pl.col("cycle"))


def simulate(rows: int, sensors: int) -> pl.DataFrame:
    import numpy as np
    from scipy.signal import lfilter

    x = lfilter([1], [1, -0.7], np.random.default_rng(0).standard_t(5, (sensors, rows)))
    x[4] = lfilter([1], [1, -0.6], np.tanh(x[5]) + 0.7 * np.abs(x[3]) + 0.4 * np.sin(x[0]) + 0.7 * x[4])
    return pl.DataFrame({"time": np.arange(rows) / 100} | {f"I{at}": channel for at, channel in enumerate(x.round(3))})


def split(log: pl.DataFrame) -> pl.DataFrame:
    share = pl.col("time") / by_unit(log, pl.len())
    part = pl.when(share <= 0.72).then(pl.lit("train")).when(share <= 0.8).then(pl.lit("validation"))
    return log.with_row_index("row").with_columns(split=part.otherwise(pl.lit("test")))


def subsample(log: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    block = pl.col("unit") if keys(log) else pl.int_range(pl.len()) * 20 // pl.len()
    blocks = log.select(block.unique()).to_series()
    return log.filter(block.is_in(blocks.sample(fraction=0.5, seed=seed).implode()))


def pivot(long: pl.DataFrame) -> pl.DataFrame:
    return long.pivot("variable", index=[*keys(long), "time"], values="value")


def resample(log: pl.DataFrame) -> pl.DataFrame:
    return log.group_by(*keys(log), (pl.col("time") / 5).ceil() * 5, maintain_order=True).mean()


def align(log: pl.DataFrame, slow: pl.DataFrame) -> pl.DataFrame:
    return log.join_asof(slow, on="time", by=keys(log) or None, check_sortedness=False)


def sql(log: pl.DataFrame) -> pl.DataFrame:
    return log.lazy().filter(pl.col("x002") > -1).with_columns(power=pl.col("x000") * pl.col("x001")).collect()


def sql_groups(log: pl.DataFrame) -> pl.DataFrame:
    levels = log.group_by(level=pl.col("x000").floor())
    return levels.agg(mean=pl.col("x001").mean(), most=pl.col("x002").max()).sort("level")


def impute(log: pl.DataFrame) -> pl.DataFrame:
    return log.with_columns(SENSORS.fill_null(SENSORS.median()))


def drop_constant(log: pl.DataFrame) -> pl.DataFrame:
    is_constant = log.select(SENSORS.min() == SENSORS.max()).row(0, named=True)
    return log.drop(name for name, constant in is_constant.items() if constant)


def lag(log: pl.DataFrame) -> pl.DataFrame:
    return log.with_columns(earlier(log, SENSORS, steps).name.suffix(f"[t-{steps}]") for steps in (1, 2))


def difference(log: pl.DataFrame) -> pl.DataFrame:
    return log.with_columns((SENSORS - earlier(log, SENSORS, 1)).name.suffix("[diff 1]"))


def scale(log: pl.DataFrame) -> pl.DataFrame:
    return log.with_columns((SENSORS - SENSORS.mean()) / SENSORS.std(ddof=0))


def rolling(log: pl.DataFrame) -> pl.DataFrame:
    return log.with_columns(
        by_unit(log, getattr(SENSORS, f"rolling_{name}")(10, min_samples=1)).name.suffix(f"[{name} 10]")
        for name in ("mean", "std", "max")
    )


def trend(fleet: pl.DataFrame) -> pl.DataFrame:
    names = fleet.select(SENSORS).columns
    fleet = fleet.with_columns(
        SENSORS.ewm_mean(alpha=rate).over("unit").name.suffix(f"[ema {rate}]") for rate in (0.2, 0.02)
    )
    return fleet.with_columns(
        *((pl.col(f"{x}[ema 0.2]") - pl.col(f"{x}[ema 0.02]")).alias(f"{x}[ema 0.2 - ema 0.02]") for x in names),
        pl.col("time").cum_count().over("unit").alias("[age]"),
    )


def rul(fleet: pl.DataFrame) -> pl.DataFrame:
    left = pl.col("time").max().over("unit") - pl.col("time")
    return fleet.with_columns(rul=left.clip(upper_bound=125))


def label(log: pl.DataFrame) -> pl.DataFrame:
    low = pl.when(pl.col("y") <= 0).then(pl.lit("up to 0")).when(pl.col("y") <= 1).then(pl.lit("up to 1"))
    return log.with_columns(y=low.otherwise(pl.lit("over 1")))


def perturb(log: pl.DataFrame) -> pl.DataFrame:
    z = scale(log.select(SENSORS))
    own = z.select(SENSORS * SENSORS * (0.5 + 0.1 * SENSORS) + (math.pi * SENSORS).sin()).sum_horizontal()
    term, y = pl.lit(own + z.sum_horizontal() ** 2 / 2), pl.col("y")
    return log.with_columns(y + 0.3 * y.std(ddof=0) * (term - term.mean()) / term.std(ddof=0))


def detect_events(log: pl.DataFrame) -> pl.DataFrame:
    channels = pl.col(r"^(x\d+|y)$")
    steps = log.select(*keys(log), channels - earlier(log, channels, 1))
    over = steps.with_columns((channels != 0) & (channels.abs() >= 3 * channels.std()))
    events = pl.when(channels.is_not_null()).then(channels & earlier(log, channels, 1).fill_null(False))

    return log.hstack(over.select(events.cast(pl.Float64).name.keep()).rename(lambda name: f"{name}[event]"))


def keep(log: pl.DataFrame) -> pl.DataFrame:
    return log.select(*keys(log), "time", "y", "x000", "x001", "x002")


def inspect(log: pl.DataFrame) -> pl.DataFrame:
    column = pl.all()
    figures = {
        "least": column.min(),
        "most": column.max(),
        "missing": column.null_count(),
        "stuck": (column == column.shift()).sum(),
        "at least": (column == column.min()).sum(),
        "at most": (column == column.max()).sum(),
    }
    return log.select(*(figure.name.suffix(name) for name, figure in figures.items()))
