# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Remaining life of NASA's C-MAPSS engines from seven sensors:
#   sensift run cmapss-rul.yaml --set data=CMAPSSData --set set=FD002
# With no data, the engines are simulated. To cross-validate on the training engines instead of scoring the test
# engines, add --set last_rows=false and --set fold=1, 2, ... 5.
name: cmapss-rul
params:
  data: null
  set: FD001
  fold: null
  last_rows: true
  # With 0.1, a tenth of the engines are held out to calibrate prediction intervals, which costs about 1% of accuracy.
  validation: 0
nodes:
  engines: { op: cmapss, with: { path: "${data}", set: "${set}" } }
  # The model is chosen on folds of whole training engines.
  parts:   { op: split, from: engines, with: { by: unit, validation: "${validation}", fold: "${fold}", folds: 5 } }
  life:    { op: rul, from: parts, with: { cap: 125 } }
  regimes: { op: regimes, from: life, with: { columns: "setting*", as_inputs: false } }
  scaled:  { op: scale, from: regimes, with: { by: regime } }
  varying: { op: drop_constant, from: scaled }
  weights: { op: sift, from: varying, with: { max_delay: 0 } }
  subset:  { op: top_k, from: weights, with: { k: 7 } }
  worn:    { op: wear, from: { data: varying, selection: subset } }
  trends:  { op: trend, from: worn }
  model:
    op: train
    from: { data: trends, selection: subset }
    with:
      model: { lightgbm: { base: [estimate, none], leaves: 15, rate: 0.05, min_rows: 100, feature_share: 0.3, extra_trees: true } }
  fitted:  { op: predict, from: { data: trends, model: model }, with: { last_test_rows: "${last_rows}" } }
  scores:  { op: evaluate, from: fitted }
  verdict: { op: verdict, from: { predictions: fitted, selection: subset, ranking: weights } }
outputs: { ranking: weights, selection: subset, predictions: fitted, metrics: scores, comparison: verdict }
