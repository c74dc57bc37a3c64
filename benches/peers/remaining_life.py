"""The recipe to beat on C-MAPSS: trend features of seven sensors, scaled by regime, and 500 extra trees."""

import itertools

import lightgbm
import pandas as pd

CAP = 125
TREES = {
    "num_leaves": 15,
    "learning_rate": 0.05,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.3,
    "extra_trees": True,
    "verbosity": -1,
}


def features(fleet: pd.DataFrame, sensors: list[str], is_training: pd.Series) -> pd.DataFrame:
    # C-MAPSS's regimes differ in the first setting by at least 5.
    regime = fleet.setting1.round()
    by_regime = fleet.loc[is_training, sensors].groupby(regime)
    scaled = (fleet[sensors] - by_regime.mean().loc[regime].to_numpy()) / by_regime.std().loc[regime].to_numpy()
    units = scaled.fillna(0).groupby(fleet.unit)
    means = [units.ewm(alpha=rate).mean().droplevel(0) for rate in (0.2, 0.06, 0.02)]
    first = (units.cumsum().div(fleet.cycle, axis=0)).where(fleet.cycle <= 25).ffill()
    differences = [a - b for a, b in itertools.combinations([*means, first], 2)]
    return pd.concat([*means, *differences, fleet.cycle], axis=1, ignore_index=True)


def predict(fleet: pd.DataFrame, sensors: list[str], is_training: pd.Series) -> pd.Series:
    """Capped remaining life for the rows that do not train."""
    life = (fleet.groupby("unit").cycle.transform("max") - fleet.cycle).clip(upper=CAP)
    inputs = features(fleet, sensors, is_training)
    model = lightgbm.train(TREES, lightgbm.Dataset(inputs[is_training], life[is_training]), 500)
    return pd.Series(model.predict(inputs[~is_training]), fleet.index[~is_training]).clip(0, CAP)
