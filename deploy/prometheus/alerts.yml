# Expects a scrape job named hmdp. Every node reports the same Redis, hence `max by (node)`.
groups:
  - name: hmdp
    rules:
      - alert: HmdpDown
        expr: up{job="hmdp"} == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "A node is down, or cannot reach the database to check the scrape's key"}
      - alert: HmdpRedisDown
        expr: hmdp_redis_up == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: A node cannot reach every Redis master}
      - alert: HmdpServerErrors
        expr: >
          sum(rate(hmdp_request_duration_seconds_count{status=~"5.."}[5m]))
          / sum(rate(hmdp_request_duration_seconds_count[5m])) > 0.01
        for: 2m
        labels: {severity: page}
        annotations: {summary: Over 1% of requests fail}
      - alert: HmdpSlowChecks
        expr: >
          histogram_quantile(0.99, sum by (le)
          (rate(hmdp_request_duration_seconds_bucket{route=~"/user/me|/auth/verify"}[5m]))) > 0.1
        for: 5m
        labels: {severity: warn}
        annotations: {summary: The p99 of session checks is over 100 ms}
      - alert: HmdpSmsFailing
        expr: >
          sum by (provider) (rate(hmdp_sms_sends_total{outcome=~"refused|unknown"}[10m]))
          / sum by (provider) (rate(hmdp_sms_sends_total[10m])) > 0.2
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.provider }} fails over 20% of messages"}
      - alert: HmdpSmsBudgetSpent
        expr: sum(increase(hmdp_limit_refusals_total{limit="send_site"}[5m])) > 0
        labels: {severity: page}
        annotations: {summary: "LIMIT_SEND_SITE is spent, so at most known devices get a code"}
      - alert: HmdpSmsUndelivered
        expr: >
          sum by (provider) (increase(hmdp_sms_receipts_total{outcome="failed"}[30m])) > 10
          and sum by (provider) (rate(hmdp_sms_receipts_total{outcome="failed"}[30m]))
          / sum by (provider) (rate(hmdp_sms_receipts_total[30m])) > 0.2
        labels: {severity: warn}
        annotations: {summary: "Over 20% of {{ $labels.provider }}'s messages do not arrive"}
      - alert: HmdpWebhookBehind
        expr: max by (endpoint) (hmdp_webhook_events) > 0
        for: 30m
        labels: {severity: warn}
        annotations: {summary: "The webhook {{ $labels.endpoint }} has had events waiting or failed for half an hour"}
      - alert: HmdpManyRefusals
        expr: sum by (limit) (rate(hmdp_limit_refusals_total[5m])) > 1
        for: 10m
        labels: {severity: warn}
        annotations: {summary: "The limit {{ $labels.limit }} refuses over one request a second"}
      - alert: HmdpLoginsFailing
        expr: >
          sum(rate(hmdp_logins_total{outcome!="ok"}[10m])) / sum(rate(hmdp_logins_total[10m])) > 0.5
          and sum(increase(hmdp_logins_total[10m])) > 50
        for: 5m
        labels: {severity: warn}
        annotations: {summary: Most logins fail}
      - alert: HmdpOnlineUsersFell
        expr: max(hmdp_online_users) < max(hmdp_online_users offset 15m > 100) / 2
        for: 5m
        labels: {severity: warn}
        annotations: {summary: Online users halved within 15 minutes}
      - alert: HmdpRedisErrors
        expr: sum(rate(hmdp_redis_errors_total[5m])) > 0.1
        for: 2m
        labels: {severity: warn}
        annotations: {summary: Calls to Redis are failing}
      - alert: HmdpRedisMemoryHigh
        expr: max by (node) (hmdp_redis_memory_used_bytes / (hmdp_redis_memory_max_bytes > 0)) > 0.8
        for: 5m
        labels: {severity: warn}
        annotations: {summary: Redis is over 80% of maxmemory; at 100% logins stop}
      - alert: HmdpRedisConnectionsHigh
        expr: max by (node) (hmdp_redis_connections / hmdp_redis_connections_max) > 0.8
        for: 5m
        labels: {severity: warn}
        annotations: {summary: Redis is over 80% of maxclients}
      - alert: HmdpRedisSlowCommands
        expr: max by (node) (increase(hmdp_redis_slow_commands_total[5m])) > 10
        labels: {severity: warn}
        annotations: {summary: Redis logs slow commands; read SLOWLOG GET}
      - alert: HmdpRedisEvicting
        expr: max by (node) (increase(hmdp_redis_evicted_keys_total[5m])) > 0
        labels: {severity: page}
        annotations: {summary: "Redis evicts keys, so sessions and limits are being lost"}
      - alert: HmdpKeyCountJumped
        expr: >
          max by (node) (abs(hmdp_redis_keys - hmdp_redis_keys offset 10m)
          / (hmdp_redis_keys offset 10m > 1000)) > 0.3
        labels: {severity: warn}
        annotations: {summary: The number of keys changed by over 30% in ten minutes}
      - alert: HmdpExpirySurge
        expr: >
          max by (node) (rate(hmdp_redis_expired_keys_total[5m]))
          > 5 * max by (node) (rate(hmdp_redis_expired_keys_total[1h] offset 5m)) + 10
        labels: {severity: warn}
        annotations: {summary: Keys expire five times as fast as in the hour before}
