# For `promtool test rules`. Each case lists all that fires, so that a false alarm fails it too.
rule_files:
  - ../../dashboards/prometheus/alerts.yml
evaluation_interval: 30s

tests:
  - name: a healthy canary, with no run on the host
    interval: 1m
    input_series:
      - { series: 'up{job="canary", instance="a"}', values: 1x30 }
      - { series: 'up{job="cli", instance="b"}', values: 0x30 }
      - { series: 'tohe_database_up{job="server"}', values: 1x30 }
      - { series: 'rooms_harness_run_start_time_seconds{job="canary", instance="a"}', values: 0x30 }
      - { series: 'rooms_harness_violations_total{job="canary", instance="a", check="referee"}', values: 0x30 }
      - { series: 'rooms_harness_actions_total{job="canary", instance="a", outcome="accepted"}', values: 0+99x30 }
      - { series: 'rooms_harness_actions_total{job="canary", instance="a", outcome="in_doubt"}', values: 0x30 }
      - { series: 'rooms_harness_round_trip_seconds_bucket{job="canary", operation="act", le="0.25"}', values: 0+99x30 }
      - { series: 'rooms_harness_round_trip_seconds_bucket{job="canary", operation="act", le="+Inf"}', values: 0+99x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 5m, exp_samples: [] }
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }

  - name: a violation fires for ten minutes, unless its check is allowed
    interval: 1m
    input_series:
      - { series: 'rooms_harness_run_start_time_seconds{job="canary"}', values: 0x40 }
      - { series: 'rooms_harness_violations_total{job="canary", check="referee"}', values: 0x19 1x20 }
      - { series: 'rooms_harness_violations_total{job="canary", check="timer-not-reset"}', values: 0x19 1x20 }
      - { series: 'rooms_harness_allowed_check_info{job="canary", check="timer-not-reset"}', values: 1x40 }
    alert_rule_test:
      - { alertname: CheckBroken, eval_time: 19m }
      - alertname: CheckBroken
        eval_time: 20m
        exp_alerts:
          - exp_labels: { job: canary, check: referee, severity: critical }
            exp_annotations:
              summary: The server broke the check referee. The evidence is in the canary run's folder.
      - { alertname: CheckBroken, eval_time: 31m }

  - name: a short run that was scraped once, after its violation
    interval: 1m
    input_series:
      - { series: 'rooms_harness_run_start_time_seconds{job="cli"}', values: _x20 1195 stale }
      - { series: 'rooms_harness_violations_total{job="cli", check="replay"}', values: _x20 2 stale }
    alert_rule_test:
      - alertname: CheckBroken
        eval_time: 25m
        exp_alerts:
          - exp_labels: { job: cli, check: replay, severity: critical }
            exp_annotations:
              summary: The server broke the check replay. The evidence is in the cli run's folder.
      - { alertname: CheckBroken, eval_time: 31m }

  - name: an old violation is no news to a Prometheus that was away
    interval: 1m
    input_series:
      - { series: 'rooms_harness_run_start_time_seconds{job="canary"}', values: _x20 0x5 }
      - { series: 'rooms_harness_violations_total{job="canary", check="replay"}', values: _x20 2x5 }
    alert_rule_test:
      - { alertname: CheckBroken, eval_time: 22m }

  - name: a restart of the canary is no alarm, and its absence is
    interval: 1m
    input_series:
      - { series: 'up{job="canary"}', values: 1x4 0 1x3 0x10 }
      - { series: 'rooms_harness_actions_total{job="canary", outcome="accepted"}', values: 0+99x4 stale 0+99x3 stale }
    promql_expr_test:
      - { expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 6m, exp_samples: [] }
      - { expr: *firing, eval_time: 11m, exp_samples: [] }
      - { expr: *firing, eval_time: 12m, exp_samples: [{ labels: '{alertname="CanaryDown"}', value: 1 }] }

  - name: a canary that is not scraped at all
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [{ labels: '{alertname="CanaryDown"}', value: 1 }] }

  - name: a canary that answers, stops playing, and plays again
    interval: 30s
    input_series:
      - { series: 'up{job="canary"}', values: 1x40 }
      - { series: 'rooms_harness_actions_total{job="canary", outcome="accepted"}', values: 0+10x10 100x9 110+10x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 7m, exp_samples: [] }
      - { expr: *firing, eval_time: 8m, exp_samples: [{ labels: '{alertname="CanarySilent"}', value: 1 }] }
      - { expr: *firing, eval_time: 11m, exp_samples: [] }

  - name: slow actions are the server's until the canary itself lags
    interval: 1m
    input_series:
      - { series: 'up{job="canary"}', values: 1x40 }
      - { series: 'rooms_harness_round_trip_seconds_bucket{job="canary", operation="act", le="0.25"}', values: 0+90x40 }
      - { series: 'rooms_harness_round_trip_seconds_bucket{job="canary", operation="act", le="1"}', values: 0+100x40 }
      - { series: 'rooms_harness_round_trip_seconds_bucket{job="canary", operation="act", le="+Inf"}', values: 0+100x40 }
      - { series: 'rooms_harness_generator_loop_lag_seconds_bucket{job="canary", le="0.05"}', values: 0+100x20 2000x19 }
      - { series: 'rooms_harness_generator_loop_lag_seconds_bucket{job="canary", le="1"}', values: 0+100x40 }
      - { series: 'rooms_harness_generator_loop_lag_seconds_bucket{job="canary", le="+Inf"}', values: 0+100x40 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - { expr: *firing, eval_time: 15m, exp_samples: [{ labels: '{alertname="CanaryActionsSlow"}', value: 1 }] }
      - { expr: *firing, eval_time: 35m, exp_samples: [{ labels: '{alertname="CanaryLagging"}', value: 1 }] }

  - name: the server's database
    interval: 30s
    input_series:
      - { series: 'up{job="canary"}', values: 1x20 }
      - { series: 'tohe_database_up{job="server"}', values: 1 1 0 1 1 1 0x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 1m, exp_samples: [] }
      - { expr: *firing, eval_time: 4m, exp_samples: [{ labels: '{alertname="ServerDatabaseDown"}', value: 1 }] }
