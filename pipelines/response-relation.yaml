# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The Response Relation paper's regression on C-MAPSS: uncapped remaining life from raw readings, on the seven sensors
# that the method selects here, on the seven that the paper lists, and on all.
#   sensift run response-relation.yaml --set data=CMAPSSData
# With no data, the engines are simulated.
name: response-relation
params:
  data: null
  set: FD001
nodes:
  engines:    { op: cmapss, with: { path: "${data}", set: "${set}" } }
  life:       { op: rul, from: engines }
  varying:    { op: drop_constant, from: life }
  # As in the paper, every training engine is ranked on; models are chosen on folds of whole engines among them.
  weights:    { op: response_relation, from: varying }
  listed:     { op: fixed, from: varying, with: { name: paper, sensors: [setting2, s4, s6, s8, s11, s13, s20] } }
  stationary: { op: stationarize, from: varying }
  responses:  { op: var, from: stationary }
  subsets:    { op: top_k, from: [weights, listed], with: { k: 7 } }
  models:     { op: train, from: { data: varying, selection: subsets }, with: { model: [linear, ridge, elastic_net, lightgbm] } }
  fitted:     { op: predict, from: { data: varying, model: models }, with: { splits: test, last_test_rows: true } }
  scores:     { op: evaluate, from: fitted }
  verdict:    { op: verdict, from: { predictions: fitted, selection: subsets, ranking: [weights, listed] } }
outputs:
  stationarity: weights.stationarity
  granger: weights.granger
  coefficients: responses.coefficients
  impulse_responses: responses.impulse_responses
  ranking: [weights, listed]
  selection: subsets
  predictions: fitted
  metrics: scores
  comparison: verdict
