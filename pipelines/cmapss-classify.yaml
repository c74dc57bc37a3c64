# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The Response Relation paper's two classifications on C-MAPSS, on the seven sensors that the method selects here, on
# the seven that the paper lists, and on all. The paper gives no windows, so these are ours.
#   sensift run cmapss-classify.yaml --set data=CMAPSSData
# With no data, the engines are simulated.
name: cmapss-classify
params:
  data: null
  set: FD001
  models: [logistic, knn, decision_tree, svc, lightgbm]
nodes:
  engines: { op: cmapss, with: { path: "${data}", set: "${set}" } }
  varying: { op: drop_constant, from: engines }
  weights: { op: response_relation, from: varying }
  listed:  { op: fixed, from: varying, with: { name: paper, sensors: [setting2, s4, s6, s8, s11, s13, s20] } }
  subsets: { op: top_k, from: [weights, listed], with: { k: 7 } }

  two:        { op: label, from: varying, with: { edges: 30 } }
  two_models: { op: train, from: { data: two, selection: subsets }, with: { model: "${models}" } }
  two_fitted: { op: predict, from: { data: two, model: two_models }, with: { splits: test, last_test_rows: true } }
  two_scores: { op: evaluate, from: two_fitted }
  two_judged: { op: verdict, from: { predictions: two_fitted, selection: subsets } }

  three:        { op: label, from: varying, with: { edges: [15, 30] } }
  three_models: { op: train, from: { data: three, selection: subsets }, with: { model: "${models}" } }
  three_fitted: { op: predict, from: { data: three, model: three_models }, with: { splits: test, last_test_rows: true } }
  three_scores: { op: evaluate, from: three_fitted }
  three_judged: { op: verdict, from: { predictions: three_fitted, selection: subsets } }
outputs:
  ranking: [weights, listed]
  selection: subsets
  predictions: two_fitted
  metrics: two_scores
  comparison: two_judged
  confusion: two_scores.confusion
  multiclass_predictions: three_fitted
  multiclass_metrics: three_scores
  multiclass_comparison: three_judged
  multiclass_confusion: three_scores.confusion
