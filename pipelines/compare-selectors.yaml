# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Selectors side by side, on the same splits and grid: Tables 5 and 6 of Wang, Li, She and Ma (2025), with ours added.
#   sensift run compare-selectors.yaml --set data=my-log.csv --set target=my-channel
# With no data, the log is simulated.
name: compare-selectors
params:
  data: null
  target: I4
  rows: 20000
  lags: [1, 2, 3]
  # The paper repeats each experiment 20 times.
  seeds: [0, 1, 2]
nodes:
  log:
    op: read
    with: { path: "${data}", target: "${target}" }
    otherwise: { op: simulate, with: { rows: "${rows}" } }
  parts:    { op: split, from: log, for_each: { seed: "${seeds}" } }
  clean:    { op: impute, from: parts, with: { strategy: median } }
  lagged:   { op: lag, from: clean, with: { columns: target, steps: "${lags}" } }
  ours:     { op: sift, from: lagged }
  tracker:  { op: eventtracker, from: lagged }
  paper:    { op: eventtracker_published, from: lagged }
  shap:     { op: tree_shap, from: lagged }
  sobol:    { op: sobol, from: lagged }
  shuffled: { op: permutation, from: lagged }
  subset:   { op: pg_cis, from: { data: lagged, ranking: &rankings [ours, tracker, paper, shap, sobol, shuffled] } }
  model:    { op: train, from: { data: lagged, selection: subset } }
  fitted:   { op: predict, from: { data: lagged, model: model }, with: { splits: [validation, test] } }
  scores:   { op: evaluate, from: fitted }
  verdict:  { op: verdict, from: { predictions: fitted, selection: subset, ranking: *rankings } }
  swaps:    { op: stand_ins, from: { data: lagged, selection: subset } }

  halves:   { op: subsample, from: lagged, with: { draw: "${draw}" }, for_each: { draw: [1, 2, 3] } }
  redrawn:
    op: "${selector}"
    from: halves
    for_each: { selector: [sift, eventtracker, eventtracker_published, tree_shap, sobol, permutation] }
  steady:   { op: stability, from: { ranking: redrawn, selection: subset } }
outputs:
  ranking: *rankings
  selection: subset
  predictions: fitted
  metrics: scores
  comparison: verdict
  stability: steady
  stand_ins: swaps
