# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# EventTracker with and without mutual information, at each threshold: Tables 2 and 3 and Figure 6 of Wang, Li, She
# and Ma (2025), with the calibrated form beside it. Test scores at every tau are for study; choosing by them flatters.
#   sensift run eventtracker-ablation.yaml --set data=my-log.csv --set target=my-channel
# With no data, the log is simulated.
name: eventtracker-ablation
params:
  data: null
  target: I4
  rows: 20000
  lags: [1, 2, 3]
  taus: [0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1]
nodes:
  log:
    op: read
    with: { path: "${data}", target: "${target}" }
    otherwise: { op: simulate, with: { rows: "${rows}" } }
  parts:    { op: split, from: log }
  clean:    { op: impute, from: parts, with: { strategy: median } }
  lagged:   { op: lag, from: clean, with: { columns: target, steps: "${lags}" } }
  paper:    { op: eventtracker_published, from: clean }
  strength: { op: eventtracker_published, from: clean, with: { independence: false, name: strength_alone } }
  tracker:  { op: eventtracker, from: clean }
  subset:
    op: pg_cis
    from: { data: lagged, ranking: &rankings [tracker, paper, strength] }
    with: { taus: "${threshold}" }
    for_each: { threshold: "${taus}" }
  model:    { op: train, from: { data: lagged, selection: subset }, with: { all: false, baselines: false } }
  fitted:   { op: predict, from: { data: lagged, model: model }, with: { splits: [validation, test] } }
  scores:   { op: evaluate, from: fitted }
  verdict:  { op: verdict, from: { predictions: fitted, selection: subset, ranking: *rankings } }
outputs: { ranking: *rankings, selection: subset, predictions: fitted, metrics: scores, comparison: verdict }
