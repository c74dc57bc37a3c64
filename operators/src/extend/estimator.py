"""Fits estimators and predicts with them for sensift, one request after another.

A request is a line of JSON, a line with a pickle as text (empty to keep the last), and the numbers, column by column.
An answer is MARK, its length in eight bytes, and then a pickle as text or the numbers. Any fault ends the process.
"""

import base64
import importlib
import inspect
import json
import os
import pickle
import sys
from typing import Any

MARK = b"sensift:"

# Libraries print their progress, which must not mix with the answers.
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
sys.stdout = sys.stderr

import numpy as np  # noqa: E402


def fit(request: dict[str, Any], x: np.ndarray, y: np.ndarray) -> bytes:
    module, name = request["estimator"].rsplit(".", 1)
    kind, params = getattr(importlib.import_module(module), name), request["params"]
    estimator = kind(**params)
    takes = {*inspect.signature(kind).parameters, *getattr(estimator, "get_params", dict)()}
    if "random_state" in takes and not {"random_state", "random_seed", "seed"} & params.keys():
        estimator = kind(**params, random_state=request["seed"])
    # Some classifiers refuse codes with gaps, which arise when the rows lack a class.
    codes, y = np.unique(y.astype(int), return_inverse=True) if request["classes"] else (None, y)
    estimator.fit(x, y)
    return base64.b64encode(pickle.dumps((estimator, codes)))


def of_shape(values: Any, method: str, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(values, dtype=np.float64)
    if array.shape not in (shape, (*shape, 1)):
        sys.exit(f"{method} returned an array of shape {array.shape}, not {shape}")
    return array.reshape(shape)


def predict(estimator: Any, codes: np.ndarray | None, classes: int, x: np.ndarray) -> bytes:
    if codes is None:
        return of_shape(estimator.predict(x), "predict", (len(x),)).tobytes()
    probabilities = np.zeros((classes, len(x)))
    if hasattr(estimator, "predict_proba"):
        probabilities[codes] = of_shape(estimator.predict_proba(x), "predict_proba", (len(x), len(codes))).T
    else:
        guesses = of_shape(estimator.predict(x), "predict", (len(x),))
        if not np.isin(guesses, range(len(codes))).all():
            sys.exit("the target has classes, but predict returned other values; use a classifier")
        probabilities[codes[guesses.astype(int)], range(len(x))] = 1
    return probabilities.tobytes()


def serve() -> None:
    requests, estimator, codes = sys.stdin.buffer, None, None
    while line := requests.readline():
        request, pickled = json.loads(line), requests.readline().strip()
        numbers = np.empty((request["columns"], request["rows"]))
        if numbers.size > 0 and requests.readinto(numbers) < numbers.nbytes:  # type: ignore[union-attr]
            return
        if pickled:
            estimator, codes = pickle.loads(base64.b64decode(pickled))
        if "estimator" in request:
            answer = fit(request, numbers[:-1].T.copy(), numbers[-1])
        else:
            answer = predict(estimator, codes, request["classes"], numbers.T.copy())
        answers.write(MARK + len(answer).to_bytes(8, "little") + answer)
        answers.flush()


serve()
