# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Models side by side on one subset: Table 4 of Wang, Li, She and Ma (2025).
#   sensift run compare-models.yaml --set data=my-log.csv --set target=my-channel
# With no data, the log is simulated. The built-in models need no Python. For the paper's other five, run
# `pip install xgboost catboost scikit-learn` and add:
#   --allow-external --set models=lightgbm,linear,ridge,elastic_net,xgboost,xgboost_hist,catboost,hist_gradient_boosting,svr
name: compare-models
params:
  data: null
  target: I4
  rows: 20000
  lags: [1, 2, 3]
  # The paper repeats each experiment 20 times.
  seeds: [0, 1, 2]
  selector: sift
  models: [lightgbm, linear, ridge, elastic_net]
nodes:
  log:
    op: read
    with: { path: "${data}", target: "${target}" }
    otherwise: { op: simulate, with: { rows: "${rows}" } }
  parts:    { op: split, from: log, for_each: { seed: "${seeds}" } }
  clean:    { op: impute, from: parts, with: { strategy: median } }
  lagged:   { op: lag, from: clean, with: { columns: target, steps: "${lags}" } }
  weights:  { op: "${selector}", from: lagged }
  subset:   { op: pg_cis, from: { data: lagged, ranking: weights } }
  model:    { op: train, from: { data: lagged, selection: subset }, with: { model: "${models}", all: false } }
  fitted:   { op: predict, from: { data: lagged, model: model }, with: { splits: [validation, test] } }
  scores:   { op: evaluate, from: fitted }
  verdict:  { op: verdict, from: { predictions: fitted, selection: subset, ranking: weights } }
outputs: { ranking: weights, selection: subset, predictions: fitted, metrics: scores, comparison: verdict }
