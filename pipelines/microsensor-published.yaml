# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The method of Wang, Li, She and Ma (2025), step by step, on a simulated microsensor. Its weights barely depend on the
# target, so use it to study the paper, and microsensor.yaml to choose sensors.
#   sensift run microsensor-published.yaml --set data=my-log.csv --set target=my-channel
# With no data, the log is simulated.
name: microsensor-published
params:
  data: null
  target: I4
  rows: 247774
  planted: nonlinear
  # Plain LightGBM, as in the paper.
  model: { lightgbm: { base: none, leaves: [15, 31, 63], rate: [0.05, 0.1], rounds: 500, patience: 30 } }
nodes:
  log:
    op: read
    with: { path: "${data}", target: "${target}" }
    otherwise: { op: simulate, with: { rows: "${rows}", planted: "${planted}" } }
  parts:     { op: split, from: log, with: { test: 0.2, validation: 0.1 } }
  clean:     { op: impute, from: parts, with: { strategy: median } }
  events:    { op: detect_events, from: clean, with: { deviations: 3 } }
  strengths: { op: incidence, from: events }
  shared:    { op: mutual_information, from: clean, with: { encoding: labels } }
  weights:   { op: eventtracker_published, from: { incidence: strengths, mutual_information: shared } }
  lagged:    { op: lag, from: clean, with: { columns: target, steps: [1, 2, 3] } }
  subset:    { op: pg_cis, from: { data: lagged, ranking: weights }, with: { model: "${model}" } }
  model:     { op: train, from: { data: lagged, selection: subset }, with: { model: "${model}" } }
  fitted:    { op: predict, from: { data: lagged, model: model } }
  scores:    { op: evaluate, from: fitted }
  verdict:   { op: verdict, from: { predictions: fitted, selection: subset, ranking: weights } }
outputs:
  incidence: strengths
  mutual_information: shared
  ranking: weights
  selection: subset
  predictions: fitted
  metrics: scores
  comparison: verdict
