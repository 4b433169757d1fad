# For `promtool test rules`: an hour of calm, then keys expire in bulk and their number halves.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'hmdp_redis_keys{node="redis"}', values: 10000+0x70 5000+0x5}
      - {series: 'hmdp_redis_expired_keys_total{node="redis"}', values: 0+60x70 10000+6000x5}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 70m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 74m
        exp_samples:
          - {labels: '{alertname="HmdpKeyCountJumped"}', value: 1}
          - {labels: '{alertname="HmdpExpirySurge"}', value: 1}
