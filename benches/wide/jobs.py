"""What is timed. Each job's peer is the function of its name in one of the modules of `peers`."""

from dataclasses import dataclass, field
from typing import Any

Nodes = dict[str, dict[str, Any]]


@dataclass
class Job:
    name: str
    peers: str
    """The module with the peer."""
    nodes: Nodes = field(default_factory=dict)
    """These follow the node that reads each input, and the last is saved."""
    command: str = ""
    """In place of nodes. It may use {input}, {keys}, {out}, {run}, which holds the input as a table, and {model}, a run
    fitted to it."""
    inputs: tuple[str, ...] = ("log.parquet",)
    is_same: bool = False
    """Whether every column of the peer's table must equal sensift's."""
    skips: tuple[str, ...] = ()


def chain(source: str, **steps: dict[str, Any]) -> Nodes:
    """Each step takes the one before it, unless it has its own `from`."""
    nodes = {}
    for op, options in steps.items():
        own = {key: value for key, value in options.items() if key not in ("from", "for_each")}
        nodes[op] = {"op": op, "from": source, "with": own} | {key: options[key] for key in options.keys() - own}
        source = op
    return nodes


def one(op: str, peers: str, on: str = "log", same: bool = True, skips: tuple[str, ...] = (), **options: Any) -> Job:
    return Job(op, peers, chain(on, **{op: options}), inputs=(f"{on}.parquet",), is_same=same, skips=skips)


def taking(**ports: str) -> dict[str, Any]:
    return {"from": ports}


TREES = {"lightgbm": {"base": "none", "leaves": 31, "rate": 0.1, "rounds": 30, "patience": 0}}
RIDGE = {"ridge": {"alpha": 1}}
FIRST = {"sensors": ["x000", "x001", "x002", "x004"]}
QUERY = "SELECT *, x000 * x001 AS power FROM data WHERE x002 > -1"
GROUPS = "SELECT floor(x000) AS level, avg(x001) AS mean, max(x002) AS most FROM data GROUP BY level ORDER BY level"
FLEET = ("fleet.parquet",)


def fitted(model: dict[str, Any], **later: dict[str, Any]) -> Nodes:
    train = {"model": model, "baselines": False}
    return chain("log", split={}, train=train, predict=taking(data="split", model="train"), **later)


def classified(name: str, settings: dict[str, Any], skips: tuple[str, ...] = ()) -> Job:
    train = {"model": {name: settings}, "baselines": False}
    predict = taking(data="split", model="train") | {"splits": ["test"]}
    return Job(
        name, "models", chain("log", label={"edges": [0.5]}, split={}, train=train, predict=predict), skips=skips
    )


CHOSEN: Nodes = {"fixed": FIRST, "top_k": {"k": 3}}
JOBS = [
    Job("read", "tables", is_same=True),
    Job("cmapss", "tables", inputs=("engines.folder",), is_same=True, skips=("wide",)),
    Job("simulate", "tables", inputs=(), skips=("units",)),
    one("split", "tables", same=False, by="time"),
    one("subsample", "tables", same=False),
    one("pivot", "tables", on="long"),
    one("resample", "tables", every=5),
    Job(
        "align", "tables", chain("", align=taking(data="log", other="slow")), "", ("log.parquet", "slow.parquet"), True
    ),
    one("sql", "tables", query=QUERY),
    Job("sql_groups", "tables", chain("log", sql={"query": GROUPS}), is_same=True),
    one("impute", "tables", on="holes"),
    one("drop_constant", "tables"),
    one("lag", "tables", steps=[1, 2]),
    one("difference", "tables"),
    one("scale", "tables"),
    one("rolling", "tables", windows=[10], statistics=["mean", "std", "max"]),
    one("trend", "tables", on="fleet", rates=[0.2, 0.02], baseline=0),
    one("rul", "tables", on="fleet", cap=125),
    one("label", "tables", same=False, edges=[0, 1]),
    one("perturb", "tables"),
    one("detect_events", "tables"),
    Job("keep", "tables", chain("log", **CHOSEN, keep=taking(data="log", selection="top_k")), is_same=True),
    one("regimes", "fleets", on="fleet", same=False, columns=["x000", "x001"]),
    Job("wear", "fleets", chain("fleet", rul={"cap": 125}, wear={}), inputs=FLEET),
    one("adf", "series", same=False, max_order=0),
    one("stationarize", "series", same=False),
    one("granger", "series"),
    one("var", "series", same=False, lags=2),
    one("response_relation", "series", same=False),
    Job("incidence", "rankings", chain("log", detect_events={}, incidence={}), is_same=True),
    one("mutual_information", "rankings", same=False),
    one("mrmr", "rankings", same=False),
    one("eventtracker", "rankings", same=False),
    one("eventtracker_published", "rankings", same=False),
    one("sift", "models", same=False),
    one("tree_shap", "models", same=False, model=TREES),
    one("permutation", "models", same=False, model=TREES),
    one("sobol", "models", same=False, model=TREES, points=1024),
    Job(
        "stability",
        "rankings",
        chain("log", **CHOSEN)
        | chain("log", subsample={"draw": "${draw}", "for_each": {"draw": [1, 2, 3]}}, mrmr={"name": "fixed"})
        | chain("", stability=taking(ranking="mrmr", selection="top_k")),
    ),
    Job(
        "pg_cis",
        "models",
        chain("log", split={}, fixed=FIRST, pg_cis=taking(data="split", ranking="fixed") | {"model": RIDGE}),
    ),
    Job(
        "stand_ins",
        "models",
        chain(
            "log",
            split={},
            **CHOSEN,
            stand_ins=taking(data="split", selection="top_k") | {"model": RIDGE, "min_correlation": 0},
        ),
    ),
    Job("lightgbm", "models", fitted(TREES)),
    Job("ridge", "models", fitted(RIDGE)),
    Job("elastic_net", "models", fitted({"elastic_net": {"alpha": 0.01, "l1_ratio": 0.5}})),
    classified("logistic", {"c": 1}),
    classified("decision_tree", {"depth": 5}),
    # These two take time in the square of the rows.
    classified("knn", {"k": 5}, skips=("large", "units")),
    classified("svc", {"c": 1, "gamma": 1}, skips=("usual", "large", "units")),
    Job("evaluate", "models", fitted(RIDGE, evaluate={})),
    Job("verdict", "models", fitted(RIDGE, verdict=taking(predictions="predict"))),
    Job("convert", "tables", command="convert {input} {out}.parquet {keys}", inputs=("log.csv",)),
    Job("inspect", "tables", command="inspect {input} {keys}", inputs=("log.csv",)),
    Job("export", "tables", command="export {run} --out {out}"),
    Job("rank", "models", command="rank {input} --target y {keys} --no-cache --out {out}", inputs=("log.csv",)),
    Job("select", "models", command="select {input} --target y {keys} --no-cache --out {out}", inputs=("log.csv",)),
    Job("predict", "models", command="predict {model} {input} --out {out}.parquet"),
    Job("stream", "models", command="stream {model} < {input}", inputs=("log.csv",)),
]
MODEL = fitted(TREES)

# These read no rows, so they have neither a shape nor a peer.
INSTANT = [
    "init microsensor",
    "check microsensor.yaml",
    "graph microsensor.yaml",
    "operators --all",
    "completions bash",
    "cache",
    "compare {run} {run}",
]
