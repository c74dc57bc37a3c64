# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The main job on a simulated microsensor: rank the sensors, choose a few, and score a model on them.
# For your own log, replace the node `log` with:
#   log: { op: read, with: { path: my-log.csv, target: my-channel } }
name: microsensor
params:
  rows: 247774
  planted: nonlinear
nodes:
  log:     { op: simulate, with: { rows: "${rows}", planted: "${planted}", drivers: [I5, I3, I0] } }
  parts:   { op: split, from: log, with: { test: 0.2, validation: 0.1 } }
  clean:   { op: impute, from: parts, with: { strategy: median } }
  weights: { op: eventtracker, from: clean }
  lagged:  { op: lag, from: clean, with: { columns: target, steps: [1, 2, 3] } }
  subset:  { op: pg_cis, from: { data: lagged, ranking: weights }, with: { model: lightgbm } }
  model:   { op: train, from: { data: lagged, selection: subset } }
  fitted:  { op: predict, from: { data: lagged, model: model } }
  scores:  { op: evaluate, from: fitted }
outputs: { ranking: weights, selection: subset, predictions: fitted, metrics: scores }
