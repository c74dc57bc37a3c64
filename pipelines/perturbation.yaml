# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# How models cope as a nonlinear term is added to the target: Figure 8 of Wang, Li, She and Ma (2025).
#   sensift run perturbation.yaml --set data=my-log.csv --set target=my-channel
# With no data, the log is simulated.
name: perturbation
params:
  data: null
  target: I4
  rows: 20000
  lags: [1, 2, 3]
  selector: sift
  intensities: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
  models: [lightgbm, ridge, elastic_net]
nodes:
  log:
    op: read
    with: { path: "${data}", target: "${target}" }
    otherwise: { op: simulate, with: { rows: "${rows}" } }
  parts:    { op: split, from: log }
  clean:    { op: impute, from: parts, with: { strategy: median } }
  lagged:   { op: lag, from: clean, with: { columns: target, steps: "${lags}" } }
  weights:  { op: "${selector}", from: lagged }
  subset:   { op: pg_cis, from: { data: lagged, ranking: weights } }
  bent:
    op: perturb
    from: { data: lagged, selection: subset }
    with: { intensity: "${intensity}" }
    for_each: { intensity: "${intensities}" }
  model:    { op: train, from: { data: bent, selection: subset }, with: { model: "${models}", all: false, baselines: false } }
  fitted:   { op: predict, from: { data: bent, model: model }, with: { splits: [validation, test] } }
  scores:   { op: evaluate, from: fitted }
  verdict:  { op: verdict, from: { predictions: fitted, selection: subset, ranking: weights } }
outputs: { ranking: weights, selection: subset, predictions: fitted, metrics: scores, comparison: verdict }
