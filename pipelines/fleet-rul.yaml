# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Remaining life for a fleet of your own:
#   sensift run fleet-rul.yaml --set data=my-logs --set unit=machine --set time=hours --set cap=500
# With no data, the fleet is simulated.
# Each unit is one life, logged from new. If failures are in a table rather than a column, use:
#   failures: { op: read, with: { path: my-failures.csv, unit: machine, time: hours } }
#   life: { op: rul, from: { data: parts, failures: failures }, with: { cap: "${cap}" } }
# If the machines have no operating settings, delete `regimes` and `scaled`, and feed `varying` from `life`.
name: fleet-rul
params:
  data: null
  unit: unit
  time: cycle
  # The most life that is worth telling apart, in the time column's units.
  cap: 125
  # A column that is 1 where a unit failed. If every unit ran to failure, empty it with --set failed=
  failed: failed
  settings: "setting*"
  sensors: 7
nodes:
  fleet:
    op: read
    with: { path: "${data}", unit: "${unit}", time: "${time}" }
    otherwise: { op: simulate, with: { device: fleet, units: 100, regimes: 3, running: 0.3 } }
  parts:   { op: split, from: fleet, with: { by: unit } }
  life:    { op: rul, from: parts, with: { cap: "${cap}", failed: "${failed}" } }
  regimes: { op: regimes, from: life, with: { columns: "${settings}" } }
  scaled:  { op: scale, from: regimes, with: { by: regime } }
  varying: { op: drop_constant, from: scaled }
  weights: { op: sift, from: varying, with: { max_delay: 0 } }
  subset:  { op: top_k, from: weights, with: { k: "${sensors}" } }
  worn:    { op: wear, from: { data: varying, selection: subset } }
  trends:  { op: trend, from: worn }
  model:
    op: train
    from: { data: trends, selection: subset }
    with:
      model: { lightgbm: { base: [estimate, none], leaves: 15, rate: 0.05, min_rows: 100, feature_share: 0.3, extra_trees: true } }
  fitted:  { op: predict, from: { data: trends, model: model } }
  scores:  { op: evaluate, from: fitted }
  verdict: { op: verdict, from: { predictions: fitted, selection: subset, ranking: weights } }
outputs: { ranking: weights, selection: subset, predictions: fitted, metrics: scores, comparison: verdict }
