# Chosen on Korean origins before 2015 and on the US panel. docs/results.md says what each ingredient is worth.
scaling:
  drift_months: 100
  outlier_sd: 4

dfm:
  blocks:
    - {except_groups: &nominal [prices, money, markets], factors: 2}
    - {groups: *nominal, factors: 1}
  tolerance: 1.0e-4

models: [ar1, mean, dfm, bridge_production, bridge_activity, lstm, gru]
bridges:
  bridge_production: {series: [PROD]}
  bridge_activity: &activity {except_groups: *nominal, ridge: 1, keep_signs: true}

lstm: &network
  inputs: {except_groups: *nominal}
  window: 6
  units: [8]
  seeds: 4
  weight_decay: 0.03
  residual_of: *activity
  pretraining: {samples: 1024, epochs: 60, learning_rate: 0.02}
  epochs: 10
  learning_rate: 0.001
  symmetric: true
gru: *network

hybrid:
  benchmarks_only: [ar1, mean]
