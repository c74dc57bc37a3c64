"""Fitting, scoring and the selectors that need a model. Each job imports only the library that it uses."""

import itertools
from typing import Any

import numpy as np
import polars as pl

from .rankings import ranking
from .tables import SENSORS


def parts(log: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, slice, slice, slice]:
    """The inputs, the target, and the training, validation and test rows."""
    first, second = int(0.72 * len(log)), int(0.8 * len(log))
    return log.select(SENSORS).to_numpy(), log["y"].to_numpy(), slice(first), slice(first, second), slice(second, None)


def predictions(log: pl.DataFrame, predicted: np.ndarray) -> pl.DataFrame:
    return log.select(pl.exclude(r"^x\d+$")).tail(len(predicted)).with_row_index().with_columns(predicted=predicted)


def trees(x: np.ndarray, y: np.ndarray, rounds: int = 30) -> Any:
    import lightgbm

    return lightgbm.train({"verbosity": -1}, lightgbm.Dataset(x, y), rounds)


def explained(log: pl.DataFrame) -> tuple[Any, np.ndarray, np.ndarray]:
    """A model, and the tenth of the rows that it has not seen."""
    (x, y, *_), edge = parts(log), int(0.9 * len(log))
    return trees(x[:edge], y[:edge]), np.ascontiguousarray(x[edge:]), y[edge:]


def sift(log: pl.DataFrame) -> pl.DataFrame:
    """Python has no such selector. The nearest quick one is the gain of a few trees, which sees no delays."""
    return ranking(log, trees(*parts(log)[:2]).feature_importance("gain"))


rank = sift


def tree_shap(log: pl.DataFrame) -> pl.DataFrame:
    model, x, _ = explained(log)
    return ranking(log, np.abs(model.predict(x, pred_contrib=True)[:, :-1]).mean(axis=0))


def swapped(model: Any, x: np.ndarray, sensor: int, values: np.ndarray) -> np.ndarray:
    own, x[:, sensor] = x[:, sensor].copy(), values
    predicted, x[:, sensor] = model.predict(x), own
    return predicted


def permutation(log: pl.DataFrame) -> pl.DataFrame:
    (model, x, y), random = explained(log), np.random.default_rng(0)
    errors = [
        np.mean([(swapped(model, x, at, random.permutation(x[:, at])) - y) ** 2 for _ in range(5)])
        for at in range(x.shape[1])
    ]
    return ranking(log, errors - np.mean((model.predict(x) - y) ** 2))


def sobol(log: pl.DataFrame) -> pl.DataFrame:
    model, x, _ = explained(log)
    first, second = (np.take_along_axis(x, np.random.randint(len(x), size=(1024, x.shape[1])), 0) for _ in range(2))
    base = model.predict(first)
    effects = [np.mean((swapped(model, first, at, second[:, at]) - base) ** 2) for at in range(x.shape[1])]
    return ranking(log, effects / base.var() / 2)


def lightgbm(log: pl.DataFrame) -> pl.DataFrame:
    x, y, training, *_ = parts(log)
    return predictions(log, trees(x[training], y[training]).predict(x))


def predict(log: pl.DataFrame, model: str) -> pl.DataFrame:
    import lightgbm

    return predictions(log, np.asarray(lightgbm.Booster(model_file=model).predict(log.select(SENSORS).to_numpy())))


# The peer is allowed to wait for the last row, which a stream is not.
stream = predict


def ridge_predictions(x: np.ndarray, y: np.ndarray, training: slice, rows: slice = slice(None)) -> np.ndarray:
    means = x[training].mean(axis=0)
    centred = x[training] - means
    gram = centred.T @ centred
    slopes = np.linalg.solve(gram + np.diag(gram.diagonal() / len(centred)), centred.T @ y[training])
    return x[rows] @ slopes + y[training].mean() - means @ slopes


def ridge(log: pl.DataFrame) -> pl.DataFrame:
    return predictions(log, ridge_predictions(*parts(log)[:3]))


def subset_errors(log: pl.DataFrame, subsets: list[list[int]]) -> pl.DataFrame:
    x, y, training, validation, _ = parts(log)
    errors = [np.std(ridge_predictions(x[:, subset], y, training, validation) - y[validation]) for subset in subsets]
    return pl.DataFrame({"sensors": subsets, "error": errors})


def pg_cis(log: pl.DataFrame) -> pl.DataFrame:
    return subset_errors(log, [[0, 1], [0, 1, 2], [0, 1, 2, 4]])


def stand_ins(log: pl.DataFrame) -> pl.DataFrame:
    from .rankings import BINS, classes, information

    x, _, training, *_ = parts(log)
    binned, chosen = classes(x[training].T, BINS), [0, 1, 2]
    nearest = {own: 3 + information(binned[own], binned[3:], BINS).argsort()[-2:] for own in chosen}
    swaps = [[int(other) if at == own else at for at in chosen] for own in chosen for other in nearest[own]]
    return subset_errors(log, [chosen, *swaps])


def scikit(log: pl.DataFrame, model: Any, classifies: bool = True) -> pl.DataFrame:
    x, y, training, _, test = parts(log)
    x = (x - x[training].mean(axis=0)) / x[training].std(axis=0)
    model.fit(x[training], y[training] > 0.5 if classifies else y[training])
    return predictions(log, model.predict(x[test] if classifies else x))


def elastic_net(log: pl.DataFrame) -> pl.DataFrame:
    from sklearn.linear_model import ElasticNet

    return scikit(log, ElasticNet(0.01 * log["y"].to_numpy().std(), precompute=True), classifies=False)


def logistic(log: pl.DataFrame) -> pl.DataFrame:
    from sklearn.linear_model import LogisticRegression

    return scikit(log, LogisticRegression())


def decision_tree(log: pl.DataFrame) -> pl.DataFrame:
    from sklearn.tree import DecisionTreeClassifier

    return scikit(log, DecisionTreeClassifier(max_depth=5, min_samples_leaf=5))


def knn(log: pl.DataFrame) -> pl.DataFrame:
    from sklearn.neighbors import KNeighborsClassifier

    return scikit(log, KNeighborsClassifier(5, n_jobs=-1))


def svc(log: pl.DataFrame) -> pl.DataFrame:
    from sklearn.svm import SVC

    return scikit(log, SVC())


def evaluate(log: pl.DataFrame) -> pl.DataFrame:
    x, y, *splits = parts(log)
    errors = ridge_predictions(x, y, splits[0]) - y
    squares = [np.mean(errors[rows] ** 2) for rows in splits]
    r2 = [1 - square / y[rows].var() for square, rows in zip(squares, splits, strict=True)]
    return pl.DataFrame({"rmse": np.sqrt(squares), "mae": [np.abs(errors[rows]).mean() for rows in splits], "r2": r2})


def verdict(log: pl.DataFrame) -> pl.DataFrame:
    x, y, training, _, test = parts(log)
    squares = (ridge_predictions(x, y, training)[test] - y[test]) ** 2
    blocks = log["unit"][test].n_unique() if "unit" in log.columns else 30
    means = np.add.reduceat(squares, np.arange(blocks) * len(squares) // blocks) * blocks / len(squares)
    resampled = means[np.random.default_rng(0).integers(blocks, size=(2000, blocks))].mean(axis=1)
    return pl.DataFrame({"bounds": np.sqrt(np.quantile(resampled, [0.025, 0.975]))})


def select(log: pl.DataFrame) -> pl.DataFrame:
    """Ranks by gain, and searches the grid of sensift's default model for the top three and for all sensors."""
    import lightgbm

    x, y, training, validation, test = parts(log)
    best, errors = trees(x[training], y[training]).feature_importance("gain").argsort()[-3:], []
    for inputs in (x[:, best], x):
        rows = lightgbm.Dataset(inputs[training], y[training])
        held_out = [lightgbm.Dataset(inputs[validation], y[validation], reference=rows)]
        models = [
            lightgbm.train(
                {"num_leaves": leaves, "learning_rate": rate, "verbosity": -1, "early_stopping_round": 30},
                rows,
                500,
                held_out,
            )
            for leaves, rate in itertools.product((15, 31, 63), (0.05, 0.1))
        ]
        model = min(models, key=lambda model: model.best_score["valid_0"]["l2"])
        errors.append(np.std(model.predict(inputs[test]) - y[test]))
    return pl.DataFrame({"rmse": errors})
