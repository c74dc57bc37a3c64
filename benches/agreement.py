"""Checks sensift's numbers against statsmodels and scikit-learn, on simulated data. It fails if any differ."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn import linear_model, metrics, neighbors, svm, tree
from statsmodels.tsa.api import VAR

from .measuring import Sensift, show
from .peers import second_paper as peer

# What was compared, the largest difference, and the largest that is allowed.
Gap = tuple[str, float, float]


def relative_gap(ours: Any, theirs: Any) -> float:
    return float(np.max(np.abs(np.asarray(ours) - theirs) / np.maximum(1, np.abs(theirs))))


def series(rows: int, seed: int) -> pd.DataFrame:
    shocks = np.random.default_rng(seed).standard_t(5, (6, rows))
    leader = lfilter([1], [1, -0.5, 0.3], shocks[0])
    return pd.DataFrame(
        {
            "leader": leader,
            "follower": lfilter([0, 0.4, 0.3], [1, -0.6], leader) + shocks[1],
            "moving_average": lfilter([1, -0.8], [1], shocks[2]),
            "quantised": lfilter([1], [1, -0.95], shocks[3]).round(),
            "trend": shocks[4] + 0.01 * np.arange(rows),
            "walk": shocks[5].cumsum(),
        }
    )


def time_series_gaps(sensift: Sensift) -> Iterator[Gap]:
    for rows, offset, scale in [(40, 0, 1), (333, 0, 1), (20_000, 0, 1), (1000, 1e8, 1e-4)]:
        log = offset + scale * series(rows, rows)
        # statsmodels loses digits to a large offset, so it gets the same stored values with that taken off.
        plain, case = (log - offset) / scale, f"{rows} rows" + (f" at an offset of {offset:g}" if offset else "")
        ops = {"adf": {"max_order": 0}, "granger": {}, "var": {"lags": 3}}
        nodes = {op: {"op": op, "from": "log", "with": options} for op, options in ops.items()}
        sensift.run(
            sensift.reading(log) | nodes, {"adf": "adf", "granger": "granger", "responses": "var.impulse_responses"}
        )

        ours = sensift.table("adf").set_index("sensor").loc[log.columns, ["statistic", "p_value", "lags"]]
        yield f"ADF, {case}", relative_gap(ours, np.array([peer.adf(plain[name].to_numpy()) for name in log])), 1e-6
        table = sensift.table("granger")
        cause, effect = (log.columns.get_indexer(table[side]) for side in ("cause", "effect"))
        theirs = peer.granger_by_statsmodels(plain.to_numpy())[:, table.lag - 1, cause, effect]
        yield f"Granger, {case}", relative_gap(table[["f", "p_value"]].T, theirs), 1e-6
        table = sensift.table("responses")
        cause, effect = (log.columns.get_indexer(table[side]) for side in ("cause", "effect"))
        theirs = VAR(plain.to_numpy()).fit(3).irf(10).irfs[table.step, effect, cause]
        yield f"Impulse responses, {case}", relative_gap(table.response, theirs), 1e-6


def fit(sensift: Sensift, log: pd.DataFrame, task: str, model: dict[str, Any]) -> pd.DataFrame:
    """The model's predictions for the last fifth of the rows, fitted to the rest."""
    nodes = sensift.reading(log, target="y", task=task) | {
        "parts": {"op": "split", "from": "log", "with": {"validation": 0}},
        "model": {"op": "train", "from": "parts", "with": {"model": model, "baselines": False}},
        "fitted": {"op": "predict", "from": {"data": "parts", "model": "model"}, "with": {"splits": "test"}},
        "scores": {"op": "evaluate", "from": "fitted"},
    }
    sensift.run(nodes, {"predictions": "fitted", "metrics": "scores", "confusion": "scores.confusion"})
    return sensift.table("predictions")


def metric_gap(sensift: Sensift, name: str, ours: pd.DataFrame, classes: int) -> float:
    probabilities = ours.filter(like="probability").to_numpy()
    average = "binary" if classes == 2 else "macro"
    theirs = [
        metrics.accuracy_score(ours.actual, ours.predicted),
        *metrics.precision_recall_fscore_support(ours.actual, ours.predicted, average=average, zero_division=0)[:3],
        metrics.roc_auc_score(ours.actual, probabilities[:, 1] if classes == 2 else probabilities, multi_class="ovr"),
        *metrics.confusion_matrix(ours.actual, ours.predicted).ravel(),
    ]
    scores = [
        sensift.test_score(name, "all", metric) for metric in ("accuracy", "precision", "recall", "f1", "roc_auc")
    ]
    return relative_gap([*scores, *sensift.table("confusion")["count"]], theirs)


def model_gaps(sensift: Sensift) -> Iterator[Gap]:
    random = np.random.default_rng(1)
    hidden = random.normal(size=(2500, 4))
    log = pd.DataFrame(hidden * [1, 100, 0.01, 5] + [0, 1e4, 3, -50], columns=list("abcd"))
    y = hidden @ [1, -0.5, 0.2, 0] + 0.5 * hidden[:, 0] * hidden[:, 1] + 0.5 * random.normal(size=2500)
    train, test = np.split(((log - log[:2000].mean()) / log[:2000].std(ddof=0)).to_numpy(), [2000])

    for name, settings, model in [
        ("linear", {}, linear_model.LinearRegression()),
        ("ridge", {"alpha": 300}, linear_model.Ridge(300)),
        ("elastic_net", {"alpha": 0.1, "l1_ratio": 0.7}, linear_model.ElasticNet(0.1, l1_ratio=0.7, tol=1e-10)),
    ]:
        spread = y[:2000].std()
        theirs = spread * model.fit(train, y[:2000] / spread).predict(test)
        yield (
            f"`{name}`",
            relative_gap(fit(sensift, log.assign(y=y), "regress", {name: settings}).predicted, theirs),
            1e-6,
        )

    for edges in ([0.5], [-0.7, 0.7]):
        labels, classes = np.digitize(y, edges), len(edges) + 1
        for name, settings, model, allowed in [
            ("logistic", {"c": 0.5}, linear_model.LogisticRegression(C=0.5, tol=1e-10), 1e-4),
            ("knn", {"k": 7}, neighbors.KNeighborsClassifier(7), 1e-12),
            (
                "decision_tree",
                {"depth": 4, "min_rows": 20},
                tree.DecisionTreeClassifier(max_depth=4, min_samples_leaf=20),
                1e-12,
            ),
            ("svc", {"c": 2, "gamma": 1}, svm.SVC(C=2, break_ties=True), 0.002),
        ]:
            ours = fit(sensift, log.assign(y=labels), "classify", {name: settings})
            model.fit(train, labels[:2000])
            if name == "svc":
                yield (
                    f"`svc`, {classes} classes, share of rows",
                    float(np.mean(ours.predicted != model.predict(test))),
                    allowed,
                )
            else:
                yield (
                    f"`{name}`, {classes} classes",
                    relative_gap(ours.filter(like="probability"), model.predict_proba(test)),
                    allowed,
                )
        yield f"Metrics, {classes} classes", metric_gap(sensift, name, ours, classes), 1e-12


def main(sensift: Sensift) -> None:
    gaps = [*time_series_gaps(sensift), *model_gaps(sensift)]
    show(
        ["Compared", "Largest difference", "Allowed"],
        ([name, f"{gap:.1e}", f"{allowed:g}"] for name, gap, allowed in gaps),
    )
    if not all(gap <= allowed for _, gap, allowed in gaps):
        raise SystemExit("some results differ by more than is allowed")
