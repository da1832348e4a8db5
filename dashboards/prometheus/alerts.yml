groups:
  - name: findings
    rules:
      # The second half is for a young run, whose counters may have risen before its first scrape.
      - alert: CheckBroken
        expr: |
          (
            increase(rooms_harness_violations_total[10m]) > 0
            or
            max_over_time(rooms_harness_violations_total[10m]) > 0
              and on (job, instance) time() - max_over_time(rooms_harness_run_start_time_seconds[10m]) < 600
          )
          unless on (job, instance, check) max_over_time(rooms_harness_allowed_check_info[10m])
        labels:
          severity: critical
        annotations:
          summary: "The server broke the check {{ $labels.check }}. The evidence is in the {{ $labels.job }} run's folder."

      - alert: ServerDatabaseDown
        expr: tohe_database_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The server says that its database does not answer.

  - name: canary
    rules:
      - alert: CanaryDown
        expr: absent(up{job="canary"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The canary does not answer, so nothing watches the server. It cannot start while the server is down.

      - alert: CanarySilent
        expr: |
          increase(rooms_harness_actions_total{job="canary", outcome="accepted"}[2m]) == 0
            and on (job, instance) up == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The canary runs, but none of its actions has been accepted for three minutes.

      - alert: CanaryActionsSlow
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(rooms_harness_round_trip_seconds_bucket{job="canary", operation="act"}[5m])
          )) > 0.25
          unless on (job)
          histogram_quantile(0.99, sum by (job, le) (rate(rooms_harness_generator_loop_lag_seconds_bucket[5m]))) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: More than one in a hundred of the canary's actions takes over 250 ms.

      - alert: CanaryLagging
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(rooms_harness_generator_loop_lag_seconds_bucket{job="canary"}[5m])
          )) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The canary is short of CPU, so its round trips say little about the server.
