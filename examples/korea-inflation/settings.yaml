# Korean consumer price inflation, % m/m as published. The horizons are months.
#   nowcast run --home inflation --config examples/korea-inflation/settings.yaml
target: CPI
sample_cut: null
dfm:
  blocks:
    - {groups: [prices], factors: 2}
    - {except_groups: [prices], factors: 1}
models: [ar1, mean, dfm, bridge_prices, lstm, gru]
bridges:
  bridge_prices: {groups: [prices], ridge: 1, keep_signs: true}
lstm: &network
  inputs: {groups: [prices], except_groups: []}
  residual_of: {groups: [prices], except_groups: []}
gru: *network
hybrid:
  benchmarks_only: [mean]
