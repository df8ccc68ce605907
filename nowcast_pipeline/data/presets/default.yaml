scaling: {drift_months: 100, outlier_sd: 4}
dfm:
  blocks:
    - {except_groups: [prices, money], factors: 3}
    - {groups: [prices, money], factors: 1}
  tolerance: 1.0e-4
models: [ar1, mean, dfm, bridge_production, bridge_activity, lstm, gru]
bridges:
  bridge_production: {series: [PROD]}
  bridge_activity: {except_groups: [prices, money], ridge: 1}
lstm: &network
  inputs: {except_groups: [prices, money]}
  window: 6
  units: [8]
  seeds: 4
  weight_decay: 0.01
  residual_of: {except_groups: [prices, money], ridge: 1}
gru: *network
hybrid:
  benchmarks_only: [ar1]
