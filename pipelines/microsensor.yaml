# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The main job on a simulated microsensor: rank the sensors, choose a few, and score a model on them.
#   sensift run microsensor.yaml --set data=my-log.csv --set target=my-channel
# With no data, the log is simulated.
name: microsensor
params:
  data: null
  target: I4
  rows: 247774
  planted: nonlinear
nodes:
  log:
    op: read
    with: { path: "${data}", target: "${target}" }
    otherwise: { op: simulate, with: { rows: "${rows}", planted: "${planted}" } }
  parts:   { op: split, from: log, with: { test: 0.2, validation: 0.1 } }
  clean:   { op: impute, from: parts, with: { strategy: median } }
  weights: { op: eventtracker, from: clean }
  lagged:  { op: lag, from: clean, with: { columns: target, steps: [1, 2, 3] } }
  subset:  { op: pg_cis, from: { data: lagged, ranking: weights }, with: { model: lightgbm } }
  model:   { op: train, from: { data: lagged, selection: subset } }
  fitted:  { op: predict, from: { data: lagged, model: model } }
  scores:  { op: evaluate, from: fitted }
  verdict: { op: verdict, from: { predictions: fitted, selection: subset, ranking: weights } }
outputs: { ranking: weights, selection: subset, predictions: fitted, metrics: scores, comparison: verdict }
